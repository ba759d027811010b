"""Exercises for chapter 10, "Bucketing"."""

import random

from padwise.teaching.exercises._cases import random_lengths
from padwise.teaching.exercises._exercise import Case, Exercise
from padwise.teaching.exercises._gaps import Gap, Wrong


def budget_batches(lengths: list[int], max_tokens: int) -> list[list[int]]:
    batches: list[list[int]] = []
    for length in lengths:
        if batches and (len(batches[-1]) + 1) * batches[-1][0] <= max_tokens:
            batches[-1].append(length)
        else:
            batches.append([length])
    return batches


def sort_pools(lengths: list[int], pool_size: int) -> list[int]:
    pools = [lengths[i : i + pool_size] for i in range(0, len(lengths), pool_size)]
    return [length for pool in pools for length in sorted(pool)]


def _budget(rng: random.Random, size: int) -> Case:
    lengths = sorted(random_lengths(rng, size), reverse=True)
    return {"lengths": lengths, "max_tokens": rng.choice([6, 7, 8, 12])}


def _pools(rng: random.Random, size: int) -> Case:
    lengths = random_lengths(rng, size, 9 if size < 6 else 200)
    return {"lengths": lengths, "pool_size": rng.randint(1 if size > 3 else 2, 4)}


_OVERLAP = (
    "Pools that start one apart overlap. Each starts pool_size after the one before."
)

EXERCISES = [
    Exercise(
        budget_batches,
        "A batch's first length is its width. Would one more row still fit?",
        _budget,
        gaps=[
            Gap(
                "batches and ___ <=",
                Wrong(
                    "sum([*batches[-1], length])",
                    "Adding up the lengths leaves out the pads. A batch has rows × "
                    "width cells.",
                ),
                Wrong(
                    "len([*batches[-1], length]) * length",
                    "The newest length is the shortest. A batch's width is its "
                    "longest.",
                ),
                Wrong(
                    "len(batches[-1]) * batches[-1][0]",
                    "Counting the cells without the new row tests a batch that is one "
                    "row too small.",
                ),
            ),
            Gap(
                "[0] ___:",
                Wrong(
                    "< max_tokens",
                    "A batch may fill the budget exactly, and < does not allow that.",
                ),
                Wrong(
                    "> max_tokens",
                    "A row is added when the batch fits the budget, not when it goes "
                    "over.",
                ),
            ),
        ],
        typed_only=[
            Gap(
                "return ___",
                Wrong(
                    "batches[:-1]",
                    "The last batch is part of the result too, even if it is not full.",
                ),
            )
        ],
        edge_cases=[
            {"lengths": [6], "max_tokens": 6},
            {"lengths": [512, 300, 200, 100, 100, 9, 8], "max_tokens": 1024},
        ],
    ),
    Exercise(
        sort_pools,
        "Sort each slice on its own, and check where the range of slices stops.",
        _pools,
        gaps=[
            Gap(
                "for i in ___]",
                Wrong(
                    "range(0, len(lengths) - pool_size + 1, pool_size)",
                    "Keeping only full pools drops the samples of a smaller last one.",
                ),
                Wrong("range(len(lengths))", _OVERLAP),
                Wrong("range(len(lengths) - pool_size + 1)", _OVERLAP),
            ),
            Gap(
                "return ___",
                Wrong(
                    "sorted(length for pool in pools for length in pool)",
                    "Sorting all the lengths together undoes the pools, so every epoch "
                    "would be the same.",
                ),
                Wrong(
                    "[sorted(pool) for pool in pools]",
                    "A list for each pool is not one flat list.",
                ),
                Wrong(
                    "[length for pool in map(set, pools) for length in sorted(pool)]",
                    "A set loses equal lengths, but each one is a sample.",
                ),
            ),
        ],
        typed_only=[
            Gap(
                "in sorted(___)",
                Wrong(
                    "pool, reverse=True",
                    "Each pool is sorted shortest first, not longest first.",
                ),
            )
        ],
    ),
]
