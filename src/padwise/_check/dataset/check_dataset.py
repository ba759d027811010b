"""Describe a data set's samples, and choose the `PadCollator` that they need."""

from collections import Counter
from contextlib import suppress
from typing import Any

from padwise._arguments import read_count
from padwise._check.dataset.arguments import Arguments
from padwise._check.dataset.code import write_code
from padwise._check.dataset.column import Column, unequal_lengths
from padwise._check.dataset.reading import read
from padwise._check.dataset.report import (
    DatasetReport,
    bullets,
    odd_text,
    table,
    wrapped,
)
from padwise._collate.field import Field
from padwise._collate.names import Kind
from padwise._collate.options import read_options
from padwise._collate.pad_collator import PadCollator
from padwise._collate.walk import read_samples

_MOST_ODD = 3  # kinds of odd sample to show
_RARE = 0.05  # so small a share of other shapes may be a mistake in the data


def check_dataset(dataset: Any, *, max_samples: int = 500) -> DatasetReport:
    """Look at your samples, and get the `PadCollator` and the loop that batch them.

    Args:
        dataset: What you give to ``DataLoader``, map-style or iterable.
        max_samples: The most to read. They are spread over the data set, and the same
            each time. A stream is read from its start, so a generator is refused. The
            report says nothing about the samples that it did not read.

    Returns:
        A report. ``ok`` says whether the default collator is enough. It is False for
        ragged data that has no fault, so do not assert it on such data. ``collator``
        is a `PadCollator`. ``code`` builds it as ``collate``, and loops over
        ``dataset``: copy it, and change what you like.

    >>> from padwise import check_dataset
    >>> samples = [([3, 1, 4], 0), ([9, 2], 1)]
    >>> report = check_dataset(samples)
    >>> print(report.ok)
    False
    >>> x, x_mask, y = report.collator(samples)
    >>> print(x.tolist())
    [[3, 1, 4], [9, 2, 0]]
    >>> print(x_mask.tolist())
    [[True, True, True], [True, True, False]]

    Print the report. It shows each field's type, shapes and ragged axes, and the first
    odd sample with its index. Its first words are ``OK`` if PyTorch's default collator
    is enough, ``NEEDS A COLLATOR`` if it is not, as for any ragged data, and ``FAILED``
    if the samples need a fix first.

    Ragged fields get a mask. In a tuple, it follows its field. In a dict, the mask of
    ``"x"`` is ``"x_mask"``, and that of ``"input_ids"`` is ``"attention_mask"``. Fields
    with the same lengths share one mask. What cannot be one tensor (text, paths, lists
    of dicts, a field with odd samples) stays a list.
    """
    reading = read(dataset, read_count("max_samples", max_samples, least=2))
    odd = reading.odd_samples()
    if not reading.items:
        blocks = ["FAILED: no sample could be read.", *map(odd_text, odd)]
        return DatasetReport(False, PadCollator(), "", "\n\n".join(blocks))

    # 1. Describe the fields.
    sample = Column(reading.items)
    odd += [found for column in sample.walk() for found in column.odd]
    odd += unequal_lengths(sample)

    # 2. Choose the collator, and try it.
    examples = [x for index, x in reading.examples.items() if index in sample.items]
    arguments = Arguments(sample, _as_collator_reads(examples, sample))
    keywords = arguments.as_keywords()
    collator, batch, refusal = PadCollator(**keywords), None, ""
    try:
        batch = collator(examples)
    except (TypeError, ValueError) as error:
        refusal = wrapped(f"PadCollator refuses the first samples: {error}")

    # 3. Say what was found.
    faults = [
        (c.label, fault) for c in sample.walk() for fault in _faults(c, arguments)
    ]
    if reading.default_error and not (odd or faults):
        faults.append(("it", f"raised {reading.default_error}."))
    ok = not (odd or faults)
    code = write_code(keywords, batch, arguments.row(), reading.needs_wrapping)
    verdict = _verdict(bool(odd), bool(faults), bool(refusal))
    blocks = [
        f"{verdict}{_padding_in(sample)}\n{wrapped(reading.summary)}",
        table(sample),
        *map(odd_text, sorted(odd)[:_MOST_ODD]),
        "" if odd else refusal,
        bullets("Why the default collator fails:", faults),
        bullets("What the collator below does:", arguments.notes),
        "Fix the odd samples first, and then call check_dataset again." if odd else "",
        "The code, which is also in .code. Its collator is .collator:",
        code.rstrip(),
    ]
    return DatasetReport(ok, collator, code, "\n\n".join(filter(None, blocks)))


def _as_collator_reads(examples: list[Any], sample: Column) -> dict[str, Field]:
    """Which fields are patches or choices, or have a batch axis."""
    odd = [column.name for column in sample.walk() if column.odd and column.name]
    options = read_options(keep=odd, flat=sample.is_record)
    with suppress(TypeError, ValueError):  # the collator will say so again
        return {field.name: field for field in read_samples(examples, options).leaves()}
    return {}


def _faults(column: Column, arguments: Arguments) -> list[str]:
    """Why the default collator would not give the right batch."""
    faults = []
    if column.ragged_axes:
        faults.append("is ragged, so it cannot be stacked.")
        shapes = {index: item.shape for index, item in column.items.items()}
        ((usual, count),) = Counter(shapes.values()).most_common(1)
        if 0 < len(shapes) - count <= len(shapes) * _RARE:
            rare = next(index for index in shapes if shapes[index] != usual)
            faults.append(
                f"nearly always has the shape {usual}, but sample {rare} has "
                f"{shapes[rare]}. If that is a mistake, fix the data and do not pad."
            )
    elif not column.is_record and any(x.is_list for x in column.items.values()):
        faults.append(
            "is a Python list. The default collator transposes those without an error: "
            "you get one item per position, not one row per sample."
        )
    if arguments.has_batch_axis(column):
        faults.append(
            'has a first axis of size 1, as return_tensors="pt" gives. A model would '
            "get (batch, 1, ...)."
        )
    return faults


def _verdict(odd: bool, faults: bool, refused: bool) -> str:
    if odd:
        return "FAILED: some samples are odd."
    if not faults:
        return "OK: the default collator can stack these samples, so .ok is True."
    if refused:
        return "FAILED: the collator needs an argument that only you can choose."
    return (
        "NEEDS A COLLATOR: no sample is odd, and .ok is False only because the "
        "default one fails."
    )


def _padding_in(sample: Column) -> str:
    """A sentence, if a mask shows that the samples were padded before."""
    for column in sample.walk():
        items = column.items.values()
        if column.kind is Kind.MASK and column.sizes:
            cells = sum(item.shape[-1] or 0 for item in items)
            pads = cells - sum(item.ones for item in items)
            if pads and all(size == {1} for size in column.sizes[:-1]):
                return (
                    f" But they are padded already, and {pads / cells:.0%} of the "
                    "cells are padding.\nTokenize without padding=, and let a collator "
                    "pad each batch."
                )
    return ""
