"""Lay samples end to end, so that none can see another."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import nn

from padwise._arguments import read_optional_count
from padwise._batch.pack import pack
from padwise._collate.pack_boundaries import (
    FLASH,
    MASK,
    MASK_DTYPES,
    MAX_MASK_CELLS,
    OFFSETS,
    POSITIONS,
    MovableInt,
    NoMask,
    with_boundaries,
)
from padwise._collate.pack_fields import Fields, pad_value, read_fields
from padwise._collate.pack_limits import (
    check_no_refused_id,
    check_row_within,
    check_samples_within,
)
from padwise._collate.pack_proof import Recipe, prove
from padwise._collate.pack_shape import Rows, fill_rows, lay_out
from padwise._pad.limits import check_width
from padwise._pad.masks import IGNORE
from padwise._pickling import PickledAsCall

_FORMS = {None: [POSITIONS, OFFSETS, MASK], False: [POSITIONS, OFFSETS], True: [MASK]}


class PackCollator(PickledAsCall):
    """A ``collate_fn`` that joins samples into one row, with no padding.

    Args:
        model: A causal language model, with the attention implementation and the dtype
            that you will use. For FlashAttention, move it to the GPU first. After
            `use_packed_attention`, it may be any model that gives a vector for each
            token, such as BERT. Its labels then stay as you give them. An encoder's
            ``attention_mask`` is a marker, on which a model with no packed attention
            fails.
        capacity: Make as many rows of at most this many tokens as the batch needs,
            arranged by `pack`, and pad them to the longest. ``None`` makes one row, in
            the samples' order. With a capacity, or an empty sample, the batch also has
            ``num_samples`` and a ``sample_index`` for each cell, which is -1 on pads.
        rows: Give every batch the shape ``(rows, capacity)``, with rows of pads if
            needed. Samples that do not fit are an error. The batches of
            ``BucketBatchSampler(lengths, capacity=capacity, batch_size=rows)`` always
            fit. Only the offsets vary in size.
        block_mask: How to keep the samples apart. ``True`` tries only a block mask,
            which is the third form below, and ``False`` only the others. A mask of more
            than a billion cells, such as that of a row of 32,000 tokens, is refused.

            With no model you must give it, and nothing is proven. ``True`` then gives
            the mask, which overrides any sliding window. ``False`` gives the first
            form, and the offsets if there are several rows.
        mask_dtype: The block mask's dtype. The default is that of the model's weights,
            or float32 with no model.

    Returns:
        When you call it on a list of samples, a dict for ``model(**batch)``. It has
        ``input_ids``, and ``position_ids`` that start again at each sample. For a
        causal model it has ``labels`` too, with -100 at each sample's first token, so
        that no sample predicts the next. `unpack` gives each sample its part of the
        output.

    >>> from transformers import GPT2Config, GPT2LMHeadModel
    >>> from padwise import PackCollator
    >>> model = GPT2LMHeadModel(GPT2Config(n_layer=1, n_embd=12))
    >>> sample = {"input_ids": [5, 6, 7], "assistant_masks": [0, 0, 1]}
    >>> batch = PackCollator(model)([sample, sample])
    >>> print(batch["position_ids"].tolist())
    [[0, 1, 2, 0, 1, 2]]
    >>> print(batch["labels"].tolist())
    [[-100, -100, 7, -100, -100, 7]]

    The batch tells the model where the samples start, in the first of these forms that
    gives a few short samples the logits and the loss that they get alone:

    1. The positions and ``use_cache=False``. The model makes its own masks, so its
       sliding windows hold.
    2. Also ``seq_idx`` and the offsets ``cu_seq_lens_q``, ``cu_seq_lens_k``,
       ``max_length_q`` and ``max_length_k``, for FlashAttention, hybrid layers and
       `use_packed_attention`, which always gets this form. They describe the whole
       batch: pass them on, and do not split it by rows.
    3. An ``attention_mask`` of shape ``(rows, 1, width, width)``. A sample that is
       longer than a sliding window is then an error.

    If none does, it raises a ``ValueError`` that names the first layer that differs.
    Use `split_batch` for such a model. The model is not changed and not kept.

    A sample is a sequence of ids, or a mapping or dataclass with ``input_ids``. That
    may also have unshifted ``labels``, an ``attention_mask`` of ones, and a loss
    mask: ``assistant_masks``, ``completion_mask`` or ``loss_mask``. Where that is 0,
    the label is -100. Any other field with an item for each token, such as
    ``advantages``, is laid out as the ids are. A field with one number or string, such
    as ``label`` or ``reward``, comes in the samples' order.

    On several ranks, the batches of one step have different numbers of labels. For the
    mean over all of them, add up ``(labels != -100).sum()`` with ``all_reduce``, pass
    that to the model as ``num_items_in_batch``, and multiply the loss by the number of
    ranks, since their gradients are averaged.

    With Hugging Face's ``Trainer``:

    - Set ``remove_unused_columns=False``, or it drops the loss mask before the
      collator sees it, and trains on the prompts too. `PaddedTrainer` keeps it.
    - To predict, or to evaluate on several ranks, use a collator that pads.
      ``Trainer`` takes each row for one sample, and `PaddedTrainer` refuses to.
    - To count tokens, set ``include_num_input_tokens_seen="all"`` and give no
      ``capacity``, so that there are no pads.
    """

    def __init__(
        self,
        model: nn.Module | None = None,
        *,
        capacity: int | None = None,
        rows: int | None = None,
        block_mask: bool | None = None,
        mask_dtype: torch.dtype | None = None,
    ) -> None:
        self._capacity = read_optional_count("capacity", capacity)
        self._shape = _read_shape(read_optional_count("rows", rows), self._capacity)
        if block_mask not in (True, False, None):
            raise ValueError(f"block_mask must be True or False, not {block_mask!r}.")
        model = _read_model(model, block_mask)
        self._mask_dtype = _read_mask_dtype(mask_dtype, model)

        self._recipe = Recipe(
            form=MASK if block_mask else FLASH,
            first_position=0,
            shifts=True,
            has_loss=True,
            is_encoder=False,
            sample_limits={},
            row_limits={},
            refused_ids={},
        )
        if model is not None:
            forms = _FORMS[block_mask]
            several_rows = self._capacity is not None and rows != 1
            self._recipe = prove(model, self._probe_batch, forms, several_rows)
        if self._shape:
            check_row_within(self._recipe["row_limits"], self._shape[1])
            if self._recipe["form"] == MASK:
                _check_mask_size(*self._shape)

    def __call__(self, samples: Sequence[Any]) -> dict[str, Any]:
        """Turn a list of samples into one batch."""
        recipe = self._recipe
        fields = read_fields(samples, recipe["shifts"], recipe["has_loss"])
        lengths = fields.lengths
        rows: Rows = [range(len(lengths))]
        if self._shape:
            rows = fill_rows(lengths, *self._shape)
        elif self._capacity:
            rows = pack(lengths, self._capacity)
        longest_row = max(sum(lengths[i] for i in row) for row in rows)
        width = self._shape[1] if self._shape else longest_row

        if recipe["form"] == MASK:
            _check_mask_size(len(rows), width)
        check_samples_within(recipe["sample_limits"], lengths)
        check_row_within(recipe["row_limits"], width)
        check_no_refused_id(
            recipe["refused_ids"], fields.per_token["input_ids"], lengths
        )
        return self._batch(fields, rows, width, recipe)

    def _probe_batch(
        self, samples: list[Any], rows: Rows, width: int, recipe: Recipe
    ) -> dict[str, Any]:
        if self._shape:  # even one row has pads
            width += 2
        fields = read_fields(samples, recipe["shifts"], recipe["has_loss"])
        return self._batch(fields, rows, width, recipe)

    def _batch(
        self, fields: Fields, rows: Rows, width: int, recipe: Recipe
    ) -> dict[str, Any]:
        owner, positions, source = lay_out(fields.lengths, rows, width)
        batch: dict[str, Any] = {}
        for name, items in fields.per_token.items():
            if self._capacity:
                batch[name] = items[source]
                batch[name][owner < 0] = pad_value(name, items)
            else:  # they are in order, with no pads
                batch[name] = items[None]
        if recipe["shifts"] and "labels" in batch:
            batch["labels"] = batch["labels"].masked_fill(positions == 0, IGNORE)

        batch["position_ids"] = positions
        batch = with_boundaries(batch, recipe["form"], self._mask_dtype)
        batch["position_ids"] += recipe["first_position"]
        if recipe["is_encoder"]:
            batch.setdefault("attention_mask", NoMask())
        if self._capacity or not all(fields.lengths):  # the positions do not tell then
            batch["sample_index"] = owner
            batch["num_samples"] = MovableInt(len(fields.lengths))
        return batch | fields.per_sample

    def _as_call(self) -> tuple[str, dict[str, Any], dict[str, Any]]:
        arguments = {
            "capacity": self._capacity,
            "rows": self._shape[0] if self._shape else None,
            "block_mask": self._recipe["form"] == MASK,
            "mask_dtype": self._mask_dtype,
        }
        return "PackCollator", arguments, {"_recipe": self._recipe}


def _read_model(model: Any, block_mask: bool | None) -> nn.Module | None:
    if model is None and block_mask is None:
        raise ValueError(
            "PackCollator needs your model, because no one form of a packed row is "
            "right for all models. Change PackCollator(...) to PackCollator(model, "
            "...), which finds the right form and proves it. To get a block mask with "
            "no proof, pass block_mask=True."
        )
    if model is None:
        return None
    if isinstance(model, nn.DataParallel | nn.parallel.DistributedDataParallel):
        model = model.module
    if not isinstance(model, nn.Module) or next(model.parameters(), None) is None:
        raise TypeError(
            f"model is {type(model).__name__!r}, and must be the PyTorch model that "
            "gets the batches. Write collator = PackCollator(model), and then "
            "collator(samples)."
        )
    return model


def _read_mask_dtype(dtype: Any, model: nn.Module | None) -> Any:
    if dtype is None:
        dtypes = (w.dtype for w in model.parameters()) if model is not None else ()
        return next((x for x in dtypes if x in MASK_DTYPES), torch.float32)
    if dtype not in (*MASK_DTYPES, float):
        raise ValueError(
            f"mask_dtype is {dtype!r}, but the mask is added to the attention "
            "scores. Pass the dtype of the model's weights, one of "
            f"{', '.join(map(str, MASK_DTYPES))}."
        )
    return dtype


def _read_shape(rows: int | None, capacity: int | None) -> tuple[int, int] | None:
    if rows is None:
        return None
    if capacity is None:
        raise ValueError(
            f"rows={rows} fixes the batch's shape, which needs a width too. Pass "
            "capacity, the number of tokens in a row."
        )
    check_width("capacity", capacity)
    return rows, capacity


def _check_mask_size(rows: int, width: int) -> None:
    if (cells := rows * width**2) > MAX_MASK_CELLS:
        raise ValueError(
            f"the block mask for {rows:,} row(s) of {width:,} tokens would have "
            f"{cells:,} cells, and the limit is {MAX_MASK_CELLS:,}. Pass "
            "block_mask=False, and give the model use_packed_attention or "
            "FlashAttention, which need no mask. Or make the batch smaller, or its "
            "rows shorter, with a capacity that just holds the longest sample."
        )
