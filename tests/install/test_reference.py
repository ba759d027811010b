"""The workshop folder's reference pages match the site, and every link works."""

import ast
import inspect
import pkgutil
import re
from functools import cached_property

import nbformat
import pytest
from links import dead_links, read

import padwise
from padwise._check.errors.index import entries


def cells(folder, page):
    notebook = nbformat.read(folder / "reference" / f"{page}.ipynb", as_version=4)
    nbformat.validate(notebook)
    return {cell.id: cell.source for cell in notebook.cells}


def words(text):
    return re.findall(r"[^\W_]+", text)


def test_every_link_leads_somewhere(folder):
    assert dead_links(folder) == []

    index = folder / "reference" / "errors.ipynb"
    index.write_text(
        index.read_text("utf-8").replace('"id": "all-', '"id": "'), "utf-8"
    )
    (folder / "source" / "pad.py").unlink()
    assert set(dead_links(folder)) == {
        "errors.ipynb: errors.ipynb#cell-id=all-entries",
        "02-zero-pad-collate.ipynb: source/pad.py",
    }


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
        assert f"#cell-id={key})" in index["all-entries"]
        assert re.search(rf"\(\.\./{entry.chapter:02}-[\w-]+\.ipynb#", index[key])
        for cause in entry.causes:
            assert cause.code in index[key]
            assert cause.fix in index[key].replace("\\_", "_")
    exec(index["search"], {})
    title = padwise.explain("my result changes with batch size").title
    assert title in capsys.readouterr().out


def test_the_cheat_sheet_has_every_snippet(folder, root):
    code = re.compile(r"```python.*?```", re.S)
    snippets = code.findall((root / "book" / "cheat-sheet.md").read_text("utf-8"))
    copied = code.findall("\n".join(cells(folder, "cheat-sheet").values()))
    assert copied == snippets != []


def test_the_api_has_each_real_signature_and_docstring(folder):
    pytest.importorskip("tensorflow")
    sections = cells(folder, "api").values()
    assert not any(re.search("eval-rst|site fills", text) for text in sections)
    found = dict(
        re.findall(r"\A### `(.*?)`\n(.*)", t, flags=re.S)[0]
        for t in sections
        if t.startswith("### ")
    )
    assert {f"padwise.{name}" for name in padwise.__all__} <= set(found)
    assert "padwise.integrations.tfdata.padded_batches" in found
    for name, text in found.items():
        real = pkgutil.resolve_name(name)
        signature = re.match(r"\n```python\n(\w+\(.*?\))\n```", text, flags=re.S)
        prose = text[signature.end() if signature else 0 :].replace("```python", "")
        assert words(prose) == words(real.__doc__)
        if not (isinstance(real, cached_property) or name == "padwise.Padded"):
            tree = ast.parse(f"def {signature[1]}: pass")
            shown = {node.arg for node in ast.walk(tree) if isinstance(node, ast.arg)}
            assert shown == set(inspect.signature(real).parameters) - {"self"}
