"""The exercises: each solution, written once, with its cases and usual mistakes."""

from collections.abc import Callable
from typing import Any

from padwise.teaching.exercises import (
    _collators,
    _hugging_face,
    _long_texts,
    _silent_bugs,
    _speed,
    _stack,
    _tf_data,
    _zero_pad,
)
from padwise.teaching.exercises._checker import Verdict, grade

__all__ = ["check"]

_EXERCISES = {
    exercise.solution.__name__: exercise
    for chapter in (
        _stack,
        _zero_pad,
        _collators,
        _hugging_face,
        _long_texts,
        _tf_data,
        _silent_bugs,
        _speed,
    )
    for exercise in chapter.EXERCISES
}


def check(answer: Callable[..., Any]) -> Verdict:
    """Run your function on many inputs, and show the smallest that it gets wrong.

    The function's name says which exercise it answers. A wrong or unfinished answer
    raises nothing, so "Run all" goes on. The result's ``ok`` says whether it passed.
    """
    name = getattr(answer, "__name__", None)
    if name not in _EXERCISES:
        raise ValueError(
            f"no exercise is called {name!r}. Pass the function itself, without "
            "calling it, and keep the name that it has in the chapter."
        )
    return grade(_EXERCISES[name], answer)
