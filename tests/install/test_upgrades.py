"""`padwise workshop` on a folder from each release, and from a later one."""

import json
import shutil
from pathlib import Path

import nbformat
import pytest
from links import dead_links

from padwise._workshop import checks, update
from padwise._workshop.folder import Problem
from padwise._workshop.pages import todays_files

STORED = Path(__file__).with_name("workshop-format-1")
MASKS = "07-masks.ipynb"


def as_jupyterlab_saves_it(path, edit=""):
    """After a run: with outputs, a kernel's metadata and an empty cell at the end."""
    notebook = nbformat.read(path, as_version=4)
    notebook.metadata.language_info = {"name": "python", "version": "3.13.1"}
    code = next(cell for cell in notebook.cells if cell.cell_type == "code")
    code.outputs = [nbformat.v4.new_output("stream", text="Device: cpu\n")]
    notebook.cells.append(nbformat.v4.new_code_cell(edit))
    path.write_text(nbformat.writes(notebook), "utf-8", newline="\r\n")
    return path.read_bytes()


@pytest.mark.parametrize("release", ["workshop.zip", "second-release.zip"])
def test_a_released_folder_gets_todays_files_and_keeps_each_edit(
    release, folder, padwise, advised
):
    old = Path("old")
    shutil.unpack_archive(STORED / release, old)
    (folder / "models").rename(old / "models")
    as_jupyterlab_saves_it(old / "01-stack-error.ipynb")
    work = as_jupyterlab_saves_it(old / MASKS, edit="mine = 1")
    (old / "my_collators.py").write_text("mine")

    with pytest.raises(Problem, match="from an earlier version: 01-") as problem:
        checks.notebooks(old)
    code, printed = padwise(*advised(problem.value.fix)[0])

    assert code == 0 and printed.count("Kept") == 1
    assert f"Kept your {MASKS}. Today's is beside it: 07-masks-new.ipynb" in printed
    assert (old / MASKS).read_bytes() == work
    assert (old / "my_collators.py").read_text() == "mine"
    for name, text in todays_files().items():
        place = "07-masks-new.ipynb" if name == MASKS else name
        assert (old / place).read_text("utf-8") == text
    assert [link for link in dead_links(old) if MASKS not in link] == []
    assert checks.notebooks(old) and update.update(old) == []


def test_work_on_todays_chapter_gets_a_copy_only_when_the_book_changes(
    folder, monkeypatch
):
    def next_release(word):
        files = {k: v.replace("batch", word) for k, v in todays_files().items()}
        monkeypatch.setattr(update, "todays_files", lambda: files)
        return {change.name: change.place for change in update.update(folder)}

    work = as_jupyterlab_saves_it(folder / MASKS, edit="mine = 1")
    assert update.update(folder) == []

    for word in ("second", "third"):
        places = next_release(word)
        assert places[MASKS] == "07-masks-new.ipynb"
        assert places["index.ipynb"] == "index.ipynb"
    more_work = as_jupyterlab_saves_it(folder / places[MASKS], edit="mine = 2")
    assert next_release("fourth")[MASKS] == "07-masks-new-new.ipynb"
    assert (folder / MASKS).read_bytes() == work
    assert (folder / "07-masks-new.ipynb").read_bytes() == more_work


@pytest.mark.parametrize("name", ["index.ipynb", "slides.html", "source/pad.py"])
def test_a_file_that_was_cut_short_is_kept_beside_a_whole_one(name, folder):
    (folder / name).write_bytes(cut := (folder / name).read_bytes()[:100])
    with pytest.raises(Problem, match=name):
        checks.notebooks(folder)
    (change,) = update.update(folder)
    assert (folder / name).read_bytes() == cut and "-new." in change.place


@pytest.mark.parametrize("manifest", ["", "[]", '{"version": 3, "files": 4}'])
def test_a_damaged_manifest_costs_no_work(manifest, folder):
    work = as_jupyterlab_saves_it(folder / MASKS, edit="mine = 1")
    (folder / "padwise.json").write_text(manifest)
    assert [change.place for change in update.update(folder)] == ["07-masks-new.ipynb"]
    assert (folder / MASKS).read_bytes() == work


def test_an_older_package_leaves_the_folder_alone_and_says_so(folder, padwise, advised):
    manifest = json.loads((folder / "padwise.json").read_text())
    (folder / "padwise.json").write_text(json.dumps(manifest | {"version": "0.10.0"}))
    (folder / MASKS).unlink()
    with pytest.raises(Problem, match="needs padwise 0.10.0"):
        checks.notebooks(folder)
    code, printed = padwise("workshop", folder)
    assert code == 1 and "--upgrade" in advised(printed)[0]
    assert not (folder / MASKS).exists()


def test_a_notebook_tells_a_released_package_that_it_is_too_old(folder, monkeypatch):
    set_up = nbformat.read(folder / MASKS, as_version=4).cells[1].source
    monkeypatch.setattr("importlib.metadata.version", lambda name: "0.1.0")
    with pytest.raises(AssertionError, match="0.1.0 is too old.*--upgrade"):
        exec(set_up, {})
