"""The plans, the notes and the board of solved exercises."""

import re
import subprocess
import sys

import pytest
from check_machine import LONGEST_WINDOWS_FOLDER

from padwise._reference.copies import BOOK, prose
from padwise._workshop.kit import fill_in
from padwise.teaching.exercises import _CHAPTERS, _EXERCISES, _board, board, check


@pytest.mark.parametrize(
    ("plan", "end", "own_work"),
    [
        ("short", "1:30", 25),
        ("three_hours", "3:00", 60),
        ("day", "7:00", 60),
        ("real_jobs", "2:00", 60),
    ],
)
def test_a_plan_fills_its_time_has_a_break_and_ends_with_own_work(plan, end, own_work):
    assert f"<!-- plan {plan} -->" in prose("workshop.md")
    *steps, last = [x.split("|") for x in fill_in(f"<!-- plan {plan} -->").splitlines()]
    assert last[2].strip() == end
    assert "Your own work" in steps[-1][1] and int(steps[-1][3]) == own_work
    assert any("Break" in step[1] for step in steps)
    assert sum("Drop first" in step[5] for step in steps) == 1


def test_each_chapter_has_objectives_a_slide_and_solutions_that_fit_their_tasks():
    notes = fill_in("<!-- chapters -->").split("## Chapter ")[1:]
    for number, (text, chapter) in enumerate(zip(notes, _CHAPTERS, strict=True), 1):
        assert re.search(r"learners can:\n\n- .*\n- ", text) and "**Slide " in text
        (page,) = set(re.findall(rf"\(({number:02}-[\w-]+\.ipynb)", text))
        in_the_chapter = re.findall(
            r'"check\((\w+)\)"', (BOOK / page).read_text("utf-8")
        )
        solutions = re.findall(r"```python\n(?:def|class) (\w+)", text)
        assert solutions == in_the_chapter
        for exercise in chapter.EXERCISES:
            for why in exercise.gaps[0].why.values():
                assert why in text.replace("\\", "")


def test_the_message_has_the_limit_that_the_install_checks():
    assert f"over {LONGEST_WINDOWS_FOLDER} characters" in prose("workshop.md")


@pytest.fixture
def learner(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(_board, "_in_this_kernel", {})

    def pad_left(sequences):
        raise NotImplementedError

    def row_means(values, mask):
        return values.mean(dim=1)

    def work():
        check(_EXERCISES["attend"].solution)
        for answer in (pad_left, row_means, _EXERCISES["collate_with_mask"].solution):
            check(answer)

    return work


BOARD = """Chapter 2: 1 of 3
– pad_left: open
? row_means: tried
✓ collate_with_mask: solved
Solved so far, chapter 2: 1 of 3; chapter 7: 1 of 2."""


def test_outside_a_workshop_folder_the_board_writes_no_file(learner, tmp_path):
    learner()
    assert board().text == BOARD and list(tmp_path.iterdir()) == []
    assert board(7).text.startswith("Chapter 7: 1 of 2")
    with pytest.raises(ValueError, match="from 1 to 19"):
        board(20)


def test_in_a_workshop_folder_another_kernel_shows_the_board(learner, tmp_path):
    (tmp_path / "padwise.json").touch()
    learner()
    code = "from padwise.teaching.exercises import board; print(board())"
    printed = subprocess.check_output([sys.executable, "-X", "utf8", "-c", code])
    assert printed.decode().splitlines() == BOARD.splitlines()
