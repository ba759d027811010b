"""What `check` shows: one function for each outcome."""

import inspect
import linecache
import traceback
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import torch

from padwise.teaching._assets import styles
from padwise.teaching._drawing.draw import draw
from padwise.teaching._drawing.jupyterlab import keep_keys
from padwise.teaching._drawing.picture import Picture, block, folded, panel
from padwise.teaching.exercises._compare import difference, dtype_of, has_nan, literal
from padwise.teaching.exercises._exercise import Attempt, Exercise
from padwise.teaching.exercises._trial import Trial

MAX_CHARACTERS, MAX_GRIDS = 500, 4
NOTHING = Picture("", "")
KNOWN_MISTAKE = "Your code acts like a known mistake."
WHY_NAN = (
    "Your result holds NaN, which means “not a number”. It comes from arithmetic with "
    "no answer, such as 0 / 0, 0 * inf, inf - inf, or a softmax of only -inf."
)


@dataclass
class Finding:
    """What a run showed: a sentence, and for a wrong answer the input and results."""

    ok: bool
    summary: str
    evidence: Picture | None = None
    failure: Attempt | None = None  # the call that raised, or gave a wrong result

    def picture(self, cause: str = "") -> Picture:
        """If the cause is known it comes first, above what was seen."""
        if self.evidence is None:
            return block(self.summary, "pw-good pw-full" if self.ok else "")
        seen = _cut(self.summary)
        headline = block(f"Not yet. {cause or seen}", "pw-bad pw-full")
        return headline + (block(seen) if cause else NOTHING) + self.evidence


class Verdict(Picture):
    """What `check` found, above the folded hint and solution."""

    def __init__(self, exercise: Exercise, finding: Finding, whys: list[str]) -> None:
        cause = " ".join([KNOWN_MISTAKE, *whys]) if whys else ""
        shown = finding.picture(cause) + hint_and_solution(exercise)
        super().__init__(shown.html, shown.text)
        self.ok, self.is_finished = finding.ok, finding != unfinished()

    def _repr_html_(self) -> str:
        return f"<style>{styles()}</style>{panel(self.html)}{keep_keys()}"


def hint_and_solution(exercise: Exercise) -> Picture:
    source = inspect.getsource(exercise.solution).rstrip()
    hint = folded("Hint", block(exercise.hint))
    return hint + folded("Solution", block(source, "pw-code"))


def passed(remark: str | None) -> Finding:
    text = f"Correct. {remark}" if remark else "Correct on every input tried."
    return Finding(True, text)


def unfinished() -> Finding:
    todo = "Not finished yet. Have it return a result, then run the cell again."
    return Finding(False, todo)


def differs(exercise: Exercise, attempt: Attempt, how: str) -> Finding:
    found = block(WHY_NAN) if has_nan(attempt.got) else NOTHING
    found += _input(attempt)
    mask = exercise.mask(*attempt.case.values())
    for name, got, want in _parts(attempt.got, attempt.want):
        if difference(got, want, exact_types=exercise.exact_types):
            pair = _show(want, f"{name}: expected" if name else "Expected", mask)
            # Which of their cells they meant as pads is not known: none is hatched.
            pair += _show(got, f"{name}: yours" if name else "Yours")
            found += _row(pair)
    return Finding(False, how, found, attempt)


def raised(trial: Trial, attempt: Attempt, problem: str) -> Finding:
    error = attempt.got
    found = _input(attempt)
    steps = traceback.walk_tb(error.__traceback__)
    if theirs := [(frame, line) for frame, line in steps if trial.wrote(frame)]:
        frame, line = theirs[-1]
        source = linecache.getline(frame.f_code.co_filename, line).strip()
        # Not <listcomp> or <lambda>, but the function around it.
        names = [n for n in frame.f_code.co_qualname.split(".") if n.isidentifier()]
        place = f"Line {line}, in {names[-1]}" if names else f"Line {line}"
        found += block(source, "pw-code", place) if source else block(place)
    found += block(_cut(f"{type(error).__name__}: {error}"), "pw-step")
    return Finding(False, problem, found, attempt)


def changed(attempt: Attempt, name: str) -> Finding:
    problem = f"Your result is right, but you changed the input {name}. Work on a copy."
    pair = _show(attempt.case[name], f"{name}: before")
    pair += _show(attempt.case_after[name], f"{name}: after")
    return Finding(False, problem, _input(attempt) + _row(pair))


def _input(attempt: Attempt) -> Picture:
    lines = [f"{name} = {literal(value)}" for name, value in attempt.case.items()]
    return block("\n".join(lines), "pw-code", "The smallest input that fails")


def _parts(got: Any, want: Any) -> list[tuple[str, Any, Any]]:
    """Pair up the fields of two results, if they have some in common."""
    if isinstance(want, Mapping) and isinstance(got, Mapping):
        shared = [(key, got[key], want[key]) for key in want if key in got]
        if any(difference(ours, theirs) for _, ours, theirs in shared):
            return shared
    if type(want) is tuple and isinstance(got, tuple | list) and len(got) == len(want):
        return [(f"result[{i}]", got[i], part) for i, part in enumerate(want)]
    return [("", got, want)]


def _show(value: Any, title: str, mask: Any = None) -> Picture:
    if not isinstance(value, torch.Tensor) or value.numel() == 0:
        return block(_cut(literal(value)), "pw-step", title)
    if value.ndim == 2:
        return _grid(value, title, mask)
    if value.ndim == 3 and len(value) <= MAX_GRIDS:
        grids = [_grid(part, f"{title}, sample {i}") for i, part in enumerate(value)]
        return _row(sum(grids, NOTHING))
    return block(_cut(literal(value)), "pw-step", title)


def _grid(value: torch.Tensor, title: str, mask: Any = None) -> Picture:
    rows = value.tolist()
    if value.dtype == torch.bool:  # a mask is hatched by itself
        mask = value
    elif value.is_floating_point():  # `draw` would show too few digits
        rows = [[literal(cell) for cell in row] for row in rows]
    fits = mask is not None and mask.shape == value.shape
    return draw(rows, mask if fits else None, title=title, caption=dtype_of(value))


def _row(picture: Picture) -> Picture:
    return Picture(f'<div class="pw-row pw-full">{picture.html}</div>', picture.text)


def _cut(text: str) -> str:
    return text if len(text) <= MAX_CHARACTERS else text[:MAX_CHARACTERS] + "…"
