"""Batch samples of similar length together. It pads nothing: a collator does that."""

import operator
import zlib
from collections.abc import Iterator
from typing import Any

import numpy as np

from padwise._arguments import read_count, read_optional_count
from padwise._batch.accelerate import check_not_sharded_again
from padwise._batch.batch_limits import BatchLimits, read_budget
from padwise._batch.buckets import Buckets
from padwise._batch.epoch import Epoch
from padwise._batch.lengths import compact, read_length_table, read_lengths
from padwise._batch.packed_batches import PackedBatches
from padwise._batch.ranks import comparer, different_seeds, find_rank
from padwise._batch.torchdata import batches_done
from padwise._pickling import PickledAsCall


class BucketBatchSampler(PickledAsCall):
    """A ``batch_sampler`` for ``DataLoader`` that keeps padding low.

    Args:
        lengths: One number per sample, after any truncation: a count of tokens, or a
            duration in seconds. For samples with several fields, such as a source and a
            target, one row per sample: ``list(zip(source_lengths, target_lengths))``.
        max_tokens: A budget that no batch's rows × width exceeds, in the unit of
            ``lengths``. With several fields, the width is the sum of their widths. If
            your collator rounds a width up, round ``lengths`` up the same way.
        batch_size: The most rows in a batch. A row is one sample, unless you give
            ``capacity``. Give this, ``max_tokens`` or both.
        shuffle: ``False`` is for prediction. It gives sorted batches, the same in each
            epoch, with the longest first. The ranks take them in turn.
        capacity: Pack the samples into rows of at most this many tokens, as `pack`
            does, in place of bucketing them. Each epoch has the rows in a new order,
            and samples of equal length trade places. A batch lists its samples row by
            row, so ``PackCollator(model, capacity=capacity, rows=batch_size)`` gives
            every step one shape. Without ``rows``, it may make one row more than the
            limit. This needs one integer per sample.
        seed: With the epoch, it fixes the order. Another seed on each rank is an error.
        num_replicas: The number of ranks. By default, that of ``torch.distributed``
            when the sampler is used, or 1.
        rank: This process's rank, with the same default.
        bucket_batches: Batches per bucket. More gives more random batches, and more
            padding. The default makes about 64 buckets, of 2 to 32 batches. There are
            no buckets with ``shuffle=False`` or ``capacity``.

    Returns:
        When you loop over it, one list of sample indices for each batch.

    >>> from torch.utils.data import DataLoader
    >>> from padwise import BucketBatchSampler, PadCollator
    >>> lengths = [9, 2, 8, 2, 3]
    >>> samples = [[1] * length for length in lengths]
    >>> sampler = BucketBatchSampler(lengths, max_tokens=18, bucket_batches=1)
    >>> loader = DataLoader(samples, batch_sampler=sampler, collate_fn=PadCollator())
    >>> sampler.set_epoch(0)
    >>> for batch in loader:
    ...     print(batch.shape)
    torch.Size([3, 3])
    torch.Size([2, 9])

    The samples are sorted by length and cut into buckets. Each epoch shuffles the
    samples within each bucket, and then shuffles all the batches. Every sample comes
    exactly once, and ``len`` is the same in every epoch.

    Call `set_epoch` before each epoch, or the order repeats. Lightning does so for you,
    but too late for workers when it resumes from an epoch's checkpoint.
    `PaddedDataModule` fixes that. For Hugging Face, use `PaddedTrainer`.

    With several processes, or ranks, each gets the same number of batches, and at each
    step their batches have similar widths. If the number does not divide, a few batches
    are split in two: nothing is dropped or repeated. If they are too small to split,
    that is an error: trim the data set to a multiple of the number of ranks.

    As the sampler does the sharding, give Lightning's ``Trainer``
    ``use_distributed_sampler=False``, and do not pass the loader to
    Accelerate's ``prepare``. That would divide the batches again, so it is an error.

    To predict, pass ``shuffle=False``. The results then come sorted by length. The
    sampler yields each batch's indices, so use those to put them back in order:

    >>> from torch.utils.data import DataLoader
    >>> from padwise import BucketBatchSampler
    >>> texts = ["a", "the longest", "short"]
    >>> sampler = BucketBatchSampler(map(len, texts), batch_size=2, shuffle=False)
    >>> loader = DataLoader(texts, batch_sampler=sampler)
    >>> results = [None] * len(texts)
    >>> for indices, batch in zip(sampler, loader):
    ...     for i, result in zip(indices, map(str.upper, batch)):  # your model
    ...         results[i] = result
    >>> print(results)
    ['A', 'THE LONGEST', 'SHORT']

    To resume in the middle of an epoch, use `PaddedDataModule` under Lightning. In your
    own loop, ``pip install torchdata``, and use its ``StatefulDataLoader`` in place of
    ``DataLoader``. Save the epoch's number and ``loader.state_dict()``. Later, build
    the same sampler and loader, and go on:

    >>> from torchdata.stateful_dataloader import StatefulDataLoader
    >>> from padwise import BucketBatchSampler
    >>> texts = ["a", "the longest", "b", "a long one"]
    >>> sampler = BucketBatchSampler(map(len, texts), batch_size=2)
    >>> loader = StatefulDataLoader(texts, batch_sampler=sampler)
    >>> print(next(iter(loader)))  # one step, and then the run stops
    ['a long one', 'a']
    >>> saved = {"epoch": 0, "loader": loader.state_dict()}
    >>> sampler = BucketBatchSampler(map(len, texts), batch_size=2)  # the next run
    >>> loader = StatefulDataLoader(texts, batch_sampler=sampler)
    >>> loader.load_state_dict(saved["loader"])
    >>> for epoch in range(saved["epoch"], 2):
    ...     sampler.set_epoch(epoch)
    ...     for batch in loader:
    ...         print(epoch, batch)
    0 ['b', 'the longest']
    1 ['the longest', 'b']
    1 ['a long one', 'a']

    You get the batches of an unbroken run, also with workers, and no sample is loaded
    only to be skipped. If you save after an epoch's loop has ended, save ``epoch + 1``.
    One rank's state serves for all. Other lengths, arguments or another number of ranks
    are an error in the middle of an epoch.
    """

    def __init__(
        self,
        lengths: Any,
        *,
        max_tokens: float | None = None,
        batch_size: int | None = None,
        shuffle: bool = True,
        capacity: int | None = None,
        seed: int = 0,
        num_replicas: int | None = None,
        rank: int | None = None,
        bucket_batches: int | None = None,
    ) -> None:
        if max_tokens is None and batch_size is None:
            raise ValueError(
                "batches need a limit. Pass max_tokens, batch_size or both."
            )
        if shuffle not in (True, False):
            raise ValueError(f"shuffle must be True or False, not {shuffle!r}.")
        max_tokens = read_budget(max_tokens)
        limits = BatchLimits(max_tokens, read_optional_count("batch_size", batch_size))
        capacity = read_optional_count("capacity", capacity)
        bucket_batches = read_optional_count("bucket_batches", bucket_batches)
        self._shuffle, self._seed = bool(shuffle), _read_integer("seed", seed)
        self._num_replicas = read_optional_count("num_replicas", num_replicas)
        self._rank = None if rank is None else _read_integer("rank", rank)

        self._plan: Buckets | PackedBatches
        if capacity is None:
            array = read_length_table(lengths, max_tokens, "max_tokens", whole=False)
            self._plan = Buckets(array, limits, bucket_batches if shuffle else 1)
        else:
            array = read_lengths(lengths, capacity, "capacity")
            self._plan = PackedBatches(array, capacity, _packed_rows(limits, capacity))

        self._sample_count = len(array)
        self._arguments = {
            "lengths": compact(array),
            **limits._asdict(),
            "shuffle": self._shuffle,
            "capacity": capacity,
            "seed": self._seed,
            "num_replicas": self._num_replicas,
            "rank": self._rank,
            "bucket_batches": bucket_batches,
        }
        arguments = repr((*limits, self._shuffle, capacity, bucket_batches)).encode()
        self._checksum = zlib.crc32(array.ravel().data, zlib.crc32(arguments))
        self._epoch, self._must_compare = 0, self._shuffle
        self._next_start: tuple[int, int] | None = None

    def set_epoch(self, epoch: int) -> None:
        """Choose the order that the next iteration gives.

        Args:
            epoch: The epoch's number.
        """
        self._epoch = read_count("epoch", epoch, least=0)

    @property
    def sampler(self) -> "BucketBatchSampler":
        # Lightning calls set_epoch on batch_sampler.sampler, not on batch_sampler.
        return self

    def __len__(self) -> int:
        ranks, _ = self._place()
        return self._plan.count(ranks) // ranks

    def __iter__(self) -> Iterator[list[int]]:
        self._compare_seeds()
        return Epoch(self, batches_done(self))

    def _compare_seeds(self) -> None:
        ranks_have_met = find_rank(None, None)[0] > 1
        if self._must_compare and ranks_have_met and self._place()[0] > 1:
            if not comparer(f"sampler {self._checksum}")("seed", self._seed):
                raise different_seeds("BucketBatchSampler")
            self._must_compare = False

    def _as_call(self) -> tuple[str, dict[str, Any], Any]:
        return "BucketBatchSampler", self._arguments, {"_epoch": self._epoch}

    def _batches(self, epoch: int, done: int) -> Iterator[list[int]]:
        """This rank's batches for one epoch, without the first `done` of them."""
        ranks, rank = self._place()
        check_not_sharded_again(ranks)
        # A step is `ranks` neighbouring batches. Shuffled, any rank may get the first.
        if self._shuffle:
            rng = np.random.default_rng([self._seed % 2**64, epoch])
            order, starts, ends = self._plan.shuffled(ranks, rng)
            steps = rng.permutation(len(starts) // ranks)
            mine = steps * ranks + (rng.integers(ranks, size=len(steps)) + rank) % ranks
        else:
            order, starts, ends = self._plan.longest_first(ranks)
            mine = np.arange(rank, len(starts), ranks)
        mine = mine[done:]
        for start, end in zip(starts[mine].tolist(), ends[mine].tolist(), strict=True):
            yield order[start:end].tolist()

    def _place(self) -> tuple[int, int]:
        """Looked up late, as Lightning may start its ranks after this was built."""
        return find_rank(self._num_replicas, self._rank)

    def _start(self) -> tuple[int, int]:
        """The epoch and the batch at which a pass starts. A loader may set it, once."""
        start, self._next_start = self._next_start, None
        return start or (self._epoch, 0)

    def _settings(self) -> dict[str, int]:
        """All that decides an epoch's batches."""
        return {
            "samples": self._sample_count,
            "ranks": self._place()[0],
            "batches": len(self),
            "seed": self._seed,
            "checksum of the lengths and arguments": self._checksum,
        }


def _packed_rows(limits: BatchLimits, capacity: int) -> int:
    rows = limits.rows([capacity])
    if rows == 0:
        raise ValueError(
            f"max_tokens={limits.max_tokens} has no room for one row of "
            f"capacity={capacity}. Raise max_tokens to {capacity} or more."
        )
    return rows


def _read_integer(name: str, number: Any) -> int:
    """An int, a NumPy integer or a tensor with one integer, as a Python int."""
    try:
        return operator.index(number)
    except TypeError:
        raise ValueError(f"{name} must be an integer, not {number!r}.") from None
