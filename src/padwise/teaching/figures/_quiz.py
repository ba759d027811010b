"""A chapter's quiz. The questions are in `quizzes.toml`."""

import hashlib
import tomllib
from importlib.resources import files
from typing import Any

from traitlets import List

from padwise.teaching._drawing.picture import Picture, block, folded
from padwise.teaching.figures._figure import Figure


def quizzes() -> dict[str, list[dict[str, Any]]]:
    path = files("padwise.teaching.figures") / "quizzes.toml"
    return tomllib.loads(path.read_text("utf-8"))


def _shuffled(question: dict[str, Any]) -> dict[str, Any]:
    """The choices in an order that says nothing, and is the same in every run."""

    def place(choice: dict[str, Any]) -> bytes:
        text = f"{question['ask']} {question.get('code', '')} {choice['text']}"
        return hashlib.sha256(text.encode()).digest()

    return {**question, "choices": sorted(question["choices"], key=place)}


class Quiz(Figure):
    """The questions on a topic. `answers` holds the index of each choice made."""

    _script = "_quiz"
    questions: Any = List().tag(sync=True)
    answers: Any = List().tag(sync=True)

    def __init__(self, topic: str) -> None:
        topics = quizzes()
        if topic not in topics:
            raise ValueError(f"there is no quiz {topic!r}. Choose from {list(topics)}.")
        questions = [_shuffled(question) for question in topics[topic]]
        super().__init__(questions=questions, answers=[None] * len(questions))

    def _static_picture(self) -> Picture:
        picture = Picture("", "")
        for number, question in enumerate(self.questions, 1):
            picture += block(f"{number}. {question['ask']}", "pw-title")
            if "code" in question:
                picture += block(question["code"], "pw-code")
            for choice in question["choices"]:
                verdict = "Right." if choice.get("right") else "Not quite."
                picture += folded(choice["text"], block(f"{verdict} {choice['why']}"))
        return picture
