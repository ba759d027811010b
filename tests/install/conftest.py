import os
import shlex
import shutil
import signal
import sys

import pytest

from padwise.__main__ import main


@pytest.fixture(autouse=True)
def online(monkeypatch):
    """These tests download for real, where the others only read the hub's cache."""
    monkeypatch.delenv("HF_HUB_OFFLINE", raising=False)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", False)


@pytest.fixture
def folder(laptop, tmp_path, monkeypatch):
    """A copy of what the wheel wrote, under an awkward name in the working folder.

    Its model files are links: to change one, use `rewrite`.
    """
    copy = tmp_path / "José's $HOME 1"
    theirs = shutil.ignore_patterns("models", ".solved", "my_*", "__pycache__", "*logs")
    shutil.copytree(laptop.workshop, copy, ignore=theirs)
    shutil.copytree(
        laptop.workshop / "models",
        copy / "models",
        copy_function=os.symlink,
    )
    monkeypatch.chdir(tmp_path)
    return copy.relative_to(tmp_path)


@pytest.fixture
def rewrite():
    def rewrite(path, content):
        path.unlink()
        path.write_bytes(content)

    return rewrite


@pytest.fixture
def padwise(monkeypatch, capsys):
    """Run the command in this process. Gives its exit code and all that it printed."""

    def padwise(*arguments):
        monkeypatch.setattr(sys, "argv", ["padwise", *map(str, arguments)])
        return main(), "".join(capsys.readouterr())

    if sys.platform == "win32":
        yield padwise
        return
    # As in a new process: an earlier test's loader leaves a handler for dead workers.
    handler = signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    yield padwise
    signal.signal(signal.SIGCHLD, handler)


@pytest.fixture
def advised():
    """The commands in a piece of advice, split as a shell splits them."""

    def advised(text):
        lines = [line for line in text.splitlines() if line.startswith(" " * 10)]
        commands = [shlex.split(line) for line in lines]
        commands = [words[2:] if words[1] == "-m" else words for words in commands]
        return [words[1:] if words[0] == "padwise" else words for words in commands]

    return advised
