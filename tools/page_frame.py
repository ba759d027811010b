"""A Sphinx extension for what surrounds a page's text. theme/page.html shows it."""

import re
import tomllib
from pathlib import Path
from typing import Any

from publishing import ADDRESS
from sphinx.application import Sphinx

MOVED = tomllib.loads(Path(__file__).with_name("moved.toml").read_text("utf-8"))
SECTION = re.compile(
    r'<h2>((?:(?!</h2>).)*?)<a class="headerlink" href="(#[^"]+)"', re.S
)
# The style sheets and scripts that come with Sphinx and its extensions.
NOT_OURS = re.compile("pygments|mystnb|documentation_options|doctools|sphinx_highlight")


def chapters(context: dict[str, Any], is_home: bool) -> str:
    """The list of pages, with this page's sections under its own line."""
    sections = "".join(
        f'<li><a href="{anchor}">{re.sub(r"<[^>]*>", "", title)}</a></li>'
        for title, anchor in SECTION.findall(context["body"])
    )
    home = context["pathto"](context["root_doc"])
    kind = "current reference internal" if is_home else "reference internal"
    html = f'<ul><li><a class="{kind}" href="{home}">Start here</a></li></ul>'
    html += context["toctree"](maxdepth=1, titles_only=True, includehidden=True)
    html = html.replace('role="heading"', "")
    return re.sub(
        r'(<a class="current )(.*?</a>)',
        lambda link: (
            f'<a aria-current="page" class="{link[2]}'
            f'<ul class="sections">{sections}</ul>'
        ),
        html,
    )


def source_links(page: str, suffix: str | None) -> list[tuple[str, str]]:
    if not ADDRESS:
        return []
    links = [("The project on GitHub", ADDRESS.url)]
    if suffix:
        file = f"{ADDRESS.branch}/{page}{suffix}"
        links.append(("This page's source", f"{ADDRESS.url}/blob/{file}"))
        links.append(("Suggest an edit", f"{ADDRESS.url}/edit/{file}"))
    return links


def moved_sections(page: str) -> str:
    """A link for each section that has left the page. site.js follows it."""
    return "".join(
        f'<a class="moved" id="{anchor}" href="{address}">This section has moved.</a>'
        for anchor, address in MOVED.get(Path(page).name, {}).items()
    )


def add_frame(app: Sphinx, page: str, template: str, context: Any, tree: Any) -> None:
    is_home = page == app.config.root_doc
    suffix = context.get("page_source_suffix") if tree else None
    is_chapter = suffix == ".ipynb"
    context["page_kind"] = "home" if is_home else "chapter" if is_chapter else ""
    context["chapters"] = chapters(context, is_home)
    context["source_links"] = source_links(page, suffix)
    context["author"] = app.config.author
    if moved := moved_sections(page):
        context["body"] += f'<div class="moved-sections">{moved}</div>'
    for key in ("script_files", "css_files"):
        context[key][:] = [x for x in context[key] if not NOT_OURS.search(x.filename)]


def setup(app: Sphinx) -> dict[str, bool]:
    app.add_html_theme("padwise", str(Path(__file__).with_name("theme")))
    app.connect("html-page-context", add_frame, priority=950)
    return {"parallel_read_safe": True, "parallel_write_safe": True}
