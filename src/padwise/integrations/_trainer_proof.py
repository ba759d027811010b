"""Show on early batches that splitting or packing leaves Trainer's step as it is.

A batch's gradient must be the sum of its samples' own gradients, each weighted by its
share of the labels. With pack=True, it must be the padded batch's.
"""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import torch
from accelerate.utils import gather_object

from padwise._alone.compare import CouldNotTell, compare
from padwise._alone.precision import Promote
from padwise._alone.state import undisturbed
from padwise.integrations._trainer_checks import shares_the_model
from padwise.integrations._trainer_parts import label_counts
from padwise.integrations._trainer_trials import FewSamples, SmallBatch, unpacked

# The share of the gradient that rounding can explain.
_IN_FLOAT32, _WITH_HALF_WEIGHTS, _IN_HALF = 3e-3, 2e-2, 0.15
_LEAST_LOSS = 1e-4  # the gradient of a smaller cross-entropy is mostly rounding
_MOST_TRIALS = 8
_SPLIT_ADVICE = "Remove split=True."
_ROW_ADVICE = (
    "A custom loss must call model(**inputs), and tell the samples apart with unpack. "
    "Or remove pack=True."
)
_PACK_ADVICE = "Use PackCollator(model), or else a collator that pads and split=True."


class Prover:
    """It tries a batch again when that has a class that no trial has had."""

    def __init__(self, trainer: Any, split: bool) -> None:
        self._trainer, self._split = trainer, split
        self._trials = 0
        self._has_seen_pads = False
        self._classes: set[int] = set()
        self._is_done = False  # on every rank

    def check(self, batches: list[Any], counts_items: bool) -> None:
        """Every rank calls this with one step's batches, and all raise or none."""
        if self._is_done or not batches:
            return
        may_be_packed = self._trainer._pack or "position_ids" in batches[0]
        if not (self._split or may_be_packed) or shares_the_model(self._trainer):
            return
        fault, is_done = None, False
        try:
            check = self._check_split if self._split else self._check_packed
            is_done = any(check(batch, counts_items) for batch in batches)
        except Exception as error:  # the other ranks are waiting for the answer
            fault = error
        answers = gather_object([(fault and str(fault), is_done)])
        if fault:
            raise fault
        for rank, (message, _) in enumerate(answers):
            if message is not None:
                raise ValueError(f"on rank {rank}, {message}")
        self._is_done = all(done for _, done in answers)

    def _check_packed(self, batch: Any, counts_items: bool) -> bool:
        if self._trainer._pack:
            trial = self._trainer._packer.trial(batch)
            try:
                if trial and self._try(trial, counts_items, "pack=True", _ROW_ADVICE):
                    self._has_seen_pads |= _has_pads(trial.alone[0])
            except KeyError as error:
                raise ValueError(
                    f"the loss reads {error}, which a packed batch lacks. {_ROW_ADVICE}"
                ) from error
            return self._has_seen_pads or self._trials >= _MOST_TRIALS
        if not self._trials and (trial := unpacked(batch)):
            self._try(trial, counts_items, "packing", _PACK_ADVICE)
        return self._trials > 0

    def _check_split(self, batch: Any, counts_items: bool) -> bool:
        few: FewSamples = batch["few"]
        trainer = self._trainer
        has_tokens = trainer._has_targets() or trainer._shifts_labels(
            batch["parts"][-1]
        )
        classes = few.classes if not has_tokens and len(few.classes) > 1 else set()
        has_pads = len(set(few.lengths)) > 1
        is_new = classes - self._classes or has_pads > self._has_seen_pads
        if len(few.samples) > 1 and (is_new or not self._trials):
            with undisturbed([]):  # a collator may draw random numbers
                trial = few.trial(trainer.data_collator, trainer._has_targets())
            if self._try(trial, counts_items, "split=True", _SPLIT_ADVICE):
                self._classes |= classes
                self._has_seen_pads |= has_pads
        return self._has_seen_pads and has_tokens  # a new class may come at any step

    def _try(
        self, trial: SmallBatch, counts_items: bool, what: str, advice: str
    ) -> bool:
        """Raises if the step would differ. False if these samples cannot show it."""
        trainer = self._trainer
        name = trainer.label_names[0] if self._split else "labels"
        counts = label_counts(trial.alone, name, trainer._shifts_labels(trial.batch))
        if sum(count > 0 for count in counts) < 2 and not trainer._pack:
            return False
        try:
            try:
                with _in_float32(trainer.model) as precision:
                    fault = self._fault(trial, counts, counts_items, precision)
            except Exception:  # some kernels take only half precision
                fault = self._fault(trial, counts, counts_items, None)
        except _TooSmall:
            return False
        except CouldNotTell as error:
            raise ValueError(
                f"PaddedTrainer cannot tell whether {what} changes the step, because "
                f"{error} Or else: {advice}"
            ) from None
        if fault:
            if any(map(_is_padded_on_the_left, [trial.batch, *trial.alone])):
                advice = f"Set tokenizer.padding_side = 'right'. Or else: {advice}"
            raise ValueError(f"{what} would change the step: {fault}. {advice}")
        self._trials += 1
        return True

    def _fault(
        self, trial: SmallBatch, counts: list[int], counts_items: bool, precision: Any
    ) -> str | None:
        trainer, model, losses = self._trainer, self._trainer.model, []

        def loss_of(batch_and_count: tuple[Any, int]) -> Any:
            batch, count = batch_and_count
            inputs = trainer._prepare_inputs(dict(batch))
            items = (
                trainer._prepare_input(torch.tensor(count)) if counts_items else None
            )
            model.training = True  # for a loss that asks. The layers stay in eval mode.
            with precision or trainer.compute_loss_context_manager():
                loss = trainer.compute_loss(model, inputs, num_items_in_batch=items)
            losses.append(loss.detach())
            if len(losses) == 1 and 0 < loss.detach().abs().max() < _LEAST_LOSS:
                raise _TooSmall
            return loss

        alone = [x for x in zip(trial.alone, counts, strict=True) if x[1]]
        found = compare(model, loss_of, (trial.batch, sum(counts)), alone)
        off = found.unexplained_by([count / sum(counts) for _, count in alone])
        limit = _WITH_HALF_WEIGHTS if isinstance(precision, Promote) else _IN_FLOAT32
        limit = _IN_HALF if found.is_half else limit
        if off <= limit:
            return None
        if trainer._pack:
            return (
                f"the gradient is off by {off:.1%} from the padded batch's, as when a "
                "loss takes each row for one sample, or a model reads pads"
            )
        if found.layer:
            why = f"A sample's result first differs from its own alone {found.layer}"
        elif found.unexplained <= limit:
            why = "The loss is not a plain mean over the labels, as with class weights"
        else:
            why = "The loss reads pads, or mixes samples as in-batch negatives do"
        return f"on {len(alone)} samples, the gradient is off by {off:.1%}. {why}"


class _TooSmall(Exception):
    """The model has learned these samples, so they must wait for others."""


@contextmanager
def _in_float32(model: Any) -> Iterator[Promote | None]:
    """Half precision rounds enough to hide a fault. Yields a context for the passes."""
    with ExitStack() as undo:
        if hasattr(model, "_original_forward"):  # Accelerate has added autocast
            undo.callback(setattr, model, "forward", model.forward)
            model.forward = model._original_forward
        is_half = any(weight.element_size() < 4 for weight in model.parameters())
        yield Promote(torch.float32) if is_half else None


def _has_pads(batch: Any) -> bool:
    return "attention_mask" in batch and not batch["attention_mask"].all()


def _is_padded_on_the_left(batch: Any) -> bool:
    mask = batch.get("attention_mask")
    is_flat = torch.is_tensor(mask) and mask.ndim == 2
    return bool(is_flat and (mask[:, :1] < mask[:, -1:]).any())
