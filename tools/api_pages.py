"""A Sphinx extension that gives each object in book/api.md a page in book/api/."""

import re
from collections.abc import Iterator
from typing import Any

from sphinx.application import Sphinx
from sphinx.domains.python import ObjectEntry
from sphinx.environment import BuildEnvironment

from padwise._reference import api_html
from padwise._reference.api_objects import LISTED, api_objects, listed
from padwise._reference.copies import linked_sources

INDEX = "book/api"
LIST = re.compile(f"(?:{LISTED.pattern}\n)+", re.M)
# Such as [text](api.md#padwise.pad), or [text](#padwise.pad) on the index itself.
LINK = re.compile(r"\[([^][]+)\]\((?:api\.md#|#(?=padwise\.))([\w.-]+)\)")


def fill_index(app: Sphinx, page: str, source: list[str]) -> None:
    if page != INDEX:
        return
    source[0] = LIST.sub(lambda x: f"{api_html.index_list(listed(x[0]))}\n", source[0])
    lines = map(api_html.index_line_for_source, linked_sources().values())
    source[0] = source[0].replace("<!-- sources -->", "".join(lines))


def link_to_pages(app: Sphinx, page: str, source: list[str]) -> None:
    """MyST does not know these pages, so the links are HTML.

    They have single quotes, because a notebook's source is JSON.
    """
    pages = {name: f"api/{place}" for name, place in api_html.addresses().items()}

    def to_object(link: re.Match[str]) -> str:
        text, anchor = link.groups()
        address = pages.get(anchor, f"api.html#{anchor}")
        return f"<a href='{address}'>{text}</a>"

    source[0] = LINK.sub(to_object, source[0])
    # A browser would download a .py file, so a page shows its text instead.
    for target, path in linked_sources().items():
        source[0] = re.sub(
            rf"\[([^][]+)\]\({re.escape(target)}\)",
            rf"<a href='api/source-of-{path.stem}.html'>\1</a>",
            source[0],
        )


def pages(app: Sphinx) -> Iterator[tuple[str, dict[str, str], str]]:
    for item in api_objects():
        context = {
            "title": item.name,
            "description": f"{item.short_name}: {api_html.plain_text(item.summary)}",
            "body": api_html.object_page(item),
        }
        yield f"{INDEX}/{item.name}", context, "page.html"
    for path in linked_sources().values():
        context = {
            "title": f"The source of {path.stem}",
            "description": f"The Python source of padwise's {path.stem}, to read.",
            "body": api_html.source_page(path),
        }
        yield f"{INDEX}/source-of-{path.stem}", context, "page.html"


def list_names(app: Sphinx, environment: BuildEnvironment) -> None:
    """For Sphinx's objects.inv, by which other sites link."""
    for owner in api_objects():
        page = f"{INDEX}/{owner.name}"
        for item in (owner, *owner.members):
            entry = ObjectEntry(page, item.name, item.kind, aliased=False)
            environment.domains["py"].objects[item.name] = entry


def outdated_pages(app: Sphinx, *changes: Any) -> list[str]:
    return [INDEX]  # Sphinx cannot see a change to a docstring


def edit_page(app: Sphinx, page: str, template: str, context: Any, tree: Any) -> None:
    if page.startswith(INDEX):
        app.add_css_file("api.css", priority=900)  # after the theme's


def setup(app: Sphinx) -> dict[str, bool]:
    app.connect("env-get-outdated", outdated_pages)
    app.connect("source-read", fill_index)
    app.connect("source-read", link_to_pages)
    app.connect("env-updated", list_names)
    app.connect("html-collect-pages", pages)
    app.connect("html-page-context", edit_page)
    return {"parallel_read_safe": True, "parallel_write_safe": True}
