// What every page needs. It runs before the page is drawn, so the colours do not flash.
(() => {
  const html = document.documentElement;
  const deviceIsDark = matchMedia("(prefers-color-scheme: dark)");
  let colours = "auto";
  try {
    colours = localStorage.getItem("mode") ?? colours;
  } catch {} // a browser may refuse storage

  function showColours() {
    const device = deviceIsDark.matches ? "dark" : "light";
    html.dataset.theme = colours === "auto" ? device : colours;
  }

  function startColours() {
    const menu = document.querySelector(".colours select");
    menu.value = colours;
    menu.onchange = () => {
      colours = menu.value;
      showColours();
      try {
        localStorage.setItem("mode", colours);
      } catch {}
    };
  }

  // On a narrow screen the sidebar is a drawer, which a tap on a link closes.
  function startSidebar() {
    const sidebar = document.getElementById("sidebar");
    const current = sidebar.querySelector("[aria-current]");
    const showCurrent = () => current && (sidebar.scrollTop = current.offsetTop - sidebar.clientHeight / 3);
    sidebar.addEventListener("click", ({ target }) => target.closest("a") && sidebar.togglePopover?.(false));
    sidebar.addEventListener("toggle", showCurrent);
    if (current?.parentElement.getBoundingClientRect().bottom > innerHeight) showCurrent();
  }

  // A doctest is copied without its prompts, and without what it printed.
  function textToCopy(code) {
    const clone = code.cloneNode(true);
    for (const printed of clone.querySelectorAll(".line:has(.go, .gt, .gr), .gp")) printed.remove();
    return clone.textContent.trimEnd();
  }

  // A page without https has no clipboard, but it may still answer the copy command.
  async function copy(text) {
    try {
      await navigator.clipboard.writeText(text);
      return true;
    } catch {
      const fill = (event) => {
        event.clipboardData.setData("text/plain", text);
        event.preventDefault();
      };
      addEventListener("copy", fill);
      const copied = document.execCommand("copy");
      removeEventListener("copy", fill);
      return copied;
    }
  }

  function addCopyButton(code) {
    const button = Object.assign(document.createElement("button"), { className: "copybtn", textContent: "Copy" });
    button.setAttribute("aria-live", "polite");
    button.onclick = async () => {
      button.textContent = (await copy(textToCopy(code))) ? "Copied" : "Not copied: select the code";
      setTimeout(() => (button.textContent = "Copy"), 2000);
    };
    code.before(button);
  }

  // An old address leads to an element of the class `moved`, which links to the new one.
  function followMove() {
    const moved = document.getElementById(location.hash.slice(1));
    if (moved?.matches(".moved")) location.replace((moved.querySelector("a") ?? moved).href);
  }

  function openSearch(event) {
    const typing = event.target.closest("input, textarea, select");
    const asked = event.ctrlKey || event.metaKey ? event.key === "k" : event.key === "/" && !typing;
    if (!asked) return;
    event.preventDefault();
    const box = document.getElementById("error-text");
    box ? box.focus() : document.querySelector(".search-link").click();
  }

  showColours();
  deviceIsDark.addEventListener("change", showColours);
  addEventListener("keydown", openSearch);
  addEventListener("hashchange", followMove);
  addEventListener("DOMContentLoaded", () => {
    followMove();
    startColours();
    startSidebar();
    document.querySelectorAll(".highlight > pre:not(.cell_output *)").forEach(addCopyButton);
  });
})();
