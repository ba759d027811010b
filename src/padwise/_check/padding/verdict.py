"""Decide whether an answer moved, and whether by a leak or by rounding."""

import math
from contextlib import suppress

import torch

from padwise._alone.precision import CoarsestFloat
from padwise._check.padding.report import PaddingReport, could_not_tell
from padwise._check.padding.trial import Trial

AMOUNT, VALUE, OTHERS = "amount of padding", "pad value", "other samples"
_ADVICE = {
    AMOUNT: "Look for a mean over the width, or shifted positions.",
    VALUE: "Some layer or pooling step reads the pads: hide them with the mask.",
    OTHERS: "Something mixes rows, such as batch norm in training mode, or an RNN or "
    "attention layer without batch_first=True.",
}
_NAN = (
    "The batch gives NaN. If a pad has no position to attend to, a softmax over -inf "
    "does that: mask with torch.finfo(scores.dtype).min instead."
)
_SAME = PaddingReport(True, "each sample gives the same answer alone and batched")


def judge(trial: Trial, models: set[torch.nn.Module]) -> PaddingReport:
    """In float64 a leak stays, and rounding goes away."""
    moved = max(trial.moves())
    if trial.tolerance is not None:
        return _failure(trial) if moved else _SAME
    with CoarsestFloat() as seen:
        trial.call([0], length=None)  # its copy of the output is seen too
    is_half = seen.eps > torch.finfo(torch.float32).eps
    if not moved and not is_half:
        return _SAME

    advice = "Check a float32 copy of the model" if is_half else "Pass tolerance="
    unsure = could_not_tell(
        f"rounding in {seen.dtype} can cause a small move, or hide a small leak. The "
        f"largest move was {moved:.2g}. {advice} to settle it."
    )
    if seen.dtype == torch.float64 and moved < 1e-12:  # no dtype is more precise
        return unsure
    rounding = _rounding(trial, models)
    if rounding is None:  # so only a move far beyond rounding counts
        rows = [row for i in trial.everyone for row in trial.alone(i) if row.numel()]
        sizes = [float(row.double().abs().nan_to_num(0, 0).max()) for row in rows]
        limit = (16 if is_half else 1000) * seen.eps * max(sizes, default=0)
        return _failure(trial) if moved > limit else unsure

    precisely = max(trial.moves(precise=True))
    if not precisely:
        if moved == math.inf:  # the pads overflow
            return _failure(trial)
        return _SAME if moved <= 16 * rounding else unsure
    if moved < precisely / 2:  # hidden by rounding, or float64 took another path
        return unsure
    failure = _failure(trial, precise=True)
    # Left padding shifts the positions, and a stored table of them stays rounded.
    is_shifted = trial.options.side == "left" and failure.follows == (AMOUNT,)
    return unsure if is_shifted and precisely <= 4 * rounding else failure


def _rounding(trial: Trial, models: set[torch.nn.Module]) -> float | None:
    """How far float64 moves the samples alone, or None if fn cannot run in it."""
    if any(isinstance(model, torch.jit.ScriptModule) for model in models):
        return None
    with suppress(Exception):  # some step has no kernel for float64
        trial.moves(precise=True)
        floats = [row for row in trial.alone(0, True) if row.is_floating_point()]
        if all(row.dtype == torch.float64 for row in floats):
            answers = [(trial.alone(i), trial.alone(i, True)) for i in trial.everyone]
            return max(trial.gap(*both, any_size=True) for both in answers)
    return None


def other_pad_values(trial: Trial) -> list[float]:
    """Values from the samples, which the model can take. The largest is first."""
    values = trial.batch.values.real.cpu().unique()
    values = values[values.isfinite() & (values != trial.options.value)]
    step = len(values) // (2 if values.is_floating_point() else 16) + 1
    return values.flip(0)[::step].tolist()


def _failure(trial: Trial, precise: bool = False) -> PaddingReport:
    moves = trial.moves(precise)
    sample = moves.index(max(moves))
    causes = _causes(trial, sample, precise)
    lines = [f"sample {sample} moved by {moves[sample]:.2g} when batched."]
    lines += [f"The result depends on the {' and the '.join(causes)}."]
    # Reading the pads also explains why their amount matters.
    lines += [_ADVICE[x] for x in causes if not (x == AMOUNT and VALUE in causes)]
    answer = trial.answers(trial.output(trial.everyone))[sample]
    if any(row.isnan().any() for row in answer):
        lines.append(_NAN)
    return PaddingReport(False, "\n".join(lines), sample, moves[sample], causes)


def _causes(trial: Trial, sample: int, precise: bool) -> tuple[str, ...]:
    """Change one thing at a time, in a batch that holds only copies of the sample."""
    width = max(trial.batch.mask.shape[1:])  # on every ragged axis
    least = min(int(trial.batch.lengths[sample].max()) + 1, width)

    def padded(length: int, value: float = trial.options.value) -> list[torch.Tensor]:
        copies = [sample] * len(trial.samples)
        return trial.answer(
            trial.output(copies, precise, length=length, value=value), sample, 0
        )

    batched = trial.answers(trial.output(trial.everyone, precise, length=width))[sample]
    moved = bool(trial.gap(padded(width), trial.alone(sample, precise)))
    reads_pads = False
    with suppress(Exception):  # the model may insist on its own pad value
        others = (padded(width, value) for value in other_pad_values(trial))
        reads_pads = any(trial.gap(other, padded(width)) for other in others)
    found = {
        AMOUNT: moved and (not reads_pads or trial.gap(padded(least), padded(width))),
        VALUE: moved and reads_pads,
        OTHERS: not moved or trial.gap(batched, padded(width)),
    }
    return tuple(cause for cause, is_found in found.items() if is_found)
