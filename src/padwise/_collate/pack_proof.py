"""Find the form of a packed batch in which a model gives each sample its own result."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from itertools import product
from typing import Any, TypedDict

import torch
from torch import nn

from padwise._alone.state import undisturbed
from padwise._collate.pack_boundaries import MASK, OFFSETS, PACKED_ATTENTION
from padwise._collate.pack_limits import (
    Limits,
    choices,
    chunks,
    rescalings,
    settings_of,
    windows,
)
from padwise._collate.pack_probe import Batch, Probe, gives_one_result, labelled
from padwise._collate.pack_shape import Rows
from padwise._errors import brief

_REACH = 128  # the longest window or chunk that the samples of the proof go past
SPLIT_ADVICE = (
    "Pad instead, and split each batch so that it needs few pads: see split_batch, or "
    "PaddedTrainer(split=True)."
)
FOR_A_ROW_ADVICE = (
    "gives one result for a whole row, and a packed row holds several samples. Pack "
    "for model.base_model, after use_packed_attention(model). Then run the head "
    "yourself, on each sample's part from unpack, as in chapter 19."
)


class Recipe(TypedDict):
    """All that a batch has to suit in one model."""

    form: str
    first_position: int
    shifts: bool  # each token predicts the next, so a sample's first is no label
    has_loss: bool
    is_encoder: bool
    sample_limits: Limits
    row_limits: Limits
    refused_ids: dict[str, int]  # special tokens that change the results, by name


# From the samples, their rows, the width and the recipe.
MakeBatch = Callable[[list[Any], Rows, int, Recipe], Batch]


def prove(
    model: nn.Module, make_batch: MakeBatch, forms: Sequence[str], several_rows: bool
) -> Recipe:
    """The first recipe that is right for this model, or a ValueError."""
    settings = settings_of(model)
    reach = min(_REACH, settings.get("max_position_embeddings") or _REACH)
    spans = [*windows(settings).values(), *chunks(settings).values()]
    longest = max([12, *(span + 3 for span in spans if span + 3 <= reach)])
    longest = min([longest, *rescalings(settings).values()])
    samples = random_samples(model, settings, [5, longest, 2, 7])
    layouts: list[tuple[Rows, int]] = [([[0, 1, 2, 3]], longest + 14)]
    if several_rows:  # one is full, one has pads, and one has nothing else
        layouts.append(([[0, 1], [2, 3], []], longest + 5))

    def fault_of(recipe: Recipe) -> str | None:
        for rows, width in layouts:
            try:
                batch = make_batch(probe.samples, rows, width, recipe)
                fault = probe.fault_in(batch, rows)
            except Exception as error:
                fault = f"the model fails with {brief(error)}"
            if fault and len(rows) > 1:
                return f"{fault} (one row works: leave out capacity)"
            if fault:
                return fault
        return None

    def is_right_with(token: int, recipe: Recipe) -> bool:
        """ESM counts a row's mask tokens, and RoBERTa's positions skip a pad."""
        first, _, *rest = samples[0]
        pair = [labelled(samples[2]), labelled([first, token, *rest])]
        try:
            return probe.is_as_alone(make_batch(pair, [[0, 1]], 7, recipe), pair)
        except Exception:
            return False

    faults: dict[str, str] = {}
    with _on_trial(model):
        probe = _probe(model, samples, _has_packed_attention(settings))
        for recipe in _recipes(probe, settings, forms, longest):
            fault = fault_of(recipe)
            if fault is None:
                recipe["refused_ids"] = {
                    name: token
                    for name, token in _special_ids(settings).items()
                    if not is_right_with(token, recipe)
                }
                return recipe
            faults.setdefault(recipe["form"], fault)

    tried = "".join(f"\n- With {form}, {fault}." for form, fault in faults.items())
    raise ValueError(
        f"{type(model).__name__} cannot be packed: a sample does not get the result "
        f"that it gets alone.{tried}\n{SPLIT_ADVICE}"
    )


def _has_packed_attention(settings: dict[str, Any]) -> bool:
    return settings.get("_attn_implementation_internal") == PACKED_ATTENTION


def _probe(model: nn.Module, samples: list[list[int]], by_sample: bool) -> Probe:
    """Run the samples alone, and refuse a model for which no form can be right."""
    refusal = f"{type(model).__name__} cannot be packed"
    try:
        probe = Probe(model, samples)
    except Exception as error:
        if gives_one_result(model, samples[0]):
            raise ValueError(f"{refusal}: it {FOR_A_ROW_ADVICE}") from None
        raise ValueError(
            f"{refusal}, because model(input_ids=ids, labels=labels), with a label for "
            f"each token, fails on one short sample with {brief(error)}. Pass a model "
            "that gives a vector for each token, on the device that it runs on. "
            + SPLIT_ADVICE
        ) from error
    if not by_sample and not (probe.is_causal and probe.shifts):
        fault = "its loss does not shift the labels, as a causal language model's does"
        if not probe.is_causal:
            fault = "a token reads the tokens after it, as in an encoder"
        raise ValueError(
            f"{refusal} as it is: {fault}. Call use_packed_attention(model) from "
            "padwise.integrations.attention first. If that refuses it, use split_batch."
        )
    return probe


def _recipes(
    probe: Probe, settings: dict[str, Any], forms: Sequence[str], longest: int
) -> Iterator[Recipe]:
    """Those to try, in order. `longest` is the longest sample of the proof."""

    def unreached(limits: Limits) -> Limits:
        return {name: limit for name, limit in limits.items() if limit >= longest}

    first_positions = [0]
    if _has_packed_attention(settings):
        forms = [OFFSETS] if OFFSETS in forms else forms
        if isinstance(settings.get("pad_token_id"), int):  # RoBERTa starts after it
            first_positions.append(settings["pad_token_id"] + 1)
    for form, first_position in product(forms, first_positions):
        overridden = unreached(windows(settings)) if form == MASK else {}
        yield Recipe(
            form=form,
            first_position=first_position,
            shifts=probe.shifts,
            has_loss=probe.has_loss,
            is_encoder=not probe.is_causal,
            sample_limits=rescalings(settings) | overridden,
            row_limits=choices(settings) | unreached(chunks(settings)),
            refused_ids={},
        )


def _special_ids(settings: dict[str, Any]) -> dict[str, int]:
    ids = {name: x for name, x in settings.items() if name.endswith("_token_id")}
    vocabulary = range(settings.get("vocab_size") or 0)
    return {name: x for name, x in ids.items() if type(x) is int and x in vocabulary}


def random_samples(
    model: nn.Module, settings: dict[str, Any], lengths: list[int]
) -> list[list[int]]:
    """Random ids, with none that stands for a pad or an image."""
    tables = (m.num_embeddings for m in model.modules() if isinstance(m, nn.Embedding))
    vocabulary = settings.get("vocab_size") or next(tables, 2)
    special = _special_ids(settings).values()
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
        for config in (m.config for m in model.modules() if hasattr(m, "config")):
            if getattr(config, "output_router_logits", False):  # a loss for the batch
                undo.callback(setattr, config, "output_router_logits", True)
                vars(config)["output_router_logits"] = False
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
