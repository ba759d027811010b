"""A Sphinx extension for what the site needs beyond Jupyter Book's settings."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import error_index
import site_search
import untranslated
from icons import drop_unused_icons
from page_descriptions import add_description
from publishing import find_address, write_notebooks, write_sitemap
from sphinx.application import Sphinx
from sphinx.util import logging

from padwise._check.errors.index import entries
from padwise._workshop.slides import slides
from padwise.teaching._assets import has_pictures, page_script, styles

ADDRESS = find_address(Path(__file__).parent.parent)
SEARCH = ["search-data.js", "lookup.js", "search.js"]
SCRIPTS = {"book/errors": SEARCH, "book/models": ["models.js"], "search": SEARCH}
# Jupyter Book always adds sphinx-thebe, which throws an error on every page, and
# sphinx-design, whose directives a notebook cannot show. Sphinx's highlighting is for
# its own search, and would clear the text that ours keeps for Back.
UNUSED = re.compile("thebe|sphinx-design|sphinx_highlight", re.IGNORECASE)
DEEP_LINK = re.compile(r"\[([^][]+)\]\(errors\.md#([\w.-]+)\)")
USES_PADWISE = re.compile(r"\b(import|from) padwise|padwise\.\w")


def add_source_links(app: Sphinx, config: Any) -> None:
    if ADDRESS:
        config.html_theme_options.update(
            repository_url=ADDRESS.url,
            repository_branch=ADDRESS.branch,
            use_repository_button=True,
            use_source_button=True,
            use_edit_page_button=True,
        )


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
    for page, context in error_index.pages():
        yield page, context, "page.html"


def outdated_pages(app: Sphinx, *changes: Any) -> list[str]:
    return ["book/errors"]  # Sphinx cannot see a change to its entries


def fill_page(app: Sphinx, page: str, source: list[str]) -> None:
    if page in ("book/api", "book/errors"):  # this note is for JupyterLab's readers
        source[0] = re.sub(r"> \*\*The site fills this page in.*", "", source[0])
    if page == "book/errors":
        source[0] = source[0].replace("<!-- entries -->", error_index.outline())
        source[0] = source[0].replace("<!-- search -->", site_search.FINDER)
    # MyST knows only the anchors of headings, and not those of entries.
    source[0] = DEEP_LINK.sub(deep_link, source[0])


def deep_link(link: re.Match[str]) -> str:
    text, anchor = link.groups()
    is_entry = anchor in entries()
    address = f"errors/{anchor}.html" if is_entry else f"errors.html#{anchor}"
    return f"<a href='{address}'>{text}</a>"


def edit_page(app: Sphinx, page: str, template: str, context: Any, tree: Any) -> None:
    for key in ("script_files", "css_files"):
        context[key][:] = [
            item
            for item in context[key]
            if not UNUSED.search(f"{item.filename} {item.attributes}")
        ]
    for script in SCRIPTS.get(page, []):
        app.add_js_file(script, loading_method="defer")
    text = re.sub(r"<[^>]*>", "", context.get("body", ""))
    if USES_PADWISE.search(text) and not page.startswith("book/api"):
        context["body"] = context["body"].replace("</h1>", f"</h1>{install_line()}", 1)
    if has_pictures(context.get("body", "")):
        app.add_css_file("padwise.css", priority=900)  # after the theme's
        app.add_js_file("padwise.js")
    if ADDRESS and context.get("page_source_suffix") == ".ipynb":
        link = ADDRESS.link(f"{Path(page).name}.ipynb")
        button = f'<p><a class="colab-button" href="{link}">Open in Colab</a></p>'
        context["body"] = context["body"].replace("</h1>", f"</h1>{button}", 1)


def install_line() -> str:
    if ADDRESS:
        how = f"<code>pip install git+{ADDRESS.url}</code>"
    else:
        how = "run <code>pip install .</code> in your copy of the project"
    return f'<p class="install-line">To install padwise: {how}</p>'


def write_extras(app: Sphinx, error: Exception | None) -> None:
    if error:
        return
    site = Path(app.outdir)
    (site / "book" / "slides.html").write_text(slides(), "utf-8")
    for page in site.glob("book/**/*.html"):
        page.write_text(untranslated.mark(page.read_text("utf-8")), "utf-8")
    drop_unused_icons(site)
    if ADDRESS:  # the page's download button serves these too
        write_notebooks(site / "_sources" / "book", ADDRESS, ADDRESS.source)
        write_sitemap(site, ADDRESS)
    else:
        logging.getLogger(__name__).info(
            "No GitHub address was found, so the sitemap and the Colab, source and "
            "edit links are left out. Set PADWISE_REPOSITORY=OWNER/NAME to add them."
        )


def setup(app: Sphinx) -> dict[str, bool]:
    app.setup_extension("api_pages")
    app.setup_extension("page_exercises")
    app.connect("config-inited", add_source_links, priority=100)
    app.connect("builder-inited", write_assets)
    app.connect("env-get-outdated", outdated_pages)
    app.connect("env-updated", write_search_data)
    app.connect("html-collect-pages", more_pages)
    app.connect("source-read", fill_page)
    app.connect("html-page-context", edit_page, priority=900)
    app.connect("html-page-context", add_description)
    app.connect("build-finished", write_extras)
    return {"parallel_read_safe": True, "parallel_write_safe": True}
