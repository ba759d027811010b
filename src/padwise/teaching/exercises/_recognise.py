"""Name the mistake in a typed answer, but only when that is certain.

The answer is compared with each wrong version of the solution. Two bugs often give one
result on one input, so a version counts only if it acts the same on every case.
"""

import io
import warnings
from contextlib import redirect_stdout

from padwise.teaching.exercises._compare import difference, literal
from padwise.teaching.exercises._exercise import Attempt, Exercise
from padwise.teaching.exercises._gaps import WrongVersion
from padwise.teaching.exercises._trial import EndlessLoop, Trial


def certain_mistakes(trial: Trial, failure: Attempt) -> list[str]:
    """The sentences that all the versions which act like the answer have in common."""
    if len(trial.exercise.cases) == 1:
        return []
    # This tries more cases, but the learner's prints should end at the one shown.
    with redirect_stdout(io.StringIO()), warnings.catch_warnings(action="ignore"):
        versions = [
            version
            for version in trial.exercise.wrong_versions
            if _acts_like(version, failure, trial.exercise)  # the quickest test first
            and all(_acts_like(version, each, trial.exercise) for each in trial)
        ]
    if not versions or not _shows_its_cause(trial):
        return []
    first, *others = versions
    return [why for why in first.whys if all(why in other.whys for other in others)]


def _acts_like(version: WrongVersion, attempt: Attempt, exercise: Exercise) -> bool:
    if attempt.remark:  # the case is beyond the task
        return True
    try:
        result = exercise.call(version.function, attempt.case)
    except Exception:
        return attempt.raised and not isinstance(attempt.got, EndlessLoop)
    return not difference(attempt.got, result, exact_types=exercise.exact_types)


def _shows_its_cause(trial: Trial) -> bool:
    """An error has many causes, and so has a result that never changes."""
    returned = [attempt for attempt in trial if not attempt.raised]
    varies = len({literal(attempt.got) for attempt in returned}) > 1
    return varies and any(map(trial.difference, returned))
