"""Reach the tensors in a batch or an output, whatever its structure."""

import copy
import dataclasses
from collections.abc import Callable, Mapping
from typing import Any

import torch
from torch.nn.utils.rnn import PackedSequence

Path = tuple[Any, ...]  # the keys, attributes and positions that lead to a part


def leaves(item: Any, path: Path = ()) -> dict[Path, Any]:
    """Everything in it that holds no further parts, in order."""
    parts = parts_of(item)
    if parts is None:
        return {path: item}
    return {
        p: x for k, part in parts.items() for p, x in leaves(part, (*path, k)).items()
    }


def tensors_in(item: Any) -> dict[Path, torch.Tensor]:
    return {path: x for path, x in leaves(item).items() if torch.is_tensor(x)}


def with_leaves(item: Any, change: Callable[[Path, Any], Any], path: Path = ()) -> Any:
    """A copy with the same structure, and `change(path, leaf)` in each leaf's place."""
    parts = parts_of(item)
    if parts is None:
        return change(path, item)
    new = {key: with_leaves(part, change, (*path, key)) for key, part in parts.items()}
    if isinstance(item, list | tuple):
        values = list(new.values())
        return type(item)(*values) if hasattr(item, "_fields") else type(item)(values)
    result = copy.copy(item)
    for key, part in new.items():
        if isinstance(item, Mapping):
            result[key] = part
        else:
            object.__setattr__(result, key, part)  # also sets a frozen dataclass
    return result


def parts_of(item: Any) -> dict[Any, Any] | None:
    """What it holds, by key, attribute or position. None if it is data itself."""
    if isinstance(item, Mapping):
        return dict(item)
    if isinstance(item, PackedSequence):
        return None
    if isinstance(item, list | tuple):
        is_data = all(isinstance(part, str | int | float) for part in item)
        return None if is_data else dict(enumerate(item))
    is_a_batch = hasattr(item, "__dict__") and not (
        torch.is_tensor(item) or callable(item)
    )
    if dataclasses.is_dataclass(item):
        return {f.name: getattr(item, f.name) for f in dataclasses.fields(item)}
    if is_a_batch and any(map(torch.is_tensor, vars(item).values())):
        return dict(vars(item))
    return None
