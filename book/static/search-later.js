// The search's data is large, so the landing page loads it only when its box is used.
(() => {
  const box = document.getElementById("error-text");
  const folder = `${document.documentElement.dataset.content_root}_static/`;

  function load() {
    box.onfocus = box.oninput = null;
    document.getElementById("error-status").textContent = "Loading the search…";
    for (const name of ["search-data.js", "lookup.js", "search.js"]) {
      const script = document.createElement("script");
      script.async = false; // they run in this order
      script.src = folder + name;
      script.onerror = () => (document.getElementById("error-status").textContent = "The search did not load. Reload the page.");
      document.head.append(script);
    }
  }

  box.onfocus = box.oninput = load;
  if (history.state?.text || box === document.activeElement) load(); // after Back, or a fast reader
})();
