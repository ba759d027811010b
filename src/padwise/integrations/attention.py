"""Train a transformers model on packed rows, with no mask and on any hardware."""

from collections.abc import Iterator
from typing import Any

import torch
from torch import nn
from transformers import PreTrainedModel

from padwise._alone.state import undisturbed
from padwise._alone.tensors import tensors_in
from padwise._collate.pack_boundaries import PACKED_ATTENTION, flash_offsets
from padwise._collate.pack_limits import settings_of
from padwise._collate.pack_probe import ROUNDING, ROUNDING_IN_HALF
from padwise._collate.pack_proof import SPLIT_ADVICE, random_samples
from padwise._errors import brief
from padwise.integrations._by_sample import WrongOffsets
from padwise.integrations._row_guards import guard, is_guarded

__all__ = ["use_packed_attention"]

_WIDTH = 11  # of the trial batch


def use_packed_attention(model: nn.Module) -> None:
    """Make a transformers model attend within each sample of a packed row.

    Args:
        model: A transformers model that takes ``input_ids``, or a module that holds
            one. It is changed in place. ``model.set_attn_implementation("sdpa")``
            changes it back.

    Returns:
        ``None``, since the model itself is changed.

    >>> from transformers import GPT2Config, GPT2LMHeadModel
    >>> from padwise import PackCollator
    >>> from padwise.integrations.attention import use_packed_attention
    >>> model = GPT2LMHeadModel(GPT2Config(n_layer=1, n_embd=12))
    >>> use_packed_attention(model)
    >>> batch = PackCollator(model)([[5, 6, 7], [8, 9]])
    >>> print(model(**batch).logits.shape)
    torch.Size([1, 5, 50257])

    Attention then runs PyTorch's SDPA on one sample at a time, and every other layer
    sees one row of real tokens. Nothing is spent on pads, or on pairs of tokens from
    different samples. It needs no GPU and no FlashAttention. Build `PackCollator`
    afterwards: it makes the rows, and proves the result for this model. The model
    refuses a packed row from any other collator.

    A classifier's head reads one token of a row, so it refuses a packed batch, and
    ``pooler_output`` is ``None`` for one. Run ``model.base_model``, and then the head
    on each sample's part from `unpack`, as in chapter 19.

    Decoders and encoders work, with grouped queries and sliding windows. A sample that
    is longer than its window gets a mask of its own size, as it does alone. Padded
    batches and ``generate`` run as under SDPA. Under ``torch.compile``, a packed batch
    breaks the graph at each attention layer, so ``fullgraph=True`` does not work.

    ``save_pretrained`` saves an ordinary model. Call this again after you load it, and
    for any other model that gets the packed batches, such as a teacher. An encoder
    without it fails on such a batch, with an error that says so.

    Raises:
        ValueError: For an encoder-decoder, for attention with a soft cap, sinks or a
            position bias, and for a model whose attention cannot be replaced. The
            model is then left as it was.
    """
    models = list(_outermost(model)) if isinstance(model, nn.Module) else []
    if not models:
        raise TypeError(
            f"model is {type(model).__name__!r}, and must be a transformers model, or "
            "hold one. For attention of your own, copy the loop in chapter 19."
        )
    configs = [m.config for m in model.modules() if isinstance(m, PreTrainedModel)]
    before = [config._attn_implementation for config in configs]
    for inner in models:
        try:
            fault = _switch(inner)
        except Exception as error:
            fault = f"it fails with {brief(error)}"
        if fault:
            for config, name in zip(configs, before, strict=True):
                config._attn_implementation = name
            raise ValueError(
                f"{type(inner).__name__} cannot use packed attention: {fault}. "
                f"{SPLIT_ADVICE}"
            )
    for inner in models:
        if not is_guarded(inner):
            guard(inner, _some_ids(inner))


def _outermost(module: nn.Module) -> Iterator[Any]:
    if isinstance(module, PreTrainedModel):
        yield module
    else:
        for child in module.children():
            yield from _outermost(child)


def _switch(model: Any) -> str | None:
    """Set the attention, and say what is wrong with the result, if anything."""
    if model.config.is_encoder_decoder:
        return "it is an encoder-decoder"
    ids = torch.tensor([_some_ids(model)])
    mask = (torch.arange(_WIDTH) < _WIDTH - 2)[None].long()
    padded = {"input_ids": ids, "attention_mask": mask}
    before = _run(model, padded)
    try:
        model.set_attn_implementation(PACKED_ATTENTION)
    except ValueError:  # by the name, transformers knows that this is SDPA inside
        return "its attention needs more than SDPA does, such as a soft cap or sinks"
    after = _run(model, padded)

    is_half = any(weight.element_size() < 4 for weight in model.parameters())
    is_half = is_half or torch.is_autocast_enabled(model.device.type)
    limit = ROUNDING_IN_HALF if is_half else ROUNDING
    if not (after - before).norm() <= limit * before.norm():
        return "a padded batch would get another result than it does now"

    if is_guarded(model):  # it has passed before, and may now refuse offsets
        return None
    # Offsets that are too short are an error, if they get as far as `attend`.
    offsets = flash_offsets(torch.arange(4)[None])
    try:
        _run(model, {"input_ids": ids, **offsets})
    except WrongOffsets:
        return None
    return "its layers do not hand the offsets to an attention that can be replaced"


def _some_ids(model: Any) -> list[int]:
    return random_samples(model, settings_of(model), [_WIDTH])[0]


def _run(model: Any, batch: dict[str, Any]) -> torch.Tensor:
    with undisturbed([model]), torch.no_grad():
        moved = {name: x.to(model.device) for name, x in batch.items()}
        outputs = tensors_in(model.eval()(**moved)).values()
    return next(x for x in outputs if x.ndim).float()
