"""Run axe on a page, with its answers, hints and solutions showing."""

from axe_playwright_python.base import AXE_FILE_PATH
from playwright.sync_api import expect

CONTENT = "body"
COLOUR_RULES = ["color-contrast", "link-in-text-block"]
# Contrast is slow to check, and depends only on a text's colour, its size and what is
# behind it. So mark the first visible text of each such kind.
MARK_NEW_KINDS = """([content, seen]) => {
  const kinds = new Set(seen);
  const hasText = (node) => node.nodeType === Node.TEXT_NODE && node.data.trim();
  for (const element of document.querySelectorAll(`:is(${content}) *`)) {
    delete element.dataset.newKind;
    if (![...element.childNodes].some(hasText) || !element.checkVisibility()) continue;
    const { color, fontSize, fontWeight } = getComputedStyle(element);
    let kind = `${color} ${fontSize} ${fontWeight} ${Boolean(element.closest("a"))}`;
    for (let e = element; !e.matches(content); e = e.parentElement) {
      const { backgroundColor, opacity } = getComputedStyle(e);
      const isPlain = backgroundColor === "rgba(0, 0, 0, 0)" && opacity === "1";
      if (!isPlain) kind += ` ${backgroundColor} ${opacity}`;
    }
    if (!kinds.has(kind)) element.dataset.newKind = "";
    kinds.add(kind);
  }
  return [...kinds];
}"""
# Most of a page's elements only colour its code, and have no structure to check.
UNCOLOUR_CODE = """() => {
  for (const span of document.querySelectorAll("pre .line > span")) {
    if (!span.children.length) span.replaceWith(span.textContent);
  }
  document.body.normalize();
}"""

# Only this much leaves the page, as axe's whole report is slow to send.
SERIOUS = """async ([selector, options]) => {
  const { violations } = await axe.run({ include: [selector] }, options);
  return violations
    .filter(({ impact }) => ["serious", "critical"].includes(impact))
    .map(({ id, nodes }) => [id, nodes[0].html.slice(0, 200)]);
}"""


class Axe:
    """Make it before the tab loads the first page to check."""

    def __init__(self, page):
        page.add_init_script(path=AXE_FILE_PATH)
        self.page = page
        self.kinds_of_text = {"light": [], "dark": []}  # those checked so far

    def serious_problems(self, has_theme):
        page, found = self.page, []
        page.evaluate(
            "document.querySelectorAll('article details').forEach(d => d.open = 1)"
        )
        page.evaluate("document.querySelectorAll('.pw button').forEach(b => b.click())")
        for scheme in self.kinds_of_text:
            page.emulate_media(color_scheme=scheme, reduced_motion="reduce")
            if has_theme:
                expect(page.locator("html")).to_have_attribute("data-theme", scheme)
            found += [(scheme, *problem) for problem in self._colour_problems(scheme)]

        # The other rules are about structure, which is the same in both schemes.
        page.evaluate(UNCOLOUR_CODE)
        others = dict.fromkeys(COLOUR_RULES, {"enabled": False})
        return found + self._run(CONTENT, rules=others)

    def _colour_problems(self, scheme):
        self.page.evaluate("document.getAnimations().forEach(a => a.finish())")
        before = self.kinds_of_text[scheme]
        now = self.page.evaluate(MARK_NEW_KINDS, [CONTENT, before])
        self.kinds_of_text[scheme] = now
        if len(now) == len(before):
            return []
        return self._run("[data-new-kind]", runOnly=COLOUR_RULES)

    def _run(self, selector, **options):
        options = {"preload": False, "resultTypes": ["violations"], **options}
        return self.page.evaluate(SERIOUS, [selector, options])
