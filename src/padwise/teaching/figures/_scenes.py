"""A figure with few states. Python draws every one, and the script shows the chosen.

So its numbers on the site are the package's own, and no script repeats the steps.
"""

import itertools
from collections.abc import Mapping
from typing import Any, NamedTuple

from traitlets import Int, List, Unicode

from padwise.teaching._drawing.picture import Picture
from padwise.teaching.figures._figure import Figure


class Control(NamedTuple):
    label: str
    options: Mapping[str, Any]  # the words that the reader sees, and what `draw` gets
    start: int = 0
    is_slider: bool = False


class Scenes(Figure):
    """A subclass passes its controls, and has a `draw` with one argument for each."""

    _script = "_scenes"
    title = Unicode().tag(sync=True)
    controls: Any = List().tag(sync=True)
    parts = List(Unicode()).tag(sync=True)  # each different picture's HTML, once
    scenes = List(List(Int())).tag(sync=True)  # for each state, its parts' numbers
    chosen = List(Int()).tag(sync=True)  # for each control, the number of its option

    def __init__(self, title: str, *controls: Control) -> None:
        self._values = [list(control.options.values()) for control in controls]
        numbers: dict[str, int] = {}
        scenes = [
            [numbers.setdefault(part.html, len(numbers)) for part in self.draw(*state)]
            for state in itertools.product(*self._values)
        ]
        super().__init__(
            title=title,
            controls=[[c.label, list(c.options), c.is_slider] for c in controls],
            parts=list(numbers),
            scenes=scenes,
            chosen=[control.start for control in controls],
        )

    def draw(self, *state: Any, **named: Any) -> list[Picture]:
        raise NotImplementedError

    def _static_picture(self) -> Picture:
        state = [values[i] for values, i in zip(self._values, self.chosen, strict=True)]
        return sum(self.draw(*state), Picture("", ""))
