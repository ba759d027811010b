"""Look an error or a symptom up in the book's error index, and print its fix."""

import textwrap
import traceback
from dataclasses import dataclass

from padwise._check.errors.index import CHECK_BATCHES, Cause, Entry, entries
from padwise._check.errors.lookup import LONGEST_TEXT, Found, Hit, look_up


@dataclass(frozen=True, repr=False)
class Explanation:
    """What `explain` found."""

    title: str
    chapter: int
    cause: str
    fix: str
    _text: str

    def __repr__(self) -> str:
        return self._text


def explain(error: BaseException | str) -> Explanation | None:
    """Say why ragged data gave this error, or ``None`` if it is not a known one.

    Args:
        error: An exception, a warning, a message, a whole traceback, or a symptom in
            words. More than 200,000 characters are an error, and a question is read up
            to its 2,000th.

    Returns:
        An explanation to print, which shows the code of each fix. It has the first
        entry's ``title``, ``cause``, ``fix`` and the number of the ``chapter``. Where
        several causes fit, those two strings have a line for each.

    >>> from padwise import explain
    >>> answer = explain("my result changes with the batch size")
    >>> print(answer.title)
    My result changes with batch size

    In a traceback, the final exception decides. A message that any program can give,
    like ``list index out of range``, gets the entries that may fit. A question in
    English, Japanese, Korean or Chinese gets the five closest entries, even if none of
    them is about it. The answer is in English.

    If you get ``None``, run again with ``num_workers=0``, which often gives a clearer
    error. Then test the samples with `check_dataset`, the training with
    `check_batches`, and the workers with `check_workers`.
    """
    if isinstance(error, BaseException):
        error = _as_traceback(error)
    if not isinstance(error, str):
        raise TypeError(
            f"error is a {type(error).__name__}. Pass an exception or text."
        )
    found = look_up(error)
    if not found.hits:
        return None
    key, cases = found.hits[0]
    entry = entries()[key]
    order = list(dict.fromkeys([*cases, *range(len(entry.causes))]))
    shown = cases if cases and found.certain else order
    causes = [entry.causes[number] for number in shown]
    return Explanation(
        entry.title,
        entry.chapter,
        cause="\n".join(cause.why for cause in causes),
        fix="\n".join(cause.fix for cause in causes),
        _text="\n\n".join(_paragraphs(found, entry, order, len(shown))),
    )


def _paragraphs(found: Found, entry: Entry, order: list[int], fixes: int) -> list[str]:
    """The candidates, then how to tell the first one's cases apart, then the fixes."""
    parts = [] if found.certain else [_candidates("These may fit:", found.hits)]
    parts.append(entry.title if found.certain else f"The first: {entry.title}")
    causes = entry.causes
    if len(causes) == 1:
        parts.append(f"{'Cause' if found.certain else 'It fits if'}: {causes[0].why}")
        parts.append(_fix("Fix", causes[0]))
    else:
        whys = [f"  Case {n + 1}. {causes[n].why}" for n in order]
        if fixes < len(causes):
            whys.insert(fixes, "Less likely, by the details of your message:")
        parts.append("\n".join(["Which is your case?", *whys]))
        parts += [_fix(f"Fix for case {n + 1}", causes[n]) for n in order[:fixes]]
    if fixes < len(causes):
        parts.append(f"For the other fixes, run explain({entry.title!r}).")
    parts.append(
        f'See "{entry.heading}" in chapter {entry.chapter} of the Padwise book.'
    )
    if found.certain and found.hits[1:]:
        parts.append(_candidates("These may fit too:", found.hits[1:]))
    if entry.is_silent:
        parts.append(CHECK_BATCHES)
    return parts


def _candidates(heading: str, hits: list[Hit]) -> str:
    lines = [heading]
    for key, cases in hits:
        entry = entries()[key]
        case = entry.causes[cases[0] if cases else 0]
        one_of = f"One of {len(entry.causes)} cases: " if entry.causes[1:] else ""
        lines += [f"  explain({entry.title!r})", f"      {one_of}{case.why}"]
    return "\n".join(lines)


def _fix(label: str, cause: Cause) -> str:
    return f"{label}: {cause.fix}\n\n{textwrap.indent(cause.code, '    ')}"


def _as_traceback(error: BaseException) -> str:
    # A worker's own error is at the end of its message, so a long one keeps both ends.
    end = LONGEST_TEXT // 4
    parts = traceback.format_exception(error, chain=False)
    text = "".join(x if len(x) < 2 * end else x[:end] + x[-end:] for x in parts)
    if error.__traceback__ is None:  # it was never raised, so Python prints no header
        text = f"Traceback (most recent call last):\n{text}"
    return text[-LONGEST_TEXT:]
