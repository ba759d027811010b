// Keeps each quiz's answers in the reader's progress. _no_kernel.js gives its model.
function keepQuiz(model, keys) {
  const questions = model.get("questions");
  let shown = [];

  progress.watch(() => {
    shown = keys.map((key) => progress.get(key)?.choice ?? null);
    if (String(shown) !== String(model.get("answers"))) model.set("answers", shown);
  });
  // Only the question that was answered is stored: another tab may have the others.
  model.on("change:answers", () => {
    const answers = model.get("answers");
    const i = answers.findIndex((choice, i) => choice !== shown[i]);
    if (i < 0) return;
    const choice = answers[i];
    // A reader who found the answer may go on to read why the others are wrong.
    const right = Boolean(questions[i].choices[choice].right || progress.get(keys[i])?.right);
    progress.set(keys[i], { choice, right });
  });
}

addEventListener("pw-figure-started", ({ target, detail: model }) => {
  const number = [...document.querySelectorAll("[data-pw-figure=_quiz]")].indexOf(target);
  if (number >= 0) keepQuiz(model, progress.keysAt(location.href).quizzes[number]);
});
