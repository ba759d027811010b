"""Exercises for chapter 16, "Translation and speech"."""

import random

import torch

from padwise import pad
from padwise.teaching.exercises._cases import id_tensors, padded, row_lengths
from padwise.teaching.exercises._exercise import Case, Exercise
from padwise.teaching.exercises._gaps import Gap, Wrong
from padwise.teaching.exercises._mistakes import IGNORES_MASK, MASK_BY_VALUE


def decoder_inputs(labels: torch.Tensor, start: int, pad_id: int) -> torch.Tensor:
    first = torch.full_like(labels[:, :1], start)
    shifted = torch.cat([first, labels[:, :-1]], dim=1)
    return shifted.masked_fill(shifted == -100, pad_id)


def masked_mse(
    predicted: torch.Tensor, targets: torch.Tensor, mask: torch.Tensor
) -> torch.Tensor:
    errors = (predicted - targets) ** 2
    real = errors[mask]
    return real.sum() / real.numel()


def _labels(rng: random.Random, size: int) -> Case:
    labels = pad(id_tensors(rng, size), value=-100).values
    return {"labels": labels, "start": rng.choice([2, 4]), "pad_id": rng.choice([1, 6])}


def _forecasts(rng: random.Random, size: int) -> Case:
    features = 1 if size == 1 else rng.randint(2, 3)

    def numbers(*shape: int) -> torch.Tensor:
        count = torch.Size(shape).numel()
        return torch.tensor(rng.choices([0.0, 1.0, 3.0, -0.5], k=count)).view(shape)

    rows = [numbers(length, features) for length in row_lengths(rng, size)]
    targets, mask, _ = padded(rng, rows, [0, -100])
    return {"predicted": numbers(*targets.shape), "targets": targets, "mask": mask}


_COUNTS_THE_PADS = (
    "A count of all the cells includes the pads, even if their errors are set to 0."
)

EXERCISES = [
    Exercise(
        decoder_inputs,
        "Join a column of start ids to the labels without their last column. Then "
        "replace each -100.",
        _labels,
        gaps=[
            Gap(
                "[:, :1], ___)",
                Wrong(
                    "pad_id",
                    "A row begins with start. In T5 that equals pad_id, but not in "
                    "every model.",
                ),
                Wrong("0", "A row begins with start, which is not 0 in every model."),
            ),
            Gap(
                "[first, ___], dim",
                Wrong(
                    "labels[:, 1:]",
                    "Dropping the first column leaves each label in its place, so the "
                    "decoder reads the token that it should predict.",
                ),
                Wrong(
                    "labels",
                    "Keeping every label makes the result one column too wide.",
                ),
            ),
            Gap(
                "masked_fill(___,",
                Wrong(
                    "labels == -100",
                    "The places of -100 before the move are one column off from those "
                    "after it.",
                ),
                Wrong(
                    "shifted == pad_id",
                    "The cells to replace hold -100, which an embedding cannot look "
                    "up. They do not hold pad_id yet.",
                ),
                right=["shifted < 0"],
            ),
        ],
        edge_cases=[
            {
                "labels": torch.tensor([[3, 5, 7], [9, -100, -100]], dtype=torch.int32),
                "start": 2,
                "pad_id": 1,
            }
        ],
        exact_types=True,
    ),
    Exercise(
        masked_mse,
        "The sum is right. How many numbers does the mean divide it by?",
        _forecasts,
        gaps=[
            Gap(
                "real = ___",
                Wrong("errors[targets != 0]", MASK_BY_VALUE),
                Wrong(
                    "errors[targets != -100]",
                    "The pads can hold any value, so looking for -100 does not find "
                    "them.",
                ),
                Wrong("errors * mask[..., None]", _COUNTS_THE_PADS),
            ),
            Gap(
                "real.sum() / ___",
                Wrong(
                    "mask.sum()",
                    "A count of the real steps is too small, because each step holds "
                    "several numbers.",
                ),
                Wrong("errors.numel()", _COUNTS_THE_PADS),
                Wrong(
                    "mask.numel()",
                    "A count of all the steps includes the pads, and leaves out the "
                    "features.",
                ),
            ),
        ],
        typed_only=[
            Gap("real = ___", Wrong("errors", IGNORES_MASK)),
            Gap(
                "return ___",
                Wrong(
                    "real.mean().detach()",
                    "A loss with no gradient cannot train a model. detach, item and "
                    "NumPy all lose it.",
                ),
            ),
        ],
        edge_cases=[
            {
                "predicted": torch.ones(2, 2, 1, requires_grad=True),
                "targets": torch.tensor([[[3.0], [0.0]], [[0.5], [3.0]]]),
                "mask": torch.tensor([[True, False], [True, True]]),
            }
        ],
    ),
]
