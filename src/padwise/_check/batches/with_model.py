"""Compare a few samples in one batch with each of them alone, and say what moved."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack
from itertools import accumulate
from typing import Any

import numpy as np
import torch
from torch import nn

from padwise._alone.compare import Comparison, CouldNotTell, compare
from padwise._alone.tensors import tensors_in
from padwise._check.batches.in_batches import Seen
from padwise._check.batches.reading import Group
from padwise._check.batches.report import Finding
from padwise._errors import brief

_SAMPLES = 4  # from one batch, so that they need no more memory than a step does
_CLOSE = 5e-3
_BATCH_NORMS = (nn.BatchNorm1d, nn.BatchNorm2d, nn.BatchNorm3d, nn.SyncBatchNorm)
_ON_PURPOSE = (
    "If samples are meant to mix, as with in-batch negatives, that may be why."
)


class ModelCheck:
    """The comparison, on the batch with the most padding."""

    def __init__(
        self,
        seen: Seen,
        model: nn.Module,
        loss_of: Callable[[Any], Any],
        is_own_loss: bool,
    ) -> None:
        self._is_own_loss = is_own_loss
        self._seen, self._model, self._loss_of = seen, model, loss_of
        self._group, self._places, self._samples = _choose_samples(seen)
        self._batch = self._group.batch_of(self._places)
        self._alone = [seen.alone[i] for i in self._samples]
        self._copies = 1  # of a sample in its own batch
        self.agrees = False

    def findings(self) -> Iterator[Finding]:
        called: dict[str, nn.Module] = {}
        with ExitStack() as hooks:
            for name, module in self._model.named_modules():
                if isinstance(module, _BATCH_NORMS):
                    hooks.enter_context(
                        module.register_forward_pre_hook(_noting(name, called))
                    )
            try:
                yield from self._judge(self._compare())
            except CouldNotTell as reason:
                yield Finding("doubt", f"With the model, {reason}")
        yield from _batch_norm(called)

    def _compare(self) -> Comparison:
        ran = []

        def loss_of(batch: Any) -> Any:
            loss = self._loss_of(batch)
            ran.append(batch)
            return loss

        for copies in (1,) if self._is_padded_alone() else (1, 2):
            if copies == 2:  # a squeeze() may need two rows
                self._copies = 2
                self._alone = [self._group.batch_of([i, i]) for i in self._places]
            try:
                return compare(self._model, loss_of, self._batch, self._alone)
            except (CouldNotTell, MemoryError, torch.OutOfMemoryError):
                raise
            except Exception as error:
                problem = brief(error)
        if not ran and self._is_own_loss:
            raise CouldNotTell(f"your loss_of raises {problem}.")
        if not ran:
            raise CouldNotTell(
                f"model(**batch).loss raises {problem}. Pass loss_of, a function that "
                "takes a batch as your loop gets it, and returns its loss."
            )
        raise CouldNotTell(
            f"one sample alone, with no padding, raises {problem}. If the batch "
            "has lengths, see that they were taken before padding. If the model takes "
            "only one width, the pads are a part of its input, and cannot be checked."
        )

    def _is_padded_alone(self) -> bool:
        seen = self._seen
        return any(
            seen.given[path][i].shape != column[i].shape
            for path, column in seen.real.items()
            for i in self._samples
        )

    def _judge(self, result: Comparison) -> Iterator[Finding]:
        meaning = self._mean_of(result) if result.agrees else None
        if meaning:
            self.agrees = True
            if len(self._alone) > 1:
                yield Finding("note", f"The loss is {meaning}.")
            if not (self._seen.is_padded_here or result.sizes_vary):
                raise CouldNotTell(
                    "the samples get one size only after the loader, so any padding is "
                    "the same alone. Move the padding into the loader's collate_fn."
                )
        elif result.layer and (result.differs or not result.is_half):
            yield self._in_layer(result)
        elif result.differs:
            yield self._in_loss(result)
        elif result.agrees:
            yield self._odd_scale(result)
        else:
            raise CouldNotTell(
                f"the gradient is off by {result.unexplained:.2%}, which may be "
                "rounding or a small leak. Check it again in "
                + ("float32, with no autocast." if result.is_half else "float64.")
            )

    def _has_padding(self) -> bool:
        def cells(batch: Any) -> int:
            return sum(x.numel() for x in tensors_in(batch).values())

        return cells(self._alone) < cells(self._batch) * self._copies

    def _unpadded(self) -> list[Any]:
        """The samples that fill their row of the batch."""
        whole = tensors_in(self._batch)
        rows = len(self._alone) / self._copies

        def fills(sample: Any) -> bool:
            own = tensors_in(sample)
            return all(
                x.numel() * rows >= whole[p].numel()
                for p, x in own.items()
                if p in whole
            )

        return [sample for sample in self._alone if fills(sample)]

    def _cause(self) -> str:
        def differs(batch: Any, sample: Any) -> bool:
            return bool(compare(self._model, self._loss_of, batch, [sample]).layer)

        if not self._has_padding():
            return "A neighbour in the batch"
        if self._is_padded_alone():
            i = min(
                range(len(self._alone)),
                key=lambda i: self._seen.lengths[self._samples[i]],
            )
            if differs(self._group.batch_of([self._places[i]]), self._alone[i]):
                return "Padding"
        if unpadded := self._unpadded():  # only a neighbour can change such a sample
            by_neighbour = differs(self._batch, unpadded[0])
            return "A neighbour in the batch" if by_neighbour else "Padding"
        return "Padding or a neighbour"

    def _in_layer(self, result: Comparison) -> Finding:
        assert result.layer is not None
        cause = self._cause()
        reason = "" if cause == "Padding" else f" {_ON_PURPOSE}"
        module = self._model.get_submodule(result.layer.layer)
        is_rnn = isinstance(module, nn.RNNBase) and not result.layer.is_input
        text = (
            f"{cause} changes a sample's result, first {result.layer} "
            f"({type(module).__name__}).{reason}"
        )
        return Finding("fault", text, "rnn-padding" if is_rnn else "batch-dependent")

    def _in_loss(self, result: Comparison) -> Finding:
        mixes_only = not (self._has_padding() and result.alone.any())
        cause = (
            "mixes the samples" if mixes_only else "counts pads or mixes the samples"
        )
        text = (
            f"{result.unexplained:.1%} of the gradient does not come from the samples "
            f"alone. No layer's output differs much, so probably the loss {cause}. Pad "
            "the labels with -100, or give the loss a mask or the real lengths. If it "
            "has those, see that the model gets its mask, and look at any pooling "
            "after the last layer."
        )
        text += f" {_ON_PURPOSE}" if len(self._alone) > 1 else ""
        return Finding("fault", text, "padded-labels")

    def _mean_of(self, result: Comparison) -> str | None:
        """What the samples' weights mean, if they do not depend on the padding."""
        count = len(self._alone)
        shares = {
            "a sum": [[1 / self._copies] * count],
            "a mean over samples": [[1 / count] * count],
            "a mean over real tokens": [
                [n / sum(counts) for n in counts] for counts in self._token_counts()
            ],
        }
        fitting = [
            meaning
            for meaning, ways in shares.items()
            if any(result.unexplained_by(weights) < _CLOSE for weights in ways)
        ]
        if fitting:  # several fit if the samples have equal lengths
            return " or ".join(fitting)
        is_mean = (result.weights.sum(dim=1) - 1).abs() < _CLOSE
        is_sum = ((result.weights * self._copies - 1).abs() < _CLOSE).all(dim=1)
        if not (is_mean | is_sum).all():
            return None
        if len(result.weights) > 1:
            return "a sum of terms, and none of them counts the padding"
        return "a mean with weights of its own, such as class weights"

    def _token_counts(self) -> list[list[int]]:
        """The ways to count each sample's tokens: by any field, shifted or not."""
        ways = []
        for column in self._seen.real.values():
            own = [column[i].flatten() for i in self._samples]
            if len({x.shape for x in column}) > 1:
                ways += [[len(x) - shift for x in own] for shift in (0, 1)]
                ways.append([int(x.count_nonzero()) for x in own])
        for path in self._seen.label_paths():
            own = [self._seen.real[path][i].flatten() for i in self._samples]
            ways += [[int((x[shift:] >= 0).sum()) for x in own] for shift in (0, 1)]
        # Equal counts would pass for any mean over samples.
        varied = [counts for counts in ways if len(set(counts)) > 1]
        return [counts for counts in varied or ways if sum(counts)]

    def _odd_scale(self, result: Comparison) -> Finding:
        weights = result.weights[result.weights.sum(dim=1).argmin()]
        total = float(weights.sum())
        # In a mean over all cells, a sample's weight is its share of a full row.
        fills_a_row = abs(float(weights.max()) * len(weights) - 1) < _CLOSE / 5
        by_tokens = any(
            result.unexplained_by([total * n / sum(counts) for n in counts])
            < _CLOSE / 5
            for counts in self._token_counts()
        )
        if not (self._has_padding() and 0 < total < 1 and (fills_a_row or by_tokens)):
            raise CouldNotTell(
                f"the samples' weights in the loss add up to {total:.2f}, so it is "
                "neither a mean nor a sum. If you take a root or a power of a mean, "
                "check the mean itself. If not, look at what the loss divides by, and "
                "see that its predictions and targets have one shape."
            )
        what = (
            "a mean over padded cells"
            if fills_a_row or self._is_padded_alone()
            else "a mean over too many cells"
        )
        text = (
            f"The loss is {what}: it divides by more than the samples have alone, so "
            f"this batch counts only {total:.0%} as much as it should. Divide by the "
            "number of real tokens, and see that no pad predicts a label."
        )
        return Finding("fault", text, "padded-labels")


def _choose_samples(seen: Seen) -> tuple[Group, list[int], list[int]]:
    """A batch, a few places in it, and the numbers of those samples among all."""
    has_labels, choices = seen.has_labels(), []
    starts = accumulate(map(len, seen.groups), initial=0)
    for group, start in zip(seen.groups, starts, strict=False):
        usable = [i for i in range(start, start + len(group)) if has_labels[i]]
        by_length = sorted(usable or [start], key=seen.lengths.__getitem__)
        spread = np.linspace(0, len(by_length) - 1, _SAMPLES).round().astype(int)
        samples = sorted({by_length[i] for i in spread})  # the loader may sort them
        choices.append((group, [i - start for i in samples], samples))

    def variety(choice: tuple[Group, list[int], list[int]]) -> tuple[float, ...]:
        *_, samples = choice
        shapes = sum(len({x[i].shape for i in samples}) for x in seen.real.values())
        lengths = [max(seen.lengths[i], 1) for i in samples]
        return has_labels[samples[0]], shapes, len(samples), max(lengths) / min(lengths)

    return max(choices, key=variety)


def _noting(name: str, called: dict[str, nn.Module]) -> Callable[..., None]:
    def hook(module: nn.Module, inputs: Any) -> None:
        called[name] = module

    return hook


def _batch_norm(called: dict[str, nn.Module]) -> Iterator[Finding]:
    training = [name for name, module in called.items() if module.training]
    if training:
        text = (
            f"The layer {training[0]!r} is a batch norm in training mode, so the other "
            "samples, and any padding that reaches it, change each sample's result. If "
            "that is on purpose, call .eval() on the model to check the rest."
        )
        yield Finding("fault", text, "norm-pads")
    elif called:
        text = (
            f"The batch norm {next(iter(called))!r} is in eval mode. In training mode "
            "it would mix the samples, and count any padding that reaches it."
        )
        yield Finding("note", text, "norm-pads")
