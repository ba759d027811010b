// Replaces the kernel's side of a widget, on a page that has no kernel.
function modelWithoutKernel(state, saveChanges) {
  const listeners = {};
  return {
    get: (key) => state[key],
    set(key, value) {
      state[key] = value;
      for (const listener of listeners[`change:${key}`] ?? []) listener();
    },
    on: (event, listener) => (listeners[event] ??= []).push(listener),
    save_changes: saveChanges,
    redraw: () => new Set(Object.values(listeners).flat()).forEach((listener) => listener()),
  };
}

// Back and reload show a figure as the reader left it. A new visit starts afresh.
// A browser may refuse storage, and then every visit starts afresh.
function recall(key) {
  const [visit] = performance.getEntriesByType("navigation");
  try {
    if (visit?.type === "navigate") sessionStorage.removeItem(key);
    return sessionStorage.getItem(key);
  } catch {
    return null;
  }
}

function remember(key, text) {
  try {
    sessionStorage.setItem(key, text);
  } catch {}
}

// Replace each static picture with its live figure. `Figure` in _figure.py writes the data.
function startFigures(elements, renderers) {
  elements.forEach((el, number) => {
    // The key holds the data, so a page that has changed since does not get the old state.
    const key = `padwise ${location.pathname} ${number} ${el.dataset.pwState}`;
    const state = JSON.parse(recall(key) ?? el.dataset.pwState);
    const model = modelWithoutKernel(state, () => remember(key, JSON.stringify(state)));
    renderers[el.dataset.pwFigure]({ model, el });
    // The site listens, to keep a quiz's answers between visits.
    el.dispatchEvent(new CustomEvent("pw-figure-started", { bubbles: true, detail: model }));
    // A browser may reset the sliders of a page that it takes from its back-forward cache.
    addEventListener("pageshow", ({ persisted }) => persisted && setTimeout(model.redraw));
  });
}
