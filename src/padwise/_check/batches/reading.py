"""Read the first batches of a loader, and make a batch of each sample alone."""

import copy
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any

import torch
from torch.utils.data import DataLoader, IterableDataset, default_convert

from padwise._alone.tensors import tensors_in, with_leaves
from padwise._batch.bucket_stream import StreamBatch

# Reading stops at whichever comes first.
MOST_SAMPLES, MOST_CELLS = 500, 50_000_000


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
        batch = collate(item)
        is_made = not isinstance(item, list) or loader.collate_fn is default_convert
        if is_made or type(item[0]) is StreamBatch:
            item = None
        elif not _equal(batch, collate(item)):  # as with random masking
            item = None if _has_a_row_for_each(batch, item) else item
        groups.append(Group(batch, item, collate))
        samples += len(groups[-1])
        cells += sum(x.numel() for x in tensors_in(batch).values())
        if max(samples, len(groups)) >= MOST_SAMPLES or cells >= MOST_CELLS:
            break
    if any(group.samples is None for group in groups):  # one may be equal by chance
        return [Group(group.batch, None, collate) for group in groups]
    return groups


def _uncollated(loader: DataLoader[Any]) -> Iterator[Any]:
    """What the loader would give to its collator. Copies keep its own place."""
    dataset: Any = loader.dataset
    if isinstance(dataset, IterableDataset):
        size = loader.batch_size or getattr(loader.batch_sampler, "batch_size", None)
        items = iter(copy.copy(dataset))
        yield from (
            items if size is None else iter(lambda: list(islice(items, size)), [])
        )
    elif loader.batch_sampler is None:
        for index in copy.deepcopy(loader.sampler, {id(dataset): dataset}):
            yield dataset[index]
    else:
        for indices in copy.deepcopy(loader.batch_sampler, {id(dataset): dataset}):
            if getattr(dataset, "__getitems__", None):
                yield dataset.__getitems__(indices)
            else:
                yield [dataset[i] for i in indices]


def _equal(one: Any, other: Any) -> bool:
    pairs = zip(tensors_in(one).values(), tensors_in(other).values(), strict=False)
    return all(a.is_sparse or a.nan_to_num().equal(b.nan_to_num()) for a, b in pairs)


def _has_a_row_for_each(batch: Any, samples: list[Any]) -> bool:
    return all(len(x) == len(samples) for x in tensors_in(batch).values() if x.ndim)
