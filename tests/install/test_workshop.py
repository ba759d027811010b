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

from padwise._workshop.folder import chapters
from padwise.teaching._models import FILES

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
    assert code == 0 and "vocab.txt" in printed and "all here" not in printed
    size = len(whole[cut]) / 1e6
    assert re.search(rf"Models: {size:.1f} MB to download.*\n  1/", printed)
    assert edited.read_bytes() == edit
    assert {path: path.read_bytes() for path in whole} == whole
    assert len(os.listdir(folder / BERT)) == 3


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

    shutil.copytree(
        folder / "models", "-新 é/models", symlinks=True, dirs_exist_ok=True
    )
    (again,) = advised(run.stderr.encode().decode("unicode_escape"))
    assert padwise(*again)[0] == 0


def test_a_hub_that_is_set_to_offline_is_named(folder, padwise, rewrite, offline):
    rewrite(folder / BERT / "model.safetensors", b"cut short")
    code, printed = padwise("workshop", folder)
    assert code == 1 and "model.safetensors" in printed
    assert "HF_HUB_OFFLINE" in printed and "Ready" not in printed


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
