"""Each exercise as a learner meets it, and the checker against many answers."""

import ast
import importlib
import inspect
import linecache
import pkgutil
import re
import sys
from dataclasses import replace
from functools import cache
from pathlib import Path

import answers
import nbformat
import pytest
import torch
from bs4 import BeautifulSoup

from padwise.teaching.exercises import _CHAPTERS, _EXERCISES, check
from padwise.teaching.exercises._checker import grade
from padwise.teaching.exercises._gaps import Gap, Puzzle, Wrong
from padwise.teaching.exercises._report import KNOWN_MISTAKE, WHY_NAN

BOOK = Path(__file__).parents[2] / "book"
UNFINISHED, FROM_A_CELL = "Not finished yet", "code from a cell"

for chapter in pkgutil.iter_modules(answers.__path__):
    importlib.import_module(f"answers.{chapter.name}")

# What each debugging exercise says about its stub. The other stubs are unfinished.
STUB_ADVICE = {
    "collate_ids": "shortest length loses ids",
    "collate_with_mask": "Ids must stay integers",
    "CutAndPad": "cannot be pickled",
    "cut_prompt": "cuts the answer",
    "pad_tags": "0 is a real label",
    "cut_windows": "in no window",
    "make_batches": "'order in epoch 2' is 'the same'",
    "attend": "a score of 0 does not hide them",
    "make_labels": "never learns to stop",
    "pixel_mask": "whole rows",
    "sort_pools": "only full pools",
    "block_mask": "samples before",
    "throughput": "the warm-up",
    "batches_left": "step is not one batch",
    "part_weights": "first label",
    "masked_mse": "includes the pads",
    "eval_loss": "batches' means",
    "word_tags": "first word has the number 0",
    "score_samples": "another sample",
}


@cache
def stubs():
    """Exercise -> (its cell, the light imports that its chapter has run by then)."""
    found = {}
    for path in BOOK.glob("*.ipynb"):
        imports = []
        for cell in nbformat.read(path, as_version=4).cells:
            if cell.cell_type != "code" or cell.source.startswith("%%"):
                continue
            body = ast.parse(cell.source).body
            if "exercise" in cell.metadata.get("tags", []):
                found[body[-1].value.args[0].id] = cell.source, "\n".join(imports)
            lines = [
                ast.unparse(n)
                for n in body
                if isinstance(n, ast.Import | ast.ImportFrom)
            ]
            imports += [x for x in lines if re.match(r"\w+ (torch|functools)\b", x)]
    return found


def in_a_cell(name, source):
    """The verdict on this source, run as a notebook runs a cell."""
    names = {"__name__": "__main__", "check": lambda _: None, "START": 1, "END": 2}
    exec(stubs()[name][1], names)
    linecache.cache["cell"] = (len(source), None, source.splitlines(True), "cell")
    exec(compile(source, "cell", "exec"), names)
    return check(names[name])


def edited(name, right, wrong):
    """The verdict on the solution with one edit."""
    source = inspect.getsource(_EXERCISES[name].solution)
    assert right in source
    return in_a_cell(name, source.replace(right, wrong))


@cache
def verdict_on_stub(name):
    return in_a_cell(name, stubs()[name][0])


def headline(verdict):
    return verdict.text.splitlines()[0]


def page(verdict):
    return BeautifulSoup(verdict.html, "html.parser")


def label(value):
    return getattr(value, "__name__", None)


def test_each_exercise_is_in_the_book_and_has_enough_answers():
    assert set(stubs()) == set(_EXERCISES)
    for name in _EXERCISES:
        assert sum(name == exercise for exercise, _ in answers.RIGHT) >= 3, name


def test_each_chapter_has_one_file_named_after_it():
    files = {
        chapter.__name__.rpartition("._")[2].replace("_", "-"): {
            exercise.solution.__name__ for exercise in chapter.EXERCISES
        }
        for chapter in _CHAPTERS
    }
    assert files == {
        path.stem: set(re.findall(r'"check\((\w+)\)"', path.read_text("utf-8")))
        for path in BOOK.glob("[0-9]*.ipynb")
    }


@pytest.mark.parametrize("name", _EXERCISES)
def test_the_stub_fails_and_the_solution_that_it_shows_passes(name):
    stub = verdict_on_stub(name)
    assert not stub.ok and STUB_ADVICE.get(name, UNFINISHED) in headline(stub)
    hint, shown = page(stub)("details", open=False)
    assert hint.summary.text == "Hint"
    assert headline(in_a_cell(name, shown.pre.text)) == "Correct on every input tried."


@pytest.mark.parametrize(("name", "answer"), answers.RIGHT, ids=label)
def test_a_right_answer_passes(name, answer):
    verdict = grade(_EXERCISES[name], answer)
    assert verdict.ok, verdict
    assert answers.REMARKS.get(answer, "on every input tried") in headline(verdict)


@pytest.mark.parametrize(("name", "answer"), answers.WRONG, ids=label)
def test_an_unknown_wrong_answer_fails_with_no_named_mistake(name, answer):
    verdict = grade(_EXERCISES[name], answer)
    assert not verdict.ok and KNOWN_MISTAKE not in verdict.text, verdict


def test_each_remark_is_shown_for_some_answer():
    for exercise in _EXERCISES.values():
        for remark in exercise.remarks:
            assert any(words in remark.message for words in answers.REMARKS.values())


def test_each_list_of_numbers_or_words_repeats_an_item_in_some_case():
    """Or an answer that drops repeats, or searches by value, would pass."""
    lists, with_repeats = set(), set()
    for name, exercise in _EXERCISES.items():
        for case, _ in exercise.cases:
            for argument, value in case.items():
                if isinstance(value, list) and value and type(value[0]) in (int, str):
                    lists.add((name, argument))
                    if len(set(value)) < len(value):
                        with_repeats.add((name, argument))
    assert lists - with_repeats == {("split_cells", "cuts")}  # which the task rules out


@pytest.mark.parametrize("name", [n for n, e in _EXERCISES.items() if e.typed_only])
def test_each_typed_only_mistake_is_named(name):
    """It has no other use, and is not named if another mistake acts the same."""
    exercise = _EXERCISES[name]
    for gap in exercise.typed_only:
        for version in Puzzle(exercise.solution, [gap]).wrong_versions():
            said = headline(grade(exercise, version.function))
            assert said == f"Not yet. {KNOWN_MISTAKE} {version.whys[0]}"


def test_a_mistake_is_named_however_it_is_written():
    source = """def attend(scores, mask):
        zeroed = [torch.where(m, row, 0) for row, m in zip(scores, mask)]
        return torch.stack([row.softmax(0) * m for row, m in zip(zeroed, mask)])
    """
    said = headline(in_a_cell("attend", source))
    assert "a score of 0 does not hide them" in said and "after the softmax" not in said


def test_a_mask_by_value_is_not_blamed_on_another_pad_value():
    source = """def collate_with_mask(sequences):
        ids = pad_sequence(sequences, batch_first=True, padding_value=-1)
        return {"ids": ids, "mask": ids != 0}
    """
    said = headline(in_a_cell("collate_with_mask", source))
    assert "A real id can be 0" in said and "pad value" not in said


def cut_to(*pieces, **changes):
    """`cut_prompt`, where each of these ways to keep the prompt is a known mistake."""
    gap = Gap("kept = ___", *(Wrong(piece, f"Not {piece}.") for piece in pieces))
    return replace(_EXERCISES["cut_prompt"], gaps=[gap], typed_only=[], **changes)


def keeps_one(prompt, answer, limit):
    return prompt[:1] + answer


def test_a_mistake_is_named_only_if_it_alone_matches_on_every_case():
    def said(exercise, answer=keeps_one):
        return headline(grade(exercise, answer)).removeprefix("Not yet. ")

    assert said(cut_to("prompt[:1]", "prompt")) == f"{KNOWN_MISTAKE} Not prompt[:1]."
    assert said(cut_to("prompt[:1]", "[prompt[0]]")).startswith("Your result has")
    # This differs only where a prompt does not start with 1, in one late case.
    assert said(cut_to("[1]")).startswith("Your result has")

    case = {"prompt": [1, 2], "answer": [7], "limit": 3}
    one_case = cut_to("prompt[:1]", case=lambda *_: case, edge_cases=[])
    assert said(one_case).startswith("Your result has")


@pytest.mark.parametrize(
    ("name", "body"),
    [
        ("word_tags", "return []"),  # as with the piece `i:`
        ("CutAndPad", "return lambda samples: samples.cut"),  # as with `self.cut(x)`
    ],
)
def test_a_constant_result_or_an_error_gets_no_named_mistake(name, body):
    verdict = in_a_cell(name, f"def {name}(*arguments): {body}")
    assert not verdict.ok and KNOWN_MISTAKE not in verdict.text


@pytest.mark.parametrize(
    ("name", "right", "wrong", "is_nan"),
    [
        (
            "attend",
            "scores.masked_fill(~mask, -torch.inf)",
            "(scores + (1 - mask.float()) * -torch.inf)",
            True,
        ),
        ("collate_with_mask", '"ids": ids', '"ids": ids * 0 / 0', True),
        ("throughput", "sum(seconds[1:])", "float('nan')", True),
        ("attend", "-torch.inf", "0", False),
    ],
)
def test_nan_is_explained(name, right, wrong, is_nan):
    assert (WHY_NAN in edited(name, right, wrong).text) == is_nan


ODD_RESULTS = ["'</div><b>'", "[]", "{'<b>': 1}", "[['<b>'], None]", "-7", "len"]


@pytest.mark.parametrize("name", _EXERCISES)
def test_any_result_gets_a_verdict_and_stays_text(name):
    for result in [*ODD_RESULTS, "__import__('torch').full((1, 1, 1, 1), 0.5)"]:
        verdict = in_a_cell(name, f"def {name}(*arguments): return {result}")
        assert not verdict.ok and "Not yet" in verdict.text, verdict
        assert "<b>" not in verdict.html


@pytest.mark.parametrize("name", _EXERCISES)
def test_an_error_shows_the_learners_own_line(name):
    source = (
        "import json\n"
        "def helper():\n"
        "    return json.loads('<b>')\n"
        f"def {name}(*arguments):\n"
        "    return helper()\n"
    )
    verdict = in_a_cell(name, source)
    assert headline(verdict) == "Not yet. Your code raised an error."
    assert (
        "Line 3, in helper\nreturn json.loads('<b>')\nJSONDecodeError" in verdict.text
    )
    assert "<b>" not in verdict.html


def test_an_endless_loop_is_stopped():
    source = """def cut_windows(ids, size, overlap):
        windows, start = [], 0
        while start < len(ids):
            windows.append(ids[start : start + size])
            start = min(start + size, len(ids)) - overlap
        return windows
    """
    tracer = sys.gettrace()
    sys.settrace(None)  # with a tracer, such as coverage's, the checker sets no limit
    try:
        verdict = in_a_cell("cut_windows", source)
        assert sys.gettrace() is None
    finally:
        sys.settrace(tracer)
    assert "never ends" in headline(verdict) and ", in cut_windows" in verdict.text


def test_the_learners_last_print_is_for_the_case_shown(capsys):
    source = "def make_offsets(lengths): print(lengths); return [0, *lengths]"
    verdict = in_a_cell("make_offsets", source)
    assert f"lengths = {capsys.readouterr().out.splitlines()[-1]}\n" in verdict.text


def test_an_empty_body_is_unfinished():
    assert UNFINISHED in in_a_cell("add_ends", "def add_ends(a, b): ...").text


@pytest.mark.parametrize(
    ("name", "right", "wrong", "words"),
    [
        ("attend", "dim=1)", "dim=1) * 1.002", r"at \[0, \d\] is (.+), where (?!\1 )"),
        ("attend", "dim=1)", "dim=1)[None]", r"shape \(1, 2, \d\), where \(2, \d\)"),
        ("make_labels", "-100)", "-100).numpy()", "NumPy array .*, where a tensor"),
        ("make_offsets", "[:i])", "[:i]) / 1", "is a float, where an integer is"),
        ("block_mask", ".tril()", "", r"lengths = \[2\]\n"),
        ("pixel_mask", "return mask", "return ~mask", r"sizes = \[\(\d, \d\), "),
        ("make_offsets", "sum(lengths[:i])", "1 / 0", "Line 2, in make_offsets\n"),
        ("make_labels", "-100)", "-100).int()", "dtype int32, where int64"),
        ("collate_with_mask", '"mask"', '"keep"', "has no key 'mask'"),
        ("row_means", "fill(", "fill_(", r"(?s)values: before.*values: after"),
    ],
)
def test_a_difference_is_said_in_words(name, right, wrong, words):
    verdict = edited(name, right, wrong)
    assert not verdict.ok and re.search(words, verdict.text), verdict


def test_attention_treats_other_masks_as_the_verdicts_say():
    x, mask = torch.eye(2)[None], torch.ones(2, 2).tril()
    attention = torch.nn.functional.scaled_dot_product_attention
    assert attention(x, x, x, mask.bool())[0, 0, 1] == 0
    assert attention(x, x, x, mask)[0, 0, 1] > 0
    with pytest.raises(RuntimeError, match="dtype"):
        attention(x, x, x, mask.long())


def test_only_the_expected_grid_is_hatched():
    grids = page(verdict_on_stub("pad_tags"))("table")
    expected, theirs = ({td.text for td in grid(class_="pw-pad")} for grid in grids)
    assert expected == {"-100"} and not theirs


def test_a_collator_from_a_cell_is_refused_but_a_class_may_use_one(monkeypatch):
    notebook = type(sys)("__main__")
    monkeypatch.setitem(sys.modules, "__main__", notebook)
    exec(stubs()["CutAndPad"][1], vars(notebook))
    source = """
def cut(x, max_length):
    return x[:max_length]

def pad_with(samples, value):
    return pad_sequence(samples, batch_first=True, padding_value=value)

def make_collator(value):
    return partial(pad_with, value=value)

class CutAndPad:
    def __init__(self, max_length):
        self.cut = partial(cut, max_length=max_length)

    def __call__(self, samples):
        xs = [self.cut(x) for x, _ in samples]
        return pad_with(xs, 0), torch.tensor([label for _, label in samples])
"""
    exec(source, vars(notebook))
    assert FROM_A_CELL in headline(check(notebook.make_collator))
    assert check(notebook.CutAndPad).ok


def test_an_unknown_name_is_explained():
    with pytest.raises(ValueError, match="keep the name"):
        check(len)
