"""The doctor's checks. Each returns a line of good news, or raises a `Problem`."""

import os
import shutil
import subprocess
import sys
from importlib import metadata
from pathlib import Path

import torch

from padwise import PadCollator, check_workers
from padwise._workshop import commands, models
from padwise._workshop.folder import (
    Problem,
    another_folder,
    chapters,
    is_workshop,
    listed,
    require_writable,
    run,
)
from padwise.teaching._models import FILES, model_folder

FOR_THE_PAGES = ("markdown-it-py", "pygments", "anywidget")  # update.py imports these
_KERNEL = """
import sys
from jupyter_client.manager import start_new_kernel
manager, client = start_new_kernel(startup_timeout=float(sys.argv[1]))
code = f"import sys; assert sys.prefix == {sys.prefix!r}, 'it runs another Python'"
reply = client.execute_interactive(code, output_hook=id)["content"]
manager.shutdown_kernel(now=True)
sys.exit(reply.get("evalue"))
"""
_NEW_ENVIRONMENT = "\n      If that does not help, install again in a new environment."


class TooSlow(Exception):
    """A check ran out of time, which says nothing about what it checks."""


def notebooks(folder: Path) -> str:
    if not is_workshop(folder):
        raise _not_a_workshop(folder)
    require_writable(folder)
    require(*FOR_THE_PAGES)
    from padwise._workshop.update import changes

    if due := [change.name for change in changes(folder)]:
        raise Problem(
            f"missing, damaged or from an earlier version: {listed(due)}",
            run(commands.padwise("workshop", folder)) + "\n      It keeps your work.",
        )
    if locked := [x for x in chapters() if not os.access(folder / x, os.W_OK)]:
        raise Problem(
            f"these are read-only, so your work cannot be saved: {listed(locked)}",
            "Allow writing to them, in the file manager's Properties or Get Info.",
        )
    return f"all {len(chapters())} are up to date in {folder}, and can be saved"


def _not_a_workshop(folder: Path) -> Problem:
    """Never advise writing a workshop among someone's other files."""
    inside = sorted(folder.iterdir()) if os.path.isdir(folder) else []
    near = [*inside, *sorted(Path().iterdir()), Path()]
    if os.path.isdir(folder):
        what = f"{folder.resolve()} is not a workshop folder"
    elif os.path.lexists(folder):
        what = f"{folder} is a file, not a folder"
        near.insert(0, folder.parent)
    else:
        what = f"there is no folder {folder}"
    found = next(filter(is_workshop, near), None)
    was_a_workshop = any(os.path.isdir(model_folder(folder, name)) for name in FILES)
    if found and not was_a_workshop:
        return Problem(what, run(commands.padwise("doctor", found)))

    has_other_files = any(not path.name.startswith(".") for path in inside)
    if os.path.isfile(folder) or (has_other_files and not was_a_workshop):
        folder = another_folder()
    require_writable(folder)
    steps = [commands.padwise(command, folder) for command in ("workshop", "doctor")]
    return Problem(what, run(*steps))


def versions() -> str:
    if unmet := _unmet_requirements():
        what = "; ".join(f"needs {need}, has {has}" for need, has in unmet.items())
        raise Problem(what, run(commands.pip_install(*unmet)))
    return f"Python {sys.version.split()[0]}, torch {torch.__version__}"


def _unmet_requirements() -> dict[str, str]:
    """Each requirement of the workshop that is not met, and the installed version."""
    try:
        from packaging.requirements import Requirement
    except ImportError:
        return {"packaging": "none"}

    unmet = {}
    for need in map(Requirement, metadata.requires("padwise") or []):
        if need.marker and not need.marker.evaluate({"extra": "workshop"}):
            continue
        found = next((d.version for d in metadata.distributions(name=need.name)), None)
        if not found or not need.specifier.contains(found, prereleases=True):
            unmet[f"{need.name}{need.specifier}"] = found or "none"
    return unmet


def require(*packages: str) -> None:
    unmet = _unmet_requirements()
    if needs := [need for need in unmet if need.startswith(("packaging", *packages))]:
        fix = run(commands.pip_install(*needs))
        raise Problem(f"not tried, because it needs {', '.join(needs)}", fix)


def kernel(seconds: float) -> str:
    require("jupyterlab")
    # The kernel's own time limit is the longer one, so that slow is never called dead.
    error = _python(seconds, _KERNEL, str(2 * seconds))
    if not error:
        return "starts, in this environment"
    if settings := _foreign_kernel():
        raise Problem(
            f"the kernel that is set in {settings} runs another Python",
            f"Rename that folder to {settings.name}-old.",
        )
    reinstall = commands.pip_install("--force-reinstall", "ipykernel")
    raise Problem(error, run(reinstall) + _NEW_ENVIRONMENT)


def _foreign_kernel() -> Path | None:
    """The folder of Jupyter's settings for "python3", if they name another Python."""
    try:
        from jupyter_client.kernelspec import get_kernel_spec

        spec = get_kernel_spec("python3")
    except (ImportError, KeyError):
        return None
    ours = (Path(), Path(sys.executable).parent)
    return None if Path(spec.argv[0]).parent in ours else Path(spec.resource_dir)


def widgets() -> str:
    require("jupyterlab", "anywidget", "ipywidgets")
    from jupyter_core.paths import jupyter_path

    extensions = {
        "anywidget": "anywidget",
        "@jupyter-widgets/jupyterlab-manager": "ipywidgets",
    }
    for name, package in extensions.items():
        if not any(Path(base, name).is_dir() for base in jupyter_path("labextensions")):
            reinstall = commands.pip_install("--force-reinstall", package)
            fix = run(reinstall, first="Close JupyterLab")
            raise Problem(f"JupyterLab has no {name} extension", fix)
    return "JupyterLab has their extensions"


def model_files(folder: Path, seconds: float) -> str:
    if faulty := models.faulty_files(folder):
        paths = [str(model_folder(Path(), name) / file) for name, file in faulty]
        again = commands.padwise("workshop", folder)
        raise Problem(f"missing or damaged: {listed(paths)}", run(again))
    require("transformers", "torch")
    if error := _python(seconds, "from transformers import AutoTokenizer, BertModel"):
        # pip adds whatever transformers needs and is missing.
        fix = run(commands.pip_install("transformers")) + _NEW_ENVIRONMENT
        raise Problem(f"transformers does not import ({error})", fix)
    return f"all {len(FILES)} are whole, and need no network"


def worker(seconds: float) -> str:
    report = check_workers([[1, 2], [3]], PadCollator(), timeout=seconds)
    if report.error.startswith("no answer"):
        raise TooSlow
    if not report.ok:
        raise Problem(report.error, "Let Python start processes, in your antivirus.")
    return "a spawned worker made a batch"


def gpu() -> str:
    fix = "The chapters need none. To use it, update its driver, and see pytorch.org."
    if device := torch.accelerator.current_accelerator(True):
        try:
            torch.ones(2, device=device).sum().item()
        except RuntimeError as error:
            raise Problem(str(error).partition("\n")[0], fix) from None
        return f"{device} works"
    if shutil.which("nvidia-smi"):
        raise Problem("NVIDIA's tools are installed, but PyTorch sees no GPU", fix)
    return "none, and the chapters do not need one"


def tensorflow(seconds: float) -> str:
    if error := _python(seconds, "import tensorflow"):
        install = run(commands.pip_install("tensorflow>=2.20"))
        skip = "\n      If that does not help, leave chapter 6 out."
        raise Problem(error, f"Only chapter 6 needs it. {install}{skip}")
    return "imports"


def _python(seconds: float, code: str, *arguments: str) -> str:
    """Run code in its own process, so that a crash or hang stops no other check.

    Gives the last line of its error, or "" if it worked.
    """
    try:
        done = subprocess.run(
            [sys.executable, "-P", "-c", code, *arguments],
            env={**os.environ, "HF_HUB_OFFLINE": "1", "PYTHONIOENCODING": "utf-8"},
            capture_output=True,
            timeout=seconds,
        )
    except subprocess.TimeoutExpired:
        raise TooSlow from None
    if done.returncode == 0:
        return ""
    lines = done.stderr.decode(errors="replace").strip().splitlines()
    return (
        lines[-1] if lines and done.returncode == 1 else f"exit code {done.returncode}"
    )
