"""Read the samples that `PackCollator` gets: their ids, labels and other fields."""

import dataclasses
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import torch

from padwise._collate.field import ndim_of, size_of
from padwise._collate.names import LOSS_MASKS, TOKEN_KINDS, Kind, meaning_of
from padwise._collate.structure import check_samples, in_field, is_text, split_fields
from padwise._collate.targets import check_something_to_learn
from padwise._pad.concatenate import concatenate
from padwise._pad.fast import Joined, join_quickly
from padwise._pad.masks import IGNORE
from padwise._pad.pad import pad
from padwise._pad.reading import describe

_OWN_FIELDS = [
    "position_ids",
    "use_cache",
    "seq_idx",
    "cu_seq_lens_q",
    "cu_seq_lens_k",
    "max_length_q",
    "max_length_k",
    "sample_index",
    "num_samples",
]


class Fields(NamedTuple):
    lengths: list[int]
    per_token: dict[str, torch.Tensor]  # all the samples' items, end to end
    per_sample: dict[str, Any]


def read_fields(samples: Sequence[Any], makes_labels: bool, has_loss: bool) -> Fields:
    columns = _columns(samples)
    has_batch_axis = [size_of(x) == 1 and ndim_of(x) > 1 for x in columns["input_ids"]]
    with in_field("input_ids"):
        ids, lengths = _join(columns.pop("input_ids"))
        if not any(lengths):
            raise ValueError("every sample is empty. Filter those out.")

    fields = Fields(lengths, {"input_ids": torch.from_numpy(ids)}, {})
    for name, column in columns.items():
        with in_field(name):
            needs_tokens = meaning_of(name).kind in TOKEN_KINDS
            needs_tokens |= name == "labels" and has_loss
            if size_of(column[0]) is None and not needs_tokens:
                fields.per_sample[name] = _one_for_each_sample(column)
            else:
                items = _one_for_each_token(name, column, lengths, has_batch_axis)
                fields.per_token[name] = items
    fields.per_token.pop("attention_mask", None)  # all ones

    if makes_labels and "labels" not in columns:
        fields.per_token["labels"] = fields.per_token["input_ids"].clone()
    elif makes_labels and "labels" in fields.per_token:
        _check_not_shifted(fields)
    if "labels" in fields.per_token:
        _apply_loss_masks(fields.per_token)
    return fields


def _columns(samples: Sequence[Any]) -> dict[str, list[Any]]:
    check_samples(samples)
    fields = split_fields([_as_mapping(sample) for sample in samples], "")
    columns = {name: column for _, name, column in fields}
    if "input_ids" not in columns:
        with in_field("input_ids"):
            raise ValueError("sample 0 lacks this key. Tokenize it first.")
    for name, column in columns.items():
        with in_field(name):
            if name in _OWN_FIELDS:
                raise ValueError(
                    "sample 0 has this field, which the collator makes itself. Remove "
                    "it, and pass each text as a sample of its own."
                )
            if name in ("label", "label_ids") and size_of(column[0]) is not None:
                raise ValueError(
                    "sample 0 has a list here, which no model would read. If it has "
                    "the label of each token, rename it 'labels'. If not, remove it."
                )
    return columns


def _one_for_each_sample(column: list[Any]) -> Any:
    if is_text(column):
        return list(column)
    for i, item in enumerate(column):
        if size_of(item) is not None:
            raise ValueError(
                f"sample {i} has a list, and sample 0 has one item. Give every sample "
                "one item, or one for each token."
            )
    return pad([column]).values[0]


def _one_for_each_token(
    name: str, column: list[Any], lengths: list[int], has_batch_axis: list[bool]
) -> torch.Tensor:
    kind, axes = meaning_of(name)
    keeps_dtype = kind in (Kind.PADDING_MASK, Kind.EITHER_MASK)  # for ~mask
    if name == "labels" or (kind in TOKEN_KINDS and axes == 1 and not keeps_dtype):
        field = _join(column)
        _check_lengths(field.lengths, lengths)
        if name == "attention_mask":
            _check_values(field, [1], "Pass samples that are unpadded and unpacked.")
        elif name in LOSS_MASKS:
            _check_values(field, [0, 1], "Use 1 to train on a token, or else 0.")
        return torch.from_numpy(field.items)

    column = [
        item[0] if unbatch and size_of(item) == 1 and ndim_of(item) > 1 else item
        for item, unbatch in zip(column, has_batch_axis, strict=True)
    ]
    _check_lengths(list(map(size_of, column)), lengths)
    try:
        return concatenate(column, None).cpu()
    except TypeError as error:  # its advice is for a collator that pads
        raise TypeError(
            f"{str(error).partition('. ')[0]}. Give each token a number, such as -100 "
            "for none, or remove the field."
        ) from None


def _check_not_shifted(fields: Fields) -> None:
    ids, labels = (fields.per_token[name].numpy() for name in ("input_ids", "labels"))
    has_next = labels != IGNORE
    has_next[np.cumsum(fields.lengths) - 1] = False
    places = np.flatnonzero(has_next)
    are_own = labels[places] == ids[places]
    if not are_own.all() and (labels[places] == ids[places + 1]).all():
        with in_field("labels"):
            raise ValueError(
                "in every sample, each label is the next id, and the model would shift "
                "them again. Give each token its own id as its label, or -100."
            )


def _apply_loss_masks(fields: dict[str, torch.Tensor]) -> None:
    for name in LOSS_MASKS:
        if name in fields:
            fields["labels"] = fields["labels"].where(fields[name] == 1, IGNORE)
            with in_field(name):
                check_something_to_learn(fields[name])


def pad_value(name: str, items: torch.Tensor) -> int:
    kind = meaning_of(name).kind
    if kind is Kind.LABELS and items.dtype.is_signed:
        return IGNORE
    if kind is Kind.EITHER_MASK:  # the opposite of what it holds on real tokens
        return int(not items.any())
    return int(kind is Kind.PADDING_MASK)


def _as_mapping(sample: Any) -> Mapping[str, Any]:
    if isinstance(sample, Mapping):
        return sample
    if dataclasses.is_dataclass(sample):
        return {f.name: getattr(sample, f.name) for f in dataclasses.fields(sample)}
    if "input_ids" in getattr(sample, "_fields", ()):
        return dict(sample._asdict())
    return {"input_ids": sample}


def _join(column: list[Any]) -> Joined:
    """One field's integers, end to end. Nothing is padded, which would cost memory."""
    joined = join_quickly(column, torch.int64)
    if joined is not None and joined.items.ndim == 1:
        return joined
    arrays = [_read_integers(item, i) for i, item in enumerate(column)]
    return Joined(np.concatenate(arrays), list(map(len, arrays)))


def _read_integers(item: Any, sample: int) -> np.ndarray:
    # As Python numbers, every dtype and device is alike, and a masked entry is None.
    items = item.tolist() if hasattr(item, "tolist") else item
    if not isinstance(items, list | tuple | range):
        raise TypeError(
            f"sample {sample} is {describe(item)}. It must be a flat list of integers, "
            "one for each token."
        )
    items = [x.tolist() if hasattr(x, "tolist") else x for x in items]
    if len(items) == 1 and isinstance(items[0], list | tuple):
        items = list(items[0])  # the shape (1, length), from return_tensors="pt"

    for x in items:
        if isinstance(x, list | tuple):
            raise ValueError(
                f"sample {sample} holds {len(items)} parts, and must be a flat list of "
                "integers. Make each text a sample of its own, and give a sample with "
                "labels as {'input_ids': ..., 'labels': ...}."
            )
        if not (isinstance(x, int | float) and -(2**63) <= x < 2**63 and x == int(x)):
            raise ValueError(
                f"sample {sample} holds {x!r:.40}, which is not a 64-bit integer. Give "
                "one whole number for each token."
            )
    return np.array([int(x) for x in items], dtype=np.int64)


def _check_lengths(counts: Sequence[int | None], lengths: list[int]) -> None:
    for i, (count, length) in enumerate(zip(counts, lengths, strict=True)):
        if count != length:
            raise ValueError(
                f"sample {i} has {count or 'no'} entries for {length} ids. Pass "
                "unpadded samples, with one entry for each token, those of a prompt "
                "too. If the field is not about the tokens, remove it."
            )


def _check_values(field: Joined, allowed: list[int], advice: str) -> None:
    wrong = np.flatnonzero(~np.isin(field.items, allowed))
    if len(wrong):
        sample = np.searchsorted(np.cumsum(field.lengths), wrong[0], side="right")
        raise ValueError(f"sample {sample} holds {field.items[wrong[0]]}. {advice}")
