"""What must hold on every page. Loading a page is slow, so each is loaded once."""

import re
from pathlib import Path

from accessibility import Axe
from playwright.sync_api import expect

from padwise.teaching.figures._quiz import quizzes

BOOK = Path(__file__).parents[2] / "book"
PAGES = sorted(p.stem for p in BOOK.iterdir() if p.suffix in (".ipynb", ".md"))
QUIZZES = {
    path.stem: quizzes()[topic]
    for path in sorted(BOOK.glob("*.ipynb"))
    for topic in re.findall(r'Quiz\(\\"([\w-]+)', path.read_text("utf-8"))
}
API_PAGE = "api/padwise.BucketStream"  # it has every kind of part
PHONE = {"width": 375, "height": 740}
# Code, grids and messages that a browser's translation would change.
TRANSLATED = """() => [...document.querySelectorAll(
  ":is(article, main, .slide) :is(pre, code, .pw-code, .pw-grid table, .error-message)"
)].filter((element) => element.translate).map((element) => element.outerHTML)"""
# What a reader would have to swipe sideways.
CUT_OFF = """() => [...document.querySelectorAll(
  "article :is(pre, .pw-code, .pw-scroll, .text_html, table.text)"
)].filter((e) => e.scrollWidth > e.clientWidth + 1).map((e) => e.innerText)"""
# The figures whose controls and result do not fit below the header. A quiz and a
# recipe are text, which is read by scrolling.
TOO_TALL = """() => [...document.querySelectorAll("[data-pw-figure]")]
  .filter((e) => !["_quiz", "_sample_picker"].includes(e.dataset.pwFigure))
  .filter((e) => e.offsetHeight > innerHeight - 52)
  .map((e) => [e.dataset.pwFigure, e.offsetHeight])"""


def test_every_quiz_is_in_a_chapter():
    assert all(quiz in QUIZZES.values() for quiz in quizzes().values())


def test_each_page_fits_a_phone_explains_its_quiz_and_passes_axe(page, site, subtests):
    """The pages are opened as files, with the network off."""
    built = sorted(path.stem for path in (site / "book").glob("*.html"))
    assert built == sorted([*PAGES, "slides"])
    axe, laptop = Axe(page), page.viewport_size
    page.context.set_offline(True)
    for name in [*built, "errors/stack", "errors/rnn-padding", API_PAGE]:
        with subtests.test(page=name):
            page.goto("about:blank")  # or the last page would be laid out again
            page.emulate_media(color_scheme="light")
            page.set_viewport_size(PHONE)
            page.goto((site / "book" / f"{name}.html").as_uri())
            if name != "slides":
                it_is_whole_and_fits_a_phone(page)
            page.set_viewport_size(laptop)
            every_choice_is_explained(page, QUIZZES.get(name, []))
            assert page.evaluate(TRANSLATED) == []
            assert axe.serious_problems(has_theme=name != "slides") == []
    assert all(len(kinds) > 50 for kinds in axe.kinds_of_text.values())


def it_is_whole_and_fits_a_phone(page):
    expect(page.locator("article h1")).to_be_visible()
    expect(page.locator("article")).not_to_contain_text("fills this page in")
    assert page.evaluate(TOO_TALL) == []
    page.evaluate("document.querySelectorAll('details').forEach(d => d.open = true)")
    assert page.evaluate(CUT_OFF) == []
    assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]
    page.set_viewport_size({**PHONE, "width": 320})  # the narrowest in use
    assert page.evaluate("document.documentElement.scrollWidth") <= 320


def every_choice_is_explained(page, questions):
    figures = page.locator(".pw-figure")
    for number, question in enumerate(questions, 1):
        group = figures.get_by_role("group", name=f"Question {number}")
        expect(group.get_by_role("status")).to_be_empty()
        for choice in question["choices"]:
            group.get_by_role("button", name=choice["text"], exact=True).press("Enter")
            verdict = "Right." if choice.get("right") else "Not quite."
            expect(group.get_by_role("status")).to_have_text(
                f"{verdict} {choice['why']}"
            )
