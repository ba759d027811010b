"""Read a bounded number of samples from a data set or a stream."""

import copy
import itertools
import random
import warnings
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from torch.utils.data import ConcatDataset, DataLoader, IterableDataset, default_collate

from padwise._batch.bucket_stream import BucketStream
from padwise._check.dataset.column import Odd
from padwise._check.dataset.item import Item, describe
from padwise._check.one_pass import check_starts_again
from padwise._errors import brief

_EXAMPLES = 8  # the samples that are kept whole, to try the collator on


@dataclass
class Reading:
    """What was read. `items` and `errors` go by each sample's index in the data set."""

    stream: bool = False
    needs_wrapping: bool = False  # an iterable that DataLoader does not accept
    summary: str = ""
    items: dict[int, Item] = field(default_factory=dict)
    errors: dict[int, str] = field(default_factory=dict)
    nones: list[int] = field(default_factory=list)
    examples: dict[int, Any] = field(default_factory=dict)
    default_error: str = ""  # the first that the default collator really raised
    _previous: list[Any] = field(default_factory=list)

    def add(self, index: int, sample: Any) -> None:
        if sample is None:
            self.nones.append(index)
            return
        self.items[index] = describe(sample)
        if len(self.examples) < _EXAMPLES:
            self.examples[index] = sample
        if not self.default_error:
            try:
                with warnings.catch_warnings(action="ignore"):
                    default_collate([*self._previous, sample])
                    default_collate([sample, *self._previous])  # it goes by the first
            except Exception as error:
                self.default_error = brief(error)
            self._previous = [sample]

    def odd_samples(self) -> list[Odd]:
        """Those that are None, and those that raise an error."""
        found = []
        if self.nones:
            fix = (
                "Return a sample on every path through __getitem__, or drop these:\n"
                "    good = [i for i in range(len(dataset)) if dataset[i] is not None]"
                "\n    dataset = torch.utils.data.Subset(dataset, good)"
            )
            if self.stream:
                fix = "Skip such samples in the stream, and do not yield None."
            found.append(Odd(self.nones, "it is None.", fix))
        if failed := list(self.errors):
            error = self.errors[failed[0]]
            run = "Loop over the stream" if self.stream else f"Run dataset[{failed[0]}]"
            fix = f"{run} to see the traceback. Repair the sample, or leave it out."
            if error == f"KeyError: {failed[0]}":
                fix = (
                    "If the data is in pandas, [i] looks for the row with the label i. "
                    "Number the rows again with .reset_index(drop=True)."
                )
            found.append(Odd(failed, f"reading it raises {error}.", fix))
        return found


def read(dataset: Any, most: int) -> Reading:
    _check_is_dataset(dataset)
    if isinstance(dataset, IterableDataset) or not hasattr(dataset, "__getitem__"):
        reading = _read_stream(dataset, most)
    else:
        reading = _read_by_index(dataset, most)
    if not (reading.items or reading.nones or reading.errors):
        raise ValueError(
            "the data set is empty: there is no sample 0. Check its path and filters."
        )
    return reading


def spread(size: int, count: int) -> list[int]:
    """The first index, the last, and one from each equal stretch between them.

    Even steps could miss a pattern, such as every second sample being longer.
    """
    if size <= count:
        return list(range(size))
    rng = random.Random(0)
    edges = [size * i // count for i in range(count + 1)]
    picks = [rng.randrange(start, end) for start, end in itertools.pairwise(edges)]
    return [0, *picks[1:-1], size - 1]


def _indices(dataset: Any, most: int) -> list[int]:
    """Those of `spread`, and the start of each part, since a part may be small."""
    size = len(dataset)
    if size <= most or not isinstance(dataset, ConcatDataset):
        return spread(size, most)
    starts = [end for end in dataset.cumulative_sizes if end < size][: most - 2]
    return sorted({*starts, *spread(size, most - len(starts))})


def _read_by_index(dataset: Any, most: int) -> Reading:
    reading, size = Reading(), len(dataset)
    indices = _indices(dataset, most)
    for index in indices:
        try:
            reading.add(index, dataset[index])
        except Exception as error:
            reading.errors[index] = brief(error)
    if size <= most:
        reading.summary = f"Read {size:,} of {size:,} samples."
    else:
        reading.summary = (
            f"Read {len(indices):,} of {size:,} samples, spread over the data set. The "
            f"others may differ: max_samples={size} reads them all."
        )
    return reading


def _read_stream(dataset: Any, most: int) -> Reading:
    check_starts_again(dataset)
    wrap = not isinstance(dataset, IterableDataset)
    own = dataset if wrap else copy.copy(dataset)  # which may keep its place in itself
    reading = Reading(stream=True, needs_wrapping=wrap)
    try:
        for index, sample in enumerate(itertools.islice(own, most)):
            reading.add(index, sample)
    except Exception as error:
        reading.errors[len(reading.items) + len(reading.nones)] = brief(error)
    count = len(reading.items) + len(reading.nones)
    ended = count < most and not reading.errors
    if ended:
        reading.summary = f"Read {count:,} of {count:,} samples: the whole stream."
    else:
        reading.summary = (
            f"Read the first {count:,} samples of a stream. Later ones may differ, as "
            "when it is sorted by length: a larger max_samples reads further."
        )
    if ended and count and _is_empty(own):
        reading.summary += (
            " It is a one-shot iterator, so those samples are now used up. Make it "
            "again before you loop over it."
        )
    return reading


def _is_empty(stream: Any) -> bool:
    try:
        return not list(itertools.islice(stream, 1))
    except Exception:  # such as a file that the first pass closed
        return True


def _check_is_dataset(dataset: Any) -> None:
    name = type(dataset).__name__
    if isinstance(dataset, DataLoader):
        raise TypeError(
            "this is a DataLoader, which gives batches. Pass its samples: "
            "check_dataset(loader.dataset)."
        )
    if isinstance(dataset, BucketStream):
        raise TypeError(
            "this is a BucketStream, which gives batches. Pass the samples that you "
            "gave to it. The collator for those also suits DataLoader(stream, "
            "batch_size=None, collate_fn=collate)."
        )
    if isinstance(dataset, type):
        raise TypeError(f"this is a class. Pass an instance: {dataset.__name__}(...).")
    if isinstance(dataset, Mapping) and dataset and 0 not in dataset:
        raise TypeError(
            f"this {name} is one mapping, not a data set. If it holds splits, pass "
            f"one: dataset[{next(iter(dataset))!r}]. If it holds a column for each "
            "field, pass [dict(zip(dataset, row)) for row in zip(*dataset.values())]."
        )
    if hasattr(dataset, "iloc") and hasattr(dataset, "columns"):
        raise TypeError(
            f"a {name} is indexed by column, not by sample. Pass "
            'dataset.to_dict("records").'
        )
    indexed = hasattr(dataset, "__getitem__") and not isinstance(
        dataset, IterableDataset
    )
    usable = hasattr(dataset, "__len__") if indexed else isinstance(dataset, Iterable)
    if not usable or isinstance(dataset, str | bytes):
        raise TypeError(
            f"this {name} is not a data set. Pass what you give to DataLoader: a list "
            "of samples, an object with __getitem__ and __len__, or an IterableDataset."
        )
