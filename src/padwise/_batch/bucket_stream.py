"""Batch a stream by length, one buffer at a time. It pads nothing: a collator does."""

import copy
import zlib
from collections.abc import Callable, Iterable, Iterator
from multiprocessing.context import get_spawning_popen
from typing import Any

import numpy as np
from torch.utils.data import IterableDataset, get_worker_info

from padwise._arguments import read_count
from padwise._batch.bucket_batch_sampler import BucketBatchSampler
from padwise._batch.ranks import find_rank
from padwise._batch.stream_lengths import buffers, measure
from padwise._batch.stream_place import Place, check_same_stream, read_place, replay
from padwise._batch.stream_ranks import (
    Ranks,
    check_same_on_all_ranks,
    find_ranks,
    ranks_to_deal_to,
)
from padwise._batch.stream_source import (
    Sharded,
    Source,
    find_worker,
    has_indices,
    shared,
)
from padwise._batch.torchdata import batches_done
from padwise._pickling import PickledAsCall

# Who knows the place: the main process as it reads, the main process from a state that
# it has loaded and not yet used, or the workers.
_MAIN, _LOADED, _WORKERS = range(3)
_WITH_WORKERS = (
    "With workers, use torchdata's StatefulDataLoader in place of DataLoader, and call "
    "state_dict and load_state_dict on that loader."
)
_WAY_OUT = "Or resume from the end of an epoch."


class StreamBatch(list[Any]):
    """A plain list. By its type, a collator can tell that it is not one sample."""

    _checksum = 0  # of the lengths that the stream had read when it made this batch


class BucketStream(PickledAsCall, IterableDataset[list[Any]]):
    """An ``IterableDataset`` of batches, each a list of samples of similar length.

    Args:
        samples: The source. A generator can be read only once, so a second epoch over
            it is an error, and so are several workers.
        length_of: A function that gives a sample's length after any truncation, in
            tokens or in seconds. For a dict, that is the length of a field, such as
            ``len(sample["input_ids"])``. For several padded fields it gives a tuple,
            and the width is the sum of the fields' widths. Spawned workers need a
            function from a file, not a lambda.
        max_tokens: A budget that no batch's rows × width exceeds. A sample that is over
            it alone is an error.
        batch_size: The most samples in a batch. Give this, ``max_tokens`` or both. A
            few batches of each buffer may be smaller than the limit allows.
        buffer_size: How many samples are sorted together. More gives less padding, and
            takes more memory. With several ranks, up to two buffers are in memory.
        seed: With the epoch, it fixes the order. It must be the same on all ranks.
        sharded: Whether the source takes its own share. ``False``: it gives every
            worker and rank all the samples, in the same order and with the same
            lengths. ``"workers"``: it takes its worker's share, and is the same on
            every rank. ``True``: it takes its rank's share as well. For a list,
            ``True`` means that this rank is to get all of it.

    Returns:
        When you loop over it, one list of samples for each batch.

    >>> from torch.utils.data import DataLoader
    >>> from padwise import BucketStream, PadCollator
    >>> samples = [[1], [2, 3, 4, 5], [6], [7, 8, 9]]
    >>> stream = BucketStream(samples, len, batch_size=2)
    >>> loader = DataLoader(stream, batch_size=None, collate_fn=PadCollator())
    >>> stream.set_epoch(0)
    >>> for batch in loader:
    ...     print(batch.tolist())
    [[2, 3, 4, 5], [7, 8, 9, 0]]
    [[6], [1]]

    It reads ``buffer_size`` samples, sorts them by length, and cuts them into batches.
    It gives all of those, in a random order, before it reads on. So every sample comes
    exactly once, no sample waits longer than one buffer, and the stream may be endless.

    Its items are batches already, so load it with
    ``DataLoader(stream, batch_size=None, collate_fn=...)``. Call `set_epoch` before
    each epoch, or the order repeats. Samples mix only within a buffer, so shuffle the
    source too. `PaddedDataModule` and `PaddedTrainer` take the stream as it is.

    **Workers and ranks.** It divides a list, a map-style data set or a stream from
    ``datasets`` among them. For any other source, pass ``sharded``. Each worker has a
    buffer of its own. The ranks of ``torch.distributed`` all read the same samples, and
    each gets the same number of batches, as with `BucketBatchSampler`. Under
    Accelerate's ``prepare``, the stream leaves the ranks to Accelerate.

    A source that is one rank's part already, by ``split_dataset_by_node`` or
    ``sharded=True``, is left as it is. That saves reading, but the ranks then have
    different numbers of batches, and must agree on when to stop, as in chapter 14.

    **Restarts.** Save `state_dict`, and give it to `load_state_dict` later. With
    workers, use those two methods of torchdata's ``StatefulDataLoader``.
    """

    def __init__(
        self,
        samples: Iterable[Any],
        length_of: Callable[[Any], Any],
        *,
        max_tokens: float | None = None,
        batch_size: int | None = None,
        buffer_size: int = 2000,
        seed: int = 0,
        sharded: Sharded = None,
    ) -> None:
        if not callable(length_of):
            raise TypeError(
                f"length_of is a {type(length_of).__name__}. Pass a function that "
                "takes one sample and returns its length, such as len."
            )
        self._source, self._length_of = Source(samples, sharded), length_of
        checked = BucketBatchSampler(
            [], max_tokens=max_tokens, batch_size=batch_size, seed=seed
        )._arguments
        names = "max_tokens", "batch_size", "seed"
        self._options: dict[str, Any] = {name: checked[name] for name in names}
        self._buffer_size = read_count("buffer_size", buffer_size)
        if max_tokens is None and self._buffer_size < self._options["batch_size"]:
            raise ValueError(
                f"buffer_size={buffer_size} cannot fill a batch of {batch_size}. Raise "
                "buffer_size to many times batch_size."
            )
        self._state: dict[str, Any] | None = None  # None between two passes
        self._resumes = False  # whether the next pass goes on from that state
        self._keeper = shared(_MAIN)
        self._parents_ranks: Ranks | None = None
        self._compared = False
        self._compare_ranks()

    def set_epoch(self, epoch: int) -> None:
        """Choose the order that the next iteration gives, in persistent workers too.

        Args:
            epoch: The epoch's number.

        If the source has a ``set_epoch``, that is called as well.
        """
        self._compare_ranks()
        self._source.set_epoch(read_count("epoch", epoch, least=0))

    def state_dict(self) -> dict[str, Any]:
        """The place after the last batch that was given, as plain data for JSON.

        >>> from padwise import BucketStream
        >>> stream = BucketStream(range(6), int, batch_size=2)
        >>> first = next(iter(stream))
        >>> again = BucketStream(range(6), int, batch_size=2)
        >>> again.load_state_dict(stream.state_dict())
        >>> print([first, *again] == list(stream))
        True

        If a plain ``DataLoader``'s workers read the stream, this is an error. Where the
        stream divides the batches among the ranks, one rank's state serves for all.
        """
        if not get_worker_info() and self._keeper == _WORKERS:
            raise ValueError(
                "workers read this stream, and the main process does not know how far "
                f"they are. {_WITH_WORKERS}"
            )
        top = Place(self._source.epoch)._asdict() | {"settings": self._settings()}
        return copy.deepcopy(self._state or top)

    def load_state_dict(self, state: dict[str, Any]) -> None:
        """Make the next iteration give the rest of the epoch that ``state`` is from.

        Args:
            state: What `state_dict` gave.

        It reads the source again from its start, and skips the batches that are done.
        Other settings, or a source that now gives other lengths, are an error. A state
        from the end of an epoch lets the next one start, with any settings.
        """
        place = read_place(state)
        if place.epoch > self._source.epoch:
            self._source.set_epoch(place.epoch)
        self._resumes = place.done > 0
        self._state = copy.deepcopy(dict(state)) if self._resumes else None
        if not get_worker_info():
            self._keeper.fill_(_LOADED if self._resumes else _MAIN)

    def __iter__(self) -> Iterator[list[Any]]:
        # Not a generator: torchdata drops its first iterator, unread, if the state is
        # from the end of an epoch, and the second must start at the top.
        if get_worker_info() and self._keeper == _LOADED:
            raise ValueError(
                "this stream's state was loaded in the main process, and workers read "
                f"the stream. {_WITH_WORKERS}"
            )
        self._keeper.fill_(_WORKERS if get_worker_info() else _MAIN)
        self._compare_ranks()
        if not self._resumes:
            self._state = None
            if done := batches_done(self):
                place = Place(self._source.epoch, done, checksum=None)
                self._state = place._asdict() | {"settings": self._settings()}
        self._resumes = False
        return self._one_pass(self._state)

    def _one_pass(self, saved: dict[str, Any] | None) -> Iterator[list[Any]]:
        start, settings = self._find_start(saved), self._settings()
        if not start.done:
            self._state = None
        if not start.ended:
            for place, batch in replay(self._batches(start.epoch), start, _WAY_OUT):
                self._state = place._asdict() | {"settings": settings}
                yield batch
        if not get_worker_info():  # a worker may end before the epoch does
            self._state = None

    def _find_start(self, saved: dict[str, Any] | None) -> Place:
        epoch = self._source.epoch
        if saved is None:
            return Place(epoch)
        place = read_place(saved)
        if place.ended:
            return Place(epoch) if epoch > place.epoch else place
        check_same_stream(saved["settings"], self._settings(), _WAY_OUT)
        if epoch > place.epoch and find_worker()[0] > 1:
            raise ValueError(  # a worker that had ended would start the later epoch
                f"the loader's state is from the middle of epoch {place.epoch}, and "
                f"the stream is at epoch {epoch}. Call set_epoch({place.epoch})."
            )
        if epoch != place.epoch:
            self._source.set_epoch(place.epoch)
        return place

    def _batches(self, epoch: int) -> Iterator[tuple[Place, StreamBatch]]:
        """A whole pass for this worker and rank, with the place after each batch."""
        ranks, rank = self._ranks_to_deal_to()
        self._source.check_same_order(ranks, self._length_of)
        samples = self._source.read(ranks)
        measured = measure(samples, self._length_of, self._options["max_tokens"])
        done = checksum = 0
        for buffer, is_last in buffers(measured, self._buffer_size, ranks):
            lengths = [length for _, length in buffer]
            checksum = zlib.crc32(np.array(lengths, "<f8").tobytes(), checksum)
            batches = self._cut(lengths, epoch, ranks, rank)
            for indices in batches:
                done += 1
                batch = StreamBatch(buffer[i][0] for i in indices)
                batch._checksum = checksum
                ended = is_last and indices is batches[-1]
                yield Place(epoch, done, checksum, ended), batch

    def _cut(
        self, lengths: list[Any], epoch: int, ranks: int, rank: int
    ) -> list[list[int]]:
        """This rank's batches of one buffer."""
        sampler = BucketBatchSampler(
            lengths, **self._options, num_replicas=ranks, rank=rank, bucket_batches=1
        )
        try:
            len(sampler)
        except ValueError:
            raise ValueError(
                f"the last {len(lengths)} sample(s) of the stream cannot give {ranks} "
                "ranks the same number of batches, as too few batches have two samples "
                "to split. Raise batch_size or max_tokens, or trim the source so that "
                f"each worker reads a multiple of {ranks} samples."
            ) from None
        # The total length gives each buffer and worker an order of its own.
        return list(sampler._batches(epoch * 2**32 + int(np.sum(lengths)) % 2**32, 0))

    def _ranks_to_deal_to(self) -> tuple[int, int]:
        return ranks_to_deal_to(self._source, self._parents_ranks)

    def _compare_ranks(self) -> None:
        """Once the ranks have met, make sure that they were given the same stream."""
        source = self._source
        if self._compared or get_worker_info() or find_rank(None, None)[0] == 1:
            return
        if not source.is_one_ranks_part:
            limits = self._options["max_tokens"], self._options["batch_size"]
            name = f"{limits}, {self._buffer_size}"
            check_same_on_all_ranks(
                source, self._length_of, self._options["seed"], name
            )
        self._compared = True

    def _settings(self) -> dict[str, Any]:
        """All that decides an epoch's batches, apart from the source."""
        return self._options | {
            "buffer_size": self._buffer_size,
            "workers": find_worker()[0],
            "ranks that share the source": self._ranks_to_deal_to()[0],
        }

    # Pickles, which is also how a spawned worker gets the stream

    def _as_call(self) -> tuple[str, dict[str, Any], Any]:
        arguments = self._options | {
            "samples": self._source.samples,
            "length_of": self._length_of,
            "buffer_size": self._buffer_size,
            "sharded": self._source.sharded,
        }
        state = self.__getstate__()
        kept = "shared", "_state", "_resumes", "_keeper", "_parents_ranks"
        return "BucketStream", arguments, {name: state[name] for name in kept}

    def __getstate__(self) -> dict[str, Any]:
        ranks = find_ranks() if get_spawning_popen() else None
        return vars(self) | {"shared": self._source.shared, "_parents_ranks": ranks}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._source.shared = vars(self).pop("shared")
        for number in (*self._source.shared.values(), self._keeper):
            number.share_memory_()  # a plain pickle or a deep copy is not shared


def must_be_told(stream: BucketStream) -> bool:
    """Whether several workers will refuse this data set until `sharded` is given."""
    source = stream._source
    unknown = isinstance(source.samples, IterableDataset) and not source.is_known
    return unknown and source.sharded is None


def in_source_order(stream: BucketStream) -> BucketStream | None:
    """A copy that sorts nothing, if the workers' shares depend on the source."""
    if has_indices(stream._source.samples):
        return None
    unsorted = copy.copy(stream)
    unsorted._buffer_size = 1
    return unsorted
