"""Join a field's samples end to end, under `pad`'s dtype rules. Nothing is padded."""

from collections.abc import Sequence
from typing import Any

import torch

from padwise._pad.dtypes import cast, common_dtype
from padwise._pad.nested import read_blocks
from padwise._pad.reading import device_of, shapes_of


def concatenate(samples: Sequence[Any], dtype: torch.dtype | None) -> torch.Tensor:
    blocks = read_blocks(samples)
    shapes = shapes_of(blocks)
    if shapes[0] == ():
        raise ValueError(
            "sample 0 is a single number, which has no axis to join along. Take the "
            "field out of concatenate=."
        )

    # A sample with no items, such as [], fits in with any other.
    pairs = list(zip(blocks, shapes, strict=True))
    pairs = [(block, shape) for block, shape in pairs if shape[0] > 0] or pairs[:1]
    first, (_, *features) = pairs[0]
    for block, shape in pairs:
        if list(shape[1:]) != features and block.sample == first.sample:
            raise ValueError(
                f"sample {block.sample} holds items of different shapes, "
                f"{first.shape[1:]} and {shape[1:]}, so they cannot be joined. Take "
                "the field out of concatenate= to pad it, and name its ragged axes in "
                "axes= for a mask."
            )
        if list(shape[1:]) != features:
            raise ValueError(
                f"sample {block.sample} has shape {shape}, but sample {first.sample} "
                f"has {first.shape}. Only the first axis may differ: take the field "
                "out of concatenate= to pad it."
            )

    dtype, device = dtype or common_dtype(blocks), device_of(blocks)
    parts = [cast(block, dtype).flatten().to(device) for block, _ in pairs]
    return torch.cat(parts).reshape(sum(map(len, samples)), *features)
