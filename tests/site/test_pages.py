import doctest
import re
import tomllib
from html import unescape
from pathlib import Path

import nbformat
import pytest
from playwright.sync_api import expect

BOOK = Path(__file__).parents[2] / "book"
PAGES = sorted(p.stem for p in BOOK.iterdir() if p.suffix in (".ipynb", ".md"))
PHONE = {"width": 375, "height": 740}
CLIPBOARD = "navigator.clipboard.readText()"
# Where the first character of each row of a wrapped line is.
STARTS = """(line) => {
  const starts = new Map();
  for (const token of line.querySelectorAll("span")) {
    const { top, left } = token.getBoundingClientRect();
    if (!starts.has(top)) starts.set(top, left);
  }
  return [...starts.values()];
}"""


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


def test_the_longest_line_of_code_fits_a_laptop(page, address):
    page.goto(f"{address}/book/02-zero-pad-collate.html")
    line = page.locator(".cell_input .line:visible").first
    one_line = line.bounding_box()["height"]
    line.evaluate("line => (line.textContent = 'x '.repeat(43) + 'xx')")  # ruff's limit
    assert line.bounding_box()["height"] == one_line


def test_on_a_phone_code_wraps_past_its_indent_and_copies_unchanged(page, address):
    cells = nbformat.read(BOOK / "02-zero-pad-collate.ipynb", as_version=4).cells
    (source,) = [cell.source for cell in cells if "def pad_v1" in cell.source]
    page.context.grant_permissions(["clipboard-read"])
    page.set_viewport_size(PHONE)
    page.goto(f"{address}/book/02-zero-pad-collate.html")
    block = page.locator("div.highlight", has_text="def pad_v1")

    line = block.locator(".line", has_text="torch.cat")
    first, *later = line.evaluate(STARTS)
    assert later and all(start > first for start in later)
    assert float(line.evaluate("e => getComputedStyle(e).fontSize")[:-2]) >= 13

    block.get_by_role("button", name="Copy").click()
    assert page.evaluate(CLIPBOARD) == source
    block.locator("pre").select_text()
    page.keyboard.press("ControlOrMeta+c")
    assert page.evaluate(CLIPBOARD).rstrip("\n") == source


def test_every_chapter_shows_its_cells_unchanged(site):
    for path in BOOK.glob("*.ipynb"):
        html = (site / "book" / f"{path.stem}.html").read_text("utf-8")
        blocks = re.findall(r"<pre.*?</pre>", html, re.S)
        shown = {unescape(re.sub("<[^>]*>", "", block)).strip() for block in blocks}
        for cell in nbformat.read(path, as_version=4).cells:
            is_replaced = {"exercise", "remove-input"} & {
                *cell.metadata.get("tags", [])
            }
            if cell.cell_type == "code" and not is_replaced:
                assert cell.source in shown, path.name


def test_navigation(page, address):
    page.goto(f"{address}/index.html")
    page.get_by_role("link", name="Learn it", exact=True).click()
    page.locator("a[rel=next]").click()
    expect(page.locator("article h1")).to_contain_text("zero-pad")
    page.locator(".sidebar").get_by_role("link", name="API").click()
    expect(page.locator("article h1")).to_contain_text("API")
    expect(page.locator(".sidebar [aria-current]")).to_be_in_viewport()
    page.locator("article table").get_by_role("link", name="pad", exact=True).click()
    expect(page.locator("article")).to_contain_text("Round the width")


@pytest.mark.parametrize("width", [320, 700, 1280])
def test_the_header_stays_in_reach(page, address, width):
    page.set_viewport_size({"width": width, "height": 740})
    page.goto(f"{address}/book/19-train-without-padding.html#key-points")
    for name in ("Padwise", "Errors", "Cheat sheet", "Search"):
        link = page.get_by_role("banner").get_by_role("link", name=name)
        expect(link).to_be_in_viewport(ratio=1)


def test_the_drawer_closes_after_a_tap_on_a_phone(page, address):
    page.set_viewport_size(PHONE)
    page.goto(f"{address}/book/07-masks.html")
    drawer = page.locator(".sidebar")
    expect(drawer).to_be_hidden()
    page.get_by_role("button", name="Contents").click()
    drawer.get_by_role("link", name="Key points").click()
    expect(drawer).to_be_hidden()
    expect(page.get_by_role("heading", name="Key points")).to_be_in_viewport()


def test_the_chosen_colours_outlast_the_page(page, address):
    page.goto(f"{address}/book/index.html")
    page.get_by_label("Colours").select_option("dark")
    page.goto(f"{address}/book/errors/stack.html")
    expect(page.locator("html")).to_have_attribute("data-theme", "dark")


def test_a_moved_section_leads_to_its_new_place(page, address):
    page.goto(f"{address}/book/14-streams-and-restarts.html#pack-a-stream")
    expect(page.locator("article h1")).to_contain_text("pack a stream")
    page.goto(f"{address}/book/api.html#padwise.pad")
    expect(page.locator("article h1")).to_have_text("pad")


def test_the_landing_page_opens_on_the_picture_the_box_and_the_paths(page, address):
    page.set_viewport_size({"width": 1280, "height": 720})
    page.goto(f"{address}/book/index.html")
    for part in (".pw-figure", "#error-text", "article ul", "#the-fix h2"):
        expect(page.locator(part).first).to_be_in_viewport(ratio=1)


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_the_cheat_sheet_prints_black_on_white_on_one_sheet(page, address, scheme):
    page.emulate_media(color_scheme=scheme)
    page.goto(f"{address}/book/cheat-sheet.html")
    expect(page.locator("html")).to_have_attribute("data-theme", scheme)
    for paper in ("A4", "Letter"):
        pdf = page.pdf(format=paper, margin=dict.fromkeys(["top", "bottom"], "1cm"))
        assert len(re.findall(rb"/Type /Page\b", pdf)) <= 2
    page.emulate_media(media="print")
    size = page.locator("pre").first.evaluate("e => getComputedStyle(e).fontSize")
    assert float(size.removesuffix("px")) * 0.75 >= 8  # points
    colours = page.locator("html, body, article *:visible").evaluate_all(
        "all => all.map(e => getComputedStyle(e)).map(s => s.color + s.backgroundColor)"
    )
    assert set(colours) == {"rgb(0, 0, 0)rgba(0, 0, 0, 0)"}


def test_copying_an_example_leaves_out_prompts_and_outputs(page, address):
    page.context.grant_permissions(["clipboard-read"])
    page.goto(f"{address}/book/api/padwise.pad.html")
    block = page.locator("div.highlight:has(.gp):has(.go)").first
    examples = doctest.DocTestParser().get_examples(block.locator("pre").text_content())
    block.hover()
    block.locator(".copybtn").click()
    copied = page.evaluate("navigator.clipboard.readText()")
    code = "".join(example.source for example in examples)
    assert copied.split() == code.split() and any(e.want for e in examples)


@pytest.mark.parametrize(
    ("repository", "command"),
    [
        ("OWNER/NAME", r'"padwise\[(.*?)\] @ git\+https://github.com/OWNER/NAME"'),
        ("none", r'pip install "\.\[(.*?)\]"'),
    ],
)
def test_a_chapters_set_up_says_how_to_install_all_that_it_needs(
    build, root, repository, command
):
    project = tomllib.loads((root / "pyproject.toml").read_text("utf-8"))["project"]
    for path in BOOK.glob("*.ipynb"):
        html = (build(repository) / "book" / f"{path.stem}.html").read_text("utf-8")
        set_up = html.partition("tag_hide-cell")[2]
        (line,) = re.findall(r'<p class="install-line">.*?</p>', set_up)
        extras = re.search(command, unescape(line))[1].split(",")
        installed = " ".join(
            sum((project["optional-dependencies"][x] for x in extras), [])
        )
        (needs,) = re.findall(r"needs = \[(.*?)\]", path.read_text("utf-8"))
        packages = re.findall(r"\w+", needs.replace("tokenizers", "transformers"))
        assert all(name in installed for name in ["anywidget", *packages]), path.name
