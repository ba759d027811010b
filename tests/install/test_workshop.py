"""`padwise workshop`: what it writes, what it keeps, and what it says is wrong."""

import os
import re
import shutil
import socket
import subprocess
import sys
from pathlib import Path

import nbformat
import pytest
from links import dead_links

from padwise._workshop.folder import chapters
from padwise._workshop.model_files import damaged_files
from padwise.teaching._models import FILES, missing_files, model_folder

OLD_WORKSHOP = Path(__file__).with_name("workshop-format-1") / "workshop.zip"
BERT = "models/bert_uncased_L-2_H-128_A-2"


@pytest.fixture
def no_hub(tmp_path):
    """Settings for a hub that refuses connections, and an empty cache."""
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"http://127.0.0.1:{closed.getsockname()[1]}"
        yield {"HF_ENDPOINT": address, "HF_HOME": str(tmp_path / "empty")}


@pytest.fixture
def offline(monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)


def stamps(folder):
    stats = {path: path.lstat() for path in folder.rglob("*") if path.is_file()}
    return {path: (s.st_ino, s.st_size, s.st_mtime_ns) for path, s in stats.items()}


def test_the_folder_has_no_outputs_and_only_the_model_files_that_load(laptop):
    models = laptop.workshop / "models"
    found = {model.name: set(os.listdir(model)) for model in models.iterdir()}
    assert found == {name.split("/")[1]: set(files) for name, files in FILES.items()}
    assert not any(path.is_symlink() for path in models.rglob("*"))
    for name in chapters():
        cells = nbformat.read(laptop.workshop / name, as_version=4).cells
        assert not any(cell.get("outputs") for cell in cells)


def test_a_rerun_keeps_edits_and_finishes_the_job(folder, padwise, rewrite):
    edited, lost = sorted(folder.glob("*.ipynb"))[:2]
    edited.write_text(edited.read_text("utf-8").replace("batch", "mine"), "utf-8")
    edit = edited.read_bytes()
    cut, absent = folder / BERT / "vocab.txt", folder / BERT / "config.json"
    whole = {path: path.read_bytes() for path in (cut, absent, lost)}
    rewrite(cut, whole[cut][:100_000])
    lost.unlink()
    absent.unlink()

    code, printed = padwise("workshop", folder)
    assert code == 0 and "vocab.txt is damaged" in printed and "all here" not in printed
    size = len(whole[cut]) / 1e6
    assert re.search(rf"Models: {size:.1f} MB to download.*\n  1/", printed)
    assert edited.read_bytes() == edit
    assert {path: path.read_bytes() for path in whole} == whole
    assert len(os.listdir(folder / BERT)) == 3


def test_a_model_file_that_is_cut_anywhere_is_damaged(folder):
    """One file of each kind."""
    bert, gpt2, *_ = FILES
    for name, files in [(bert, FILES[bert]), (gpt2, ["merges.txt"])]:
        assert damaged_files(folder, name) == []
        for file in files:
            path = model_folder(folder, name) / file
            size, original = path.stat().st_size, path.readlink()
            path.unlink()
            shutil.copyfile(original, path)
            for length in (size - 3, size // 2, 5, 0):
                os.truncate(path, length)
                assert damaged_files(folder, name) == [file], length
            path.write_text("<html>Log in to this wifi</html>\n")
            assert damaged_files(folder, name) == [file]
            path.unlink()
            path.symlink_to(original)


def test_an_old_folder_gains_the_reference_and_keeps_all_else(folder, padwise):
    old = Path("old")
    shutil.unpack_archive(OLD_WORKSHOP, old)
    for name in (old / "models.txt").read_text().splitlines():
        (old / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).rename(old / name)
    code, printed = padwise("doctor", old, "--timeout", "600")
    assert code == 0 and "note  reference" in printed, printed
    assert "all 13 are in" in printed and "all 3 load" in printed
    for name in ("slides.html", "my_collators.py", "errors.md"):
        (old / name).write_text("mine")
    before = stamps(old)

    code, printed = padwise("workshop", old)
    assert code == 0 and "1/3 HuggingFaceTB" in printed
    assert not any(missing_files(old, name) for name in FILES)
    assert before.items() < stamps(old).items()
    assert dead_links(old) == []
    assert "the folder `reference`" in printed and "rename yours" in printed
    for name in re.findall(r"[\w-]+\.ipynb", printed):
        assert (old / "reference" / name).exists()

    (old / "07-masks.ipynb").rename(old / "mine.ipynb")
    padwise("workshop", old)
    assert "(reference/errors.ipynb)" in (old / "07-masks.ipynb").read_text("utf-8")
    assert "rename yours" not in padwise("workshop", folder)[1]


def test_a_notebook_that_cannot_be_opened_is_kept_and_named(folder, padwise, advised):
    (folder / "index.ipynb").write_text("my work")
    _, printed = padwise("workshop", folder)
    assert "cannot open: index.ipynb" in printed and "Ready" not in printed
    (folder / "index.ipynb").rename(folder / "mine")
    assert "Ready" in padwise(*advised(printed)[0])[1]
    assert (folder / "mine").read_text() == "my work"


@pytest.mark.parametrize("path", ["my-workshop", "my-workshop/inside"])
def test_a_file_is_not_a_folder(path, folder, padwise, advised):
    Path("my-workshop").write_text("notes")
    code, printed = padwise("workshop", path)
    assert code == 1 and "my-workshop is a file, not a folder" in printed
    workshop, doctor = advised(printed)
    assert workshop[1] == doctor[1] == "my-workshop-2"
    shutil.copytree(folder / "models", "my-workshop-2/models", symlinks=True)
    assert padwise(*workshop)[0] == 0


def test_a_file_in_the_place_of_a_subfolder_is_kept(folder, padwise, advised):
    shutil.rmtree(folder / "reference")
    (folder / "reference").write_text("mine")
    code, printed = padwise("workshop", folder)
    assert code == 1 and "reference is a file" in printed and "Rename it" in printed
    (folder / "reference").rename(folder / "mine")
    assert padwise(*advised(printed)[0])[0] == 0


def test_with_no_network_a_copy_of_the_models_is_enough(
    folder, no_hub, padwise, advised
):
    """Through the real command, whose output cannot hold the folder's letters."""
    command = [sys.executable, "-m", "padwise", "workshop", "./-新 é"]
    variables = {**os.environ, **no_hub, "PYTHONIOENCODING": "ascii"}
    run = subprocess.run(command, env=variables, capture_output=True, text=True)
    assert run.returncode == 1 and Path("-新 é/index.ipynb").exists()
    assert run.stderr.startswith("padwise: could not download google/")
    assert "copy the folder `models`" in run.stderr and "Traceback" not in run.stderr

    shutil.copytree(folder / "models", "-新 é/models", symlinks=True)
    (again,) = advised(run.stderr.encode().decode("unicode_escape"))
    assert padwise(*again)[0] == 0


def test_a_hub_that_is_set_to_offline_is_named(folder, padwise, rewrite, offline):
    rewrite(folder / BERT / "model.safetensors", b"cut short")
    code, printed = padwise("workshop", folder)
    assert code == 1 and "model.safetensors is damaged" in printed
    assert "Unset HF_HUB_OFFLINE" in printed and "Ready" not in printed


def test_a_missing_hub_package_is_named(folder, padwise, advised, monkeypatch):
    monkeypatch.setitem(sys.modules, "huggingface_hub.constants", None)
    shutil.rmtree(folder / BERT)
    code, printed = padwise("workshop", folder)
    assert code == 1 and advised(printed)[0] == ["pip", "install", "huggingface_hub"]


def test_a_chapter_with_half_a_model_says_so(tmp_path, no_hub):
    cached = tmp_path / "empty/hub/models--google--bert_uncased_L-2_H-128_A-2"
    revision = "0" * 40
    (cached / "snapshots" / revision).mkdir(parents=True)
    (cached / "snapshots" / revision / "config.json").write_text("{}")
    (cached / "refs").mkdir()
    (cached / "refs" / "main").write_text(revision)
    code = "from padwise.teaching import *; setup(ENCODER)"
    variables = {**os.environ, **no_hub, "HF_HUB_OFFLINE": "1"}
    run = subprocess.run(
        [sys.executable, "-c", code], env=variables, capture_output=True
    )
    assert b"could not download" in run.stderr.splitlines()[-1]


def test_chapter_3_keeps_an_edit_to_its_file(folder, capsys):
    cells = nbformat.read(next(folder.glob("03-*")), as_version=4).cells
    (code,) = [cell.source for cell in cells if "class PadWith:" in cell.source]
    file = Path("my_collators.py")
    exec(code, {})
    exec(code, {})
    original = file.read_text()
    assert "class PadWith" in original and capsys.readouterr().out == ""

    file.write_text(original + "# my édit\n", "utf-8")
    exec(code, {})
    assert "my édit" in file.read_text("utf-8")
    assert "rename that file" in capsys.readouterr().out
    file.rename("mine.py")
    exec(code, {})
    assert file.read_text() == original
