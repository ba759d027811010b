from dataclasses import dataclass
from functools import partial
from operator import itemgetter

import torch
from torch.nn.utils.rnn import pad_sequence

from answers import Answers
from padwise import PadCollator

make_collator = Answers("make_collator")
cut_and_pad = Answers("CutAndPad")


def pad_with(samples, value):
    return pad_sequence(samples, batch_first=True, padding_value=value)


@dataclass
class PadWith:
    value: float

    def __call__(self, samples):
        return pad_with(samples, self.value)


@make_collator.right
def partial_of_a_helper(value):
    return partial(pad_with, value=value)


@make_collator.right
def an_instance(value):
    return PadWith(value)


@make_collator.right
def the_librarys_collator(value):
    return PadCollator(value=value)


@cut_and_pad.right
@dataclass
class AsADataclass:
    max_length: int

    def __call__(self, samples):
        xs, labels = zip(*samples, strict=True)
        xs = pad_sequence(list(xs), batch_first=True)
        return xs[:, : self.max_length], torch.FloatTensor(labels)


@cut_and_pad.right
class WithAMethod:
    def __init__(self, max_length):
        self.limit = max_length

    def cut(self, x):
        return x[: self.limit]

    def labels(self, labels):
        return torch.tensor(labels, dtype=torch.float64)

    def __call__(self, samples):
        xs = pad_sequence([self.cut(x) for x, _ in samples], batch_first=True)
        return xs, self.labels([label for _, label in samples])


@cut_and_pad.right
class WithAnItemGetter(WithAMethod):
    def __init__(self, max_length):
        self.cut = itemgetter(slice(max_length))
