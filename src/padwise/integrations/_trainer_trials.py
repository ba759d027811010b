"""Make a small batch, and its samples alone, from one of Trainer's batches."""

import copy
from collections.abc import Callable, Mapping
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import torch

from padwise._collate.names import LOSS_MASKS
from padwise._collate.pack_boundaries import flash_offsets
from padwise._pad.masks import IGNORE

_MOST_SAMPLES = 6
_MOST_CLASSES = 100  # higher labels are tokens
_PACKED_ROWS, _PACKED_WIDTH = 2, 512


class SmallBatch(NamedTuple):
    batch: Any
    alone: list[Any]


class FewSamples:
    """A batch's shortest samples that differ in length or in class.

    They go to the main process with the batch. Nothing looks inside this class for
    tensors to move.
    """

    def __init__(
        self, samples: list[Any], lengths: list[int], max_tokens: int | None
    ) -> None:
        self.samples: list[Any] = []
        self.lengths: list[int] = []
        self.classes: set[int] = set()
        for length, sample in sorted(
            zip(lengths, samples, strict=True), key=lambda pair: pair[0]
        ):
            count, labels = len(self.samples), _labels_of(sample)
            classes = {x for x in labels if type(x) is int and 0 <= x < _MOST_CLASSES}
            masks = [np.asarray(sample[name]) for name in LOSS_MASKS if name in sample]
            if labels == {IGNORE} or not all(mask.any() for mask in masks):
                continue
            is_new = len(set(self.lengths)) < 3 and length not in self.lengths
            fits = max_tokens is None or (count + 1) * length <= max_tokens
            has_room = fits and count < _MOST_SAMPLES
            if count < 2 or (has_room and (is_new or classes - self.classes)):
                self.samples.append(sample)
                self.lengths.append(length)
                self.classes |= classes

    def __repr__(self) -> str:
        return f"FewSamples(lengths={self.lengths})"

    def trial(
        self, collator: Callable[[list[Any]], Any], has_targets: bool
    ) -> SmallBatch:
        batch = collator(copy.deepcopy(self.samples))
        alone = [collator([copy.deepcopy(sample)]) for sample in self.samples]
        is_padded = "position_ids" not in batch and "input_ids" in batch
        if is_padded and not has_targets and len(batch["input_ids"]) == len(alone):
            alone = [_as_in_row(batch, row, own) for row, own in enumerate(alone)]
        return SmallBatch(batch, alone)


def _as_in_row(batch: Any, row: int, alone: Any) -> Any:
    """A collator may mask tokens at random, so take the batch's own ids and labels."""
    mask = batch.get("attention_mask")
    is_left = torch.is_tensor(mask) and mask.ndim == 2 and mask[row, 0] < mask[row, -1]
    width = alone["input_ids"].shape[1]
    columns = slice(-width, None) if is_left else slice(width)
    same = dict(alone)
    for name in ("input_ids", "labels"):
        shapes = [getattr(x.get(name), "shape", None) for x in (batch, alone)]
        if shapes == [batch["input_ids"].shape, alone["input_ids"].shape]:
            same[name] = batch[name][row, None, columns]
    return same


def _labels_of(sample: Mapping[str, Any]) -> set[Any]:
    labels = sample.get("labels", sample.get("label", []))
    return set(np.ravel(labels).tolist())


def unpacked(batch: Mapping[str, Any]) -> SmallBatch | None:
    """The start of a packed batch, or None if no two labelled samples share a row."""
    ids, positions = batch.get("input_ids"), batch["position_ids"]
    tensors = {name: x for name, x in batch.items() if torch.is_tensor(x)}
    offsets = [tensors.pop(f"cu_seq_lens_{x}", None) for x in "qk"]
    tensors = {name: x for name, x in tensors.items() if x.ndim > 1}
    mask = tensors.pop("attention_mask", None)
    if not (torch.is_tensor(ids) and ids.ndim == 2 and "labels" in tensors):
        return None
    is_padded = mask is not None and mask.ndim == 2 and not mask.all()
    if is_padded or any(x.shape[:2] != ids.shape for x in tensors.values()):
        return None
    if offsets[0] is not None and offsets[0][-1] != ids.numel():
        raise ValueError(
            "the offsets in 'cu_seq_lens_q' do not cover the batch. On a stream, "
            "Accelerate cuts them unless you give the TrainingArguments "
            "accelerator_config={'dispatch_batches': False}."
        )

    # A trial runs without gradient checkpointing, so a whole batch may not fit.
    later_starts = (positions[:, 1:] == 0).nonzero().tolist()
    if not later_starts:
        return None
    first = min(later_starts[0][0], max(len(ids) - _PACKED_ROWS, 0))
    rows = slice(first, first + _PACKED_ROWS)
    labelled = (tensors["labels"][later_starts[0][0]] != IGNORE).nonzero()[:, 0]
    next_label = labelled[labelled > later_starts[0][1]][:1].sum()
    width = max(_PACKED_WIDTH, int(next_label) + 32)
    small = {name: x[rows, :width].contiguous() for name, x in tensors.items()}

    alone, has_neighbours = [], False
    own = [name for name in small if name not in ("position_ids", "seq_idx")]
    for row, places in enumerate(small["position_ids"]):
        starts = sorted({0, *(places == 0).nonzero()[:, 0].tolist(), len(places)})
        for start, end in pairwise(starts):
            if (small["labels"][row, start:end] != IGNORE).any():
                alone.append({name: small[name][row, None, start:end] for name in own})
                has_neighbours |= start > 0

    if mask is not None:
        small["attention_mask"] = mask[rows][..., :width]
        if mask.ndim > 2:
            small["attention_mask"] = mask[rows][..., :width, :width]
    if offsets[0] is not None:
        small |= flash_offsets(small["position_ids"].cpu())
    return SmallBatch({**batch, **small}, alone) if has_neighbours else None
