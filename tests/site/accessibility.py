"""Run axe on a page, with its answers, hints and solutions showing."""

from axe_playwright_python.base import AXE_FILE_PATH

CONTENT = "body"
COLOUR_RULES = ["color-contrast", "link-in-text-block"]
# The page's theme, once it has heard of the new colour scheme.
THEME = """async (scheme) => {
  const { dataset } = document.documentElement, deadline = Date.now() + 30000;
  while (dataset.theme !== scheme && Date.now() < deadline) {
    await new Promise(requestAnimationFrame);
  }
  return dataset.theme;
}"""
# Contrast is slow to check, and depends only on a text's colour, its size and what is
# behind it. So mark the first visible text of each such kind.
MARK_NEW_KINDS = """([content, seen]) => {
  const kinds = new Set(seen);
  const hasText = (node) => node.nodeType === Node.TEXT_NODE && node.data.trim();
  const known = new Map();
  function behind(e) {
    if (e.matches(content)) return "";
    if (!known.has(e)) {
      const { backgroundColor, opacity } = getComputedStyle(e);
      const isPlain = backgroundColor === "rgba(0, 0, 0, 0)" && opacity === "1";
      const own = isPlain ? "" : ` ${backgroundColor} ${opacity}`;
      known.set(e, own + behind(e.parentElement));
    }
    return known.get(e);
  }
  for (const element of document.querySelectorAll(`:is(${content}) *`)) {
    delete element.dataset.newKind;
    if (![...element.childNodes].some(hasText) || !element.checkVisibility()) continue;
    const { color, fontSize, fontWeight } = getComputedStyle(element);
    const isLink = Boolean(element.closest("a"));
    const kind = `${color} ${fontSize} ${fontWeight} ${isLink}${behind(element)}`;
    if (!kinds.has(kind)) element.dataset.newKind = "";
    kinds.add(kind);
  }
  return [...kinds];
}"""
# Most of a page's elements only colour its code, or are one more row of a table. Axe
# takes time for each, so leave one of every kind.
DROP_REPEATS = """() => {
  const seen = new Set();
  const isRepeat = (kind) => seen.has(kind) || !seen.add(kind);
  const place = (e) => (e ? `${place(e.parentElement)} ${e.classList}` : "");
  for (const code of document.querySelectorAll("pre, code, .pw-code, .exercise-code")) {
    const around = place(code) + code.checkVisibility();
    for (const e of [...code.querySelectorAll("span:not([id]), wbr")].reverse()) {
      if (e.children.length) continue;
      const isBlank = !e.textContent.trim();
      if (isBlank || isRepeat(around + e.className)) e.replaceWith(e.textContent);
    }
  }
  document.querySelectorAll("table").forEach((table, number) => {
    for (const row of [...table.rows]) {
      if (isRepeat(number + row.outerHTML.replace(/>[^<]+/g, ">text"))) row.remove();
    }
  });
  document.body.normalize();
}"""
# What these rules find is never serious, so they need not run.
MILD_RULES = """() => axe._audit.rules
  .filter(({ impact }) => ["minor", "moderate"].includes(impact)).map(({ id }) => id)"""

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
        page.evaluate(DROP_REPEATS)
        for scheme in self.kinds_of_text:
            page.emulate_media(color_scheme=scheme, reduced_motion="reduce")
            if has_theme:
                assert page.evaluate(THEME, scheme) == scheme
            found += [(scheme, *problem) for problem in self._colour_problems(scheme)]

        # The other rules are about structure, which is the same in both schemes.
        left_out = COLOUR_RULES + page.evaluate(MILD_RULES)
        others = dict.fromkeys(left_out, {"enabled": False})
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
