"""Run the user's function on batches of its samples, and measure what moves."""

import math
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import torch

from padwise._alone.precision import Promote
from padwise._check.padding.outputs import OutputError, copied, pairs
from padwise._pad.options import PadOptions
from padwise._pad.pad import Padded, pad_field

Answer = list[torch.Tensor]  # one sample's part of each output, without the pads
_EPS = torch.finfo(torch.float32).eps


@dataclass
class Trial:
    fn: Callable[[torch.Tensor, torch.Tensor], Any]
    samples: list[Any]
    options: PadOptions
    device: torch.device | str
    tolerance: float | None
    _outputs: dict[Any, Any] = field(init=False, default_factory=dict)

    @cached_property
    def batch(self) -> Padded:
        return pad_field(self.samples, self.options)

    @property
    def everyone(self) -> range:
        return range(len(self.samples))

    def call(self, rows: Any, precise: bool = False, **changes: Any) -> Any:
        """What fn gives for these samples. `precise` is for float64."""
        options = self.options._replace(**changes)
        batch = pad_field([self.samples[i] for i in rows], options)
        values, mask = batch.values.to(self.device), batch.mask.to(self.device)
        mode = Promote(torch.float64)
        with mode if precise else nullcontext():
            output = self.fn(mode.promote(values) if precise else values, mask)
        return copied(output)

    def output(self, rows: Any, precise: bool = False, **changes: Any) -> Any:
        """As `call`, but each batch runs only once."""
        key = (tuple(rows), precise, *changes.items())
        if key not in self._outputs:
            if precise:  # first let fn fill its caches, in its own dtype
                self.output(rows, **changes)
            self._outputs[key] = self.call(rows, precise, **changes)
        return self._outputs[key]

    def alone(self, sample: int, precise: bool = False) -> Answer:
        output = self.output([sample], precise, length=None)
        found = pairs(self.output(self.everyone), output, sample, len(self.samples))
        if not (answer := [alone for _, alone in found]):
            raise OutputError(
                "fn gave no tensor. Return one row per sample, of numbers such as "
                "logits or token ids: not text or another object."
            )
        return answer

    def answer(self, output: Any, sample: int, row: int) -> Answer:
        """An axis that is longer than it was alone has grown by its padding."""
        answer, own = [], self.output([sample], length=None)
        for part, alone in pairs(output, own, row, len(self.samples)):
            for axis, size in enumerate(alone.shape[: part.ndim]):
                pads = max(part.shape[axis] - size, 0)
                start = pads if self.options.side == "left" else 0
                part = part.narrow(axis, start, part.shape[axis] - pads)
            answer.append(part)
        return answer

    def answers(self, output: Any) -> list[Answer]:
        """Each sample's answer, in an output for all of them."""
        return [self.answer(output, i, i) for i in self.everyone]

    def moves(self, precise: bool = False) -> list[float]:
        """How far each sample's answer in the batch is from its answer alone."""
        answers = self.answers(self.output(self.everyone, precise))
        return [self.gap(x, self.alone(i, precise)) for i, x in enumerate(answers)]

    def gap(self, first: Answer, second: Answer, any_size: bool = False) -> float:
        """The largest difference, or 0 if all are too small to matter."""
        largest = 0.0
        for a, b, floor in zip(first, second, self._floors, strict=True):
            if a.shape != b.shape:
                return math.inf
            a, b = a.double(), b.double()
            gaps = (a - b).abs().nan_to_num(math.inf, math.inf)
            gaps[(a == b) | (a.isnan() & b.isnan())] = 0
            # A limit for each value, so that a banned token's -1e9 hides no leak.
            usual = floor + _EPS * b.abs().nan_to_num(0, 0)
            limit = usual if self.tolerance is None else self.tolerance
            if (gaps > (0 if any_size else limit)).any():
                largest = max(largest, float(gaps.max()))
        return largest

    @cached_property
    def _floors(self) -> list[float]:
        """For each output, a move that is harmless for any of its values."""
        alone = zip(*map(self.alone, self.everyone), strict=True)
        # A result can be exactly 0 alone, and have a size only in the batch.
        batched = zip(*self.answers(self.output(self.everyone)), strict=True)
        return list(map(max, map(_harmless, alone), map(_harmless, batched)))


def _harmless(rows: tuple[torch.Tensor, ...]) -> float:
    """About 1e-4 of the small values, or of the values' spread if that is less."""
    values = torch.cat([row.flatten().double() for row in rows]).abs()
    sizes = np.unique(values[values.isfinite() & (values > 0)].numpy())
    if len(sizes) < 2:
        return 1e-13  # what float64 leaves of a result that should be 0
    small = min(sizes[len(sizes) // 4], sizes[0] * len(sizes))
    spread = np.quantile(np.diff(sizes), 0.25, method="lower") * len(sizes)
    return float(1000 * _EPS * min(small, spread))
