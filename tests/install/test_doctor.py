"""`padwise doctor`: each fault is named, and its advice works.

A whole run is slow, so there is one. The other tests call the check in question.
"""

import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path

import pytest

from padwise._workshop import checks, commands
from padwise._workshop.folder import Problem

NO_LIMIT = 24 * 3600
BERT = "models/bert_uncased_L-2_H-128_A-2"


def problem(check, *arguments):
    with pytest.raises(Problem) as caught:
        check(*arguments)
    return str(caught.value), caught.value.fix


@pytest.fixture
def packages(tmp_path, monkeypatch):
    """A folder that comes before the installed packages, in every process."""
    path = tmp_path / "packages"
    path.mkdir()
    monkeypatch.syspath_prepend(path)
    monkeypatch.setenv("PYTHONPATH", str(path), prepend=os.pathsep)
    return path


def test_a_slow_laptop_is_given_more_time(folder, packages, padwise, advised):
    """It has no TensorFlow."""
    (packages / "tensorflow.py").write_text("raise ImportError('no TensorFlow')")
    code, printed = padwise("doctor", folder, "--timeout", "1e-9")
    slow = re.findall(r"FAIL  (\w+): no answer", printed)
    assert code == 1 and slow == ["kernel", "models", "worker"]
    assert not re.search("delete|damaged|install", printed, flags=re.I)

    again = advised(printed)[-1]
    assert again == ["doctor", str(folder), "--timeout", "300"]
    code, printed = padwise(*again[:-1], NO_LIMIT)
    assert code == 0 and printed.endswith("This computer is ready.\n"), printed
    assert "note  TensorFlow" in printed and "Only chapter 6" in printed


def test_in_the_checkout_the_workshop_gets_a_folder_of_its_own(
    folder, root, padwise, advised, monkeypatch
):
    models = folder.resolve() / "models"
    shutil.copytree(root / "book", "project/book")
    monkeypatch.chdir("project")
    for place in ("book", "."):
        what, fix = problem(checks.notebooks, Path(place))
        assert "is not a workshop folder" in what
        assert advised(fix) == [["workshop", "my-workshop"], ["doctor", "my-workshop"]]

    shutil.copytree(models, "my-workshop/models", symlinks=True)
    assert padwise(*advised(fix)[0])[0] == 0
    assert checks.notebooks(Path("my-workshop"))
    code, printed = padwise("doctor", "--timeout", "1e-9")
    assert code == 1 and advised(printed)[0] == ["doctor", "my-workshop"]


def test_a_typo_or_a_file_leads_to_the_workshop(folder, advised):
    for path, fault in [("typo", "no folder"), (folder / "index.ipynb", "is a file")]:
        what, fix = problem(checks.notebooks, Path(path))
        assert fault in what and advised(fix) == [["doctor", str(folder)]]


@pytest.mark.parametrize("lost", ["*.ipynb", "0[37]-*.ipynb"])
def test_missing_notebooks_are_written_again(lost, folder, padwise, advised):
    for path in folder.glob(lost):
        path.unlink()
    what, fix = problem(checks.notebooks, folder)
    assert re.search("not a workshop|version: 03-.*, 07-masks.ipynb$", what)
    assert padwise(*advised(fix)[0])[0] == 0
    assert checks.notebooks(folder)


def test_weights_of_full_size_that_end_in_zeros_are_replaced(
    folder, rewrite, padwise, advised
):
    path = folder / BERT / "model.safetensors"
    whole = path.read_bytes()
    rewrite(path, whole[:-5000] + bytes(5000))
    what, fix = problem(checks.model_files, folder, NO_LIMIT)
    assert "model.safetensors" in what
    padwise(*advised(fix)[0])
    assert path.read_bytes() == whole


@contextmanager
def as_a_learner():
    """The root user can write to a read-only folder, so be someone else."""
    user = os.geteuid()
    learner = user or 65534
    os.setresuid(learner, learner, user)
    try:
        yield
    finally:
        os.setresuid(user, user, user)


@pytest.mark.skipif(sys.platform != "linux", reason="uses Linux's user ids")
def test_a_read_only_folder_is_left_for_another(folder, padwise, advised, monkeypatch):
    with tempfile.TemporaryDirectory() as home, monkeypatch.context() as patch:
        stick = shutil.copytree(folder, Path(home, "stick"), symlinks=True)
        stick.chmod(0o555)
        Path(home).chmod(0o777)
        patch.setenv("HOME", home)
        patch.chdir(stick)
        with as_a_learner():
            what, fix = problem(checks.notebooks, Path())
            refusals = [padwise("workshop", place) for place in (".", "inside")]
        assert "nothing can be saved in" in what
        assert all(code == 1 and what in printed for code, printed in refusals)

        source, new = re.search(r"copy (.*) into a new folder (.*)\.", fix).groups()
        shutil.copytree(source, Path(new, "models"), symlinks=True)
        workshop, doctor = advised(fix)
        assert padwise(*workshop)[0] == 0 and checks.notebooks(Path(doctor[1]))

        for path in (stick, *stick.glob("*.ipynb")):
            path.chmod(0o777)
        (stick / "index.ipynb").chmod(0o444)
        with as_a_learner():
            what, _ = problem(checks.notebooks, Path())
        assert "read-only" in what and what.endswith(": index.ipynb")


def test_a_damaged_or_missing_model_file_is_named(folder, rewrite, advised):
    rewrite(folder / BERT / "model.safetensors", b"cut short")
    (folder / "models/distilgpt2/merges.txt").unlink()
    what, fix = problem(checks.model_files, folder, NO_LIMIT)
    assert "model.safetensors" in what and "merges.txt" in what
    assert advised(fix) == [["workshop", str(folder)]]


def test_an_old_package_is_not_a_damaged_model(folder, packages, advised):
    for name in ("transformers", "datasets"):
        (packages / f"{name}-1.0.dist-info").mkdir()
        metadata = packages / f"{name}-1.0.dist-info" / "METADATA"
        metadata.write_text(f"Name: {name}\nVersion: 1.0\n")
    what, fix = problem(checks.versions)
    (install,) = advised(fix)
    names = [word.partition(">=")[0] for word in install]
    assert "has 1.0" in what and names == ["pip", "install", "datasets", "transformers"]
    what, fix = problem(checks.model_files, folder, NO_LIMIT)
    assert "not tried" in what and advised(fix) == [["pip", "install", install[-1]]]


def test_a_missing_package_is_not_a_damaged_model(folder, packages, advised):
    (packages / "transformers.py").write_text("import a_lost_package")
    what, fix = problem(checks.model_files, folder, NO_LIMIT)
    assert "a_lost_package" in what and "Delete" not in fix
    assert advised(fix) == [["pip", "install", "transformers"]]


def test_a_kernel_that_dies_is_installed_again(packages, advised):
    (packages / "ipykernel_launcher.py").write_text("raise SystemExit(1)")
    what, fix = problem(checks.kernel, NO_LIMIT)
    assert "died" in what and advised(fix)[0][-1] == "ipykernel"


def test_another_environments_kernel_is_moved_aside(tmp_path, monkeypatch):
    settings = tmp_path / "kernels" / "python3"
    settings.mkdir(parents=True)
    spec = {"argv": [str(tmp_path / "gone" / "python")], "display_name": "Old"}
    (settings / "kernel.json").write_text(json.dumps(spec))
    monkeypatch.setenv("JUPYTER_PATH", str(tmp_path))
    what, fix = problem(checks.kernel, NO_LIMIT)
    assert str(settings) in what
    settings.rename(settings.with_name(re.fullmatch(r"Rename .* (.*)\.", fix)[1]))
    assert checks.kernel(NO_LIMIT)


@pytest.mark.skipif(sys.platform == "win32", reason="runs a POSIX shell")
def test_advice_works_in_a_shell_where_the_environment_is_not_active(monkeypatch):
    monkeypatch.setenv("PATH", "")
    words = ["torch>=2.7", 'José\'s "$HOME" 1']
    command = commands.python(
        "-c", "import sys; print(sys.prefix, *sys.argv[1:])", *words
    )
    printed = subprocess.check_output(command, shell=True, text=True)
    assert printed == " ".join([sys.prefix, *words]) + "\n"


def test_advice_on_windows_has_double_quotes(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(commands, "_is_ours", lambda program: True)
        patch.setattr(sys, "platform", "win32")
        install = commands.pip_install("torch>=2.7")
        doctor = commands.padwise("doctor", Path(r"C:\José M\w"))
    assert install == 'python -m pip install "torch>=2.7"'
    assert doctor == r'padwise doctor "C:\José M\w"'
