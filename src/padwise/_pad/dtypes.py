"""Choose a dtype for the batch, and convert to it without changing any value."""

import math
from collections.abc import Sequence

import numpy as np
import torch

from padwise._pad.options import PadOptions
from padwise._pad.reading import EXACT_IN_FLOAT32, Block, check_two_samples


def choose_dtype(blocks: Sequence[Block], options: PadOptions) -> torch.dtype:
    """The dtype that was asked for, or else the samples' own."""
    dtype = options.dtype or common_dtype(blocks, options.value)
    _check_pad_value(options.value, dtype)
    return dtype


def common_dtype(blocks: Sequence[Block], pad_value: float = 0) -> torch.dtype:
    """The one dtype that holds every block. Empty blocks only count when all are."""
    if len(blocks) == 1 and blocks[0].has_dtype:
        return blocks[0].data.dtype
    filled = [block for block in blocks if block.data.numel()]
    typed = [block for block in filled or blocks if block.has_dtype]
    if typed:  # any Python numbers among them take this dtype, and `cast` checks them
        return _checked_for_floats(_widest(typed), filled)
    if not filled:
        return torch.tensor(pad_value).dtype
    kinds = {block.data.dtype for block in filled}
    if torch.float64 in kinds:
        return _checked_for_floats(torch.get_default_dtype(), filled)
    return torch.int64 if torch.int64 in kinds else torch.bool


def _checked_for_floats(dtype: torch.dtype, blocks: Sequence[Block]) -> torch.dtype:
    """Python floats may lose their last decimals, but not whole units, unasked."""
    for block in blocks if dtype == torch.float32 else ():
        if block.has_dtype or not block.data.is_floating_point():
            continue
        numbers = block.data.numpy()
        large = numbers[np.abs(numbers) > EXACT_IN_FLOAT32]
        with np.errstate(over="ignore"):
            rounded = large[large.astype(np.float32) != large]
        if len(rounded):
            raise ValueError(
                f"sample {block.sample} holds {rounded[0]}, which float32 would round. "
                "Pass dtype=torch.float64 to keep such numbers, as for timestamps, or "
                "dtype=torch.float32 to round them. A collator takes it by field, as "
                "dtype={name: torch.float64}."
            )
    return dtype


def _widest(blocks: Sequence[Block]) -> torch.dtype:
    """The dtype of the block that can hold all the others, in whatever order."""
    by_dtype: dict[torch.dtype, Block] = {}
    for block in blocks:
        by_dtype.setdefault(block.data.dtype, block)
    for dtype in by_dtype:
        if all(_holds(dtype, other) for other in by_dtype):
            return dtype
    one, other = next(
        (by_dtype[a], by_dtype[b])
        for a in by_dtype
        for b in by_dtype
        if not _holds(a, b) and not _holds(b, a)
    )
    check_two_samples(one, other)
    raise TypeError(
        f"sample {other.sample} is {other.data.dtype} but sample {one.sample} is "
        f"{one.data.dtype}, and neither dtype holds every value of the other. Give "
        "the samples one dtype, or pass dtype=."
    )


def _holds(wide: torch.dtype, narrow: torch.dtype) -> bool:
    if wide == narrow:
        return True
    if torch.bfloat16 in (wide, narrow):  # the one dtype that NumPy lacks
        return narrow == torch.bool or wide in (torch.float32, torch.float64)
    if narrow in (torch.int64, torch.uint64):  # NumPy calls int64 -> float64 safe
        return False
    return bool(np.can_cast(_in_numpy(narrow), _in_numpy(wide), "safe"))


def _in_numpy(dtype: torch.dtype) -> np.dtype:
    return torch.empty(0, dtype=dtype, device="cpu").numpy().dtype


def cast(block: Block, dtype: torch.dtype) -> torch.Tensor:
    """Convert a block. A float may round to a float; no other value may change."""
    data = block.data
    if data.dtype == dtype:
        return data
    result = data.to(dtype)
    if _holds(dtype, data.dtype):
        return result
    if data.is_floating_point() and dtype.is_floating_point:
        changed = result.isinf() & ~data.isinf()
    else:
        changed = result.to(data.dtype) != data
        # -1 comes back from uint8 as -1, so compare the converted values as well.
        widest = (
            torch.cdouble if data.is_complex() or dtype.is_complex else torch.double
        )
        changed |= result.to(widest) != data.to(widest)
    if changed.any():
        raise ValueError(
            f"sample {block.sample} holds {data[changed][0].item()!r}, which {dtype} "
            "cannot hold. Give the samples one dtype that can, or pass it as dtype=."
        )
    return result


def _check_pad_value(value: float, dtype: torch.dtype) -> None:
    """Refuse a pad value that would change on its way into the batch."""
    if not fits(value, dtype):
        raise ValueError(
            f"the pad value {value!r} does not fit {dtype}, the dtype of sample 0 and "
            "the rest of the batch. Choose another pad value or a wider dtype."
        )


def fits(value: float, dtype: torch.dtype) -> bool:
    if value == 0:
        return True
    try:
        stored = torch.full((), value, dtype=dtype, device="cpu").item()
    except (RuntimeError, OverflowError):
        return False
    if dtype.is_floating_point and isinstance(value, float | np.floating):
        return math.isfinite(stored) == math.isfinite(value)
    return bool(stored == value)
