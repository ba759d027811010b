function batchView(samples, { lengths, padding, side, length, multiple_of }) {
  const rows = lengths.map((n, i) => samples[i].slice(0, n));
  const refuse = (error) => [div("pw-bad", error)];
  const odd = lengths.findIndex((n) => n !== lengths[0]);
  if (padding === "none" && odd >= 0)
    return refuse(`RuntimeError: stack expects each tensor to be equal size, but got [${lengths[0]}] at entry 0 and [${lengths[odd]}] at entry ${odd}`);
  const long = lengths.findIndex((n) => n > length);
  if (padding === "fixed" && long >= 0)
    return refuse(`ValueError: sample ${long} has length ${lengths[long]}, more than length=${length}. Truncate it first, or raise length.`);

  let width = padding === "fixed" ? length : Math.max(...lengths);
  if (padding === "multiple") width = Math.ceil(width / multiple_of) * multiple_of;
  const grid = rows.map((row) => {
    const real = row.map((x) => [x, true]);
    const gap = Array(width - row.length).fill([0, false]);
    return side === "left" ? [...gap, ...real] : [...real, ...gap];
  });
  const all = width * rows.length;
  const mask = grid.map((row) => row.map(([, real]) => [Number(real), real]));
  return [
    cells(grid, "batch", ""),
    cells(mask, "mask", ""),
    div("pw-block pw-note", `${share(sum(lengths), all)}. Hatched cells are padding, and their mask is 0.`),
  ];
}

function render({ model, el }) {
  const padding = menu(model, "padding", "Padding", {
    none: "none (default collator)", longest: "to the longest", fixed: "to a fixed width", multiple: "to a multiple",
  });
  const side = menu(model, "side", "Side", { right: "right", left: "left" });
  const fixed = slider(model, "length", "Fixed width", 1, 12);
  const multiple = slider(model, "multiple_of", "Multiple", 1, 8);
  watch(model, ["padding"], () => {
    side.hidden = model.get("padding") === "none";
    fixed.hidden = model.get("padding") !== "fixed";
    multiple.hidden = model.get("padding") !== "multiple";
  });
  const keys = ["lengths", "padding", "side", "length", "multiple_of"];
  const menus = model.get("menus") ? [padding, side, fixed, multiple] : [];
  const controls = [lengthRows(model, model.get("samples")), ...menus];
  figure(model, el, "From samples to a batch", [controls], keys, (state) => batchView(model.get("samples"), state));
}
