"""The decorator that records the truth, and random data."""

import functools
import random

import torch
from torch.nn.utils.rnn import pad_sequence

SCRIPTS = {}
VOCAB = 40
PAD, BOS, EOS = 0, 1, 2
FAULTS = (
    "layer",
    "loss",
    "labels on pads",
    "no label",
    "end token",
    "batch norm",
    "mixes on purpose",
)
MEANS = ("samples", "tokens", "padded cells", "sum")


def script(*, wrong=None, layer=None, mean_of):
    """Add a script to SCRIPTS, seed each call, and keep the truth as attributes.

    wrong: the fault, or None for a right script.
    layer: the first module to return a wrong output, as `named_modules` names it.
    mean_of: what the loss's formula is a mean of, even if its terms are wrong. A token
        is any real step or pixel with a label. None is for any other formula.
    """
    assert wrong is None or wrong in FAULTS, wrong
    assert mean_of is None or mean_of in MEANS, mean_of

    def register(build):
        @functools.wraps(build)
        def seeded():
            random.seed(0)
            torch.manual_seed(0)
            return build()

        seeded.wrong, seeded.layer, seeded.mean_of = wrong, layer, mean_of
        assert build.__name__ not in SCRIPTS, build.__name__
        SCRIPTS[build.__name__] = seeded
        return seeded

    return register


def lengths(shortest=3, longest=14, count=48):
    return [random.randint(shortest, longest) for _ in range(count)]


def sentences(shortest=3, longest=14):
    """Token ids, none of them PAD, BOS or EOS."""
    return [torch.randint(3, VOCAB, (n,)) for n in lengths(shortest, longest)]


def with_ends(ids):
    return torch.cat([torch.tensor([BOS]), ids, torch.tensor([EOS])])


def with_classes(inputs):
    return [(x, random.randrange(3)) for x in inputs]


def length_mask(sizes, width):
    return torch.arange(width) < sizes[:, None]


def pad_with_classes(samples):
    inputs, classes = zip(*samples, strict=True)
    return pad_sequence(inputs, batch_first=True), torch.tensor(classes)
