"""Exercises for chapter 7, "Masks"."""

import random

import torch

from padwise.teaching.exercises._cases import float_tensors, padded
from padwise.teaching.exercises._compare import call_for_a_tensor, same
from padwise.teaching.exercises._exercise import Case, Exercise, Remark
from padwise.teaching.exercises._gaps import Gap, Wrong
from padwise.teaching.exercises._mistakes import (
    ASSUMES_RIGHT,
    EXTRA_AXIS,
    HIDES_REAL_CELLS,
    IGNORES_MASK,
    MASK_BY_VALUE,
    WRONG_AXIS,
)


def masked_max(values: torch.Tensor, mask: torch.Tensor) -> torch.Tensor:
    return values.masked_fill(~mask, -torch.inf).amax(dim=1)


def attend(scores: torch.Tensor, mask: torch.Tensor) -> torch.Tensor:
    return scores.masked_fill(~mask, -torch.inf).softmax(dim=1)


# Both tasks say that a value can be millions below 0, so only a fill such as -1e9,
# which many models use, is low enough. Beyond that, its limit is a remark.
_LOW, _BEYOND_THE_TASK = (-250.0, -5e4, -9e6), -1e35
_FIXED_FILL = Remark(
    "One limit: it fails on values far lower than the task's, as happens when the pads "
    "get a fixed number. -torch.inf is below every value.",
    lambda got, want, x, mask: x.min() < _BEYOND_THE_TASK / 2 and not same(got, want),
)


def _low_cases(name: str) -> list[Case]:
    rows = [[[low, 0.0], [1.0, 2.0]] for low in _LOW]
    rows.append([[_BEYOND_THE_TASK, 0.0], [_BEYOND_THE_TASK, _BEYOND_THE_TASK]])
    mask = torch.tensor([[True, False], [True, True]])
    return [{name: torch.tensor(values), "mask": mask} for values in rows]


def _values(rng: random.Random, size: int) -> Case:
    scale = rng.choice([1, 1, 1000, 10**6]) if size > 1 else 1
    rows = [(x - rng.choice([0, 4])) * scale for x in float_tensors(rng, size)]
    batch = padded(rng, rows, [0, 0, -1, 9])
    return {"values": batch.values, "mask": batch.mask}


def _scores(rng: random.Random, size: int) -> Case:
    batch = padded(rng, float_tensors(rng, size), [0, 0, -1, 2])
    offset = rng.choice([0, 0, -200, 200]) if size > 2 else 0
    return {"scores": batch.values + offset, "mask": batch.mask}


_FIXED_SCORE = (
    "A fixed score for the pads takes the weight from real scores that are lower still."
)

EXERCISES = [
    Exercise(
        masked_max,
        "Fill the pads with a value that can never be the largest.",
        _values,
        gaps=[
            Gap(
                "masked_fill(___,",
                Wrong("mask", HIDES_REAL_CELLS),
                Wrong("values == 0", MASK_BY_VALUE),
            ),
            Gap(
                "~mask, ___)",
                Wrong("0", "A fill of 0 wins over real values that are negative."),
                Wrong(
                    "-100", "A fill of -100 wins over real values that are lower still."
                ),
                Wrong(
                    "-10_000",
                    "A fill of -10,000 wins over real values that are lower still.",
                ),
            ),
            Gap(
                "inf).___",
                Wrong(
                    "max(dim=1)",
                    "max(dim=1) gives two tensors, the values and their indices.",
                ),
                Wrong("max(dim=0).values", WRONG_AXIS),
                Wrong("max(dim=1, keepdim=True).values", EXTRA_AXIS),
            ),
        ],
        typed_only=[
            Gap(
                "masked_fill(___,",
                Wrong("~mask.sort(descending=True).values", ASSUMES_RIGHT),
            ),
        ],
        edge_cases=_low_cases("values"),
        remarks=[_FIXED_FILL],
    ),
    Exercise(
        attend,
        "exp(0) is 1. Which score has an exp of 0? Put it in before the softmax.",
        _scores,
        gaps=[
            Gap(
                "return ___.softmax",
                Wrong(
                    "(scores * mask)",
                    "Giving the pads a score of 0 does not hide them. exp(0) is 1, so "
                    "they still take a share of the softmax.",
                ),
                Wrong("scores.masked_fill(mask, -torch.inf)", HIDES_REAL_CELLS),
                Wrong("scores.masked_fill(scores == 0, -torch.inf)", MASK_BY_VALUE),
            ),
            Gap(
                "inf).___",
                Wrong("softmax(dim=0)", WRONG_AXIS),
                Wrong("softmax(dim=0) * mask", WRONG_AXIS),
                right=["softmax(dim=-1) * mask"],
            ),
        ],
        typed_only=[
            Gap(
                "return ___",
                Wrong("scores.softmax(dim=1)", IGNORES_MASK),
                Wrong(
                    "scores.softmax(dim=1) * mask",
                    "Masking only after the softmax leaves rows that do not sum to 1.",
                ),
            ),
            Gap(
                "masked_fill(___,",
                Wrong("~mask.sort(descending=True).values", ASSUMES_RIGHT),
            ),
            Gap(
                "~mask, ___)",
                Wrong("-100", _FIXED_SCORE),
                Wrong("-10_000", _FIXED_SCORE),
            ),
        ],
        edge_cases=_low_cases("scores")
        + [
            {
                "scores": torch.tensor([[x, -x], [x, x + 1]]),
                "mask": torch.tensor([[True, False], [True, True]]),
            }
            for x in (-200.0, 200.0)
        ],
        remarks=[_FIXED_FILL],
        run=call_for_a_tensor,
        mask=lambda scores, mask: mask,
    ),
]
