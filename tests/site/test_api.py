"""Each object of the API has a page, with its arguments and an example that runs."""

import ast
import copy
import doctest
import re
from functools import cache

import pytest
from bs4 import BeautifulSoup

import padwise
from padwise._reference.api_objects import api_objects, named_items

OBJECTS = api_objects()
WITH_MEMBERS = [item for owner in OBJECTS for item in (owner, *owner.members)]
PHONE = {"width": 390, "height": 844}


@cache
def read(site, page):
    html = (site / "book" / f"{page}.html").read_text("utf-8")
    return BeautifulSoup(html, "html.parser")


def examples_on_the_page(owner):
    return [text for item in (owner, *owner.members) for text in item.examples]


def test_the_index_lists_all_that_the_package_exports():
    assert set(padwise.__all__) <= {item.short_name for item in OBJECTS}


@pytest.mark.parametrize("item", OBJECTS, ids=lambda item: item.short_name)
def test_its_examples_run_in_an_empty_namespace(item, tmp_path, monkeypatch):
    if "tf" in item.extras:
        pytest.importorskip("tensorflow")
    monkeypatch.chdir(tmp_path)
    assert item.examples, f"the docstring of {item.name} needs an example"
    for text in examples_on_the_page(item):
        script = {"__name__": "__main__"}
        test = doctest.DocTestParser().get_doctest(text, script, item.name, None, 0)
        assert any(step.want for step in test.examples), "it must show a result"
        report = []
        runner = doctest.DocTestRunner(verbose=False, optionflags=doctest.ELLIPSIS)
        assert runner.run(test, out=report.append).failed == 0, "".join(report)
    assert list(tmp_path.iterdir()) == []


def test_each_has_a_one_line_summary_and_a_meaning_for_each_argument():
    for item in WITH_MEMBERS:
        assert "\n" not in item.summary, item.name
        nodes = ast.walk(item.arguments) if item.arguments else []
        real = [node.arg for node in nodes if isinstance(node, ast.arg)]
        rows = named_items(dict(item.blocks).get("Args", ""))
        described = re.findall(r"\w+", " ".join(names for names, _ in rows))
        assert sorted(described) == sorted(real), item.name


def test_each_page_has_its_parts_in_order(site):
    sitemap = (site / "sitemap.xml").read_text("utf-8")
    for item in OBJECTS:
        page = read(site, f"api/{item.name}")
        headings = " ".join(heading.text for heading in page.select("article h2"))
        assert re.match("(Arguments|Attributes) (Returns )?Example ", headings), (
            item.name
        )
        assert page.article.a["href"] == "../api.html"
        description = page.find("meta", attrs={"name": "description"})["content"]
        assert description.startswith(item.short_name) and len(description) <= 160
        assert f"/book/api/{item.name}.html<" in sitemap


def test_what_the_copy_button_takes_is_the_code_that_was_run(site):
    for item in OBJECTS:
        blocks = read(site, f"api/{item.name}").select("article .highlight pre")
        for block, text in zip(blocks, examples_on_the_page(item), strict=True):
            block = copy.copy(block)
            for shown_only in block.select(".line:has(.go), .gp"):  # as in site.js
                shown_only.extract()
            steps = doctest.DocTestParser().get_examples(text)
            code = "".join(step.source for step in steps)
            assert ast.dump(ast.parse(block.text)) == ast.dump(ast.parse(code))


def test_an_address_on_the_index_leads_to_the_objects_page(site):
    for item in WITH_MEMBERS:
        link = read(site, "api").find("a", id=item.name, class_="moved")
        page = link["href"].partition(".html")[0]
        assert read(site, page).find(id=item.name), item.name


def test_a_chapter_links_straight_to_the_objects_page(site):
    assert read(site, "11-packing").find(href="api/padwise.PackCollator.html")


@pytest.mark.parametrize(
    ("repository", "page", "target"),
    [
        ("none", "api", "."),
        ("none", "api/padwise.pad", "."),
        ("none", "api/padwise.teaching.draw", '".[teaching]"'),
        (
            "OWNER/NAME",
            "api/padwise.PackCollator",
            '"padwise[hf] @ git+https://github.com/OWNER/NAME"',
        ),
    ],
)
def test_a_page_says_once_how_to_install_it(build, repository, page, target):
    article = read(build(repository), page).article
    assert article.text.count("pip install") == 1
    assert article.select_one(".install-line code").text == f"pip install {target}"


def test_the_longest_signature_leaves_an_argument_on_a_phones_screen(page, address):
    page.set_viewport_size(PHONE)
    page.goto(f"{address}/book/api/padwise.PadCollator.html")
    first = page.locator(".api-items > div").first
    assert first.locator("dt").inner_text() == "value = 0"
    box = first.bounding_box()
    assert box["y"] + box["height"] < PHONE["height"]
