"""What a workshop folder holds, and what can be wrong with one."""

import json
import os
from itertools import count
from pathlib import Path

from padwise._workshop import commands
from padwise._workshop.copies import BOOK, linked_sources, notebooks
from padwise._workshop.reference import place
from padwise.teaching._models import FILES

USUAL_NAME = "my-workshop"
SUBFOLDERS = ("models", "reference", "source")
RELEASED_CHAPTERS = (12, 17)  # how many a folder from each earlier release has
FIRST_RELEASE_MODELS = 3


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


def markdown_pages() -> list[str]:
    return sorted(path.name for path in BOOK.glob("*.md"))


def _later_chapters(folder: Path) -> list[str]:
    """Those that came after the release that made the folder. It works without them."""
    numbered = [name for name in chapters() if name[:2].isdigit()]
    for size in RELEASED_CHAPTERS:
        if not any((folder / name).exists() for name in numbered[size:]):
            return numbered[size:]
    return []


def chapters_needed(folder: Path) -> list[str]:
    return [name for name in chapters() if name not in _later_chapters(folder)]


def models_needed(folder: Path) -> list[str]:
    numbered = [name for name in chapters_needed(folder) if name[:2].isdigit()]
    if len(numbered) == RELEASED_CHAPTERS[0]:
        return list(FILES)[:FIRST_RELEASE_MODELS]
    return list(FILES)


def other_files() -> list[str]:
    """All that the chapters link to. They run without these."""
    return [*map(place, [*markdown_pages(), *linked_sources()]), "slides.html"]


def is_workshop(folder: Path) -> bool:
    """The project's own book/ has the chapters too, beside its Markdown pages."""
    has_a_chapter = any(os.path.isfile(folder / name) for name in chapters())
    has_the_pages = os.path.isfile(folder / "cheat-sheet.md")
    return has_a_chapter and (os.path.isdir(folder / "models") or not has_the_pages)


def unreadable_notebooks(folder: Path) -> list[str]:
    names = [*chapters(), *map(place, markdown_pages())]
    return [n for n in names if (folder / n).exists() and not _is_notebook(folder / n)]


def _is_notebook(path: Path) -> bool:
    try:
        return "cells" in json.loads(path.read_bytes())
    except (OSError, ValueError, TypeError):
        return False


def cut_short(folder: Path) -> list[str]:
    """The slides and source files that a broken copy left without their end."""
    sources = [folder / place(link) for link in linked_sources()]
    cut = [path for path in sources if path.is_file() and not path.stat().st_size]
    slides = folder / "slides.html"
    if slides.is_file() and b"</html>" not in slides.read_bytes():
        cut.append(slides)
    return [path.relative_to(folder).as_posix() for path in cut]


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
