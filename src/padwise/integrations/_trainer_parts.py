"""Measure Trainer's samples, pad a batch in parts, and count each part's labels."""

from collections.abc import Callable, Mapping, Sized
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch.utils.data import IterableDataset

from padwise import split_batch
from padwise._collate.targets import NoLabelError
from padwise._pad.masks import IGNORE
from padwise.integrations._replay import checksum_of
from padwise.integrations._trainer_trials import FewSamples


def measure_dataset(dataset: Any, targets: bool, max_tokens: int | None) -> np.ndarray:
    """A row of lengths for each sample. Each must fit in the budget by itself."""
    if isinstance(dataset, IterableDataset) or not isinstance(dataset, Sized):
        raise ValueError(
            "max_tokens needs the length of every sample before training starts, and "
            "train_dataset is a stream. Pass list(train_dataset), or pass split=True."
        )
    if len(dataset) == 0:
        raise ValueError("train_dataset is empty. Pass at least one sample.")
    samples: Any = dataset
    lengths = [
        _lengths_of(samples[i], targets, max_tokens, f"sample {i} of train_dataset")
        for i in range(len(dataset))
    ]
    return np.array(lengths)


def _lengths_of(
    sample: Any, targets: bool, max_tokens: int | None, where: str
) -> list[int]:
    """The length of the input, and with `targets` that of the labels too."""
    if not isinstance(sample, Mapping) or "input_ids" not in sample:
        raise ValueError(
            f"{where} has no 'input_ids', so its length is not known. Tokenize the "
            "texts first, without padding, so that each sample is a dict with "
            "'input_ids'."
        )
    ids = sample["input_ids"]
    if np.ndim(ids[:1]) != 1:
        raise ValueError(
            f"field 'input_ids' of {where} is not one flat list of token ids. If it "
            "came from return_tensors='pt', tokenize without that. For several texts "
            "in a sample, as in multiple choice, use a plain Trainer."
        )
    lengths = [len(ids)]
    if targets:
        labels = sample.get("labels", ())
        lengths.append(len(labels) if np.ndim(labels) else 0)
    if max_tokens is not None and sum(lengths) > max_tokens:
        fields = "'input_ids' and 'labels'" if targets else "'input_ids'"
        raise ValueError(
            f"{where} has {sum(lengths)} tokens in {fields}, more than "
            f"max_tokens={max_tokens}. Truncate it first, or raise max_tokens."
        )
    return lengths


@dataclass
class SplitCollator:
    """Gives ``{"parts": [...]}``, where `collator` has padded each part."""

    collator: Callable[[list[Any]], Any]
    targets: bool
    max_tokens: int | None
    part_cost: int

    def __call__(self, samples: list[Any]) -> dict[str, Any]:
        where = "a training sample"
        lengths = [
            _lengths_of(s, self.targets, self.max_tokens, where) for s in samples
        ]
        cut = split_batch(lengths, max_tokens=self.max_tokens, part_cost=self.part_cost)
        parts = []
        for positions in cut:
            with suppress(NoLabelError):  # such a part adds nothing to the step
                parts.append(self.collator([samples[i] for i in positions]))
        parts = parts or [self.collator(samples)]  # which the collator refuses

        batch: dict[str, Any] = {"parts": parts, "checksum": checksum_of(samples)}
        batch["few"] = FewSamples(samples, list(map(sum, lengths)), self.max_tokens)
        # Trainer reads these two to count tokens and operations. No model gets them.
        for name in ("input_ids", "attention_mask"):
            if all(torch.is_tensor(part.get(name)) for part in parts):
                batch[name] = torch.cat([part[name].flatten() for part in parts])
        return batch


def label_counts(parts: list[Any], name: str, shifted: bool) -> list[int]:
    """For each part, the number of terms in its mean loss."""
    if "shift_labels" in parts[0]:  # a collator has shifted them already
        name, shifted = "shift_labels", False
    if not all(torch.is_tensor(part.get(name)) for part in parts):
        raise ValueError(
            f"split=True weights each part by its labels, and the collator gave no "
            f"tensor {name!r}, only {list(parts[0])}. Give each sample {name!r}, or "
            "use a collator that makes them."
        )
    labels = [part[name] for part in parts]
    if labels[0].is_floating_point() and len({x.shape[1:] for x in labels}) > 1:
        raise ValueError(
            f"field {name!r} holds a float for each token, and split=True cannot tell "
            "which of them the loss counts. Remove split=True."
        )
    return [count_labels(x[:, 1:] if shifted else x) for x in labels]


def count_labels(labels: torch.Tensor) -> int:
    if labels.is_floating_point():  # in a regression, -100.0 is a label like any other
        return len(labels)
    return int((labels != IGNORE).sum())
