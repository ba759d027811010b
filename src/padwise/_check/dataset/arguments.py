"""Choose the arguments of the `PadCollator` that the samples need."""

from collections import defaultdict
from typing import Any

import torch

from padwise._check.dataset.column import Column
from padwise._collate.field import Field
from padwise._collate.names import Kind, name_in_table, related_key
from padwise._pad.masks import IGNORE

_MODEL_INPUTS = ("input_ids", "input_values")  # their mask is an attention_mask


class Arguments:
    """`fields` says, by name, how a collator with no arguments reads each field."""

    def __init__(self, sample: Column, fields: dict[str, Field]) -> None:
        self._sample, self._fields = sample, fields
        self.by_field: dict[str, dict[Any, Any]] = defaultdict(dict)
        self.kept: list[Column] = []
        self.masks: dict[Column, str] = {}  # each new mask's key
        self.notes: list[tuple[str, str]] = []  # (field, remark)

        same_lengths = defaultdict(list)
        for column in self._numbers(sample):
            if any(item.needs_float64 for item in column.items.values()):
                self._set("dtype", column, torch.float64)
                self.notes.append(
                    (column.label, "is float64, as float32 would round it.")
                )
            if column.ragged_axes and not self._is_joined(column):
                same_lengths[tuple(column.lengths().items())].append(column)
        for group in same_lengths.values():
            for column in group:
                self._choose_padding(column, group)
            self._choose_mask(group)

    def as_keywords(self) -> dict[str, Any]:
        keywords: dict[str, Any] = dict(self.by_field)
        if self.kept:
            keywords["keep"] = list(map(_name, self.kept))
        if self.masks:
            keys = {
                _name(column): key if key != f"{column.key}_mask" else True
                for column, key in self.masks.items()
            }
            keywords["masks"] = list(keys) if set(keys.values()) == {True} else keys
            if not self._sample.is_record:
                keywords["masks"] = True
        if self._is_flat():
            keywords["flat"] = True
        return keywords

    def row(self) -> list[str]:
        """A name for each part of the batch, if that is a tuple."""
        parts, names = self._sample.parts, []
        for i, part in enumerate(parts):
            name = "xy"[i] if len(parts) == 2 else f"x{i}"
            name = part.key if isinstance(part.key, str) else name
            names += [name, f"{name}_mask"] if part in self.masks else [name]
        return names or ["values", "mask"]

    def _is_flat(self) -> bool:
        records = [column for column in self._sample.walk() if column.is_record]
        return any(
            record.usual.is_list
            or (record.usual.kind == "record" and self.masks.keys() & record.parts)
            for record in records
        )

    def _is_joined(self, column: Column) -> bool:
        return column.name in self._fields and self._fields[column.name].joined

    def has_batch_axis(self, column: Column) -> bool:
        field = self._fields.get(column.name)
        return field is not None and field.unbatched

    def _numbers(self, column: Column) -> list[Column]:
        """The columns that become tensors. The others stay lists."""
        usual, is_odd = column.usual, bool(column.odd and column.name)
        if column.is_record and not is_odd:
            return [found for part in column.parts for found in self._numbers(part)]
        if usual.kind == "numbers" and not (is_odd or usual.blank):
            return [column]
        if usual.kind != "text" or usual.is_list or is_odd:
            self.kept.append(column)
            remark = "stays a list with one item per sample."
            if usual.kind == "other" and not is_odd:
                remark += " If the model needs it, make it a tensor in the data set."
            self.notes.append((column.label, remark))
        return []

    def _choose_padding(self, column: Column, group: list[Column]) -> None:
        axes, dtype = column.ragged_axes, column.usual.dtype or torch.int64
        if any(item.rows for item in column.items.values()):
            axes = list(range(axes[-1] + 1))  # each inner list needs a mask
        if axes != [0] and not self._is_laid_out(column):
            self._set("axes", column, axes[0] if len(axes) == 1 else tuple(axes))

        # A tuple has no names. In (ids, tags), 0 would be a real tag.
        is_last = self._sample.parts[-1:] == [column] and isinstance(column.key, int)
        are_classes = not dtype.is_floating_point and dtype != torch.bool
        if is_last and column is not group[0] and are_classes:
            self._set("value", column, IGNORE)
            remark = (
                "is padded with -100, the label that cross-entropy skips. If the model "
                "reads it as input, take it out of value=."
            )
        elif column.kind is Kind.LABELS and dtype.is_floating_point:
            self._set("value", column, 0)
            remark = "is padded with 0. Take the loss only over the real cells."
        elif column.kind is Kind.IDS:
            remark = (
                "is padded with 0. For your model's pad token, use "
                "PadCollator.from_tokenizer(tokenizer)."
            )
        elif column.kind is Kind.PLAIN and are_classes and not _is_all_ones(column):
            remark = (
                "is padded with 0. If it holds labels, name it in value= with -100, "
                "and if it holds token ids, with the pad token."
            )
        else:
            remark = ""
        if self._holds_labels(column) and not dtype.is_signed:
            self._set("dtype", column, torch.int64)
        if remark:
            self.notes.append((column.label, remark))

    def _choose_mask(self, group: list[Column]) -> None:
        """One mask serves all the fields that have the same lengths."""
        if (
            any(self._is_mask(column) for column in group[1:])
            or group[0].kind is Kind.MASK
        ):
            return
        owner = min(group, key=lambda c: (not _is_input(c), self._holds_labels(c)))
        # Such a batch goes to model(**batch), which takes no mask for the labels.
        for_model = any(c.kind in (Kind.IDS, Kind.MEDIA) for c in self._sample.parts)
        if for_model and self._holds_labels(owner):
            return
        if self.has_batch_axis(owner) and owner.ragged_axes != [1]:
            remark = "gets no mask. For one, remove its first axis in the data set."
            self.notes.append((owner.label, remark))
            return
        (record,) = [c for c in self._sample.walk() if owner in c.parts] or [owner]
        key = f"{owner.key}_mask"
        if _is_input(owner) and record.usual.kind == "mapping":
            key = related_key(owner.key, "attention_mask")
        while key in record.usual.parts:
            key += "_"
        self.masks[owner] = key
        for column in group:
            remark = "gets a mask, which is true on real data."
            if column is not owner:
                remark = f"has the lengths of {owner.label}: one mask serves both."
            self.notes.append((column.label, remark))

    def _is_laid_out(self, column: Column) -> bool:
        field = self._fields.get(column.name)
        return field is not None and (field.unbatched or field.choices)

    def _holds_labels(self, column: Column) -> bool:
        value = self.by_field.get("value", {}).get(_name(column))
        return value == IGNORE or (column.kind is Kind.LABELS and value is None)

    def _is_mask(self, column: Column) -> bool:
        if column.kind is Kind.MASK:
            return True
        unnamed = isinstance(column.key, int) and not self._holds_labels(column)
        return _is_all_ones(column) and (unnamed or "mask" in str(column.key))

    def _set(self, argument: str, column: Column, setting: Any) -> None:
        if self._sample.is_record:
            self.by_field[argument][_name(column)] = setting
        else:
            self.by_field[argument] = setting


def _name(column: Column) -> str | int:
    return column.key if column.name == repr(column.key) else column.name


def _is_input(column: Column) -> bool:
    return name_in_table(column.key) in _MODEL_INPUTS


def _is_all_ones(column: Column) -> bool:
    return all((item.ones,) == item.shape for item in column.items.values())
