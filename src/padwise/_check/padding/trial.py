"""Run the user's function on batches of its samples, and compare two answers."""

import copy
import math
from collections.abc import Iterator
from typing import Any

import torch

from padwise._alone.precision import Fn
from padwise._check.padding.outputs import Answer, OutputReader
from padwise._check.padding.tolerance import Limit, gaps, largest
from padwise._pad.layout import resolve_axes
from padwise._pad.options import PadOptions
from padwise._pad.pad import Padded, pad_field

ONE_FIELD = (
    "Give check_padding only the numbers that fn reads, such as "
    '[s["input_ids"] for s in samples] or tokenizer(texts)["input_ids"].'
)


class Trial:
    """A function and its samples. Each run is compared with a sample's answer alone."""

    def __init__(
        self,
        fn: Fn,
        samples: list[Any],
        options: PadOptions,
        device: torch.device | str | None,
    ) -> None:
        self.fn, self.samples, self.device = fn, samples, device
        self.batch = _padded(samples, options)
        self.options = options._replace(dtype=self.batch.values.dtype)
        self.everyone = list(range(len(samples)))
        self._check_samples()
        self.shortest = int(self.batch.lengths.min())
        self.longest = int(self.batch.lengths.max())

        self.limits: list[Limit] = []  # one for each output
        self.same_shape_share = 1.0  # of the limits, for two runs of one shape
        self._reader = OutputReader()
        self._answers: dict[Any, list[Answer]] = {}

    def _check_samples(self) -> None:
        if len(self.samples) < 2:
            raise ValueError(
                "sample 0 has no other sample to share a batch with. Pass at least two "
                "samples."
            )
        if not self.batch.lengths.all():
            sample = (self.batch.lengths == 0).nonzero()[0, 0]
            raise ValueError(
                f"sample {sample} is empty, so it cannot run alone. Omit it."
            )

    @property
    def on_cpu(self) -> bool:
        return torch.device(self.device or self.batch.values.device).type == "cpu"

    def cut_to(self, length: int) -> "Trial":
        """Each sample cut short, and then the smallest one whole, to pad them.

        A cut keeps both ends, where the tokens that a model looks for usually are.
        """
        cuts, half = [], length // 2
        for sample in self.samples:
            (row,) = pad_field([sample], self.options).values
            for axis in resolve_axes(self.options.axes, row.ndim):
                ends = [row.narrow(axis, start, half) for start in (0, -half)]
                row = torch.cat(ends, axis)
            cuts.append(row)
        smallest = int(self.batch.mask.flatten(1).sum(1).argmin())
        (whole,) = pad_field([self.samples[smallest]], self.options).values
        return Trial(self.fn, [*cuts, whole], self.options, self.device)

    def with_fn(self, fn: Fn) -> "Trial":
        other = copy.copy(self)
        other.fn, other._answers = fn, {}
        return other

    def with_limits(self, limits: list[Limit], same_shape_share: float = 1) -> "Trial":
        other = copy.copy(self)
        other.limits, other.same_shape_share = limits, same_shape_share
        return other

    def run(
        self, rows: list[int], width: int | None = None, value: float | None = None
    ) -> list[Answer]:
        """The answers of these samples in one batch. A batch is run only once."""
        key = (tuple(rows), width, value)
        if key not in self._answers:
            self._answers[key] = self.run_afresh(rows, width, value)
        return self._answers[key]

    def run_afresh(
        self, rows: list[int], width: int | None = None, value: float | None = None
    ) -> list[Answer]:
        value = self.options.value if value is None else value
        options = self.options._replace(length=width, value=value)
        batch = pad_field([self.samples[i] for i in rows], options)
        try:
            output = self.fn(batch.values.to(self.device), batch.mask.to(self.device))
        except Exception as error:
            error.add_note(f"check_padding had given fn the samples {rows}.")
            raise
        return self._reader.read(output, len(rows))

    def alone(self, sample: int) -> Answer:
        return self.run([sample])[0]

    def outputs(self, batched: bool = False) -> list[tuple[torch.Tensor, ...]]:
        """For each output, the real part of every sample's row."""
        answers = [self.alone(i) for i in self.everyone]
        if batched:
            answers = [
                self.crop(i, row) for i, row in enumerate(self.run(self.everyone))
            ]
        return list(zip(*answers, strict=True))

    def run_with_other_pads(
        self, rows: list[int], width: int | None = None, value: float | None = None
    ) -> list[Answer]:
        try:
            return self.run(
                rows, width, self._other_value() if value is None else value
            )
        except Exception:  # the model insists on its own pad value
            return self.run(rows, width)

    def _other_value(self) -> float:
        """A pad value that the model can take, and that it would notice."""
        usual = self.options.value
        values = self.batch.values[self.batch.values != usual]
        values = values[values.isfinite()]
        if values.is_floating_point():
            return float(values.abs().max()) if values.numel() else usual + 1.0
        return values[len(values) // 2].item() if values.numel() else usual

    def gap(self, sample: int, first: Answer, second: Answer) -> float:
        """The largest difference in any output."""
        return max(map(largest, self.gaps(sample, first, second)), default=0.0)

    def differ(
        self, sample: int, first: Answer, second: Answer, strict: bool = False
    ) -> bool:
        """`strict` is for differences that rounding is known not to explain."""
        share = self.same_shape_share if strict else 1
        found = self.gaps(sample, first, second)
        outputs = zip(found, self.limits, self.alone(sample), strict=True)
        return any((gap > share * limit.of(row)).any() for gap, limit, row in outputs)

    def gaps(
        self, sample: int, first: Answer, second: Answer
    ) -> Iterator[torch.Tensor]:
        """The differences in each output, at the sample's real positions."""
        pairs = zip(self.crop(sample, first), self.crop(sample, second), strict=True)
        return (gaps(a, b) for a, b in pairs)

    def crop(self, sample: int, answer: Answer) -> Answer:
        """An axis that is longer than it was alone has grown by its padding."""
        alone = self.alone(sample)
        if len(answer) != len(alone):  # such as a detector that finds another box
            return [torch.full(row.shape, math.nan) for row in alone]
        return [self._crop(a, b.shape) for a, b in zip(answer, alone, strict=True)]

    def _crop(self, row: torch.Tensor, shape: torch.Size) -> torch.Tensor:
        for axis, (size, real) in enumerate(zip(row.shape, shape, strict=False)):
            if size > real:
                start = size - real if self.options.side == "left" else 0
                row = row.narrow(axis, start, real)
        return row


def _padded(samples: list[Any], options: PadOptions) -> Padded:
    """As `pad`, but without the advice that suits only a collator."""
    try:
        return pad_field(samples, options)
    except (TypeError, ValueError) as error:
        if "keep=" not in str(error) and "Separate fields" not in str(error):
            raise
        fault = str(error).partition(". ")[0]
        raise type(error)(f"{fault}. {ONE_FIELD}") from None
