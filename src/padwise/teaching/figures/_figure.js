// What every figure is built from. `cells` and `bars` mirror those in _drawing/picture.py.
// Strings only ever become text nodes, so nothing in them is read as markup.
function h(tag, attributes, ...children) {
  const node = document.createElement(tag);
  for (const name in attributes) node.setAttribute(name, attributes[name]);
  node.append(...children);
  return node;
}
const div = (name, ...children) => h("div", { class: name }, ...children);
const sum = (numbers) => numbers.reduce((a, b) => a + b, 0);
const commas = (number) => number.toLocaleString("en-US");
const percent = (part, whole) => `${Math.round((100 * part) / (whole || 1))}%`;
const share = (real, all) => `${commas(real)} of ${commas(all)} cells real (${percent(real, all)})`;

// A comment, a string, a keyword or a number of Python, with Pygments' name for each.
const TOKEN = /(#.*)|("[^"]*"|'[^']*')|\b(and|as|assert|break|class|def|elif|else|False|for|from|if|import|in|is|lambda|None|not|or|return|True|while|with|yield)\b|\b(\d[\d_.]*)/;
const TOKEN_CLASSES = [null, "c1", "s2", "k", "mi"];

// A line that wraps goes on to the right of its own indent.
function codeLine(line) {
  const pieces = line.split(TOKEN).flatMap((text, i) => {
    const name = TOKEN_CLASSES[i % TOKEN_CLASSES.length];
    if (text && name) return [h("span", { class: name }, text)];
    return (text ?? "").split(/(?<=[([,])/).flatMap((piece, j) => (j ? [h("wbr", {}), piece] : [piece])); // where it may wrap
  });
  return h("span", { class: "pw-line", style: `--indent:${line.search(/[^ ]|$/)}` }, ...pieces);
}
const codeBox = (code) =>
  h("div", { class: "pw-code pw-full", translate: "no", role: "group", "aria-label": "Code" }, ...code.split(/(?<=\n)/).map(codeLine));

function cells(rows, title, note) {
  const cell = ([text, real]) => real ? h("td", {}, text) : h("td", { class: "pw-pad" }, h("i", {}, text));
  const table = h("table", {}, ...rows.map((row) => h("tr", {}, ...row.map(cell))));
  const scroll = h("div", { class: "pw-scroll", translate: "no", tabindex: 0, role: "group", "aria-label": title }, table);
  return div("pw-grid", div("pw-title", title), scroll, div("pw-note", note));
}

// Each row is the lengths of the samples in it.
function bars(rows, width, scale, title, note) {
  const bar = (row) => div("pw-bar", ...row.map((n) => h("span", { style: `width:${(100 * n) / width}%` })));
  const label = `lengths [${rows.map((row) => row.join("+")).join(", ")}] in width ${width}`;
  const picture = h("div", { role: "img", "aria-label": label, style: `width:${(100 * width) / scale}%` }, ...rows.map(bar));
  return div("pw-grid pw-wide", div("pw-title", title), picture, div("pw-note", note));
}

// A batch in parts, as in _parts.py. A part is the lengths of its samples, longest first.
const countCells = (parts) => sum(parts.map((part) => part.length * part[0]));
const countParts = (parts) => (parts.length === 1 ? "1 part" : `${parts.length} parts`);
const stackedBars = (parts, scale) => div("pw-parts", ...parts.map((part) => bars(part.map((n) => [n]), part[0], scale, "", "")));
const partBars = (parts, scale, title, ...notes) =>
  div("pw-grid pw-wide", div("pw-title", title), stackedBars(parts, scale), ...notes.map((note) => div("pw-note", note)));

// The parts that `split_batch` makes. Of two equal totals, both take the earlier start.
function bestParts(lengths, partCost = 200) {
  const sorted = [...lengths].sort((a, b) => b - a), totals = [0], starts = [0], parts = [];
  for (let end = 1; end <= sorted.length; end++) {
    const options = totals.map((total, start) => total + (end - start) * sorted[start] + partCost);
    totals.push(Math.min(...options));
    starts.push(options.indexOf(totals[end]));
  }
  for (let end = sorted.length; end > 0; end = starts[end]) parts.unshift(sorted.slice(starts[end], end));
  return parts;
}

function save(model, key, value) {
  model.set(key, value);
  model.save_changes();
}

// Run `action` now, and whenever one of the keys changes, here or in Python.
function watch(model, keys, action) {
  for (const key of keys) model.on(`change:${key}`, action);
  action();
}

// After Back, a browser refills controls without telling the script, so that they would
// disagree with their figure. `autocomplete: "off"` stops that, here and in `menu`.
// With an index, the slider edits one item of a list. `show` gives a value with its unit.
function slider(model, key, label, min, max, { step = 1, index = null, show = String } = {}) {
  const input = h("input", { type: "range", min, max, step, autocomplete: "off", "aria-label": label });
  const caption = h("span", {});
  input.oninput = () => {
    const value = Number(input.value);
    save(model, key, index === null ? value : model.get(key).map((old, i) => (i === index ? value : old)));
  };
  watch(model, [key], () => {
    const value = index === null ? model.get(key) : model.get(key)[index];
    input.value = value;
    input.setAttribute("aria-valuetext", show(value));
    caption.textContent = `${label}: ${show(value)}`;
  });
  return h("label", {}, caption, input);
}

// Rows of cells, each with a slider laid over it: drag a row's end to change its length.
function lengthRows(model, samples) {
  const rows = samples.map((sample, i) => {
    const control = slider(model, "lengths", `Length of sample ${i}`, 1, sample.length, { index: i });
    const boxes = sample.map((value) => h("i", {}, value));
    watch(model, ["lengths"], () => boxes.forEach((box, j) => box.classList.toggle("pw-in", j < model.get("lengths")[i])));
    control.firstChild.replaceWith(h("span", { "aria-hidden": "true", translate: "no" }, ...boxes));
    return control;
  });
  return div("pw-lengths", div("pw-note", "Drag the end of a sample to change its length."), ...rows);
}

function menu(model, key, label, options) {
  const items = Object.entries(options).map(([value, text]) => h("option", { value }, text));
  const select = h("select", { autocomplete: "off", "aria-label": label }, ...items);
  select.onchange = () => save(model, key, select.value);
  watch(model, [key], () => (select.value = model.get(key)));
  return h("label", {}, label, select);
}

// Controls above, and a view that is drawn again on each change.
function figure(model, el, title, rows, keys, draw) {
  const view = h("div", { class: "pw-row pw-view", "aria-live": "polite" });
  watch(model, keys, () => view.replaceChildren(...draw(Object.fromEntries(keys.map((k) => [k, model.get(k)])))));
  el.replaceChildren(div("pw pw-figure", div("pw-title", title), ...rows.map((row) => div("pw-row pw-knobs", ...row)), view));
}
