"""Call the learner's function on each case, whatever it does."""

import copy
import sys
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from itertools import islice
from types import FrameType
from typing import Any

from padwise.teaching.exercises._compare import difference
from padwise.teaching.exercises._exercise import Attempt, Case, Exercise

MAX_LINES = 200_000  # in one call; the cases are tiny, so only an endless loop does it
MAX_ITEMS = 1000  # taken from a generator


class EndlessLoop(Exception):
    pass


class Trial:
    """An answer's attempts, smallest first. Each is made once, when first needed."""

    def __init__(self, exercise: Exercise, answer: Callable[..., Any]) -> None:
        self.exercise, self.answer = exercise, answer
        self._made: list[Attempt] = []

    def __iter__(self) -> Iterator[Attempt]:
        for number, (case, want) in enumerate(self._cases()):
            if number == len(self._made):
                self._made.append(self._attempt(case, want))
            yield self._made[number]

    def difference(self, attempt: Attempt) -> str | None:
        """How a result is wrong, if it is."""
        if attempt.remark:
            return None
        exact = self.exercise.exact_types
        return difference(attempt.got, attempt.want, exact_types=exact)

    def wrote(self, frame: FrameType) -> bool:
        """Whether a frame runs the learner's code, and not a library's."""
        return frame.f_globals.get("__name__") == self.answer.__module__

    def _cases(self) -> Iterator[tuple[Case, Any]]:
        """The exercise's cases, and then the first follow-up that a result gives."""
        yield from self.exercise.cases
        for attempt in self._made:
            case = None
            with suppress(Exception):  # the result has some other form
                case = self.exercise.follow_up(attempt.got, *attempt.case.values())
            if case:
                yield case, self.exercise.call(self.exercise.solution, case)
                return

    def _attempt(self, case: Case, want: Any) -> Attempt:
        given = copy.deepcopy(case)
        try:
            with _limit_lines(self.wrote):
                got = self.exercise.run(self.answer, *given.values())
                if isinstance(got, Iterator) and not self.exercise.exact_types:
                    got = list(islice(got, MAX_ITEMS))
        except Exception as error:
            return Attempt(case, error, want, given)
        try:
            with warnings.catch_warnings(action="ignore"):
                allowed = self.exercise.allow(got, want, *case.values())
        except Exception:  # the result is too unlike the right one to show a choice
            allowed = want
        attempt = Attempt(case, got, allowed, given)
        remarks = (r for r in self.exercise.remarks if r.applies(attempt))
        attempt.remark = next((remark.message for remark in remarks), None)
        return attempt


@contextmanager
def _limit_lines(counts: Callable[[FrameType], bool]) -> Iterator[None]:
    """Stop a loop that never ends, before it fills the memory."""
    if sys.gettrace():  # a debugger is using the hook
        yield
        return
    lines = 0

    def count(frame: FrameType, event: str, argument: Any) -> Any:
        nonlocal lines
        lines += 1
        if lines > MAX_LINES:
            raise EndlessLoop(f"stopped after {MAX_LINES:,} steps")
        return count

    sys.settrace(lambda frame, *_: count if counts(frame) else None)
    try:
        yield
    finally:
        sys.settrace(None)
