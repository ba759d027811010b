"""Read one worker's share of the source of a stream, once in each epoch."""

import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Set
from itertools import islice
from typing import Any, Literal

import torch
from torch.utils.data import IterableDataset, get_worker_info

Sharded = bool | Literal["workers"] | None

_NOT_SET = -1  # the epoch, until set_epoch is called
_MAKE_A_STREAM = (
    "Pass a list, or a torch.utils.data.IterableDataset whose __iter__ opens the data "
    "again on each call."
)


class Source:
    """The `samples` that a `BucketStream` was given, and the epoch."""

    def __init__(self, samples: Any, sharded: Sharded) -> None:
        readable = isinstance(samples, Iterable) or has_indices(samples)
        if not readable or isinstance(samples, str | bytes | Mapping | Set):
            split = " From a dict of splits, pass one split."
            raise TypeError(
                f"samples is a {type(samples).__name__}, which does not give samples "
                f"in order. {_MAKE_A_STREAM}"
                + (split if isinstance(samples, Mapping) else "")
            )
        if not isinstance(sharded, bool | None) and sharded != "workers":
            raise ValueError(
                f"sharded must be True, False, 'workers' or None, not {sharded!r}."
            )
        self.samples, self.sharded = samples, sharded
        # Workers have copies of this object. In shared memory, these two are the same
        # in all of them.
        self.shared = {"epoch": shared(_NOT_SET), "was read": shared(0)}

    @property
    def epoch(self) -> int:
        return max(int(self.shared["epoch"]), 0)

    def set_epoch(self, epoch: int) -> None:
        self.shared["epoch"].fill_(epoch)
        self._pass_on_the_epoch()

    @property
    def is_known(self) -> bool:
        """Whether its kind tells how workers and ranks are to share it."""
        return has_indices(self.samples) or _is_from_datasets(self.samples)

    @property
    def is_one_ranks_part(self) -> bool:
        split_by_node = _is_from_datasets(self.samples) and self.samples._distributed
        return self.sharded is True or bool(split_by_node)

    def read(self, ranks: int) -> Iterator[Any]:
        """This worker's samples, or all of them outside a worker."""
        samples, (workers, worker) = self.samples, find_worker()
        if get_worker_info():
            self._pass_on_the_epoch()  # a persistent worker's samples have an old one
        if has_indices(samples):
            return (samples[i] for i in range(worker, len(samples), workers))
        if workers > 1 and gives_one_pass(samples):
            raise ValueError(  # their copies may read from one open file
                f"samples is a {type(samples).__name__}, which {workers} workers "
                f"cannot share. {_MAKE_A_STREAM} Or use num_workers=0."
            )
        if self.sharded is None and not self.is_known and workers * ranks > 1:
            raise ValueError(
                f"samples is a {type(samples).__name__}, and BucketStream cannot tell "
                f"whether it is sharded already, for {workers} worker(s) on {ranks} "
                "rank(s). Pass sharded=False if it gives all the samples in one order, "
                "sharded='workers' if it takes its worker's share with "
                "get_worker_info(), or sharded=True if it takes its rank's share too."
            )
        if workers == 1:
            return self._read_alone()
        if self.sharded is False and not self.is_known:
            return islice(samples, worker, None, workers)
        return iter(samples)

    def check_same_order(self, ranks: int, length_of: Callable[[Any], Any]) -> None:
        """Those who share a source of the user's own must all read it in one order."""
        readers = ranks * (find_worker()[0] if self.sharded is False else 1)
        is_shared = self.sharded is not None and readers > 1
        if not is_shared or self.is_known or gives_one_pass(self.samples):
            return
        self._pass_on_the_epoch()
        one, other = (repr(list(map(length_of, self.first(32)))) for _ in range(2))
        if one != other:
            raise ValueError(
                f"two readings of this {type(self.samples).__name__} gave other "
                "lengths, so dividing it would repeat some samples and lose others. "
                "Shuffle it only by a fixed seed and the epoch. Or let it take its own "
                "share before it shuffles, and pass sharded=True."
            )

    def first(self, count: int) -> list[Any]:
        """The first samples of a source that can be read again."""
        if has_indices(self.samples):
            return [self.samples[i] for i in range(min(count, len(self.samples)))]
        return list(islice(self.samples, count))

    def _pass_on_the_epoch(self) -> None:
        if self.shared["epoch"] != _NOT_SET and hasattr(self.samples, "set_epoch"):
            self.samples.set_epoch(self.epoch)

    def _read_alone(self) -> Iterator[Any]:
        """All the samples, or an error if an earlier reading has used them up."""
        samples, read_before = self.samples, bool(self.shared["was read"])
        used_up = (
            f"samples is a {type(samples).__name__} that was read before, and it does "
            f"not start again. {_MAKE_A_STREAM}"
        )
        if read_before and gives_one_pass(samples):
            raise ValueError(used_up)
        empty = True
        for sample in samples:
            if empty:
                empty = False
                self.shared["was read"].fill_(1)
            yield sample
        if read_before and empty:  # it has a generator inside
            raise ValueError(used_up)


def shared(number: int) -> torch.Tensor:
    return torch.tensor(number, device="cpu").share_memory_()


def find_worker() -> tuple[int, int]:
    """The number of workers and this one's. With no workers, the process is one."""
    info = get_worker_info()
    return (info.num_workers, info.id) if info else (1, 0)


def has_indices(samples: Any) -> bool:
    map_style = hasattr(samples, "__getitem__") and hasattr(samples, "__len__")
    iterable = isinstance(samples, IterableDataset) or _is_from_datasets(samples)
    return map_style and not iterable


def _is_from_datasets(samples: Any) -> bool:
    """A stream of that library, which has been imported if this is one."""
    kind = getattr(sys.modules.get("datasets"), "IterableDataset", IterableDataset)
    return kind is not IterableDataset and isinstance(samples, kind)


def gives_one_pass(samples: Any) -> bool:
    return isinstance(samples, Iterator) and not isinstance(samples, IterableDataset)
