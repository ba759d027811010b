"""Lay samples end to end for a decoder, so that none can see another."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch

from padwise._arguments import read_optional_count
from padwise._batch.pack import pack
from padwise._collate.pack_boundaries import (
    MASK_DTYPES,
    MAX_MASK_CELLS,
    block_mask,
    flash_offsets,
)
from padwise._collate.pack_fields import read_samples
from padwise._collate.pack_shape import Rows, fill_rows
from padwise._pad.limits import check_width
from padwise._pad.masks import IGNORE
from padwise._pad.pad import pad
from padwise._pickling import PickledAsCall


class PackCollator(PickledAsCall):
    """A ``collate_fn`` that joins samples into one row, for a decoder like GPT-2.

    It gives a dict for ``model(**batch)``, with ``input_ids``, ``position_ids`` that
    start again at each sample, an ``attention_mask`` that keeps attention within it,
    and ``labels`` with -100 at its first token, so that no sample predicts the next.

    Logits and loss are then those of the samples run alone, if attention is all that
    mixes positions. A convolution, recurrent or state-space layer reads across the
    boundaries, with no error. Compare once with your own model, as in chapter 11.

    A sample is a sequence of ids, or a mapping or dataclass with ``input_ids``. That
    may also have unshifted ``labels``, an ``attention_mask`` of ones, and a loss
    mask: ``assistant_masks``, ``completion_mask`` or ``loss_mask``. Where that is 0,
    the label is -100. Any other field is an error.

    >>> sample = {"input_ids": [5, 6, 7], "assistant_masks": [0, 0, 1]}
    >>> PackCollator()([sample, sample])["labels"].tolist()
    [[-100, -100, 7, -100, -100, 7]]

    On several ranks, the batches of one step have different numbers of labels. For the
    mean over all of them, add up ``(labels != -100).sum()`` with ``all_reduce``, pass
    that to the model as ``num_items_in_batch``, and multiply the loss by the number of
    ranks, since their gradients are averaged.

    With Hugging Face's ``Trainer``:

    - Set ``remove_unused_columns=False``, or it drops the loss mask before the
      collator sees it, and trains on the prompts too. `PaddedTrainer` keeps it.
    - ``predict`` gives one result for each packed row, not for each sample. To predict,
      use a collator that pads.
    - To count tokens, set ``include_num_input_tokens_seen="all"`` and give no
      ``capacity``, so that there are no pads. ``"non_padding"`` adds up the block mask,
      and its count means nothing.
    - On several ranks, evaluate with a collator that pads. ``Trainer`` repeats samples
      to fill the last batches, and cannot take them out of a packed row again.

    Args:
        capacity: Make as many rows of at most this many tokens as the batch needs,
            arranged by `pack`, and pad them to the longest. ``None`` makes one row, in
            the samples' order.
        rows: Give every batch the shape ``(rows, capacity)``, with rows of pads if
            needed. Samples that do not fit are an error. The batches of
            ``BucketBatchSampler(lengths, capacity=capacity, batch_size=rows)`` always
            fit. Only the offsets that ``block_mask=False`` adds vary in size.
        block_mask: Give an ``attention_mask`` of shape ``(rows, 1, width, width)``, to
            add to the scores in eager or SDPA attention. It overrides any sliding
            window. One of more than a billion cells, such as a row of 32,000 tokens,
            is refused. FlashAttention fails on it, with an index out of bounds.

            ``False`` is for FlashAttention, or any other attention. It gives
            ``use_cache=False`` in the mask's place, and relies on the model to find the
            boundaries in the positions. That entry is a plain bool: skip it when you
            move the tensors to a device. FlashAttention reads the positions of one row
            only, so a batch of several rows also has its ``cu_seq_lens_q``,
            ``cu_seq_lens_k``, ``max_length_q`` and ``max_length_k``. They describe the
            whole batch: pass them on, and do not split it by rows.

            GPT-2 and Llama find the boundaries in every case. Some models leak with no
            error: BLOOM always, and under FlashAttention, GPTBigCode in one row and
            Falcon and StableLM in several.
        mask_dtype: The block mask's dtype. Make it that of the model's weights. With
            float64 weights, SDPA on a CPU can misread a float32 mask, and leak.
    """

    def __init__(
        self,
        *,
        capacity: int | None = None,
        rows: int | None = None,
        block_mask: bool = True,
        mask_dtype: torch.dtype = torch.float32,
    ) -> None:
        self._capacity = read_optional_count("capacity", capacity)
        self._shape = _read_shape(read_optional_count("rows", rows), self._capacity)
        if block_mask not in (True, False, None):
            raise ValueError(f"block_mask must be True or False, not {block_mask!r}.")
        if block_mask and mask_dtype not in (*MASK_DTYPES, float):
            raise ValueError(
                f"mask_dtype is {mask_dtype!r}, but the mask is added to the attention "
                "scores. Pass the dtype of the model's weights, one of "
                f"{', '.join(map(str, MASK_DTYPES))}."
            )
        if block_mask and self._shape:
            _check_fixed_mask_size(*self._shape)
        self._block_mask, self._mask_dtype = block_mask, mask_dtype

    def __call__(self, samples: Sequence[Any]) -> dict[str, Any]:
        """Turn a list of samples into one batch."""
        # 1. Lay all the samples end to end.
        (ids, lengths), labels = read_samples(samples)
        starts = np.cumsum([0, *lengths[:-1]])
        positions = np.arange(len(ids), dtype=np.int64) - np.repeat(starts, lengths)
        labels = np.where(positions == 0, IGNORE, labels)

        # 2. Deal them into rows. A pad has position 0, which makes it a sample of its
        # own that nothing reads.
        rows: Rows | None = None
        width = None
        if self._shape:
            rows, width = fill_rows(lengths, *self._shape), self._capacity
        elif self._capacity:
            rows = pack(lengths, self._capacity)
        if self._block_mask:
            _check_mask_size(lengths, rows or [range(len(lengths))])

        def in_rows(items: np.ndarray, value: int) -> torch.Tensor:
            if rows is None:
                return torch.from_numpy(items[None])
            parts = np.split(items, starts[1:])
            empty = items[:0]  # a row may have no samples
            joined = [np.concatenate([empty, *(parts[i] for i in row)]) for row in rows]
            return pad(joined, value=value, length=width).values

        position_ids = in_rows(positions, 0)
        batch: dict[str, Any] = {
            "input_ids": in_rows(ids, 0),
            "labels": in_rows(labels, IGNORE),
            "position_ids": position_ids,
        }

        # 3. Tell the model where the samples start.
        if self._block_mask:
            batch["attention_mask"] = block_mask(position_ids, self._mask_dtype)
        else:
            batch["use_cache"] = False
            if len(position_ids) > 1:
                batch.update(flash_offsets(position_ids))
        return batch

    def _as_call(self) -> tuple[str, dict[str, Any], None]:
        arguments = {
            "capacity": self._capacity,
            "rows": self._shape[0] if self._shape else None,
            "block_mask": self._block_mask,
            "mask_dtype": self._mask_dtype,
        }
        return "PackCollator", arguments, None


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
