"""The chapters' one run fails when it should, and leaves no chapter out."""

import re
import subprocess
import sys
from xml.etree import ElementTree

import nbformat
import pytest
from chapter_plugin import code_cells
from nbformat.v4 import new_code_cell, new_notebook, new_output

# No such name can exist, and the laptop refuses it before any lookup.
LOOK_UP = "import socket; socket.getaddrinfo('stand-in.invalid', 80)"
HAS_FORK = "import multiprocessing as m; print('fork' in m.get_all_start_methods())"
OTHER_HTML = {
    "text/plain": "<IPython.core.display.HTML object>",
    "text/html": "<b>5</b>",
}
# Name -> a cell's code, and the output that is stored with it.
CELLS = {
    "right output": ("print(2 + 2)", "4\n"),
    "changed output": ("print(2 + 2)", "5\n"),
    "changed picture": ("from IPython.display import HTML; HTML('<b>4</b>')", None),
    "network": (LOOK_UP, ""),
    "hidden network": (f"try:\n    {LOOK_UP}\nexcept OSError:\n    pass", ""),
    "network in a child": (
        "import subprocess, sys\n"
        f"done = subprocess.run([sys.executable, '-c', {LOOK_UP!r}], "
        "capture_output=True)",
        "",
    ),
    "tensorflow": ("import tensorflow", ""),
    "cached model": (
        "from huggingface_hub import try_to_load_from_cache as find\n"
        "assert find('distilbert/distilgpt2', 'config.json'), 'nothing is cached'",
        "",
    ),
    "needs fork": ("import os; os.fork() or os._exit(0);", ""),
    "right with fork": (HAS_FORK, "True\n"),
    "changed with fork": (HAS_FORK, "False\n"),
}


def run_pytest(root, *arguments):
    command = [sys.executable, "-m", "pytest", "-c", "pyproject.toml", *arguments]
    return subprocess.run(command, cwd=root, capture_output=True, text=True)


@pytest.fixture(scope="module")
def failures(root, laptop, tmp_path_factory):
    """Run a notebook of `CELLS` as a chapter. Gives each one's failure, or ""."""
    folder = tmp_path_factory.mktemp("faulty")
    notebook = new_notebook()
    for count, (code, text) in enumerate(CELLS.values(), 1):
        outputs = [new_output("stream", text=text)] if text else []
        if text is None:
            outputs = [new_output("execute_result", OTHER_HTML, execution_count=count)]
        cell = new_code_cell(code, outputs=outputs, execution_count=count)
        notebook.cells.append(cell)
    nbformat.write(notebook, folder / "faulty.ipynb")

    options = [f"--laptop={laptop.home}", f"--junit-xml={folder / 'report.xml'}"]
    run = run_pytest(root, folder / "faulty.ipynb", "-p", "no:cacheprovider", *options)
    assert run.returncode == pytest.ExitCode.TESTS_FAILED, run.stdout + run.stderr

    found = {}
    for case in ElementTree.parse(folder / "report.xml").iter("testcase"):
        if match := re.match(r"Cell (\d+)", case.get("name")):
            name = list(CELLS)[int(match[1])]
            found[name] = found.get(name, "") + "".join(case.itertext())
    return found


@pytest.mark.parametrize("name", ["right output", "right with fork"])
def test_a_right_cell_passes(failures, name):
    assert failures[name] == ""


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("changed output", "Cell outputs differ"),
        ("changed picture", "mismatch 'text/html'"),
        ("changed with fork", "Cell outputs differ"),
        ("network", "asked the network for stand-in.invalid"),
        ("hidden network", "asked the network for stand-in.invalid"),
        ("network in a child", "asked the network for stand-in.invalid"),
        ("tensorflow", "ModuleNotFoundError"),
        ("cached model", "AssertionError"),
        ("needs fork", "this laptop has no fork"),
    ],
)
def test_a_faulty_cell_fails(failures, name, message):
    assert message in failures[name]


def test_the_suite_runs_every_cell_of_every_chapter_once(root, pytestconfig):
    assert "book" in pytestconfig.getini("testpaths")
    run = run_pytest(root, "--collect-only", "--quiet", "book")
    assert run.returncode == 0, run.stdout
    collected = re.findall(r"^\S+\.ipynb::Cell \d+$", run.stdout, re.M)

    pages = re.findall(r"(?:root|file): (\S+)", (root / "_toc.yml").read_text())
    listed = {root / f"{page.removesuffix('.ipynb')}.ipynb" for page in pages}
    chapters = set((root / "book").glob("*.ipynb"))
    assert chapters == {path for path in listed if path.exists()} != set()
    expected = [
        f"book/{path.name}::Cell {number}"
        for path in chapters
        for number in range(len(code_cells(nbformat.read(path, as_version=4))))
    ]
    assert sorted(collected) == sorted(expected)
