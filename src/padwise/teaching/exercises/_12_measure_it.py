"""Exercises for chapter 12, "Measure it"."""

import random

import torch

from padwise.teaching.exercises._cases import id_tensors, padded, random_lengths
from padwise.teaching.exercises._exercise import Case, Exercise
from padwise.teaching.exercises._gaps import Gap, Wrong
from padwise.teaching.exercises._mistakes import ROUNDS_TO_NEAREST


def count_widths(widths: list[int], multiple: int) -> int:
    return len({(width + multiple - 1) // multiple for width in widths})


def throughput(masks: list[torch.Tensor], seconds: list[float]) -> float:
    return sum(int(mask.sum()) for mask in masks[1:]) / sum(seconds[1:])


def _widths(rng: random.Random, size: int) -> Case:
    widths = random_lengths(rng, size, 20 if size < 10 else 600)
    return {
        "widths": widths,
        "multiple": rng.choice([4, 8, 8, 1, 5] if size > 2 else [4, 8]),
    }


def _steps(rng: random.Random, size: int) -> Case:
    steps = 2 + size // 2
    masks = [padded(rng, id_tensors(rng, min(size, 4)), [0]).mask for _ in range(steps)]
    seconds = rng.choices([0.25, 0.5, 2.0], k=steps)
    if size < 6:  # the warm-up is usually the slowest step, but need not be
        seconds[0] = 9.0
    return {"masks": masks, "seconds": seconds}


_ROUNDS_DOWN = (
    "Dividing and rounding down puts an exact multiple with the widths above it. It "
    "belongs with those below."
)

EXERCISES = [
    Exercise(
        count_widths,
        "Round each width up, and put the results in a set.",
        _widths,
        gaps=[
            Gap(
                "return ___({",
                Wrong(
                    "sorted",
                    "The task asks how many widths there are, not for a list of them.",
                ),
                Wrong(
                    "sum", "The task asks how many widths there are, not for their sum."
                ),
            ),
            Gap(
                "len({___ for",
                Wrong("width // multiple + 1", _ROUNDS_DOWN),
                Wrong("width // multiple", _ROUNDS_DOWN),
                Wrong("round(width / multiple)", ROUNDS_TO_NEAREST),
            ),
        ],
        typed_only=[
            Gap(
                "return ___",
                Wrong(
                    "len(set(widths))",
                    "Different widths can round up to one multiple, and then they "
                    "count once.",
                ),
            )
        ],
    ),
    Exercise(
        throughput,
        "Which cells are work that you wanted done? And which step is not typical?",
        _steps,
        gaps=[
            Gap(
                "return ___ /",
                Wrong(
                    "sum(mask.numel() for mask in masks[1:])",
                    "Counting every cell counts the pads, which makes padding look "
                    "fast.",
                ),
                Wrong(
                    "sum(mask.sum().item() for mask in masks)",
                    "The tokens of the first step belong to the warm-up, so they do "
                    "not count.",
                ),
                Wrong(
                    "sum(mask.numel() for mask in masks)",
                    "Counting every cell of every step includes both the pads and the "
                    "warm-up.",
                ),
            ),
            Gap(
                "/ ___",
                Wrong(
                    "sum(seconds)",
                    "The seconds of the first step belong to the warm-up, so they do "
                    "not count.",
                ),
                Wrong(
                    "sum(seconds[:-1])", "The warm-up is the first step, not the last."
                ),
                right=["(sum(seconds) - seconds[0])"],
            ),
        ],
        typed_only=[
            Gap(
                "float: return ___",
                Wrong(
                    "float(sum(m.sum() / s for m, s in zip(masks[1:], seconds[1:]))) "
                    "/ len(masks[1:])",
                    "A mean of each step's speed gives a short step too much weight. "
                    "Divide all the tokens by all the seconds.",
                ),
            ),
        ],
    ),
]
