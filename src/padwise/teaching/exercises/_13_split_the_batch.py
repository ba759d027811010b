"""Exercises for chapter 13, "Split the batch"."""

import random

import torch

from padwise import pad
from padwise.teaching.exercises._cases import random_lengths
from padwise.teaching.exercises._exercise import Case, Exercise
from padwise.teaching.exercises._gaps import Gap, Wrong
from padwise.teaching.exercises._mistakes import ZERO_IS_A_LABEL


def split_cells(lengths: list[int], cuts: list[int]) -> int:
    ordered = sorted(lengths, reverse=True)
    edges = [0, *cuts, len(ordered)]
    parts = [ordered[edges[i] : edges[i + 1]] for i in range(len(edges) - 1)]
    return sum(len(part) * max(part) for part in parts)


def part_weights(parts: list[torch.Tensor]) -> list[float]:
    counts = [int((labels[:, 1:] != -100).sum()) for labels in parts]
    return [count / sum(counts) for count in counts]


def _batch_and_cuts(rng: random.Random, size: int) -> Case:
    lengths = random_lengths(rng, size + 1, 9)
    cuts = rng.sample(range(1, len(lengths)), rng.randint(1, min(size, 3)))
    return {"lengths": lengths, "cuts": sorted(cuts)}


def _labelled_parts(rng: random.Random, size: int) -> Case:
    def row() -> list[int]:
        prompt = [-100] * rng.choice([0, 0, 2] if size > 1 else [0])
        return prompt + rng.choices([0, 3, 5, 7], k=rng.randint(2, size + 2))

    counts = [rng.randint(1, min(size, 3)) for _ in range(2 + (size > 3))]
    parts = [pad([row() for _ in range(n)], value=-100).values for n in counts]
    return {"parts": parts}


_ONE_WIDTH = "Each part has its own width, not one width for the whole batch."

EXERCISES = [
    Exercise(
        split_cells,
        "The parts lie between 0, the cuts and the end. Each has rows × width cells.",
        _batch_and_cuts,
        gaps=[
            Gap(
                "ordered = ___",
                Wrong(
                    "sorted(lengths)",
                    "Sorting shortest first makes the cuts fall in other places.",
                ),
                Wrong(
                    "list(reversed(lengths))", "Reversing the batch does not sort it."
                ),
            ),
            Gap(
                "return sum(___ for",
                Wrong(
                    "sum(part)",
                    "Adding up the lengths leaves out the pads. A part has rows × "
                    "width cells.",
                ),
                Wrong("len(part) * max(ordered)", _ONE_WIDTH),
                Wrong("len(part) * ordered[0]", _ONE_WIDTH),
            ),
        ],
        typed_only=[
            Gap(
                "ordered = ___",
                Wrong(
                    "lengths",
                    "The cuts are places in the sorted batch, not in the batch as it "
                    "came.",
                ),
            ),
            Gap(
                "edges = ___",
                Wrong(
                    "[0, *cuts]",
                    "The last part counts too. It runs from the last cut to the end.",
                ),
            ),
        ],
        edge_cases=[{"lengths": [30, 512, 7, 200, 31, 480], "cuts": []}],
    ),
    Exercise(
        part_weights,
        "Which labels does the model's loss use? Nothing predicts a row's first token.",
        _labelled_parts,
        gaps=[
            Gap(
                "int((___ !=",
                Wrong(
                    "labels",
                    "Each row's first label does not count, because the shift drops "
                    "it.",
                ),
                Wrong(
                    "labels[:, :-1]",
                    "The shift drops the first column of labels, not the last.",
                ),
                Wrong(
                    "labels[1:]",
                    "The shift drops the first column of labels, not the first row.",
                ),
            ),
            Gap(
                "count / ___ for",
                Wrong(
                    "len(counts)",
                    "Dividing by the number of parts gives weights that do not add up "
                    "to 1.",
                ),
                Wrong(
                    "max(counts)",
                    "Dividing by the largest count gives weights that do not add up to "
                    "1.",
                ),
            ),
        ],
        typed_only=[
            Gap("1:] ___)", Wrong("> 0", ZERO_IS_A_LABEL)),
            Gap(
                "counts = [___ for",
                Wrong(
                    "len(labels)",
                    "This loss is a mean over labels, so weights by rows do not fit "
                    "it.",
                ),
            ),
        ],
    ),
]
