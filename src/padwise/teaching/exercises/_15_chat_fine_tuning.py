"""Exercises for chapter 15, "Chat fine-tuning"."""

import random

import torch

from padwise import pad
from padwise.teaching.exercises._exercise import Case, Exercise
from padwise.teaching.exercises._gaps import Gap, Wrong
from padwise.teaching.exercises._mistakes import MODEL_SHIFTS, ZERO_IS_A_LABEL


def label_turns(turns: list[tuple[str, list[int]]], end: int) -> list[int]:
    labels = []
    for role, ids in turns:
        if role == "assistant":
            labels += [-100, *ids, end]
        else:
            labels += [-100] * (len(ids) + 2)
    return labels


def eval_loss(losses: list[torch.Tensor], labels: list[torch.Tensor]) -> float:
    total = sum(batch.sum() for batch in losses)
    count = sum((batch != -100).sum() for batch in labels)
    return float(total / count)


def _chat(rng: random.Random, size: int) -> Case:
    roles = ["system"] * (size > 1 and rng.random() < 0.6)
    roles += ["user", "assistant"] * rng.randint(1, min(size, 3))
    turns = [(r, rng.choices([0, 3, 5, 7], k=rng.randint(1, size))) for r in roles]
    return {"turns": turns, "end": rng.choice([2, 9]) if size > 2 else 2}


def _scored_batches(rng: random.Random, size: int) -> Case:
    def row() -> list[int]:
        prompt = [-100] * rng.randint(0, min(size, 2))
        return prompt + rng.choices([0, 3, 5], k=rng.randint(1, size + 1))

    def score(label: int) -> float:
        choices = [1.0, 2.0, 4.0, 5.5] + [0.0] * (size > 3)
        return 0.0 if label == -100 else rng.choice(choices)

    counts = [rng.randint(1, min(size, 3)) for _ in range(2 + (size > 3))]
    labels = [pad([row() for _ in range(n)], value=-100).values for n in counts]
    losses = [
        torch.tensor([[score(label) for label in row] for row in batch.tolist()])
        for batch in labels
    ]
    return {"losses": losses, "labels": labels}


EXERCISES = [
    Exercise(
        label_turns,
        "Each turn has len(ids) + 2 labels. Which of them does the assistant write?",
        _chat,
        gaps=[
            Gap(
                "if ___:",
                Wrong(
                    'role != "user"',
                    "Choosing every turn but the user's includes the system's. Only "
                    "the assistant's turns are learned.",
                ),
                Wrong(
                    'role != "system"',
                    "Choosing every turn but the system's includes the user's. Only "
                    "the assistant's turns are learned.",
                ),
                Wrong(
                    'role == "user"',
                    "The model learns the assistant's turns, not the user's.",
                ),
            ),
            Gap(
                '"assistant": labels += ___',
                Wrong(
                    "[-100, *ids, -100]",
                    "With no label on the end of a turn, the model never learns to "
                    "stop.",
                ),
                Wrong("[*ids, end, -100]", MODEL_SHIFTS),
                Wrong(
                    "[*ids, end]",
                    "A turn's header needs a label too, or the labels are fewer than "
                    "the tokens.",
                ),
            ),
        ],
        edge_cases=[
            {"turns": [("system", [5]), ("user", [3]), ("assistant", [])], "end": 2},
            {"turns": [("user", [5, 0]), ("user", [3]), ("assistant", [7])], "end": 2},
            {"turns": [("user", []), ("assistant", [3]), ("assistant", [7])], "end": 2},
        ],
    ),
    Exercise(
        eval_loss,
        "Add up the losses of all batches, count their labels, and divide only once.",
        _scored_batches,
        gaps=[
            Gap(
                "total = sum(___ for",
                Wrong(
                    "batch.mean()",
                    "A mean inside each batch divides too early. Add up the losses, "
                    "and divide only once.",
                ),
                Wrong(
                    "batch.mean(dim=1).sum()",
                    "A mean inside each row divides too early. Add up the losses, and "
                    "divide only once.",
                ),
            ),
            Gap(
                "count = sum(___ for",
                Wrong(
                    "batch.numel()",
                    "Counting all the cells includes prompts and pads, which have no "
                    "loss.",
                ),
                Wrong(
                    "batch.shape[0]", "The mean is over the labels, not over the rows."
                ),
                Wrong("(batch > 0).sum()", ZERO_IS_A_LABEL),
            ),
        ],
        typed_only=[
            Gap(
                "return ___",
                Wrong(
                    "float(sum(x.sum() / (y != -100).sum() for x, y in zip(losses, "
                    "labels)) / len(losses))",
                    "In a mean of the batches' means, a label in a batch with few "
                    "labels counts for more.",
                ),
            )
        ],
        edge_cases=[
            {
                "losses": [torch.tensor([[1.0, 4.0]]), torch.zeros(1, 2)],
                "labels": [torch.tensor([[3, 5]]), torch.full((1, 2), -100)],
            }
        ],
    ),
]
