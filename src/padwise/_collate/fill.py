"""Make one field's tensor: pad it, join it end to end, or stack its numbers."""

from collections.abc import Sequence

from padwise._collate.field import Field
from padwise._collate.names import Kind
from padwise._collate.options import Options
from padwise._collate.structure import in_field
from padwise._collate.values import Unknown, choose_value
from padwise._pad.choices import pad_choices
from padwise._pad.concatenate import concatenate
from padwise._pad.pad import pad_field
from padwise._pad.stack import stack_numbers

_SECOND_OF_SOUND = 8000  # at the lowest usual sampling rate


def fill(field: Field, options: Options) -> None:
    if field.kept:
        field.values = list(field.column)
    elif field.is_sequence:
        value = choose_value(field, options)
        with in_field(field.name):
            _pad(field, value)
    else:
        with in_field(field.name):
            _check_not_padded(field, options)
            join = concatenate if field.joined else stack_numbers
            field.values = join(field.column, field.padding.dtype)


def _pad(field: Field, value: float | Unknown) -> None:
    padding, number = field.padding, 0 if isinstance(value, Unknown) else value
    if number != padding.value:
        padding = padding._replace(value=number)
    if padding.axes is None and _is_tokens_by_tokens(field):
        padding = padding._replace(axes=(0, 1))
    pad = pad_choices if field.choices else pad_field
    padded = pad(field.column, padding)
    if isinstance(value, Unknown) and padded._has_padding():
        raise ValueError(f"it needs padding, but {value.reason}")
    field.padding, field.padded, field.values = padding, padded, padded.values
    if padding.axes is None and padded.values.ndim > 2:
        _check_channels(field)


def _is_tokens_by_tokens(field: Field) -> bool:
    if field.key != "attention_mask" or field.ids is None or field.choices:
        return False
    return field.ndim == 2 and field.ids.ndim == 1


def _check_channels(field: Field) -> None:
    shapes = [tuple(getattr(item, "shape", ())) for item in field.column]
    axis = channel_axis(field.kind, shapes)
    if axis is not None:
        odd = next(i for i, x in enumerate(shapes) if x[axis] != shapes[0][axis])
        raise ValueError(
            f"sample {odd} has shape {shapes[odd]} and sample 0 has {shapes[0]}, so "
            'they seem to differ in their channels. Call .convert("RGB") on every '
            f"image, or make every recording mono. If axis {axis} does not hold "
            "channels, name every ragged axis in axes=."
        )


def channel_axis(kind: Kind, shapes: Sequence[tuple[int, ...]]) -> int | None:
    """The axis, if any, whose sizes differ as grey and RGB, or mono and stereo, do."""
    if kind is Kind.OTHER_MASK or len(set(map(len, shapes))) > 1:
        return None  # there may be one mask for each object
    sizes = [set(on_axis) for on_axis in zip(*shapes, strict=True)]
    if len(sizes) == 2 and sizes[0] == {1, 2} and min(sizes[1]) >= _SECOND_OF_SOUND:
        return 0
    if len(sizes) == 3:
        for axis, others in [(0, sizes[1] | sizes[2]), (2, sizes[0] | sizes[1])]:
            if {3} < sizes[axis] <= {1, 3, 4} and min(others) > 4:
                return axis
    return None


def _check_not_padded(field: Field, options: Options) -> None:
    name = field.name
    if name and all(item is None for item in field.column):
        raise TypeError(
            "sample 0 is None, as are all in this batch. If there is nothing to put in "
            "the field, as with the labels of a test set, remove it from the samples, "
            "or name it in keep=[...]."
        )
    if field.joined and name in options.masks.names:
        raise ValueError(
            "it is concatenated, so it has no padding to mask. Take it out of masks=. "
            "With lengths=, you get each sample's size."
        )
    sequence_of = (
        options.masks.names + options.lengths.names + (options.per_token or ())
    )
    if not field.joined and name in sequence_of:
        raise ValueError(
            "sample 0 is a single number, which has no padding. Take the field out of "
            f"{options.named_in[name]}=."
        )
