// A reader's answers, kept in the browser. tools/page_progress.py makes their keys.
// Each answer is stored on its own, so two tabs never overwrite each other's work.
const progress = (() => {
  const PREFIX = "padwise progress ";
  // Storage can be turned off or full. An answer then lasts as long as the page.
  const unsaved = new Map();
  const listeners = [];
  const announce = () => listeners.forEach((listener) => listener());

  // An answer has `right`, and whatever its page needs to show it again.
  function get(key) {
    if (unsaved.has(key)) return unsaved.get(key);
    try {
      return JSON.parse(localStorage.getItem(PREFIX + key));
    } catch {
      return null;
    }
  }

  // An answer of null deletes the stored one.
  function set(key, answer) {
    try {
      if (answer) localStorage.setItem(PREFIX + key, JSON.stringify(answer));
      else localStorage.removeItem(PREFIX + key);
      unsaved.delete(key);
    } catch {
      unsaved.set(key, answer);
    }
    announce();
  }

  function reset() {
    unsaved.clear();
    try {
      const ours = Object.keys(localStorage).filter((name) => name.startsWith(PREFIX));
      ours.forEach((name) => localStorage.removeItem(name));
    } catch {}
    announce();
  }

  // Runs `listener` now, and whenever an answer may have changed, in any tab.
  function watch(listener) {
    listeners.push(listener);
    listener();
  }

  // The keys of the chapter at an address, if it has any exercise or quiz.
  function keysAt(address) {
    const file = new URL(address).pathname.split("/").pop();
    return PROGRESS_KEYS[file.replace(/\.html$/, "")];
  }

  addEventListener("storage", announce);
  // A page in the browser's back-forward cache hears of no change.
  addEventListener("pageshow", (event) => event.persisted && announce());
  return { get, set, reset, watch, keysAt };
})();
