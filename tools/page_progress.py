"""A Sphinx extension that keeps a reader's answers, and shows them in the sidebar.

It lists each chapter's exercises and questions, with a key for each. A key is a hash of
what was asked, so an answer to something that has since changed is never found.
"""

import hashlib
import json
import re
from html import unescape
from pathlib import Path
from typing import Any

from docutils import nodes
from page_verdicts import Verdict
from sphinx.application import Sphinx

from padwise.teaching.exercises import _EXERCISES
from padwise.teaching.exercises._gaps import Puzzle

QUIZ = re.compile(r"data-pw-figure='_quiz' data-pw-state='([^']*)'")
SCRIPTS = ["progress-keys.js", "progress-store.js", "progress.js", "quizzes.js"]


def key_of(*asked: Any) -> str:
    return hashlib.sha256(json.dumps(asked).encode()).hexdigest()[:12]


def exercise_key(puzzle: Puzzle, verdicts: list[Verdict]) -> str:
    passes = [not verdict.wrong_gaps for verdict in verdicts]
    return key_of(puzzle.fixed, puzzle.choices, passes)


def question_key(question: dict[str, Any]) -> str:
    choices = [(c["text"], c.get("right", False)) for c in question["choices"]]
    return key_of(question["ask"], question.get("code"), choices)


def keys_in(tree: nodes.document) -> dict[str, Any]:
    """A key for each exercise, by name, and a list of keys for each quiz."""
    exercises = {}
    for cell in tree.findall(nodes.container):
        if name := cell.get("exercise"):  # page_exercises.py has run it
            exercises[name] = exercise_key(_EXERCISES[name].puzzle, cell["verdicts"])
    outputs = "".join(raw.astext() for raw in tree.findall(nodes.raw))
    states = [json.loads(unescape(state)) for state in QUIZ.findall(outputs)]
    quizzes = [list(map(question_key, state["questions"])) for state in states]
    return {"exercises": exercises, "quizzes": quizzes}


def write_keys(app: Sphinx, environment: Any) -> None:
    chapters = {}
    for page in sorted(environment.found_docs):
        keys = keys_in(environment.get_doctree(page))
        if any(keys.values()):
            chapters[Path(page).name] = keys
    script = Path(app.outdir) / "_static" / "progress-keys.js"
    script.write_text(f"const PROGRESS_KEYS = {json.dumps(chapters)};\n", "utf-8")


def setup(app: Sphinx) -> dict[str, bool]:
    app.add_css_file("progress.css")
    for script in SCRIPTS:
        app.add_js_file(script, priority=400, loading_method="defer")
    app.connect("env-updated", write_keys)
    return {"parallel_read_safe": True, "parallel_write_safe": True}
