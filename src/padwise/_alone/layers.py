"""Find the first layer in which a sample's result differs from its result alone.

This needs to know nothing of the batch's layout. Each vector that a layer gives for the
sample alone must be somewhere among the vectors that it gives for the batch.
"""

from collections.abc import Callable, Sequence
from contextlib import ExitStack
from functools import partial
from typing import Any, NamedTuple

import torch
from torch import nn
from torch.nn.utils.rnn import PackedSequence

from padwise._alone.tensors import leaves

_SHORT = 8  # each vector is projected to this many numbers, to save memory
_ROUNDING = 1e-3  # of the longest vector, in float32
_ROUNDING_IN_HALF = 5e-2


class Point(NamedTuple):
    """What goes into a layer, or what comes out of it."""

    layer: str
    is_input: bool

    def __str__(self) -> str:
        layer = f"the layer {self.layer!r}" if self.layer else "the model's own forward"
        return f"just before {layer}" if self.is_input else f"in {layer}"


class Trace:
    """The vectors at each point, in the order in which one run reached the points."""

    def __init__(self) -> None:
        # The features are on the last axis or on axis 1, so both are kept, by size.
        self.vectors: dict[Point, dict[tuple[int, int], list[torch.Tensor]]] = {}
        self.is_half = False
        self.cells = 0  # in all those tensors

    def record(self, model: nn.Module, run: Callable[[], Any]) -> Any:
        with ExitStack() as hooks:
            for name, module in model.named_modules():
                if isinstance(module, torch.jit.ScriptModule):
                    continue  # it takes no hooks
                if not next(module.children(), None):
                    before = partial(self._keep, Point(name, is_input=True))
                    hooks.enter_context(module.register_forward_pre_hook(before))
                after = partial(self._keep, Point(name, is_input=False))
                hooks.enter_context(module.register_forward_hook(after))
            return run()

    def _keep(self, point: Point, module: nn.Module, *inputs_and_output: Any) -> None:
        tensor = _first_tensor(inputs_and_output[-1])
        if tensor is None:
            return
        self.cells += tensor.numel()
        self.is_half |= tensor.element_size() < 4
        for axis in {1, -1} if tensor.ndim > 2 else {-1}:
            size = tensor.shape[axis]
            mix = torch.randn(size, _SHORT, generator=torch.Generator().manual_seed(0))
            rows = tensor.detach().movedim(axis, -1).reshape(-1, size)
            short = rows.float().nan_to_num(0, 0, 0) @ mix.to(rows.device)
            found = self.vectors.setdefault(point, {})
            found.setdefault((axis, size), []).append(short.cpu())

    def differs_at(self, point: Point, alone: "Trace") -> bool | None:
        """None if the two have no axis of features in common there."""
        own, theirs = self.vectors[point], alone.vectors.get(point, {})
        limit = _ROUNDING_IN_HALF if self.is_half else _ROUNDING
        axes = sorted(own.keys() & theirs.keys())  # the last axis first, as it is usual
        if not axes:
            return None
        return not any(_gap(theirs[axis], own[axis]) <= limit for axis in axes)


def first_difference(batch: Trace, alone: Sequence[Trace]) -> Point | None:
    """None if the last layer agrees, since a difference before it then did no harm."""
    compared = {}
    for point in batch.vectors:
        verdicts = {batch.differs_at(point, sample) for sample in alone}
        if None not in verdicts:
            compared[point] = True in verdicts
    if not compared or not list(compared.values())[-1]:
        return None
    return next(point for point, differs in compared.items() if differs)


def _first_tensor(item: Any) -> torch.Tensor | None:
    for leaf in leaves(item).values():
        leaf = leaf.data if isinstance(leaf, PackedSequence) else leaf
        is_plain = torch.is_tensor(leaf) and not (leaf.is_nested or leaf.is_sparse)
        if is_plain and leaf.is_floating_point() and leaf.ndim > 1 and leaf.numel():
            return leaf
    return None


def _gap(wanted: list[torch.Tensor], among: list[torch.Tensor]) -> float:
    """The worst distance from a wanted vector to its nearest, over the longest one."""
    ours, theirs = torch.cat(wanted).double(), torch.cat(among).double()
    ours = ours[:: len(ours) // 512 + 1] if len(ours) > 2048 else ours
    distances = [torch.cdist(part, theirs).amin(dim=1) for part in ours.split(64)]
    return float(torch.cat(distances).max() / ours.norm(dim=1).max().clamp(min=1e-12))
