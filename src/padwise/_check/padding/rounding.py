"""Tell a leak from rounding: in float64 a leak stays, and rounding goes away."""

from collections.abc import Callable, Sequence

import torch

from padwise._alone.precision import in_precision
from padwise._check.padding.experiments import AMOUNT
from padwise._check.padding.report import PaddingReport
from padwise._check.padding.tolerance import (
    FLOAT32_EPS,
    Limit,
    largest,
    rounding_limit,
    tight_limit,
)
from padwise._check.padding.trial import Trial

# Two runs of one shape add up in the same order, so they are held to a smaller limit.
SAME_SHAPE_SHARE = 1 / 8
# Rounding in a padded batch stays within this many times that of the samples alone.
BATCH_TO_ALONE = 16
ANY_NUMBER = Limit(torch.finfo(torch.float64).max)


def allowing_rounding(trial: Trial, eps: float) -> Trial:
    limits = [rounding_limit(rows, eps) for rows in trial.outputs()]
    return trial.with_limits(limits, SAME_SHAPE_SHARE)


def allowing_almost_nothing(trial: Trial, eps: float) -> Trial:
    return trial.with_limits(_limits(trial, tight_limit, eps))


def _limits(
    trial: Trial, rule: Callable[[Sequence[torch.Tensor], float], Limit], eps: float
) -> list[Limit]:
    """A residual can be exactly 0 alone, and have a size only in the batch."""
    pairs = zip(trial.outputs(), trial.outputs(batched=True), strict=True)
    return [max(rule(alone, eps), rule(batched, eps)) for alone, batched in pairs]


def more_precise(rough: Trial, widths: list[int | None], eps: float) -> Trial | None:
    """The same trial with less rounding, or None if fn cannot run that way."""
    attempts = [(torch.float64, _limits(rough, tight_limit, eps))]
    if eps > FLOAT32_EPS:  # Apple's GPUs and some kernels have no float64
        attempts += [(torch.float32, _limits(rough, rounding_limit, FLOAT32_EPS))]
    for dtype, limits in attempts:
        precise = rough.with_fn(in_precision(rough.fn, dtype)).with_limits(limits)
        try:
            if _has_dtype(precise, dtype) and _agrees(precise, rough, widths):
                return precise
        except Exception:  # some step has no kernel for this dtype
            continue
    return None


def _has_dtype(precise: Trial, dtype: torch.dtype) -> bool:
    """Steps outside PyTorch keep their own precision."""
    floats = [row for row in precise.alone(0) if row.is_floating_point()]
    return all(torch.finfo(row.dtype).eps <= torch.finfo(dtype).eps for row in floats)


def _agrees(precise: Trial, rough: Trial, widths: list[int | None]) -> bool:
    """Whether the precise run can speak for the real one.

    It cannot if the pads overflow only in half precision, or if they take another path
    through the model, as in `nn.TransformerEncoder`.
    """
    limits = []
    noise = [rough.gaps(i, rough.alone(i), precise.alone(i)) for i in rough.everyone]
    for limit, errors in zip(rough.limits, zip(*noise, strict=True), strict=True):
        floor = min(limit.floor, limit.cap) + BATCH_TO_ALONE * max(map(largest, errors))
        # Whole numbers and zeros have no rounding to measure, so only NaN counts.
        limits.append(Limit(floor, limit.share) if limit.cap > 0 else ANY_NUMBER)
    judge = rough.with_limits(limits)
    return not any(
        judge.differ(i, row, precise.run(rough.everyone, width)[i])
        for width in widths
        for i, row in enumerate(rough.run(rough.everyone, width))
    )


def is_from_a_table(
    failure: PaddingReport, precise: Trial, rough: Trial, width: int | None, eps: float
) -> bool:
    """Whether a move is only the rounding that a stored table keeps, even in float64.

    Left padding shifts the positions. Rotary positions do not mind that, except for the
    rounding in their table. Most values then move by no more than their usual error.
    """
    sample = failure.sample
    if sample is None or rough.options.side != "left" or failure.follows != (AMOUNT,):
        return False
    alone, batched = precise.alone(sample), precise.run(rough.everyone, width)[sample]
    moves = precise.gaps(sample, batched, alone)
    errors = precise.gaps(sample, rough.alone(sample), alone)
    for move, error, row, limit in zip(
        moves, errors, alone, precise.limits, strict=True
    ):
        is_small = move < 2 * error + Limit(0, eps).of(row)
        moved = move > limit.of(row)
        if (moved & ~is_small).sum() > (moved & is_small).sum():
            return False
    return True
