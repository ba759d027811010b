"""Exercises for chapter 8, "Labels, loss and generation"."""

import random
from typing import Literal

import torch

from padwise import pad
from padwise.teaching.exercises._cases import (
    LARGE_ID,
    id_tensors,
    padded,
    row_lengths,
)
from padwise.teaching.exercises._exercise import Case, Exercise
from padwise.teaching.exercises._gaps import Gap, Wrong
from padwise.teaching.exercises._mistakes import (
    ASSUMES_RIGHT,
    HIDES_REAL_CELLS,
    ONLY_MINUS_100,
    WRONG_AXIS,
)


def make_positions(mask: torch.Tensor) -> torch.Tensor:
    return (mask.cumsum(dim=1) - 1).masked_fill(~mask, 0)


def make_labels(ids: torch.Tensor, mask: torch.Tensor, eos: int) -> torch.Tensor:
    return ids.masked_fill(~mask, -100)


def _mask(rng: random.Random, size: int) -> Case:
    return {"mask": padded(rng, id_tensors(rng, size), [0]).mask}


def _ended(rng: random.Random, size: int) -> Case:
    eos = rng.choice([9, 2, 0, LARGE_ID]) if size > 2 else 9
    words = [i for i in (0, 3, 5, 7) if i != eos]
    rows = [[*rng.choices(words, k=n), eos] for n in row_lengths(rng, size)]
    batch = padded(rng, rows, [eos])
    return {"ids": batch.values, "mask": batch.mask, "eos": eos}


def _eos_inside(side: Literal["left", "right"]) -> Case:
    batch = pad([[3, 9, 5, 9, 9], [7, 9, 3, 9]], value=9, side=side)
    return {"ids": batch.values, "mask": batch.mask, "eos": 9}


EXERCISES = [
    Exercise(
        make_positions,
        "cumsum counts the real tokens so far. Then set the pads to 0.",
        _mask,
        gaps=[
            Gap(
                "return ___.masked",
                Wrong(
                    "mask.cumsum(dim=1)",
                    "A count of the tokens so far starts at 1, but positions start at "
                    "0.",
                ),
                Wrong("(mask.cumsum(dim=0) - 1)", WRONG_AXIS),
                Wrong(
                    "torch.arange(mask.shape[1])",
                    "Numbering the columns counts the pads on the left too.",
                ),
            ),
            Gap(
                "- 1).___",
                Wrong(
                    "clamp(min=0)",
                    "Clamping changes only negative numbers, which is not enough for "
                    "pads on the right.",
                ),
                Wrong("masked_fill(mask, 0)", HIDES_REAL_CELLS),
                Wrong(
                    "masked_fill(mask == 0, 1)", "The pads get the position 0, not 1."
                ),
            ),
        ],
        mask=lambda mask: mask,
    ),
    Exercise(
        make_labels,
        "The real end token and the pads have the same id. What tells them apart?",
        _ended,
        gaps=[
            Gap(
                "masked_fill(___,",
                Wrong(
                    "ids == eos",
                    "Hiding every eos hides the real end token too, so the model never "
                    "learns to stop.",
                ),
                Wrong("mask", HIDES_REAL_CELLS),
                Wrong(
                    "(ids == eos).cumsum(dim=1) > 1",
                    "The first eos of a row can be a pad, and a later one can be real. "
                    "Only the mask tells them apart.",
                ),
            ),
            Gap(
                "~mask, ___)",
                Wrong("0", ONLY_MINUS_100),
                Wrong("-1", ONLY_MINUS_100),
                Wrong(
                    "eos",
                    "A pad that keeps the id eos is a label, so the loss trains on it.",
                ),
            ),
        ],
        typed_only=[
            Gap(
                "masked_fill(___,",
                Wrong("~mask.sort(descending=True).values", ASSUMES_RIGHT),
            )
        ],
        edge_cases=[_eos_inside("right"), _eos_inside("left")],
        exact_types=True,
        mask=lambda ids, mask, eos: mask,
    ),
]
