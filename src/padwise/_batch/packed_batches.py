"""Deal the rows that `pack` makes into batches, with as many for each rank."""

import math

import numpy as np

from padwise._batch.buckets import Slots
from padwise._batch.pack import pack_rows
from padwise._batch.ranks import even_out
from padwise._batch.ties import shuffle_ties


class PackedBatches:
    """Batches of at most `rows` packed rows. Each lists its samples row by row."""

    def __init__(self, lengths: np.ndarray, capacity: int, rows: int) -> None:
        self._order, self._offsets = pack_rows(lengths, capacity)
        self._table, self._rows = lengths[:, None].copy(), rows

    def count(self, ranks: int) -> int:
        """The number of batches, of all the ranks together."""
        rows = len(self._offsets_for(ranks)) - 1
        return math.ceil(rows / (self._rows * ranks)) * ranks

    def shuffled(self, ranks: int, rng: np.random.Generator) -> Slots:
        """The batches for one epoch, with the rows in a new order."""
        sizes = np.diff(self._offsets_for(ranks))
        places = rng.permutation(len(sizes))  # where each row goes
        order = shuffle_ties(self._order, self._table, rng)
        order = order[np.argsort(np.repeat(places, sizes), kind="stable")]
        offsets = np.concatenate([[0], sizes[np.argsort(places)].cumsum()])
        return self._in_batches(order, offsets, ranks)

    def longest_first(self, ranks: int) -> Slots:
        """The batches, with the rows in `pack`'s order."""
        return self._in_batches(self._order, self._offsets_for(ranks), ranks)

    def _offsets_for(self, ranks: int) -> np.ndarray:
        """Where the rows begin. A few are split, if a batch would have no row."""
        too_few = self._rows == 1 or len(self._offsets) - 1 < ranks
        return even_out(self._offsets, ranks) if too_few else self._offsets

    def _in_batches(self, order: np.ndarray, offsets: np.ndarray, ranks: int) -> Slots:
        """If the rows do not divide, a few batches are each one row short."""
        rows, batches = len(offsets) - 1, self.count(ranks)
        edges = offsets[np.arange(batches + 1) * rows // max(batches, 1)]
        return order, edges[:-1], edges[1:]
