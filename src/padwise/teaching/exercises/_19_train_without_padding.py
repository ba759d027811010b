"""Exercises for chapter 19, "Train without padding"."""

import random

import torch

from padwise.teaching.exercises._cases import random_lengths
from padwise.teaching.exercises._exercise import Case, Exercise
from padwise.teaching.exercises._gaps import Gap, Wrong


def first_tokens(hidden: torch.Tensor, lengths: list[int]) -> torch.Tensor:
    parts = hidden.split(lengths)
    vectors = [part[0] for part in parts]
    return torch.stack(vectors)


def score_samples(
    log_probs: torch.Tensor, ids: torch.Tensor, lengths: list[int]
) -> torch.Tensor:
    before = log_probs.roll(1, dims=0)
    chosen = before.gather(1, ids[:, None])
    parts = chosen.split(lengths)
    return torch.stack([part[1:].sum() for part in parts])


def _hidden(rng: random.Random, size: int) -> Case:
    lengths = random_lengths(rng, min(size, 4), size + 2)
    numbers = rng.sample(range(100), 2 * sum(lengths))
    return {"hidden": torch.tensor(numbers).float().view(-1, 2), "lengths": lengths}


def _scored(rng: random.Random, size: int) -> Case:
    lengths = [1 + n for n in random_lengths(rng, min(size, 4), size + 1)]
    rows = [rng.sample(range(-9, 0), 3) for _ in range(sum(lengths))]
    ids = torch.tensor([rng.randrange(3) for _ in rows])
    return {"log_probs": torch.tensor(rows).float(), "ids": ids, "lengths": lengths}


_ONE_SIZE = "Parts of one size do not fit samples that differ in length."

EXERCISES = [
    Exercise(
        first_tokens,
        "Cut the row into one part for each sample. Tensor.split takes the lengths.",
        _hidden,
        gaps=[
            Gap(
                "parts = ___",
                Wrong("hidden.chunk(len(lengths))", _ONE_SIZE),
                Wrong("hidden.split(max(lengths))", _ONE_SIZE),
            ),
            Gap(
                "vectors = [___ for",
                Wrong(
                    "part[-1]",
                    "The task asks for each sample's first token, not its last.",
                ),
                Wrong(
                    "part.mean(0)",
                    "The task asks for each sample's first token, not its mean.",
                ),
                Wrong(
                    "hidden[0]",
                    "The row's first token belongs to the first sample. Each sample "
                    "has its own.",
                ),
            ),
        ],
        edge_cases=[
            {
                "hidden": torch.tensor(
                    [[0.0, 0.0], [-1.5, 2.0], [0.5, 3.0], [-1.5, 2.0]]
                ),
                "lengths": [1, 2, 1],
            }
        ],
    ),
    Exercise(
        score_samples,
        "Which row of log_probs does each sample's first token get after the shift?",
        _scored,
        gaps=[
            Gap(
                "before = ___",
                Wrong(
                    "log_probs",
                    "A token's score is in the row before it, not in its own row.",
                ),
                Wrong(
                    "log_probs.roll(-1, dims=0)",
                    "A token's score is in the row before it, not in the row after it.",
                ),
                Wrong(
                    "log_probs.roll(-1, dims=1)",
                    "Axis 1 is the vocabulary. The tokens of the row lie along axis 0.",
                ),
            ),
            Gap(
                "stack([___.sum()",
                Wrong(
                    "part",
                    "A sample's first token has no score, because the row before it "
                    "belongs to another sample.",
                ),
                Wrong(
                    "part[:-1]",
                    "The token with no score is a sample's first, not its last.",
                ),
                Wrong(
                    "part[1:-1]",
                    "A sample's last token has a score too. Only the first has none.",
                ),
            ),
        ],
    ),
]
