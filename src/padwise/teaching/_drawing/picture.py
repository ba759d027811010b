"""The HTML that every picture is made of. All text is escaped here.

A stored output has no style sheet, so the markup alone must tell pads from real cells.
Elements of the class `pw-plain` are only for that case: the style sheet hides them.
"""

import math
from collections.abc import Sequence
from html import escape
from typing import Literal

from padwise.teaching._assets import styles
from padwise.teaching._drawing.jupyterlab import keep_keys

# True is a real cell and False a pad. The style sheet has a look for each other kind.
Kind = bool | Literal["head", "other", "plain", "wrong"]
Cell = tuple[str, Kind]

_PAD_CELL = '<td class="pw-pad">'
_TEXT_BAR_WIDTH = 32  # characters


def panel(html: str) -> str:
    """A box around a figure or an exercise's result."""
    view = f'<div class="pw-row pw-view">{html}</div>'
    return f'<div class="pw pw-figure">{view}{_legend(html)}</div>'


def _legend(html: str) -> str:
    legend = '<div class="pw-plain">Pad cells are crossed out here, not hatched.</div>'
    return legend if _PAD_CELL in html else ""


def percent(part: int, whole: int) -> str:
    """Rounds halves up, as the scripts do."""
    return f"{(200 * part + whole) // (2 * whole or 1)}%"


def share(real: int, cells: int) -> str:
    return f"{real:,} of {cells:,} cells real ({percent(real, cells)})"


class Picture:
    """HTML in a notebook, and text elsewhere. `a + b` shows two side by side."""

    def __init__(self, html: str, text: str) -> None:
        self.html, self.text = html, text

    def __add__(self, other: "Picture") -> "Picture":
        return Picture(self.html + other.html, f"{self.text}\n{other.text}".strip())

    def __repr__(self) -> str:
        return self.text

    def _repr_html_(self) -> str:
        body = f'<div class="pw">{self.html}{_legend(self.html)}</div>'
        return f"<style>{styles()}</style>{body}{keep_keys()}"


def block(text: str, kind: str = "", title: str = "") -> Picture:
    """A paragraph, with the CSS classes in `kind`."""
    return _framed(escape(text), [text], title, "", f"pw-block {kind}".strip())


def folded(summary: str, content: Picture) -> Picture:
    """Closed until clicked. The text form leaves the content out."""
    html = f"<summary>{escape(summary)}</summary>{content.html}"
    return Picture(f'<details class="pw-block">{html}</details>', f"> {summary}")


def cells(rows: Sequence[Sequence[Cell]], title: str = "", note: str = "") -> Picture:
    """A grid of (text, kind) cells."""
    body = "".join(f"<tr>{''.join(_cell(*c) for c in row)}</tr>" for row in rows)
    table = (
        f'<div class="pw-scroll" tabindex="0" role="group" '
        f'aria-label="{escape(title or "Batch")}"><table>{body}</table></div>'
    )
    lines = [" ".join(_cell_as_text(*cell) for cell in row) for row in rows]
    return _framed(table, lines, title, note, "pw-grid")


def _cell(text: str, kind: Kind) -> str:
    if isinstance(kind, str):
        content = f"<b>{escape(text)}</b>" if kind == "wrong" else escape(text)
        return f'<td class="pw-{kind}-cell">{content}</td>'
    if kind:
        return f"<td>{escape(text)}</td>"
    return f"{_PAD_CELL}<s><i>{escape(text)}</i></s></td>"


def _cell_as_text(text: str, kind: Kind) -> str:
    if kind == "wrong":
        return f"*{text}*"
    return text if kind else f"({text})"


def wrapped(grid: Picture) -> Picture:
    """A grid whose rows go on in the next line, where they are too long."""
    return Picture(f'<div class="pw-wrap pw-full">{grid.html}</div>', grid.text)


def outcome(text: str, is_good: bool) -> Picture:
    """The sentence that says what a figure shows."""
    return block(text, "pw-good pw-full" if is_good else "pw-bad pw-full")


def bars(
    rows: Sequence[tuple[int, Sequence[int]]],
    width: int,
    scale: int,
    title: str,
    note: str,
) -> Picture:
    """One bar per (start, its samples' lengths). `scale` cells fill the picture."""

    def bar(start: int, parts: Sequence[int]) -> str:
        left = f"left:{start / width:.1%};" if start else ""
        spans = [
            f'<span style="{left}width:{n / width:.1%}"></span>' for n in parts if n
        ]
        return f'<div class="pw-bar">{"".join(spans)}</div>'

    body = "".join(bar(*row) for row in rows)
    sums = ", ".join("+".join(map(str, parts)) for _, parts in rows)
    lengths = f"lengths [{sums}] in width {width}"
    html = (
        f'<div role="img" aria-label="{lengths}" '
        f'style="width:{width / max(scale, 1):.1%}">{body}</div>'
        f'<pre class="pw-plain">{_text_bars(rows, width, scale)}</pre>'
    )
    return _framed(html, [lengths], title, note, "pw-grid pw-wide")


def _text_bars(
    rows: Sequence[tuple[int, Sequence[int]]], width: int, scale: int
) -> str:
    """The same bars, drawn with characters."""

    def columns(cells: int) -> int:
        return math.ceil(cells * _TEXT_BAR_WIDTH / max(scale, 1))

    lines = []
    for start, parts in rows:
        before, end = columns(start), columns(start + sum(parts))
        lines.append(("░" * before + "█" * (end - before)).ljust(columns(width), "░"))
    return "\n".join([*lines, "█ real  ░ padding"])


def _framed(html: str, lines: list[str], title: str, note: str, kind: str) -> Picture:
    if "pw-code" in kind:  # <pre> keeps the line breaks where CSS is stripped
        html, kind = f'<pre class="pw-code" tabindex="0">{html}</pre>', "pw-block"
    head = f'<div class="pw-title">{escape(title)}</div>' if title else ""
    foot = f'<div class="pw-note">{escape(note)}</div>' if note else ""
    text = "\n".join(filter(None, [title, *lines, note]))
    return Picture(f'<div class="{kind}">{head}{html}{foot}</div>', text)
