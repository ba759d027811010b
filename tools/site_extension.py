"""A Sphinx extension for what the site needs beyond Jupyter Book's settings."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import error_index
import narrow_screens
import site_search
import untranslated
from install_line import install_line
from page_descriptions import add_description
from publishing import ADDRESS, write_notebooks, write_sitemap
from sphinx.application import Sphinx
from sphinx.util import logging

from padwise._check.errors.index import entries
from padwise._reference import error_html
from padwise._workshop.kit import fill_in
from padwise._workshop.slides import slides
from padwise.teaching._assets import has_pictures, page_script, styles

SEARCH = ["search-data.js", "lookup.js", "search.js"]
SCRIPTS = {
    "book/errors": SEARCH,
    "book/index": ["search-later.js"],
    "book/models": ["models.js"],
    "search": SEARCH,
}
INSTALL = re.compile(r"<!-- install(?: ([\w,]*))? -->")  # it may name extras
DEEP_LINK = re.compile(r"\[([^][]+)\]\(errors\.md#([\w.-]+)\)")


def write_assets(app: Sphinx) -> None:
    """Written before the pages, whose links hold a checksum of each file."""
    static = Path(app.outdir) / "_static"
    static.mkdir(parents=True, exist_ok=True)
    (static / "padwise.css").write_text(styles(), "utf-8")
    (static / "padwise.js").write_text(page_script(), "utf-8")
    app.builder.search = False  # Sphinx's own


def write_search_data(app: Sphinx, environment: Any) -> None:
    script = Path(app.outdir) / "_static" / "search-data.js"
    script.write_text(site_search.script(environment), "utf-8")


def more_pages(app: Sphinx) -> Iterator[tuple[str, dict[str, Any], str]]:
    yield "search", {"title": "Search", "body": site_search.SEARCH_PAGE}, "page.html"
    for page in ("genindex", "py-modindex"):  # Sphinx's addresses for a list of names
        link = '<h1>Index</h1><p>See <a href="book/api.html">the API</a>.</p>'
        yield page, {"title": "Index", "body": link}, "page.html"
    for page, context in error_index.pages():
        yield page, context, "page.html"


def outdated_pages(app: Sphinx, *changes: Any) -> list[str]:
    # Sphinx cannot see a change to what these are filled with.
    return ["book/errors", "book/instructor-notes", "book/workshop"]


def fill_page(app: Sphinx, page: str, source: list[str]) -> None:
    source[0] = fill_in(source[0])
    if page in ("book/api", "book/errors"):  # this note is for JupyterLab's readers
        source[0] = re.sub(r"> \*\*The site fills this page in.*", "", source[0])
    if page == "book/errors":
        source[0] = source[0].replace("<!-- entries -->", error_html.outline())
        source[0] = source[0].replace("<!-- search -->", site_search.FINDER)
    if page == "book/index":  # the source is JSON
        box = json.dumps(site_search.PASTE_BOX)[1:-1]
        source[0] = re.sub(r"Another error\? \[.*?\)\.", lambda _: box, source[0])
    # MyST knows only the anchors of headings, and not those of entries.
    source[0] = DEEP_LINK.sub(deep_link, source[0])


def deep_link(link: re.Match[str]) -> str:
    text, anchor = link.groups()
    is_entry = anchor in entries()
    address = f"errors/{anchor}.html" if is_entry else f"errors.html#{anchor}"
    return f"<a href='{address}'>{text}</a>"


def edit_page(app: Sphinx, page: str, template: str, context: Any, tree: Any) -> None:
    for script in SCRIPTS.get(page, []):
        app.add_js_file(script, loading_method="defer")
    if has_pictures(context["body"]):
        app.add_css_file("padwise.css", priority=900)  # after the theme's
        app.add_js_file("padwise.js", loading_method="defer")
    body = INSTALL.sub(lambda mark: install_line(mark[1] or ""), context["body"])
    context["body"] = narrow_screens.mark(body)


def write_extras(app: Sphinx, error: Exception | None) -> None:
    if error:
        return
    site = Path(app.outdir)
    (site / "book" / "slides.html").write_text(slides(), "utf-8")
    for page in site.glob("book/**/*.html"):
        page.write_text(untranslated.mark(page.read_text("utf-8")), "utf-8")
    if ADDRESS:  # a chapter's download link serves these too
        write_notebooks(site / "_sources" / "book", ADDRESS, ADDRESS.source)
        write_sitemap(site, ADDRESS)
    else:
        logging.getLogger(__name__).info(
            "No GitHub address was found, so the sitemap and the Colab, source and "
            "edit links are left out. Set PADWISE_REPOSITORY=OWNER/NAME to add them."
        )


def setup(app: Sphinx) -> dict[str, bool]:
    app.setup_extension("page_frame")
    app.setup_extension("run_it")
    app.setup_extension("api_pages")
    app.setup_extension("page_exercises")
    app.connect("builder-inited", write_assets)
    app.connect("env-get-outdated", outdated_pages)
    app.connect("env-updated", write_search_data)
    app.connect("html-collect-pages", more_pages)
    app.connect("source-read", fill_page)
    app.connect("html-page-context", edit_page, priority=900)
    app.connect("html-page-context", add_description)
    app.connect("build-finished", write_extras)
    return {"parallel_read_safe": True, "parallel_write_safe": True}
