"""`pip install git+...`, as the set-up cell runs it in Colab."""

import os
import subprocess
import sys

import pytest
from laptop import pip_install
from publishing import git


def test_an_install_from_git_writes_the_whole_workshop(root, laptop, tmp_path):
    committed = git(root, "ls-tree", "--name-only", "HEAD:book").split()
    if not committed:
        pytest.skip("this copy of the project is not a git checkout")
    pip_install(f"git+{root.as_uri()}", tmp_path / "packages")

    folder = tmp_path / "workshop"
    folder.mkdir()
    (folder / "models").symlink_to(laptop.workshop / "models")  # saves a download
    variables = {"PYTHONPATH": str(tmp_path / "packages"), "HF_HUB_OFFLINE": "1"}
    command = [sys.executable, tmp_path / "packages/bin/padwise", "workshop", folder]
    subprocess.run(command, env={**os.environ, **variables}, check=True)

    chapters = {name for name in committed if name.endswith(".ipynb")}
    for place in (tmp_path / "packages" / "padwise" / "book", folder):
        found = {path.name for path in place.glob("*.ipynb")}
        assert found == chapters | ({"board.ipynb"} if place == folder else set())
        assert (place / "slides.html").exists()
    for page in ("errors", "cheat-sheet", "api"):
        assert (folder / "reference" / f"{page}.ipynb").exists()
