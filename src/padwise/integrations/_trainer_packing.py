"""Take the padding out of one of Trainer's batches, and leave the step as it is."""

from collections.abc import Mapping
from typing import Any

import torch

from padwise import PackCollator
from padwise._pad.masks import IGNORE
from padwise.integrations._trainer_trials import SmallBatch
from padwise.integrations.attention import use_packed_attention

_TRIAL_ROWS = 4


class Packer:
    """Trainer counts, divides and resumes padded batches. Only the model sees rows."""

    def __init__(self, model: Any) -> None:
        use_packed_attention(model)
        self._collator = PackCollator(model)
        if not self._collator._recipe["shifts"]:
            raise ValueError(
                "pack=True is for a causal language model, and the loss of "
                f"{type(model).__name__} does not predict the next token. Pass "
                "split=True instead."
            )

    def __call__(self, batch: Mapping[str, Any]) -> dict[str, Any]:
        return self._collator(_samples_of(batch))

    def trial(self, batch: Mapping[str, Any]) -> SmallBatch | None:
        """A few short rows with labels: packed, and as the padded batch to match."""
        lengths = [len(sample["input_ids"]) for sample in _samples_of(batch)]
        labelled = (batch["labels"][:, 1:] != IGNORE).any(dim=1).tolist()
        rows = [i for i, has_labels in enumerate(labelled) if has_labels]
        rows.sort(key=lambda i: lengths[i])
        if len(rows) < 2:
            return None
        longer = [i for i in rows if lengths[i] > lengths[rows[0]]]
        rows = list(dict.fromkeys([*rows[:2], *longer]))[:_TRIAL_ROWS]

        columns = _real_cells(batch)[rows].any(dim=0)
        padded = {
            name: x[rows][:, columns] if x.ndim > 1 else x[rows]
            for name, x in batch.items()
        }
        return SmallBatch(self(padded), [padded])


def _real_cells(batch: Mapping[str, Any]) -> torch.Tensor:
    """Refuses a batch whose loss reads a pad, since a packed row has none."""
    ids, labels = batch.get("input_ids"), batch.get("labels")
    if not (torch.is_tensor(ids) and torch.is_tensor(labels)) or ids.ndim != 2:
        raise ValueError(
            "pack=True needs 'input_ids' and 'labels' of shape (rows, width), and the "
            f"collator gave {list(batch)}. Give each sample its 'labels'."
        )
    real = batch.get("attention_mask", torch.ones_like(ids))
    if real.shape != ids.shape or labels.shape != ids.shape:
        name = "labels" if real.shape == ids.shape else "attention_mask"
        raise ValueError(
            f"pack=True needs {name!r} in the shape of the ids, {tuple(ids.shape)}, "
            f"and it has {tuple(batch[name].shape)}. Use a collator that pads, such as "
            "DataCollatorForSeq2Seq or PadCollator.from_tokenizer."
        )
    real = real != 0
    follows_real = torch.nn.functional.pad(real[:, :-1], (1, 0))
    reads_a_pad = (labels != IGNORE) & ~(real & follows_real)
    reads_a_pad[:, 0] = False  # nothing predicts it
    faults = {
        "a label on a pad, or on the token after one. Pad on the right, with labels "
        "of -100": reads_a_pad.any(dim=1),
        "pads between its tokens. Pad at one end": (real & ~follows_real).sum(1) > 1,
    }
    for fault, rows in faults.items():
        if rows.any():
            raise ValueError(
                f"pack=True would change the step: row {int(rows.nonzero()[0])} of the "
                f"batch has {fault}, or remove pack=True."
            )
    return real


def _samples_of(batch: Mapping[str, Any]) -> list[dict[str, Any]]:
    real = _real_cells(batch).cpu()
    samples: list[dict[str, Any]] = [{} for _ in real]
    for name, field in batch.items():
        is_tensor = torch.is_tensor(field) and field.shape[:1] == real.shape[:1]
        if not (is_tensor and (field.ndim == 1 or field.shape[:2] == real.shape)):
            raise ValueError(
                f"field {name!r} of the batch has no item for each token or for each "
                "row, so pack=True has no place for it. Remove the field, or pack=True."
            )
        for sample, row, keep in zip(samples, field.cpu(), real, strict=True):
            sample[name] = row[keep] if row.ndim else row
    for i, sample in enumerate(samples):
        positions = sample.pop("position_ids", None)
        if positions is not None and not positions.equal(torch.arange(len(positions))):
            raise ValueError(
                f"field 'position_ids' of row {i} does not count tokens from 0, as "
                "pack=True does. Use a collator that pads, or remove pack=True."
            )
    return samples
