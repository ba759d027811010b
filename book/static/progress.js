// Shows a reader's progress in the sidebar: a mark for each chapter, and a total.
function showProgress(nav) {
  function element(tag, className, text = "") {
    return Object.assign(document.createElement(tag), { className, textContent: text });
  }

  function count(chapters) {
    const keys = chapters.flatMap((chapter) => [...Object.values(chapter.exercises), ...chapter.quizzes.flat()]);
    const answers = keys.map(progress.get).filter(Boolean);
    return { all: keys.length, tried: answers.length, right: answers.filter((answer) => answer.right).length };
  }

  function markChapter(link) {
    link.querySelector(".progress-mark")?.remove();
    const { all, tried, right } = count([progress.keysAt(link.href)]);
    if (!tried) return;
    const mark = element("span", "progress-mark", right === all ? "✓" : `${right}/${all}`);
    mark.classList.toggle("progress-done", right === all);
    mark.title = `${right} of ${all} answers right`;
    mark.setAttribute("role", "img");
    mark.setAttribute("aria-label", mark.title);
    link.append(mark);
  }

  const links = [...nav.querySelectorAll("a.reference")].filter((link) => progress.keysAt(link.href));
  const total = element("span", "progress-total");
  const reset = element("button", "progress-reset", "Reset progress");
  const foot = element("div", "progress-foot");
  foot.append(total, reset);
  nav.append(foot);

  reset.addEventListener("click", () => {
    if (!confirm("Delete your answers to all exercises and quizzes? This cannot be undone.")) return;
    progress.reset();
    links.at(-1).focus(); // the button is gone
  });
  progress.watch(() => {
    links.forEach(markChapter);
    const { all, tried, right } = count(Object.values(PROGRESS_KEYS));
    total.textContent = `${right} of ${all} answers right`;
    foot.hidden = !tried;
  });
}

document.querySelectorAll("nav.chapters").forEach(showProgress);
