"""Exercises for chapter 5, "A Lightning DataModule"."""

import random

from padwise.teaching.exercises._exercise import Case, Exercise
from padwise.teaching.exercises._gaps import Gap, Wrong


def mark_two(text: str, first: tuple, second: tuple) -> str:
    # The later span first, so that the earlier one's positions still hold.
    for start, end in sorted([first, second], reverse=True):
        text = f"{text[:start]}[E] {text[start:end]} [/E]{text[end:]}"
    return text


def cut_windows(ids: list[int], size: int, overlap: int) -> list[list[int]]:
    windows = []
    for start in range(0, len(ids), size - overlap):
        windows.append(ids[start : start + size])
        if start + size >= len(ids):
            break
    return windows


def _spans(rng: random.Random, size: int) -> Case:
    words = [rng.choice(["Ohio", "Iowa", "New York"]) for _ in range(size + 1)]
    starts = [len(" ".join([*words[:i], ""])) for i in range(len(words))]
    chosen = rng.sample(range(len(words)), 2)
    first, second = ((starts[i], starts[i] + len(words[i])) for i in chosen)
    return {"text": " ".join(words), "first": first, "second": second}


def _ids(rng: random.Random, size: int) -> Case:
    window, count = rng.randint(2, 5), rng.randint(1, 2 * size)
    # Counting up is easy to read. Real ids also repeat, and can be 0.
    ids = [*range(1, count + 1)] if size < 6 else rng.choices([0, 5, 7], k=count + 8)
    return {"ids": ids, "size": window, "overlap": rng.randrange(window)}


_EITHER_ORDER = (
    "The spans come in either order, and marking the earlier one first moves the later "
    "one."
)
_BY_WORD = "A word can occur twice, so replacing by its text can mark the wrong place."
_ONE_MORE = (
    "A full window that ends on the last id must stop the loop too. Any later one "
    "holds nothing new."
)

EXERCISES = [
    Exercise(
        mark_two,
        "Inserting a marker moves everything after it. Which span can you mark without "
        "moving the other?",
        _spans,
        gaps=[
            Gap(
                "end in ___:",
                Wrong(
                    "sorted([first, second])",
                    "Marking the earlier span first moves the text of the later one.",
                ),
                Wrong("[second, first]", _EITHER_ORDER),
                Wrong("[first, second]", _EITHER_ORDER),
            ),
            Gap(
                "text = ___",
                Wrong(
                    'f"{text[:start]}[E]{text[start:end]}[/E]{text[end:]}"',
                    "Each marker needs one space on its inner side, as in mark.",
                ),
                Wrong(
                    'text.replace(text[start:end], f"[E] {text[start:end]} [/E]")',
                    _BY_WORD,
                ),
                Wrong(
                    'text.replace(text[start:end], f"[E] {text[start:end]} [/E]", 1)',
                    _BY_WORD,
                ),
            ),
        ],
        edge_cases=[
            {"text": "The Ohio-Iowa line", "first": (4, 8), "second": (8, 13)},
            {"text": "The Ohio-Iowa line", "first": (8, 13), "second": (4, 8)},
        ],
    ),
    Exercise(
        cut_windows,
        "Each window starts size - overlap after the one before. Stop after the first "
        "window that reaches the end, even if it is short.",
        _ids,
        gaps=[
            Gap(
                "start in ___:",
                Wrong(
                    "range(0, len(ids), size)",
                    "Windows that start size apart do not overlap.",
                ),
                Wrong(
                    "range(0, len(ids) - size + 1, size - overlap)",
                    "Keeping only full windows can leave the last ids in no window.",
                ),
                Wrong(
                    "range(0, len(ids) - size + 1, size)",
                    "Full windows that start size apart do not overlap, and can leave "
                    "the last ids in no window.",
                ),
            ),
            Gap(
                "if ___:",
                Wrong("start + size > len(ids)", _ONE_MORE),
                Wrong("len(windows[-1]) < size", _ONE_MORE),
                Wrong(
                    "start > len(ids)",
                    "Every window starts inside the ids. It is a window's end that "
                    "says when to stop.",
                ),
            ),
        ],
    ),
]
