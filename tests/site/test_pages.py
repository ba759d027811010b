import re
from pathlib import Path

import pytest
from playwright.sync_api import expect

BOOK = Path(__file__).parents[2] / "book"
PAGES = sorted(p.stem for p in BOOK.iterdir() if p.suffix in (".ipynb", ".md"))
PHONE = {"width": 375, "height": 740}


@pytest.mark.parametrize("name", PAGES)
def test_each_page_loads_and_fits_a_phone(page, address, name):
    page.set_viewport_size(PHONE)
    page.goto(f"{address}/book/{name}.html")
    expect(page.locator("article h1")).to_be_visible()
    assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]
    clipped = page.locator(".pw-scroll, .text_html, .prev-next-area a").evaluate_all(
        "a => a.filter(e => e.scrollWidth > e.clientWidth + 1).map(e => e.innerText)"
    )
    assert clipped == []
    expect(page.locator("article")).not_to_contain_text("fills this page in")


def test_navigation(page, address):
    page.goto(f"{address}/index.html")
    page.locator("article table").get_by_role("link", name="The stack error").click()
    page.locator("a.right-next").click()
    expect(page.locator("article h1")).to_contain_text("zero-pad")
    page.locator(".bd-sidebar-primary").get_by_role("link", name="API").click()
    expect(page.locator("article")).to_contain_text("Round the width")


def test_search_finds_an_error_message(page, address):
    page.goto(f"{address}/book/index.html")
    page.locator(".search-button-field:visible").click()
    page.keyboard.type("storage that is not resizable")
    page.keyboard.press("Enter")
    page.locator("#search-results").get_by_role("link", name="The stack error").click()
    expect(page).to_have_url(re.compile("01-stack-error"))


def test_the_sidebar_opens_on_a_phone(page, address):
    page.set_viewport_size(PHONE)
    page.goto(f"{address}/book/index.html")
    link = page.locator(".bd-links a", has_text="Collators that pickle")
    expect(link).not_to_be_in_viewport()
    page.locator(".primary-toggle:visible").click()
    link.click()
    expect(page.locator("article h1")).to_contain_text("Collators that pickle")


def test_the_cheat_sheet_prints_on_one_page(page, address):
    page.goto(f"{address}/book/cheat-sheet.html")
    for paper in ("A4", "Letter"):
        pdf = page.pdf(format=paper, margin=dict.fromkeys(["top", "bottom"], "1cm"))
        assert len(re.findall(rb"/Type /Page\b", pdf)) == 1
