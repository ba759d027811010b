"""Choose which samples share a row. It sees only lengths, and never splits a sample."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import accumulate
from typing import Any

import numpy as np

from padwise._arguments import read_count
from padwise._batch.lengths import compact, count_lengths, read_lengths, shortest_first
from padwise._pickling import PickledAsCall

_SLACKS = (1, *(n / 40 for n in range(12)))  # gaps to accept, as shares of a row
RowKind = tuple[Counter[int], int]  # a row as {length: copies}, and how many to make


def pack(lengths: Any, capacity: int) -> Sequence[list[int]]:
    """Group samples into few rows, each holding at most ``capacity`` tokens.

    Args:
        lengths: One integer per sample. One over ``capacity`` is an error.
        capacity: The most tokens in a row.

    Returns:
        A read-only sequence of rows, each a list of sample indices. Every sample is in
        exactly one row.

    >>> from padwise import pack
    >>> lengths = [5, 2, 3, 6]
    >>> for row in pack(lengths, capacity=8):
    ...     print(row, [lengths[i] for i in row])
    [3, 1] [6, 2]
    [0, 2] [5, 3]

    The result is the same on every call, with the rows of long samples first. To train
    on such rows, give `BucketBatchSampler` the ``capacity``, as in chapter 11. It deals
    them out to the ranks, several a step, in a new order each epoch.
    """
    capacity = read_count("capacity", capacity)
    return PackedRows(read_lengths(lengths, capacity, "capacity"), capacity)


def pack_rows(array: np.ndarray, capacity: int) -> tuple[np.ndarray, np.ndarray]:
    """The samples' indices, row by row, and the offsets at which the rows start."""
    stock = count_lengths(array)
    waiting = shortest_first(array)
    # Where in `waiting` the next sample of each length is.
    cursor = dict(zip(stock, accumulate(stock.values(), initial=0), strict=False))

    indices, done = np.empty(len(array), np.min_scalar_type(len(array))), 0
    widths, repeats = [], []
    for kind, repeat in _plan(stock, capacity):
        width = kind.total()
        block = indices[done : done + repeat * width].reshape(repeat, width)
        column = 0
        for size, copies in kind.items():
            taken = waiting[cursor[size] : cursor[size] + repeat * copies]
            block[:, column : column + copies] = taken.reshape(repeat, copies)
            cursor[size] += len(taken)
            column += copies
        done += block.size
        widths.append(width)
        repeats.append(repeat)
    return indices, np.repeat([0, *widths], [1, *repeats]).cumsum()


def _plan(stock: dict[int, int], capacity: int) -> list[RowKind]:
    """The plan with the fewest rows.

    Longest-first is nearly perfect when there are many short samples. When there are
    few it leaves gaps that nothing fits, so also try avoiding gaps of a few sizes.
    """
    least = sum(size * count for size, count in stock.items()) / capacity
    plans = []
    for slack in _SLACKS:
        plan = list(_row_kinds(dict(stock), capacity, int(slack * capacity)))
        plans.append((sum(repeat for _, repeat in plan), plan))
        # With thousands of distinct lengths, more plans cost seconds and gain little.
        if plans[-1][0] < least * 1.001 + 1 or len(stock) > 2048:
            break
    return min(plans, key=lambda found: found[0])[1]


def _row_kinds(stock: dict[int, int], capacity: int, slack: int) -> Iterator[RowKind]:
    """Use up the samples, repeating each kind of row as often as their counts allow.

    Working on the histogram makes millions of samples as quick to plan as thousands.
    """
    empty = stock.pop(0, 0)
    sizes = sorted(stock)
    while sizes or empty:
        kind = _fill_row(sizes, stock, capacity, slack) if sizes else Counter()
        repeat = 1 if empty else min(stock[size] // n for size, n in kind.items())
        for size, copies in kind.items():
            stock[size] -= copies * repeat
            if not stock[size]:
                del sizes[bisect_right(sizes, size) - 1]
        yield kind + Counter({0: empty}), repeat
        empty = 0


def _fill_row(
    sizes: list[int], stock: dict[int, int], capacity: int, slack: int
) -> Counter[int]:
    """Keep taking the longest sample that fits.

    Take a shorter one instead if the longest would leave a gap that is larger than
    `slack`, and too small for any sample.
    """
    kind: Counter[int] = Counter()
    skip: dict[int, int] = {}  # from a place in `sizes`, past those that are used up

    def longest(limit: int) -> int:
        start = at = bisect_right(sizes, limit) - 1
        while at >= 0 and kind[sizes[at]] == stock[sizes[at]]:
            at = skip.get(at, at - 1)
            skip[start] = at
        return sizes[at] if at >= 0 else 0

    room, shortest = capacity, sizes[0]
    while size := longest(room):
        if kind and slack < room - size < shortest:
            size = longest(room - shortest) or size  # two shorter ones may do better
        copies = min(stock[size] - kind[size], max(room // size - 2, 1))
        kind[size] += copies
        room -= size * copies
    return kind


class PackedRows(PickledAsCall, Sequence[list[int]]):
    """Rows as values and offsets: millions of Python lists would take gigabytes."""

    def __init__(self, lengths: np.ndarray, capacity: int) -> None:
        self._indices, self._offsets = pack_rows(lengths, capacity)
        self._sample_count = len(lengths)
        self._arguments = {"lengths": compact(lengths), "capacity": capacity}

    def _as_call(self) -> tuple[str, dict[str, Any], Any]:
        return "pack", self._arguments, None

    def __len__(self) -> int:
        return len(self._offsets) - 1

    def __getitem__(self, index: Any) -> Any:
        row = range(len(self))[index]
        if isinstance(row, range):
            return [self[i] for i in row]
        return self._indices[self._offsets[row] : self._offsets[row + 1]].tolist()

    def __repr__(self) -> str:
        return f"<{len(self):,} rows of {self._sample_count:,} samples>"
