"""What must hold on every page. Loading a page is slow, so each is loaded once."""

import re
from pathlib import Path

from accessibility import Axe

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
# For each question: what it says at first, and what it says to each choice.
TRY_EACH_CHOICE = """() => [...document.querySelectorAll(".pw-question")].map((q) => {
  const status = q.querySelector("[role=status]"), said = { "": status.textContent };
  for (const button of q.querySelectorAll("button")) {
    button.click();
    said[button.textContent] = status.checkVisibility() && status.textContent;
  }
  return said;
})"""


def test_every_quiz_is_in_a_chapter():
    assert all(quiz in QUIZZES.values() for quiz in quizzes().values())


def test_each_page_fits_a_phone_explains_its_quiz_and_passes_axe(page, site, subtests):
    """The pages are opened as files, with the network off.

    It uses no locator, as Playwright would load its large script into each page.
    """
    built = sorted(path.stem for path in (site / "book").glob("*.html"))
    assert built == sorted([*PAGES, "slides"])
    axe, laptop = Axe(page), page.viewport_size
    page.context.set_offline(True)
    for name in [*built, "errors/stack", "errors/rnn-padding", API_PAGE]:
        with subtests.test(page=name):
            # Or the last page would be laid out again.
            page.evaluate("document.body.style.display = 'none'")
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
    assert page.evaluate("document.querySelector('article h1').checkVisibility()")
    text = page.evaluate("document.querySelector('article').textContent")
    assert "fills this page in" not in " ".join(text.split())
    assert page.evaluate(TOO_TALL) == []
    page.evaluate("document.querySelectorAll('details').forEach(d => d.open = true)")
    assert page.evaluate(CUT_OFF) == []
    assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]
    page.set_viewport_size({**PHONE, "width": 320})  # the narrowest in use
    assert page.evaluate("document.documentElement.scrollWidth") <= 320


def every_choice_is_explained(page, questions):
    assert page.evaluate(TRY_EACH_CHOICE) == [
        {"": ""} | {choice["text"]: verdict(choice) for choice in question["choices"]}
        for question in questions
    ]


def verdict(choice):
    return f"{'Right.' if choice.get('right') else 'Not quite.'} {choice['why']}"
