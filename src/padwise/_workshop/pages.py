"""The notebooks and slides of a workshop folder, with links that JupyterLab follows.

A Markdown page becomes a notebook in `reference/`, since JupyterLab opens Markdown as
source. Each section, error and API object is a cell. The last two hold the site's HTML.
"""

import json
import posixpath
import re
from functools import cache, partial
from typing import Any
from urllib.parse import quote

from padwise._check.errors.index import entries
from padwise._reference import api_html, copies, error_html
from padwise._reference.api_objects import listed
from padwise._reference.copies import BOOK, PACKAGE_LINK, site_anchor
from padwise._workshop.kit import fill_in
from padwise._workshop.slides import slides

Cell = dict[str, Any]
_SITE_ONLY = re.compile(r"> \*\*The site fills[^\n]*\n+")
_KERNEL = {"display_name": "Python 3", "language": "python", "name": "python3"}
_SEARCH = """\
import padwise

message = r'''
my result changes with batch size
'''
print(padwise.explain(message) or 'See "If nothing matches", at the end.')"""
_BOARD = """\
# Run this when your instructor checks in, and turn your screen to the room.
from padwise.teaching.exercises import board

board()"""


@cache
def todays_files() -> dict[str, str]:
    """The text of each, by its place in the folder."""
    files = {
        path.name: copies.clean_copy(path, partial(_address, path.name))
        for path in copies.notebooks()
    }
    for path in sorted(BOOK.glob("*.md")):
        files[_place(path.name)] = _notebook(_reference_cells(path.name))
    for link, path in copies.linked_sources().items():
        files[_place(link)] = path.read_text("utf-8")
    files["board.ipynb"] = _notebook([_code("board", _BOARD)])
    return files | {"slides.html": slides()}


def _place(page: str) -> str:
    """Where a page of book/, or a source file that it links to, is in the folder."""
    name = posixpath.basename(page)
    if page.startswith(PACKAGE_LINK):
        return f"source/{name}"
    if page.endswith(".md"):
        return f"reference/{name.removesuffix('.md')}.ipynb"
    return name


def _address(start: str, page: str, anchor: str) -> str:
    """What a link in the book's page `start` becomes in the folder."""
    page = page or start
    here = posixpath.dirname(_place(start))
    path = posixpath.relpath(f"/{_place(page)}", f"/{here}")
    if anchor and page.endswith(".md"):
        return f"{path}#cell-id={_cell_id(anchor)}"
    if anchor and page.endswith(".ipynb"):
        return f"{path}#{_headings(page)[anchor[1:]]}"
    return path + anchor


@cache
def _headings(chapter: str) -> dict[str, str]:
    """JupyterLab's anchor for each of the site's."""
    return {
        site_anchor(text): quote(text.replace("`", "").replace(" ", "-"), safe=":,?'")
        for text in re.findall(r"(?m)^#+ (.+)", copies.prose(chapter))
    }


def _reference_cells(page: str) -> list[Cell]:
    text = fill_in(_SITE_ONLY.sub("", copies.prose(page)))
    text = re.sub(r'<a href="(.+?)">(.+?)</a>', r"[\2](\1)", text)
    text = text.replace("<!-- entries -->", _from_site(page, error_html.outline()))
    cells = []
    for section in re.split(r"\n(?=## )", text):
        section = copies.relink(section, partial(_address, page))
        cells.append(_markdown(section.partition("\n")[0], section))
        if "<!-- search -->" in section:
            cells.append(_code("search", _SEARCH))
    if page == "api.md":
        pages = {item.name: api_html.object_page(item) for item in listed(text)}
    elif page == "errors.md":
        pages = {key: error_html.entry_page(x) for key, x in entries().items()}
    else:
        pages = {}
    for name, html in pages.items():
        one_block = html.replace("\n", "&#10;")  # or an empty line would end the HTML
        smaller = re.sub(r"(</?h)([12])", lambda h: f"{h[1]}{int(h[2]) + 2}", one_block)
        cells.append(_markdown(name, _from_site(page, smaller)))
    return cells


def _from_site(page: str, html: str) -> str:
    """The site has a page for each error and object, where the folder has a cell."""
    html = re.sub(r'<a href="#[^"]*">(.*?)</a>', r"\1", html)  # a place within one cell
    html = html.replace(" Not your case?", "")

    def link(match: re.Match[str]) -> str:
        up, name, anchor = match.groups("")
        if name.startswith("source-of-"):
            target, anchor = f"{PACKAGE_LINK}{name.removeprefix('source-of-')}.py", ""
        elif not up:
            target, anchor = page, posixpath.basename(name)
        else:
            (path,) = BOOK.glob(f"{name}.*")
            target = path.name
        return f'href="{_address(page, target, anchor)}"'

    return re.sub(r'href="(\.\./)?([\w./-]+)\.html(#[^"]*)?"', link, html)


def _notebook(cells: list[Cell]) -> str:
    metadata = {"kernelspec": _KERNEL}
    notebook = {
        "cells": cells,
        "metadata": metadata,
        "nbformat": 4,
        "nbformat_minor": 5,
    }
    return json.dumps(notebook, indent=1, ensure_ascii=False) + "\n"


def _markdown(name: str, text: str) -> Cell:
    cell = {"cell_type": "markdown", "id": _cell_id(name), "source": text.strip()}
    return cell | {"metadata": {}}


def _code(name: str, text: str) -> Cell:
    code: Cell = {"cell_type": "code", "outputs": [], "execution_count": None}
    return _markdown(name, text) | code


def _cell_id(name: str) -> str:
    return "-".join(re.findall(r"\w+", name.lower(), flags=re.ASCII))[:64]
