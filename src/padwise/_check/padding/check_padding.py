"""Test that a sample gets the same answer alone and in a padded batch."""

import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from typing import Any

import torch

from padwise._alone.precision import without_tf32
from padwise._alone.state import (
    models_kept,
    models_named_by,
    random_numbers_kept,
    without_compiling,
)
from padwise._check.padding import experiments, rounding
from padwise._check.padding.observer import Observer
from padwise._check.padding.report import PaddingReport
from padwise._check.padding.tolerance import Limit
from padwise._check.padding.trial import ONE_FIELD, Trial
from padwise._check.padding.widths import widths_to_try
from padwise._pad.options import Axes, PadOptions, Side

SHORT_LENGTHS = (2, 8, 32, 128, 512)  # the first that fn accepts is used


def check_padding(
    fn: Callable[[torch.Tensor, torch.Tensor], Any],
    sequences: Iterable[Any],
    *,
    value: float = 0,
    side: Side = "right",
    axes: Axes = None,
    device: torch.device | str | None = None,
    tolerance: float | None = None,
) -> PaddingReport:
    """Run each sample alone and in a padded batch, and compare the answers.

    In a test, write ``assert report.ok, str(report)``. Let ``fn`` return scores, not
    classes: a leak often moves a score and leaves its ``argmax`` as it was. If you
    generate text, check with ``side="left"`` too.

    A long sample can hide a leak, as in a maximum that no pad wins. So the samples are
    also tried cut short, if ``fn`` accepts that.

    Rounding moves a right model's answer too. So for a model in half precision, or when
    an answer moves, the check runs again with each PyTorch call in float64, where only
    a leak is left. TF32 and ``torch.compile`` are off during the check. It leaves the
    model's weights, buffers, gradients and mode, and the global random generators, as
    they were.

    It is a test, not a proof. It cannot see:

    - a bug that these samples, on this side, do not bring out;
    - a bug that is the same alone and batched, or that is only in the gradients, the
      loss or the outputs at the pads;
    - a change in an output that is not numbers, such as text beside a score;
    - a leak below float32's rounding or, with left padding, a shift of positions that
      moves the answer by less than the model's own rounding;
    - a small leak in a model that cannot run more precisely, as with FlashAttention or
      TorchScript. The report then says that the tolerance was loose: in half precision
      it can be 12% of the values.

    It does not undo what ``fn`` writes outside a module, or into a parameter of over a
    million values.

    Args:
        fn: Called as ``fn(values, mask)``, without gradients; the mask is True on real
            data. It gives one row per sample: a tensor, an array or a list with an item
            per sample, or a tuple, list or mapping of those. Rows may have an entry per
            position; those of pads are ignored.
        sequences: Two or more real samples of ids or floats, best of unequal length.
        value, side, axes: As in `pad`. Use what your collator uses.
        device: Where to put the batch. By default, with the parameters of the model
            that ``fn`` is or names, and otherwise where the samples are.
        tolerance: The largest absolute difference to accept, in the model's own
            precision. By default, whatever rounding explains.

    Returns:
        A report to print or assert. ``ok`` is the verdict. On failure, ``sample`` moved
        most, by ``difference``, and ``follows`` holds what the answer depends on:
        ``"amount of padding"``, ``"pad value"``, ``"other samples"`` or
        ``"randomness"``. If only the batch raises an error, the report quotes it.
        Print a pass once too: it says when the output could not show a leak.
    """
    options = PadOptions(value, side, axes=axes).checked()
    if tolerance is not None and not tolerance >= 0:  # NaN would accept anything
        raise ValueError(f"tolerance must be 0 or more, or None, not {tolerance}.")
    if isinstance(sequences, Mapping):
        raise TypeError(f"this is one mapping, not a list of samples. {ONE_FIELD}")
    named = models_named_by(fn)
    devices = {p.device for model in named for p in model.parameters()}
    if device is None and len(devices) == 1:
        (device,) = devices
    trial = Trial(fn, list(sequences), options, device)
    with (
        torch.no_grad(),
        without_tf32(),
        without_compiling(),
        random_numbers_kept(),
        models_kept(named) as models,
    ):
        report = _check(trial, models, tolerance)
        if report.ok:
            report = _check_short_samples(report, trial, models, tolerance)
        if report.ok and (doubt := experiments.blind_spot(trial)):
            return _with_note(report, doubt)
        return report


def _check(
    trial: Trial, models: set[torch.nn.Module], tolerance: float | None
) -> PaddingReport:
    # 1. Does fn give answers that can be compared?
    seen = Observer()
    if (failure := experiments.mask_hides_data(trial, seen)) is not None:
        return failure
    for experiment in (experiments.batch_raises, experiments.gives_nan):
        if (failure := experiment(trial)) is not None:
            return failure
    trial = _with_limits(trial, tolerance, seen)
    if (failure := experiments.is_random(trial)) is not None:
        return failure

    # 2. Can they be compared as they are?
    widths = widths_to_try(trial, models, seen.is_half)
    if tolerance is not None:
        return _compare(trial, widths)
    if not seen.is_half:
        tight = rounding.allowing_almost_nothing(trial, seen.eps)
        if not any(experiments.moved_samples(tight, width) for width in widths):
            return _agreement(trial)

    # 3. If not, take the rounding away. TorchScript's calls are out of reach.
    is_script = any(isinstance(model, torch.jit.ScriptModule) for model in models)
    precise = None if is_script else rounding.more_precise(trial, widths, seen.eps)
    if precise is None:
        return _compare_loosely(trial, widths, seen)
    return _compare_precisely(precise, trial, widths, seen)


def _with_limits(trial: Trial, tolerance: float | None, seen: Observer) -> Trial:
    if tolerance is None:
        return rounding.allowing_rounding(trial, seen.eps)
    return trial.with_limits([Limit(tolerance)] * len(trial.alone(0)))


def _check_short_samples(
    passed: PaddingReport,
    trial: Trial,
    models: set[torch.nn.Module],
    tolerance: float | None,
) -> PaddingReport:
    """A right model may need a least length, so a cut alone is not enough to fail it.

    It fails only if it reads the pads of the whole samples too.
    """

    def reads_pads() -> bool:
        seen = Observer()
        experiments.mask_hides_data(trial, seen)
        widest = widths_to_try(trial, models, is_half=False)[-1]
        return experiments.reads_pads(_with_limits(trial, tolerance, seen), widest)

    # An index before a sample's start stops CUDA until a restart, so it needs a reason.
    if not (trial.on_cpu or reads_pads()):
        return passed
    for length in (n for n in SHORT_LENGTHS if 2 * n <= trial.shortest):
        try:
            short = _check(trial.cut_to(length), models, tolerance)
        except Exception:  # too short for this model
            continue
        if short.ok:
            break
        if experiments.VALUE not in short.follows or short.sample not in trial.everyone:
            continue
        moved = short.message.replace(" moved", f", cut to length {length}, moved", 1)
        if reads_pads():
            return replace(short, message=moved)
        return _with_note(
            passed,
            f"But {moved.splitlines()[0]} If your data has very short samples, check "
            "again with one of them.",
        )
    return passed


def _compare(trial: Trial, widths: list[int | None]) -> PaddingReport:
    for width in widths:
        if (failure := experiments.moves(trial, width)) is not None:
            return failure
    return _agreement(trial)


def _compare_loosely(
    trial: Trial, widths: list[int | None], seen: Observer
) -> PaddingReport:
    report = _compare(trial, widths)
    cause = f"fn could not run more precisely than {seen.dtype}"
    advice = "To set the limit yourself, pass tolerance=."
    if seen.is_half:
        advice = "To be sure, check a float32 copy of the model."
    if report.ok:
        return _with_note(report, f"The tolerance was loose, as {cause}. {advice}")
    if experiments.VALUE not in report.follows and math.isfinite(report.difference):
        return _with_note(report, f"It may also be rounding, as {cause}. {advice}")
    return report


def _compare_precisely(
    precise: Trial, rough: Trial, widths: list[int | None], seen: Observer
) -> PaddingReport:
    for width in widths:
        failure = experiments.moves(precise, width)
        if failure is None:
            continue
        if experiments.OTHERS in failure.follows:  # or dropout that rounding had hidden
            randomness = experiments.is_random(precise)
            return failure if randomness is None else randomness
        if not rounding.is_from_a_table(failure, precise, rough, width, seen.eps):
            return failure
    report = _agreement(rough)
    if moved := experiments.moved_samples(rough, None):
        note = f"Rounding in {seen.dtype} moves it by {max(moved.values()):.2g}."
        return _with_note(report, note)
    return report


def _agreement(trial: Trial) -> PaddingReport:
    """No answer moved. Say whether that is thanks to the mask or to the pad value."""
    message = "each sample gives the same answer alone and batched."
    if experiments.relies_on_pad_value(trial):
        message += f" That relies on padding with {trial.options.value}."
    return PaddingReport(True, message)


def _with_note(report: PaddingReport, note: str) -> PaddingReport:
    return replace(report, message=f"{report.message}\n{note}")
