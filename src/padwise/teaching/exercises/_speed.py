"""Exercises for the chapters on bucketing, on packing, and on measuring."""

import random

import torch

from padwise.teaching.exercises._checker import Case, Exercise, same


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


def make_offsets(lengths: list[int]) -> list[int]:
    return [sum(lengths[:i]) for i in range(len(lengths) + 1)]


def block_mask(lengths: list[int]) -> torch.Tensor:
    blocks = [torch.ones(n, n, dtype=torch.bool).tril() for n in lengths]
    return torch.block_diag(*blocks)


def count_widths(widths: list[int], multiple: int) -> int:
    return len({(width + multiple - 1) // multiple for width in widths})


def throughput(masks: list[torch.Tensor], seconds: list[float]) -> float:
    return sum(int(mask.sum()) for mask in masks[1:]) / sum(seconds[1:])


def _lengths(rng: random.Random, size: int, most: int = 6) -> list[int]:
    return [rng.randint(1, most) for _ in range(size + 1)]


def _budget(rng: random.Random, size: int) -> Case:
    lengths = sorted(_lengths(rng, size), reverse=True)
    return {"lengths": lengths, "max_tokens": rng.choice([6, 8, 12])}


def _steps(rng: random.Random, size: int) -> Case:
    masks = [torch.arange(3)[None] < n for n in _lengths(rng, size, 3)]
    return {
        "masks": masks,
        "seconds": [9.0] + [rng.choice([0.5, 2.0]) for _ in masks[1:]],
    }


EXERCISES = [
    Exercise(
        budget_batches,
        "A batch's first length is its width. Would one more row still fit?",
        _budget,
        {
            "A batch is over the budget. Count its padding too: rows × width.": (
                lambda got, want, ns, limit: any(len(b) * max(b) > limit for b in got)
            ),
            "Some samples are in no batch. Is the last batch lost?": (
                lambda got, want, ns, limit: sum(map(len, got)) < len(ns)
            ),
            "You close a batch early. Each has its own width, and can fit exactly.": (
                lambda got, want, *_: sum(got, []) == sum(want, [])
            ),
        },
    ),
    Exercise(
        sort_pools,
        "Sort each slice on its own, and check where the range of slices stops.",
        lambda rng, size: {
            "lengths": _lengths(rng, size, 9),
            "pool_size": rng.randint(2, 3),
        },
        {
            "You drop the last pool when it is not full.": (
                lambda got, want, *_: set(got) <= set(want) and len(got) < len(want)
            ),
            "You sort across the pools, so every epoch would be the same.": (
                lambda got, want, *_: got == sorted(want)
            ),
        },
    ),
    Exercise(
        make_offsets,
        "Offset i is the total length of the samples before sample i.",
        lambda rng, size: {"lengths": _lengths(rng, size)},
        {
            "The numbers are right. Return them as a list, with .tolist().": (
                lambda got, want, _: got.tolist() == want
            ),
            "Your offsets lack the first one, 0.": lambda got, want, _: got == want[1:],
            "Your offsets lack the last one, where the last sample ends.": (
                lambda got, want, _: got == want[:-1]
            ),
        },
    ),
    Exercise(
        block_mask,
        "Each sample needs a triangle of its own. torch.block_diag lays them out.",
        lambda rng, size: {"lengths": _lengths(rng, size, 3)},
        {
            "A token can read a later token. Each block must be a triangle.": (
                lambda got, *_: got.triu(1).any()
            ),
            "A token can read the samples before its own.": (
                lambda got, want, _: (got & ~want).any()
            ),
        },
    ),
    Exercise(
        count_widths,
        "Round each width up, and put the results in a set.",
        lambda rng, size: {
            "widths": _lengths(rng, size, 20),
            "multiple": rng.choice([4, 8]),
        },
        {
            "You count every batch, but a width is compiled only once.": (
                lambda got, want, widths, m: (
                    got == len(widths) > len({w // m for w in widths})
                )
            ),
            "You round down, or round up a width that is already a multiple.": (
                lambda got, want, widths, m: got == len({w // m for w in widths})
            ),
        },
    ),
    Exercise(
        throughput,
        "Which cells are work that you wanted done? And which step is not typical?",
        _steps,
        {
            "You include the first step, which pays for warming up.": (
                lambda got, want, masks, times: any(
                    same(got, sum(map(count, masks)) / sum(times))
                    for count in (torch.numel, lambda mask: int(mask.sum()))
                )
            ),
            "You count pad cells, which makes padding look fast.": (
                lambda got, want, masks, times: same(
                    got, 3 * len(masks[1:]) / sum(times[1:])
                )
            ),
        },
    ),
]
