"""Exercises for chapter 4, "DataCollatorWithPadding"."""

import random

import torch

from padwise import pad
from padwise.teaching.exercises._cases import row_lengths
from padwise.teaching.exercises._exercise import Case, Exercise
from padwise.teaching.exercises._gaps import Gap, Wrong
from padwise.teaching.exercises._mistakes import ONLY_MINUS_100, ROUNDS_TO_NEAREST


def count_cells(lengths: list[int], batch_size: int, multiple: int) -> int:
    cells = 0
    for start in range(0, len(lengths), batch_size):
        batch = lengths[start : start + batch_size]
        width = (max(batch) + multiple - 1) // multiple * multiple
        cells += len(batch) * width
    return cells


def pad_tags(tags: list[list[int]], width: int, side: str) -> torch.Tensor:
    rows = []
    for row in tags:
        gap = [-100] * (width - len(row))
        rows.append(row + gap if side == "right" else gap + row)
    return torch.tensor(rows)


def _lengths(rng: random.Random, size: int) -> Case:
    return {
        "lengths": [rng.randint(1, 9 if size < 6 else 600) for _ in range(size)],
        "batch_size": rng.randint(1, 3),
        "multiple": rng.choice([1, 3, 4, 8]),
    }


def _tags(rng: random.Random, size: int) -> Case:
    labels = [0, 0, 1, 2, 5] + [-100, 300] * (size > 3)  # -100 marks special tokens
    tags = [rng.choices(labels, k=n) for n in row_lengths(rng, size)]
    width = max(map(len, tags)) + rng.randint(0, 2)
    return {"tags": tags, "width": width, "side": rng.choice(["right", "left"])}


def _mask(tags: list[list[int]], width: int, side: str) -> torch.Tensor:
    return pad(tags, length=width, side="left" if side == "left" else "right").mask


EXERCISES = [
    Exercise(
        count_cells,
        "A batch has (its number of rows) × (its width) cells. (n + m - 1) // m * m "
        "rounds n up to a multiple of m.",
        _lengths,
        gaps=[
            Gap(
                "width = ___",
                Wrong(
                    "(max(batch) // multiple + 1) * multiple",
                    "Always adding one step also widens a batch whose width is already "
                    "a multiple.",
                ),
                Wrong(
                    "max(batch) // multiple * multiple",
                    "Rounding down makes a batch too narrow. A width is rounded up.",
                ),
                Wrong("round(max(batch) / multiple) * multiple", ROUNDS_TO_NEAREST),
            ),
            Gap(
                "cells += ___",
                Wrong(
                    "batch_size * width",
                    "The last batch can have fewer rows than batch_size.",
                ),
                Wrong(
                    "len(batch) * max(batch)",
                    "A batch is as wide as its rounded width, not as its longest "
                    "sample.",
                ),
            ),
        ],
        typed_only=[
            Gap(
                "width = ___",
                Wrong(
                    "-(-max(lengths) // multiple) * multiple",
                    "Each batch has its own width, not one width for all the samples.",
                ),
            )
        ],
    ),
    Exercise(
        pad_tags,
        "The loss skips -100, and takes 0 for a real class. Each tag must also stay in "
        "the same column as its token.",
        _tags,
        gaps=[
            Gap(
                "gap = ___",
                Wrong(
                    "[0] * (width - len(row))",
                    "0 is a real label, so the loss would train on pads of 0.",
                ),
                Wrong("[-1] * (width - len(row))", ONLY_MINUS_100),
                Wrong(
                    "[-100] * (max(map(len, tags)) - len(row))",
                    "The longest row can be shorter than width, which the ids were "
                    "padded to.",
                ),
            ),
            Gap(
                "append(___)",
                Wrong(
                    "row + gap",
                    "Always padding on the right moves the tags away from tokens that "
                    "were padded on the left.",
                ),
                Wrong(
                    'gap + row if side == "right" else row + gap',
                    "Padding on the opposite side moves the tags away from their "
                    "tokens.",
                ),
            ),
        ],
        exact_types=True,
        mask=_mask,
    ),
]
