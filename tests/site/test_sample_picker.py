"""The landing page's picker: its code reaches the clipboard unchanged."""

import pytest
from playwright.sync_api import expect

from padwise.teaching.figures._sample_picker import RECIPES

CLIPBOARD = "navigator.clipboard.readText()"


@pytest.fixture
def picker(page, address):
    page.set_viewport_size({"width": 375, "height": 740})
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    page.goto(f"{address}/book/index.html")
    return page.locator("[data-pw-figure=_sample_picker]")


def test_each_kind_is_picked_and_copied_by_keyboard_on_a_phone(page, picker):
    picker.get_by_label("My sample is").focus()
    for recipe in RECIPES.values():
        assert picker.get_by_label("Code").text_content() == recipe["code"]
        assert "import" in picker.locator(".k").all_text_contents()  # it has colours
        assert picker.locator(".pw-note").all_text_contents() == recipe["notes"]
        assert picker.evaluate("e => e.scrollWidth <= e.clientWidth")
        page.keyboard.press("Tab")
        page.keyboard.press("Enter")
        expect(picker.get_by_role("status")).to_have_text("Copied.")
        assert page.evaluate(CLIPBOARD) == recipe["code"]
        page.keyboard.press("Shift+Tab")
        page.keyboard.press("ArrowDown")

    # Where the clipboard is refused, as in a notebook's frame.
    picker.get_by_label("My sample is").press("Home")
    page.evaluate("navigator.clipboard.writeText = undefined")
    picker.get_by_role("button").click()
    expect(picker.get_by_role("status")).to_have_text("Copied.")
    assert (
        page.evaluate(CLIPBOARD).strip() == next(iter(RECIPES.values()))["code"].strip()
    )


def test_without_scripts_each_kind_unfolds(browser, address):
    page = browser.new_page(java_script_enabled=False)
    page.goto(f"{address}/book/index.html")
    page.locator("summary", has_text="Time last").click()
    code = page.locator("details[open] .pw-code")
    assert code.text_content() == RECIPES["Time last: (80, time)"]["code"]
    page.close()
