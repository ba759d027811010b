"""The site's search box, over the error index, the sections and the API."""

import re
from urllib.parse import urlencode

import pasted
import pytest
from playwright.sync_api import expect

from padwise._check.errors.index import entries

PHONE = {"width": 375, "height": 740}


def paste_and_search(page, text):
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    page.locator(".search-button__button:visible").first.click()
    page.evaluate("text => navigator.clipboard.writeText(text)", text)
    page.keyboard.press("ControlOrMeta+a")
    page.keyboard.press("ControlOrMeta+v")
    page.keyboard.press("Enter")


def search(page, address, query):
    page.goto(f"{address}/search.html?{urlencode({'q': query})}")
    return page.locator("#error-answer a")


def test_a_whole_traceback_lands_on_its_entry(page, address):
    page.set_viewport_size(PHONE)
    page.goto(f"{address}/book/errors/pickle.html")
    text, key = pasted.tracebacks()["None: IPython"]
    paste_and_search(page, "a long log\n" * 7000 + text)  # too long for a server
    first = page.locator("#error-answer a").first
    expect(first).to_have_text(entries()[key].title)

    # Again from the search page. Only its line breaks tell this one's logs apart.
    paste_and_search(page, pasted.tracebacks()["message in the source: logs"][0])
    expect(page.locator("#error-status")).to_contain_text("No entry")
    page.go_back()
    expect(first).to_have_text(entries()[key].title)
    first.click()
    page.wait_for_url(f"**/errors/{key}.html*")


def test_words_find_a_section_of_a_chapter(page, address):
    links = search(page, address, "an honest stopwatch")
    links.filter(has_text="Measure it").first.click()
    expect(page).to_have_url(re.compile("12-measure-it.html#an-honest-stopwatch"))


@pytest.mark.parametrize(
    ("query", "name"),
    [
        ("split_batch", "padwise.split_batch"),
        ("padwise.pad()", "padwise.pad"),
        (" paddedtrainer ", "padwise.integrations.trainer.PaddedTrainer"),
        ("from_tokenizer", "padwise.PadCollator.from_tokenizer"),
    ],
)
def test_an_exact_name_of_the_api_comes_first(page, address, query, name):
    page.set_viewport_size(PHONE)
    first = search(page, address, query).first
    expect(first).to_have_text(name)
    assert first.get_attribute("href").endswith(f"api/{name}.html")
    assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]


def test_every_place_that_it_can_find_is_on_the_site(page, address, site):
    page.goto(f"{address}/search.html")
    addresses = page.evaluate("ERROR_INDEX.places.map((place) => place.address)")
    assert len(addresses) > 200
    for path, _, anchor in (address.partition("#") for address in addresses):
        html = (site / path).read_text("utf-8")
        assert not anchor or f'id="{anchor}"' in html, (path, anchor)
