"""The book's interactive figures. Each is an ipywidgets widget.

Each still is drawn with the real `pad`, and the browser tests hold the scripts to it.
"""

import pickle
from collections.abc import Mapping
from typing import Any

import torch
from traitlets import Dict, Enum, Int, List, Unicode

from padwise import pad
from padwise.teaching._attention import AttentionWeights
from padwise.teaching._explorer import PaddingExplorer
from padwise.teaching._grids import draw
from padwise.teaching._html import Picture, block, cells
from padwise.teaching._own_text import OwnText
from padwise.teaching._pickles import imports_needed
from padwise.teaching._quiz import Quiz
from padwise.teaching._widget import Figure

__all__ = [
    "AttentionWeights",
    "BatchBuilder",
    "OwnText",
    "PaddingExplorer",
    "ProcessBoundary",
    "Quiz",
]

_DIGITS = [[3, 1, 4, 1, 5, 9, 2, 6], [9, 2, 6, 5, 3, 5, 8, 9], [6, 0, 8, 2, 7, 1, 8, 3]]


class BatchBuilder(Figure):
    """Three samples whose lengths you change, stacked or padded."""

    _script = "builder.js"
    samples = List(default_value=_DIGITS, read_only=True).tag(sync=True)
    lengths = List(Int(min=1, max=8), [5, 2, 3], minlen=3, maxlen=3).tag(sync=True)
    padding = Enum(["none", "longest", "fixed", "multiple"], "longest").tag(sync=True)
    side = Enum(["right", "left"], "right").tag(sync=True)
    length = Int(8, min=1, max=12).tag(sync=True)
    multiple_of = Int(4, min=1, max=8).tag(sync=True)

    def _still(self) -> Picture:
        rows = [row[:n] for row, n in zip(self.samples, self.lengths, strict=True)]
        try:
            if self.padding == "none":
                torch.stack([torch.tensor(row) for row in rows])
            batch = pad(
                rows,
                side="left" if self.side == "left" else "right",
                length=self.length if self.padding == "fixed" else None,
                multiple_of=self.multiple_of if self.padding == "multiple" else None,
            )
        except (RuntimeError, ValueError) as error:
            message = f"{type(error).__name__}: {error}"
            return draw(rows, title="samples") + block(message, "pw-bad")
        mask = [[(str(int(real)), real) for real in row] for row in batch.mask.tolist()]
        waste = f"Wasted on padding: {(~batch.mask).sum()} of {batch.mask.numel()}"
        return draw(batch, title="values") + cells(mask, "mask", waste)


class ProcessBoundary(Figure):
    """What reaches a worker, from `results[name][start_method]` of real attempts."""

    _script = "boundary.js"
    trips = Dict().tag(sync=True)
    collator = Unicode().tag(sync=True)
    start_method = Unicode().tag(sync=True)

    def __init__(
        self, collators: Mapping[str, Any], results: Mapping[str, Mapping[str, str]]
    ) -> None:
        trips = {
            name: {way: _trip(collators[name], way, end) for way, end in row.items()}
            for name, row in results.items()
        }
        first = next(iter(trips))
        super().__init__(trips=trips, collator=first, start_method=[*trips[first]][-1])

    def _still(self) -> Picture:
        picture = block(f"{self.collator}, under {self.start_method}:")
        for state, title, text in self.trips[self.collator][self.start_method]:
            picture += block(text, f"pw-step pw-{state}", title)
        return picture


def _trip(collator: Any, start_method: str, result: str) -> list[list[str]]:
    """The three steps to a worker, each as [state, title, text]."""
    if start_method == "fork":
        steps = [
            ("good", "Copies itself. Nothing is pickled."),
            ("good", "All of its memory, with the collator's code."),
        ]
    else:
        try:
            names = " and ".join(imports_needed(collator))
        except (pickle.PicklingError, AttributeError, TypeError):
            steps = [("bad", result), ("idle", "Nothing."), ("idle", "Never starts.")]
        else:
            steps = [
                ("good", "Pickles the collator."),
                ("good", f"No code, only its arguments and what to import: {names}."),
            ]
    if len(steps) == 2:
        steps.append(
            ("good", "Makes a batch.") if result == "works" else ("bad", result)
        )
    titles = ("1. Main process", "2. What crosses", "3. Worker")
    return [
        [state, f"{title}: fails" if state == "bad" else title, text]
        for title, (state, text) in zip(titles, steps, strict=True)
    ]
