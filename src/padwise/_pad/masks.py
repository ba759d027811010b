"""Four small calculations that often go wrong with padding.

Each takes a mask of shape (batch, width) that is True or 1 on real data, works for
either padding side, and is safe on a row that is all padding.
"""

import torch
from torch.nn.functional import cross_entropy

IGNORE = -100  # the label that PyTorch's cross-entropy skips


def masked_mean(values: torch.Tensor, mask: torch.Tensor) -> torch.Tensor:
    """The mean over each row's real positions, or zeros if it has none.

    Args:
        values: Floats of shape ``(batch, width, ...)``. The pads may hold anything.
        mask: Shape ``(batch, width)``, True or 1 on real data.

    Returns:
        The means, with shape ``(batch, ...)``.

    >>> from padwise import masked_mean, pad
    >>> values, mask, _ = pad([[1.0, 2.0, 3.0], [4.0]])
    >>> print(masked_mean(values, mask))
    tensor([2., 4.])

    Time must be on axis 1. For ``(batch, channels, time)``, pass
    ``values.transpose(1, 2)``, also if the two sizes are equal.
    """
    real = _aligned(mask, values)
    if not values.is_floating_point():
        raise TypeError(f"values is {values.dtype}. A mean needs floats: use .float().")
    wide = torch.promote_types(values.dtype, torch.float32)  # a half sum overflows
    total = values.masked_fill(~real, 0).sum(dim=1, dtype=wide)
    return (total / real.sum(dim=1).clamp(min=1)).to(values.dtype)


def last_token(values: torch.Tensor, mask: torch.Tensor) -> torch.Tensor:
    """What each row holds at its last real position, or zeros if it has none.

    Args:
        values: Shape ``(batch, width, ...)``, with time on axis 1.
        mask: Shape ``(batch, width)``, True or 1 on real data.

    Returns:
        One item for each row, with shape ``(batch, ...)``.

    >>> from padwise import last_token, pad
    >>> values, mask, _ = pad([[1.0, 2.0, 3.0], [4.0]])
    >>> print(last_token(values, mask))
    tensor([3., 4.])
    """
    real = _aligned(mask, values)
    last = real & (real.cumsum(dim=1) == real.sum(dim=1, keepdim=True))
    return values.masked_fill(~last, 0).sum(dim=1, dtype=values.dtype)


def position_ids(mask: torch.Tensor) -> torch.Tensor:
    """Number each row's real tokens from 0, wherever the padding is.

    Args:
        mask: Shape ``(batch, width)``, True or 1 on real data.

    Returns:
        Integers with the shape of the mask. Pads get 0.

    >>> from padwise import pad, position_ids
    >>> batch = pad([[4, 5, 6], [7, 8]], side="left")
    >>> print(position_ids(batch.mask))
    tensor([[0, 1, 2],
            [0, 0, 1]])
    """
    real = _aligned(mask, mask)
    return (real.cumsum(dim=1) - 1).masked_fill(~real, 0)


def token_loss(
    logits: torch.Tensor,
    labels: torch.Tensor,
    *,
    count: int | torch.Tensor | None = None,
) -> torch.Tensor:
    """Cross-entropy per labelled token.

    Args:
        logits: Shape ``(batch, width, classes)``. Half precision is summed in float32.
        labels: Shape ``(batch, width)``, with -100 wherever there is nothing to learn.
        count: What to divide the sum by: by default, this batch's number of labels.
            To accumulate gradients, pass the number in all batches of the step,
            counted after any shift.

    Returns:
        The loss, as a tensor with one number. It is 0, not NaN, if every label is -100.

    >>> import torch
    >>> from padwise import pad, token_loss
    >>> labels = pad([[1, 0, 1], [1]], value=-100).values
    >>> logits = torch.zeros(2, 3, 2)  # both classes are equally likely
    >>> print(token_loss(logits, labels))
    tensor(0.6931)

    Nothing is shifted. For a model that predicts the next token, pass
    ``logits[:, :-1]`` and ``labels[:, 1:]``.
    """
    if logits.shape[:-1] != labels.shape:
        raise ValueError(
            f"labels has shape {tuple(labels.shape)} but logits has "
            f"{tuple(logits.shape)}. Pad the labels to the same width, with -100."
        )
    if labels.is_floating_point():
        raise TypeError(f"labels is {labels.dtype}. Pass integer class ids.")
    labels = labels.long()  # cross_entropy refuses int32
    used = labels != IGNORE
    wide = torch.promote_types(logits.dtype, torch.float32)
    total = cross_entropy(logits[used].to(wide), labels[used], reduction="sum")
    return total / torch.as_tensor(used.sum() if count is None else count).clamp(min=1)


def _aligned(mask: torch.Tensor, values: torch.Tensor) -> torch.Tensor:
    """The mask as bools, with an axis of size 1 for each further axis of `values`."""
    if mask.ndim != 2 or mask.shape != values.shape[:2]:
        beside = "" if values is mask else f", and values {tuple(values.shape)}"
        raise ValueError(
            f"mask has shape {tuple(mask.shape)}{beside}. Pass a mask of shape (batch, "
            "width), and put the width on axis 1."
        )
    if mask.dtype != torch.bool:
        _check_cells(mask)
    return mask.to(values.device, torch.bool).view(
        *mask.shape, *[1] * (values.ndim - 2)
    )


def _check_cells(mask: torch.Tensor) -> None:
    # Integers may number the segments of a row from 1, but none is below 0.
    odd = (mask != 0) & (mask != 1) if mask.is_floating_point() else mask.long() < 0
    fix = (
        "Pass 1 on real data and 0 on padding. For a mask that is added to attention "
        "scores, that is mask == 0."
    )
    if torch.compiler.is_compiling():  # a graph cannot hold an `if` on a tensor
        torch._assert_async(~odd.any(), f"mask holds a value that is not 0 or 1. {fix}")
    elif odd.any():
        sample, value = odd.nonzero()[0, 0], mask[odd][0]
        raise ValueError(f"mask: sample {sample} holds {value}. {fix}")
