"""A Sphinx extension: keep each page free of scripts that it does not need."""

from typing import Any

from sphinx.application import Sphinx


def drop_thebe(app: Sphinx, page: str, template: str, context: Any, tree: Any) -> None:
    """Jupyter Book always adds sphinx-thebe, which throws an error on every page."""
    for key in ("script_files", "css_files"):
        context[key][:] = [
            item
            for item in context[key]
            if "thebe" not in f"{item.filename} {item.attributes}".lower()
        ]


def setup(app: Sphinx) -> dict[str, bool]:
    app.connect("html-page-context", drop_thebe, priority=900)
    return {"parallel_read_safe": True, "parallel_write_safe": True}
