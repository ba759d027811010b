"""Find one sample's numbers in whatever the user's function returns."""

from collections.abc import Iterator
from numbers import Number
from typing import Any

import numpy as np
import torch

from padwise._alone.tensors import parts_of, with_leaves

Pair = tuple[torch.Tensor, torch.Tensor]  # an output in a batch, and the same one alone
USE_CHECK_BATCHES = (
    "For a loss, or a model with several inputs, use "
    "padwise.check_batches(loader, model, loss_of)."
)


class OutputError(ValueError):
    """The function ran, but its result has no row for each sample."""


def copied(output: Any) -> Any:
    """The output, with a copy on the CPU for each array. fn may write to its own."""

    def copy(path: Any, leaf: Any) -> Any:
        if not hasattr(leaf, "__array__"):
            return leaf if isinstance(leaf, Number | list | tuple) else None
        array = leaf if torch.is_tensor(leaf) else torch.tensor(np.array(leaf))
        real = torch.view_as_real(array) if array.is_complex() else array
        return real.detach().to("cpu", copy=True)

    return with_leaves(output, copy)


def pairs(batched: Any, alone: Any, row: int, rows: int) -> Iterator[Pair]:
    """A list has an item for each sample if it is as long as the batch in both runs."""
    if torch.is_tensor(batched):
        if (batched.shape[:1], alone.shape[:1]) != ((rows,), (1,)):
            raise OutputError(
                f"fn gave shape {tuple(batched.shape)} for {rows} samples, and "
                f"{tuple(alone.shape)} for one. Return one row per sample, with the "
                f"batch on axis 0, and do not squeeze it. {USE_CHECK_BATCHES}"
            )
        yield batched[row], alone[0]
    elif isinstance(batched, list | tuple) and (len(batched), len(alone)) == (rows, 1):
        ours, theirs = _tensors(batched[row]), _tensors(alone[0])
        if len(ours) != len(theirs):  # such as a detector that finds another box
            ours = [torch.full(tensor.shape, torch.nan) for tensor in theirs]
        yield from zip(ours, theirs, strict=True)
    else:
        for part, part_alone in zip(_parts(batched), _parts(alone), strict=True):
            yield from pairs(part, part_alone, row, rows)


def _tensors(item: Any) -> list[torch.Tensor]:
    """Everything in one sample's item."""
    if torch.is_tensor(item):
        return [item]
    try:
        return [torch.from_numpy(np.array(item))]  # numbers, as `tolist` gives
    except (TypeError, ValueError):
        return [tensor for part in _parts(item) for tensor in _tensors(part)]


def _parts(container: Any) -> list[Any]:
    return list((parts_of(container) or {}).values())
