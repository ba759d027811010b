"""Choose each field's side and width.

Beside `input_ids`, one `length` or `multiple_of` is for the ids, and a field with one
item for each token lines up with them. Elsewhere it is for every sequence. If a field
could as well be a vector of classes or an image, the batch is refused.
"""

from collections.abc import Sequence

import numpy as np

from padwise._collate.field import Field
from padwise._collate.names import TOKEN_KINDS, Kind
from padwise._collate.options import Options
from padwise._collate.structure import in_field
from padwise._pad.pad import pad_field

_WIDTHS = {"length", "multiple_of"}


def choose_widths(sequences: Sequence[Field], options: Options) -> None:
    """Change each field's `padding`, which starts as the options were given."""
    for field in sequences:
        if field.name in (options.per_token or ()):
            _check_per_token(field)
    if options.usual.length is not None or options.usual.multiple_of is not None:
        _limit_one_width(sequences, options)
    for names in options.same_width:
        _share_width(names, sequences)
    # Labels go first, since a decoder's mask lines up with them.
    for field in sorted(sequences, key=lambda field: field.kind is not Kind.LABELS):
        if field.ids is not None:
            _line_up(field, field.ids, options)


def _has_own_width(field: Field, options: Options) -> bool:
    shares_one = any(field.name in names for names in options.same_width)
    return shares_one or bool(options.own(field.name).keys() & _WIDTHS)


def _limit_one_width(sequences: Sequence[Field], options: Options) -> None:
    """Take the collator's one width from the fields that it is not for."""
    leads = [x for x in sequences if x.kind is Kind.IDS or x.key == "input_values"]
    for field in sequences:
        is_named = _has_own_width(field, options) or "axes" in options.own(field.name)
        if is_named or field in leads:
            continue
        if leads:
            field.padding = field.padding._replace(length=None, multiple_of=None)
        elif doubt := _why_no_sequence(field, sequences):
            name = "length" if field.padding.multiple_of is None else "multiple_of"
            width = getattr(field.padding, name)
            with in_field(field.name):
                raise ValueError(
                    f"{name}={width} may not be meant for it: {doubt}. Name the fields "
                    f"that it is for, as in {name}={{name: {width}}}. If the length is "
                    "not on a field's first axis, also name the axes, as in "
                    "axes={name: -1} for (features, time), or (1, 2) for an image."
                )


def _why_no_sequence(field: Field, sequences: Sequence[Field]) -> str:
    if field.padding.axes is None and (field.ndim > 2 or field.kind is Kind.MEDIA):
        return "its first axis may hold channels or features"
    sizes = field.sizes
    if len(set(sizes)) > 1 or all(other.sizes == sizes for other in sequences):
        return ""
    # One sample alone shows nothing by its size.
    if len(sizes) > 1 or _may_be_classes(field):
        return f"its size is {sizes[0]} in every sample, as that of a one-hot label is"
    return ""


def _may_be_classes(field: Field) -> bool:
    """A one-hot or multi-hot label has zeros, and nothing but zeros and ones."""
    zeros, ones = field.numbers == 0, field.numbers == 1
    return bool(zeros.any() and (zeros | ones).all())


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
    if ids.choices and not field.choices:  # the real choices always come first
        field.padding = field.padding._replace(side=own.get("side", "right"))
    elif field.padding != ids.padding:
        settings = {"side"} if _has_own_width(field, options) else {"side", *_WIDTHS}
        theirs = {name: getattr(ids.padding, name) for name in settings - own.keys()}
        lined_up = field.padding._replace(**theirs)
        if lined_up != field.padding and _is_per_token(field, ids, options):
            field.padding = lined_up


def _is_per_token(field: Field, ids: Field, options: Options) -> bool:
    if field.sizes != ids.sizes:
        return False
    if field.kind in TOKEN_KINDS:
        return True
    if options.per_token is not None:
        return field.name in options.per_token
    is_labels = field.kind is Kind.LABELS
    if is_labels and not (field.holds_integers or "value" in options.own(field.name)):
        return False  # scores for classes: values.py refuses to pad them
    if len(set(ids.sizes)) > 1 or field.choices:
        return True  # no vector of a fixed size could match every sample
    if is_labels and field.holds_integers and not _may_be_classes(field):
        return True
    with in_field(field.name):
        raise ValueError(
            f"every sample has {ids.sizes[0]} token(s), and as many items here. That "
            "may be one for each token, or a vector such as a one-hot label. List all "
            f"the fields for each token, as in per_token=[{field.name!r}], or pass "
            "per_token=[] for none."
        )


def _check_per_token(field: Field) -> None:
    with in_field(field.name):
        if field.ids is None:
            raise ValueError("per_token= names it, but it has no input_ids beside it.")
        pairs = zip(field.sizes, field.ids.sizes, strict=True)
        for i, (size, tokens) in enumerate(pairs):
            if size != tokens:
                raise ValueError(
                    f"sample {i} has {size} item(s) for {tokens} tokens. Give it one "
                    "item per token, special tokens too, or take the field out of "
                    "per_token=."
                )
