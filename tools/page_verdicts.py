"""Run every way to fill an exercise's gaps, and find the gaps that are to blame."""

import os
from dataclasses import dataclass

from padwise.teaching.exercises._checker import examine
from padwise.teaching.exercises._exercise import Exercise
from padwise.teaching.exercises._gaps import Puzzle
from padwise.teaching.exercises._trial import Trial

Pieces = tuple[str, ...]  # one for each gap

# Chapter 6 runs TensorFlow, which would fill the build's log.
os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")


@dataclass
class Verdict:
    html: str
    wrong_gaps: list[int]  # counted from 0, and empty for a right answer


def run(exercise: Exercise) -> list[Verdict]:
    """A verdict for each of the puzzle's combinations, in their order."""
    puzzle = exercise.puzzle
    findings = {
        pieces: examine(Trial(exercise, puzzle.answer(pieces)))
        for pieces in puzzle.combinations()
    }
    passing = [pieces for pieces, finding in findings.items() if finding.ok]
    verdicts = []
    for pieces, finding in findings.items():
        wrong = gaps_to_change(puzzle, pieces, passing)
        verdicts.append(Verdict(finding.picture(name_gaps(wrong)).html, wrong))
    return verdicts


def gaps_to_change(puzzle: Puzzle, pieces: Pieces, passing: list[Pieces]) -> list[int]:
    """The fewest gaps with a wrong piece that must change for the code to pass.

    One piece can make another harmless, and then that one is not among them.
    """
    suspects = set(puzzle.whys(pieces))
    repairs = [
        [i for i, piece in enumerate(pieces) if piece != right[i]] for right in passing
    ]
    repairs = [gaps for gaps in repairs if suspects.issuperset(gaps)]
    if not repairs:
        raise ValueError(
            f"{puzzle.name} fails with the pieces {pieces}, whatever replaces the "
            "wrong ones. The pieces in `right` must work with each other."
        )
    return min(repairs, key=len)


def name_gaps(gaps: list[int]) -> str:
    if not gaps:
        return ""
    *others, last = (str(gap + 1) for gap in gaps)
    if not others:
        return f"Gap {last} is wrong."
    return f"Gaps {', '.join(others)} and {last} are wrong."
