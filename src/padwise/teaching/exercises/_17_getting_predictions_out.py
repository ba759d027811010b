"""Exercises for chapter 17, "Getting predictions back out"."""

import random

from padwise.teaching.exercises._exercise import Case, Exercise
from padwise.teaching.exercises._gaps import Gap, Wrong


def join_windows(
    windows: list[list[int]], owners: list[int], overlap: int
) -> list[list[int]]:
    texts = []
    for i, tags in enumerate(windows):
        if i == 0 or owners[i] != owners[i - 1]:
            texts.append(list(tags))
        else:
            texts[-1].extend(tags[overlap:])
    return texts


def word_tags(tags: list[int], word_ids: list[int | None]) -> list[int]:
    result = []
    for i, word in enumerate(word_ids):
        if word is not None and word not in word_ids[:i]:
            result.append(tags[i])
    return result


def _windows(rng: random.Random, size: int) -> Case:
    overlap = rng.randint(0 if size > 1 else 1, min(size, 2))
    counts = [rng.randint(1, min(size + 1, 3)) for _ in range(1 + size // 2)]
    owners = [text for text, count in enumerate(counts) for _ in range(count)]
    windows = [rng.choices(range(10), k=overlap + rng.randint(1, 2)) for _ in owners]
    return {"windows": windows, "owners": owners, "overlap": overlap}


def _tagged_tokens(rng: random.Random, size: int) -> Case:
    words = [word for word in range(size + 1) for _ in range(rng.choice([1, 1, 2, 3]))]
    before, after = rng.randint(0, 2), rng.randint(0, 2)
    word_ids = [None] * before + words + [None] * after
    tags = rng.sample(range(len(word_ids) + 4), len(word_ids))  # all different
    return {"tags": tags, "word_ids": word_ids}


_NOT_THE_TAG = "The result holds each word's tag, not its number."

EXERCISES = [
    Exercise(
        join_windows,
        "A text's first window counts whole. Each later one repeats some tokens.",
        _windows,
        gaps=[
            Gap(
                "i == 0 or ___:",
                Wrong(
                    "owners[i] != owners[0]",
                    "A new text starts where the owner differs from that of the window "
                    "before, not from the first.",
                ),
                Wrong(
                    "owners[i] >= owners[0]",
                    "No owner is below the first, so this test starts a new text with "
                    "every window.",
                ),
            ),
            Gap(
                "texts[-1].extend(___)",
                Wrong("tags", "Adding a later window whole keeps its overlap twice."),
                Wrong(
                    "tags[:overlap]",
                    "The overlap is the part of a later window to skip, not the part "
                    "to keep.",
                ),
                Wrong(
                    "tags[:-overlap]",
                    "The repeated tokens are at the start of a later window, not at "
                    "its end.",
                ),
            ),
        ],
        typed_only=[
            Gap(
                "texts.append(___) else",
                Wrong(
                    "tags[overlap:]",
                    "A text's first window repeats nothing, so it counts whole.",
                ),
            )
        ],
    ),
    Exercise(
        word_tags,
        "The first word has the number 0. Does Python count 0 as true?",
        _tagged_tokens,
        gaps=[
            Gap(
                "if ___ and word not",
                Wrong(
                    "word",
                    "The first word has the number 0, and a test that takes 0 for "
                    "false gives it no tag.",
                ),
                Wrong(
                    "word is None",
                    "The tokens whose word is None are the ones to skip, not to keep.",
                ),
            ),
            Gap(
                "not in word_ids[___]:",
                Wrong(
                    "i + 1 :", "A word's tag is on its first token, not on its last."
                ),
                Wrong(
                    "i:",
                    "A search that starts at the token itself always finds its word, "
                    "so no tag is kept.",
                ),
            ),
            Gap(
                "result.append(___)",
                Wrong(
                    "tags[word]",
                    "There is one tag for each token, so a word's number is not the "
                    "place of its tag.",
                ),
                Wrong("word_ids[i]", _NOT_THE_TAG),
                Wrong("word", _NOT_THE_TAG),
            ),
        ],
        typed_only=[
            Gap(
                "if ___: result",
                Wrong(
                    "word is not None",
                    "A word can have several tokens, and only the first one's tag is "
                    "kept.",
                ),
            ),
            Gap(
                "return ___",
                Wrong(
                    "list(dict.fromkeys(result))",
                    "Two words can have the same tag, so dropping repeated tags loses "
                    "words.",
                ),
            ),
        ],
        edge_cases=[
            {"tags": [4, 2, 7, 1, 5], "word_ids": [0, 0, 0, 0, 0]},
            {"tags": [4, 2, 7, 1, 5], "word_ids": [None, 0, 2, 2, None]},
            {"tags": [3, 3, 0, 0, 3], "word_ids": [None, 0, 1, 2, 3]},
            {"tags": [0, 5, 5, 0, 5, 0], "word_ids": [0, 0, 1, 2, 2, None]},
        ],
    ),
]
