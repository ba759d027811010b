"""Pad one field: many samples in, one tensor out. It never truncates.

Start with `pad_plainly`, which is chapter 2's last draft with its checks added. In it,
a block is a sample as a tensor (`block.data`) with its number, for error messages. The
`Layout` holds the lengths, and makes the mask from them as draft 4 does.
"""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from typing import Any

import torch

from padwise._arguments import check_not_columns, check_not_empty
from padwise._pad.dtypes import cast, choose_dtype
from padwise._pad.fast import pad_quickly
from padwise._pad.layout import Layout
from padwise._pad.nested import is_nested, pad_nested
from padwise._pad.options import Axes, PadOptions, Side
from padwise._pad.reading import device_of, read_block, shapes_of


def pad_plainly(
    samples: Sequence[Any], options: PadOptions
) -> tuple[torch.Tensor, Layout]:
    # 1. Read each sample into a tensor.
    blocks = [read_block(sample, i) for i, sample in enumerate(samples)]

    # 2. Measure them, to find the batch's shape and dtype.
    layout = Layout(shapes_of(blocks, options.axes), options)
    dtype, device = choose_dtype(blocks, options), device_of(blocks)

    # 3. Fill a whole batch with the pad value.
    values = torch.full(layout.batch_shape, options.value, dtype=dtype, device=device)

    # 4. Copy each sample into its row. What is not overwritten is the padding.
    for i, block in enumerate(blocks):
        if block.data.numel():  # an empty sample has nothing to copy
            values[i][layout.region(i)] = cast(block, dtype)
    return values, layout


def pad(
    sequences: Iterable[Any],
    *,
    value: float = 0,
    side: Side = "right",
    length: int | None = None,
    multiple_of: int | None = None,
    axes: Axes = None,
    dtype: torch.dtype | None = None,
) -> "Padded":
    """Pad samples to one shape and stack them.

    Args:
        sequences: Tensors, NumPy arrays or (nested) lists with the same number of axes.
            They may differ in size on any axis, and may be empty.
        value: What to put in the gaps. The batch's dtype must be able to hold it.
        side: Where the gaps go, ``"right"`` or ``"left"``.
        length: A fixed width. A longer sample is an error: nothing is cut.
        multiple_of: Round the width, fixed or not, up to a multiple of this.
        axes: The sample axes that ``length``, ``multiple_of``, the mask and the
            lengths refer to: by default the first, and ``(1, 2)`` for images of shape
            ``(channels, height, width)``. If you use a fixed or rounded width, the mask
            or the lengths, name every ragged axis: one that is left out is an error.
        dtype: The batch's dtype. By default the samples' own; Python ints become
            int64, and Python floats torch's default dtype. If every sample is
            ``[]`` there is only ``value`` to go by, so set this for a float field
            that may be empty.

    Returns:
        A `Padded`, with the ``values``, a ``mask`` that is True on real data, and the
        ``lengths``.

    >>> from padwise import pad
    >>> batch = pad([[4, 5, 6], [0]])
    >>> print(batch.values)
    tensor([[4, 5, 6],
            [0, 0, 0]])
    >>> print(batch.mask)
    tensor([[ True,  True,  True],
            [ True, False, False]])

    Raises:
        ValueError, TypeError: On bad input, naming the sample and the fix. So that a
            mistake cannot use up your memory, that includes a ``length`` or
            ``multiple_of`` over ``2**26``, a batch with over ``2**32`` pad cells, and a
            sample nested more than 50 deep.
    """
    options = PadOptions(value, side, length, multiple_of, axes, dtype).checked()
    check_not_columns(sequences)
    samples = list(sequences)
    check_not_empty(samples)
    return pad_field(samples, options)


def pad_field(samples: Sequence[Any], options: PadOptions) -> "Padded":
    """`pad`, for a caller that has checked its options, and has at least one sample."""
    if (quick := pad_quickly(samples, options)) is not None:
        values, layout = quick  # the usual inputs: what pad_plainly gives, but sooner
    elif any(map(is_nested, samples)):
        values, layout = pad_nested(samples, options)  # lists with lists inside
    else:
        values, layout = pad_plainly(samples, options)

    # These options are about certain axes, so no other axis may be ragged.
    if (options.axes, options.length, options.multiple_of) != (None, None, None):
        layout.check_other_axes()
    return Padded(values, layout)


class Padded:
    """What `pad` returns, which unpacks as ``values, mask, lengths``.

    Attributes:
        values: The samples and their padding, with the batch on axis 0.

    >>> from padwise import pad
    >>> values, mask, lengths = pad([[4, 5, 6], [7]])
    >>> print(values.tolist())
    [[4, 5, 6], [7, 0, 0]]
    >>> print(mask.tolist())
    [[True, True, True], [True, False, False]]
    >>> print(lengths.tolist())
    [3, 1]
    """

    values: torch.Tensor

    def __init__(self, values: torch.Tensor, layout: Layout) -> None:
        self.values = values
        self._layout = layout

    @cached_property
    def mask(self) -> torch.Tensor:
        """True on real data, over the batch axis and ``axes``.

        Built from the lengths, so a real 0 is never taken for padding.
        """
        self._layout.check_other_axes()
        return torch.from_numpy(self._layout.mask()).to(self.values.device)

    @cached_property
    def lengths(self) -> torch.Tensor:
        """Each sample's size, with shape ``(batch,)``, or ``(batch, len(axes))``.

        Always on the CPU, where ``pack_padded_sequence`` wants it.
        """
        self._layout.check_other_axes()
        return torch.from_numpy(self._layout.lengths())

    def _has_padding(self) -> bool:
        return sum(self._layout.real_cells()) < self.values.numel()

    def __iter__(self) -> Iterator[torch.Tensor]:
        return iter((self.values, self.mask, self.lengths))

    def __repr__(self) -> str:
        lengths = self._layout.lengths().tolist()
        return f"Padded(values={self.values!r}, lengths={lengths})"
