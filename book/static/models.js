// The filter box of the models page. Without this script, the page shows every row.
(() => {
  const section = document.getElementById("the-table");
  const tables = document.querySelectorAll(":is(#the-table, #not-tested) table");
  const rows = [...tables].flatMap((table) => [...table.tBodies[0].rows]);
  // "Qwen3.5" finds qwen3_5, "GPT-2" finds gpt2, and "Llama-3.1-8B" finds llama.
  const plain = (name) => name.toLowerCase().replace(/[\s._-]/g, "");

  const filter = document.createElement("div");
  filter.className = "model-filter";
  filter.innerHTML = `
    <label for="model-name">Filter by model type</label>
    <input id="model-name" type="search" placeholder="llama" spellcheck="false"
      autocapitalize="off" autocomplete="off">
    <p role="status"></p>`;
  section.querySelector(":scope > p").after(filter);
  const box = filter.querySelector("input");

  function showMatches() {
    for (const row of rows) {
      const type = plain(row.cells[0].textContent), typed = plain(box.value.split("/").at(-1));
      row.hidden = !type.includes(typed) && !typed.startsWith(type);
    }
    const [tested, others] = [...tables].map(
      (table) => table.querySelectorAll("tbody tr:not([hidden])").length,
    );
    tables[0].hidden = !tested;
    document.getElementById("not-tested").hidden = !others;
    filter.querySelector("p").textContent =
      tested || others
        ? `${tested} tested, ${others} not tested`
        : "No model type has that in its name. Print model.config.model_type.";
  }

  // A layer's name breaks after "." or "_", rather than in the middle of a word.
  for (const name of tables[0].querySelectorAll("td + td .pre")) {
    name.innerHTML = name.innerHTML.replace(/[._]/g, "$&<wbr>");
  }

  box.addEventListener("input", showMatches);
  showMatches();
})();
