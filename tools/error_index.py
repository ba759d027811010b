"""The error index's list, and a page for each entry, from the entries of `explain`."""

import textwrap
from collections.abc import Iterator
from html import escape
from typing import Any

from docutils.nodes import make_id
from install_line import install_line
from markdown_it import MarkdownIt
from pygments import highlight
from pygments.formatters import HtmlFormatter
from pygments.lexers import PythonLexer

from padwise._check.errors.index import CHECK_BATCHES, Cause, Entry, entries
from padwise._workshop.error_page import chapter_name, distinct_messages, sections

LONGEST_TITLE = 120  # characters of a message
_markdown = MarkdownIt("commonmark", {"html": False}).disable("emphasis")


def outline() -> str:
    """The list, as Markdown. Each item keeps the anchors that its entry has had."""
    parts = []
    for name, section in sections().items():
        items = "".join(_item(key, entry) for key, entry in section.items())
        parts.append(f'## {name}\n\n<ul class="error-list">{items}</ul>')
    return "\n\n".join(parts)


def _item(key: str, entry: Entry) -> str:
    former = "".join(f'<span id="{old}"></span>' for old in entry.former_keys)
    link = f'<a href="errors/{key}.html">{_inline(entry.title)}</a>'
    return f'<li id="{key}">{former}{link}</li>'


def pages() -> Iterator[tuple[str, dict[str, Any]]]:
    """Each entry's page name, and what the theme's template needs."""
    for key, entry in entries().items():
        headline = escape(_headline(entry))
        if entry.messages:  # several entries may have one message
            headline += f" | {_inline(entry.title)}"
        summary = f"{entry.causes[0].why} {entry.causes[0].fix}".replace("`", "")
        context = {"title": headline, "body": _body(entry), "description": summary}
        yield f"book/errors/{key}", context


def _headline(entry: Entry) -> str:
    """What people paste into a search engine: the message, if there is one."""
    text = entry.messages[0] if entry.messages else entry.title.replace("`", "")
    return textwrap.shorten(text, LONGEST_TITLE, placeholder=" …")


def _body(entry: Entry) -> str:
    section = f"../errors.html#{make_id(entry.section)}"
    parts = [f'<p><a href="{section}">Error index: {entry.section}</a></p>']
    if entry.messages:
        parts.append(f'<h1 class="error-message">{escape(_headline(entry))}</h1>')
        parts.append(f'<p class="error-title">{_inline(entry.title)}.</p>')
    else:
        parts.append(f"<h1>{_inline(entry.title)}</h1>")

    count = len(entry.causes)
    if count > 1:
        whys = "".join(
            f'<li><a href="#case-{n}">Case {n}</a>: {_inline(cause.why)}</li>'
            for n, cause in enumerate(entry.causes, 1)
        )
        parts.append(f'<h2 id="cases">Which is your case?</h2><ul>{whys}</ul>')
    parts += [_case(cause, n, count) for n, cause in enumerate(entry.causes, 1)]

    others = [x for x in distinct_messages(entry) if x != _headline(entry)]
    if others:
        parts.append("<h2>The messages</h2><p>Your sizes and names will differ.</p>")
        parts += [f'<p class="error-message">{escape(x)}</p>' for x in others]
    chapter = f"../{chapter_name(entry)}.html#{make_id(entry.heading)}"
    parts.append(
        f'<h2>Learn more</h2><p><a href="{chapter}">Chapter {entry.chapter}: '
        f"{_inline(entry.heading)}</a> has the background. Not your problem? "
        '<a href="../errors.html">Search again</a>.</p>'
    )
    if entry.is_silent:
        parts.append(f"<p>{_inline(CHECK_BATCHES)}</p>")
    return f'<div class="error-entry">{"".join(parts)}</div>'


def _case(cause: Cause, number: int, count: int) -> str:
    """A search opens the page here, so it says again how to recognise the case."""
    code = highlight(cause.code, PythonLexer(), HtmlFormatter(nowrap=True))
    heading = f"Case {number} of {count}" if count > 1 else "The cause"
    others = ' <a href="#cases">Not your case?</a>' if count > 1 else ""
    install = install_line() if "padwise" in cause.code else ""
    return (
        f'<section id="case-{number}"><h2>{heading}</h2>'
        f"<p>{_inline(cause.why)}{others}</p>"
        f"<p><strong>Fix:</strong> {_inline(cause.fix)}</p>"
        f'<div class="highlight"><pre>{code}</pre></div>{install}</section>'
    )


def _inline(text: str) -> str:
    return _markdown.renderInline(text)
