"""Errors for a learner, whose message says all that there is to know."""

from typing import TypeVar

Error = TypeVar("Error", bound=Exception)


def short(error: Error) -> Error:
    """A notebook shows this error as its message alone, with no traceback."""
    lines = [f"{type(error).__name__}: {error}"]
    vars(error)["_render_traceback_"] = lambda: lines  # IPython looks for this
    return error
