"""Run the published notebooks in a stand-in for Colab: its Python and its versions.

Each notebook starts in an empty folder without padwise, and its set-up cell installs
the last commit of this checkout. Needs about 8 GB of disk.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import nbformat
from nbclient import NotebookClient
from nbclient.exceptions import CellExecutionError
from publishing import Address, git, write_notebooks

ROOT = Path(__file__).resolve().parent.parent
VERSIONS = ROOT / "tools" / "colab-versions.txt"


def pip(python: Path, *arguments: str) -> str:
    return subprocess.check_output([python, "-m", "pip", *arguments], text=True)


def installed(python: Path) -> dict[str, str]:
    packages = json.loads(pip(python, "list", "--format=json"))
    return {package["name"]: package["version"] for package in packages}


def run(path: Path, python: Path) -> list[str]:
    """Run all cells, then put the environment back. Gives what went wrong."""
    before, problems = installed(python), []
    notebook = nbformat.read(path, as_version=4)
    for cell in notebook.cells:
        cell.metadata.pop("tags", None)  # Colab ignores them
    try:
        with tempfile.TemporaryDirectory() as empty:
            resources = {"metadata": {"path": empty}}
            NotebookClient(notebook, kernel_name="colab", resources=resources).execute()
    except CellExecutionError as error:
        problems.append(str(error))
    finally:
        after = installed(python)
        if added := sorted(after.keys() - before.keys()):
            pip(python, "uninstall", "--yes", *added)
    if "padwise" not in added:
        problems.append("the set-up cell did not install padwise")
    problems += [
        f"{name} changed from {version} to {after.get(name)}"
        for name, version in before.items()
        if after.get(name) != version
    ]
    print(f"{'FAIL' if problems else 'ok  '} {path.name}, added {', '.join(added)}")
    return problems


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--python", default="python3.13", help="a Python 3.13")
    parser.add_argument("--env", type=Path, default=ROOT / ".venv-colab")
    parser.add_argument("prefixes", nargs="*", default=[""], help="such as 03 04")
    options = parser.parse_args()
    if git(ROOT, "status", "--porcelain", "src", "pyproject.toml"):
        sys.exit("Commit your changes first: the notebooks install the last commit.")

    python = options.env.resolve() / "bin" / "python"
    if not python.exists():
        subprocess.run([options.python, "-m", "venv", options.env], check=True)
    pip(python, "install", "--quiet", "--requirement", str(VERSIONS))

    failed = False
    with tempfile.TemporaryDirectory() as name:
        kernel = Path(name, "kernels", "colab", "kernel.json")
        kernel.parent.mkdir(parents=True)
        command = [str(python), "-m", "ipykernel_launcher", "-f", "{connection_file}"]
        kernel.write_text(json.dumps({"argv": command, "display_name": "Colab"}))
        os.environ.update(JUPYTER_PATH=name, HF_HOME=str(Path(name, "models")))

        address = Address("OWNER/NAME", "main", git(ROOT, "rev-parse", "HEAD"))
        source = f"git+{ROOT.as_uri()}@{address.revision}"
        for path in write_notebooks(Path(name, "notebooks"), address, source):
            if path.name.startswith(tuple(options.prefixes)):
                for problem in run(path, python):
                    failed = True
                    print(problem)
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
