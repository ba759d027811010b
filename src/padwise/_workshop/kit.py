"""The instructor's plans and notes, from the chapters, the exercises and the slides."""

import re
import tomllib
from typing import Any

from padwise._reference.copies import BOOK, notebooks, prose, title
from padwise.teaching.exercises import _CHAPTERS
from padwise.teaching.exercises._exercise import Exercise

MINUTES_PER_EXERCISE = 5


def fill_in(page: str) -> str:
    """Replace `<!-- plan NAME -->` and `<!-- chapters -->` in a Markdown page."""
    page = re.sub(r"<!-- plan (\w+) -->", lambda mark: _plan(mark[1]), page)
    numbers = range(1, len(_CHAPTERS) + 1)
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
        *_speaker_notes(number),
    ]
    for heading, exercise in exercises.items():
        parts.append(f"**Exercise: [{heading}]({chapter}#exercises)**")
        parts.append(_solution(exercise))
    return "\n\n".join(parts) + "\n"


def _speaker_notes(number: int) -> list[str]:
    deck = (BOOK / "slides.html").read_text("utf-8")
    slides = re.findall(r"(?s)<section.*?</section>", deck)
    notes = []
    for place, slide in enumerate(slides, 1):
        if f"{{{{ {number:02}:" in slide:
            (note,) = re.findall(r"(?s)<aside>(.*?)</aside>", slide)
            notes.append(f"**Slide {place}.** {' '.join(note.split())}")
    return notes


def _solution(exercise: Exercise) -> str:
    mistakes: dict[str, str] = {}
    for gap in [*exercise.gaps, *exercise.typed_only]:
        for piece, why in gap.why.items():
            mistakes.setdefault(why, " ".join(piece.split()))
    lines = "\n".join(f"- `{code}`: {_plain(why)}" for why, code in mistakes.items())
    return (
        f"Hint: {_plain(exercise.hint)}\n\n"
        f"```python\n{exercise.puzzle.source(exercise.puzzle.own)}\n```\n\n"
        f"Wrong answers to expect:\n\n{lines}"
    )


def _plain(text: str) -> str:
    """Escape what Markdown would read as markup."""
    return re.sub(r"[][*_<]", r"\\\g<0>", text)
