"""What an exercise is made of."""

import copy
import operator
import random
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import torch

from padwise.teaching.exercises._compare import literal
from padwise.teaching.exercises._gaps import Gap, Puzzle, WrongVersion

Case = dict[str, Any]  # a call's arguments, by name

SIZES, CASES_PER_SIZE = (1, 2, 3, 4, 6, 10), 8


@dataclass
class Attempt:
    """One call of the learner's function."""

    case: Case
    got: Any  # its result, or the error that it raised
    want: Any
    case_after: Case  # the arguments as the call left them
    remark: str | None = None  # with one, the call counts as neither right nor wrong

    @property
    def raised(self) -> bool:
        return isinstance(self.got, Exception)


@dataclass
class Remark:
    """A limit that does not make an answer wrong. It passes, with the message."""

    message: str
    # Takes their result, the right one and the arguments.
    test: Callable[..., Any]

    def applies(self, attempt: Attempt) -> bool:
        try:
            return bool(self.test(attempt.got, attempt.want, *attempt.case.values()))
        except Exception:  # the result has some other form
            return False


def _size(case: Case, want: Any) -> int:
    """A short input is not small if its result is large: [12] for a 12 × 12 mask."""
    cells = want.numel() if isinstance(want, torch.Tensor) else 0
    return max(len(literal(case)), cells)


@dataclass
class Exercise:
    solution: Callable[..., Any]
    hint: str
    # Makes the arguments of one call. The second argument grows from 1.
    case: Callable[[random.Random, int], Case]
    # What a reader of the site chooses, in the order of the code.
    gaps: list[Gap]
    # Mistakes that the site does not offer. Each is one edit of the solution.
    typed_only: list[Gap] = field(default_factory=list)
    # Cases that chance might miss.
    edge_cases: list[Case] = field(default_factory=list)
    # One more case, aimed at a choice that the learner made, or None. Takes their
    # result and the arguments.
    follow_up: Callable[..., Case | None] = lambda got, *arguments: None
    remarks: list[Remark] = field(default_factory=list)
    # Calls the function, for an exercise whose result needs more than a call.
    run: Callable[..., Any] = operator.call
    # Where the task leaves a choice, the right result with the learner's choice.
    # Takes their result, the solution's and the arguments.
    allow: Callable[..., Any] = lambda got, want, *arguments: want
    # For a result that is of no use in another dtype, such as a loss's labels.
    exact_types: bool = False
    # The mask to draw the expected result with, from the arguments.
    mask: Callable[..., Any] = lambda *arguments: None

    @cached_property
    def puzzle(self) -> Puzzle:
        return Puzzle(self.solution, self.gaps)

    @cached_property
    def wrong_versions(self) -> list[WrongVersion]:
        """What a typed answer is compared with."""
        edits = [Puzzle(self.solution, [gap]) for gap in self.typed_only]
        puzzles = [self.puzzle, *edits]
        return [version for puzzle in puzzles for version in puzzle.wrong_versions()]

    @cached_property
    def cases(self) -> list[tuple[Case, Any]]:
        """Each case with its right result: the same in every run, smallest first."""
        rng = random.Random(0)
        made = [self.case(rng, size) for size in SIZES for _ in range(CASES_PER_SIZE)]
        cases = {literal(case): case for case in made + self.edge_cases}.values()
        solved = [(case, self.call(self.solution, case)) for case in cases]
        return sorted(solved, key=lambda pair: _size(*pair))

    def call(self, function: Callable[..., Any], case: Case) -> Any:
        return self.run(function, *copy.deepcopy(case).values())
