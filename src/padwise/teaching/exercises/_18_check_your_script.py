"""Exercises for chapter 18, "Check your training script"."""

import random

import torch

from padwise.teaching.exercises._exercise import Case, Exercise
from padwise.teaching.exercises._gaps import Gap, Wrong
from padwise.teaching.exercises._mistakes import ZERO_IS_A_LABEL


def count_pad_labels(labels: torch.Tensor, mask: torch.Tensor) -> int:
    is_label = labels != -100
    on_pads = is_label & (mask == 0)
    return int(on_pads.sum())


def cut_prompt(prompt: list[int], answer: list[int], limit: int) -> list[int]:
    room = limit - len(answer)
    kept = prompt[:room]
    return kept + answer


def _labelled(rng: random.Random, size: int) -> Case:
    width = rng.randint(2, size + 3)
    lengths = [width, *(rng.randint(1, width) for _ in range(rng.randint(1, size + 1)))]
    labels = [rng.choices([-100, 0, 0, 1, 2], k=width) for _ in lengths]
    mask = [[1] * n + [0] * (width - n) for n in lengths]
    return {"labels": torch.tensor(labels), "mask": torch.tensor(mask)}


def _exchange(rng: random.Random, size: int) -> Case:
    answer = list(range(70, 70 + rng.randint(1, size + 1)))
    return {
        "prompt": list(range(1, 1 + rng.randint(1, 2 * size + 3))),
        "answer": answer,
        "limit": len(answer) + rng.randint(0, size + 3),
    }


EXERCISES = [
    Exercise(
        count_pad_labels,
        "Make one tensor that is true on labels, and one that is true on pads.",
        _labelled,
        gaps=[
            Gap(
                "is_label = ___",
                Wrong("labels > 0", ZERO_IS_A_LABEL),
                Wrong(
                    "labels != 0",
                    "0 is a real label, and -100 is the one that the loss skips.",
                ),
                Wrong(
                    "labels <= 0",
                    "Numbers up to 0 include -100, which the loss skips, and leave out "
                    "the labels above 0.",
                ),
            ),
            Gap(
                "on_pads = ___",
                Wrong(
                    "is_label & (mask == 1)",
                    "The mask is 1 on real cells. The pads are where it is 0.",
                ),
                Wrong(
                    "is_label | (mask == 1)",
                    "A cell must be both a label and a pad, but | asks for only one of "
                    "two things.",
                ),
                Wrong(
                    "mask == 0",
                    "Counting every pad includes the harmless ones, which hold -100.",
                ),
            ),
        ],
    ),
    Exercise(
        cut_prompt,
        "First find how many tokens the answer leaves for the prompt.",
        _exchange,
        gaps=[
            Gap(
                "room = ___",
                Wrong(
                    "limit - len(prompt)",
                    "The room for the prompt is what the answer leaves, so it does not "
                    "depend on the prompt's length.",
                ),
                Wrong("limit - 1", "The answer can need more than one place."),
                right=["max(limit - len(answer), 0)"],
            ),
            Gap(
                "kept = ___",
                Wrong(
                    "prompt[room:]",
                    "A slice that starts at room drops the start of the prompt, which "
                    "is the part to keep.",
                ),
                Wrong(
                    "prompt[-room:]",
                    "A slice from the end keeps the end of the prompt. The task keeps "
                    "its start.",
                ),
                Wrong(
                    "prompt[:-room]",
                    "A slice that ends at -room drops that many ids. It should keep "
                    "that many.",
                ),
            ),
        ],
        typed_only=[
            Gap(
                "return ___",
                Wrong(
                    "(prompt + answer)[:limit]",
                    "Cutting the end of the whole sample cuts the answer.",
                ),
            )
        ],
        edge_cases=[{"prompt": [7, 0, 7, 5, 3], "answer": [5, 0, 5], "limit": 7}],
    ),
]
