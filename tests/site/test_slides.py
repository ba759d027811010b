"""Give the talk in a real browser, offline, from the file that a workshop gets."""

import pytest

from padwise._workshop.slides import slides

FORWARD = ["PageDown", "ArrowRight", "ArrowDown", "Space"]
BACKWARD = ["PageUp", "ArrowLeft", "ArrowUp", "Shift+Space"]
BOX = "(selector) => document.querySelector(selector).getBoundingClientRect().toJSON()"

# What is wrong with the slide, in each state: every choice of each menu, with each
# slider at its ends and where its picture is largest.
FAULTS = """() => {
  const slide = document.querySelector(".current"), faults = new Set();
  const floor = slide.querySelector("footer").getBoundingClientRect().top;
  let states = 0;
  function measure() {
    states++;
    for (const node of slide.querySelectorAll(":scope > :not(footer), .figure *")) {
      const box = node.getBoundingClientRect();
      if (!box.width) continue;
      const name = `${node.tagName} ${node.textContent.slice(0, 30)}`;
      if (box.right > 1280 || box.bottom > floor) faults.add(`outside: ${name}`);
      const isCut = node.scrollWidth > node.clientWidth + 2;
      // A sample's handle is meant to stick out.
      if (isCut && !node.closest(".pw-lengths")) faults.add(`cut: ${name}`);
      const size = parseFloat(getComputedStyle(node).fontSize);
      if (size < 24) faults.add(`small: ${name}`);
    }
  }
  function values(control) {
    if (control.options) return [...control.options].map((option) => option.value);
    const { min, max, ariaLabel } = control;
    if (ariaLabel === "Multiple") return [7]; // 8 is rounded up to 14
    return /sample [12]/.test(ariaLabel) ? [min] : [min, max];
  }
  function visit([control, ...rest]) {
    if (!control) return measure();
    if (!control.offsetParent) return visit(rest);
    for (const value of values(control)) {
      control.value = value;
      control.dispatchEvent(new Event(control.options ? "change" : "input"));
      visit(rest);
    }
  }
  visit([...slide.querySelectorAll("input, select")]);
  return { faults: [...faults], states };
}"""


@pytest.fixture(scope="module")
def tab(browser, tmp_path_factory):
    path = tmp_path_factory.mktemp("slides") / "slides.html"
    path.write_text(slides(), "utf-8")
    page = browser.new_page(offline=True)
    yield page, path.as_uri()
    page.close()


@pytest.fixture
def deck(tab):
    page, address = tab
    problems = []

    def note(problem):
        problems.append(problem)

    page.on("pageerror", note)
    page.on("requestfailed", note)
    page.set_viewport_size({"width": 1280, "height": 720})
    page.goto(address)
    yield page
    assert problems == []


def press(deck, *keys):
    for key in keys:
        deck.keyboard.press(key)


def place(deck):
    return deck.evaluate("location.hash")


def shown(deck):
    return deck.evaluate("document.body.innerText")


def focused(deck):
    return deck.evaluate("document.activeElement.ariaLabel")


def go(deck, address):
    """Type an address, and wait until the page has heard of it."""
    deck.evaluate(
        """(address) => new Promise((done) => {
          onhashchange = () => done();
          location.hash = address;
        })""",
        address,
    )


def test_a_clicker_gives_the_whole_deck_with_a_control_in_focus(deck):
    places = [f"#{number}" for number in range(1, 24)]
    for vote in ("#5", "#10"):
        places.insert(places.index(vote) + 1, f"{vote}-answer")
    for keys, route in [(FORWARD, places), (BACKWARD, places[::-1])]:
        for click, expected in enumerate([*route[1:], route[-1]]):
            press(deck, "Tab", keys[click % 4])
            address, text = deck.evaluate("[location.hash, document.body.innerText]")
            assert address == expected
            assert f"{expected[1:].removesuffix('-answer')} / 23" in text


def test_no_key_of_a_clicker_changes_a_control(deck):
    go(deck, "2")
    before = shown(deck)
    for control, keys in [("input", BACKWARD), ("select", FORWARD)]:
        for key in keys:
            deck.evaluate(f"document.querySelector('.current {control}').focus()")
            press(deck, key, "PageUp" if key in FORWARD else "PageDown")
            assert shown(deck) == before


def test_a_figure_works_by_keyboard_and_tab_stays_in_its_slide(deck):
    press(deck, "PageDown", "Tab", "+", "+", "-")
    assert "got [6] at entry 0" in shown(deck)
    press(deck, "Tab", "Tab", "Tab", "+")
    assert "11 of 18 cells real" in shown(deck)
    for expected in ["Side", "Back", "Next", "Length of sample 0"]:
        press(deck, "Tab")
        assert focused(deck) == expected
    press(deck, "Shift+Tab")
    assert focused(deck) == "Next"
    press(deck, "Escape")
    assert (focused(deck), place(deck)) == (None, "#2")


def test_a_figure_and_the_deck_work_by_mouse(deck):
    def click_the_right_end(selector):
        box = deck.evaluate(BOX, selector)
        deck.mouse.click(box["right"] - 3, box["y"] + box["height"] / 2)

    click_the_right_end(".current [aria-label=Next]")
    click_the_right_end(".current input")
    assert "got [8] at entry 0" in shown(deck)
    press(deck, "ArrowRight")
    assert place(deck) == "#3"


def test_a_cut_moves_by_key_and_by_mouse_on_a_scaled_slide(deck):
    def cut():
        return deck.get_by_role("slider", name="Cut 1").input_value()

    deck.set_viewport_size({"width": 1920, "height": 1080})
    go(deck, 15)
    press(deck, "Tab", "Tab", "Tab", "Tab", "-", "-", "+")
    assert (focused(deck), cut()) == ("Cut 1", "15")
    grip, stage = (deck.evaluate(BOX, name) for name in (".pw-grip", ".pw-stage"))
    deck.mouse.move(grip["x"] + 20, grip["y"] + grip["height"] / 2)
    deck.mouse.down()
    deck.mouse.move(grip["x"], stage["y"] + stage["height"] / 4)
    deck.mouse.up()
    assert cut() == "8"


def test_a_vote_hides_its_answer_until_the_next_click(deck):
    votes = {5: ["fails", "works"], 10: ["ignored too"]}
    for number, answers in votes.items():
        go(deck, number)
        for key, visible in [("Tab", False), ("PageDown", True), ("PageUp", False)]:
            press(deck, key)
            text = shown(deck)
            assert "Vote first" in text
            assert {answer in text for answer in answers} == {visible}


def test_the_address_remembers_the_slide(deck):
    go(deck, 5)
    press(deck, "PageDown")
    deck.reload()
    assert place(deck) == "#5-answer" and "fails" in shown(deck)
    go(deck, "nonsense")
    assert place(deck) == "#1"


def test_every_slide_fits_in_every_state_and_has_no_small_text(deck):
    states, last = 0, None
    while place(deck) != last:
        last = place(deck)
        result = deck.evaluate(FAULTS)
        assert result["faults"] == [], last
        states += result["states"]
        press(deck, "PageDown")
    assert states > 60


def test_each_slide_has_notes_that_a_key_shows(deck):
    for _ in range(25):  # a vote takes two clicks
        note = deck.locator(".current aside")
        assert not note.is_visible()
        press(deck, "n")
        assert note.is_visible() and len(note.inner_text()) > 60
        press(deck, "n", "PageDown")


def test_the_slides_turn_in_a_frame_as_jupyterlab_shows_them(browser):
    page, problems = browser.new_page(offline=True), []
    page.on("pageerror", lambda error: problems.append(error))
    page.set_content("<iframe sandbox=allow-scripts></iframe>")
    page.locator("iframe").evaluate(
        """(frame, html) =>
        frame.src = URL.createObjectURL(new Blob([html], { type: "text/html" }))""",
        slides(),
    )
    frame = page.frame_locator("iframe")
    frame.get_by_role("button", name="Next").click()
    assert "rectangle" in frame.locator(".current").inner_text() and problems == []
    page.close()


def test_a_slide_scales_to_the_screen(deck):
    for width, height in [(1920, 1080), (1024, 768), (390, 844)]:
        deck.set_viewport_size({"width": width, "height": height})
        deck.evaluate("new Promise(requestAnimationFrame)")
        box = deck.evaluate(BOX, ".current")
        tall = width * 9 / 16
        found = [box[key] for key in ("x", "y", "width", "height")]
        assert found == pytest.approx([0, (height - tall) / 2, width, tall], abs=1)


def test_the_first_slide_has_the_commands_that_learners_were_sent(deck, root):
    message = (root / "book" / "workshop.md").read_text("utf-8")
    for command in [
        "source .venv/bin/activate",
        r".venv\Scripts\activate",
        "padwise doctor my-workshop",
        "jupyter lab my-workshop/index.ipynb",
    ]:
        assert command in shown(deck) and command in message


def test_only_a_viewer_without_scripts_is_told_to_trust_the_file(deck, browser):
    assert "Trust HTML" not in deck.inner_text("body")
    page = browser.new_page(offline=True)
    page.set_content("<iframe sandbox></iframe>")  # as JupyterLab's untrusted viewer
    page.locator("iframe").evaluate("(frame, html) => frame.srcdoc = html", slides())
    note = page.frame_locator("iframe").locator("noscript p")
    assert "Trust HTML" in note.inner_text() and note.is_visible()
    page.close()
