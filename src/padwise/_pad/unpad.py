"""Take a batch apart again: one tensor in, each sample's real part out."""

import math
from collections.abc import Mapping
from typing import Any, TypeVar

import numpy as np
import torch

from padwise._pad.layout import resolve_axes
from padwise._pad.options import Axes, read_axes

Array = TypeVar("Array", torch.Tensor, np.ndarray)


def unpad(values: Array, mask: Any, *, axes: Axes = None) -> list[Array]:
    """Take a padded batch apart again, as the inverse of `pad`.

    Args:
        values: A tensor or NumPy array of shape ``(batch, width, ...)``.
        mask: Shape ``(batch, width)``, True or 1 on what to keep: an
            ``attention_mask``, or ``labels != -100``. The padding may be anywhere.
        axes: As in `pad`: the axes of one sample that the mask is about. Pass 1 for
            samples of shape ``(channels, time)``, even if the two sizes are equal.
            Pass ``(1, 2)`` for ``(channels, height, width)``, with a mask of shape
            ``(batch, height, width)``.

    Returns:
        A list with each sample's real part. A row that is all padding gives an empty
        part.

    >>> from padwise import pad, unpad
    >>> values, mask, _ = pad([[4, 5, 6], [0]], side="left")
    >>> print(unpad(values, mask))
    [tensor([4, 5, 6]), tensor([0])]

    The parts are copies, so they do not keep the batch in memory. They have the type,
    dtype and device of ``values``, and gradients flow through them.

    Raises:
        ValueError, TypeError: If the mask does not fit the values, or a sample's real
            part is not a rectangle, as with lists that are ragged inside.
    """
    if not isinstance(values, torch.Tensor | np.ndarray):
        raise TypeError(
            f"values is a {type(values).__name__}. Pass one tensor or NumPy array, "
            "such as one batch's output.logits."
        )
    real = _read_mask(mask)
    mask_axes = _axes_that_fit(tuple(values.shape), real.shape, axes)
    return [_real_part(row, real[i], mask_axes, i) for i, row in enumerate(values)]


def _real_part(row: Array, real: np.ndarray, axes: list[int], sample: int) -> Array:
    """On each axis, keep the positions at which the mask has a real cell."""
    kept = [_kept_on(axis, real) for axis in range(real.ndim)]
    if np.count_nonzero(real) != math.prod(map(np.count_nonzero, kept)):
        raise ValueError(
            f"mask: the real part of sample {sample} is not a rectangle, so one array "
            "cannot hold it. Unpad each sample's inner lists: [unpad(v, m) for v, m in "
            "zip(values, mask)]. Those that are only padding come back empty."
        )
    for axis, keep in zip(axes, kept, strict=True):
        index: list[Any] = [slice(None)] * row.ndim
        index[axis] = _positions(keep)
        row = row[tuple(index)]
    if isinstance(row, torch.Tensor):
        return row.clone(memory_format=torch.contiguous_format)
    return row.copy()


def _kept_on(axis: int, real: np.ndarray) -> Any:
    """One bool for each position on this axis: does it have a real cell?"""
    others = tuple(other for other in range(real.ndim) if other != axis)
    return real.any(axis=others) if others else real


def _positions(keep: np.ndarray) -> slice | np.ndarray:
    """Where `keep` is True. Without a hole, that is a slice, which is much faster."""
    count = np.count_nonzero(keep)
    start = int(keep.argmax()) if count else 0
    run = slice(start, start + count)
    return run if keep[run].all() else np.flatnonzero(keep)


def _read_mask(mask: Any) -> np.ndarray:
    if isinstance(mask, torch.Tensor):
        mask = mask.detach().cpu()
        if mask.is_floating_point() and mask.dtype != torch.float64:
            mask = mask.float()  # NumPy lacks some of PyTorch's small floats
    if mask is None or isinstance(mask, Mapping):
        given = "None" if mask is None else f"a {type(mask).__name__}"
        raise TypeError(
            f"mask is {given}. Pass one tensor or NumPy array of shape (batch, width), "
            'such as batch["attention_mask"].'
        )
    mask = np.asarray(mask)
    if mask.ndim < 2:
        raise ValueError(
            f"mask has shape {mask.shape}. Pass one of shape (batch, width). From "
            "lengths, with padding on the right, it is torch.arange(width) < "
            "lengths[:, None]."
        )
    if mask.ndim == 4 and mask.shape[1] == 1 and (mask < 0).any():
        raise ValueError(
            f"mask has shape {mask.shape} and is added to attention scores, so it does "
            "not mark the padding. Pass one of shape (batch, width). To take apart "
            "a batch from PackCollator, use unpack(values, batch)."
        )
    if mask.dtype == bool:
        return mask
    real = mask == 1
    odd = (mask != 0) & ~real
    if odd.any():
        raise ValueError(
            f"mask: sample {odd.nonzero()[0][0]} holds {mask[odd][0]}. Pass 1 on real "
            "data and 0 on padding, such as attention_mask or labels != -100."
        )
    return real


def _axes_that_fit(
    shape: tuple[int, ...], mask_shape: tuple[int, ...], axes: Axes
) -> list[int]:
    """The sample axes that the mask is about. They are never guessed from the sizes."""
    shapes = f"mask has shape {mask_shape}, and values {shape}"
    if len(shape) < len(mask_shape):
        raise ValueError(
            f"{shapes}, with fewer axes. Pass values that have one item for each cell "
            "of the mask. One result per sample has no padding to remove."
        )
    if axes is None and len(mask_shape) > 2:
        raise ValueError(
            f"{shapes}. Say which axes of a sample the mask is about, as for pad: "
            "axes=(1, 2) for (channels, height, width)."
        )
    resolved = resolve_axes(read_axes(axes), ndim=len(shape) - 1)
    expected = (shape[0], *(shape[axis + 1] for axis in resolved))
    if mask_shape != expected:
        if axes is None and shape[0] != mask_shape[0] and shape[1::-1] == mask_shape:
            raise ValueError(
                f"{shapes}. Both need the batch on axis 0. If the values have time "
                "first, pass values.swapaxes(0, 1)."
            )
        raise ValueError(
            f"{shapes}, which need a mask of shape {expected}. Pass this batch's mask, "
            "at the width of the values. If the width is on another axis, name it as "
            "for pad: axes=1 for samples of shape (channels, time)."
        )
    return resolved
