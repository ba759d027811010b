// The site's one search: on the search page, the error index and the landing page.
(() => {
  const { places, placeWeights, limits } = ERROR_INDEX;
  const root = document.documentElement.dataset.content_root;
  const box = document.getElementById("error-text");
  const status = document.getElementById("error-status");
  const answer = document.getElementById("error-answer");

  // Strings only ever become text nodes, so nothing in them is read as markup.
  function element(tag, properties, ...children) {
    const node = Object.assign(document.createElement(tag), properties);
    node.append(...children);
    return node;
  }
  const code = (words) => element("code", { translate: false }, words);
  const withCode = (words) => words.split("`").map((part, i) => (i % 2 ? code(part) : part));
  const link = (address, ...words) => element("a", { href: root + address }, ...words);
  const group = (heading, items) =>
    items.length ? [element("h2", {}, heading), element("ol", {}, ...items)] : [];

  // Each case's line opens that case. The title opens the list of cases, unless the
  // message leaves only one: words often point to the wrong case of the right entry.
  function entryItem({ entry, cases }, certain) {
    const page = `book/errors/${entry.key}.html`;
    const atCase = (number) => (entry.causes.length > 1 ? `${page}#case-${number + 1}` : page);
    const why = (number) => withCode(entry.causes[number].why);
    const title = link(certain && cases.length === 1 ? atCase(cases[0]) : page, ...withCode(entry.title));
    const count = entry.causes.length;
    if (count === 1) return element("li", {}, title, element("p", {}, ...why(0)));
    const line = (number) => element("p", {}, link(atCase(number), `Case ${number + 1} of ${count}`), ": ", ...why(number));
    return element("li", {}, title, ...(cases.length ? cases : [0]).map(line));
  }

  const placeItem = ({ address, title, line, is_api }) =>
    element("li", {}, link(address, is_api ? code(title) : title), element("p", {}, line));

  function named(text) {
    const name = text.trim().toLowerCase().replace(/^`|(\(\))?`?$/g, "");
    return places.filter(({ title, is_api }) => is_api && `.${title.toLowerCase()}`.endsWith(`.${name}`));
  }

  function search(text) {
    const { hits, certain, tooLong } = errorLookup.lookUp(text);
    if (tooLong) {
      const limit = limits.longestText.toLocaleString("en-US");
      return [`That is more than ${limit} characters. Paste only the last traceback.`];
    }
    // Of a traceback, only the final message is read as words.
    const words = errorLookup.finalExceptions(text).at(-1)?.message ?? text;
    const exact = named(text);
    const ranked = errorLookup.rank(words, placeWeights).map((number) => places[number]);
    const inBook = certain ? [] : ranked.filter((place) => !exact.includes(place)).slice(0, limits.mostCandidates);
    const sure = hits.slice(0, certain ? 1 : 0);
    const maybe = hits.length ? hits.slice(sure.length) : errorLookup.byWords(words);
    const advice = link("book/errors.html#if-nothing-matches", "Nothing fits? See what to try next.");

    let summary = certain ? "That is in the error index." : "These may fit, the closest first.";
    if (!hits.length) summary = maybe.length ? "No entry has this message. These share some words." : "No entry matches.";
    return [
      exact.length ? "That name is in the API." : summary,
      ...group("In the API", exact.map(placeItem)),
      ...group("The entry", sure.map((hit) => entryItem(hit, true))),
      ...group(certain ? "These may fit too" : "In the error index", maybe.map((hit) => entryItem(hit, false))),
      ...group("In the book", inBook.map(placeItem)),
      element("p", {}, advice),
    ];
  }

  function show(text) {
    const [summary = "", ...results] = text.trim() ? search(text) : [];
    if (box.value !== text) box.value = text;
    status.textContent = summary;
    answer.replaceChildren(...results);
  }

  // Back and reload show the text again. It stays in this tab's history.
  function remember() {
    try {
      history.replaceState({ text: box.value }, "");
    } catch {} // a browser may refuse when the reader types fast
  }

  function arrive() {
    // An entry's anchor on the index, with or without a cause, leads to its page.
    const [, key, number] = location.hash.match(/^#([\w-]+?)(?:-cause-(\d+))?$/) ?? [];
    const item = document.getElementById(key)?.closest(".error-list li");
    if (item) {
      const atCase = number && item.id === key ? `#case-${number}` : "";
      return location.replace(item.querySelector("a").href + atCase);
    }
    show(box.value || (history.state?.text ?? new URLSearchParams(location.search).get("q") ?? ""));
  }

  box.addEventListener("input", () => {
    show(box.value);
    remember();
  });
  addEventListener("hashchange", arrive);
  arrive();
  if (box.value) remember(); // it was typed before this script had loaded
})();
