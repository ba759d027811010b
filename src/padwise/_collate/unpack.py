"""Take a packed batch's output apart again: each sample's part, in their order."""

from collections.abc import Mapping
from typing import Any

import torch


def unpack(values: torch.Tensor, batch: Mapping[str, Any]) -> list[torch.Tensor]:
    """Take a packed output apart again, as the inverse of `PackCollator`.

    Args:
        values: Shape ``(rows, width, ...)``: the logits, the hidden states, or a field
            of the batch. To shift for the next token, unpack first, and then shift
            each part.
        batch: The whole batch that the collator gave, on any device.

    Returns:
        A list with each sample's part, in the order in which the collator got the
        samples. The parts have no pads.

    >>> from padwise import PackCollator, unpack
    >>> batch = PackCollator(capacity=4, block_mask=False)([[5], [6, 7], [8, 9, 3]])
    >>> print(batch["input_ids"].tolist())
    [[8, 9, 3, 5], [6, 7, 0, 0]]
    >>> print(unpack(batch["input_ids"], batch))
    [tensor([5]), tensor([6, 7]), tensor([8, 9, 3])]

    Gradients flow through the parts. They share their memory, so clone one that you
    keep.
    """
    if not isinstance(batch, Mapping) or "position_ids" not in batch:
        raise TypeError(
            "batch must be the whole dict that PackCollator gave, with its "
            "'position_ids'. To take a padded batch apart, use unpad."
        )
    positions = batch["position_ids"]
    if not isinstance(values, torch.Tensor):
        raise TypeError(
            f"values is a {type(values).__name__}. Pass one tensor, such as "
            "output.logits."
        )
    if values.shape[:2] != positions.shape:
        raise ValueError(
            f"values has shape {tuple(values.shape)}, and must start with the batch's "
            f"{tuple(positions.shape)}: one item for each token. If you cut off a "
            "token to shift, unpack first, and then shift each part."
        )

    tokens = values.flatten(0, 1)
    if "sample_index" in batch:
        owners = batch["sample_index"].flatten().to(values.device)
        order = owners.argsort(stable=True)[int((owners < 0).sum()) :]
        lengths = owners[order].bincount(minlength=int(batch["num_samples"]))
        return list(tokens[order].split(lengths.tolist()))
    if len(positions) > 1:
        raise ValueError(
            f"batch has {len(positions)} rows and no 'sample_index', so the samples' "
            "order is not known. Pass the whole dict that PackCollator gave. To take "
            "a padded batch apart, use unpad."
        )
    starts = (positions[0] == positions[0, 0]).nonzero()[:, 0].tolist()
    ends = [*starts[1:], len(tokens)]
    return list(tokens.split([b - a for a, b in zip(starts, ends, strict=True)]))
