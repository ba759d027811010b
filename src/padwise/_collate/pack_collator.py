"""Lay samples end to end for a decoder, so that none can see another."""

from collections.abc import Sequence
from typing import Any

import numpy as np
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
    with_boundaries,
)
from padwise._collate.pack_fields import read_samples
from padwise._collate.pack_limits import Limits, check_row_within, check_samples_within
from padwise._collate.pack_proof import prove
from padwise._collate.pack_shape import Rows, fill_rows
from padwise._pad.fast import Joined
from padwise._pad.limits import check_width
from padwise._pad.masks import IGNORE
from padwise._pad.pad import pad
from padwise._pickling import PickledAsCall

_FORMS = {None: [POSITIONS, OFFSETS, MASK], False: [POSITIONS, OFFSETS], True: [MASK]}


class PackCollator(PickledAsCall):
    """A ``collate_fn`` that joins samples into one row, for a decoder like GPT-2.

    ``PackCollator(model)`` gives a dict for ``model(**batch)``. It has ``input_ids``,
    ``position_ids`` that start again at each sample, and ``labels`` with -100 at each
    sample's first token, so that no sample predicts the next.

    It also tells the model where the samples start, in the first of these forms that
    gives a few short samples the logits and the loss that they get alone:

    1. The positions and ``use_cache=False``. The model makes its own masks, so its
       sliding windows hold.
    2. Also ``seq_idx`` and the offsets ``cu_seq_lens_q``, ``cu_seq_lens_k``,
       ``max_length_q`` and ``max_length_k``, for FlashAttention and for hybrid layers.
       They describe the whole batch: pass them on, and do not split it by rows.
    3. An ``attention_mask`` of shape ``(rows, 1, width, width)``. A sample that is
       longer than a sliding window is then an error.

    If none does, it raises a ``ValueError`` that names the first layer that differs.
    Use `split_batch` for such a model. The model is not changed and not kept.

    A sample is a sequence of ids, or a mapping or dataclass with ``input_ids``. That
    may also have unshifted ``labels``, an ``attention_mask`` of ones, and a loss
    mask: ``assistant_masks``, ``completion_mask`` or ``loss_mask``. Where that is 0,
    the label is -100. Any other field is an error.

    >>> from transformers import GPT2Config, GPT2LMHeadModel
    >>> model = GPT2LMHeadModel(GPT2Config(n_layer=1, n_embd=12))
    >>> sample = {"input_ids": [5, 6, 7], "assistant_masks": [0, 0, 1]}
    >>> PackCollator(model)([sample, sample])["labels"].tolist()
    [[-100, -100, 7, -100, -100, 7]]

    On several ranks, the batches of one step have different numbers of labels. For the
    mean over all of them, add up ``(labels != -100).sum()`` with ``all_reduce``, pass
    that to the model as ``num_items_in_batch``, and multiply the loss by the number of
    ranks, since their gradients are averaged.

    With Hugging Face's ``Trainer``:

    - Set ``remove_unused_columns=False``, or it drops the loss mask before the
      collator sees it, and trains on the prompts too. `PaddedTrainer` keeps it.
    - To predict, or to evaluate on several ranks, use a collator that pads.
      ``Trainer`` takes each row for one sample.
    - To count tokens, set ``include_num_input_tokens_seen="all"`` and give no
      ``capacity``, so that there are no pads.

    Args:
        model: A causal language model, with the attention implementation and the dtype
            that you will use. For FlashAttention, move it to the GPU first.
        capacity: Make as many rows of at most this many tokens as the batch needs,
            arranged by `pack`, and pad them to the longest. ``None`` makes one row, in
            the samples' order.
        rows: Give every batch the shape ``(rows, capacity)``, with rows of pads if
            needed. Samples that do not fit are an error. The batches of
            ``BucketBatchSampler(lengths, capacity=capacity, batch_size=rows)`` always
            fit. Only the offsets vary in size.
        block_mask: ``True`` tries only the third form, and ``False`` only the others.
            A mask of more than a billion cells, such as that of a row of 32,000
            tokens, is refused.

            With no model you must give it, and nothing is proven. ``True`` then gives
            the mask, which overrides any sliding window. ``False`` gives the first
            form, and the offsets if there are several rows.
        mask_dtype: The block mask's dtype. The default is that of the model's weights,
            or float32 with no model.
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

        self._form = MASK if block_mask else FLASH
        self._sample_limits: Limits = {}
        self._row_limits: Limits = {}
        if model is not None:
            forms = _FORMS[block_mask]
            several_rows = self._capacity is not None and rows != 1
            proof = prove(model, self._probe_batch, forms, several_rows)
            self._form, self._sample_limits, self._row_limits = proof
        if self._shape:
            check_row_within(self._row_limits, self._shape[1])
            if self._form == MASK:
                _check_fixed_mask_size(*self._shape)

    def __call__(self, samples: Sequence[Any]) -> dict[str, Any]:
        """Turn a list of samples into one batch."""
        joined, labels = read_samples(samples)
        lengths = joined.lengths
        rows: Rows | None = None
        width = None
        if self._shape:
            rows, width = fill_rows(lengths, *self._shape), self._capacity
        elif self._capacity:
            rows = pack(lengths, self._capacity)
        if self._form == MASK:
            _check_mask_size(lengths, rows or [range(len(lengths))])

        batch = _lay_out(joined, labels, rows, width)
        check_samples_within(self._sample_limits, lengths)
        check_row_within(self._row_limits, batch["input_ids"].shape[1])
        return with_boundaries(batch, self._form, self._mask_dtype)

    def _probe_batch(
        self, samples: list[list[int]], rows: Rows, width: int, form: str
    ) -> dict[str, Any]:
        if self._shape:  # even one row has pads
            width += 2
        batch = _lay_out(*read_samples(samples), rows, width)
        return with_boundaries(batch, form, self._mask_dtype)

    def _as_call(self) -> tuple[str, dict[str, Any], dict[str, Any]]:
        arguments = {
            "capacity": self._capacity,
            "rows": self._shape[0] if self._shape else None,
            "block_mask": self._form == MASK,
            "mask_dtype": self._mask_dtype,
        }
        proven = ("_form", "_sample_limits", "_row_limits")
        return "PackCollator", arguments, {name: vars(self)[name] for name in proven}


def _lay_out(
    joined: Joined, labels: np.ndarray, rows: Rows | None, width: int | None
) -> dict[str, Any]:
    """A pad has position 0, which makes it a sample of its own that nothing reads."""
    ids, lengths = joined
    starts = np.cumsum([0, *lengths[:-1]])
    positions = np.arange(len(ids), dtype=np.int64) - np.repeat(starts, lengths)

    def in_rows(items: np.ndarray, value: int) -> torch.Tensor:
        if rows is None:
            return torch.from_numpy(items[None])
        parts = np.split(items, starts[1:])
        empty = items[:0]  # a row may have no samples
        filled = [np.concatenate([empty, *(parts[i] for i in row)]) for row in rows]
        return pad(filled, value=value, length=width).values

    return {
        "input_ids": in_rows(ids, 0),
        "labels": in_rows(np.where(positions == 0, IGNORE, labels), IGNORE),
        "position_ids": in_rows(positions, 0),
    }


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


def _check_fixed_mask_size(rows: int, capacity: int) -> None:
    if (cells := rows * capacity**2) > MAX_MASK_CELLS:
        raise ValueError(
            f"the block mask for rows={rows} and capacity={capacity} would have "
            f"{cells:,} cells, and the limit is {MAX_MASK_CELLS:,}. Pass "
            "block_mask=False, and load the model with FlashAttention, which needs no "
            "mask. Or use fewer or shorter rows."
        )


def _mask_cells(lengths: list[int], rows: Rows) -> int:
    width = max(sum(lengths[i] for i in row) for row in rows)
    return len(rows) * width * width


def _check_mask_size(lengths: list[int], rows: Rows) -> None:
    cells = _mask_cells(lengths, rows)
    if cells <= MAX_MASK_CELLS:
        return
    advice = (
        "Pass block_mask=False, and load the model with FlashAttention, which needs "
        "no mask."
    )
    longest = max(lengths)
    if _mask_cells(lengths, pack(lengths, longest)) <= MAX_MASK_CELLS:
        advice += f" Or make the rows shorter, with capacity={longest}."
    raise ValueError(
        f"the block mask for {sum(lengths):,} tokens in {len(rows):,} row(s) would "
        f"have {cells:,} cells, and the limit is {MAX_MASK_CELLS:,}. {advice}"
    )
