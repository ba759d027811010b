"""A workshop folder of format version 1, and its notebooks, open with today's package.

`workshop.zip` holds the notebooks that `padwise workshop` wrote, and the names of the
model files. It is an archive so that no search and replace can update it.
"""

import ast
import inspect
import shutil
from pathlib import Path

import nbformat
import pytest
from chapter_plugin import code_cells
from nbclient import NotebookClient

STORED = Path(__file__).with_name("workshop-format-1")
QUICK_CHAPTERS = ("index", "09")  # they load no model
FINDS_THE_MODELS = """
import pathlib
from padwise.teaching import DECODER, ENCODER, MULTILINGUAL
for model in (DECODER, ENCODER, MULTILINGUAL):
    assert pathlib.Path(model).parent.samefile("models"), model
"""


@pytest.fixture(scope="module")
def folder(laptop, tmp_path_factory):
    """The old workshop folder, with just the model files that it had."""
    folder = tmp_path_factory.mktemp("old workshop")
    shutil.unpack_archive(STORED / "workshop.zip", folder)
    for name in (folder / "models.txt").read_text().splitlines():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).symlink_to(laptop.workshop / name)
    return folder


@pytest.fixture(scope="module")
def chapters(folder):
    paths = sorted(folder.glob("*.ipynb"))
    assert len(paths) == 13
    return {path.stem: code_cells(nbformat.read(path, as_version=4)) for path in paths}


def test_the_old_workshop_runs_offline(laptop, folder, chapters, tmp_path):
    """The quick chapters whole. Of the others, the set-up cell and the quiz."""
    cells = [
        cell
        for name, chapter in chapters.items()
        for cell in chapter
        if name.startswith(QUICK_CHAPTERS)
        or cell.source.startswith(("# @title Set-up", "Quiz("))
    ]
    notebook = nbformat.v4.new_notebook()
    notebook.cells = [*cells, nbformat.v4.new_code_cell(FINDS_THE_MODELS)]
    client = NotebookClient(notebook, resources={"metadata": {"path": folder}})
    client.execute(env=laptop.environment(tmp_path))
    assert not (tmp_path / "requests").exists()


def test_every_import_and_call_in_the_old_chapters_still_fits(chapters):
    pytest.importorskip("tensorflow")
    calls = 0
    for chapter in chapters.values():
        code = "\n".join(c.source for c in chapter if not c.source.startswith("%%"))
        nodes, ours = list(ast.walk(ast.parse(code))), {}
        for node in nodes:
            if isinstance(node, ast.ImportFrom) and node.module.startswith("padwise"):
                exec(ast.unparse(node), ours)
        for node in nodes:
            match node:
                case ast.Call(func=ast.Name(id=name)) if name in ours:
                    keywords = {word.arg: ... for word in node.keywords if word.arg}
                    inspect.signature(ours[name]).bind_partial(*node.args, **keywords)
                    calls += 1
    assert calls > 100
