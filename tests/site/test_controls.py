"""Move each control on the built site, and hold what it shows to the Python package."""

import itertools
import re

import pytest
from bs4 import BeautifulSoup
from playwright.sync_api import expect

from padwise import split_batch
from padwise.teaching import draw, load_corpus
from padwise.teaching.figures import (
    BatchBuilder,
    BatchSplitter,
    PaddingExplorer,
    ProcessBoundary,
    StreamRestart,
)


@pytest.fixture
def visit(page, site):
    def go(prefix, title=""):
        """Open a page as a file, with the network off, and find a figure on it."""
        page.context.set_offline(True)
        page.goto(next((site / "book").glob(f"{prefix}*.html")).as_uri())
        return page.locator(".pw-figure", has_text=title)

    return go


def content(html):
    """A picture's words, which cells are padding, and what its bars say they show."""
    soup = BeautifulSoup(html, "html.parser")
    for hidden in soup(class_="pw-plain"):
        hidden.decompose()
    pads = [cell.has_attr("class") for cell in soup("td")]
    return soup.text, pads, [bars["aria-label"] for bars in soup(role="img")]


def assert_shows(figure, twin):
    assert content(figure.locator(".pw-view").inner_html()) == content(
        twin._static_picture().html
    )


def slide(figure, label, value):
    figure.get_by_role("slider", name=label).fill(str(value))


def test_the_stack_error_comes_and_goes_by_keyboard(visit):
    figure = visit("01", "From samples to a batch")
    figure.get_by_label("Padding").press("Home")
    expect(figure).to_contain_text("got [5] at entry 0 and [2] at entry 1")
    for sample, presses in [(1, 3), (2, 2)]:
        for _ in range(presses):
            figure.get_by_label(f"Length of sample {sample}").press("ArrowRight")
    expect(figure).to_contain_text("15 of 15 cells real (100%)")


def test_a_samples_end_is_dragged_to_the_cell_under_the_mouse(visit, page):
    figure = visit("index", "From samples to a batch")
    cells = figure.locator(".pw-lengths label").nth(1).locator("i")
    page.mouse.move(*middle(cells.nth(1)))
    page.mouse.down()
    for length in range(1, 9):
        page.mouse.move(*middle(cells.nth(length - 1)))
        assert_shows(figure, BatchBuilder(lengths=[5, length, 3]))


def test_a_figure_of_scenes_shows_what_python_draws_for_each_choice(visit):
    figure, twin = visit("14", "What a restart loses"), StreamRestart()
    for stop, saved in itertools.product(range(5), range(3)):
        twin.chosen = [stop, saved]
        slide(figure, "Stop after", stop)
        figure.get_by_role("button").nth(saved).press("Enter")
        assert_shows(figure, twin)
        expect(figure.get_by_role("button", pressed=True)).to_have_text(
            twin.controls[1][1][saved]
        )


def test_the_builder_agrees_with_pad(visit):
    figure, twin = visit("01", "From samples to a batch"), BatchBuilder()
    for lengths in ([1, 8, 3], [4, 4, 4], [6, 6, 3]):
        twin.lengths = lengths
        for sample, length in enumerate(lengths):
            slide(figure, f"Length of sample {sample}", length)
        for padding, side, number in [
            ("longest", "left", None),
            ("longest", "right", None),
            ("fixed", "right", 3),
            ("fixed", "left", 3),
            ("fixed", "left", 8),
            ("multiple", "left", 3),
            ("multiple", "right", 8),
        ]:
            twin.padding, twin.side = padding, side
            figure.get_by_label("Padding").select_option(padding)
            figure.get_by_label("Side").select_option(side)
            if number:
                twin.length = twin.multiple_of = number
                slide(figure, padding, number)
            assert_shows(figure, twin)
        twin.padding = "none"
        figure.get_by_label("Padding").select_option("none")
        assert_shows(figure, twin)


@pytest.mark.parametrize(
    ("prefix", "strategies"),
    [
        ("04", ["Fixed", "Dynamic"]),
        ("10", ["Dynamic", "Bucketed"]),
        ("11", ["Dynamic", "Packed"]),
    ],
)
def test_the_explorer_agrees_with_the_package(visit, bert, gpt2, prefix, strategies):
    rows = load_corpus("train", 2000)
    ids = (gpt2 if prefix == "11" else bert)([row["text"] for row in rows])["input_ids"]
    twin = PaddingExplorer(map(len, ids), strategies=strategies)
    figure = visit(prefix, "Padding explorer")
    for size, limit, batch in [
        (1, 16, 1),
        (7, 128, 15),
        (20, 208, 8),
        (128, 1024, 9),
    ]:
        twin.batch_size, twin.max_length, twin.batch = size, limit, batch
        slide(figure, "Batch size", size)
        slide(figure, "Max length", limit)
        slide(figure, "Place in the epoch", batch)
        assert_shows(figure, twin)


def test_a_slider_shows_its_unit(visit):
    figure = visit("04", "Padding explorer")
    expect(figure).to_contain_text("Max length: 512 tokens")
    expect(figure).to_contain_text("Place in the epoch: 50%")
    slide(figure, "Place in the epoch", 15)
    expect(figure).to_contain_text("Place in the epoch: 97%")


@pytest.fixture(scope="module")
def batch_lengths(bert):
    """The batch that chapter 13 splits."""
    texts = [row["text"] for row in load_corpus("train", 32)]
    return list(map(len, bert(texts, truncation=True, max_length=512)["input_ids"]))


def gap_below(figure, row):
    """A point on the page, between this row of the 32 and the next."""
    box = figure.locator(".pw-stage").bounding_box()
    return box["x"] + 10, box["y"] + box["height"] * row / 32


def middle(element):
    box = element.bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


def test_cuts_are_moved_added_and_removed_by_mouse_and_keys(visit, page, batch_lengths):
    figure = visit("13", "Batch splitter")

    def assert_cuts(*cuts):
        assert_shows(figure, BatchSplitter(batch_lengths, cuts=list(cuts)))

    def drag(index, row):
        page.mouse.move(*middle(figure.locator(".pw-grip").nth(index)))
        page.mouse.down()
        page.mouse.move(*gap_below(figure, row))
        page.mouse.up()

    figure.evaluate("node => node.scrollIntoView({behavior: 'instant', block: 'end'})")
    drag(0, 20)
    page.mouse.click(*gap_below(figure, 5))
    assert_cuts(5, 20)
    drag(0, 30)  # a cut stops at its neighbour
    page.mouse.move(*gap_below(figure, 3))  # and stays when the button is up
    assert_cuts(19, 20)
    figure.get_by_label("Remove cut 2").click()
    assert_cuts(19)
    for key, cuts in [
        ("ArrowUp", [18]),
        ("End", [31]),
        ("ArrowDown", [31]),
        ("Home", [1]),
        ("ArrowDown", [2]),
        ("Delete", []),
        ("Enter", [16]),  # the focus went to "Add a cut", and now goes to the new cut
        ("ArrowLeft", [15]),
    ]:
        page.keyboard.press(key)
        assert_cuts(*cuts)


def test_a_finger_moves_a_cut_and_back_keeps_it(browser, address, batch_lengths):
    page = browser.new_page(viewport={"width": 375, "height": 740}, has_touch=True)
    page.goto(f"{address}/book/13-split-the-batch.html")
    figure = page.locator(".pw-splitter")
    figure.evaluate("node => node.scrollIntoView({behavior: 'instant', block: 'end'})")
    page.touchscreen.tap(*gap_below(figure, 4))
    start, end = middle(figure.locator(".pw-grip").last), gap_below(figure, 25)
    screen = page.context.new_cdp_session(page)
    for kind, points in [("Start", [start]), ("Move", [end]), ("End", [])]:
        touches = [{"x": x, "y": y} for x, y in points]
        event = {"type": f"touch{kind}", "touchPoints": touches}
        screen.send("Input.dispatchTouchEvent", event)
    expect(figure.get_by_role("slider", name="Cut 2")).to_have_value("25")
    page.goto(f"{address}/_static/mark.svg")
    page.go_back()
    assert_shows(figure, BatchSplitter(batch_lengths, cuts=[4, 25]))
    expect(figure.get_by_role("slider", name="Cut 1")).to_have_value("4")
    page.close()


def test_the_best_cuts_are_those_of_split_batch(visit, batch_lengths):
    figure = visit("13", "Batch splitter")
    figure.get_by_label("Best cuts").select_option("shown")
    twin = BatchSplitter(batch_lengths, cuts=[16], best="shown")
    for cost in (0, 200, 5000):
        twin.part_cost = cost
        slide(figure, "Cost of a part", cost)
        assert_shows(figure, twin)
        _, _, drawn = content(figure.locator(".pw-parts").last.inner_html())
        parts = split_batch(batch_lengths, part_cost=cost)
        sizes = [[batch_lengths[i] for i in part] for part in parts]
        assert drawn == [f"lengths {part} in width {max(part)}" for part in sizes]


@pytest.mark.parametrize(
    ("lengths", "cuts", "words"),
    [
        ([3, 0], [], "sample 1 is empty"),
        ([3] * 129, [], "Pass one batch"),
        ([3, 2], [2], "above 0 and below 2"),
        ([3, 2], [0], "above 0 and below 2"),
    ],
)
def test_the_splitter_names_what_it_cannot_draw(lengths, cuts, words):
    with pytest.raises(ValueError, match=words):
        BatchSplitter(lengths, cuts=cuts)


def test_the_explorer_splits_as_the_package_does_and_as_chapter_13_says(visit, bert):
    ids = bert([row["text"] for row in load_corpus("train", 2000)])["input_ids"]
    twin = PaddingExplorer(map(len, ids), strategies=["Dynamic", "Split", "Bucketed"])
    figure = visit("13", "Padding explorer")

    def real_shares(size, limit, batch):
        twin.batch_size, twin.max_length, twin.batch = size, limit, batch
        slide(figure, "Batch size", size)
        slide(figure, "Max length", limit)
        slide(figure, "Place in the epoch", batch)
        assert_shows(figure, twin)
        return list(map(int, re.findall(r"real \((\d+)%", figure.inner_text())))

    dynamic, split, bucketed = real_shares(16, 512, 8)
    assert dynamic < split < bucketed
    large_dynamic, large_split, _ = real_shares(128, 512, 15)
    assert large_dynamic < dynamic and large_split > split
    real_shares(45, 96, 1)  # many equal lengths, and a cropped part


def test_the_boundary_shows_where_each_collator_breaks(visit):
    figure = visit("03", "From the main process").last
    for collator, failure in {
        "lambda": "Main process: failsPicklingError",
        "closure": "Main process: fails",
        "partial": None,
        "notebook class": "Worker: failsAttributeError: Can't get attribute",
        "importable class": None,
    }.items():
        figure.get_by_label("Collator").select_option(collator)
        figure.get_by_label("Start method").select_option("fork")
        expect(figure).to_contain_text("Makes a batch")
        figure.get_by_label("Start method").select_option("spawn")
        expect(figure).to_contain_text(failure or "Makes a batch")
    expect(figure).to_contain_text("my_collators.PadWith")


def test_the_mask_takes_attention_off_the_pads(visit):
    figure = visit("07", "Attention weights")
    pads = figure.locator("tr:not(:first-child) .pw-pad")
    assert set(pads.all_inner_texts()) != {"0%"}
    expect(figure).not_to_contain_text("on padding: 0%")
    figure.get_by_label("Mask").select_option("on")
    assert set(pads.all_inner_texts()) == {"0%"}
    for row in figure.locator("tr").all()[1:]:
        shares = [int(text[:-1]) for text in row.locator("td").all_inner_texts()[1:]]
        assert sum(shares) == pytest.approx(100, abs=2)
    figure.get_by_label("Sample").select_option(index=1)
    expect(pads).to_have_count(0)


def test_a_solution_stays_folded_until_asked_for(visit):
    exercise = visit("02", "def pad_left")
    expect(exercise.locator("pre")).to_be_hidden()
    exercise.get_by_text("Solution").click()
    expect(exercise.locator("pre")).to_be_visible()


def test_text_stays_text(page):
    nasty = "'&amp;</script></div><img src=x onerror=boom()><!--<script>"
    figure = ProcessBoundary({nasty: len}, {nasty: {nasty: nasty}})
    html = figure._repr_mimebundle_()[0]["text/html"]
    page.set_content(html + draw([["</div>", "<script>"]])._repr_html_())
    expect(page.locator("option").first).to_have_text(nasty)
    expect(page.locator(".pw-bad")).to_contain_text(nasty)
    expect(page.locator("td")).to_have_text(["</div>", "<script>"])
    expect(page.locator("img")).to_have_count(0)


def test_the_site_styles_the_stored_pictures(visit, page):
    visit("02")
    pad = page.locator(".pw-pad").first
    expect(pad).to_have_css("background-image", re.compile("gradient"))
    expect(pad.locator("s")).to_have_css("text-decoration-line", "none")
    assert page.locator(".pw-plain").count() > 0
    expect(page.locator(".pw-plain:visible")).to_have_count(0)


def test_without_scripts_a_static_picture_shows(browser, site):
    page = browser.new_page(java_script_enabled=False)
    page.goto((site / "book" / "index.html").as_uri())
    builder = page.locator(".pw-figure", has_text="Hatched cells")
    expect(builder).to_contain_text("10 of 15 cells real")
