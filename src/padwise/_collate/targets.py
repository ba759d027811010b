"""Keep a padded batch's targets right: loss masks, and padding on the left."""

from typing import Any

import torch

from padwise._collate.field import Field, Record
from padwise._collate.names import MODEL_LABELS, Kind, related_key
from padwise._collate.options import Options
from padwise._collate.structure import in_field
from padwise._pad.masks import IGNORE


def fix_targets(record: Record, options: Options) -> None:
    for field in list(record.values()):
        is_loss_mask = field.kind is Kind.LOSS_MASK and field.is_sequence
        if is_loss_mask and "value" not in options.own(field.name):
            with in_field(field.name):
                _apply_loss_mask(field, record)
    for field in record.values():
        ids = field.ids
        if ids is None or ids.padding.side != "left" or ids.choices:
            continue
        if field.kind is Kind.ANSWER:
            _move_answer(field, ids)
        may_be_per_token = options.per_token is None or field.name in options.per_token
        if field.kind is Kind.LABELS and may_be_per_token:
            _check_no_pad_predicts(field, ids)


class NoLabelError(ValueError):
    """A whole batch with no label is a mistake. A part of a batch may have none."""


def check_something_to_learn(loss_mask: Any) -> None:
    if not loss_mask.any():
        raise NoLabelError(
            "it is 0 in every sample of this batch, so there is nothing to train on. "
            "Check how it is made, as in chapter 15, and leave out the samples whose "
            "whole answer was truncated."
        )


def _apply_loss_mask(mask: Field, record: Record) -> None:
    keys = [related_key(mask.key, name) for name in MODEL_LABELS]
    labels = next((record[key] for key in keys if key in record), None)
    if labels is None and mask.ids is not None and mask.ids.kind is Kind.IDS:
        if mask.ids.key != related_key(mask.key, "input_ids"):
            raise ValueError(
                "its name does not say which loss it is for, as no field is called "
                f"{keys[0]!r}. For the labels of {mask.ids.name!r}, call it "
                f"{related_key(mask.ids.key, 'loss_mask')!r}. If your own loss reads "
                f"it, pass value={{{mask.name!r}: 0}}."
            )
        labels = record[keys[0]] = _labels_from(mask.ids, keys[0])
    if labels is None or not labels.is_sequence:
        return
    for i, (own, theirs) in enumerate(zip(mask.sizes, labels.sizes, strict=True)):
        same_place = mask.padding.side == labels.padding.side
        if own != theirs or not same_place or mask.values.shape != labels.values.shape:
            raise ValueError(
                f"in sample {i}, it does not line up with {labels.name!r}: they have "
                f"{own} and {theirs} items. Give both one length, side and width. If "
                f"your own loss reads the mask, pass value={{{mask.name!r}: 0}}."
            )
    if labels.values.is_floating_point() or not labels.values.dtype.is_signed:
        return  # no loss would skip -100 there, so the user's own loss reads the mask
    check_something_to_learn(mask.values)
    skipped = labels.padding.value if labels.padding.value < 0 else IGNORE
    labels.values.masked_fill_(mask.values == 0, skipped)


def _labels_from(ids: Field, key: str) -> Field:
    labels = Field(key, key, ids.column)
    labels.ids, labels.choices = ids, ids.choices
    labels.padding = ids.padding._replace(value=IGNORE)
    labels.values = ids.added[key] = ids.values.to(torch.int64, copy=True)
    return labels


def _pads_before(ids: Field) -> torch.Tensor:
    sizes = torch.tensor(ids.sizes, device=ids.values.device)
    return ids.values.shape[1] - sizes


def _move_answer(answer: Field, ids: Field) -> None:
    positions = answer.values
    pads = _pads_before(ids).view(-1, *[1] * (positions.ndim - 1))
    answer.values = torch.where(positions < 0, positions, positions + pads)


def _check_no_pad_predicts(labels: Field, ids: Field) -> None:
    """Where the labels are the ids, a model predicts each from the token before it."""
    if labels.values.shape != ids.values.shape or labels.sizes != ids.sizes:
        return
    same = labels.values == ids.values.long()
    if not (same | (labels.values < 0)).all():
        return
    for i, pads in enumerate(_pads_before(ids).tolist()):
        if pads and same[i, pads : pads + 1].any():
            with in_field(labels.name):
                raise ValueError(
                    f"sample {i} has its ids as labels, and is padded on the left. A "
                    "causal model would learn to predict its first token from a pad. "
                    "Pass side='right' to train, and pad on the left only to generate. "
                    "If the labels are a target text, pass per_token=[]."
                )
