"""Exercises for chapter 2, "A zero-pad collate_fn"."""

import random
from typing import Any

import torch
from torch.nn.utils.rnn import pad_sequence

from padwise import pad
from padwise.teaching.exercises._cases import (
    float_tensors,
    id_tensors,
    padded,
)
from padwise.teaching.exercises._compare import same
from padwise.teaching.exercises._exercise import Case, Exercise, Remark
from padwise.teaching.exercises._gaps import Gap, Wrong
from padwise.teaching.exercises._mistakes import (
    ASSUMES_RIGHT,
    FLOAT_IDS,
    HIDES_REAL_CELLS,
    INVERTED_MASK,
    MASK_BY_VALUE,
    TIME_FIRST,
)


def pad_left(sequences: list[torch.Tensor]) -> tuple:
    lengths = torch.tensor([len(x) for x in sequences])
    width = int(lengths.max())
    rows = [torch.cat([x.new_zeros(width - len(x)), x]) for x in sequences]
    return torch.stack(rows), torch.arange(width) >= width - lengths[:, None]


def row_means(values: torch.Tensor, mask: torch.Tensor) -> torch.Tensor:
    return values.masked_fill(~mask, 0).sum(dim=1) / mask.sum(dim=1).clamp(min=1)


def collate_with_mask(sequences: list[torch.Tensor]) -> dict:
    ids = pad_sequence(sequences, batch_first=True)
    lengths = torch.tensor([len(x) for x in sequences])
    return {"ids": ids, "mask": torch.arange(ids.shape[1]) < lengths[:, None]}


def _ids_or_floats(rng: random.Random, size: int) -> Case:
    return {"sequences": rng.choice([id_tensors, float_tensors])(rng, size)}


def _padded(rng: random.Random, size: int) -> Case:
    offset = rng.choice([0, 0, -5, 100_000]) if size > 2 else 0
    rows = [x + offset for x in float_tensors(rng, size)]
    if size > 2 and rng.random() < 0.5:
        rows.insert(rng.randint(0, len(rows)), torch.zeros(0))
    batch = padded(rng, rows, [0, 0, -1, 7, -100])
    return {"values": batch.values, "mask": batch.mask}


def _any_padding(got: Any, want: dict, sequences: list[torch.Tensor]) -> dict:
    """The task names no side and no pad value."""
    left = pad(sequences, side="left")
    if same(got["mask"], left.mask) and same(got["ids"] * left.mask, left.values):
        want = {"ids": left.values, "mask": left.mask}
    return {**want, "ids": want["ids"].where(want["mask"], got["ids"].long())}


def _its_pad_as_an_id(got: Any, sequences: list[torch.Tensor]) -> Case | None:
    """No id is negative, but any other pad value can be a real id."""
    value = int(got["ids"][got["mask"] == 0][0])
    rows = [torch.tensor([value]), torch.tensor([5, 7])]
    return {"sequences": rows} if value >= 0 else None


EXERCISES = [
    Exercise(
        pad_left,
        "Put the zeros first in torch.cat. A cell is real when its column number is at "
        "least the width minus the row's length.",
        _ids_or_floats,
        gaps=[
            Gap(
                "torch.cat(___) for",
                Wrong(
                    "[x, torch.zeros(width - len(x), dtype=x.dtype)]",
                    "Zeros that come after a sample pad it on the right, not on the "
                    "left.",
                ),
                Wrong("[torch.zeros(width - len(x)), x]", FLOAT_IDS),
                Wrong(
                    "[x, torch.zeros(width - len(x))]",
                    "Zeros after a sample pad it on the right. And torch.zeros with no "
                    "dtype turns ids into floats.",
                ),
            ),
            Gap(
                "stack(rows), ___",
                Wrong(
                    "torch.arange(width) > width - lengths[:, None]",
                    "A row's first real cell is at the width minus its length, and > "
                    "leaves that cell out.",
                ),
                Wrong(
                    "torch.arange(width) < lengths[:, None]",
                    "A mask that is True on each row's first cells is for padding on "
                    "the right.",
                ),
                Wrong("torch.stack(rows) != 0", MASK_BY_VALUE),
            ),
        ],
        typed_only=[
            Gap(
                "stack(rows), ___",
                Wrong("torch.arange(width) < width - lengths[:, None]", INVERTED_MASK),
            )
        ],
        edge_cases=[
            {"sequences": [torch.tensor(row, dtype=dtype) for row in (first, [3])]}
            for first, dtype in [
                ([-1, -100, 1], torch.float32),  # none of them marks a pad
                ([1e100, 0.5], torch.float64),
                ([5, 7], torch.int32),
            ]
        ],
        remarks=[
            Remark(
                "One limit: your values can change their dtype, such as from int32 to "
                "int64. x.new_zeros keeps it.",
                lambda got, want, _: same(got, want) and got[0].dtype != want[0].dtype,
            ),
        ],
        mask=lambda sequences: pad(sequences, side="left").mask,
    ),
    Exercise(
        row_means,
        "Set the pad cells to 0, sum each row, and divide by its number of real cells. "
        "clamp(min=1) keeps that number above zero.",
        _padded,
        gaps=[
            Gap(
                "return ___.sum",
                Wrong(
                    "values",
                    "A sum of the whole row includes the pads, and the pad value is "
                    "not always 0.",
                ),
                Wrong("values.masked_fill(mask, 0)", HIDES_REAL_CELLS),
                Wrong(
                    "(values * mask).clamp(min=0)",
                    "Clamping the values at 0 loses the real ones that are negative.",
                ),
            ),
            Gap(
                "/ ___",
                Wrong(
                    "mask.sum(dim=1)",
                    "A row with no real cells has a count of 0. Divide by at least 1.",
                ),
                Wrong(
                    "mask.shape[1]",
                    "Dividing by the width counts the pads. Each row has its own "
                    "length.",
                ),
                Wrong(
                    "(values * mask != 0).sum(dim=1).clamp(min=1)",
                    "Counting the values that are not 0 misses a real 0. Count with "
                    "the mask.",
                ),
            ),
        ],
        typed_only=[
            Gap(
                "masked_fill(___,",
                Wrong("~mask.sort(descending=True).values", ASSUMES_RIGHT),
            ),
        ],
    ),
    Exercise(
        collate_with_mask,
        "Look at the dtype of torch.zeros, and at what the mask is computed from.",
        lambda rng, size: {"sequences": id_tensors(rng, size)},
        gaps=[
            Gap(
                "ids = ___",
                Wrong(
                    "torch.stack([torch.cat([x, torch.zeros(max(map(len, sequences)) - "
                    "len(x))]) for x in sequences])",
                    FLOAT_IDS,
                ),
                Wrong("pad_sequence(sequences)", TIME_FIRST),
                right=["pad_sequence(sequences, batch_first=True, padding_value=-1)"],
            ),
            Gap(
                '"mask": ___}',
                Wrong(
                    "ids != 0",
                    "A real id can be 0, and a mask that hides every 0 hides that id "
                    "too.",
                ),
                Wrong(
                    "ids != -1",
                    "This mask is True on the pads too. A test of the values finds "
                    "the pads only if it looks for the pad value that was used.",
                ),
                Wrong(
                    "torch.arange(ids.shape[1]) <= lengths[:, None]",
                    "Positions start at 0, so <= makes the mask one cell too long.",
                ),
            ),
        ],
        typed_only=[
            Gap(
                "batch_first=___)",
                Wrong(
                    'True, padding_side="left"',
                    "Ids that are padded on the left do not fit a mask for padding on "
                    "the right.",
                ),
            ),
            Gap("shape[1]) ___ lengths", Wrong(">=", INVERTED_MASK)),
        ],
        follow_up=_its_pad_as_an_id,
        allow=_any_padding,
        mask=lambda sequences: pad(sequences).mask,
    ),
]
