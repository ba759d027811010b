"""Measure the samples of a stream, and hold them one buffer at a time."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import islice
from typing import Any

import numpy as np
from torch.utils.data import get_worker_info

from padwise._batch.lengths import MOST_FIELDS

Measured = tuple[Any, Any]  # a sample and its length


def buffers(
    measured: Iterator[Measured], size: int, ranks: int
) -> Iterator[tuple[list[Measured], bool]]:
    """Each buffer, and whether it is the last.

    Ranks can always share a multiple of their number evenly. The last few samples may
    be too few to share, so with several ranks they join the buffer before them.
    """
    size += -size % ranks
    ahead = 1 if ranks == 1 else size
    held = list(islice(measured, size + ahead))
    while len(held) == size + ahead:
        buffer, held = held[:size], held[size:]
        yield buffer, False
        buffer.clear()  # or it stays in memory while the next one fills
        held.extend(islice(measured, size))
    if held:
        yield held, True


def measure(
    samples: Iterable[Any], length_of: Callable[[Any], Any], max_tokens: float | None
) -> Iterator[Measured]:
    """Each sample with its length, or an error that names the sample."""
    shape = None
    for number, sample in enumerate(samples):
        if length_of is len and _has_fields(sample):
            raise ValueError(
                f"length_of is len, which counts the fields of "
                f"{_name(number, sample)}. Pass a function that measures one "
                "field, such as len(sample['input_ids']) or len(sample[0])."
            )
        given = length_of(sample)
        length = _as_length(given)
        if length is None or shape not in (None, length.shape):
            raise ValueError(
                f"length_of gave {given!r:.40} for {_name(number, sample)}. Return "
                "one number of 0 or more, such as len(sample['input_ids']), or a "
                "tuple with as many such numbers for every sample."
            )
        if max_tokens is not None and length.sum() > max_tokens:
            raise ValueError(
                f"{_name(number, sample)} has length {length.sum()}, more than "
                f"max_tokens={max_tokens}. Truncate it in the source, or "
                "raise max_tokens."
            )
        shape = length.shape
        yield sample, length.tolist()


def _has_fields(sample: Any) -> bool:
    if isinstance(sample, tuple):  # a tuple of ids is one sequence
        return not all(isinstance(item, int | float) for item in sample)
    return isinstance(sample, Mapping)


def _as_length(given: Any) -> np.ndarray | None:
    """One number or a few as an array, and anything else as None."""
    try:
        length = np.asarray(given)
    except ValueError:  # ragged
        return None
    few = length.ndim <= 1 and 1 <= length.size <= MOST_FIELDS
    if not few or length.dtype.kind not in "iuf":
        return None
    return length if (np.isfinite(length) & (length >= 0)).all() else None


def _name(number: int, sample: Any) -> str:
    info = get_worker_info()
    whose = "the stream" if info is None else f"worker {info.id}'s share"
    return f"sample {number} of {whose} ({sample!r:.60})"
