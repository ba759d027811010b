"""Bring a folder's notebooks and slides up to date, and never touch a learner's work.

A file is the learner's if its source is none that padwise wrote. `padwise.json` in the
folder has the fingerprint of each source that was written, and released.txt those of
the two releases that kept no such file.
"""

import hashlib
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from padwise import __version__
from padwise._reference.copies import numbers
from padwise._workshop import commands
from padwise._workshop.folder import Problem, run
from padwise._workshop.pages import todays_files
from padwise.teaching.exercises._board import MANIFEST

_RELEASED = Path(__file__).with_name("released.txt").read_text("utf-8").split()


class Change(NamedTuple):
    name: str  # of today's file
    place: str  # where it goes: that name, or one beside the learner's own file
    text: str


def changes(folder: Path) -> Iterator[Change]:
    written = _manifest(folder)["files"]
    for name, text in todays_files().items():
        if place := _place_for(folder, name, fingerprint(text), written):
            yield Change(name, place, text)


def _place_for(folder: Path, name: str, todays: str, written: dict[str, str]) -> str:
    """Where today's copy of a file must go, or "" if the folder has it."""
    if not (folder / name).exists():
        return name
    text = (folder / name).read_text("utf-8", errors="replace")
    found = fingerprint(text)
    is_work_on_todays = written.get(name) == todays and _sources(text) is not None
    if found == todays or is_work_on_todays:
        return ""
    if found == written.get(name) or found in _RELEASED:
        return name
    beside = Path(name).with_stem(f"{Path(name).stem}-new").as_posix()
    return _place_for(folder, beside, todays, written)


def update(folder: Path) -> list[Change]:
    manifest, due = _manifest(folder), list(changes(folder))
    for change in due:
        _write(folder / change.place, change.text)
        manifest["files"][change.place] = fingerprint(change.text)
        _write(folder / MANIFEST, json.dumps(manifest, indent=1))
    return due


def fingerprint(text: str) -> str:
    """Running a notebook changes its outputs, and may add an empty cell at its end."""
    sources = _sources(text)
    text = text if sources is None else json.dumps([x for x in sources if x.strip()])
    return hashlib.sha256(text.encode()).hexdigest()[:16]


def _sources(text: str) -> list[str] | None:
    """Each cell's source, or None if this is not a notebook."""
    try:
        return ["".join(cell["source"]) for cell in json.loads(text)["cells"]]
    except (ValueError, KeyError, TypeError):
        return None


def _manifest(folder: Path) -> dict[str, Any]:
    """Without one, no file is known to be ours, so none is replaced by mistake."""
    try:
        stored = json.loads((folder / MANIFEST).read_bytes())
        version, files = numbers(stored["version"]), dict(stored["files"])
    except (OSError, ValueError, KeyError, TypeError, AttributeError):
        version, files = [], {}
    if version > numbers(__version__):
        raise Problem(
            f"{folder} needs padwise {stored['version']}, but this is {__version__}",
            run(
                commands.pip_install("--upgrade", ".[workshop]"),
                first="Go to today's copy of the project",
            ),
        )
    return {"version": __version__, "files": files}


def _write(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.part")  # so that no file is half written
    draft.write_text(text, "utf-8")
    draft.replace(path)
