"""Cut samples into buckets of similar length, and each bucket into batches."""

from itertools import pairwise

import numpy as np

from padwise._batch.batch_limits import BatchLimits
from padwise._batch.field_buckets import cut_by_fields
from padwise._batch.lengths import shortest_first
from padwise._batch.ranks import even_out
from padwise._batch.ties import shuffle_ties

# All the samples in some order, and where in it each batch starts and ends.
Slots = tuple[np.ndarray, np.ndarray, np.ndarray]


class Buckets:
    """Fixed batch slots, which each epoch fills with different samples."""

    def __init__(
        self, table: np.ndarray, limits: BatchLimits, bucket_batches: int | None
    ) -> None:
        if bucket_batches is None:
            # Cutting in two leaves buckets below their limit, so aim for fewer there.
            buckets = 64 if table.shape[1] == 1 else 48
            batches = limits.fewest_batches(table)
            bucket_batches = int(np.clip(batches // buckets, 2, 32))
        cut = cut_by_length if table.shape[1] == 1 else cut_by_fields
        self._order, self._buckets, edges = cut(table, limits, bucket_batches)
        self._edges = {1: np.array(edges)}  # for each number of ranks seen so far
        self._lengths = table[self._order]  # a copy: the caller may change the table

    def count(self, ranks: int) -> int:
        """The number of batches, of all the ranks together."""
        return len(self._edges_for(ranks)) - 1

    def shuffled(self, ranks: int, rng: np.random.Generator) -> Slots:
        """The batches for one epoch. Neighbours have similar widths."""
        # Equal lengths are shuffled first, so that a tie may fall in either bucket.
        if self._lengths.shape[1] == 1:
            order = self._order.copy()
            changes = np.diff(self._lengths[:, 0]).nonzero()[0] + 1
            ties = np.concatenate([[0], changes, [len(order)]])
            for tie in (np.diff(ties) > 1).nonzero()[0]:
                rng.shuffle(order[ties[tie] : ties[tie + 1]])
        else:
            places = np.arange(len(self._order))
            order = self._order[shuffle_ties(places, self._lengths, rng)]
        for start, end in pairwise(self._buckets):
            rng.shuffle(order[start:end])
        edges = self._edges_for(ranks)
        return order, edges[:-1], edges[1:]

    def longest_first(self, ranks: int) -> Slots:
        """The batches from the widest to the narrowest."""
        edges = self._edges_for(ranks)
        widths = np.maximum.reduceat(self._lengths, edges[:-1]).sum(axis=1)
        batches = np.argsort(-widths, kind="stable")
        return self._order, edges[batches], edges[batches + 1]

    def _edges_for(self, ranks: int) -> np.ndarray:
        """Where each batch begins, and where the last one ends."""
        if ranks not in self._edges:
            self._edges[ranks] = even_out(self._edges[1], ranks)
        return self._edges[ranks]


def cut_by_length(
    table: np.ndarray, limits: BatchLimits, bucket_batches: int
) -> tuple[np.ndarray, list[int], list[int]]:
    """The samples, longest first, and the edges of the buckets and of the batches."""
    order = shortest_first(table[:, 0])[::-1]
    buckets, edges = [0], [0]
    while (start := buckets[-1]) < len(order):
        rows = limits.rows(table[order[start]].tolist())
        end = min(start + rows * bucket_batches, len(order))
        edges += [*range(start + rows, end, rows), end]
        buckets.append(end)
    return order, buckets, edges
