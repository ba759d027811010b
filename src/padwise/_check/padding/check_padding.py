"""Test that a sample gets the same answer alone and in a padded batch."""

import math
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import partial
from types import SimpleNamespace
from typing import Any

import torch
from torch import nn

from padwise._alone.layers import Trace, first_difference
from padwise._alone.state import models_named_by, undisturbed
from padwise._check.padding.outputs import USE_CHECK_BATCHES
from padwise._check.padding.report import PaddingReport, could_not_tell
from padwise._check.padding.trial import Trial
from padwise._check.padding.verdict import AMOUNT, OTHERS, judge, other_pad_values
from padwise._errors import brief
from padwise._pad.layout import resolve_axes
from padwise._pad.options import Axes, PadOptions, Side
from padwise._pad.pad import pad_field

_ONE_FIELD = (
    "Give check_padding only the numbers that fn reads, such as "
    f'[s["input_ids"] for s in samples]. {USE_CHECK_BATCHES}'
)
_INVERTED = "Check that the mask is not inverted."


def check_padding(
    fn: Callable[[torch.Tensor, torch.Tensor], Any],
    sequences: Iterable[Any],
    *,
    value: float = 0,
    side: Side = "right",
    length: int | None = None,
    axes: Axes = None,
    device: torch.device | str | None = None,
    tolerance: float | None = None,
) -> PaddingReport:
    """Run each sample alone and in a padded batch, and compare the answers.

    Args:
        fn: Called as ``fn(values, mask)``, without gradients; the mask is True on real
            data. It gives one row of scores per sample: a tensor, an array or a list
            with an item per sample, or a tuple, list or mapping of those. Rows may have
            an entry per position; those of pads are ignored.
        sequences: Two or more real samples of ids or floats, best of unequal length.
        value, side, length, axes: As in `pad`. Use what your collator uses. The verdict
            is for this side. On the CPU, a pass also says what the other side gives.
        device: Where to put the batch. By default, with the parameters of the model
            that ``fn`` is or names, and otherwise where the samples are.
        tolerance: The largest absolute difference to accept, in the model's own
            precision. By default, whatever rounding explains.

    Returns:
        A report to print or assert. ``ok`` is the verdict. On failure, ``sample`` moved
        most, by ``difference``, and ``follows`` holds what the answer depends on:
        ``"amount of padding"``, ``"pad value"``, ``"other samples"`` or
        ``"randomness"``. The text names the first layer that differs, if one does.
        If a leak could not have shown, as in whole numbers or below the rounding of
        half precision, ``could_not_tell`` is True, ``ok`` is False, and the text says
        how to settle it.

    >>> from padwise import check_padding, masked_mean
    >>> samples = [[0.1, 0.5, 0.3], [0.7]]
    >>> print(check_padding(masked_mean, samples).ok)
    True
    >>> def plain_mean(values, mask):
    ...     return values.mean(dim=1)  # a fault: it counts the pads
    >>> print(check_padding(plain_mean, samples).ok)
    False

    In a test, write ``assert report.ok, str(report)``. For a loss, or a model with
    several inputs, use `check_batches`.

    Rounding moves a right model's answer too. So in half precision, or when an answer
    moves, the check runs again in float64, where only a leak is left. It leaves the
    model's weights, buffers, gradients and mode, and the random state, as they were.

    It is a test, not a proof. It cannot see a bug that these samples do not bring out,
    that is the same alone and batched, or that is as small as float32's rounding.
    """
    options = PadOptions(value, side, length, axes=axes).checked()
    if tolerance is not None and not tolerance >= 0:  # NaN would accept anything
        raise ValueError(f"tolerance must be 0 or more, or None, not {tolerance}.")
    samples, options, home = _read_samples(sequences, options)
    named = models_named_by(fn, "model")
    devices = {p.device for model in named for p in model.parameters()}
    if device is None:
        device = devices.pop() if len(devices) == 1 else home
    trial = Trial(fn, samples, options, device, tolerance)

    with torch.no_grad(), undisturbed(list(named)) as models:
        if (problem := _cannot_be_compared(trial)) is not None:
            return problem
        report = judge(trial, models)
        if report.ok:
            report = _test_the_pass(report, trial, models)
        elif not report.could_not_tell:
            report = replace(report, message=report.message + _layer(trial, named))
    return report


def _read_samples(
    sequences: Iterable[Any], options: PadOptions
) -> tuple[list[Any], PadOptions, torch.device]:
    """The samples, options that give them some padding, and the device they are on."""
    if isinstance(sequences, Mapping):
        raise TypeError(f"this is one mapping, not a list of samples. {_ONE_FIELD}")
    samples = list(sequences)
    if len(samples) < 2:
        raise ValueError("a batch needs more samples than this. Pass at least two.")
    try:
        batch = pad_field(samples, options)
    except (TypeError, ValueError) as error:
        if "keep=" not in str(error) and "Separate fields" not in str(error):
            raise
        # That advice suits only a collator.
        raise type(error)(f"{str(error).partition('. ')[0]}. {_ONE_FIELD}") from None
    if not batch.lengths.all():
        sample = (batch.lengths == 0).nonzero()[0, 0]
        raise ValueError(f"sample {sample} is empty, so it cannot run alone. Omit it.")
    if batch.mask.all():
        width = int(batch.lengths.max())  # ids get one pad, as positions may run out
        pads = 1 + (width // 8 if batch.values.is_floating_point() else 0)
        options = options._replace(length=width + pads)
    return samples, options._replace(dtype=batch.values.dtype), batch.values.device


def _cannot_be_compared(trial: Trial) -> PaddingReport | None:
    """A report if fn raises because of the batch, gives NaN or is random."""
    for i in trial.everyone:
        if error := _error_of(partial(trial.output, [i], length=None)):
            if not _error_of(partial(_inverted(trial).call, [i], length=None)):
                advice = f"It runs with ~mask. {_INVERTED}"
            elif not _error_of(partial(trial.call, [i, i], length=None)):
                advice = "Two run. Look for a squeeze(), or call model.eval()."
            else:
                error.add_note(f"check_padding had given fn sample {i} and its mask.")
                error.add_note(USE_CHECK_BATCHES)
                raise error
            message = f"sample {i} alone raises {brief(error)}\n{advice}"
            return PaddingReport(False, message, i, math.inf)

    if error := _error_of(partial(trial.output, trial.everyone)):
        message = f"each sample runs alone, but the batch raises {brief(error)}\n"
        if _error_of(partial(trial.call, [0] * len(trial.samples), length=None)):
            message += "Check the mask's shape: heads need mask[:, None, None, :]."
            return PaddingReport(False, message, None, math.inf, (OTHERS,))
        if (trial.batch.lengths == trial.batch.lengths[0]).all():
            return could_not_tell(f"{message}It may be too wide: add a shorter sample.")
        message += "Check the mask, and that fn takes this pad value, side and width."
        return PaddingReport(False, message, None, math.inf, (AMOUNT,))

    for i in trial.everyone:
        if any(row.isnan().any() for row in trial.alone(i)):
            message = f"sample {i} gives NaN even alone. {_INVERTED}"
            return PaddingReport(False, message, i, math.nan)
    first = trial.answers(trial.output(trial.everyone))
    for _ in range(3):  # light dropout can give the same answer twice
        gaps = list(map(trial.gap, trial.answers(trial.call(trial.everyone)), first))
        if gap := max(gaps):
            message = (
                "the same batch gives different answers, so fn is random. Turn off "
                "dropout with model.eval(), and any sampling."
            )
            return PaddingReport(False, message, gaps.index(gap), gap, ("randomness",))
    return None


def _error_of(run: Callable[[], object]) -> Exception | None:
    try:
        run()
    except (MemoryError, torch.OutOfMemoryError):
        raise
    except Exception as error:
        return error
    return None


def _test_the_pass(
    passed: PaddingReport, trial: Trial, models: set[nn.Module]
) -> PaddingReport:
    """No answer moved. See whether one could have, and say what the pass is for."""
    varied = _varied(trial)
    if all(row.equal(row.round()) for row in varied):
        return could_not_tell(
            f"fn gave {'whole numbers' if varied else 'every sample the same values'}, "
            "so a leak may not show. Return scores, not classes. See that the last "
            "layer is not all zeros, and that the mask is not inverted."
        )

    message = f"{passed.message}, with pads on the {trial.options.side}."
    if _reads_pads(trial):
        if _is_better_inverted(trial):
            return could_not_tell(
                f"fn passes only with pads of {trial.options.value}, but with ~mask it "
                f"passes with any. {_INVERTED} If it is not, have fn set the pads to "
                f"{trial.options.value} by the mask, and check again."
            )
        message += f" That relies on padding with {trial.options.value}."
        # In a long sample, no pad may win a maximum.
        for length in (n for n in (2, 8, 32) if n < trial.batch.lengths.min()):
            with suppress(Exception):  # too short for this model
                short = judge(_cut_to(trial, length), models)
                if short.ok:
                    break
                cut = f"with the samples cut to length {length}, {short.message}"
                return replace(short, message=cut)
    return PaddingReport(True, f"{message}\n{_other_side(trial, models)}")


def _varied(trial: Trial) -> list[torch.Tensor]:
    """The samples' values in each output that is not the same for all of them."""
    outputs = zip(*map(trial.alone, trial.everyone), strict=True)
    values = [[row.double().unique() for row in rows] for rows in outputs]
    return [row for rows in values if not all(map(rows[0].equal, rows)) for row in rows]


def _inverted(trial: Trial) -> Trial:
    return replace(trial, fn=lambda values, mask: trial.fn(values, ~mask))


def _is_better_inverted(trial: Trial) -> bool:
    """A new attention layer gives 0 both for no token and for pads of 0, so an inverted
    mask can give the same answer alone and in a batch."""
    other = _inverted(trial)
    with suppress(Exception):
        varied = _varied(other)
        if varied and all(row.isfinite().all() for row in varied):
            return not any(other.moves()) and not _reads_pads(other)
    return False


def _reads_pads(trial: Trial) -> bool:
    usual = trial.answers(trial.output(trial.everyone))
    for value in other_pad_values(trial):
        with suppress(Exception):  # the model may insist on its own pad value
            other = trial.answers(trial.call(trial.everyone, value=value))
            if any(map(trial.gap, other, usual)):
                return True
    return False


def _cut_to(trial: Trial, length: int) -> Trial:
    """A cut keeps both ends, where the tokens that a model looks for usually are."""
    cuts, half = [], length // 2
    for sample in trial.samples:
        (row,) = pad_field([sample], trial.options._replace(length=None)).values
        for axis in resolve_axes(trial.options.axes, row.ndim):
            row = torch.cat([row.narrow(axis, x, half) for x in (0, -half)], axis)
        cuts.append(row)
    width = max(trial.batch.mask.shape[1:])
    return replace(trial, samples=cuts, options=trial.options._replace(length=width))


def _other_side(trial: Trial, models: set[nn.Module]) -> str:
    side: Side = "left" if trial.options.side == "right" else "right"
    ask = f"If you pad there, check with side={side!r}."
    if torch.device(trial.device).type != "cpu":  # a bad index stops CUDA for good
        return f"The {side} was not tried. {ask}"
    try:
        other = judge(replace(trial, options=trial.options._replace(side=side)), models)
    except Exception as error:
        return f"With pads on the {side}, fn raises {type(error).__name__}."
    if other.could_not_tell:
        return f"For the {side}, it could not tell. {ask}"
    if other.ok:
        return f"With pads on the {side}, no answer moves either."
    return f"But with pads on the {side}, one moves by {other.difference:.2g}."


def _layer(trial: Trial, named: dict[nn.Module, str]) -> str:
    """A line that names the first layer that differs, if there is one."""
    layers = [
        x for model, name in named.items() for x in model.named_modules(prefix=name)
    ]
    models: Any = SimpleNamespace(named_modules=lambda: layers)
    batch, alone = Trace(), [Trace() for _ in trial.everyone]
    batch.record(models, partial(trial.call, trial.everyone))
    for i, trace in enumerate(alone):
        trace.record(models, partial(trial.call, [i], length=None))
    point = first_difference(batch, alone)
    return f"\nIt first differs {point}." if point else ""
