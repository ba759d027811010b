"""Exercises for chapter 3, "Collators that pickle"."""

import io
import pickle
import random
from functools import partial
from typing import Any

import torch
from torch.nn.utils.rnn import pad_sequence

from padwise import Padded, pad
from padwise.teaching._pickles import imports_needed
from padwise.teaching.exercises._cases import LARGE_ID, float_tensors, id_tensors
from padwise.teaching.exercises._compare import kind_of
from padwise.teaching.exercises._exercise import Case, Exercise
from padwise.teaching.exercises._gaps import Gap, Wrong
from padwise.teaching.exercises._mistakes import TIME_FIRST


def make_collator(value: int) -> partial:
    return partial(pad_sequence, batch_first=True, padding_value=value)


class CutAndPad:
    def __init__(self, max_length: int) -> None:
        self.max_length = max_length

    def __call__(self, samples: list[tuple]) -> tuple:
        xs = [x[: self.max_length] for x, _ in samples]
        labels = torch.tensor([label for _, label in samples])
        return pad_sequence(xs, batch_first=True), labels


_ARRIVES, _UNPICKLABLE = "able to reach a worker", "impossible to pickle"
_IN_A_CELL = "code from a cell, which no worker has run"
_PICKLE_ERRORS = (pickle.PicklingError, AttributeError, TypeError)


def _run_function(function: Any, value: int, samples: list[Any]) -> Any:
    collator = function(value)
    if collator is None:
        return None
    if not callable(collator):
        return {"collator": f"{kind_of(collator)}, which cannot be called"}
    try:
        in_a_cell = any(n.startswith("__main__.") for n in imports_needed(collator))
        state = _IN_A_CELL if in_a_cell else _ARRIVES
    except _PICKLE_ERRORS:
        state = _UNPICKLABLE
    batch = collator(samples)
    return {
        "collator": state,
        "batch": batch.values if isinstance(batch, Padded) else batch,
    }


def _run_class(kind: Any, max_length: int, samples: list[Any]) -> Any:
    class ClassInAFile(pickle.Pickler):
        """Takes it that a worker can import the class, as the task says."""

        def persistent_id(self, item: Any) -> str | None:
            return "the class" if item is kind else None

    collator = kind(max_length)
    try:
        ClassInAFile(io.BytesIO()).dump(collator)
        state = _ARRIVES
    except _PICKLE_ERRORS:
        state = _UNPICKLABLE
    batch = collator(samples)
    if not isinstance(batch, tuple | list) or len(batch) != 2:
        return {"collator": state, "batch": kind_of(batch)}
    return {
        "collator": state,
        "batch": "a pair",
        "batch[0]": batch[0],
        "batch[1]": batch[1],
    }


def _value_and_samples(rng: random.Random, size: int) -> Case:
    samples = rng.choice([id_tensors, id_tensors, float_tensors])(rng, size)
    return {"value": rng.choice([-1, -100, 0, 1, LARGE_ID]), "samples": samples}


def _scored(rng: random.Random, size: int) -> Case:
    scores = [0.25, 0.75] + [0.0, 1.0, 0.123] * (size > 6)
    samples = [(x, rng.choice(scores)) for x in id_tensors(rng, size)]
    return {"max_length": rng.randint(1, size + 3), "samples": samples}


def _cut_mask(max_length: int, samples: list[tuple]) -> torch.Tensor:
    return pad([x[:max_length] for x, _ in samples]).mask


def _any_pad_value(got: Any, want: dict, max_length: int, samples: list[tuple]) -> dict:
    mask = _cut_mask(max_length, samples)
    return {**want, "batch[0]": want["batch[0]"].where(mask, got["batch[0]"].long())}


_NO_NAME = (
    "Pickle finds a function by its name, so it cannot send a lambda or a function "
    "that is defined inside another. That holds inside a partial too."
)
_PADS_WITH_ZERO = "A pad value of 0 ignores the value that was asked for."
_STORES_A_LAMBDA = (
    "An object is pickled with its attributes. A lambda or an inner function among "
    "them cannot be pickled, even inside a partial."
)

EXERCISES = [
    Exercise(
        make_collator,
        "pad_sequence is importable already. functools.partial can fix its arguments.",
        _value_and_samples,
        gaps=[
            Gap(
                "return ___ batch_first",
                Wrong("lambda xs: pad_sequence(xs,", _NO_NAME),
                Wrong("partial(lambda xs, **kw: pad_sequence(xs, **kw),", _NO_NAME),
            ),
            Gap(
                "pad_sequence, ___)",
                Wrong("padding_value=value", TIME_FIRST),
                Wrong("batch_first=True", _PADS_WITH_ZERO),
                Wrong("batch_first=True, padding_value=0", _PADS_WITH_ZERO),
            ),
        ],
        run=_run_function,
        mask=lambda value, samples: pad(samples).mask,
    ),
    Exercise(
        CutAndPad,
        "An object is pickled with all of its attributes, so store plain values. Then "
        "look at what LongTensor does to 0.75.",
        _scored,
        gaps=[
            Gap(
                "-> None: ___",
                Wrong("self.cut = lambda x: x[:max_length]", _STORES_A_LAMBDA),
                Wrong(
                    "self.cut = partial(lambda x, n: x[:n], n=max_length)",
                    _STORES_A_LAMBDA,
                ),
            ),
            Gap(
                "xs = [___ for",
                Wrong(
                    "self.cut(x)",
                    "Cutting needs no stored function, only the stored number "
                    "max_length.",
                ),
                Wrong(
                    "x[-self.max_length :]",
                    "A slice from the end keeps a sample's last ids. Keep its first "
                    "ones.",
                ),
                Wrong("x", "A sample that is not cut can be longer than max_length."),
            ),
            Gap(
                "labels = ___([",
                Wrong(
                    "torch.LongTensor",
                    "Integer labels lose the scores: LongTensor turns 0.75 into 0.",
                ),
                right=["torch.FloatTensor"],
            ),
        ],
        run=_run_class,
        allow=_any_pad_value,
        mask=_cut_mask,
    ),
]
