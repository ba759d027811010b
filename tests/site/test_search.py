"""The site's search box, over the error index, the sections and the API."""

import re
from urllib.parse import urlencode

import pasted
import pytest
from playwright.sync_api import expect

from padwise._check.errors.index import entries

PHONE = {"width": 375, "height": 740}


def search(page, address, query):
    page.goto(f"{address}/search.html?{urlencode({'q': query})}")
    return page.locator("#error-answer a")


def test_the_landing_pages_box_loads_the_search_only_when_it_is_used(page, address):
    page.set_viewport_size(PHONE)
    page.goto(f"{address}/book/index.html")
    assert page.evaluate("typeof ERROR_INDEX") == "undefined"
    text, key = pasted.tracebacks()["None: IPython"]
    page.get_by_label("Another error?").fill(text)
    first = page.locator("#error-answer a").first
    expect(first).to_have_text(entries()[key].title)
    first.click()
    page.wait_for_url(f"**/errors/{key}.html*")
    page.go_back()
    expect(first).to_have_text(entries()[key].title)


@pytest.mark.parametrize("key", ["/", "ControlOrMeta+k"])
def test_a_key_opens_the_search_from_any_page(page, address, key):
    page.goto(f"{address}/book/errors/pickle.html")
    page.keyboard.press(key)
    expect(page.locator("#error-text")).to_be_focused()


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
