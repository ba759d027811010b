"""Exercises for chapter 18, "Check your training script"."""

import random

import torch

from padwise.teaching.exercises._exercise import Case, Exercise
from padwise.teaching.exercises._gaps import Gap
from padwise.teaching.exercises._mistakes import like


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


def _count(cells: torch.Tensor) -> int:
    return int(cells.sum())


EXERCISES = [
    Exercise(
        count_pad_labels,
        "Make one tensor that is true on labels, and one that is true on pads.",
        _labelled,
        [
            like(
                "You treat 0 as no label, but 0 is a real class. -100 is no label.",
                lambda y, mask: _count((y > 0) & (mask == 0)),
                lambda y, mask: _count((y != 0) & (mask == 0)),
            ),
            like(
                "You count the pads that hold -100. Those are the harmless ones.",
                lambda y, mask: _count((y == -100) & (mask == 0)),
                lambda y, mask: _count((y <= 0) & (mask == 0)),
            ),
            like(
                "You count the labels on real cells. The mask is 0 on a pad.",
                lambda y, mask: _count((y != -100) & (mask == 1)),
            ),
            like(
                "You count cells that meet either condition. A cell must meet both.",
                lambda y, mask: _count((y != -100) | (mask == 0)),
                lambda y, mask: _count((y != -100) | (mask == 1)),
            ),
            like(
                "You count every pad, also those that hold -100.",
                lambda y, mask: _count(mask == 0),
            ),
        ],
        gaps=[
            Gap("is_label = ___", "labels > 0", "labels != 0", "labels <= 0"),
            Gap(
                "on_pads = ___",
                "is_label & (mask == 1)",
                "is_label | (mask == 1)",
                "mask == 0",
            ),
        ],
    ),
    Exercise(
        cut_prompt,
        "First find how many tokens the answer leaves for the prompt.",
        _exchange,
        [
            like(
                "You cut the end of the sample, and that is where the answer is.",
                lambda prompt, answer, limit: (prompt + answer)[:limit],
            ),
            like(
                "You leave no room for the answer. Take its length from the limit.",
                lambda prompt, answer, limit: prompt[:limit] + answer,
                lambda prompt, answer, limit: prompt[: limit - 1] + answer,
                lambda prompt, answer, limit: prompt[: limit + len(answer)] + answer,
            ),
            like(
                "You take the prompt's length from the limit. Take the answer's.",
                lambda prompt, answer, limit: prompt[: limit - len(prompt)] + answer,
            ),
            like(
                "You keep the end of the prompt. The task keeps its start.",
                lambda prompt, answer, limit: (prompt + answer)[-limit:],
                lambda prompt, answer, limit: prompt[limit - len(answer) :] + answer,
                lambda prompt, answer, limit: prompt[len(answer) - limit :] + answer,
            ),
            like(
                "A slice that ends at -n drops n tokens. You need to keep that many.",
                lambda prompt, answer, limit: prompt[: len(answer) - limit] + answer,
            ),
        ],
        gaps=[
            Gap(
                "room = ___",
                "limit - len(prompt)",
                "limit - 1",
                right=["max(limit - len(answer), 0)"],
            ),
            Gap("kept = ___", "prompt[room:]", "prompt[-room:]", "prompt[:-room]"),
        ],
    ),
]
