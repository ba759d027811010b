"""The stored notebooks, and the tools that keep them honest. nbval runs them."""

import re
import symtable
from pathlib import Path

import nbformat
import pytest
import refresh
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook

BOOK = Path(__file__).parents[2] / "book"
NOTEBOOKS = sorted(BOOK.glob("*.ipynb"))


@pytest.fixture(params=NOTEBOOKS, ids=lambda path: path.stem)
def notebook(request):
    return nbformat.read(request.param, as_version=4)


def test_every_cell_was_run_in_order(notebook):
    """nbval never compares a cell that has no execution count."""
    counts = [c.execution_count for c in notebook.cells if c.cell_type == "code"]
    assert counts == list(range(1, len(counts) + 1))


def test_no_cell_escapes_nbval(notebook):
    assert "nbval" not in nbformat.writes(notebook).lower()


def test_outputs_are_clean(notebook):
    assert refresh.noise(notebook) == []
    assert "widgets" not in notebook.metadata


def test_the_set_up_cell_is_a_copy_of_its_one_source(notebook):
    (cell,) = filter(refresh.is_set_up, notebook.cells)
    assert cell.source == refresh.set_up_source(cell.source), "run `make refresh`"
    assert cell.source.startswith(
        refresh.SET_UP_CODE.read_text("utf-8").split("needs")[0]
    )
    assert cell.metadata.tags == ["hide-cell"] and cell.metadata.cellView == "form"


def test_it_opens_on_a_picture(notebook):
    title, set_up, picture = notebook.cells[:3]
    assert "\n##" not in title.source and refresh.is_set_up(set_up)
    assert picture.metadata.tags == ["remove-input"]
    assert "pw-figure" in picture.outputs[-1].data["text/html"]


def test_a_fold_says_what_it_holds_and_hides_no_step(notebook):
    """No cell that a reader sees may need a name that only a hidden cell makes."""
    hidden, shown = set(), set()
    for cell in notebook.cells:
        if cell.cell_type != "code":
            continue
        tags = cell.metadata.get("tags", [])
        made, used = names_in(cell.source)
        if "hide-input" in tags:
            label = cell.metadata.mystnb.code_prompt_show
            assert re.match("(Drawing|Check|Check and drawing): .{10}", label)
        if {"hide-input", "remove-input"} & set(tags):
            hidden |= made
        else:
            shown |= made
            steps = {name for name in used & hidden - shown if "draw" not in name}
            assert steps == set(), cell.source


def names_in(source):
    """The global names that this code makes, and those that it uses."""
    made, used = set(), set()
    tables = [symtable.symtable(source, "cell", "exec")]
    for table in tables:
        tables += table.get_children()
        for name in filter(symtable.Symbol.is_global, table.get_symbols()):
            is_made = name.is_assigned() or name.is_imported()
            (made if is_made else used).add(name.get_name())
    return made, used


def test_the_metadata_follows_from_the_code(notebook):
    assert notebook.metadata == refresh.metadata(notebook), "run `make refresh`"


@pytest.mark.parametrize(
    ("cell", "accelerator"),
    [
        (new_code_cell("model = Model().to(device)"), "GPU"),
        (new_code_cell("x.to(device, non_blocking=True)"), "GPU"),
        (new_code_cell("Trainer(model).train()"), "GPU"),
        (new_code_cell("model.fit(train)"), "GPU"),
        (new_code_cell("device = setup()"), None),
        (new_markdown_cell("Call `model.to(device)`."), None),
    ],
)
def test_refresh_asks_for_a_gpu_only_where_the_code_uses_one(cell, accelerator):
    for before in ({}, refresh.GPU_METADATA):
        notebook = new_notebook(cells=[cell], metadata=before)
        refresh.tidy(notebook)
        assert notebook.metadata.get("accelerator") == accelerator


def test_trainers_use_the_device_that_the_set_up_chose(notebook):
    """Left to choose, they take a Mac's GPU."""
    for cell in notebook.cells:
        if cell.cell_type == "code" and "L.Trainer(" in cell.source:
            assert "accelerator=device.type" in cell.source
        if cell.cell_type == "code" and ".train().global_step" in cell.source:
            assert re.search(r'use_cpu(=|": )device.type == "cpu"', cell.source)


def test_a_new_chapter_writes_only_its_needs_and_imports():
    own = "from padwise.teaching import setup\n\ndevice = setup()"
    source = refresh.set_up_source(f'# @title Set-up\nneeds = ["keras"]\n{own}')
    shared = refresh.SET_UP_CODE.read_text("utf-8")
    assert source == shared.replace("needs = []", 'needs = ["keras"]') + f"\n{own}"


def test_every_plot_has_alt_text(notebook):
    for cell in notebook.cells:
        if any("image/png" in o.get("data", {}) for o in cell.get("outputs", [])):
            assert len(cell.metadata.mystnb.image.alt) > 40


def test_refresh_restores_the_set_up_cell_and_changes_nothing_else(tmp_path):
    stored = (BOOK / "index.ipynb").read_text("utf-8")
    assert "import tempfile" in stored
    path = tmp_path / "index.ipynb"
    path.write_text(stored.replace("import tempfile", "import os"), "utf-8")
    assert refresh.refresh(path) == []
    assert path.read_bytes() == (BOOK / "index.ipynb").read_bytes()


def test_refresh_refuses_noisy_output(tmp_path):
    path = tmp_path / "noisy.ipynb"
    cell = nbformat.v4.new_code_cell("import warnings; warnings.warn('x')")
    nbformat.write(nbformat.v4.new_notebook(cells=[cell]), path)
    before = path.read_bytes()
    assert any("a warning" in complaint for complaint in refresh.refresh(path))
    assert path.read_bytes() == before
