"""Exercises for chapter 11, "Packing"."""

import random

import torch

from padwise.teaching.exercises._cases import random_lengths
from padwise.teaching.exercises._compare import call_for_a_tensor, same
from padwise.teaching.exercises._exercise import Case, Exercise, Remark
from padwise.teaching.exercises._gaps import Gap, Wrong


def make_offsets(lengths: list[int]) -> list[int]:
    return [sum(lengths[:i]) for i in range(len(lengths) + 1)]


def block_mask(lengths: list[int]) -> torch.Tensor:
    blocks = [torch.ones(n, n, dtype=torch.bool).tril() for n in lengths]
    return torch.block_diag(*blocks)


def _lengths(rng: random.Random, size: int) -> Case:
    return {"lengths": random_lengths(rng, min(size, 6), 3)}


EXERCISES = [
    Exercise(
        make_offsets,
        "Offset i is the total length of the samples before sample i.",
        lambda rng, size: {"lengths": random_lengths(rng, size)},
        gaps=[
            Gap(
                "return [___ for",
                Wrong(
                    "sum(lengths[: i + 1])",
                    "A total that includes sample i is where it ends, not where it "
                    "starts.",
                ),
                Wrong(
                    "[0, *lengths][i]",
                    "An offset is the total of all the earlier lengths, not one "
                    "length.",
                ),
                Wrong(
                    "max(lengths) * i",
                    "Giving every sample the same width counts pads, and a packed row "
                    "has none.",
                ),
            ),
            Gap(
                "for i in ___]",
                Wrong(
                    "range(len(lengths))",
                    "The last offset is needed too. It says where the last sample "
                    "ends.",
                ),
                Wrong(
                    "range(1, len(lengths) + 1)",
                    "The first offset is needed too. It says where the first sample "
                    "starts.",
                ),
                Wrong(
                    "range(1, len(lengths))",
                    "The first and the last offset are needed too. They are the two "
                    "ends of the row.",
                ),
            ),
        ],
        edge_cases=[{"lengths": [300, 0, 40000, 2]}, {"lengths": [512000]}],
        exact_types=True,
    ),
    Exercise(
        block_mask,
        "Each sample needs a triangle of its own. torch.block_diag lays them out.",
        _lengths,
        gaps=[
            Gap(
                "blocks = [___ for",
                Wrong(
                    "torch.ones(n, n, dtype=torch.bool)",
                    "A full square lets a token read later tokens. Each block must be "
                    "a triangle.",
                ),
                Wrong(
                    "torch.triu(torch.ones(n, n, dtype=torch.bool))",
                    "An upper triangle faces the later tokens. A token reads the "
                    "earlier ones.",
                ),
                Wrong(
                    "torch.ones(n, n, dtype=torch.bool).tril(-1)",
                    "A triangle without its diagonal does not let a token read itself.",
                ),
            ),
            Gap(
                "return ___",
                Wrong(
                    "~torch.block_diag(*blocks)",
                    "An inverted mask is True where a token may not read.",
                ),
                Wrong(
                    "torch.ones(sum(lengths), sum(lengths)).bool().tril()",
                    "One triangle for the whole row lets a token read the samples "
                    "before its own.",
                ),
                right=["torch.block_diag(*blocks).tril()"],
            ),
        ],
        typed_only=[
            Gap(
                "return ___",
                Wrong(
                    "torch.block_diag(*blocks).float()",
                    "Attention adds a mask of floats to the scores, so a 0 hides "
                    "nothing. It needs True and False.",
                ),
            )
        ],
        edge_cases=[{"lengths": [n]} for n in (1, 2, 12)],
        remarks=[
            Remark(
                "Call .bool() on your mask before you use it: PyTorch's attention "
                "refuses a mask of integers.",
                lambda got, want, _: (
                    got.dtype != torch.bool
                    and not got.is_floating_point()
                    and same(got, want)
                ),
            ),
        ],
        run=call_for_a_tensor,
        exact_types=True,
    ),
]
