import doctest
import re
from html import unescape
from pathlib import Path

import pytest
from playwright.sync_api import expect

BOOK = Path(__file__).parents[2] / "book"
PAGES = sorted(p.stem for p in BOOK.iterdir() if p.suffix in (".ipynb", ".md"))
PHONE = {"width": 375, "height": 740}


def test_each_page_has_the_mark_and_its_own_description(site):
    descriptions = set()
    for name in PAGES:
        html = (site / "book" / f"{name}.html").read_text("utf-8")
        assert re.search(r'<link rel="icon" href="../_static/mark.svg"', html)
        assert re.search(r'<img src="../_static/mark.svg" class="logo', html)
        (text,) = re.findall(r'<meta name="description" content="(.*?)"', html)
        assert 50 <= len(unescape(text)) <= 160 and text[-1] in ".?", name
        assert "minutes" not in text and "`" not in text, name
        descriptions.add(text)
    assert len(descriptions) == len(PAGES)


def test_code_is_large_enough_fits_a_laptop_and_never_wraps(page, address):
    page.goto(f"{address}/book/02-zero-pad-collate.html")
    page.evaluate("document.querySelectorAll('details').forEach(d => d.open = true)")
    measure = """blocks => blocks.map((block) => {
        block.textContent = "x ".repeat(43) + "xx"; // the longest line that ruff allows
        const { fontSize, lineHeight, whiteSpace } = getComputedStyle(block);
        const size = parseFloat(fontSize), spacing = parseFloat(lineHeight) / size;
        const fits = block.scrollWidth <= block.clientWidth;
        return { size, spacing, whiteSpace, fits };
    })"""
    blocks = page.locator(".cell_input pre:visible, .pw-code:visible")
    laptop = blocks.evaluate_all(measure)
    page.set_viewport_size(PHONE)
    phone = blocks.evaluate_all(measure)
    assert {block["fits"] for block in laptop} == {True}
    for block in laptop + phone:
        assert block["size"] >= 12.5 and block["spacing"] >= 1.4
        assert block["whiteSpace"] == "pre"
    assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]


def test_navigation(page, address):
    page.goto(f"{address}/index.html")
    page.locator("article table").get_by_role("link", name="The stack error").click()
    page.locator("a.right-next").click()
    expect(page.locator("article h1")).to_contain_text("zero-pad")
    page.locator(".bd-sidebar-primary").get_by_role("link", name="API").click()
    page.locator("article table").get_by_role("link", name="pad", exact=True).click()
    expect(page.locator("article")).to_contain_text("Round the width")


def test_the_sidebar_opens_on_a_phone(page, address):
    page.set_viewport_size(PHONE)
    page.goto(f"{address}/book/index.html")
    link = page.locator(".bd-links a", has_text="Collators that pickle")
    expect(link).not_to_be_in_viewport()
    page.locator(".primary-toggle:visible").click()
    link.click()
    expect(page.locator("article h1")).to_contain_text("Collators that pickle")


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_the_cheat_sheet_prints_black_on_white_on_one_page(page, address, scheme):
    page.emulate_media(color_scheme=scheme)
    page.goto(f"{address}/book/cheat-sheet.html")
    expect(page.locator("html")).to_have_attribute("data-theme", scheme)
    for paper in ("A4", "Letter"):
        pdf = page.pdf(format=paper, margin=dict.fromkeys(["top", "bottom"], "1cm"))
        assert len(re.findall(rb"/Type /Page\b", pdf)) == 1
    page.emulate_media(media="print")
    colours = page.locator("html, body, article *:visible").evaluate_all(
        "all => all.map(e => getComputedStyle(e)).map(s => s.color + s.backgroundColor)"
    )
    assert set(colours) == {"rgb(0, 0, 0)rgba(0, 0, 0, 0)"}


def test_copying_an_example_leaves_out_prompts_and_outputs(page, address):
    page.context.grant_permissions(["clipboard-read"])
    page.goto(f"{address}/book/api/padwise.pad.html")
    block = page.locator("div.highlight:has(.gp):has(.go)").first
    examples = doctest.DocTestParser().get_examples(block.locator("pre").inner_text())
    block.hover()
    block.locator(".copybtn").click()
    copied = page.evaluate("navigator.clipboard.readText()")
    code = "".join(example.source for example in examples)
    assert copied.split() == code.split() and any(e.want for e in examples)


@pytest.mark.parametrize(
    ("repository", "command"),
    [
        ("OWNER/NAME", "pip install git+https://github.com/OWNER/NAME"),
        ("none", "pip install ."),
    ],
)
def test_each_page_that_uses_padwise_says_how_to_install_it(build, repository, command):
    for name in set(PAGES) - {"workshop", "api"}:  # which say it themselves
        html = (build(repository) / "book" / f"{name}.html").read_text("utf-8")
        (line,) = re.findall(r'<p class="install-line">.*?</p>', html)
        assert f">{command}</code>" in line
