"""A Sphinx extension that swaps each typed exercise for one with gaps to fill.

The verdicts are computed when Sphinx reads a chapter, and stay in its doctree. So they
are computed again only when the chapter or the package has changed.
"""

import json
import re
from collections.abc import Iterator
from html import escape
from pathlib import Path
from typing import Any

import page_verdicts
from docutils import nodes
from publishing import ADDRESS
from pygments import highlight
from pygments.formatters import HtmlFormatter
from pygments.lexers import PythonLexer
from sphinx.application import Sphinx
from sphinx.errors import ExtensionError

import padwise
from padwise.teaching.exercises import _CHAPTERS, _EXERCISES
from padwise.teaching.exercises._exercise import Exercise
from padwise.teaching.exercises._gaps import Puzzle
from padwise.teaching.exercises._report import hint_and_solution

# Each notebook's name, such as "07-masks", with its exercises.
CHAPTERS: dict[str, list[Exercise]] = {
    module.__name__.rpartition("._")[2].replace("_", "-"): module.EXERCISES
    for module in _CHAPTERS
}
NOTEBOOK_INTRODUCTION = "Finish or fix each function"
INTRODUCTION = (
    "Choose a piece of code for each gap, and press Check. You see which gaps are "
    "wrong, and the smallest input that fails, from a real run of the code that you "
    "chose. More than one choice can be right. Your browser keeps your answers."
)


def coloured(code: str) -> str:
    lexer = PythonLexer(stripnl=False, ensurenl=False)
    html = highlight(code, lexer, HtmlFormatter(nowrap=True))
    html = html.replace("(</span>", "(</span><wbr>")  # a good place to wrap a line
    return html if code.endswith("\n") else html.removesuffix("\n")


def code_with_gaps(puzzle: Puzzle) -> str:
    html = coloured(puzzle.fixed[0])
    for number, code in enumerate(puzzle.fixed[1:], 1):
        html += f'<span class="exercise-gap">gap {number}</span>{coloured(code)}'
    lines = []
    for line, text in zip(
        html.split("\n"), "_".join(puzzle.fixed).split("\n"), strict=True
    ):
        indent = len(text) - len(text.lstrip())  # where a wrapped line goes on
        lines.append(f'<div style="--indent:{indent}">{line or " "}</div>')
    return f'<div class="exercise-code highlight">{"".join(lines)}</div>'


def choice(number: int, piece: str, why: str | None) -> str:
    sentence = f' data-why="{escape(why)}"' if why else ""
    return (
        f'<label><input type="radio" name="gap{number}" value="{escape(piece)}"'
        f"{sentence}><span>{escape(piece)}</span></label>"
    )


def choices(puzzle: Puzzle) -> str:
    groups = []
    for i, gap in enumerate(puzzle.gaps):
        number = i + 1
        labels = [choice(number, p, gap.why.get(p)) for p in puzzle.choices[i]]
        groups.append(
            f"<fieldset><legend>Gap {number}</legend>{''.join(labels)}"
            '<p class="pw-bad exercise-why" translate="yes" hidden></p></fieldset>'
        )
    return f'<div class="exercise-choices">{"".join(groups)}</div>'


def ways_to_type(chapter: str) -> str:
    notebook = f"{chapter}.ipynb"
    links = f'<a href="../_sources/book/{notebook}" download>download the notebook</a>'
    if ADDRESS:
        links = f'<a href="{ADDRESS.link(notebook)}">open it in Colab</a> or {links}'
    return f'<p class="exercise-links">To type the code yourself, {links}.</p>'


def form(
    chapter: str, exercise: Exercise, verdicts: list[page_verdicts.Verdict]
) -> str:
    """The exercise's HTML. book/static/exercises.js makes it work."""
    puzzle = exercise.puzzle
    different = list(dict.fromkeys(verdict.html for verdict in verdicts))
    templates = "".join(f"<template>{html}</template>" for html in different)
    combinations = [[different.index(v.html), v.wrong_gaps] for v in verdicts]
    # The script restores the choices itself, with their verdict.
    return (
        f'<div class="pw pw-figure exercise"><form name="{puzzle.name}" '
        f'aria-label="Exercise: {puzzle.name}" autocomplete="off" '
        f'data-combinations="{json.dumps(combinations, separators=(",", ":"))}">'
        f"{code_with_gaps(puzzle)}{choices(puzzle)}"
        '<div class="exercise-buttons" hidden><button>Check</button>'
        '<button type="button" name="clear">Clear</button></div>'
        "<noscript><p>Checking needs JavaScript. Make your choices, and then compare "
        "them with the solution below.</p></noscript>"
        '<div role="status"></div><div class="pw-row exercise-evidence"></div>'
        f"{hint_and_solution(exercise).html}{ways_to_type(chapter)}{templates}"
        "</form></div>"
    )


def code_to_debug(stub: str) -> list[nodes.Node]:
    """The wrong code that a debugging task speaks of. Other stubs are empty."""
    if "raise NotImplementedError" in stub:
        return []
    return [
        nodes.literal_block(stub, stub, language="python"),
        nodes.paragraph(text="Fill the gaps to make a version that works."),
    ]


def exercise_cells(tree: Any) -> list[nodes.container]:
    cells = tree.findall(nodes.container)
    return [cell for cell in cells if "tag_exercise" in cell["classes"]]


def sources_of_verdicts(chapter: str) -> Iterator[Path]:
    """All of the package but the other chapters' exercises, and how they are run."""
    yield Path(page_verdicts.__file__)
    own_file = f"_{chapter.replace('-', '_')}"
    for path in Path(padwise.__file__).parent.rglob("*.py"):
        if path.stem == own_file or not re.match(r"_\d\d_", path.stem):
            yield path


def run_exercises(app: Sphinx, tree: Any) -> None:
    """Give each exercise's cell its name, its stub and its verdicts."""
    chapter = Path(app.env.docname).name
    names = [exercise.puzzle.name for exercise in CHAPTERS.get(chapter, [])]
    for cell in exercise_cells(tree):
        source = cell.next_node(nodes.literal_block).astext()
        parts = re.fullmatch(r"(?s)(.*?)\s*check\((\w+)\)\s*", source)
        if not parts or parts[2] not in names:
            raise ExtensionError(
                f"In {chapter}, each cell tagged `exercise` must end in check(name), "
                f"where the name is one of {names}."
            )
        cell["stub"], cell["exercise"] = parts.groups()
        cell["verdicts"] = page_verdicts.run(_EXERCISES[cell["exercise"]])
    if names:
        for path in sources_of_verdicts(chapter):
            app.env.note_dependency(str(path))


def swap_exercises(app: Sphinx, tree: Any, page: str) -> None:
    for cell in exercise_cells(tree):
        html = form(Path(page).name, _EXERCISES[cell["exercise"]], cell["verdicts"])
        swapped = [*code_to_debug(cell["stub"]), nodes.raw("", html, format="html")]
        cell.parent.replace(cell, swapped)
    for paragraph in list(tree.findall(nodes.paragraph)):
        if paragraph.astext().startswith(NOTEBOOK_INTRODUCTION):
            paragraph.replace_self(nodes.paragraph(text=INTRODUCTION))


def add_assets(app: Sphinx, page: str, *context: Any) -> None:
    if Path(page).name in CHAPTERS:
        app.add_css_file("exercises.css", priority=901)  # after padwise.css
        app.add_js_file("exercises.js", loading_method="defer")


def setup(app: Sphinx) -> dict[str, bool]:
    app.setup_extension("page_progress")
    app.connect("doctree-read", run_exercises)
    app.connect("doctree-resolved", swap_exercises)
    app.connect("html-page-context", add_assets)
    return {"parallel_read_safe": True, "parallel_write_safe": True}
