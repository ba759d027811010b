import re
import subprocess
import sys
import tomllib

import nbformat
import pytest
from check_colab import run_twice
from packaging.requirements import Requirement
from publishing import Address, find_address, git, write_notebooks

ADDRESS = Address("Owner/name", "main", "abc123")


@pytest.fixture
def repository(tmp_path, monkeypatch):
    for name in ("PADWISE_REPOSITORY", "GITHUB_REPOSITORY"):
        monkeypatch.delenv(name, raising=False)
    git(tmp_path, "init", "--initial-branch=trunk")
    author = ["-c", "user.name=Test", "-c", "user.email=test@example.invalid"]
    git(tmp_path, *author, "commit", "--allow-empty", "--message=Start")
    return tmp_path


@pytest.mark.parametrize(
    ("remote", "expected"),
    [
        ("https://github.com/owner/name", "owner/name"),
        ("https://user:secret@github.com/owner/my.name.git/", "owner/my.name"),
        ("git@github.com:owner/name.git", "owner/name"),
        ("ssh://git@ssh.github.com:443/owner/name.git", "owner/name"),
        ("https://example.invalid/github.com/owner/name", None),
        ("owner/name", None),
    ],
)
def test_the_address_comes_from_the_remote(repository, remote, expected):
    git(repository, "remote", "add", "origin", remote)
    head = git(repository, "rev-parse", "HEAD")
    assert find_address(repository) == (expected and Address(expected, "trunk", head))


def test_settings_come_first(repository, monkeypatch):
    assert find_address(repository) is None
    git(repository, "remote", "add", "origin", "https://github.com/owner/remote")
    for variable in ("GITHUB_REPOSITORY", "PADWISE_REPOSITORY"):
        monkeypatch.setenv(variable, f"owner/{variable}")
        assert find_address(repository).repository == f"owner/{variable}"
    monkeypatch.setenv("PADWISE_REPOSITORY", "name")
    with pytest.raises(ValueError, match="OWNER/NAME"):
        find_address(repository)


def test_links_to_the_site():
    assert ADDRESS.link("api.md") == "https://owner.github.io/name/book/api.html"
    at_the_root = Address("owner/owner.github.io", "main", "abc123")
    assert at_the_root.link("api.md") == "https://owner.github.io/book/api.html"


def test_published_notebooks_stand_alone(tmp_path):
    paths = write_notebooks(tmp_path, ADDRESS, ADDRESS.source)
    set_ups = set()
    for path in paths:
        notebook = nbformat.read(path, as_version=4)
        nbformat.validate(notebook)
        (set_up,) = [c for c in notebook.cells if c.source.startswith("# @title Set")]
        assert set_up.metadata.cellView == "form"
        assert 'SOURCE = "git+https://github.com/Owner/name@abc123"' in set_up.source
        set_ups.add(re.sub(r"needs = .*|from padwise(.|\n)*", "", set_up.source))

        prose = "\n".join(c.source for c in notebook.cells if c.cell_type == "markdown")
        assert not re.search(r"```\{|:::|\{[\w:]+\}`", prose), "raw MyST"
        for link in re.findall(r"\]\((.*?)\)", prose):
            assert link.startswith("https://")
            if link.endswith(".ipynb"):
                assert link in [ADDRESS.link(other.name) for other in paths]
    assert len(set_ups) == 1, "the chapters' install code has drifted apart"


@pytest.mark.skipif(sys.platform != "linux", reason="the workflow runs it on Linux")
def test_pushing_the_colab_branch(root, repository):
    git(repository, "init", "--bare", "remote")
    git(repository, "remote", "add", "origin", "./remote")
    paths = write_notebooks(repository / "out", ADDRESS, ADDRESS.source)
    for _ in range(2):
        script = root / "tools" / "push_notebooks.sh"
        subprocess.run(["bash", script, "out"], cwd=repository, check=True)
    pushed = git(repository / "remote", "ls-tree", "--name-only", "colab")
    assert pushed.split() == [path.name for path in paths]


def test_only_the_chapters_that_use_a_gpu_open_on_one(tmp_path):
    on_a_gpu = [
        path.name[:2]
        for path in write_notebooks(tmp_path, ADDRESS, ADDRESS.source)
        if nbformat.read(path, as_version=4).metadata.get("accelerator") == "GPU"
    ]
    assert on_a_gpu == ["04", "05", "06", "07", "08", "10", "11", "12"]


def test_the_colab_check_finds_a_cell_that_fails_the_second_time(tmp_path):
    cell = nbformat.v4.new_code_cell("assert 'ran' not in globals(); ran = True")
    nbformat.write(nbformat.v4.new_notebook(cells=[cell]), tmp_path / "once.ipynb")
    (problem,) = run_twice(tmp_path / "once.ipynb", "python3")
    assert problem.startswith("In the second run") and "AssertionError" in problem


def test_our_lower_bounds_admit_colab(root):
    project = tomllib.loads((root / "pyproject.toml").read_text("utf-8"))["project"]
    extras = project["optional-dependencies"]
    del extras["workshop"]  # it is for JupyterLab
    needs = map(Requirement, sum(extras.values(), project["dependencies"]))

    lines = (root / "tools" / "colab-versions.txt").read_text("utf-8").splitlines()
    colab = dict(line.split("==") for line in lines if "==" in line)
    shared = [need for need in needs if need.name in colab]
    assert shared and [n for n in shared if colab[n.name] not in n.specifier] == []
