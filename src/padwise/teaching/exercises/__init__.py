"""The exercises: each solution, written once, with its cases and usual mistakes.

Each chapter has one file, named after its notebook: `_07_masks.py` for `07-masks`.
"""

import importlib
import pkgutil
from collections.abc import Callable
from typing import Any

from padwise.teaching._drawing.picture import Picture
from padwise.teaching.exercises._board import draw_board, record
from padwise.teaching.exercises._checker import grade
from padwise.teaching.exercises._report import Verdict

__all__ = ["board", "check"]

_CHAPTERS = [
    importlib.import_module(f"{__name__}.{module.name}")
    for module in pkgutil.iter_modules(__path__)
    if module.name[1:3].isdigit()
]
_EXERCISES = {
    exercise.solution.__name__: exercise
    for chapter in _CHAPTERS
    for exercise in chapter.EXERCISES
}


def check(answer: Callable[..., Any]) -> Verdict:
    """Run your function on many inputs, and show the smallest that it gets wrong.

    The function's name says which exercise it answers. A wrong or unfinished answer
    raises nothing, so "Run all" goes on. The result's ``ok`` says whether it passed.
    In a workshop folder, that is saved for `board`.
    """
    name = getattr(answer, "__name__", "")
    if name not in _EXERCISES:
        raise ValueError(
            f"no exercise is called {name!r}. Pass the function itself, without "
            "calling it, and keep the name that it has in the chapter."
        )
    verdict = grade(_EXERCISES[name], answer)
    record(name, verdict)
    return verdict


def board(chapter: int | None = None) -> Picture:
    """Which exercises you have solved, large enough to read from across the room.

    Args:
        chapter: Its number. By default, that of the exercise that you checked last.
    """
    names = {
        number: [exercise.solution.__name__ for exercise in module.EXERCISES]
        for number, module in enumerate(_CHAPTERS, 1)
    }
    return draw_board(names, chapter)
