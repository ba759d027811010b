"""The exercises as the site shows them: their gaps, and the verdict on each choice."""

import dataclasses
import random
import re
from functools import cache

import page_exercises
import page_progress
import page_verdicts
import pytest
from bs4 import BeautifulSoup

from padwise.teaching.exercises import _EXERCISES
from padwise.teaching.exercises._checker import grade
from padwise.teaching.exercises._gaps import Gap, Puzzle, Wrong

CORRECT = "Correct on every input tried."
PAD_WITH_MINUS_1 = "pad_sequence(sequences, batch_first=True, padding_value=-1)"
each_exercise = pytest.mark.parametrize("name", _EXERCISES)


@cache
def verdicts(name):
    exercise = _EXERCISES[name]
    combinations = exercise.puzzle.combinations()
    return dict(zip(combinations, page_verdicts.run(exercise), strict=True))


def right_combinations(name):
    return [c for c, verdict in verdicts(name).items() if "pw-good" in verdict.html]


@each_exercise
def test_a_wrong_piece_fails_alone_and_a_right_one_passes(name):
    puzzle = _EXERCISES[name].puzzle
    own = puzzle.own
    assert len(own) in (2, 3)
    for i, (gap, pieces) in enumerate(zip(puzzle.gaps, puzzle.choices, strict=True)):
        assert len(pieces) == len(set(pieces)) in (3, 4)
        for piece in pieces:
            verdict = verdicts(name)[(*own[:i], piece, *own[i + 1 :])]
            assert verdict.wrong_gaps == ([i] if piece in gap.why else []), piece


@each_exercise
def test_each_failure_marks_gaps_and_no_right_answer_keeps_a_marked_piece(name):
    for pieces, verdict in verdicts(name).items():
        marked = verdict.wrong_gaps
        assert bool(marked) == ("The smallest input that fails" in verdict.html)
        unmarked = [i for i in range(len(pieces)) if i not in marked]
        repairs = [
            right
            for right in right_combinations(name)
            if all(right[i] == pieces[i] for i in unmarked)
        ]
        assert repairs, pieces
        assert all(right[i] != pieces[i] for right in repairs for i in marked), pieces
        assert not re.search(
            r"site-packages|\.py\b| at 0x|listcomp|cell again", verdict.html
        )


@pytest.mark.parametrize(
    ("name", "pieces", "headline"),
    [
        ("collate_with_mask", (PAD_WITH_MINUS_1, "ids != 0"), "Gap 2 is wrong."),
        ("collate_with_mask", (PAD_WITH_MINUS_1, "ids != -1"), CORRECT),
        # `ids != -1` is right once the first gap pads with -1.
        (
            "collate_with_mask",
            ("pad_sequence(sequences)", "ids != -1"),
            "Gap 1 is wrong.",
        ),
        ("attend", ("(scores * mask)", "softmax(dim=-1) * mask"), "Gap 1 is wrong."),
        ("attend", ("(scores * mask)", "softmax(dim=0)"), "Gaps 1 and 2 are wrong."),
        ("masked_max", ("mask", "0", "max(dim=1)"), "Gaps 1, 2 and 3 are wrong."),
    ],
)
def test_the_real_run_decides_which_gaps_are_wrong(name, pieces, headline):
    assert f"{headline}</div>" in verdicts(name)[pieces].html


def test_a_right_piece_that_fails_stops_the_build():
    gaps = [Gap("kept = ___", right=["prompt"])]
    with pytest.raises(ValueError, match="cut_prompt fails with the pieces"):
        page_verdicts.run(dataclasses.replace(_EXERCISES["cut_prompt"], gaps=gaps))


def test_no_sentence_says_what_the_reader_wrote():
    for exercise in _EXERCISES.values():
        for gap in exercise.gaps + exercise.typed_only:
            for why in gap.why.values():
                assert not re.search(r"\byour?\b", why, re.IGNORECASE), why


@each_exercise
def test_what_passes_is_right_on_other_inputs_too(name):
    exercise, rng = _EXERCISES[name], random.Random(1)
    other = dataclasses.replace(exercise, case=lambda _, size: exercise.case(rng, size))
    for pieces in right_combinations(name):
        assert CORRECT in verdicts(name)[pieces].html, pieces  # and has no remark
        if list(pieces) != exercise.puzzle.own:
            assert grade(other, exercise.puzzle.answer(pieces)).ok, pieces


def test_several_combinations_can_be_right_but_most_are_wrong():
    counts = {name: len(right_combinations(name)) for name in _EXERCISES}
    assert sum(count > 1 for count in counts.values()) >= len(counts) / 4
    assert all(1 <= count <= len(verdicts(name)) / 5 for name, count in counts.items())


@each_exercise
def test_an_exercise_adds_under_100_kb(name):
    form = page_exercises.form("", _EXERCISES[name], list(verdicts(name).values()))
    assert len(form.encode()) < 100_000


def test_the_order_of_pieces_is_not_the_order_they_were_written_in():
    ab, ba = (Puzzle(example, [Gap("return ___", right=p)]) for p in ("ab", "ba"))
    assert ab.choices == ba.choices


def test_a_changed_exercise_gets_a_new_key():
    exercise, found = _EXERCISES["attend"], list(verdicts("attend").values())
    fewer_gaps = dataclasses.replace(exercise, gaps=exercise.gaps[:1])
    now_fails = [page_verdicts.Verdict("", [0]) for _ in found]
    changes = [(exercise, found), (fewer_gaps, found), (exercise, now_fails)]
    assert len({page_progress.exercise_key(e.puzzle, v) for e, v in changes}) == 3


def example(text):
    # A comment.
    for word in ["<b>", "&lt;"]:
        text = text + word
    return text


def test_a_gap_is_found_by_the_code_around_it():
    puzzle = Puzzle(example, [Gap("word in ___:"), Gap("]: ___")])
    assert puzzle.own == ['["<b>", "&lt;"]', "text = text + word"]
    assert puzzle.answer(puzzle.own)("a") == example("a")
    assert puzzle.answer(["'xy'", "text = word + text"])("a") == "yxa"
    assert "comment" not in puzzle.source(puzzle.own)


@pytest.mark.parametrize(
    ("places", "words"),
    [
        (["while ___:"], "fits 0 places"),
        (["text ___"], "fits 2 places"),
        (["word in"], "needs one ___"),
        (["return ___", "word in ___:"], "order of the code"),
        (["for ___", "word in ___:"], "order of the code"),
    ],
)
def test_a_gap_with_no_clear_place_is_refused(places, words):
    with pytest.raises(ValueError, match=words):
        Puzzle(example, [Gap(place) for place in places])


def test_code_stays_text():
    nasty = '"></form><img src=x>&amp;'
    puzzle = Puzzle(example, [Gap("return ___", Wrong(nasty, nasty))])
    html = page_exercises.code_with_gaps(puzzle) + page_exercises.choices(puzzle)
    page = BeautifulSoup(html, "html.parser", preserve_whitespace_tags={"div"})
    assert not page(["b", "img"])
    lines = [line.text for line in page.select(".exercise-code > div")]
    assert lines == puzzle.source(["gap 1"]).splitlines()
    for label, piece in zip(page("label"), puzzle.choices[0], strict=True):
        assert label.text == label.input["value"] == piece
    assert page.find("input", value=nasty)["data-why"] == nasty
