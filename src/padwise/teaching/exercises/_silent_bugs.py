"""Exercises for the chapters on masks, on labels, and on audio and images."""

import random

import torch

from padwise import pad
from padwise.teaching.exercises._cases import id_tensors
from padwise.teaching.exercises._checker import Case, Exercise, same

EOS = 9


def masked_max(values: torch.Tensor, mask: torch.Tensor) -> torch.Tensor:
    return values.masked_fill(~mask, -torch.inf).amax(dim=1)


def attend(scores: torch.Tensor, mask: torch.Tensor) -> torch.Tensor:
    return scores.masked_fill(~mask, -torch.inf).softmax(dim=1)


def make_positions(mask: torch.Tensor) -> torch.Tensor:
    return (mask.cumsum(dim=1) - 1).masked_fill(~mask, 0)


def make_labels(ids: torch.Tensor, mask: torch.Tensor, eos: int) -> torch.Tensor:
    return ids.masked_fill(~mask, -100)


def frame_counts(lengths: torch.Tensor, window: int, hop: int) -> torch.Tensor:
    return ((lengths - window) // hop + 1).clamp(min=0)


def pixel_mask(sizes: list[tuple]) -> torch.Tensor:
    heights, widths = zip(*sizes, strict=True)
    mask = torch.zeros(len(sizes), max(heights), max(widths), dtype=torch.bool)
    for image, (height, width) in zip(mask, sizes, strict=True):
        image[:height, :width] = True
    return mask


def _floats(name: str, rng: random.Random, size: int) -> Case:
    batch = pad([x.float() - rng.choice([0, 9]) for x in id_tensors(rng, size)])
    return {name: batch.values, "mask": batch.mask}


def _mask(rng: random.Random, size: int) -> Case:
    return {"mask": pad(id_tensors(rng, size), side=rng.choice(["left", "right"])).mask}


def _ended(rng: random.Random, size: int) -> Case:
    batch = pad(
        [[*range(3, 3 + n), EOS] for n in (size + 1, rng.randint(1, size))], value=EOS
    )
    return {"ids": batch.values, "mask": batch.mask, "eos": EOS}


def _clips(rng: random.Random, size: int) -> Case:
    lengths = torch.tensor([rng.randint(1, 4 * size) for _ in range(2)])
    return {"lengths": lengths, "window": rng.randint(3, 6), "hop": rng.randint(1, 3)}


def _sizes(rng: random.Random, size: int) -> Case:
    return {"sizes": [(rng.randint(1, size), rng.randint(1, size)) for _ in range(2)]}


EXERCISES = [
    Exercise(
        masked_max,
        "Fill the pads with a value that can never be the largest.",
        lambda rng, size: _floats("values", rng, size),
        {
            "max(dim) gives values and indices. Take .values, or use amax.": (
                lambda got, *_: isinstance(got, torch.return_types.max)
            ),
            "A pad of 0 wins when all of a row's real values are negative.": (
                lambda got, want, values, mask: same(got, (values * mask).amax(1))
            ),
            "Your mask is inverted: you hide the real cells.": (
                lambda got, want, values, mask: same(got, masked_max(values, ~mask))
            ),
        },
    ),
    Exercise(
        attend,
        "exp(0) is 1. Which score has an exp of 0? Put it in before the softmax.",
        lambda rng, size: _floats("scores", rng, size),
        {
            "Your pads still get weight. A score of 0 is not a weight of 0.": (
                lambda got, want, scores, mask: (got[~mask] > 0).any()
            ),
            "Your rows do not sum to 1. Mask before the softmax, not after it.": (
                lambda got, want, scores, mask: (got.sum(1) < 0.9999).any()
            ),
        },
        mask=lambda scores, mask: mask,
    ),
    Exercise(
        make_positions,
        "cumsum counts the real tokens so far. Then see to the pads.",
        _mask,
        {
            "Your positions count the pads as well.": (
                lambda got, want, mask: (
                    same(got, torch.arange(mask.shape[1]) * mask)
                    or same(got, torch.arange(mask.shape[1]).expand_as(mask))
                )
            ),
            "Your positions start at 1. The first real token is at 0.": (
                lambda got, want, mask: same(got[mask], want[mask] + 1)
            ),
            "Your real tokens are right, but the pads should get 0.": (
                lambda got, want, mask: same(got[mask], want[mask])
            ),
        },
        mask=lambda mask: mask,
    ),
    Exercise(
        make_labels,
        "The real end token and the pads have the same id. What tells them apart?",
        _ended,
        {
            "You hide the real end token too, so the model never learns to stop.": (
                lambda got, want, ids, mask, eos: (got[mask] == -100).any()
            ),
            "Your pads keep their id, so the model is trained on them.": (
                lambda got, want, ids, mask, eos: same(got, ids)
            ),
        },
        mask=lambda ids, mask, eos: mask,
    ),
    Exercise(
        frame_counts,
        "The first frame uses `window` steps, and each further one needs `hop` more.",
        _clips,
        {
            "A very short clip gets a negative count. It has 0 frames.": (
                lambda got, *_: (got < 0).any()
            ),
            "You count frames that would run past the end of the clip.": (
                lambda got, want, *_: (got > want).any()
            ),
            "You are one short: count the first frame too.": (
                lambda got, want, *_: same(got, (want - 1).clamp(min=0))
            ),
        },
    ),
    Exercise(
        pixel_mask,
        "Tuples compare by their first item. And each image ends on both axes.",
        _sizes,
        {
            "Your batch is too narrow. The tallest image need not be the widest.": (
                lambda got, want, sizes: got.shape[2] < want.shape[2]
            ),
            "Your mask calls the padding to the right of an image real.": (
                lambda got, want, sizes: same(got, want[:, :, :1].expand_as(want))
            ),
        },
    ),
]
