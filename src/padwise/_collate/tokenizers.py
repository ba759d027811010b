"""Hugging Face's conventions for a tokenizer, and for the batch that a model takes."""

from collections.abc import Mapping
from typing import Any

from padwise._collate.names import MODEL_LABELS
from padwise._collate.structure import in_field
from padwise._pad.reading import describe


def check_tokenizer(tokenizer: Any) -> None:
    if not hasattr(tokenizer, "pad_token_id"):
        fix = "Pass the result of AutoTokenizer.from_pretrained(...)."
        if hasattr(tokenizer, "tokenizer"):
            fix = "Pass processor.tokenizer."
        raise TypeError(f"{describe(tokenizer)} is not a tokenizer. {fix}")
    if tokenizer.pad_token_id is None:
        with in_field("input_ids"):
            raise ValueError(
                "the tokenizer has no pad token. Set one first, such as "
                "tokenizer.pad_token = tokenizer.eos_token."
            )


def as_encoding(batch: Mapping[Any, Any]) -> Any:
    """A `BatchEncoding`, with the labels under the name that models read."""
    from transformers import BatchEncoding

    found = [key for key in MODEL_LABELS if key in batch]
    if len(found) > 1:
        with in_field(found[1]):
            raise ValueError(
                f"sample 0 also has {found[0]!r}, and both would become 'labels'. "
                "Drop or rename one."
            )
    return BatchEncoding({"labels" if k in found else k: x for k, x in batch.items()})
