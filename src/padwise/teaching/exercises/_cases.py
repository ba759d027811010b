"""Small random inputs, with the values that catch a shortcut.

Real zeros catch a mask built from values. Fractions and large ids catch a cast.
Negative numbers catch a clamp. Other pad values and sides catch an ignored mask.
Repeated items catch a set, or a search by value.
"""

import random
from typing import Any

import torch

from padwise import Padded, pad

LARGE_ID = 50256  # GPT-2's last, too large for int16


def row_lengths(rng: random.Random, size: int) -> list[int]:
    """A batch of one is long, so that the smallest failure is one with padding."""
    count = 2 if size < 4 else rng.randint(1, 4)
    return [12] if count == 1 else [rng.randint(1, size + 1) for _ in range(count)]


def id_tensors(rng: random.Random, size: int) -> list[torch.Tensor]:
    choices = [0, 0, 3, 5, 7, 9] + [LARGE_ID] * (size > 3)
    return [torch.tensor(rng.choices(choices, k=n)) for n in row_lengths(rng, size)]


def float_tensors(rng: random.Random, size: int) -> list[torch.Tensor]:
    choices = [0.0, 0.0, 0.5, 1.25, 3.0, -0.5, -2.0, -3.0]
    return [torch.tensor(rng.choices(choices, k=n)) for n in row_lengths(rng, size)]


def padded(rng: random.Random, rows: list[Any], values: list[float]) -> Padded:
    """The rows padded on either side, with one of these values."""
    left = rng.random() < 0.5
    return pad(rows, value=rng.choice(values), side="left" if left else "right")


def random_lengths(rng: random.Random, size: int, most: int = 6) -> list[int]:
    return [rng.randint(1, most) for _ in range(size + 1)]
