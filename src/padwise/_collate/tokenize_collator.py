"""The collator for raw text, which tokenizes each batch as it is made."""

import sys
from collections.abc import Collection, Mapping, Sequence
from typing import Any

import numpy as np
import torch

from padwise._arguments import read_optional_count
from padwise._collate.field import size_of
from padwise._collate.names import Kind, meaning_of
from padwise._collate.options import Name
from padwise._collate.pad_collator import PadCollator
from padwise._collate.structure import (
    check_samples,
    in_field,
    is_dataclass_sample,
    split_fields,
)
from padwise._pad.reading import describe
from padwise._pickling import PickledAsCall


class TokenizeCollator(PickledAsCall):
    """A ``collate_fn`` that tokenizes raw text, padding each batch to its longest.

    Args:
        tokenizer: A Hugging Face tokenizer that has a pad token.
        max_length: Longer texts are truncated to this many tokens. ``None`` cuts
            nothing.
        text_key: In mapping samples, the text's key, or two keys for a pair.
        as_dict: Give one ``BatchEncoding`` for ``(text, label)`` samples too.
        keep, concatenate, value, dtype: As in `PadCollator`, for the other fields by
            name. A tuple's second item is called ``"label"``.

    Returns:
        When you call it, ``(text, label)`` samples give ``(encoding, labels)``.
        Mappings and dataclasses give one ``BatchEncoding`` that also holds their other
        fields.

    >>> from transformers import AutoTokenizer
    >>> from padwise import TokenizeCollator
    >>> name = "google/bert_uncased_L-2_H-128_A-2"
    >>> tokenizer = AutoTokenizer.from_pretrained(name)
    >>> collate = TokenizeCollator(tokenizer, max_length=128)
    >>> encoding, labels = collate([("a short text", 1), ("hello", 0)])
    >>> print(encoding["input_ids"].tolist())
    [[101, 1037, 2460, 3793, 102], [101, 7592, 102, 0, 0]]
    >>> print(labels)
    tensor([1, 0])

    A text is a string or a tuple of two strings, never a list of words. Once it is
    tokenized, `PadCollator.from_tokenizer` makes the batch. It is an error to cut off
    tokens that have labels, or that hold the answer.

    With ``Trainer``, use mapping samples or ``as_dict=True``, and set
    ``remove_unused_columns=False`` so that the text reaches the collator.
    """

    def __init__(
        self,
        tokenizer: Any,
        max_length: int | None,
        *,
        text_key: str | tuple[str, str] = "text",
        as_dict: bool = False,
        keep: Collection[Name] = (),
        concatenate: Collection[Name] = (),
        value: Mapping[Name, float] | None = None,
        dtype: Mapping[Name, torch.dtype] | None = None,
    ) -> None:
        options = {
            "keep": keep,
            "concatenate": concatenate,
            "value": value,
            "dtype": dtype,
        }
        self._pad = PadCollator.from_tokenizer(tokenizer, **options)
        self.tokenizer, self._as_dict = tokenizer, as_dict
        self._keys = (text_key,) if isinstance(text_key, str) else tuple(text_key)
        self._max_length = read_optional_count("max_length", max_length, least=0)
        self._check_max_length(pairs=len(self._keys) > 1)

    def __call__(self, samples: Sequence[Any]) -> Any:
        """Turn a list of samples into one batch."""
        check_samples(samples)
        if isinstance(samples[0], Mapping) or is_dataclass_sample(samples[0]):
            columns = {key: column for key, _, column in split_fields(samples, "")}
            texts = self._take_texts(columns)
            return self._collate(" and ".join(self._keys), texts, columns)

        for i, sample in enumerate(samples):
            if not isinstance(sample, tuple | list) or len(sample) != 2:
                raise TypeError(
                    f"sample {i} is {describe(sample)}, but not (text, label). Return "
                    "those two, or a mapping with a 'text' key, from the data set."
                )
        texts, labels = zip(*samples, strict=True)
        batch = self._collate("text", texts, {"label": labels})
        return batch if self._as_dict else (batch, batch.pop("labels"))

    def _take_texts(self, columns: dict[Any, list[Any]]) -> Sequence[Any]:
        for key in self._keys:
            if key not in columns:
                with in_field(key):
                    raise ValueError(
                        f"sample 0 lacks this key; it has {list(columns)}. Name the "
                        "text's key in text_key=. If Trainer took it out, set "
                        "remove_unused_columns=False."
                    )
        texts = [columns.pop(key) for key in self._keys]
        return texts[0] if len(texts) == 1 else list(zip(*texts, strict=True))

    def _collate(self, name: str, texts: Sequence[Any], others: dict[Any, Any]) -> Any:
        pairs = isinstance(texts[0], tuple)
        with in_field(name):
            _check_texts(texts, pairs)
            self._check_max_length(pairs)
        sides = list(map(list, zip(*texts, strict=True))) if pairs else [list(texts)]
        encoding = self.tokenizer(
            *sides, truncation=self._max_length is not None, max_length=self._max_length
        )
        self._check_labels_fit(sides, encoding["input_ids"], others)
        if clash := sorted(set(encoding) & set(others)):
            with in_field(clash[0]):
                raise ValueError(
                    "sample 0 is already tokenized. Drop the field, or use "
                    "PadCollator.from_tokenizer."
                )
        columns = {**encoding, **others}
        rows = zip(*columns.values(), strict=True)
        batch = self._pad([dict(zip(columns, row, strict=True)) for row in rows])
        for tokens in encoding.encodings or []:  # these answer word_ids() and the like
            tokens.pad(
                batch["input_ids"].shape[1],
                direction=self.tokenizer.padding_side,
                pad_id=self.tokenizer.pad_token_id,
                pad_token=self.tokenizer.pad_token,
            )
        encoding.update(batch)
        return encoding

    def _check_labels_fit(self, sides: Any, ids: Any, others: dict[Any, Any]) -> None:
        """Labels for the tokens of the whole text do not fit a text that was cut."""
        kinds = {key: meaning_of(key).kind for key in others}
        keys = [
            key
            for key, kind in kinds.items()
            if kind is Kind.ANSWER or (kind is Kind.LABELS and size_of(others[key][0]))
        ]
        if not keys or all(len(own) != self._max_length for own in ids):
            return
        whole = self.tokenizer(*sides, verbose=False)["input_ids"]
        for key in keys:
            for i, count in enumerate(_tokens_needed(kinds[key], others[key], whole)):
                if ids[i][:count] != whole[i][:count]:
                    with in_field(key):
                        raise ValueError(
                            f"it is about the first {count} tokens of sample {i}, "
                            f"which max_length cuts to {len(ids[i])}. Tokenize ahead, "
                            "cut both together, and use PadCollator.from_tokenizer."
                        )

    def _as_call(self) -> tuple[str, dict[str, Any], None]:
        own = {
            "max_length": self._max_length,
            "text_key": self._keys,
            "as_dict": self._as_dict,
        }
        return "TokenizeCollator", self._pad._as_call()[1] | own, None

    def _check_max_length(self, pairs: bool) -> None:
        if self._max_length is None:
            return
        least = self.tokenizer.num_special_tokens_to_add(pairs) + (2 if pairs else 1)
        if self._max_length < least:
            raise ValueError(
                f"max_length={self._max_length} leaves no room for "
                f"{'both texts' if pairs else 'text'} beside the special tokens. Pass "
                f"at least {least}, or None to cut nothing."
            )
        if self._max_length > sys.maxsize:
            raise ValueError(
                f"max_length={self._max_length} is what model_max_length says when a "
                "tokenizer has no maximum. Pass your model's limit, such as "
                "model.config.max_position_embeddings, or None to cut nothing."
            )


def _tokens_needed(kind: Kind, column: Any, whole: list[list[int]]) -> list[int]:
    """How many of each text's tokens an answer's position, or its tags, refer to."""
    if kind is Kind.ANSWER:
        return [
            0 if x is None else int(np.asarray(x).max(initial=-1)) + 1 for x in column
        ]
    lengths = list(map(len, whole))
    are_tags = list(map(size_of, column)) == lengths
    return lengths if are_tags and np.asarray(column[0]).dtype.kind != "f" else []


def _check_texts(texts: Sequence[Any], pairs: bool) -> None:
    for i, text in enumerate(texts):
        parts = text if pairs and isinstance(text, tuple) else [text]
        if len(parts) != 1 + pairs or not all(isinstance(p, str) for p in parts):
            fix = "Fix it, or filter such samples out on purpose."
            if isinstance(text, list):
                fix = (
                    "Make a pair of texts a tuple. For a list of words, tokenize it "
                    "ahead with is_split_into_words=True, and use "
                    "PadCollator.from_tokenizer."
                )
            raise TypeError(
                f"sample {i} is {text!r:.60}, not "
                f"{'a pair of strings' if pairs else 'a string'}. {fix}"
            )
