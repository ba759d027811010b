"""An exercise for a page that cannot run code: its solution, with gaps to fill."""

import hashlib
import inspect
import itertools
import linecache
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

BLANK = "___"


@dataclass
class Wrong:
    """A wrong piece of code, and why it is wrong. This is a mistake's one place.

    The site shows `why` under the piece, whatever is in the other gaps. `check` shows
    it for any typed code that acts the same. So it states a fact about the mistake, and
    never says what "you" wrote. Pieces that act the same share one sentence.
    """

    piece: str
    why: str


@dataclass
class WrongVersion:
    """The solution with some wrong pieces in it, and their sentences."""

    function: Callable[..., Any]
    whys: list[str]


class Gap:
    """A piece of the solution that the reader chooses.

    Args:
        place: The code around the piece, with ``___`` for the piece itself, as in
            ``"range(___):"``. A ``___`` at the end takes the rest of the line.
        wrong: Other pieces, each of which makes the solution fail.
        right: Other pieces that work as well as the solution's own.
    """

    def __init__(self, place: str, *wrong: Wrong, right: Sequence[str] = ()) -> None:
        if place.count(BLANK) != 1:
            raise ValueError(f"the gap {place!r} needs one {BLANK} for its piece.")
        self.place, self.right = place, right
        self.why = {mistake.piece: mistake.why for mistake in wrong}

    def find(self, source: str) -> tuple[int, int]:
        """Where the piece starts and ends. A space in `place` can be a line break."""
        before, after = (
            r"\s+".join(map(re.escape, side.split(" ")))
            for side in self.place.split(BLANK)
        )
        pattern = f"(?={before}(.+?){after or '$'})"  # (?=) finds overlapping ones too
        matches = list(re.finditer(pattern, source, re.MULTILINE))
        if len(matches) != 1:
            raise ValueError(
                f"the gap {self.place!r} fits {len(matches)} places, not 1, in:\n"
                f"{source}\nQuote code that is found only around that piece."
            )
        return matches[0].span(1)


class Puzzle:
    """A solution's source, cut at its gaps.

    Attributes:
        fixed: The code before, between and after the gaps.
        own: The solution's own piece for each gap.
        choices: All the pieces for each gap, in the order that the page shows.
    """

    def __init__(self, solution: Callable[..., Any], gaps: Sequence[Gap]) -> None:
        self.solution, self.name = solution, solution.__name__
        self.gaps = gaps
        # A comment could give the answer away.
        source = re.sub(r"(?m)^ *#.*\n", "", inspect.getsource(solution)).rstrip()
        self.fixed: list[str] = []
        self.own: list[str] = []
        self.choices: list[list[str]] = []
        done = 0
        for gap in gaps:
            start, end = gap.find(source)
            if start < done:
                raise ValueError(
                    f"the gap {gap.place!r} of {self.name} starts before the one above "
                    "it ends. List the gaps in the order of the code."
                )
            self.fixed.append(source[done:start])
            self.own.append(source[start:end])
            pieces = [source[start:end], *gap.right, *gap.why]
            self.choices.append(sorted(pieces, key=self._scrambled))
            done = end
        self.fixed.append(source[done:])

    def _scrambled(self, piece: str) -> bytes:
        """An order that says nothing about a piece, and is the same in every run."""
        return hashlib.sha256(f"{self.name} {piece}".encode()).digest()

    def combinations(self) -> Iterator[tuple[str, ...]]:
        return itertools.product(*self.choices)

    def whys(self, pieces: Sequence[str]) -> dict[int, str]:
        """The sentence of each wrong piece, by the index of its gap."""
        pairs = enumerate(zip(self.gaps, pieces, strict=True))
        return {i: gap.why[piece] for i, (gap, piece) in pairs if piece in gap.why}

    def wrong_versions(self) -> Iterator[WrongVersion]:
        for pieces in self.combinations():
            if whys := self.whys(pieces):
                yield WrongVersion(self.answer(pieces), list(whys.values()))

    def source(self, pieces: Sequence[str]) -> str:
        pairs = zip(self.fixed, [*pieces, ""], strict=True)
        return "".join(code + piece for code, piece in pairs)

    def answer(self, pieces: Sequence[str]) -> Callable[..., Any]:
        """The function with these pieces in its gaps, for `check`."""
        source = self.source(pieces)
        file = f"page/{self.name}/{hash(source)}"
        # `check` quotes the line that raises an error.
        linecache.cache[file] = (len(source), None, source.splitlines(True), file)
        names = {**vars(inspect.getmodule(self.solution)), "__name__": "__page__"}
        exec(compile(source, file, "exec"), names)
        return names[self.name]
