// The error index's search. It mirrors `explain`, and shows a copy of the entry found.
function findEntry(pasted, entries) {
  const text = pasted.replace(/\x1b\[[\d;]*m/g, "").toLowerCase().trim().split(/\s+/).join(" ")
    .replace(/[‘’]/g, "'").replace(/[“”]/g, '"');
  const traced = /traceback|file "/.test(text);
  const raised = traced || /\w(error|exception)\b/.test(text);
  return entries.find(({ match, context, symptom }) =>
    !(raised && symptom) && [...match, ...(traced ? context : [])].every((pattern) => new RegExp(pattern).test(text)));
}

addEventListener("DOMContentLoaded", () => {
  const entries = JSON.parse(document.getElementById("error-entries").textContent);
  const box = document.getElementById("error-text");
  const answer = document.getElementById("error-answer");
  box.oninput = () => {
    const entry = findEntry(box.value, entries);
    if (entry) {
      const copy = document.getElementById(entry.key).closest("section").cloneNode(true);
      copy.querySelectorAll(".highlight-text, .headerlink, span[id]").forEach((node) => node.remove());
      answer.replaceChildren(...copy.children);
    } else {
      answer.textContent = box.value.trim() ? "No entry matches. Paste the whole message, or look through the list below." : "";
    }
  };
  box.oninput();
});
