"""Find the padding that a sample has even alone, and take it off.

Such padding comes from the data set, or from a collator with a fixed width. Left on, it
would be the same alone as in the batch, and the comparison would not see it.
"""

import math
from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

import torch

from padwise._alone.tensors import Path, tensors_in, with_leaves
from padwise._collate.names import TOKEN_KINDS, Kind, meaning_of, related_key

Column = list[torch.Tensor]  # one field of each sample's own batch
_LEAST_PADDED = 0.3  # the share of samples that must end in a run of one value
_LEAST_FLOATS = 0.2  # the share of cells in such runs. An image has a dark edge too


class Cut(NamedTuple):
    """Where each sample's real part is, on one axis."""

    axis: int
    spans: list[tuple[int, int]]  # (start, length)

    def real(self, tensor: torch.Tensor, sample: int, axis: int) -> torch.Tensor:
        return tensor.narrow(axis, *self.spans[sample])

    def pads(self, tensor: torch.Tensor, sample: int, axis: int) -> torch.Tensor:
        start, length = self.spans[sample]
        before, _, after = tensor.tensor_split([start, start + length], dim=axis)
        return torch.cat([before.flatten(), after.flatten()])


def kind_of(path: Path) -> Kind:
    return meaning_of(path[-1] if path else None).kind


def columns_of(batches: Sequence[Any]) -> dict[Path, Column]:
    """The tensors that every batch has, with the model's input first."""
    found = [tensors_in(batch) for batch in batches]
    columns = {
        path: [tensors[path] for tensors in found]
        for path in found[0]
        if all(
            path in tensors and tensors[path].layout == torch.strided
            for tensors in found
        )
    }

    def rank(path: Path) -> tuple[bool, ...]:
        column, kind = columns[path], kind_of(path)
        is_ragged = len({x.shape for x in column}) > 1
        is_sequence = column[0].ndim > 1 or is_ragged
        return (
            kind not in (Kind.IDS, Kind.MEDIA),
            not is_sequence,
            kind is not Kind.PLAIN,
        )

    return {path: columns[path] for path in sorted(columns, key=rank)}


def without_padding(alone: Sequence[Any], are_rows: bool) -> list[Any]:
    """`are_rows` if each was cut out of a padded batch, and so has that one's width."""
    columns = columns_of(alone)
    trimmed: dict[Path, Column] = {}
    inputs = next(iter(columns.values()), [])
    for path, column in columns.items():
        if path in trimmed or kind_of(path) in set(TOKEN_KINDS) - {Kind.IDS}:
            continue
        # Tags may end in many zeros. If their input has no padding, they have none.
        if column is not inputs and not trimmed and _same_shapes(column, inputs):
            continue
        cut = _by_mask(path, columns) or _by_runs(column, are_rows)
        if cut is None:
            continue
        for other in columns.keys() - trimmed.keys():
            if axes := _axes_to_cut(other, path, columns, cut):
                trimmed[other] = columns[other]
                for axis in axes:
                    trimmed[other] = [
                        cut.real(x, i, axis) for i, x in enumerate(trimmed[other])
                    ]

    def trim(i: int, batch: Any) -> Any:
        return with_leaves(batch, lambda p, x: trimmed[p][i] if p in trimmed else x)

    return [trim(i, batch) for i, batch in enumerate(alone)]


def _same_shapes(one: Column, other: Column) -> bool:
    return all(a.shape[:2] == b.shape[:2] for a, b in zip(one, other, strict=True))


def _by_mask(path: Path, columns: dict[Path, Column]) -> Cut | None:
    if kind_of(path) not in (Kind.IDS, Kind.MEDIA):
        return None
    masks = columns.get((*path[:-1], related_key(path[-1], "attention_mask")))
    if masks is None or masks[0].ndim != 2 or not _same_shapes(masks, columns[path]):
        return None
    if all(mask.all() for mask in masks) or not all(mask.any() for mask in masks):
        return None
    places = [mask.any(dim=0).nonzero() for mask in masks]
    return Cut(1, [(int(x[0]), int(x[-1] - x[0]) + 1) for x in places])


def _by_runs(column: Column, are_rows: bool) -> Cut | None:
    """Padding is a run of one value at one end, whose length differs by sample."""
    first = column[0]
    if first.ndim < 2 or not all(x.numel() and x.ndim == first.ndim for x in column):
        return None
    if not first.is_floating_point() and max(x.max() for x in column) <= 1:
        return None  # a mask, or a multi-hot label
    for axis in range(first.ndim):
        widths = [x.shape[axis] for x in column]
        if not (are_rows or math.gcd(*widths) >= 4):  # fixed, or rounded up
            continue
        for left in (False, True):
            runs = _runs(column, axis, left)
            share = sum(runs) / sum(widths)
            is_padded = sum(run >= 2 for run in runs) >= _LEAST_PADDED * len(runs)
            is_edge = (
                first.is_floating_point() and share < _LEAST_FLOATS and not are_rows
            )
            if is_padded and not is_edge and len(set(runs)) > 1:
                lengths = [max(w - run, 1) for w, run in zip(widths, runs, strict=True)]
                starts = [(w - n) * left for w, n in zip(widths, lengths, strict=True)]
                return Cut(axis, list(zip(starts, lengths, strict=True)))
    return None


def _runs(column: Column, axis: int, left: bool) -> list[int]:
    """For each sample, how many steps at that end hold only the usual last value."""
    steps = [x.movedim(axis, 0).reshape(x.shape[axis], -1) for x in column]
    steps = steps if left else [x.flip(0) for x in steps]
    ((value, _),) = Counter(x[0, 0].item() for x in steps).most_common(1)
    return [int((x == value).all(dim=1).cumprod(dim=0).sum()) for x in steps]


def _axes_to_cut(
    path: Path, lead: Path, columns: dict[Path, Column], cut: Cut
) -> list[int]:
    """The axes of a field that line up with the lead's padding."""
    if path == lead:
        return [cut.axis]
    column, widths = columns[path], [x.shape[cut.axis] for x in columns[lead]]
    axes = [
        axis
        for axis in range(column[0].ndim)
        if column[0].ndim > 1 and [x.shape[axis] for x in column] == widths
    ]
    if kind_of(path) in TOKEN_KINDS:
        own_ids = (*path[:-1], related_key(path[-1], "input_ids"))
        if own_ids == lead or own_ids in columns:
            return axes if own_ids == lead else []

    def has_only_pads(axis: int) -> bool:
        pads = torch.cat([cut.pads(x, i, axis) for i, x in enumerate(column)])
        return len(pads.unique()) == 1

    is_square_mask = len(axes) == 2 and column[0].dtype == torch.bool
    return (
        axes if is_square_mask else [axis for axis in axes if has_only_pads(axis)][:1]
    )
