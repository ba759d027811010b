"""A page for each entry of the error index."""

from collections.abc import Iterator
from html import escape
from typing import Any

from padwise._check.errors.index import entries
from padwise._reference.error_html import entry_page, headline, inline


def pages() -> Iterator[tuple[str, dict[str, Any]]]:
    """Each entry's page name, and what the theme's template needs."""
    for key, entry in entries().items():
        title = escape(headline(entry))
        if entry.messages:  # several entries may have one message
            title += f" | {inline(entry.title)}"
        summary = f"{entry.causes[0].why} {entry.causes[0].fix}".replace("`", "")
        context = {"title": title, "body": entry_page(entry), "description": summary}
        yield f"book/errors/{key}", context
