"""A padded clip, from its waveform to frames to letters."""

import math
from collections.abc import Sequence
from typing import Any

import torch
from torch.nn.functional import ctc_loss

from padwise import pad
from padwise.teaching._drawing.picture import Cell, Picture, cells, outcome
from padwise.teaching._models import SPEECH
from padwise.teaching.figures._scenes import Control, Scenes

_RATE, _WORD = 16_000, "HELLO"
_PATH = "HEL·LO"  # the fewest frames that spell it: a blank must part equal letters
_MILLISECONDS = range(100, 261, 20)  # the last is that of the batch's longest clip
_POINTS = 240  # of the drawn waveform, over the whole width


class SpeechFrames(Scenes):
    """The frames are those of wav2vec2's convolutions, and the loss is PyTorch's."""

    def __init__(self) -> None:
        from transformers import AutoConfig

        self._config: Any = AutoConfig.from_pretrained(SPEECH)
        lengths = {f"{ms / 1000:.2f}\xa0s": ms * _RATE // 1000 for ms in _MILLISECONDS}
        self._width = max(lengths.values())
        super().__init__(
            "From a waveform to frames to letters",
            Control("The clip lasts", lengths, start=3, is_slider=True),
            Control("CTC is given", {"the width": False, "the real frames": True}),
        )

    def frames(self, length: int) -> int:
        config = self._config
        for kernel, stride in zip(config.conv_kernel, config.conv_stride, strict=True):
            length = (length - kernel) // stride + 1
        return length

    def draw(self, length: int, is_told: bool) -> list[Picture]:
        real, width = self.frames(length), self.frames(self._width)
        given = real if is_told else width
        mask = pad([range(real)], length=width).mask[0].tolist()
        frames = [(str(i + 1), is_real) for i, is_real in enumerate(mask)]
        return [
            _waveform(length, self._width),
            _row(frames, f"2. Frames: {real} of {width} are real"),
            _row(
                _letters(given, mask),
                f"3. Letters: {_WORD} over {given} frames (· is a gap)",
            ),
            self._verdict(self._loss(given), self._loss(real), given == real),
        ]

    def _loss(self, frames: int) -> float:
        """That of a model which has learned nothing, and scores all letters alike."""
        log_probs = torch.zeros(frames, self._config.vocab_size).log_softmax(dim=-1)
        letters = torch.tensor([_WORD.index(letter) + 1 for letter in _WORD])
        lengths = torch.tensor(frames), torch.tensor(len(letters))
        return ctc_loss(log_probs, letters, *lengths, reduction="sum").item()

    def _verdict(self, loss: float, alone: float, is_same: bool) -> Picture:
        if not is_same:
            words = f"The loss is {loss:.1f}, but alone it is {alone:.1f}."
            return outcome(f"CTC may put letters on the padding. {words}", False)
        if math.isinf(loss):
            words = f"{_WORD} needs {len(_PATH)} frames, so the loss is inf."
            return outcome(f"The clip is too short. {words}", False)
        return outcome(f"The loss is {loss:.1f}, the same as alone.", True)


def _waveform(length: int, width: int) -> Picture:
    count = _POINTS * length // width
    heights = (
        math.sin(x * 1.1) * math.sin(math.pi * x / count) * (16 + 7 * math.sin(x / 9))
        for x in range(count + 1)
    )
    path = " ".join(f"{x},{25 + y:.0f}" for x, y in enumerate(heights))
    title = f"1. Waveform: {length:,} of {width:,} numbers are real"
    html = (
        f'<div class="pw-block"><div class="pw-title">{title}</div>'
        f'<svg class="pw-wave" viewBox="0 0 {_POINTS} 50" preserveAspectRatio="none" '
        f'aria-hidden="true"><rect width="{count}" height="50"></rect>'
        f'<path d="M{path}"></path></svg></div>'
    )
    return Picture(html, title)


def _letters(given: int, mask: list[bool]) -> list[Cell]:
    """The letters, spread evenly over the frames that CTC was given."""
    row: list[Cell] = []
    for frame, is_real in enumerate(mask):
        if frame >= given:
            row.append(("", False))
        elif given < len(_PATH):
            row.append((_PATH[frame], "wrong"))
        else:
            letter = _PATH[frame * len(_PATH) // given]
            row.append((letter, "other" if is_real else "wrong"))
    return row


def _row(row: Sequence[Cell], title: str) -> Picture:
    """Stretched to the waveform's width, so that each frame is below its sound."""
    grid = cells([row], title)
    return Picture(f'<div class="pw-frames pw-full">{grid.html}</div>', grid.text)
