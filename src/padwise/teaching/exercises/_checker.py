"""Find the smallest case that an answer gets wrong."""

from collections.abc import Callable
from typing import Any

import padwise.teaching.exercises._report as report
from padwise.teaching.exercises._compare import difference
from padwise.teaching.exercises._exercise import Exercise
from padwise.teaching.exercises._recognise import certain_mistakes
from padwise.teaching.exercises._trial import EndlessLoop, Trial


def grade(exercise: Exercise, answer: Callable[..., Any]) -> report.Verdict:
    """The verdict on a typed answer."""
    trial = Trial(exercise, answer)
    finding = examine(trial)
    whys = certain_mistakes(trial, finding.failure) if finding.failure else []
    return report.Verdict(exercise, finding, whys)


def examine(trial: Trial) -> report.Finding:
    """What a run shows, with no word on its cause."""
    remark = None
    for number, attempt in enumerate(trial):
        got = attempt.got
        if isinstance(got, NotImplementedError) or (got is None and number == 0):
            return report.unfinished()
        if isinstance(got, EndlessLoop):
            return report.raised(
                trial, attempt, "Your code has a loop that never ends."
            )
        if attempt.raised:
            return report.raised(trial, attempt, "Your code raised an error.")
        if how := trial.difference(attempt):
            return report.differs(trial.exercise, attempt, how)
        for name, before in attempt.case.items():
            if difference(attempt.case_after[name], before):
                return report.changed(attempt, name)
        remark = attempt.remark or remark
    return report.passed(remark)
