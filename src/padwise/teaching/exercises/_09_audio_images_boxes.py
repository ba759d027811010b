"""Exercises for chapter 9, "Audio, images and boxes"."""

import random

import torch

from padwise.teaching.exercises._compare import call_for_a_tensor
from padwise.teaching.exercises._exercise import Case, Exercise
from padwise.teaching.exercises._gaps import Gap, Wrong
from padwise.teaching.exercises._mistakes import INVERTED_MASK


def frame_counts(lengths: torch.Tensor, window: int, hop: int) -> torch.Tensor:
    return ((lengths - window) // hop + 1).clamp(min=0)


def pixel_mask(sizes: list[tuple]) -> torch.Tensor:
    heights, widths = zip(*sizes, strict=True)
    mask = torch.zeros(len(sizes), max(heights), max(widths), dtype=torch.bool)
    for image, (height, width) in zip(mask, sizes, strict=True):
        image[:height, :width] = True
    return mask


def _clips(rng: random.Random, size: int) -> Case:
    lengths = [rng.randint(1, 4 * size) for _ in range(2)]
    return {
        "lengths": torch.tensor(lengths),
        "window": rng.randint(2, 6),
        "hop": rng.randint(1, 4),
    }


def _sizes(rng: random.Random, size: int) -> Case:
    count = 2 if size < 4 else 3
    return {
        "sizes": [(rng.randint(1, size), rng.randint(1, size)) for _ in range(count)]
    }


EXERCISES = [
    Exercise(
        frame_counts,
        "The first frame uses `window` steps, and each further one needs `hop` more.",
        _clips,
        gaps=[
            Gap(
                "return ___.clamp",
                Wrong(
                    "((lengths - window) // hop)",
                    "Counting only the hops leaves out the first frame.",
                ),
                Wrong(
                    "((lengths - window) / hop)",
                    "Dividing with / gives fractions of a frame, and counting only the "
                    "hops leaves out the first frame.",
                ),
                Wrong(
                    "(lengths // hop + 1)",
                    "A count that ignores window includes frames that run past the end "
                    "of the clip.",
                ),
            ),
            Gap(
                "+ 1).___",
                Wrong(
                    "masked_fill(lengths < window, 1)",
                    "A clip that is shorter than window has 0 frames, not 1.",
                ),
                Wrong(
                    "long()",
                    "A very short clip has 0 frames, so the count needs a lower limit "
                    "of 0.",
                ),
                Wrong(
                    "masked_fill(lengths <= window, 0)",
                    "A clip of exactly window steps holds one frame, not 0.",
                ),
            ),
        ],
        edge_cases=[
            {
                "lengths": torch.tensor([0, 399, 400, 559, 560, 4000]),
                "window": 400,
                "hop": 160,
            },
            {"lengths": torch.tensor([1600]), "window": 400, "hop": 160},
        ],
        # Whole numbers count as well in a float dtype.
        allow=lambda got, want, *_: (
            want.to(got.dtype) if got.is_floating_point() else want
        ),
    ),
    Exercise(
        pixel_mask,
        "Tuples compare by their first item. And each image ends on both axes.",
        _sizes,
        gaps=[
            Gap(
                "len(sizes), ___, dtype",
                Wrong(
                    "*max(sizes)",
                    "max(sizes) is the size of the tallest image, which need not be "
                    "the widest.",
                ),
                Wrong(
                    "max(widths), max(heights)",
                    "The shape is (batch, height, width), so the height comes first.",
                ),
            ),
            Gap(
                "strict=True): ___",
                Wrong(
                    "image[:height] = True",
                    "Marking whole rows makes the padding to the right of an image "
                    "real.",
                ),
                Wrong(
                    "image[: height + 1, : width + 1] = True",
                    "A slice already stops before its end, so adding 1 marks one row "
                    "and one column too many.",
                ),
                Wrong(
                    "image[:height] = image[:, :width] = True",
                    "A pixel is real only if it is inside both the height and the "
                    "width.",
                ),
            ),
        ],
        typed_only=[Gap("return ___", Wrong("~mask", INVERTED_MASK))],
        edge_cases=[{"sizes": [(12, 10)]}],
        run=call_for_a_tensor,
    ),
]
