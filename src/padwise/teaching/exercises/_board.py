"""Remember what `check` said, and draw it for an instructor to see.

Each notebook has a kernel of its own, so in a workshop folder the results go to files:
one for each exercise, which holds one word. Elsewhere they last as long as the kernel.
"""

import time
from contextlib import suppress
from pathlib import Path

from padwise.teaching._drawing.picture import Picture, block
from padwise.teaching.exercises._report import Verdict

MANIFEST = "padwise.json"  # `padwise workshop` writes it
_FOLDER = Path(".solved")
_SIGNS = {"solved": "✓", "tried": "?", "open": "–"}
_in_this_kernel: dict[str, tuple[float, str]] = {}


def record(name: str, verdict: Verdict) -> None:
    state = "solved" if verdict.ok else "tried" if verdict.is_finished else "open"
    _in_this_kernel[name] = time.time(), state
    if Path(MANIFEST).is_file():
        with suppress(OSError):  # a read-only folder must not stop `check`
            _FOLDER.mkdir(exist_ok=True)
            (_FOLDER / name).write_text(state, "utf-8")


def _results() -> dict[str, tuple[float, str]]:
    """When each exercise was last checked, and how that ended."""
    found = dict(_in_this_kernel)
    for file in _FOLDER.glob("*"):
        saved = file.stat().st_mtime, file.read_text("utf-8", errors="replace")
        if saved[1] in _SIGNS:
            found[file.name] = max(saved, found.get(file.name, saved))
    return found


def draw_board(chapters: dict[int, list[str]], chapter: int | None) -> Picture:
    results = _results()

    def result(name: str) -> tuple[float, str]:
        return results.get(name, (0, "open"))

    def solved(number: int) -> str:
        states = [result(name)[1] for name in chapters[number]]
        return f"{states.count('solved')} of {len(states)}"

    last_check = {n: max(result(name)[0] for name in chapters[n]) for n in chapters}
    if chapter is None:
        chapter = max(chapters, key=last_check.__getitem__)
    if chapter not in chapters:
        raise ValueError(f"chapter must be a number from 1 to {len(chapters)}.")

    title = f"Chapter {chapter}: {solved(chapter)}"
    states = {name: result(name)[1] for name in chapters[chapter]}
    tiles = "".join(
        f'<div class="pw-{state}"><b>{_SIGNS[state]}</b>{name}<br>{state}</div>'
        for name, state in states.items()
    )
    html = (
        f'<div class="pw-board-title">{title}</div><div class="pw-board">{tiles}</div>'
    )
    lines = [f"{_SIGNS[state]} {name}: {state}" for name, state in states.items()]
    picture = Picture(html, "\n".join([title, *lines]))
    others = [f"chapter {n}: {solved(n)}" for n in chapters if last_check[n]]
    return picture + block(f"Solved so far, {'; '.join(others) or 'none'}.")
