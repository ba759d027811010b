"""A workshop laptop: a wheel, a copied folder, no network and no fork."""

import os
import subprocess
import sys
from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient
from publishing import git

NAMES = sorted(path.name for path in Path(__file__).parent.parent.glob("book/*.ipynb"))
PIP = [sys.executable, "-m", "pip", "--quiet"]
ALONE = ["--no-deps", "--no-build-isolation"]

# Python runs this as it starts, in the kernel and in each worker.
LAPTOP = """
import multiprocessing, os, sys

def refuse(event, arguments):
    if event == "socket.getaddrinfo":
        host = arguments[0]
    elif event == "socket.connect" and isinstance(arguments[1], tuple):
        host = arguments[1][0]
    else:
        return
    if host not in (None, "localhost", "127.0.0.1", "::1"):
        with open(os.environ["REQUESTS"], "a") as log:
            print(host, file=log)
        raise OSError("the network is off")

sys.addaudithook(refuse)
multiprocessing.set_start_method("spawn", force=True)
multiprocessing.get_all_start_methods = lambda: ["spawn"]
if os.environ["HIDE_TENSORFLOW"]:
    sys.modules["tensorflow"] = None
"""


def install(what, folder):
    subprocess.run([*PIP, "install", *ALONE, "--target", folder, what], check=True)
    return {**os.environ, "PYTHONPATH": str(folder)}


@pytest.fixture(scope="module")
def laptop(root, tmp_path_factory):
    home = tmp_path_factory.mktemp("laptop")
    subprocess.run([*PIP, "wheel", *ALONE, "--wheel-dir", home, root], check=True)
    variables = install(next(home.glob("*.whl")), home / "packages")
    command = [home / "packages" / "bin" / "padwise", "workshop", "first"]
    subprocess.run(command, cwd=home, env=variables, check=True)
    (home / "first").rename(home / "usb stick")
    (home / "packages" / "sitecustomize.py").write_text(LAPTOP)
    return home


@pytest.mark.parametrize("name", NAMES)
def test_a_chapter_runs(laptop, name):
    notebook = nbformat.read(laptop / "usb stick" / name, as_version=4)
    needs_tensorflow = '"tensorflow"' in "".join(cell.source for cell in notebook.cells)
    if name.startswith("12"):  # nbval runs it at full size
        (cell,) = [cell for cell in notebook.cells if "(1200, " in cell.source]
        cell.source = cell.source.replace("(1200, ", "(160, ")
    check = "import padwise, sitecustomize; assert 'laptop' in padwise.__file__"
    notebook.cells.append(nbformat.v4.new_code_cell(check))
    requests = laptop / f"{name}.requests"
    variables = {
        **os.environ,
        "PYTHONPATH": str(laptop / "packages"),
        "HF_HOME": str(laptop / "empty"),
        "REQUESTS": str(requests),
        "HIDE_TENSORFLOW": "" if needs_tensorflow else "1",
    }
    resources = {"metadata": {"path": laptop / "usb stick"}}
    NotebookClient(notebook, resources=resources).execute(env=variables)
    assert not requests.exists(), requests.read_text()


def test_an_install_from_git_has_the_book(root, tmp_path):
    if not git(root, "rev-parse", "HEAD"):
        pytest.skip("this copy of the project is not a git checkout")
    variables = install(f"git+{root.as_uri()}", tmp_path / "packages")
    command = [sys.executable, "-m", "padwise", "workshop", "out"]
    subprocess.run(command, cwd=tmp_path, env={**variables, "HF_HUB_OFFLINE": "1"})
    packaged = [path.name for path in tmp_path.glob("packages/padwise/book/*.ipynb")]
    assert packaged and all((tmp_path / "out" / name).exists() for name in packaged)
