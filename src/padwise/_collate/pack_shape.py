"""Put a batch's samples into a fixed number of rows."""

from collections.abc import Sequence

from padwise._batch.lengths import read_lengths
from padwise._batch.pack import pack

Rows = Sequence[Sequence[int]]  # the indices of the samples in each row


def fill_rows(lengths: list[int], count: int, capacity: int) -> Rows:
    """Exactly `count` rows, of which the last may be empty."""
    read_lengths(lengths, capacity, "capacity")
    # Samples that come row by row always fit in their order. `pack` does not see those
    # rows, and might need one more.
    rows = _in_order(lengths, capacity)
    if len(rows) > count:
        rows = min(rows, list(pack(lengths, capacity)), key=len)
    if len(rows) > count:
        raise ValueError(
            f"these {len(lengths)} samples take {len(rows)} rows of {capacity} tokens, "
            f"more than rows={count}. For batches that always fit, give the loader "
            f"batch_sampler=BucketBatchSampler(lengths, capacity={capacity}, "
            f"batch_size={count}), with the length of each sample of the data set. "
            "With a Trainer, which takes no batch sampler, leave out rows."
        )
    return rows + [[] for _ in range(count - len(rows))]


def _in_order(lengths: list[int], capacity: int) -> list[list[int]]:
    """Start a new row whenever the next sample does not fit."""
    rows: list[list[int]] = [[]]
    room = capacity
    for sample, length in enumerate(lengths):
        if length > room:
            rows.append([])
            room = capacity
        rows[-1].append(sample)
        room -= length
    return rows
