// Shows the verdict on the pieces of code that a reader chooses, and marks the wrong gaps.
// tools/page_exercises.py writes each form, with its verdicts in <template> elements.
function startExercise(form, key) {
  const groups = [...form.querySelectorAll("fieldset")];
  const radios = groups.map((group) => [...group.elements]);
  const gaps = [...form.querySelectorAll(".exercise-gap")];
  const status = form.querySelector("[role=status]");
  const evidence = form.querySelector(".exercise-evidence");
  const combinations = JSON.parse(form.dataset.combinations);
  let shown; // the answer on the page, as text

  // For each gap, the index of its chosen piece, or -1.
  const chosen = () => radios.map((group) => group.findIndex((radio) => radio.checked));

  function verdictOn(pieces) {
    // The combinations are listed as nested loops would make them, the last gap innermost.
    const place = pieces.reduce((before, piece, i) => before * radios[i].length + piece, 0);
    const [number, wrongGaps] = combinations[place];
    return { template: form.querySelectorAll("template")[number], wrongGaps };
  }

  function showGap(i, radio, isWrong) {
    gaps[i].textContent = radio ? radio.value : `gap ${i + 1}`;
    gaps[i].classList.toggle("exercise-filled", Boolean(radio));
    gaps[i].classList.toggle("exercise-wrong", isWrong);
    groups[i].classList.toggle("exercise-wrong", isWrong);
    const why = groups[i].querySelector(".exercise-why");
    why.textContent = isWrong ? radio.dataset.why : "";
    why.hidden = !isWrong;
  }

  function showVerdict({ template, wrongGaps }) {
    const verdict = template.content.cloneNode(true);
    // A screen reader announces the headline and the reasons, and not the grids below.
    const reasons = document.createElement("span");
    reasons.className = "visually-hidden";
    reasons.textContent = wrongGaps.map((i) => ` ${groups[i].querySelector(".exercise-why").textContent}`).join("");
    status.replaceChildren(verdict.firstElementChild, reasons);
    evidence.replaceChildren(verdict);
  }

  function show(answer) {
    const pieces = answer?.pieces ?? [];
    // Always, as a page that comes back from the browser's cache can have them reset.
    radios.forEach((group, i) => group.forEach((radio, n) => (radio.checked = n === pieces[i])));
    if (JSON.stringify(answer) === shown) return; // or a screen reader would repeat it
    shown = JSON.stringify(answer);

    const verdict = answer?.checked ? verdictOn(pieces) : null;
    radios.forEach((group, i) => showGap(i, group[pieces[i]], Boolean(verdict?.wrongGaps.includes(i))));
    status.replaceChildren();
    evidence.replaceChildren();
    if (verdict) showVerdict(verdict);
  }

  function check() {
    const pieces = chosen();
    const empty = pieces.indexOf(-1);
    if (empty >= 0) {
      status.textContent = `Choose a piece of code for gap ${empty + 1} first.`;
      radios[empty][0].focus();
      return;
    }
    const { wrongGaps } = verdictOn(pieces);
    progress.set(key, { pieces, checked: true, right: wrongGaps.length === 0 });
    // If a small screen cannot show both, the first wrong gap matters more.
    status.scrollIntoView({ block: "nearest", behavior: "instant" });
    groups[wrongGaps[0]]?.scrollIntoView({ block: "nearest", behavior: "instant" });
  }

  form.addEventListener("change", () => progress.set(key, { pieces: chosen(), checked: false, right: false }));
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    check();
  });
  form.elements.clear.addEventListener("click", () => {
    progress.set(key, null);
    status.replaceChildren();
  });
  form.querySelector(".exercise-buttons").hidden = false;
  progress.watch(() => show(progress.get(key)));
}

for (const form of document.querySelectorAll(".exercise form")) {
  startExercise(form, progress.keysAt(location.href).exercises[form.name]);
}
