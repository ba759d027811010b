"""Where a workshop folder can be, and how to say what is wrong with one."""

import os
from itertools import count
from pathlib import Path

from padwise._reference.copies import notebooks
from padwise._workshop import commands

USUAL_NAME = "my-workshop"
SUBFOLDERS = ("models", "reference", "source")


class Problem(Exception):
    """What is wrong, and what to do about it. A command goes on a line of its own."""

    def __init__(self, what: str, fix: str) -> None:
        super().__init__(what)
        self.fix = fix


def run(*lines: str, first: str = "") -> str:
    """Advice to run some commands, set apart so that they can be copied."""
    lead = f"{first}, and run:" if first else "Run:"
    return "\n          ".join([lead, *lines])


def chapters() -> list[str]:
    return [path.name for path in notebooks()]


def is_workshop(folder: Path) -> bool:
    """The project's own book/ has the chapters too, beside its Markdown pages."""
    has_a_chapter = any(os.path.isfile(folder / name) for name in chapters())
    has_the_pages = os.path.isfile(folder / "cheat-sheet.md")
    return has_a_chapter and (os.path.isdir(folder / "models") or not has_the_pages)


def require_writable(folder: Path) -> None:
    """Learners save their notebooks in the folder, and chapter 3 writes a file."""
    if obstacle := _obstacle(folder):
        other = another_folder()
        again = [commands.padwise(command, other) for command in ("workshop", "doctor")]
        fix = run(*again, first="Use another folder")
        if is_workshop(folder):
            fix += f"\n      To save the download, first copy {folder / 'models'}"
            fix += f" into a new folder {other}."
        raise Problem(obstacle, fix)
    for path in (folder / name for name in SUBFOLDERS):
        if os.path.lexists(path) and not path.is_dir():
            fix = run(commands.padwise("workshop", folder), first="Rename it")
            raise Problem(f"{path} is a file, where the workshop needs a folder", fix)


def _obstacle(folder: Path) -> str:
    """Why nothing can be saved in the folder, or in the one that would hold it."""
    nearest = next(path for path in [folder, *folder.parents] if os.path.lexists(path))
    if not os.path.isdir(nearest):
        return f"{nearest} is a file, not a folder"
    trial = nearest / f".padwise-{os.getpid()}"  # os.access is not reliable on Windows
    try:
        trial.touch()
        trial.unlink()
    except OSError as error:
        return f"nothing can be saved in {nearest} ({error.strerror})"
    return ""


def another_folder() -> Path:
    """A free name: here if we can write here, and otherwise in the home folder."""
    parent = Path.home() if _obstacle(Path()) else Path()
    names = (USUAL_NAME if n == 1 else f"{USUAL_NAME}-{n}" for n in count(1))
    return next(parent / name for name in names if not os.path.lexists(parent / name))


def listed(names: list[str]) -> str:
    more = f" and {len(names) - 3} more" if len(names) > 3 else ""
    return ", ".join(names[:3]) + more
