"""After Back and reload, a page shows what its controls say, as the reader left it.

The tests with a `window` run in Chromium and in Firefox. Firefox keeps its
back-forward cache, and refills forms in its own way.
"""

import pytest
from playwright.sync_api import expect

# Changes every control.
MOVE = """() => {
  const controls = document.querySelectorAll("[data-pw-figure] :is(input, select)");
  for (const control of controls) {
    if (control.options) control.selectedIndex = control.selectedIndex ? 0 : 1;
    else control.stepUp();
    for (const name of ["input", "change"]) control.dispatchEvent(new Event(name));
  }
  document.querySelectorAll(".pw-question button").forEach((button) => button.click());
  document.querySelectorAll(".pw-choice button:last-child").forEach((b) => b.click());
}"""
# Each figure's words, and the values of its controls.
READ = """() => [...document.querySelectorAll("[data-pw-figure]")].map((figure) => [
  figure.textContent,
  [...figure.querySelectorAll("input, select")].map((control) => control.value),
])"""
ANSWER = """() => {
  const form = document.querySelector(".exercise form");
  for (const gap of form.querySelectorAll("fieldset")) gap.elements[1].click();
  form.requestSubmit();
  document.querySelector(".pw-question button").click();
}"""
ANSWERS = """() => [
  ...[...document.querySelectorAll(".exercise :checked")].map((radio) => radio.value),
  ...[...document.querySelectorAll("article [role=status], .progress-mark")]
    .map((element) => element.textContent).filter(Boolean),
]"""


@pytest.mark.parametrize(
    ("window", "prefix"),
    [
        *(("chromium", p) for p in ["index", "03", "07", "13", "14"]),  # every figure
        *(("firefox", p) for p in ["index", "13", "14"]),  # every kind of control
    ],
    indirect=["window"],
)
def test_figures_keep_their_state(window, site, address, prefix):
    url = f"{address}/book/{next((site / 'book').glob(f'{prefix}*.html')).name}"
    page = window.new_page()
    page.goto(url)
    fresh = page.evaluate(READ)
    page.evaluate(MOVE)
    left = page.evaluate(READ)
    assert len(left) > 1 and all(a != b for a, b in zip(fresh, left, strict=True))
    page.goto(f"{address}/_static/mark.svg")
    page.go_back()
    assert page.evaluate(READ) == left
    if prefix == "index":
        page.reload()
        assert page.evaluate(READ) == left
        page.goto(f"{url}?a-new-visit")
        assert page.evaluate(READ) == fresh


def test_answers_outlast_back_reload_and_a_closed_tab(window, address):
    url, page = f"{address}/book/07-masks.html", window.new_page()
    page.goto(url)
    assert page.evaluate(ANSWERS) == []
    page.evaluate(ANSWER)
    left = page.evaluate(ANSWERS)
    assert len(left) == 3 + 3  # the pieces, two verdicts and the sidebar's mark
    page.goto(f"{address}/book/08-labels-loss-generation.html")
    for come_back in (page.go_back, page.reload):
        come_back()
        assert page.evaluate(ANSWERS) == left
    page.close()
    page = window.new_page()
    page.goto(url)
    assert page.evaluate(ANSWERS) == left


def test_without_storage_back_resets_controls_and_figures_together(page, address):
    page.add_init_script("Storage.prototype.setItem = () => { throw Error('full') }")
    page.goto(f"{address}/book/index.html")
    fresh = page.evaluate(READ)
    page.evaluate(MOVE)
    assert page.evaluate(READ) != fresh
    page.goto(f"{address}/_static/mark.svg")
    page.go_back()
    assert page.evaluate(READ) == fresh


def test_sliders_that_the_back_forward_cache_resets_are_put_back(page, address):
    page.goto(f"{address}/book/index.html")
    slider = page.get_by_label("Length of sample 0")
    slider.fill("7")
    slider.evaluate("slider => (slider.value = slider.defaultValue)")
    page.evaluate("dispatchEvent(new PageTransitionEvent('pageshow', {persisted: 1}))")
    expect(slider).to_have_value("7")


def test_selected_code_has_its_own_lines_and_indents(window, address):
    page = window.new_page()
    page.goto(f"{address}/book/index.html")
    selected, code = page.evaluate("""() => {
      const block = document.querySelector("#the-fix pre");
      getSelection().selectAllChildren(block);
      return [getSelection().toString(), block.textContent];
    }""")
    assert "\n\n\ndef collate(samples):\n    xs" in code
    assert selected.strip() == code.strip()
