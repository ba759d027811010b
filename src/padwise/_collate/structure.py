"""Take dicts, tuples and dataclasses apart, and put them together again."""

import copy
import dataclasses
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import torch

from padwise._arguments import check_not_empty
from padwise._batch.bucket_stream import StreamBatch
from padwise._pad.limits import check_depth
from padwise._pad.reading import describe

_USUAL_DATA = {list, torch.Tensor, np.ndarray, int, float}


class in_field:
    """Put a field's name in front of any error. The whole sample has the name "".

    A collator enters this many times for each batch, and `contextmanager` is slower.
    """

    def __init__(self, name: str) -> None:
        self._name = name

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: Any, error: BaseException | None, traceback: Any) -> None:
        if error and self._name and isinstance(error, TypeError | ValueError):
            error.args = (f"field {self._name!r}: {error}",)


def check_samples(samples: Sequence[Any]) -> None:
    """Make sure that a collator got a list of samples."""
    check_not_empty(samples)
    if type(samples[0]) is StreamBatch:
        raise TypeError(
            "sample 0 is a whole batch of a BucketStream, and the loader has batched "
            "it again. Pass batch_size=None to the DataLoader. For Trainer or "
            "Accelerate, see padwise.explain('dispatch_batches')."
        )


def has_fields(item: Any) -> bool:
    """Whether the item is structure that holds fields, and not data to pad."""
    if type(item) in _USUAL_DATA:
        return False
    return isinstance(item, Mapping | tuple) or is_dataclass_sample(item)


def is_dataclass_sample(item: Any) -> bool:
    return dataclasses.is_dataclass(item) and not isinstance(item, type | Mapping)


def split_fields(column: Sequence[Any], name: str) -> list[tuple[Any, str, list[Any]]]:
    """For samples that have fields, each field's key, full name and column."""
    _check_structure(column, name)
    first = column[0]
    if is_dataclass_sample(first):
        return [
            (key, join_name(name, key), [getattr(item, key) for item in column])
            for key in (field.name for field in dataclasses.fields(first))
        ]
    keys = list(first) if isinstance(first, Mapping) else range(len(first))
    return [
        (label, join_name(name, label), [sample[key] for sample in column])
        for key, label in zip(keys, getattr(first, "_fields", keys), strict=True)
    ]


def record_like(template: Any, parts: list[Any]) -> Any:
    """`parts`, in the same kind of tuple or dataclass as `template`."""
    if isinstance(template, tuple):
        return type(template)(*parts) if hasattr(template, "_fields") else tuple(parts)
    # Not the constructor: its __post_init__ is written for one sample.
    record = copy.copy(template)
    for field, part in zip(dataclasses.fields(template), parts, strict=True):
        object.__setattr__(record, field.name, part)  # also sets a frozen one
    return record


def mapping_like(template: Mapping[Any, Any], fields: dict[Any, Any]) -> Any:
    """`fields`, in the same kind of mapping as `template` where that can be built."""
    if isinstance(template, dict) and type(template) is not dict:
        result = copy.copy(template)  # keeps a defaultdict's factory
        for key, field in fields.items():  # not update(), which in a Counter adds
            result[key] = field
        return result
    try:
        return type(template)(fields)  # type: ignore[call-arg]
    except TypeError:
        return fields


def join_name(name: str, key: Any) -> str:
    return f"{name}.{key}" if name else str(key)


def _check_structure(column: Sequence[Any], name: str) -> None:
    """Make sure that all samples have the keys, or the size, of the first."""
    first = column[0]
    if set(map(type, column)) == {dict} and len(set(map(tuple, column))) == 1:
        return  # the usual case: dicts with the same keys in the same order
    with in_field(name):
        _check_kinds(column)
        if isinstance(first, tuple | list):
            _check_tuples(column)
    if isinstance(first, Mapping):
        _check_same_keys(column, name)


def _check_kinds(column: Sequence[Any]) -> None:
    first = column[0]
    kinds = tuple(kind for kind in (Mapping, tuple) if isinstance(first, kind))
    for i, sample in enumerate(column):
        if type(sample) is not type(first) and not isinstance(sample, kinds):
            raise TypeError(
                f"sample {i} is {describe(sample)} but sample 0 is {describe(first)}. "
                "Give the samples one structure, or filter out the odd ones on purpose."
            )


def _check_tuples(column: Sequence[tuple[Any, ...]]) -> None:
    first = column[0]
    for i, sample in enumerate(column):
        same_names = getattr(sample, "_fields", ()) == getattr(first, "_fields", ())
        if len(sample) != len(first) or not same_names:
            raise ValueError(
                f"sample {i} is {describe(sample)} of {len(sample)} fields, unlike "
                f"sample 0, {describe(first)} of {len(first)}. A tuple holds a fixed "
                "set of fields: use a list for a sequence to pad."
            )


def _check_same_keys(column: Sequence[Mapping[Any, Any]], name: str) -> None:
    keys = dict(column[0]).keys()
    for i, sample in enumerate(column):
        if sample.keys() != keys:
            key = min(keys ^ set(sample), key=str)
            has, lacks = (0, i) if key in keys else (i, 0)
            with in_field(join_name(name, key)):
                raise ValueError(
                    f"sample {lacks} lacks this key, which sample {has} has. Give "
                    "every sample the same keys."
                )


def _holds_text(item: Any, sample: int, depth: int = 0) -> bool | None:
    """Whether a sample is text, judged by its first item. None if it has no items."""
    check_depth(depth, sample)
    if isinstance(item, list):
        for part in item:
            if (verdict := _holds_text(part, sample, depth + 1)) is not None:
                return verdict
        return None
    if isinstance(item, np.ndarray) and item.dtype.kind in "USO":
        return item.dtype.kind != "O" or _holds_text(item.tolist(), sample, depth + 1)
    return isinstance(item, str | bytes)


def is_text(column: Sequence[Any]) -> bool:
    verdict = None
    for i, item in enumerate(column):  # the first sample that is not empty decides
        if (verdict := _holds_text(item, i)) is not None:
            break
    if not verdict:
        return False
    for i, item in enumerate(column):
        if _holds_text(item, i) is False:
            raise TypeError(
                f"sample {i} is {describe(item)} among strings. Make it a "
                "string too, or name the field in keep=[...]."
            )
    return True
