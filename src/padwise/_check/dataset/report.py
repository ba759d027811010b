"""What `check_dataset` returns, and the text that it prints."""

import textwrap
from collections import Counter, defaultdict
from dataclasses import dataclass

from padwise._check.dataset.column import Column, Odd
from padwise._collate.pad_collator import PadCollator


@dataclass(frozen=True, repr=False)
class DatasetReport:
    """What `check_dataset` found. It is truthy when `ok`."""

    ok: bool
    collator: PadCollator
    code: str
    _text: str

    def __bool__(self) -> bool:
        return self.ok

    def __repr__(self) -> str:
        return self._text


def wrapped(text: str, bullet: str = "") -> str:
    return textwrap.fill(
        text,
        width=88,
        initial_indent=bullet,
        subsequent_indent=" " * len(bullet),
        break_long_words=False,
        break_on_hyphens=False,
    )


def bullets(title: str, points: list[tuple[str, str]]) -> str:
    """A line for each (field, remark). Fields with one remark share it."""
    fields = defaultdict(list)
    for field, remark in points:
        fields[remark].append(field)
    lines = [
        f"{first} {remark}" + (f" The same goes for {', '.join(rest)}." if rest else "")
        for remark, (first, *rest) in fields.items()
    ]
    return "\n".join([title, *(wrapped(x, "- ") for x in lines)]) if lines else ""


def odd_text(odd: Odd) -> str:
    what = f"Odd: sample {odd.indices[0]}: {odd.what}"
    if len(odd.indices) > 1:
        what += f" This affects {len(odd.indices):,} of the samples read."
    advice, *code = odd.fix.split("\n")
    return "\n".join([wrapped(what), wrapped(f"Fix: {advice}"), *code])


def table(sample: Column) -> str:
    rows = [("field", "type", "shape", "ragged")]
    for column in sample.walk():
        if not column.is_record:
            names = Counter(x.name for x in column.items.values() if not x.blank)
            types = ", ".join(name for name, _ in names.most_common(3)) or "list"
            rows.append((column.name or "(the sample)", types, *_shape(column)))
    widths = [max(map(len, cells)) for cells in zip(*rows, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)


def _shape(column: Column) -> tuple[str, str]:
    """The range of sizes on each axis, and the ragged axes."""
    if column.usual.kind != "numbers":
        return "-", "-"
    axes = []
    for axis, found in enumerate(column.sizes):
        sizes = {size for size in found if size is not None}
        if axis == 1:
            sizes.update(size for item in column.items.values() for size in item.rows)
        ends = sorted({min(sizes), max(sizes)}) if sizes else ["?"]
        axes.append(" to ".join(map(str, ends)))
    ragged = ", ".join(f"axis {axis}" for axis in column.ragged_axes)
    return f"({', '.join(axes)}{',' * (len(axes) == 1)})", ragged or "no"
