"""Find the form of a packed batch in which a model gives each sample its own result."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any, NamedTuple

import torch
from torch import nn

from padwise._alone.state import undisturbed
from padwise._collate.pack_boundaries import MASK
from padwise._collate.pack_limits import (
    Limits,
    choices,
    chunks,
    rescalings,
    settings_of,
    windows,
)
from padwise._collate.pack_probe import Batch, Probe
from padwise._collate.pack_shape import Rows

_REACH = 128  # the longest window or chunk that the samples of the proof go past
_SPLIT = (
    "Pad instead, and split each batch so that it needs few pads: see split_batch, or "
    "PaddedTrainer(split=True)."
)
# From the samples, their rows, the width and the form.
MakeBatch = Callable[[list[list[int]], Rows, int, str], Batch]


class Proof(NamedTuple):
    form: str
    sample_limits: Limits
    row_limits: Limits


def prove(
    model: nn.Module, make_batch: MakeBatch, forms: Sequence[str], several_rows: bool
) -> Proof:
    """The first of the forms that is right for this model, or a ValueError."""
    settings = settings_of(model)
    reach = min(_REACH, settings.get("max_position_embeddings") or _REACH)
    spans = [*windows(settings).values(), *chunks(settings).values()]
    longest = max([12, *(span + 3 for span in spans if span + 3 <= reach)])
    longest = min([longest, *rescalings(settings).values()])
    samples = _samples(model, settings, [5, longest, 2, 7])
    layouts: list[tuple[Rows, int]] = [([[0, 1, 2, 3]], longest + 14)]
    if several_rows:  # one is full, one has pads, and one has nothing else
        layouts.append(([[0, 1], [2, 3], []], longest + 5))

    def unreached(limits: Limits) -> Limits:
        return {name: limit for name, limit in limits.items() if limit >= longest}

    refusal = f"{type(model).__name__} cannot be packed"
    faults = {}
    with _on_trial(model):
        try:
            probe = Probe(model, samples)
            fault = probe.fault_of_the_model()
        except Exception as error:
            raise ValueError(
                f"{refusal}, because model(input_ids=ids, labels=ids) fails on one "
                f"short sample, with {_brief(error)}. Pass a causal language model, on "
                f"the device that it runs on. For any other model: {_SPLIT}"
            ) from error
        if fault:
            raise ValueError(f"{refusal}: {fault}. {_SPLIT}")

        for form in forms:
            for rows, width in layouts:
                try:
                    fault = probe.fault_in(make_batch(samples, rows, width, form), rows)
                except Exception as error:
                    fault = f"the model fails with {_brief(error)}"
                if fault:
                    faults[form] = fault
                    if len(rows) > 1:
                        faults[form] += " (one row works: leave out capacity)"
                    break
            else:
                overridden = unreached(windows(settings)) if form == MASK else {}
                sample_limits = rescalings(settings) | overridden
                row_limits = choices(settings) | unreached(chunks(settings))
                return Proof(form, sample_limits, row_limits)

    tried = "".join(f"\n- With {form}, {fault}." for form, fault in faults.items())
    raise ValueError(
        f"{refusal}: a sample does not get the result that it gets alone.{tried}\n"
        + _SPLIT
    )


def _samples(
    model: nn.Module, settings: dict[str, Any], lengths: list[int]
) -> list[list[int]]:
    """Random ids, with none that stands for a pad or an image."""
    tables = (m.num_embeddings for m in model.modules() if isinstance(m, nn.Embedding))
    vocabulary = settings.get("vocab_size") or next(tables, 2)
    special = [x for name, x in settings.items() if name.endswith("_token_id")]
    ids = [i for i in range(1, min(vocabulary, 1000)) if i not in special] or [0]
    generator = torch.Generator().manual_seed(0)
    picks = [torch.randint(len(ids), (n,), generator=generator) for n in lengths]
    return [[ids[i] for i in sample.tolist()] for sample in picks]


@contextmanager
def _on_trial(model: nn.Module) -> Iterator[None]:
    """No weight gets a gradient, and the model is left as it was."""
    with ExitStack() as undo:
        undo.enter_context(undisturbed([model]))
        undo.enter_context(torch.inference_mode(False))
        torch.default_generator.manual_seed(0)
        for weight in model.parameters():
            if not weight.is_floating_point() or weight.is_inference():
                continue
            undo.callback(weight.requires_grad_, weight.requires_grad)
            weight.requires_grad_(False)
            # A weight that starts at 0 would hide a leak until training moves it.
            if not weight.is_meta and not weight.data.any():
                undo.callback(weight.data.zero_)
                weight.data.normal_(std=0.02)
        yield


def _brief(error: Exception) -> str:
    first_line = str(error).strip().partition("\n")[0].rstrip(".")
    return f"{type(error).__name__}: {first_line:.200}"
