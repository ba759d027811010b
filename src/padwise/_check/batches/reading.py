"""Read some batches of a loader, and make a batch of each sample alone."""

import copy
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from typing import Any

import torch
from torch.utils.data import DataLoader, IterableDataset, default_convert

from padwise._alone.tensors import tensors_in, with_leaves
from padwise._batch.bucket_stream import StreamBatch
from padwise._check.one_pass import check_starts_again

# Reading stops at whichever comes first.
MOST_SAMPLES, MOST_CELLS = 500, 50_000_000
_MOST_STEP = 2000  # so that the sampler gives a million indices at most


@dataclass
class Group:
    """One batch of the loader. If it has no `samples`, its rows stand for them."""

    batch: Any
    samples: list[Any] | None
    collate: Callable[[Any], Any]

    def __len__(self) -> int:
        if self.samples is not None:
            return len(self.samples)
        sizes = (len(x) for x in tensors_in(self.batch).values() if x.ndim)
        return next(sizes, 0)

    @property
    def has_a_row_for_each(self) -> bool:
        tensors = tensors_in(self.batch).values()
        return all(len(x) == len(self) for x in tensors if x.ndim)

    def as_rows(self) -> "Group":
        return Group(self.batch, None, self.collate)

    def batch_of(self, places: Sequence[int]) -> Any:
        """A batch with only these samples."""
        if self.samples is not None:
            return self.collate([self.samples[i] for i in places])
        size = len(self)

        def rows(_: Any, leaf: Any) -> Any:
            if torch.is_tensor(leaf) and leaf.ndim and len(leaf) == size:
                return leaf[list(places)]
            is_column = isinstance(leaf, list | tuple) and len(leaf) == size
            return [leaf[i] for i in places] if is_column else leaf

        return with_leaves(self.batch, rows)


def read_groups(loader: DataLoader[Any]) -> list[Group]:
    """In this process, with no workers."""

    def collate(samples: Any) -> Any:
        return loader.collate_fn(copy.deepcopy(samples))  # it may change its samples

    groups: list[Group] = []
    samples = cells = 0
    for item in _uncollated(loader):
        is_made = not isinstance(item, list) or loader.collate_fn is default_convert
        group = Group(collate(item), item, collate)
        if is_made or type(item[0]) is StreamBatch:
            group = group.as_rows()
        elif group.has_a_row_for_each and not _equal(group.batch, collate(item)):
            group = group.as_rows()  # as with random masking
        groups.append(group)
        samples += len(group)
        cells += sum(x.numel() for x in tensors_in(group.batch).values())
        if max(samples, len(groups)) >= MOST_SAMPLES or cells >= MOST_CELLS:
            break
    if any(group.samples is None for group in groups):  # one may be equal by chance
        return [group.as_rows() for group in groups]
    return groups


def _uncollated(loader: DataLoader[Any]) -> Iterator[Any]:
    """What the loader would give to its collator. Copies keep its own place."""
    dataset: Any = loader.dataset
    if isinstance(dataset, IterableDataset):
        check_starts_again(dataset)
        size = loader.batch_size or getattr(loader.batch_sampler, "batch_size", None)
        items = iter(copy.copy(dataset))
        yield from (
            items if size is None else iter(lambda: list(islice(items, size)), [])
        )
    elif loader.batch_sampler is None:
        for index in _spread(loader.sampler, dataset):
            yield dataset[index]
    else:
        for indices in _spread(loader.batch_sampler, dataset):
            if getattr(dataset, "__getitems__", None):
                yield dataset.__getitems__(indices)
            else:
                yield [dataset[i] for i in indices]


def _spread(sampler: Any, dataset: Any) -> Iterator[Any]:
    """Every nth batch of an epoch. If it is sorted, its first ones may have no pads."""
    step = 1
    with suppress(TypeError, NotImplementedError):  # one of the two has no length
        step = max(min(len(dataset) // MOST_SAMPLES, len(sampler) // 8, _MOST_STEP), 1)
    return islice(copy.deepcopy(sampler, {id(dataset): dataset}), 0, None, step)


def _equal(one: Any, other: Any) -> bool:
    pairs = zip(tensors_in(one).values(), tensors_in(other).values(), strict=False)
    return all(a.is_sparse or a.nan_to_num().equal(b.nan_to_num()) for a, b in pairs)
