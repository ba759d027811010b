// Each strategy gives the width of a batch of (already truncated) lengths.
const STRATEGIES = {
  Fixed: (batch, max_length) => max_length,
  Dynamic: (batch) => Math.max(...batch),
};

function explorerView({ lengths, batch_size, max_length, batch }) {
  const cut = lengths.map((n) => Math.min(n, max_length));
  const batches = [];
  for (let i = 0; i < cut.length; i += batch_size) batches.push(cut.slice(i, i + batch_size));
  const number = Math.min(batch, batches.length), shown = batches[number - 1];
  const crop = shown.length > 32 ? `, first 32 of ${shown.length} rows` : "";
  const pictures = Object.entries(STRATEGIES).map(([name, width]) => {
    const all = sum(batches.map((rows) => rows.length * width(rows, max_length)));
    const title = `${name}: batch ${number} is ${width(shown, max_length)} wide${crop}`;
    return bars(shown.slice(0, 32), width(shown, max_length), max_length, title, `All batches: ${share(sum(cut), all)}`);
  });
  const lost = sum(lengths) - sum(cut), victims = lengths.filter((n) => n > max_length).length;
  const loss = `Lost to truncation: ${commas(lost)} tokens (${percent(lost, sum(lengths))}), from ${commas(victims)} of ${commas(lengths.length)} samples.`;
  return [...pictures, div("pw-block", loss)];
}

function render({ model, el }) {
  const controls = [
    slider(model, "batch_size", "Batch size", 1, 128),
    slider(model, "max_length", "Maximum length", 16, 1024, 16),
    slider(model, "batch", "Batch to draw", 1, 15),
  ];
  figure(model, el, "Padding explorer", [controls], ["lengths", "batch_size", "max_length", "batch"], explorerView);
}
