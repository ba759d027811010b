"""What a field's name means, for every collator and for `check_dataset`.

`PadCollator`'s docstring shows this table to users: change the two together.
"""

from enum import Enum, auto
from functools import lru_cache
from typing import Any, NamedTuple


class Kind(Enum):
    IDS = auto()  # padded with the pad token
    TYPE_IDS = auto()  # padded with the tokenizer's pad type, usually 0
    PER_TOKEN = auto()  # more about each token, padded with 0
    MASK = auto()  # true on real data
    PADDING_MASK = auto()  # true on padding
    EITHER_MASK = auto()  # libraries differ on which of those two it is
    LOSS_MASK = auto()  # true on the tokens to train on
    OTHER_MASK = auto()  # it may also be a map of classes
    LABELS = auto()  # padded with -100
    ANSWER = auto()  # a position among the ids, which moves with them
    MEDIA = auto()  # sound, an image, or the patches of images
    GRID = auto()  # one row for each image, such as its size in patches
    PLAIN = auto()


class Meaning(NamedTuple):
    kind: Kind
    axes: int = 1  # of one text, sound or image, without a batch axis


TABLE = {
    "input_ids": Meaning(Kind.IDS),
    "token_type_ids": Meaning(Kind.TYPE_IDS),
    "mm_token_type_ids": Meaning(Kind.PER_TOKEN),
    "segment_ids": Meaning(Kind.PER_TOKEN),
    "position_ids": Meaning(Kind.PER_TOKEN),
    "offset_mapping": Meaning(Kind.PER_TOKEN, axes=2),
    "attention_mask": Meaning(Kind.MASK),
    "pixel_mask": Meaning(Kind.MASK, axes=2),
    "key_padding_mask": Meaning(Kind.PADDING_MASK),
    "special_tokens_mask": Meaning(Kind.PADDING_MASK),
    "padding_mask": Meaning(Kind.EITHER_MASK),
    "pad_mask": Meaning(Kind.EITHER_MASK),
    "assistant_masks": Meaning(Kind.LOSS_MASK),
    "completion_mask": Meaning(Kind.LOSS_MASK),
    "loss_mask": Meaning(Kind.LOSS_MASK),
    "mask": Meaning(Kind.OTHER_MASK),
    "masks": Meaning(Kind.OTHER_MASK),
    "labels": Meaning(Kind.LABELS),
    "label": Meaning(Kind.LABELS),
    "label_ids": Meaning(Kind.LABELS),
    "tags": Meaning(Kind.LABELS),
    "word_ids": Meaning(Kind.LABELS),
    "start_positions": Meaning(Kind.ANSWER),
    "end_positions": Meaning(Kind.ANSWER),
    "start_position": Meaning(Kind.ANSWER),
    "end_position": Meaning(Kind.ANSWER),
    "cls_index": Meaning(Kind.ANSWER),
    "input_values": Meaning(Kind.MEDIA),
    "input_features": Meaning(Kind.MEDIA, axes=2),
    "pixel_values": Meaning(Kind.MEDIA, axes=3),
    "pixel_values_videos": Meaning(Kind.MEDIA, axes=4),
    "image_grid_thw": Meaning(Kind.GRID),
    "video_grid_thw": Meaning(Kind.GRID),
    "image_sizes": Meaning(Kind.GRID),
    "spatial_shapes": Meaning(Kind.GRID),
    "second_per_grid_ts": Meaning(Kind.GRID, axes=0),
}
PLAIN = Meaning(Kind.PLAIN)

PAD_MASKS = (Kind.MASK, Kind.PADDING_MASK, Kind.EITHER_MASK)
# These have one item for each token, if the sample has tokens.
TOKEN_KINDS: tuple[Kind, ...] = (
    Kind.IDS,
    Kind.TYPE_IDS,
    Kind.PER_TOKEN,
    Kind.LOSS_MASK,
    *PAD_MASKS,
)
LOSS_MASKS = tuple(name for name in TABLE if TABLE[name].kind is Kind.LOSS_MASK)
MASK_KEYS = {  # a model ignores the mask of such an input under any other name
    "input_ids": "attention_mask",
    "decoder_input_ids": "decoder_attention_mask",
    "input_values": "attention_mask",
    "input_features": "attention_mask",
    "pixel_values": "pixel_mask",
}
MODEL_LABELS = ("labels", "label", "label_ids")  # a model reads them as "labels"


@lru_cache(maxsize=1024)
def meaning_of(key: Any) -> Meaning:
    return TABLE.get(name_in_table(key), PLAIN)


@lru_cache(maxsize=1024)
def name_in_table(key: Any) -> str:
    """The longest name that the key ends with, as in `ner_tags`, or else "".

    Most may also come first, as in `input_ids_chosen`. A common word may not:
    `label_weights` are not labels.
    """
    if not isinstance(key, str):
        return ""
    at_end = [name for name in TABLE if f"_{key}".endswith(f"_{name}")]
    at_start = [name for name in TABLE if key.startswith(f"{name}_")]
    at_start = [name for name in at_start if "_" in name or name == "labels"]
    return max(at_end or at_start, key=len, default="")


def related_key(key: Any, name: str) -> str:
    """For `chosen_labels` and `input_ids`, that is `chosen_input_ids`."""
    own = name_in_table(key)
    return key.replace(own, name) if own else name
