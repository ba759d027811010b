"""Exercises for chapter 1, "The stack error"."""

import random
from typing import Any

import torch

from padwise import pad
from padwise.teaching.exercises._cases import id_tensors
from padwise.teaching.exercises._exercise import Case, Exercise
from padwise.teaching.exercises._gaps import Gap, Wrong
from padwise.teaching.exercises._mistakes import FLOAT_IDS, TIME_FIRST


def failing_batches(lengths: list[int], batch_size: int) -> list[int]:
    batches = [lengths[i : i + batch_size] for i in range(0, len(lengths), batch_size)]
    return [number for number, batch in enumerate(batches) if len(set(batch)) > 1]


def ragged_fields(samples: list[dict]) -> list[str]:
    return [key for key in samples[0] if len({s[key].shape for s in samples}) > 1]


def collate_ids(samples: list[torch.Tensor]) -> torch.Tensor:
    return torch.nn.utils.rnn.pad_sequence(samples, batch_first=True)


def _lengths(rng: random.Random, size: int) -> Case:
    lengths = [rng.choice([4, 4, 4, 7, 512]) for _ in range(size + 1)]
    return {"lengths": lengths, "batch_size": rng.randint(1, 4)}


def _in_any_order(function: Any, lengths: list[int], batch_size: int) -> Any:
    """The task names no order, so a set or an unsorted list is right too."""
    result = function(lengths, batch_size)
    if isinstance(result, set | list) and all(type(n) is int for n in result):
        return sorted(result)
    return result


def _samples(rng: random.Random, size: int) -> Case:
    def sample() -> dict[str, torch.Tensor]:
        a, b, c = (rng.choice([1, 1, 1, 2]) for _ in range(3))
        return {
            "text": torch.full((a,), rng.randint(0, 9)),
            "image": torch.full((b, c), rng.randint(0, 9)),
            **({"label": torch.tensor(rng.randint(0, 9))} if size > 3 else {}),
        }

    return {"samples": [sample() for _ in range(2 + size // 4)]}


def _images(*shapes: tuple[int, ...]) -> Case:
    return {"samples": [{"image": torch.ones(shape).long()} for shape in shapes]}


_OTHER_ORDER = "The keys stay in the dict's order. They are not sorted or reversed."
_TWO_SAMPLES = "Comparing only two samples misses a third one that differs."

EXERCISES = [
    Exercise(
        failing_batches,
        "Slice the lengths into batches. A batch fails when the set of its lengths has "
        "more than one member.",
        _lengths,
        gaps=[
            Gap(
                "batch in ___ if",
                Wrong(
                    "enumerate(batches, 1)",
                    "Counting from 1 makes each number too high. The first batch is 0.",
                ),
                Wrong(
                    "zip(range(0, len(lengths), batch_size), batches)",
                    "The position of a batch's first sample is not the batch's number.",
                ),
                Wrong(
                    "enumerate(batches[: len(lengths) // batch_size])",
                    "Skipping a smaller last batch is wrong. The loader collates it "
                    "too.",
                ),
            ),
            Gap(
                "if ___]",
                Wrong(
                    "batch[0] != batch[-1]",
                    "Comparing only a batch's ends misses a sample in its middle.",
                ),
                Wrong(
                    "min(lengths) != max(lengths)",
                    "Comparing all the lengths is too strict. Only those in one batch "
                    "must be equal.",
                ),
                Wrong(
                    "min(batch) == max(batch)",
                    "A batch of equal lengths is one that works, not one that fails.",
                ),
            ),
        ],
        edge_cases=[
            {"lengths": [4, 3, 5], "batch_size": 3},
            {"lengths": [4, 7, 4], "batch_size": 3},
            {"lengths": [4, 4, 7, 7], "batch_size": 2},
            {"lengths": [4], "batch_size": 2},
        ],
        run=_in_any_order,
    ),
    Exercise(
        ragged_fields,
        "For each key, collect the shapes in a set.",
        _samples,
        gaps=[
            Gap(
                "key in ___ if",
                Wrong("sorted(samples[0])", _OTHER_ORDER),
                Wrong("reversed(samples[0])", _OTHER_ORDER),
                right=["list(samples[-1].keys())"],
            ),
            Gap(
                "len({___ for",
                Wrong(
                    "s[key].size(0)",
                    "The first axis is not enough. The whole shape must match.",
                ),
                Wrong(
                    "s[key].size(-1)",
                    "The last axis is not enough. The whole shape must match.",
                ),
                Wrong(
                    "s[key].numel()",
                    "The number of cells is not enough. The whole shape must match.",
                ),
            ),
            Gap(
                "for s in ___}",
                Wrong("samples[:2]", _TWO_SAMPLES),
                Wrong("(samples[0], samples[-1])", _TWO_SAMPLES),
            ),
        ],
        edge_cases=[
            _images((1, 2), (2, 1)),
            _images((2, 1), (2, 1, 1)),
            _images((1,), (2,), (1,)),
            _images((1,), (1,), (2,)),
            _images((2,)),
        ],
    ),
    Exercise(
        collate_ids,
        "Grow the short samples rather than shrink the long ones. PyTorch has a "
        "function for it, torch.nn.utils.rnn.pad_sequence.",
        lambda rng, size: {"samples": id_tensors(rng, size)},
        gaps=[
            Gap(
                "pad_sequence(___,",
                Wrong(
                    "[x[: len(samples[0])] for x in samples]",
                    "Cutting to the first sample's length loses ids of the longer "
                    "samples.",
                ),
                Wrong(
                    "sorted(samples, key=len)",
                    "Sorting changes the order of the samples, so their labels no "
                    "longer match.",
                ),
                Wrong(
                    "[x[: min(map(len, samples))] for x in samples]",
                    "Cutting to the shortest length loses ids of the longer samples.",
                ),
            ),
            Gap(
                "(samples, ___)",
                Wrong("padding_value=0", TIME_FIRST),
                Wrong(
                    'batch_first=True, padding_side="left"',
                    "The task asks for the padding on the right, not on the left.",
                ),
                Wrong(
                    "batch_first=True, padding_value=-100",
                    "The task asks for the pad value 0, not -100.",
                ),
            ),
        ],
        typed_only=[
            Gap(
                "return ___",
                Wrong(
                    "torch.nn.utils.rnn.pad_sequence(samples, "
                    "batch_first=True).float()",
                    FLOAT_IDS,
                ),
            )
        ],
        mask=lambda samples: pad(samples).mask,
    ),
]
