"""Hooks that keep a model right on a packed row, whatever its caller does with it.

A process that unpickles them imports this file, and through it the attention.
"""

import dataclasses
from typing import Any

import torch
from transformers import PreTrainedModel

from padwise._alone.state import undisturbed
from padwise._collate.pack_boundaries import PACKED_ATTENTION, MovableInt, NoMask
from padwise._collate.pack_probe import gives_one_result
from padwise._collate.pack_proof import FOR_A_ROW_ADVICE
from padwise.integrations._by_sample import is_packed


def is_guarded(model: Any) -> bool:
    return _drop_pooled in model._forward_hooks.values()


def guard(model: Any, some_ids: list[int]) -> None:
    # A head of the user's own may well take the row apart first.
    is_stock = type(model).__module__.startswith("transformers.")
    with undisturbed([model]):
        has_head = is_stock and gives_one_result(model.eval(), some_ids)
    for inner in model.modules():
        if isinstance(inner, PreTrainedModel):
            inner.register_forward_pre_hook(_drop_marker, with_kwargs=True)
            inner.register_forward_pre_hook(_refuse_unproven, with_kwargs=True)
            inner.register_forward_hook(_drop_pooled, with_kwargs=True)
    if has_head:
        model.register_forward_pre_hook(_refuse_packed, with_kwargs=True)


def _drop_marker(model: Any, args: Any, inputs: dict[str, Any]) -> Any:
    """The marker stays, and stops the model, unless the samples will be kept apart."""
    is_by_sample = model.config._attn_implementation == PACKED_ATTENTION
    has_marker = isinstance(inputs.get("attention_mask"), NoMask)
    if has_marker and is_by_sample and is_packed(inputs):
        return args, inputs | {"attention_mask": None}
    return None


def _refuse_unproven(model: Any, args: Any, inputs: dict[str, Any]) -> None:
    """In another collator's row, a convolution may leak, or the positions be wrong."""
    is_by_sample = model.config._attn_implementation == PACKED_ATTENTION
    is_ours = is_packed(inputs) and isinstance(inputs.get("max_length_q"), MovableInt)
    if not is_by_sample or is_ours:
        return
    if is_packed(inputs) or _has_several_samples(args, inputs):
        raise ValueError(
            "this row holds several samples, and lacks the offsets of PackCollator, so "
            "nothing has proven that they stay apart. Make the batches with a "
            "PackCollator(model) that you build after use_packed_attention(model), and "
            "pass the whole batch: model(**batch)."
        )


def _has_several_samples(args: Any, inputs: dict[str, Any]) -> bool:
    """Whether the positions start again between two tokens that no mask separates."""
    positions = inputs.get("position_ids")
    has_past = any(inputs.get(x) is not None for x in ("cache", "past_key_values"))
    if positions is None or positions.ndim != 2 or has_past or len(args) > 1:
        return False
    restarts, mask = positions.diff() < 1, inputs.get("attention_mask")
    if mask is None:
        return bool(restarts.any())
    if not torch.is_tensor(mask) or mask.shape != positions.shape:
        return False
    return bool((restarts & (mask[:, 1:] != 0) & (mask[:, :-1] != 0)).any())


def _refuse_packed(model: Any, _: Any, inputs: dict[str, Any]) -> None:
    """A classifier's head reads one token of a row, and so only one sample."""
    if is_packed(inputs):
        raise ValueError(f"{type(model).__name__} {FOR_A_ROW_ADVICE}")


def _drop_pooled(model: Any, _: Any, inputs: dict[str, Any], output: Any) -> Any:
    """So does a pooler."""
    if is_packed(inputs) and hasattr(output, "pooler_output"):
        return dataclasses.replace(output, pooler_output=None)
    return output
