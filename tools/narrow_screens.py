"""Mark a page's code and tables, so that the style sheets can fit them to a phone.

Only tags are added, so the text copies as it was written.
"""

import re
from html import escape, unescape

LONG_CELL = 30  # characters. Three columns with such a cell are too narrow on a phone
_TAG = re.compile(r"<[^>]*>")
_CODE = re.compile(r"(<pre\b(?![^>]*pw-plain)[^>]*>)(.*?)</pre>", re.S)
# A line may also wrap after a bracket opens, and after a long name, before its dot.
_GOOD_BREAK = re.compile(r'[(\[]</span>(?=.)|\w{20}</span>(?=<span class="o">\.)')
_TABLE = re.compile(r'<table class="[^"]*docutils[^"]*">(.*?)</table>', re.S)


def mark(html: str) -> str:
    html = _CODE.sub(lambda code: f"{code[1]}{_lines(code[2])}</pre>", html)
    return _TABLE.sub(lambda table: _table(table[1]), html)


def _text(html: str) -> str:
    return unescape(_TAG.sub("", html))


def _lines(code: str) -> str:
    """Each line in an element that knows its indent, which a wrapped line goes past."""
    lines = []
    # Pygments ends a line inside a span only in what a program printed.
    for line in re.sub(r"\n(</span>)", r"\1\n", code).splitlines(keepends=True):
        text = _text(line)
        indent = len(text) - len(text.lstrip(" "))
        style = f' style="--indent:{indent}"' if indent else ""
        line = _GOOD_BREAK.sub(r"\g<0><wbr>", line)
        lines.append(f'<span class="line"{style}>{line}</span>')
    return "".join(lines)


def _table(rows: str) -> str:
    """On a phone, each row of a wide table becomes a card that repeats the titles."""
    titles = [_text(x) for x in re.findall(r"<th\b[^>]*>(.*?)</th>", rows, re.S)]
    cells = [_text(x) for x in re.findall(r"<td\b[^>]*>(.*?)</td>", rows, re.S)]
    if len(titles) < 3 or max(map(len, cells)) < LONG_CELL:
        return f'<table class="text">{rows}</table>'
    labels = iter(titles * len(cells))
    rows = re.sub(r"<td\b", lambda _: f'<td data-title="{escape(next(labels))}"', rows)
    return f'<table class="text cards">{rows}</table>'
