"""The collator for any samples. `walk.py` does its work."""

from collections.abc import Collection, Iterator, Mapping, Sequence, Set
from dataclasses import replace
from typing import Any, Self

import torch

from padwise._collate.options import Groups, Name, Names, PerField, read_options
from padwise._collate.tokenizers import as_encoding, check_tokenizer
from padwise._collate.walk import collate
from padwise._pad.options import Axes, Side
from padwise._pickling import PickledAsCall


class PadCollator(PickledAsCall):
    """A ``collate_fn`` that pads each field and keeps the samples' structure.

    Args:
        value: What to put in the gaps, as in `pad`. This and the next five take one
            setting, or a dict from field name to setting. One value is for the ids and
            the plain fields, and for the labels too if it is below 0.
        side: Where the gaps go, ``"right"`` or ``"left"``. The side of ``input_ids`` is
            also that of the fields with one item for each token.
        length, multiple_of: A fixed width, and a number to round the width up to a
            multiple of. Like the side, they are shared with the fields that have one
            item for each token. Beside ``input_ids``, one number is for nothing else:
            give a target text its own, as in ``{"input_ids": 128, "labels": 32}``. In
            other samples it is for every sequence. A field that could as well be a
            one-hot label or an image is refused until you name the fields.
        axes: The sample axes that the width, the mask and the lengths refer to, as in
            `pad`.
        dtype: A field's dtype in the batch, as in `pad`.
        masks: The fields to give a mask, or ``True`` for all that are padded. In a
            mapping, the mask of ``"ids"`` is added as ``"ids_mask"``. A model's input
            gets the name that the model reads, if that is free: ``attention_mask``, or
            ``pixel_mask``. A dict chooses another key: ``{"ids": "real"}``. Anywhere
            else the field becomes a tuple ``(values, mask)``.
        lengths: The same for lengths: ``"ids_lengths"``, or the tuple's last item.
        flat: Put each mask right after its field, so that ``(x, y)`` or ``[x, y]``
            gives ``x, x_mask, y``. A dataclass gives a dict.
        keep: Fields to leave as a list with one item per sample. Name a list of
            strings here if it can be empty: ``[]`` alone is taken for numbers.
        same_width: Fields to pad to one width, such as ``["chosen", "rejected"]``, or
            a list of such groups.
        concatenate: Fields to join along their first axis, with no padding and no
            batch axis.
        per_token: All your labels and other fields with one item for each token of
            ``input_ids``, or ``[]`` for none. Only those share its width. A sample in
            which one has another length is an error.
        choices: ``input_ids`` holds a list of ids for each choice, and samples may
            have one choice, or differ in how many. The real choices are then
            ``batch["attention_mask"].any(-1)``: set the others' logits to ``-inf``.

    Returns:
        When you call it on a list of samples, a batch with the structure of one sample.

    >>> from torch.utils.data import DataLoader
    >>> from padwise import PadCollator
    >>> samples = [{"ids": [7, 8], "tags": [1, 0]}, {"ids": [9], "tags": [1]}]
    >>> collate = PadCollator(masks=["ids"])
    >>> batch = next(iter(DataLoader(samples, batch_size=2, collate_fn=collate)))
    >>> print(batch["ids"].tolist())
    [[7, 8], [9, 0]]
    >>> print(batch["ids_mask"].tolist())
    [[True, True], [True, False]]
    >>> print(batch["tags"].tolist())
    [[1, 0], [1, -100]]

    Mappings, tuples, named tuples and dataclasses are structure, and may be nested.
    Tensors, arrays and lists are data, and are padded as by `pad`. Scalars are
    stacked. Strings, and lists of strings, come back in a list. Unlike in
    ``default_collate``, a list ``[x, y]`` is one field, and Python floats become
    float32.

    A field's name is its key, its attribute or its position, joined by dots when
    nested: ``"ids"``, ``0``, ``"audio.frames"``. A name that matches no field is an
    error.

    A plain field is padded with 0. The keys below have a treatment of their own, also
    after a prefix, as in ``ner_tags`` or ``chosen_input_ids``. Where the right
    treatment cannot be known, the batch is refused, and the error names the argument
    that settles it. To choose another, name the field: in ``value`` for its pad value,
    or to leave a loss mask unapplied, and in ``axes`` to keep all its axes.

    - **Ids:** ``input_ids`` get the pad token, with `from_tokenizer`.
    - **Labels:** ``labels``, ``label``, ``label_ids``, ``tags`` and ``word_ids`` get
      -100. Floats that need padding are refused, since their losses do not skip it.
    - **Masks:** ``attention_mask``, ``pixel_mask``, ``mask`` and ``masks`` get 0.
      ``key_padding_mask`` and ``special_tokens_mask`` get 1. ``padding_mask`` and
      ``pad_mask`` get the opposite of what they hold on real data.
    - **Loss masks:** where ``assistant_masks``, ``completion_mask`` or ``loss_mask`` is
      0, the label becomes -100. If there are no labels, they are made from the ids.
    - **More about each token:** ``token_type_ids``, ``mm_token_type_ids``,
      ``segment_ids``, ``position_ids`` and ``offset_mapping`` get 0.
    - **Answers:** ``start_positions`` and ``end_positions``, also without the s, and
      ``cls_index`` move with their tokens.
    - **Sound and images:** ``input_values``, ``input_features``, ``pixel_values`` and
      ``pixel_values_videos`` lose the first axis of size 1 that a processor adds, as
      do the ids. Patches are joined end to end, as are ``image_grid_thw``,
      ``video_grid_thw``, ``image_sizes``, ``spatial_shapes`` and
      ``second_per_grid_ts``.
    """

    tokenizer: Any  # from_tokenizer sets it, since Trainer looks for it, to save it

    def __init__(
        self,
        *,
        value: PerField[float] = 0,
        side: PerField[Side] = "right",
        length: PerField[int | None] = None,
        multiple_of: PerField[int | None] = None,
        axes: PerField[Axes] = None,
        dtype: PerField[torch.dtype | None] = None,
        masks: Names = False,
        lengths: Names = False,
        flat: bool = False,
        keep: Names = False,
        same_width: Groups = (),
        concatenate: Names = False,
        per_token: Collection[Name] | None = None,
        choices: bool = False,
    ) -> None:
        arguments = {
            "value": value,
            "side": side,
            "length": length,
            "multiple_of": multiple_of,
            "axes": axes,
            "dtype": dtype,
            "masks": masks,
            "lengths": lengths,
            "flat": flat,
            "keep": keep,
            "same_width": same_width,
            "concatenate": concatenate,
            "per_token": per_token,
            "choices": choices,
        }
        self._arguments = {name: _copied(x) for name, x in arguments.items()}
        self._options = read_options(**self._arguments)

    @classmethod
    def from_tokenizer(cls, tokenizer: Any, **options: Any) -> Self:
        """A `PadCollator` with the tokenizer's pad token, pad type and padding side.

        Args:
            tokenizer: A Hugging Face tokenizer that has a pad token.
            **options: Any of `PadCollator`'s, such as ``multiple_of=8`` or
                ``side="right"``.

        Returns:
            A collator whose batches are ``BatchEncoding`` objects, for
            ``model(**batch)``.

        >>> from transformers import AutoTokenizer
        >>> from padwise import PadCollator
        >>> name = "google/bert_uncased_L-2_H-128_A-2"
        >>> tokenizer = AutoTokenizer.from_pretrained(name)
        >>> collate = PadCollator.from_tokenizer(tokenizer)
        >>> batch = collate([tokenizer("a short text"), tokenizer("hello")])
        >>> print(batch["input_ids"].tolist())
        [[101, 1037, 2460, 3793, 102], [101, 7592, 102, 0, 0]]
        >>> print(batch["attention_mask"].tolist())
        [[1, 1, 1, 1, 1], [1, 1, 1, 0, 0]]

        It takes the place of ``DataCollatorWithPadding``, and of Hugging Face's
        collators for token classification, seq2seq and multiple choice. It gives a
        ``BatchEncoding`` with the same keys and tensors: ``label`` is renamed
        ``labels``, integer ids and labels become int64, and a missing
        ``attention_mask`` is added. It makes no ``decoder_input_ids``.
        """
        check_tokenizer(tokenizer)
        given = {name: x for name, x in options.items() if x is not None}
        collator = cls(**given)
        collator.tokenizer = tokenizer
        collator._arguments = {name: collator._arguments[name] for name in given}
        collator._options = replace(collator._options, tokenizer=tokenizer)
        return collator

    def __call__(self, samples: Sequence[Any]) -> Any:
        """Turn a list of samples into one batch."""
        options, tokenizer = self._options, self._options.tokenizer
        if tokenizer is None:
            return collate(samples, options)
        # The tokenizer is read now, as a program may change its side between calls.
        side = tokenizer.padding_side
        if side != options.usual.side and not isinstance(
            self._arguments.get("side"), str
        ):
            options = replace(options, usual=options.usual._replace(side=side))
        batch = collate(samples, options)
        return as_encoding(batch) if isinstance(batch, Mapping) else batch

    def _as_call(self) -> tuple[str, dict[str, Any], None]:
        if self._options.tokenizer is None:
            return "PadCollator", self._arguments, None
        arguments = {"tokenizer": self.tokenizer, **self._arguments}
        return "PadCollator.from_tokenizer", arguments, None


def _copied(argument: Any) -> Any:
    """As a dict or a list, which can be pickled, and which the caller cannot change."""
    if isinstance(argument, Mapping):
        return dict(argument)
    return list(argument) if isinstance(argument, list | Set | Iterator) else argument
