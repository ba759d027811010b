"""The instructor's plans and notes, from the chapters, the exercises and the slides."""

import re
import tomllib
from typing import Any

from padwise._reference.copies import BOOK, notebooks, prose, title
from padwise.teaching.exercises import _CHAPTERS
from padwise.teaching.exercises._exercise import Exercise
from padwise.teaching.figures._quiz import quizzes

MINUTES_PER_EXERCISE = 5


def fill_in(page: str) -> str:
    """Replace marks such as `<!-- plan day -->` in a Markdown page."""
    page = re.sub(r"<!-- plan (\w+) -->", lambda mark: _plan(mark[1]), page)
    numbers = range(1, len(_CHAPTERS) + 1)
    page = re.sub("<!-- other slides -->", lambda _: _speaker_notes(None), page)
    return re.sub("<!-- chapters -->", lambda _: "\n".join(map(_notes, numbers)), page)


def _chapter(number: int) -> str:
    return notebooks()[number - 1].name


def _teaching_minutes(number: int) -> int:
    return int(re.findall(r"\*About (\d+) minutes", prose(_chapter(number)))[0])


def _exercises(number: int) -> dict[str, Exercise]:
    """By the heading of its task."""
    tasks = prose(_chapter(number)).partition("\n## Exercises")[2]
    headings = re.findall(r"(?m)^### (.*)", tasks)
    return dict(zip(headings, _CHAPTERS[number - 1].EXERCISES, strict=True))


def _plan(name: str) -> str:
    steps = tomllib.loads((BOOK / "plans.toml").read_text("utf-8"))[name]
    lines = ["| What | Starts at | Minutes | Exercises | If you are late |"]
    lines.append("|---|---|---|---|---|")
    clock = 0
    for step in steps:
        what, minutes, exercises = _step(step)
        start, shown = f"{clock // 60}:{clock % 60:02}", " + ".join(map(str, minutes))
        lines.append(f"| {what} | {start} | {shown} | {exercises} | {step['late']} |")
        clock += sum(minutes)
    return "\n".join([*lines, f"| End | {clock // 60}:{clock % 60:02} | | | |"])


def _step(step: dict[str, Any]) -> tuple[str, list[int], str]:
    if "chapter" not in step:
        return step["what"], [step["minutes"]], ""
    number = step["chapter"]
    tasks = list(_exercises(number))
    chosen = tasks[len(tasks) - step["exercises"] :]  # the debugging one is the last
    link = f"[{title(_chapter(number))}](instructor-notes.md#chapter-{number})"
    link += f", slide {' and '.join(map(str, _slides(number)))}"
    minutes = [_teaching_minutes(number), MINUTES_PER_EXERCISE * len(chosen)]
    return link, minutes, "; ".join(chosen)


def _notes(number: int) -> str:
    chapter, exercises = _chapter(number), _exercises(number)
    objectives = re.findall(r"(?s)you can</summary>(.*?)</details>", prose(chapter))[0]
    parts = [
        f"## Chapter {number}",
        f"[{title(chapter)}]({chapter}). Teaching: {_teaching_minutes(number)} "
        f"minutes. Exercises: {MINUTES_PER_EXERCISE * len(exercises)} minutes.",
        f"Afterwards, learners can:\n\n{objectives.strip()}",
        _speaker_notes(number),
    ]
    for heading, exercise in exercises.items():
        parts.append(f"**Exercise: [{heading}]({chapter}#exercises)**")
        parts.append(_solution(exercise))
    return "\n\n".join([*parts, "**Quiz**", _quiz(chapter)]) + "\n"


def _slides(chapter: int | None) -> dict[int, str]:
    """The note of each slide that shows this chapter's picture, by its number."""
    deck, notes = (BOOK / "slides.html").read_text("utf-8"), {}
    for number, slide in enumerate(re.findall(r"(?s)<section.*?</section>", deck), 1):
        picture = re.search(r"\{\{ (\d+):", slide)
        if chapter == (int(picture[1]) if picture else None):
            notes[number] = re.findall("<aside>(.*)</aside>", slide)[0]
    return notes


def _speaker_notes(chapter: int | None) -> str:
    return "\n\n".join(f"**Slide {n}.** {note}" for n, note in _slides(chapter).items())


def _solution(exercise: Exercise) -> str:
    source = exercise.puzzle.source(exercise.puzzle.own)
    mistakes: dict[str, str] = {}
    for gap in [*exercise.gaps, *exercise.typed_only]:
        right = source[slice(*gap.find(source))]
        for wrong, why in gap.why.items():
            swap = " ".join(f"`{wrong}` in place of `{right}`".split())
            mistakes.setdefault(why, f"- {swap}. {_plain(why)}")
    return (
        f"Hint: {_plain(exercise.hint)}\n\n```python\n{source}\n```\n\n"
        "Wrong answers to expect:\n\n" + "\n".join(mistakes.values())
    )


def _quiz(chapter: str) -> str:
    (topic,) = re.findall(r'Quiz\(\\"([\w-]+)', (BOOK / chapter).read_text("utf-8"))
    lines = []
    for number, question in enumerate(quizzes()[topic], 1):
        (right,) = [choice for choice in question["choices"] if choice.get("right")]
        ask, answer, why = map(_plain, (question["ask"], right["text"], right["why"]))
        lines.append(f"{number}. {ask} **{answer}.** {why}")
    return "\n".join(lines)


def _plain(text: str) -> str:
    """Escape what Markdown would read as markup."""
    return re.sub(r"[][*_<]", r"\\\g<0>", text)
