# @title Set-up: install and imports. Run this first
import importlib.metadata
import importlib.util
import pathlib
import subprocess
import sys
import tempfile

SOURCE = ""  # the published notebook names its own revision here
OLDEST = []  # a reader's copy names the oldest padwise that can run it

if not any(importlib.metadata.distributions(name="padwise")):
    assert SOURCE, "Install padwise first: the project's README says how."
    needs = []
    missing = [name for name in needs if not importlib.util.find_spec(name)]
    pip = [sys.executable, "-m", "pip"]
    # Pin all that is installed, so that pip adds packages and changes none.
    pins = pathlib.Path(tempfile.mkdtemp(), "pins.txt")
    pins.write_bytes(subprocess.check_output([*pip, "list", "--format=freeze"]))
    install = [*pip, "install", "-c", pins, f"padwise[teaching] @ {SOURCE}", *missing]
    done = subprocess.run(install, capture_output=True, text=True, errors="replace")
    assert done.returncode == 0, done.stderr
    importlib.invalidate_caches()

installed = importlib.metadata.version("padwise")
assert [int(number) for number in installed.split(".")] >= OLDEST, (
    f"padwise {installed} is too old for this notebook. Install today's version with "
    "pip install --upgrade, and restart the kernel."
)
