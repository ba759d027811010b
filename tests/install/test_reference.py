"""The workshop folder's reference pages match the site, and every link works."""

import inspect
import re

import nbformat
from bs4 import BeautifulSoup
from links import dead_links, read
from markdown_it import MarkdownIt

import padwise
from padwise._check.errors.index import entries
from padwise._reference.api_objects import api_objects


def cells(folder, page):
    notebook = nbformat.read(folder / "reference" / f"{page}.ipynb", as_version=4)
    nbformat.validate(notebook)
    return {cell.id: cell.source for cell in notebook.cells}


def test_every_link_leads_somewhere(folder):
    assert dead_links(folder) == []

    index = folder / "reference" / "errors.ipynb"
    text = index.read_text("utf-8")
    index.write_text(text.replace('"id": "pickle"', '"id": "gone"'), "utf-8")
    assert "errors.ipynb: errors.ipynb#cell-id=pickle" in dead_links(folder)


def test_no_chapter_loses_a_link(folder, root):
    for original in (root / "book").glob("*.ipynb"):
        links, _ = read(folder / original.name)
        assert len(links) == len(read(original)[0])
        assert "reference/errors.ipynb" in links
    source = (folder / "source" / "pad.py").read_text("utf-8")
    assert inspect.getsource(padwise.pad) in source


def test_a_link_to_a_chapters_heading_has_jupyterlabs_anchor(folder):
    table = "12-measure-it.ipynb#Which-should-I-use?"
    assert table in read(folder / "10-bucketing.ipynb")[0]
    assert f"../{table}" in read(folder / "reference" / "cheat-sheet.ipynb")[0]


def test_the_index_has_every_entry_and_its_search_runs(folder, capsys):
    index = cells(folder, "errors")
    for key, entry in entries().items():
        assert f'#cell-id={key}"' in "".join(index.values())
        shown = BeautifulSoup(MarkdownIt().render(index[key]), "html.parser")
        assert [x.text.strip() for x in shown("pre")] == [c.code for c in entry.causes]
    exec(index["search"], {})
    title = padwise.explain("my result changes with batch size").title
    assert title in capsys.readouterr().out


def test_the_cheat_sheet_has_every_snippet(folder, root):
    code = re.compile(r"```python.*?```", re.S)
    snippets = code.findall((root / "book" / "cheat-sheet.md").read_text("utf-8"))
    copied = code.findall("\n".join(cells(folder, "cheat-sheet").values()))
    assert copied == snippets != []


def test_the_api_has_a_cell_for_each_page_of_the_site(folder):
    found = cells(folder, "api")
    assert not any("site fills" in text for text in found.values())
    for item in api_objects():
        source = found[item.name.lower().replace(".", "-")]
        shown = BeautifulSoup(MarkdownIt().render(source), "html.parser")
        assert shown.h3.text == item.short_name
        assert item.examples[0] in shown.pre.text
