"""Say in words how a result differs from the right one.

These differences are harmless, and do not count: a mask of 0 and 1, a wider or
narrower dtype of the same kind, rounding and tiny epsilons, an array in place of a
list, a list in place of a row of floats, and extra keys in a dict.
"""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
import torch

RELATIVE_TOLERANCE, ABSOLUTE_TOLERANCE = 1e-3, 1e-4
DIGITS = 4  # enough to show any difference above the tolerances
RESULT = "Your result"
USUAL_DTYPES = (torch.bool, torch.int64, torch.float32)
KINDS = {
    type(None): "None",
    bool: "a bool",
    int: "an integer",
    float: "a float",
    str: "a string",
    list: "a list",
    tuple: "a tuple",
    set: "a set",
    dict: "a dict",
}


def same(got: Any, want: Any) -> bool:
    return difference(got, want) is None


def difference(
    got: Any, want: Any, name: str = RESULT, exact_types: bool = False
) -> str | None:
    """The first difference that counts, as a sentence about `name`."""
    if isinstance(want, torch.Tensor):
        return _in_tensors(got, want, name, exact_types)
    if isinstance(want, Mapping):
        return _in_mappings(got, want, name, exact_types)
    if isinstance(want, list | tuple):
        return _in_sequences(got, want, name, exact_types)
    return _in_values(got, want, name, exact_types)


def _in_tensors(got: Any, want: torch.Tensor, name: str, exact: bool) -> str | None:
    if want.ndim == 1 and want.is_floating_point():
        got = as_tensor(got, torch.float64)
    if not isinstance(got, torch.Tensor):
        return f"{name} is {kind_of(got)}, where a tensor is expected."
    if got.shape != want.shape:
        ours, theirs = tuple(got.shape), tuple(want.shape)
        return f"{name} has shape {ours}, where {theirs} is expected."
    if exact and got.dtype != want.dtype:
        return f"{name} has dtype {dtype_of(got)}, where {dtype_of(want)} is expected."
    if want.dtype != torch.bool and _holds(got) != _holds(want):
        return f"{name} has dtype {dtype_of(got)}, where {_holds(want)} are expected."
    cells = zip(got.flatten().tolist(), want.flatten().tolist(), strict=True)
    for number, (cell, right) in enumerate(cells):
        if not _close(cell, right):
            index = [int(i) for i in np.unravel_index(number, want.shape)]
            where = f"{name} at {index}" if index else name
            return _in_values(cell, right, where, exact)
    if want.requires_grad and not got.requires_grad:
        return f"{name} has no gradient."
    return None


def _in_mappings(got: Any, want: Mapping, name: str, exact: bool) -> str | None:
    if not isinstance(got, Mapping):
        return f"{name} is {kind_of(got)}, where a dict of {list(want)} is expected."
    for key in want:
        if key not in got:
            return f"{name} has no key {key!r}."
        if found := difference(got[key], want[key], f"Your {key!r}", exact):
            return found
    return None


def _in_sequences(got: Any, want: list | tuple, name: str, exact: bool) -> str | None:
    # A tuple holds the parts of a result, which the rows of one tensor are not.
    items = plain(got) if isinstance(want, list) else got
    if not isinstance(items, list | tuple | range):
        expected = "a list" if isinstance(want, list) else f"a tuple of {len(want)}"
        return f"{name} is {kind_of(got)}, where {expected} is expected."
    if len(items) != len(want):
        return f"{name} has length {len(items)}, where {len(want)} is expected."
    for i, (item, right) in enumerate(zip(items, want, strict=True)):
        if found := difference(item, right, f"{name}[{i}]", exact):
            return found
    return None


def _in_values(got: Any, want: Any, name: str, exact: bool) -> str | None:
    if got is None and want is None:
        return None
    value = plain(got)
    if not isinstance(value, str if isinstance(want, str) else int | float):
        return f"{name} is {kind_of(got)}, where {literal(want)} is expected."
    if not _close(value, want):
        shown = repr(value) if type(want) is int else literal(value)
        return f"{name} is {shown}, where {literal(want)} is expected."
    if exact and type(value) is not type(want):
        return f"{name} is {kind_of(value)}, where {kind_of(want)} is expected."
    return None


def _close(got: Any, want: Any) -> bool:
    if isinstance(want, float) and isinstance(got, int | float):
        if math.isnan(want):  # only a wrong version gives it
            return math.isnan(got)
        return math.isclose(
            got, want, rel_tol=RELATIVE_TOLERANCE, abs_tol=ABSOLUTE_TOLERANCE
        )
    return bool(got == want)


def has_nan(value: Any) -> bool:
    value = plain(value)
    if isinstance(value, Mapping):
        return any(map(has_nan, value.values()))
    if isinstance(value, list | tuple):
        return any(map(has_nan, value))
    return isinstance(value, float) and math.isnan(value)


def _holds(tensor: torch.Tensor) -> str:
    if tensor.dtype == torch.bool:
        return "booleans"
    return "floats" if tensor.is_floating_point() else "integers"


def as_tensor(got: Any, dtype: torch.dtype | None = None) -> Any:
    """A list or array of numbers as a tensor, and anything else as it is."""
    if not isinstance(got, list | np.ndarray):
        return got
    try:
        return torch.tensor(_nested_lists(got), dtype=dtype)
    except (TypeError, ValueError, RuntimeError):
        return got


def _nested_lists(value: Any) -> Any:
    value = plain(value)
    return list(map(_nested_lists, value)) if isinstance(value, list) else value


def call_for_a_tensor(function: Any, *arguments: Any) -> Any:
    """The `run` of a task that does not ask for a tensor: lists or an array will do."""
    return as_tensor(function(*arguments))


def plain(value: Any) -> Any:
    """A tensor or array of any library as Python's lists and numbers."""
    if hasattr(value, "numpy") and not hasattr(value, "tolist"):  # TensorFlow
        value = value.numpy()
    return value.tolist() if hasattr(value, "tolist") else value


def dtype_of(tensor: torch.Tensor) -> str:
    return str(tensor.dtype).removeprefix("torch.")


def kind_of(value: Any) -> str:
    if isinstance(value, torch.Tensor):
        return f"a tensor of shape {tuple(value.shape)}"
    if isinstance(value, np.ndarray):
        return f"a NumPy array of shape {value.shape}"
    return KINDS.get(type(value), f"an object of type {type(value).__name__}")


def literal(value: Any) -> str:
    """Like `repr`, but on one line, and the same in every version of PyTorch."""
    if isinstance(value, torch.Tensor):
        dtype = "" if value.dtype in USUAL_DTYPES else f", dtype={value.dtype}"
        gradient = ", requires_grad=True" if value.requires_grad else ""
        return f"tensor({literal(value.tolist())}{dtype}{gradient})"
    if type(value) is dict:
        return "{" + ", ".join(f"{k!r}: {literal(v)}" for k, v in value.items()) + "}"
    if type(value) is list:
        return f"[{', '.join(map(literal, value))}]"
    if type(value) is tuple and len(value) > 1:
        return f"({', '.join(map(literal, value))})"
    if isinstance(value, float) and abs(value) < 10**DIGITS:
        return repr(float(f"{value:.{DIGITS}g}"))
    return repr(value)
