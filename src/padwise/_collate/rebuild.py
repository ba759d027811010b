"""Give the batch the structure of a sample, with the masks and lengths in it."""

from collections.abc import Collection, Mapping
from typing import Any

import torch

from padwise._collate.field import Field
from padwise._collate.names import MASK_KEYS, Kind, related_key
from padwise._collate.options import Options
from padwise._collate.structure import (
    in_field,
    is_dataclass_sample,
    join_name,
    mapping_like,
    record_like,
)


def rebuild(field: Field, options: Options) -> Any:
    """Outside a mapping there is no key for a mask, so it shares a tuple."""
    if field.name in options.masks.keys or field.name in options.lengths.keys:
        with in_field(field.name):
            raise ValueError(
                "only a mapping has room for a new key. Return a dict from the data "
                "set, or give masks= and lengths= a list of fields."
            )
    values, extras = _values(field, options), _extras(field, options)
    return (values, *(extra for _, extra in extras)) if extras else values


def _values(field: Field, options: Options) -> Any:
    if field.parts is None:
        return field.values
    first = field.column[0]
    if isinstance(first, Mapping):
        return mapping_like(first, _with_keys(field.parts, field.name, options))
    if is_dataclass_sample(first) and (options.flat or options.tokenizer is not None):
        return _with_keys(field.parts, field.name, options)
    if not options.flat:
        return record_like(first, [rebuild(x, options) for x in field.parts.values()])
    row: list[Any] = []
    for part in field.parts.values():
        item = rebuild(part, options)
        row += item if _extras(part, options) else [item]
    return tuple(row)


def _with_keys(parts: dict[Any, Field], name: str, options: Options) -> dict[Any, Any]:
    batch = {}
    taken = {*parts, *options.masks.keys.values()}  # no mask gets such a key unasked
    for key, part in parts.items():
        batch[key] = _values(part, options)
        for new_key, extra in [*_extras(part, options, taken), *part.added.items()]:
            if new_key in parts or new_key in batch:
                with in_field(join_name(name, new_key)):
                    raise ValueError(
                        "the batch already has this field, and the collator would "
                        f"overwrite it. Take {part.name!r} out of masks= and lengths=, "
                        f"or choose another key, as in masks={{{part.name!r}: 'real'}}."
                    )
            batch[new_key] = extra
            taken.add(new_key)

    tokenizer = options.tokenizer
    if tokenizer is not None and "attention_mask" in tokenizer.model_input_names:
        for key, ids in parts.items():
            if ids.kind is not Kind.IDS or key == "decoder_input_ids":
                continue
            mask_key = related_key(key, "attention_mask")
            if ids.padded and mask_key not in batch:
                with in_field(ids.name):
                    batch[mask_key] = ids.padded.mask.long()
    return batch


def _extras(
    field: Field, options: Options, taken: Collection[Any] = ()
) -> list[tuple[str, torch.Tensor]]:
    """The mask and the lengths, if they were asked for, each with its key."""
    name, masks, lengths, extras = field.name, options.masks, options.lengths, []
    if field.padded and name in masks:
        with in_field(name):
            mask = field.padded.mask
        key = MASK_KEYS.get(field.key)
        if key is None or key in taken:
            key = f"{field.key}_mask"
        extras.append((masks.keys.get(name, key), mask))
    if (field.padded or field.joined) and name in lengths:
        with in_field(name):
            sizes = torch.tensor(field.sizes) if field.joined else field.padded.lengths
        extras.append((lengths.keys.get(name, f"{field.key}_lengths"), sizes))
    return extras
