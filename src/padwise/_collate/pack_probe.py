"""Compare a few packed samples with the same samples alone, on one model.

Close results are not enough, since new weights make a leak as small as rounding. So
the gradient from a sample to each of the other tokens must also be exactly 0.
"""

from contextlib import AbstractContextManager, ExitStack, nullcontext
from typing import Any, NamedTuple

import torch
from torch import nn

from padwise._alone.layers import Trace, first_difference
from padwise._alone.precision import Promote
from padwise._alone.tensors import tensors_in
from padwise._collate.pack_shape import Rows
from padwise._pad.masks import IGNORE

Batch = dict[str, Any]
ROUNDING, ROUNDING_IN_HALF = 1e-4, 5e-2  # as a share of a sample's result


class _Run(NamedTuple):
    logits: torch.Tensor
    loss: float | None


def labelled(ids: list[int]) -> Batch:
    """Labels of 0 and 1 suit a vocabulary and a tagger's classes alike."""
    return {"input_ids": ids, "labels": [i % 2 for i in ids]}


def _batch_of(sample: Batch) -> Batch:
    return {name: torch.tensor([items]) for name, items in sample.items()}


class Probe:
    def __init__(self, model: nn.Module, samples: list[list[int]]) -> None:
        self.samples = list(map(labelled, samples))
        self._model, self._device = model, next(model.parameters()).device
        self._ids = [torch.tensor([sample]) for sample in samples]
        self._traces: list[Trace] = []  # of the samples alone, once one differs
        self._inputs = list(map(_batch_of, self.samples))
        # Half precision rounds enough to hide a wrong position, so use float32 for the
        # comparison. Some kernels, such as FlashAttention's, do not take it.
        self._promotes = any(w.element_size() < 4 for w in model.parameters())
        try:
            is_half = self._trace(self._inputs[0]).is_half
        except Exception:
            self._promotes = False
            is_half = self._trace(self._inputs[0]).is_half
        self._rounding = ROUNDING_IN_HALF if is_half else ROUNDING
        self._alone = [self._run(inputs) for inputs in self._inputs]

        self.has_loss = self._alone[1].loss is not None
        is_early = torch.arange(self._ids[1].shape[1])[None] < 3
        self.is_causal = not self._reads_others(self._inputs[1], is_early, False)
        # Whether each token predicts the next. With no loss to ask, a decoder's do.
        self.shifts = self._skips_first_label() if self.has_loss else self.is_causal

    def _skips_first_label(self) -> bool:
        labels = self._inputs[1]["labels"].clone()
        labels[0, 0] = IGNORE
        loss = self._alone[1].loss or 0
        without_first = self._run(self._inputs[1] | {"labels": labels}).loss or 0
        return abs(loss - without_first) <= 1e-6 * abs(loss)

    def fault_in(self, batch: Batch, rows: Rows) -> str | None:
        owner = torch.full_like(batch["input_ids"], -1)
        for row, samples in enumerate(rows):
            owners = [i for i in samples for _ in range(self._ids[i].shape[1])]
            owner[row, : len(owners)] = torch.tensor(owners, dtype=torch.int64)

        packed, limit = self._run(batch), self._rounding
        for i, alone in enumerate(self._alone):
            if not self._is_close(packed.logits[owner == i], alone.logits[0]):
                return f"it first differs {self._where(batch)}"

        for training in (False, True):
            if self._reads_others(batch, (owner == 1) | (owner == 3), training):
                mode = "in training mode " if training else ""
                return f"{mode}it reads its neighbour {self._where(batch)}"

        if packed.loss is not None:
            counts = [ids.shape[1] - self.shifts for ids in self._ids]
            losses = zip(self._alone, counts, strict=True)
            mean = sum((run.loss or 0) * n for run, n in losses) / sum(counts)
            if not abs(packed.loss - mean) <= limit * max(mean, 1):
                return "the loss is not the mean over the samples' tokens"
        return None

    def is_as_alone(self, batch: Batch, samples: list[Batch]) -> bool:
        """For other samples, in one row."""
        alone = torch.cat([self._run(_batch_of(x)).logits[0] for x in samples])
        return self._is_close(self._run(batch).logits[0, : len(alone)], alone)

    def _is_close(self, logits: torch.Tensor, alone: torch.Tensor) -> bool:
        spread = (alone - alone.mean(dim=-1, keepdim=True)).norm()
        return bool((logits - alone).norm() <= self._rounding * spread)

    def _where(self, batch: Batch) -> str:
        if not self._traces:
            self._traces = [self._trace(inputs) for inputs in self._inputs]
        packed = self._trace(batch)
        point = first_difference(packed, self._traces)
        if point is None:  # a small leak has faded by the last layer
            differing = (
                point
                for point in packed.vectors
                if any(packed.differs_at(point, trace) for trace in self._traces)
            )
            point = next(differing, None)
        return str(point or "in the model's output")

    def _trace(self, batch: Batch) -> Trace:
        trace = Trace()
        trace.record(self._model, lambda: self._run(batch))
        return trace

    def _run(self, batch: Batch) -> _Run:
        precision: AbstractContextManager[Any] = nullcontext()
        if self._promotes:
            precision = Promote(torch.float32)
        self._model.eval()
        with torch.no_grad(), precision:
            logits, loss = self._forward(batch)
        return _Run(logits.cpu().double(), None if loss is None else float(loss))

    def _forward(self, batch: Batch) -> tuple[torch.Tensor, Any]:
        moved = {
            name: x.to(self._device, copy=True) if torch.is_tensor(x) else x
            for name, x in batch.items()
        }
        tensors = list(tensors_in(self._model(**moved)).values())
        shape = batch["input_ids"].shape
        per_token = [x for x in tensors if x.ndim == 3 and x.shape[:2] == shape]
        if not per_token:
            raise ValueError("the output has no vector for each token")
        return per_token[0], tensors[0] if tensors[0].ndim == 0 else None

    def _reads_others(self, batch: Batch, own: torch.Tensor, training: bool) -> bool:
        """Whether the results at `own` depend at all on any other token."""
        self._model.train(training)
        try:
            return bool(self._gradient_by_token(batch, own)[~own].any())
        except (RuntimeError, LookupError):
            pass  # The model gives no gradient, so change the other tokens instead.
        ids, results = batch["input_ids"], []
        for others in (ids, ids.flip(1)):
            torch.manual_seed(0)  # for the same dropout
            with torch.no_grad():
                logits, _ = self._forward(batch | {"input_ids": ids.where(own, others)})
            results.append(logits.cpu()[own])
        return not torch.equal(*results)

    def _gradient_by_token(self, batch: Batch, own: torch.Tensor) -> torch.Tensor:
        """The size of the gradient from the results at `own` to each embedding."""
        ids, taps = batch["input_ids"], []

        def tap(module: nn.Module, inputs: Any, embedded: torch.Tensor) -> Any:
            if not any(torch.is_tensor(x) and x.cpu().equal(ids) for x in inputs):
                return None
            taps.append(torch.zeros_like(embedded, requires_grad=True))
            return embedded + taps[-1]

        with ExitStack() as hooks, torch.enable_grad():
            for module in self._model.modules():
                if isinstance(module, nn.Embedding):
                    hooks.enter_context(module.register_forward_hook(tap))
            logits = self._forward(batch)[0][own]
            # Gradient checkpointing may refuse torch.autograd.grad.
            logits.backward(torch.randn_like(logits))
        sizes = [x.grad.abs().amax(dim=-1).cpu() for x in taps if x.grad is not None]
        if not sizes or not all(size.isfinite().all() for size in sizes):
            raise LookupError("no usable gradient reaches an embedding of the ids")
        return torch.stack(sizes).amax(dim=0)


def gives_one_result(model: nn.Module, ids: list[int]) -> bool:
    """Whether its output is for the whole row, as a classifier's is."""
    device = next(model.parameters()).device
    try:
        with torch.no_grad():
            output = model(input_ids=torch.tensor([ids], device=device))
    except Exception:
        return False
    shapes = [x.shape for x in tensors_in(output).values() if x.ndim]
    return bool(shapes) and len(shapes[0]) < 3 and shapes[0] != (1, len(ids))
