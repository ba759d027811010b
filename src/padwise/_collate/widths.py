"""Choose each field's side and width.

A field with one item for each token lines up with its ids. One `length` or
`multiple_of` for the whole collator is for every sequence. If a field could be a vector
of classes or an image, the batch is refused.
"""

from collections.abc import Sequence
from typing import NoReturn

import numpy as np

from padwise._collate.field import Field
from padwise._collate.names import TOKEN_KINDS, Kind
from padwise._collate.options import Options
from padwise._collate.structure import in_field
from padwise._pad.pad import pad_field

_PLACE = ("side", "length", "multiple_of")


def choose_widths(sequences: Sequence[Field], options: Options) -> None:
    """Change each field's `padding`, which starts as the options were given."""
    for field in sequences:
        if field.name in (options.per_token or ()):
            _check_per_token(field)
    if options.usual.length is not None or options.usual.multiple_of is not None:
        for field in sequences:
            with in_field(field.name):
                if not _takes_width(field, sequences, options):
                    field.padding = field.padding._replace(
                        length=None, multiple_of=None
                    )
    for names in options.same_width:
        _share_width(names, sequences)
    # Labels go first, since a decoder's mask lines up with them.
    for field in sorted(sequences, key=lambda field: field.kind is not Kind.LABELS):
        if field.ids is not None:
            _line_up(field, field.ids, options)


def _takes_width(field: Field, sequences: Sequence[Field], options: Options) -> bool:
    """Whether the one width that the collator was given is for this field."""
    own, sizes = options.own(field.name), field.sizes
    in_group = any(field.name in names for names in options.same_width)
    if own.keys() & {"length", "multiple_of", "axes"} or in_group:
        return True
    if field.kind is Kind.IDS or field.name in (options.per_token or ()):
        return True
    if any(other.kind is Kind.IDS for other in sequences):
        if field.ids is not None and field.kind in TOKEN_KINDS:
            return sizes == field.ids.sizes
        if options.per_token is not None or field.kind in (Kind.MEDIA, Kind.GRID):
            return False
    if field.ndim > 2 and field.padding.axes is None and not field.choices:
        _refuse_width(field, "its first axis may hold channels")

    is_labels = field.kind is Kind.LABELS and "value" not in own
    if is_labels and not field.holds_integers:
        return False  # such labels are never padded: see values.py

    others = [field.ids] if field.ids else sequences
    as_long = all(other.sizes == sizes for other in others)
    if as_long or len(set(sizes)) > 1 or field.key == "input_values":
        return True
    # It has one size here. So may a target text, and so does any sample alone.
    if not ((is_labels or len(sizes) == 1) and _could_be_ids(field)):
        _refuse_width(field, f"every sample has {sizes[0]} items, like a one-hot label")
    return True


def _could_be_ids(field: Field) -> bool:
    """A one-hot or multi-hot label has zeros, and nothing above 1."""
    numbers = field.numbers
    return field.holds_integers and bool(numbers.all() or (numbers > 1).any())


def _refuse_width(field: Field, doubt: str) -> NoReturn:
    argument = "length" if field.padding.multiple_of is None else "multiple_of"
    width = getattr(field.padding, argument)
    fix = (
        f"Name the fields that it is for, as in {argument}={{name: {width}}}. For an "
        "image, also name the axes, as in axes={name: (1, 2)}."
    )
    if field.ids is not None and field.ids.kind is Kind.IDS:
        fix = (
            "To leave it as it is, pass per_token=[], and list there any field that "
            f"has one item for each token. To widen it, pass {argument}="
            f"{{{field.ids.name!r}: {width}, {field.name!r}: {width}}}."
        )
    raise ValueError(
        f"{argument}={width} may not be meant for this field: {doubt}. {fix}"
    )


def _share_width(names: Sequence[str], sequences: Sequence[Field]) -> None:
    by_name, widths = {field.name: field for field in sequences}, []
    for name in names:
        with in_field(name):
            if name not in by_name:
                raise ValueError(
                    "it is not padded, so it has no width. Take it out of same_width=."
                )
            field = by_name[name]
            one_sample = pad_field(field.column, field.padding._replace(value=0))
        (axis,) = np.atleast_1d(field.padding.axes or int(field.choices))
        widths.append(one_sample.values[0].shape[axis])
    for name in names:
        by_name[name].padding = by_name[name].padding._replace(length=max(widths))


def _line_up(field: Field, ids: Field, options: Options) -> None:
    """Give the field the side and width of its ids, if it has an item for each."""
    own = options.own(field.name)
    if (
        ids.choices and not field.choices
    ):  # one item for each choice, and those come first
        field.padding = field.padding._replace(side=own.get("side", "right"))
        return
    if field.padding == ids.padding:
        return
    has_width = own.keys() & {"length", "multiple_of"} or any(
        field.name in names for names in options.same_width
    )
    settings = [s for s in (_PLACE[:1] if has_width else _PLACE) if s not in own]
    theirs = {setting: getattr(ids.padding, setting) for setting in settings}
    lined_up = field.padding._replace(**theirs)
    if lined_up == field.padding or field.sizes != ids.sizes:
        return
    if field.kind in TOKEN_KINDS or field.name in (options.per_token or ()):
        field.padding = lined_up
    elif options.per_token is None:
        if field.kind is Kind.LABELS and field.holds_integers:
            field.padding = lined_up
        elif len(set(field.sizes)) > 1:
            with in_field(field.name):
                raise ValueError(
                    f"every sample is as long as its {ids.name!r}, which has a side or "
                    "a width of its own. To line them up, name it and any labels for "
                    f"each token: per_token=[{field.name!r}]. Or pass per_token=[]."
                )


def _check_per_token(field: Field) -> None:
    with in_field(field.name):
        if field.ids is None:
            raise ValueError("per_token= names it, but it has no input_ids beside it.")
        for i, (size, tokens) in enumerate(
            zip(field.sizes, field.ids.sizes, strict=True)
        ):
            if size != tokens:
                raise ValueError(
                    f"sample {i} has {size} item(s) for {tokens} tokens. Give it one "
                    "item per token, special tokens too, or take the field out of "
                    "per_token=."
                )
