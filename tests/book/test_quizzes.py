"""How a quiz is shown and kept. test_figures.py proves the right choices."""

import re

import page_progress

from padwise.teaching.figures import Quiz
from padwise.teaching.figures._quiz import _shuffled, quizzes


def test_the_order_of_choices_is_not_the_order_they_were_written_in():
    for topic, written in quizzes().items():
        backwards = [{**q, "choices": q["choices"][::-1]} for q in written]
        assert Quiz(topic).questions == list(map(_shuffled, backwards))


def test_a_changed_question_gets_a_new_key():
    a, b, right = {"text": "a"}, {"text": "b"}, {"right": True}
    question = {"ask": "Which?", "code": "1", "choices": [a | right, b]}
    edits = [{}, {"ask": "Why?"}, {"code": "2"}]
    edits += [{"choices": [b, a | right]}, {"choices": [a, b | right]}]
    assert len({page_progress.question_key(question | edit) for edit in edits}) == 5


def test_no_explanation_argues_with_its_verdict():
    """Each follows "Right." or "Not quite.", and is read together with it."""
    agrees = r"^Yes\b|right answer|\bcorrect\b|(is|are) (the )?(true|right)|you want"
    disagrees = r"^(No,|Not\b|Almost)|\b(wrong|incorrect)\b"
    for quiz in quizzes().values():
        for question in quiz:
            for choice in question["choices"]:
                pattern = disagrees if choice.get("right") else agrees
                assert not re.search(pattern, choice["why"]), choice
