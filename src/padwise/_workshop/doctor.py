"""`padwise doctor`: check a laptop for a workshop. Needs no network."""

from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path

from padwise._workshop import checks, commands
from padwise._workshop.folder import Problem, is_workshop, run

OPTIONAL = ("GPU", "TensorFlow")  # the workshop can do without these


def examine(folder: Path, seconds: float) -> bool:
    """Print a line for each check, and the fix for each failure."""
    steps: dict[str, Callable[[], str]] = {
        "notebooks": lambda: checks.notebooks(folder),
        "versions": checks.versions,
        "kernel": lambda: checks.kernel(seconds),
        "widgets": checks.widgets,
        "models": lambda: checks.model_files(folder, seconds),
        "worker": lambda: checks.worker(seconds),
        "GPU": checks.gpu,
        "TensorFlow": lambda: checks.tensorflow(seconds),
    }
    if not is_workshop(folder):  # the first check says where to look instead
        del steps["models"]

    ready = True
    with ThreadPoolExecutor(len(steps)) as pool:
        results = {name: pool.submit(check) for name, check in steps.items()}
        for name, result in results.items():
            if problem := _problem(result, folder, seconds):
                ready &= name in OPTIONAL
                mark = "note" if name in OPTIONAL else "FAIL"
                print(
                    f"{mark}  {name}: {problem}\n      Fix: {problem.fix}", flush=True
                )
            else:
                print(f"ok    {name}: {result.result()}", flush=True)
    if ready:
        print("To start:", commands.jupyter_lab(folder / "index.ipynb"))
    print("This computer is ready." if ready else "Fix each FAIL, and run this again.")
    return ready


def _problem(result: Future[str], folder: Path, seconds: float) -> Problem | None:
    error = result.exception()
    if error is None or isinstance(error, Problem):
        return error
    if isinstance(error, checks.TooSlow):
        longer = f"{max(300, 4 * seconds):.0f}"
        return Problem(
            f"no answer in {seconds:g} s. This computer may only be slow",
            run(
                commands.padwise("doctor", folder, "--timeout", longer),
                first="Close other programs",
            ),
        )
    return Problem(f"{type(error).__name__}: {error}", "Show this to your instructor.")
