"""Solve the exercises on the built site, opened from files with the network off."""

import pickle
import re
from pathlib import Path

import pytest
from page_exercises import CHAPTERS
from playwright.sync_api import expect

from padwise.teaching.exercises import _EXERCISES
from padwise.teaching.figures._quiz import quizzes

PHONE = {"width": 360, "height": 740}
CORRECT = "Correct on every input tried."
ATTEND = _EXERCISES["attend"].puzzle
REFUSE_STORAGE = """for (const name of ["getItem", "setItem", "removeItem"]) {
  Storage.prototype[name] = () => { throw new DOMException("refused"); };
}"""
# Starts an exercise, checks each combination in turn, and lists what shows wrongly.
TRY_ALL = """(article, [html, combinations]) => {
  article.innerHTML = html;
  const form = article.querySelector("form");
  startExercise(form, form.name);
  const all = (selector) => [...form.querySelectorAll(selector)];
  const marked = (selector) => all(selector).flatMap(
    (element, i) => (element.matches(".exercise-wrong") ? [i + 1] : []));
  const [status] = all("[role=status]");
  const faults = [];
  form.hidden = true; // so that the browser need not lay out each step
  for (const [pieces, code, whys] of combinations) {
    const fault = (words) => faults.push([words, pieces]);
    pieces.forEach((piece, i) => {
      all(`[name=gap${i + 1}]`).find((radio) => radio.value === piece).checked = true;
    });
    form.dispatchEvent(new Event("change"));
    if (status.textContent || all(".exercise-wrong").length) fault("an old verdict");
    form.dispatchEvent(new Event("submit"));

    const headline = status.firstChild.textContent, gaps = headline.match(/\\d/g) ?? [];
    if (headline.startsWith("Correct") === gaps.length > 0) fault("no gap is named");
    if (gaps.some((gap) => !whys[gap - 1])) fault("a right piece is blamed");
    if (`${marked(".exercise-gap")}` !== `${gaps}`) fault("other marks in the code");
    if (`${marked("fieldset")}` !== `${gaps}`) fault("other marks in the choices");
    const said = all(".exercise-why:not([hidden])").map((why) => why.textContent);
    if (`${said}` !== `${gaps.map((gap) => whys[gap - 1])}`) fault("other sentences");
    const lines = all(".exercise-code > div").map((line) => line.textContent.trimEnd());
    if (lines.join("\\n") !== code) fault("other code");
  }
  form.hidden = false;
  all(".exercise-evidence")[0].append(...all("template").map((t) => t.content));
  const boxes = [form, ...all(".exercise-code, label, .exercise-evidence pre")];
  const cut = boxes.filter((box) => box.scrollWidth > box.clientWidth + 1);
  if (document.documentElement.scrollWidth > innerWidth) cut.push(article);
  return [...faults, ...cut.map((box) => ["too wide", box.textContent])];
}"""


def open_chapter(page, site, chapter):
    page.context.set_offline(True)
    page.goto((site / "book" / f"{chapter}.html").as_uri())


def form_of(page, name):
    return page.locator(f"form[name={name}]")


def choose(form, pieces):
    for number, piece in enumerate(pieces, 1):
        group = form.get_by_role("group", name=f"Gap {number}")
        group.get_by_role("radio", name=piece, exact=True).check()


def sentences(puzzle, pieces):
    return [gap.why.get(p) for gap, p in zip(puzzle.gaps, pieces, strict=True)]


def test_each_combination_marks_its_wrong_gaps_on_a_phone(page, site):
    """Loading a page is slow, so one page takes each built exercise in turn."""
    page.set_viewport_size(PHONE)
    open_chapter(page, site, "07-masks")
    for chapter, exercises in CHAPTERS.items():
        html = (site / "book" / f"{chapter}.html").read_text("utf-8")
        forms = re.findall(
            r'(?s)<div class="pw pw-figure exercise">.*?</form></div>', html
        )
        for exercise, form in zip(exercises, forms, strict=True):
            puzzle = exercise.puzzle
            combinations = [
                [list(pieces), puzzle.source(pieces), sentences(puzzle, pieces)]
                for pieces in puzzle.combinations()
            ]
            assert page.locator("article").evaluate(TRY_ALL, [form, combinations]) == []


@pytest.mark.parametrize("chapter", CHAPTERS)
def test_a_page_has_the_script_and_no_words_for_a_notebook(site, chapter):
    html = (site / "book" / f"{chapter}.html").read_text("utf-8")
    assert html.count("/exercises.js") == html.count("/exercises.css") == 1
    section = html.partition('id="exercises"')[2]
    assert "press Check" in section
    assert not re.search("cell again|run its cell|NotImplementedError", section)


def test_an_exercise_is_solved_by_keyboard_even_with_storage_off(page, site):
    page.add_init_script(REFUSE_STORAGE)
    page.set_viewport_size({**PHONE, "height": 560})  # too low for all of the form
    open_chapter(page, site, "07-masks")
    form = form_of(page, "attend")
    status, keys = form.get_by_role("status"), page.keyboard

    def fill_and_check(pieces):
        form.locator("input").first.focus()
        for choices, piece in zip(ATTEND.choices, pieces, strict=True):
            keys.press("Space")
            for _ in choices:
                if page.evaluate("document.activeElement.value") != piece:
                    keys.press("ArrowDown")
            keys.press("Tab")
        expect(status).to_be_empty()
        keys.press("Enter")

    form.get_by_role("button", name="Check").press("Enter")
    expect(status).to_have_text("Choose a piece of code for gap 1 first.")
    expect(form.locator("input").first).to_be_focused()

    fill_and_check(["(scores * mask)", ATTEND.own[1]])
    why = ATTEND.gaps[0].why["(scores * mask)"]
    expect(status).to_have_text(f"Not yet. Gap 1 is wrong. {why}")
    wrong = form.get_by_role("group", name="Wrong: Gap 1")
    expect(wrong).to_contain_text(why)
    expect(wrong).to_be_in_viewport(ratio=1)
    expect(form.locator("table")).to_have_count(2)
    expect(form.locator(".pw-pad").first).to_have_css("border-top-style", "dashed")

    fill_and_check(ATTEND.own)
    expect(status).to_have_text(CORRECT)
    expect(status).to_be_in_viewport()
    expect(page.locator(".progress-mark")).to_have_text("1/5")
    expect(form.locator("table")).to_have_count(0)
    expect(form.locator("details pre")).to_be_hidden()


def solve(page, name):
    form = form_of(page, name)
    choose(form, _EXERCISES[name].puzzle.own)
    form.get_by_role("button", name="Check").click()


def answer(page, number, right=True):
    """Answer a question of chapter 7's quiz."""
    choices = quizzes()["masks"][number - 1]["choices"]
    text = next(c["text"] for c in choices if c.get("right", False) == right)
    question = page.get_by_role("group", name=f"Question {number}")
    question.get_by_role("button", name=text, exact=True).press("Enter")


def test_progress_lasts_is_shared_by_tabs_and_can_be_reset(page, address):
    chapter = f"{address}/book/07-masks.html"
    mark, foot = page.locator(".progress-mark"), page.locator(".progress-foot")
    attend, verdicts = form_of(page, "attend"), page.locator(".pw-question > .pw-good")
    page.emulate_media(reduced_motion="reduce")  # or each click waits for a scroll
    page.goto(chapter)
    expect(mark).to_have_count(0)
    expect(foot).to_be_hidden()

    # This tab is open already, and gets the answers of another that is then closed.
    other = page.context.new_page()
    other.emulate_media(reduced_motion="reduce")
    other.goto(chapter)
    solve(other, "attend")
    answer(other, 1)
    other.close()
    answer(page, 2, right=False)
    unchecked = ["mask", "0", "max(dim=1)"]
    choose(form_of(page, "masked_max"), unchecked)
    expect(mark).to_have_text("2/5")

    page.locator("a[rel=next]").click()
    link = page.locator(".chapters a", has=mark)
    expect(link).to_have_accessible_name("7. Masks 2 of 5 answers right")
    page.locator("a[rel=prev]").click()
    expect(attend.locator(".exercise-gap")).to_have_text(ATTEND.own)
    expect(attend.get_by_role("status")).to_have_text(CORRECT)
    expect(page.locator(".pw-question [role=status]")).to_contain_text(
        ["Right.", "Not quite.", ""]
    )
    expect(form_of(page, "masked_max").get_by_role("status")).to_be_empty()

    # The back-forward cache, which Playwright turns off, can reset the radio buttons.
    attend.evaluate("form => form.reset()")
    page.evaluate("dispatchEvent(new PageTransitionEvent('pageshow', {persisted: 1}))")
    expect(page.locator(".exercise label:has(:checked)")).to_have_text(
        unchecked + ATTEND.own
    )

    solve(page, "masked_max")
    answer(page, 2)
    answer(page, 3)
    answer(page, 3, right=False)  # reading another choice's reason costs nothing
    expect(mark).to_have_text("✓")
    total = len(_EXERCISES) + sum(map(len, quizzes().values()))
    expect(foot).to_contain_text(f"5 of {total} answers right")

    attend.get_by_role("button", name="Clear").click()
    expect(attend.locator(".exercise-gap")).to_have_text(["gap 1", "gap 2"])
    page.once("dialog", lambda dialog: dialog.dismiss())
    foot.get_by_role("button", name="Reset progress").click()
    expect(mark).to_have_text("4/5")

    page.evaluate("localStorage.setItem('of another site', 1)")
    page.once("dialog", lambda dialog: dialog.accept())
    foot.get_by_role("button", name="Reset progress").click()
    expect(foot).to_be_hidden()
    expect(verdicts).to_have_count(0)
    expect(page.locator(".exercise :checked, .progress-mark")).to_have_count(0)
    stored = page.evaluate("Object.keys(localStorage)")
    assert "of another site" in stored and not [k for k in stored if "padwise" in k]


def test_verdicts_are_computed_again_only_after_a_change(build, site):
    """Sphinx reads a page again if a file that it depends on is newer."""
    log = (build("none").parents[1] / "build.log").read_text("utf-8")
    assert not re.search(r"reading sources.*book/\d", log)

    doctrees = site.with_name(".doctrees")
    environment = pickle.loads((doctrees / "environment.pickle").read_bytes())
    files = {Path(file).name for file in environment.dependencies["book/07-masks"]}
    assert {"_07_masks.py", "_compare.py", "draw.py", "page_verdicts.py"} <= files


def test_without_scripts_there_are_choices_and_a_solution(browser, site):
    page = browser.new_page(java_script_enabled=False)
    open_chapter(page, site, "07-masks")
    form = form_of(page, "attend")
    expect(form.locator("noscript p")).to_be_visible()
    expect(form.get_by_role("button")).to_have_count(0)
    expect(form.get_by_role("radio")).to_have_count(sum(map(len, ATTEND.choices)))
    form.locator("summary", has_text="Solution").click()
    expect(form.locator("details pre")).to_be_visible()
    # The task speaks of the wrong code, so that is shown too.
    wrong = page.locator("#debug-attention-by-hand div.highlight pre")
    expect(wrong).to_contain_text("(scores * mask).softmax(dim=1)")
    page.close()


@pytest.mark.parametrize("repository", ["OWNER/NAME", "none"])
def test_each_exercise_links_to_typing_it(build, repository):
    colab = "https://colab.research.google.com/github/OWNER/NAME/blob/colab"
    for chapter, exercises in CHAPTERS.items():
        html = (build(repository) / "book" / f"{chapter}.html").read_text("utf-8")
        download = f'href="../_sources/book/{chapter}.ipynb" download>download'
        assert html.count(download) == len(exercises)
        in_colab = html.count(f'href="{colab}/{chapter}.ipynb">open it in Colab')
        assert in_colab == (0 if repository == "none" else len(exercises))
        notebook = build(repository) / "_sources" / "book" / f"{chapter}.ipynb"
        for exercise in exercises:
            assert f"check({exercise.puzzle.name})" in notebook.read_text("utf-8")
