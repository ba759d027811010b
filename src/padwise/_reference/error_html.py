"""The HTML of the error index: its lists, and the body of each entry's page."""

import textwrap
from html import escape

from markdown_it import MarkdownIt
from pygments import highlight
from pygments.formatters import HtmlFormatter
from pygments.lexers import PythonLexer

from padwise._check.errors import lookup
from padwise._check.errors.index import CHECK_BATCHES, Cause, Entry, entries
from padwise._reference.copies import BOOK, site_anchor

LONGEST_TITLE = 120  # characters of a message
INSTALL = "<!-- install -->"  # the site says here how to install padwise
_markdown = MarkdownIt("commonmark", {"html": False}).disable("emphasis")


def sections() -> dict[str, dict[str, Entry]]:
    """Each section's name, and its entries by key."""
    found: dict[str, dict[str, Entry]] = {}
    for key, entry in entries().items():
        found.setdefault(entry.section, {})[key] = entry
    return found


def outline() -> str:
    """The list, as Markdown. Each item keeps the anchors that its entry has had."""
    parts = []
    for name, section in sections().items():
        items = "".join(_item(key, entry) for key, entry in section.items())
        parts.append(f'## {name}\n\n<ul class="error-list">{items}</ul>')
    return "\n\n".join(parts)


def _item(key: str, entry: Entry) -> str:
    former = "".join(f'<span id="{old}"></span>' for old in entry.former_keys)
    link = f'<a href="errors/{key}.html">{inline(entry.title)}</a>'
    return f'<li id="{key}">{former}{link}</li>'


def headline(entry: Entry) -> str:
    """What people paste into a search engine: the message, if there is one."""
    text = entry.messages[0] if entry.messages else entry.title.replace("`", "")
    return textwrap.shorten(text, LONGEST_TITLE, placeholder=" …")


def entry_page(entry: Entry) -> str:
    section = f"../errors.html#{site_anchor(entry.section)}"
    parts = [f'<p><a href="{section}">Error index: {entry.section}</a></p>']
    if entry.messages:
        parts.append(f'<h1 class="error-message">{escape(headline(entry))}</h1>')
        parts.append(f'<p class="error-title">{inline(entry.title)}.</p>')
    else:
        parts.append(f"<h1>{inline(entry.title)}</h1>")

    count = len(entry.causes)
    if count > 1:
        whys = "".join(
            f'<li><a href="#case-{n}">Case {n}</a>: {inline(cause.why)}</li>'
            for n, cause in enumerate(entry.causes, 1)
        )
        parts.append(f'<h2 id="cases">Which is your case?</h2><ul>{whys}</ul>')
    parts += [_case(cause, n, count) for n, cause in enumerate(entry.causes, 1)]

    others = [x for x in _distinct_messages(entry) if x != headline(entry)]
    if others:
        parts.append("<h2>The messages</h2><p>Your sizes and names will differ.</p>")
        parts += [f'<p class="error-message">{escape(x)}</p>' for x in others]
    chapter = f"../{_chapter_name(entry)}.html#{site_anchor(entry.heading)}"
    parts.append(
        f'<h2>Learn more</h2><p><a href="{chapter}">Chapter {entry.chapter}: '
        f"{inline(entry.heading)}</a> has the background. Not your problem? "
        '<a href="../errors.html">Search again</a>.</p>'
    )
    if entry.is_silent:
        parts.append(f"<p>{inline(CHECK_BATCHES)}</p>")
    return f'<div class="error-entry">{"".join(parts)}</div>'


def _case(cause: Cause, number: int, count: int) -> str:
    """A search opens the page here, so it says again how to recognise the case."""
    code = highlight(cause.code, PythonLexer(), HtmlFormatter(nowrap=True))
    heading = f"Case {number} of {count}" if count > 1 else "The cause"
    others = ' <a href="#cases">Not your case?</a>' if count > 1 else ""
    install = INSTALL if "padwise" in cause.code else ""
    return (
        f'<section id="case-{number}"><h2>{heading}</h2>'
        f"<p>{inline(cause.why)}{others}</p>"
        f"<p><strong>Fix:</strong> {inline(cause.fix)}</p>"
        f'<div class="highlight"><pre>{code}</pre></div>{install}</section>'
    )


def inline(text: str) -> str:
    return _markdown.renderInline(text)


def _distinct_messages(entry: Entry) -> list[str]:
    """One of each wording, since a reader's numbers differ anyway."""
    first: dict[str, str] = {}
    for message in entry.messages:
        first.setdefault(lookup.wording(message), message)
    return list(first.values())


def _chapter_name(entry: Entry) -> str:
    (path,) = BOOK.glob(f"{entry.chapter:02}-*.ipynb")
    return path.stem
