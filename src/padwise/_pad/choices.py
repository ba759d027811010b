"""Pad a field in which each sample holds several sequences, as in multiple choice."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import torch

from padwise._pad.options import PadOptions
from padwise._pad.pad import pad_field


class PaddedChoices(NamedTuple):
    """Like `Padded`, with the shape (batch, choices, width)."""

    values: torch.Tensor
    mask: torch.Tensor

    @property
    def lengths(self) -> torch.Tensor:
        return self.mask.sum(dim=2).cpu()

    def _has_padding(self) -> bool:
        return not self.mask.all()


def pad_choices(samples: Sequence[Any], options: PadOptions) -> PaddedChoices:
    """The options are about the tokens.

    A sample's missing choices always come last, so that its label still points to the
    right one.
    """
    if options.length is None:
        longest = max(len(choice) for choices in samples for choice in choices)
        options = options._replace(length=longest)

    padded = []  # every sample's first choice, then every second choice, and so on
    for n in range(max(map(len, samples))):
        nth: list[Any] = [choices[n] if n < len(choices) else [] for choices in samples]
        padded.append(pad_field(nth, options))
    values = torch.stack([choice.values for choice in padded], dim=1)
    return PaddedChoices(values, torch.stack([choice.mask for choice in padded], dim=1))
