"""Read `entries/`, the one source of `explain` and of the book's error index.

Each TOML file there is one entry, with the fields below. Its name is the entry's key,
which is the address of its page.
"""

import tomllib
from dataclasses import dataclass, field
from functools import cache
from importlib.resources import files
from typing import Any, Literal

SILENT = "No error, wrong result"
SECTIONS = (
    "PyTorch: making the batch",
    "PyTorch: workers and ranks",
    "PyTorch: in the model",
    "Hugging Face",
    "NumPy",
    "TensorFlow",
    SILENT,
    "How and why",
)
CHECK_BATCHES = (
    "No list has every cause. In PyTorch, print "
    "`padwise.check_batches(loader, model, loss_of)`: it compares your batches with "
    "their samples alone, and names the first layer that differs."
)


@dataclass(frozen=True)
class Cause:
    """One cause, with an example that fails and its fixed form. A test runs both."""

    why: str  # how to tell that this is the reader's case
    fix: str
    given: str  # imports and data. Readers see this and `fixed` as one program
    fails: list[str]  # code after `given`: one piece for each message, or one if none
    fixed: str  # code after `given`
    check: str  # asserts that hold after `fixed`, and not after a silent `fails`
    messages: tuple[str, ...] = ()  # what the library raises, or warns
    # Patterns of the lower-cased message, such as shapes, that put this cause first.
    fits: tuple[str, ...] = ()
    # "script" is for code that starts processes, which a test runs as a file.
    run_as: Literal["cell", "script"] = "cell"

    @property
    def code(self) -> str:
        return f"{self.given}{self.fixed}".strip()


@dataclass(frozen=True)
class Entry:
    title: str
    section: str
    chapter: int
    heading: str  # of the chapter's section that explains it
    words: list[str]  # other ways in which people describe it
    causes: list[Cause]  # the most likely first. Add at the end: links count them
    # Titles as people would type them in "ja", "ko" and "zh", for the search alone.
    translations: dict[str, list[str]] = field(default_factory=dict)
    former_keys: tuple[str, ...] = ()  # of entries that were merged into this one
    # Patterns, for Python and JavaScript alike, that must all occur in the lower-cased
    # message. An entry without them is a symptom, and never matches an exception.
    match: tuple[str, ...] = ()
    # For a message that any program can give: patterns of its traceback that make this
    # entry the answer. Without them, it only "may fit".
    context: tuple[str, ...] = ()
    # Its wording on a GPU or in another version, which the tests cannot make it say.
    other_messages: tuple[str, ...] = ()

    @property
    def is_silent(self) -> bool:
        """Its answer then ends with CHECK_BATCHES."""
        return self.section == SILENT

    @property
    def messages(self) -> list[str]:
        own = [message for cause in self.causes for message in cause.messages]
        return list(dict.fromkeys([*own, *self.other_messages]))


@cache
def entries() -> dict[str, Entry]:
    """By key, by section and then by chapter. An entry with more causes is earlier."""
    found = {
        file.name.removesuffix(".toml"): _entry(
            **tomllib.loads(file.read_text("utf-8"))
        )
        for file in (files("padwise._check.errors") / "entries").iterdir()
        if file.name.endswith(".toml")
    }

    def place(key: str) -> tuple[int, int, int, str]:
        entry = found[key]
        return SECTIONS.index(entry.section), entry.chapter, -len(entry.causes), key

    return {key: found[key] for key in sorted(found, key=place)}


def _entry(causes: list[dict[str, Any]], **fields: Any) -> Entry:
    return Entry(causes=[Cause(**cause) for cause in causes], **fields)
