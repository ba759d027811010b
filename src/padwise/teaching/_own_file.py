"""The reader's own CSV file: one pandas call, and checks that no row was damaged."""

import csv
import re
from itertools import pairwise
from typing import Any

from padwise.teaching._errors import short

_READ_OPTIONS: dict[str, Any] = {
    "sep": None,  # pandas finds the separator in the first row
    "engine": "python",
    "encoding": "utf-8-sig",  # UTF-8, with or without the mark that Excel adds
    "dtype": object,
    "na_filter": False,  # "NA" and "null" are texts
    "skipinitialspace": True,
    "skiprows": 0,
    "skip_blank_lines": False,  # so that the row numbers are a spreadsheet's
}
_ENCODING = (
    'This is not CSV in UTF-8. Open it in your spreadsheet, and save it as "CSV '
    'UTF-8". Or set the encoding that it has: encoding="cp1252" for Western '
    'languages only, "cp932" for Japanese, or encoding="utf-16" for "Unicode Text".'
)
_ONE_COLUMN = 'If the file has one column, set sep="\\t".'
_ABOVE_HEADER = "If there are rows above the header, set skiprows= to their number."
_STRAY_QUOTES = "If every quote in the file is part of a text, set quoting=3."
_NO_HEADER = f"The first row is not a header of columns. {_ABOVE_HEADER} {_ONE_COLUMN}"


def read_texts(
    path: Any,
    column: str,
    *,
    multiline: bool = False,
    short_rows: bool = False,
    **options: Any,
) -> list[str]:
    """One column of a CSV file, with commas, semicolons or tabs between the cells.

    It leaves out spaces before a cell, and rows with no text, whose number it prints.
    If a row may have been merged or cut, a ``ValueError`` says what to set.

    Args:
        path: The file, as ``pandas.read_csv`` takes it.
        column: The name of the column with the texts.
        multiline: Accept a cell with line breaks, even if it looks like several rows.
        short_rows: Accept a row with fewer cells than the header.
        **options: For ``pandas.read_csv``: ``sep``, ``encoding``, ``skiprows`` (a
            number), ``quoting``, ``escapechar``, or ``names`` for a missing header.
    """
    options = _READ_OPTIONS | options
    names = options.pop("names", None)
    first, *others = _read(path, options)
    header = names or [name.strip() for name in first]
    below = [first, *others] if names else others
    start = options["skiprows"] + (1 if names else 2)
    rows = {number: row for number, row in enumerate(below, start) if row}

    if len(header) != len(first):
        raise _refusal(f"names= needs one name for each of the cells {_show(first)}.")
    if header.count(column) != 1:
        raise _refusal(_no_column(column, header))
    if not multiline:
        _check_not_merged(rows, len(header), options["sep"])
    for number, row in rows.items():
        if len(row) < len(header) and "".join(row).strip() and not short_rows:
            raise _refusal(
                f"Row {number} has only {len(row)} of {len(header)} cells: "
                f"{_show(row)}. If a line break cut a text, put the text in double "
                "quotes. If its last cells are just empty, set short_rows=True."
            )
        if len(row) > 1 and [x.lstrip("\ufeff").strip() for x in row] == header:
            raise _refusal(f"Row {number} repeats the header. Delete it in the file.")

    place = header.index(column)
    texts = [row[place] for row in rows.values() if row[place:] and row[place].strip()]
    if not texts:
        raise _refusal(f"The column {column!r} is empty.")
    if len(texts) < len(rows):
        print(f"left out {len(rows) - len(texts)} rows with no text")
    return texts


def _refusal(message: str) -> ValueError:
    return short(ValueError(message))


def _read(path: Any, options: dict[str, Any]) -> list[list[str]]:
    """The rows as the file has them. pandas fills a short one with None."""
    import pandas as pd

    csv.field_size_limit(2**31 - 1)  # the default refuses a very long text
    try:
        # With header=None, pandas refuses a long row. With a header, it may cut it.
        table = pd.read_csv(path, header=None, **options)
    except UnicodeError:
        raise _refusal(_ENCODING) from None
    except OSError as error:
        raise short(error) from None
    except (csv.Error, ValueError) as error:
        raise _refusal(_cause(str(error))) from None
    rows = [[cell for cell in row if cell is not None] for row in table.values.tolist()]
    if not rows:
        raise _refusal(_NO_HEADER)
    if "\0" in "".join(rows[0]):  # UTF-16, read one byte at a time
        raise _refusal(_ENCODING)
    return rows


def _cause(error: str) -> str:
    if long_row := re.search(r"Expected (\d+) fields in line (\d+), saw (\d+)", error):
        width, number, count = long_row.groups()
        return (
            f"Row {number} has {count} cells, but the first row has {width}. If a text "
            f"holds the separator, put it in double quotes. {_ABOVE_HEADER} "
            + (_ONE_COLUMN if number == "2" or width == "1" else "")
        )
    if re.match("'[,;\t|]' expected after|unexpected end of data", error):
        return f"A quote opens, and does not close. {_STRAY_QUOTES} {_ABOVE_HEADER}"
    return _NO_HEADER


def _no_column(column: str, header: list[str]) -> str:
    # Given the lone name "text", pandas takes the t for a separator.
    if len(header) > 1 and re.fullmatch(".".join(map(re.escape, header)), column):
        return f"The header has no separator. {_ONE_COLUMN}"
    start = f"The first row needs one column {column!r}, but is {_show(header)}."
    if any(column in re.split("[,;\t|]", name)[1:] for name in header):
        return f"{start} Set sep= to the separator."
    return (
        f"{start} Set column to one of these. {_ABOVE_HEADER} If there is no header, "
        "set names=."
    )


def _check_not_merged(rows: dict[int, list[str]], width: int, sep: str | None) -> None:
    """Two stray quotes make one valid cell of all the rows that lie between them."""
    patterns = [
        _pattern([row[place] for row in rows.values() if place < len(row)])
        for place in range(width)
    ]
    for number, row in rows.items():
        for place, cell in enumerate(row):
            if any(_joins_rows(cell, place, s, patterns) for s in sep or ",;\t|"):
                raise _refusal(
                    f"Stray quotes may have merged several rows into row {number}: "
                    f"{_show([cell])}. {_STRAY_QUOTES} If this is one text with line "
                    "breaks, set multiline=True."
                )


def _pattern(cells: list[str]) -> str:
    """What another cell of this column may be: a number of about this size, or any."""
    if cells and all(cell.isdecimal() for cell in cells):
        digits = max(map(len, cells)) + 1
        return rf" *-?\d{{1,{digits}}} *"
    return ".*"


def _joins_rows(cell: str, place: int, sep: str, patterns: list[str]) -> bool:
    """Does a line of this cell end as a row does, and the next one start as one?"""
    if "\n" not in cell and "\r" not in cell:
        return False
    before, after = patterns[:place], patterns[place + 1 :]
    for line, next_line in pairwise(re.split("[\r\n]+", cell)):
        end = line.rsplit(sep, len(after))[1:]
        start = next_line.split(sep, len(before))[:-1]
        if _matches(end, after) and _matches(start, before):
            return True
    return False


def _matches(cells: list[str], patterns: list[str]) -> bool:
    return len(cells) == len(patterns) and all(map(re.fullmatch, patterns, cells))


def _show(cells: list[str]) -> str:
    shown = [cell if len(cell) <= 60 else f"{cell[:57]}..." for cell in cells]
    return str(shown)
