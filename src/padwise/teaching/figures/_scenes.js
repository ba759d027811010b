function choice(model, index, label, options) {
  const buttons = options.map((text, number) => {
    const button = h("button", { type: "button" }, text);
    button.onclick = () => save(model, "chosen", model.get("chosen").map((old, i) => (i === index ? number : old)));
    watch(model, ["chosen"], () => button.setAttribute("aria-pressed", model.get("chosen")[index] === number));
    return button;
  });
  return h("div", { class: "pw-choice", role: "group", "aria-label": label }, label, h("div", {}, ...buttons));
}

// Where each row that starts with a name is, if no other row has that name.
function namedRows(view) {
  const heads = [...view.querySelectorAll(".pw-head-cell:first-child")];
  const unique = heads.filter((head) => heads.filter((other) => other.textContent === head.textContent).length === 1);
  return new Map(unique.map((head) => [head.textContent, [head.parentElement, head.getBoundingClientRect().top - view.getBoundingClientRect().top]]));
}

// A row that is in both scenes slides to its new place.
function slideRows(model, view) {
  let before = new Map();
  const remember = () => (before = namedRows(view));
  view.parentElement.addEventListener("click", remember, true);
  model.on("change:chosen", () => {
    if (matchMedia("(prefers-reduced-motion: reduce)").matches) return;
    for (const [name, [row, top]] of namedRows(view)) {
      const distance = (before.get(name)?.[1] ?? top) - top;
      if (distance) row.animate({ transform: [`translateY(${distance}px)`, "none"] }, { duration: 450, easing: "ease-in-out" });
    }
    before.clear();
  });
}

function render({ model, el }) {
  const controls = model.get("controls");
  const inputs = controls.map(([label, options, isSlider], index) =>
    isSlider ? slider(model, "chosen", label, 0, options.length - 1, { index, show: (i) => options[i] }) : choice(model, index, label, options),
  );
  figure(model, el, model.get("title"), [inputs], ["chosen"], ({ chosen }) => {
    // The scenes are listed as nested loops would make them, the last control innermost.
    const place = chosen.reduce((place, option, i) => place * controls[i][1].length + option, 0);
    const scene = document.createElement("template");
    scene.innerHTML = model.get("scenes")[place].map((part) => model.get("parts")[part]).join(""); // picture.py has escaped all text
    for (const grid of scene.content.querySelectorAll(".pw-scroll")) grid.translate = false;
    return [scene.content];
  });
  slideRows(model, el.querySelector(".pw-view"));
}
