function render({ model, el }) {
  const trips = model.get("trips");
  const options = (object) => Object.fromEntries(Object.keys(object).map((key) => [key, key]));
  const controls = [
    menu(model, "collator", "Collator", options(trips)),
    menu(model, "start_method", "Start method", options(Object.values(trips)[0])),
  ];
  if (Object.keys(trips).length === 1) controls.shift(); // there is nothing to choose
  figure(model, el, "From the main process to a worker", [controls], ["collator", "start_method"], ({ collator, start_method }) =>
    trips[collator][start_method].map(([state, title, text]) => div(`pw-step pw-${state}`, div("pw-title", title), text)));
}
