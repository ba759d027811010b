"""Find the padding that a sample has even alone, and take it off.

Such padding comes from the data set, or from a collator with a fixed width. Left on, it
would be the same alone as in the batch, and the comparison would not see it.
"""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import torch

from padwise._alone.tensors import Path, tensors_in, with_leaves
from padwise._collate.names import TOKEN_KINDS, Kind, meaning_of, related_key

Column = list[torch.Tensor]  # one field of each sample's own batch
_MANY = 0.3  # so large a share of samples does not end in a run by chance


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
        cut = _by_mask(path, columns) or _by_values(column, columns, are_rows)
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


def _by_values(
    column: Column, columns: dict[Path, Column], are_rows: bool
) -> Cut | None:
    """Padding is one step, such as an id or a frame, repeated at one end."""
    first = column[0]
    if first.ndim < 2 or not all(x.numel() and x.ndim == first.ndim for x in column):
        return None
    if first.ndim == 2 and _is_binary(column):
        return None  # a mask, or a multi-hot label
    for axis in range(first.ndim):
        widths = [x.shape[axis] for x in column]
        if max(widths) == 1 or not (are_rows or math.gcd(*widths) >= 4):
            continue  # the width is neither fixed nor rounded up
        steps = [x.movedim(axis, 0).reshape(x.shape[axis], -1) for x in column]
        ends = {False: [x.flip(0) for x in steps], True: steps}  # by "is on the left"
        runs = {left: _runs(from_end) for left, from_end in ends.items()}
        for left, from_end in ends.items():
            # A mask or a length in the batch knows better than the values do.
            told = (x for x in _told(columns, widths, left) if _are_runs(x, from_end))
            has_border = _share(runs[not left]) >= _MANY  # as a scanned digit has
            pads = next(told, None) or (None if has_border else runs[left])
            if pads and len(set(pads)) > 1:
                lengths = [max(w - n, 1) for w, n in zip(widths, pads, strict=True)]
                starts = [(w - n) * left for w, n in zip(widths, lengths, strict=True)]
                return Cut(axis, list(zip(starts, lengths, strict=True)))
    return None


def _is_binary(column: Column) -> bool:
    return all(((x == 0) | (x == 1)).all() for x in column)


def _run_of(step: torch.Tensor, steps: torch.Tensor) -> int:
    return int((steps == step).all(dim=1).cumprod(dim=0).sum())


def _share(runs: list[int], least: int = 2) -> float:
    return sum(run >= least for run in runs) / len(runs)


def _runs(samples: Column) -> list[int]:
    """How many steps at the start of each are pads, or zeros if they may be chance."""
    own, none = [_run_of(x[0], x) for x in samples], [0] * len(samples)
    pairs = zip(samples, own, strict=True)
    repeated = Counter(tuple(x[0].tolist()) for x, run in pairs if run > 1)
    if not repeated or len({x.shape[1] for x in samples}) > 1:
        return none
    step = samples[0].new_tensor(repeated.most_common(1)[0][0])
    runs = [_run_of(step, x) for x in samples]

    # Each sample may have a step of its own, as after it was normalised.
    enough = _MANY / 3 if len(step) > 1 else _MANY  # whole frames seldom repeat
    if _share(own, least=3) >= max(enough, 2 * _share(runs)):
        return [run if run >= 3 else 0 for run in own]
    # Fewer samples are enough if the step is nowhere else, as a pad id is.
    everywhere = sum(int((x == step).all(dim=1).sum()) for x in samples)
    only_there = everywhere == sum(runs) > 3
    return runs if only_there or _share(runs) >= _MANY else none


def _told(
    columns: dict[Path, Column], widths: list[int], left: bool
) -> Iterator[list[int]]:
    """Each sample's number of pads, by every field that may be its mask or length."""
    for column in columns.values():
        sizes = [x.numel() for x in column]
        if set(sizes) == {1} and column[0].dtype in (torch.int32, torch.int64):
            if max(lengths := [int(x) for x in column]) > max(widths) / 2:
                yield [w - n for w, n in zip(widths, lengths, strict=True)]
        elif sizes == widths and _is_binary(column):
            masks = [
                (x.flatten() if left else x.flatten().flip(0))[:, None] for x in column
            ]
            for on_pads in (0, 1):
                counts = [int((x == on_pads).sum()) for x in masks]
                if _are_runs(counts, masks):
                    yield counts


def _are_runs(counts: list[int], samples: Column) -> bool:
    """Whether each sample starts with that many equal steps, and has others too."""
    pairs = list(zip(counts, samples, strict=True))
    fit = all(0 <= n < len(x) and n <= _run_of(x[0], x) for n, x in pairs)
    return fit and max(counts) > 1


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
