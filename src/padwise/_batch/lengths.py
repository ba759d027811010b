"""Read a column of lengths, wherever it came from, and sort it."""

import numbers
from collections.abc import Iterable, Mapping, Set
from typing import Any

import numpy as np
import torch

_LONGEST = 2**63 - 1  # the most that int64 holds
MOST_FIELDS = 8  # a wider table holds token ids, or has a row for each field


def read_lengths(
    lengths: Any, limit: float | None = None, option: str = "", *, whole: bool = True
) -> np.ndarray:
    """A 1-D int64 array, which may be the caller's own. `option` set the `limit`.

    Unless they must be `whole`, lengths with fractions give a float64 array.
    """
    items = _read_column(lengths)
    try:
        array = np.asarray(items)
    except ValueError:  # ragged: these are samples, not their lengths
        array = np.array([None])
    if not _all_valid(array, whole) or np.ma.is_masked(items):
        _check_each(items.tolist() if hasattr(items, "tolist") else items, whole)
    if array.ndim != 1:
        raise ValueError(
            f"lengths has the shape {array.shape}. Pass one column of it, with one "
            "whole number per sample."
        )
    fractions = array.dtype.kind not in "iu" and (array % 1 != 0).any()
    array = array.astype(np.float64 if fractions else np.int64, copy=False)
    if limit is not None and array.max(initial=0).item() > limit:
        sample = int(np.argmax(array > limit))
        raise ValueError(
            f"lengths: sample {sample} has length {array[sample]}, more than "
            f"{option}={limit}. Truncate it first, or raise {option}."
        )
    return array


def read_length_table(
    lengths: Any, limit: float | None = None, option: str = "", *, whole: bool = True
) -> np.ndarray:
    """As `read_lengths`, but of shape (samples, fields). A sample may have a row."""
    items = _read_column(lengths)
    try:
        array = np.asanyarray(items)
    except ValueError:  # ragged, which `read_lengths` explains
        array = np.array([None])
    if array.ndim != 2 or not array.shape[1]:
        column = array if _all_valid(array, whole) else items  # do not convert twice
        return read_lengths(column, limit, option, whole=whole)[:, None]
    if array.shape[1] > MOST_FIELDS:
        raise ValueError(
            f"lengths has the shape {array.shape}, and a sample can have at most "
            f"{MOST_FIELDS} lengths. Pass len(ids) for each sample. For two fields, "
            "pass list(zip(source_lengths, target_lengths))."
        )

    if array.dtype.kind in "SU":  # one string has turned every number into a string
        array = np.array(items, dtype=object)
    table = np.stack([read_lengths(field, whole=whole) for field in array.T], axis=1)
    if limit is not None and (over := table.sum(axis=1, dtype=float) > limit).any():
        sample = int(over.argmax())
        raise ValueError(
            f"lengths: sample {sample} has the lengths {table[sample].tolist()}, which "
            f"add up to more than {option}={limit}. Truncate it first, or raise "
            f"{option}."
        )
    return table


def _read_column(lengths: Any) -> Any:
    """A list, or something that NumPy can read as it is."""
    _check_is_a_column(lengths)
    if isinstance(lengths, torch.Tensor):
        lengths = lengths.detach().cpu()
        return lengths.double() if lengths.is_floating_point() else lengths
    return lengths if hasattr(lengths, "__array__") else list(lengths)


def _check_is_a_column(lengths: Any) -> None:
    kind = type(lengths).__name__
    if isinstance(lengths, Mapping):
        raise ValueError(
            f"lengths is a {kind}, and its keys are not lengths. If it has one value "
            "per sample, in the data set's order, pass list(lengths.values())."
        )
    single = not isinstance(lengths, Iterable) and not hasattr(lengths, "__getitem__")
    if isinstance(lengths, Set) or single or getattr(lengths, "ndim", None) == 0:
        raise ValueError(
            f"lengths is a {kind}, which does not give each sample's length in order. "
            "Pass a list, such as [len(ids) for ids in samples]."
        )


def _all_valid(array: np.ndarray, whole: bool) -> bool:
    if array.ndim != 1 or array.dtype.kind not in ("iu" if whole else "iuf"):
        return False
    values = np.asarray(array)
    return values.min(initial=0) >= 0 and values.max(initial=0).item() <= _LONGEST


def _check_each(items: Iterable[Any], whole: bool) -> None:
    for i, item in enumerate(items):
        if isinstance(item, torch.Tensor | np.generic) and item.ndim == 0:
            item = item.item()
        number = isinstance(item, numbers.Real) and not isinstance(item, bool)
        if not (number and 0 <= item <= _LONGEST and (not whole or item == int(item))):
            seconds = "" if whole else " A duration in seconds, from 0 up, also works."
            raise ValueError(
                f"lengths: sample {i} is {item!r:.40}, not a count. Pass one whole "
                f"number per sample, such as len(ids).{seconds}"
            )


def shortest_first(lengths: np.ndarray) -> np.ndarray:
    """A stable argsort. On 16-bit keys NumPy does it by radix, in linear time."""
    if lengths.dtype.kind != "f":
        lengths = lengths.astype(np.min_scalar_type(lengths.max(initial=0)))
    return np.argsort(lengths, kind="stable")


def count_lengths(lengths: np.ndarray) -> dict[int, int]:
    """How many samples have each length, from the shortest to the longest."""
    if lengths.max(initial=0) > len(lengths):
        sizes, counts = np.unique(lengths, return_counts=True)
    else:  # sooner, but it needs a counter for every number up to the longest
        counters = np.bincount(lengths)
        sizes = counters.nonzero()[0]
        counts = counters[sizes]
    return dict(zip(sizes.tolist(), counts.tolist(), strict=True))


def compact(lengths: np.ndarray) -> np.ndarray:
    """A copy to keep for a pickle, with integers in as few bytes as they need."""
    if lengths.dtype.kind == "f":
        return lengths.copy()
    return lengths.astype(np.min_scalar_type(lengths.max(initial=0)))
