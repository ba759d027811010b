"""Describe one sample, or one part of it, without keeping its data in memory."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import torch

from padwise._collate.field import ndim_of
from padwise._collate.names import TOKEN_KINDS, meaning_of
from padwise._collate.structure import (
    has_fields,
    is_text,
    split_fields,
)
from padwise._pad.limits import MAX_DEPTH
from padwise._pad.pad import Padded, pad

_MOST_FIELDS = 8  # in a list. A longer one is a sequence


@dataclass(frozen=True)
class Item:
    kind: str  # "numbers", "text", "none", "mapping", "record" or "other"
    name: str  # its type, in words
    parts: dict[Any, "Item"] = field(default_factory=dict)
    is_list: bool = False
    shape: tuple[int | None, ...] = ()  # None on an axis that is ragged inside it
    rows: tuple[int, ...] = ()  # the length of each row, if that is so
    dtype: torch.dtype | None = None
    ones: int = 0  # how many of its numbers are 1
    needs_float64: bool = False

    @property
    def blank(self) -> bool:
        """`[]` says nothing about its axes or its dtype."""
        return self.is_list and self.shape == (0,)


def describe(value: Any, key: Any = None, depth: int = 0) -> Item:
    name = _type_name(value)
    if value is None:
        return Item("none", name)
    is_tokens = type(value) is tuple and meaning_of(key).kind in TOKEN_KINDS
    if has_fields(value) and not is_tokens and depth < MAX_DEPTH:
        kind = "mapping" if isinstance(value, Mapping) else "record"
        fields = split_fields([value], "")
        parts = {k: describe(x, k, depth + 1) for k, _, (x,) in fields}
        return Item(kind, name, parts)
    item = replace(_data(value, name), is_list=isinstance(value, list | tuple | range))
    if depth == 0 and isinstance(value, list) and len(value) <= _MOST_FIELDS:
        parts = {i: describe(x, i, depth + 1) for i, x in enumerate(value)}
        return replace(item, parts=parts)  # it may be [x, y]
    return item


def _data(value: Any, name: str) -> Item:
    """Read as the collator reads it."""
    for dtype in (None, torch.float64):
        try:
            if is_text([value]):
                return Item("text", name)
            padded = pad([value if ndim_of(value) else [value]], dtype=dtype)
        except (TypeError, ValueError, RuntimeError) as error:
            if "float32 would round" not in str(error):
                break
        else:
            return _numbers(value, name, padded, needs_float64=dtype is not None)
    return Item("other", name)


def _numbers(value: Any, name: str, padded: Padded, needs_float64: bool) -> Item:
    numbers = padded.values[0]
    rows: tuple[int, ...] = ()
    shape: list[int | None] = list(numbers.shape) if ndim_of(value) else []
    if padded._has_padding():
        rows = tuple(len(row) for row in value)
        by_axis = zip(*padded._layout.block_shapes, strict=True)
        shape = [sizes[0] if len(set(sizes)) == 1 else None for sizes in by_axis]
    return Item(
        "numbers",
        name,
        shape=tuple(shape),
        rows=rows,
        dtype=torch.float32 if needs_float64 else numbers.dtype,
        ones=int((numbers == 1).sum()),
        needs_float64=needs_float64,
    )


def _type_name(value: Any) -> str:
    name = "None" if value is None else type(value).__name__
    if isinstance(value, list) and value:
        inside = {"None" if x is None else type(x).__name__ for x in value}
        return f"list of {' and '.join(sorted(inside)[:3])}"
    if type(value).__module__.startswith("PIL."):
        value.load()  # so that a damaged file shows now
        return f"PIL image ({value.mode})"
    if hasattr(value, "dtype") and name in ("Tensor", "ndarray"):
        dtype = str(value.dtype).removeprefix("torch.")
        return f"{dtype} {'tensor' if name == 'Tensor' else 'array'}"
    return name
