"""A learner's laptop: a wheel, a copied workshop folder, no network and no fork."""

import os
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock

ROOT = Path(__file__).parents[2]
STARTUP = Path(__file__).with_name("laptop_startup.py")
QUICK_START = ROOT / "tests" / "startup" / "sitecustomize.py"
# Settings that could lead a request to a cache or a proxy, or keep it from being made.
WAYS_AROUND = (
    "HF_ENDPOINT",
    "HF_HUB_CACHE",
    "HF_HUB_OFFLINE",
    "HUGGINGFACE_HUB_CACHE",
    "TRANSFORMERS_OFFLINE",
    "ALL_PROXY",
    "HTTP_PROXY",
    "HTTPS_PROXY",
)
# What the set-up cell does outside a workshop. It leaves the models in the hub's
# cache, from which `padwise workshop` copies them, so a second test run downloads none.
FETCH_MODELS = "from padwise.teaching import _models, setup; setup(*_models.FILES)"
# The command, on a laptop that has nothing with which the site is built.
WITHOUT_THE_SITES_TOOLS = """
import sys
for name in ("sphinx", "docutils", "tensorflow", "lightning"):
    sys.modules[name] = None
from padwise.__main__ import main
sys.exit(main())
"""


def pip_install(what, folder):
    """Install padwise alone into a folder. pip builds a wheel and installs that."""
    pip = [sys.executable, "-m", "pip", "install", "--quiet"]
    options = ["--no-deps", "--no-build-isolation", "--no-index", "--target", folder]
    subprocess.run([*pip, *options, what], check=True)


@dataclass(frozen=True)
class Laptop:
    home: Path

    @property
    def packages(self):
        return self.home / "packages"

    @property
    def workshop(self):
        return self.home / "usb stick"

    def prepare(self):
        """Install the wheel and write the workshop folder, once for all processes."""
        self.home.mkdir(parents=True, exist_ok=True)
        with FileLock(self.home / "lock"):
            if not self.workshop.exists():
                self._install()
        return self

    def _install(self):
        pip_install(ROOT, self.packages)
        startup = Path(shutil.copy(QUICK_START, self.packages))
        online = {**os.environ, "PYTHONPATH": str(self.packages)}
        online.pop("HF_HUB_OFFLINE", None)
        for command in (
            [sys.executable, "-c", FETCH_MODELS],
            [sys.executable, "-c", WITHOUT_THE_SITES_TOOLS, "workshop", "first"],
        ):
            subprocess.run(command, cwd=self.home, env=online, check=True)
        startup.write_bytes(QUICK_START.read_bytes() + STARTUP.read_bytes())
        (self.home / "first").rename(self.workshop)  # no path may be written into it

    def environment(self, scratch, tensorflow=False):
        """A kernel's variables. Refused hosts are listed in `scratch / "requests"`."""
        kept = {k: v for k, v in os.environ.items() if k.upper() not in WAYS_AROUND}
        return {
            **kept,
            "PYTHONPATH": str(self.packages),
            "HF_HOME": str(scratch / "empty cache"),
            "LAPTOP_REQUESTS": str(scratch / "requests"),
            "LAPTOP_TENSORFLOW": "installed" if tensorflow else "hidden",
        }
