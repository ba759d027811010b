"""Read the samples that `PackCollator` gets: their ids, and what to train on."""

import dataclasses
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import torch

from padwise._collate.field import size_of
from padwise._collate.names import LOSS_MASKS, TOKEN_KINDS, meaning_of
from padwise._collate.structure import check_samples, in_field, split_fields
from padwise._collate.targets import check_something_to_learn
from padwise._pad.fast import Joined, join_quickly
from padwise._pad.masks import IGNORE
from padwise._pad.reading import describe

_FIELDS = ("input_ids", "labels", "attention_mask", *LOSS_MASKS)


def read_samples(samples: Sequence[Any]) -> tuple[Joined, np.ndarray]:
    """All the samples' ids end to end, and one label for each id."""
    columns = _columns(samples)
    with in_field("input_ids"):
        ids = _join(columns.pop("input_ids"))
        if not any(ids.lengths):
            raise ValueError("every sample is empty. Filter those out.")

    fields = {}
    for name, column in columns.items():
        with in_field(name):
            field = _join(column)
            _check_lengths(field, ids)
            if name == "attention_mask":
                _check_values(
                    field, [1], "Pass samples that are unpadded and unpacked."
                )
            elif name in LOSS_MASKS:
                _check_values(field, [0, 1], "Use 1 to train on a token, or else 0.")
            fields[name] = field.items

    labels = fields.get("labels", ids.items)
    for name in LOSS_MASKS:
        if name in fields:
            labels = np.where(fields[name], labels, IGNORE)
            with in_field(name):
                check_something_to_learn(fields[name])
    return ids, labels


def _columns(samples: Sequence[Any]) -> dict[str, list[Any]]:
    check_samples(samples)
    fields = split_fields([_as_mapping(sample) for sample in samples], "")
    columns = {name: column for _, name, column in fields}
    if "input_ids" not in columns:
        with in_field("input_ids"):
            raise ValueError("sample 0 lacks this key. Tokenize it first.")
    for name, column in columns.items():
        if name not in _FIELDS:
            fix = "Remove it from the data set."
            per_token = size_of(column[0]) == size_of(columns["input_ids"][0])
            if per_token and meaning_of(name).kind not in TOKEN_KINDS:
                fix = (
                    "If it marks the tokens to train on, rename it 'completion_mask', "
                    "and if it holds their labels, 'labels'. If not, remove it from "
                    "the data set."
                )
            with in_field(name):
                raise ValueError(
                    "sample 0 has this field, which a packed row has no place for. "
                    + fix
                )
    return columns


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


def _check_lengths(field: Joined, ids: Joined) -> None:
    for i, (count, length) in enumerate(zip(field.lengths, ids.lengths, strict=True)):
        if count != length:
            raise ValueError(
                f"sample {i} has {count} entries for {length} ids. Pass unpadded "
                "samples, with one entry for each token."
            )


def _check_values(field: Joined, allowed: list[int], advice: str) -> None:
    wrong = np.flatnonzero(~np.isin(field.items, allowed))
    if len(wrong):
        sample = np.searchsorted(np.cumsum(field.lengths), wrong[0], side="right")
        raise ValueError(f"sample {sample} holds {field.items[wrong[0]]}. {advice}")
