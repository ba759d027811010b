"""Refuse the set-ups in which PaddedTrainer cannot do what it was asked."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from torch.nn.modules.batchnorm import _BatchNorm
from torch.utils.data import IterableDataset

from padwise import BucketStream, PackCollator, pad
from padwise._batch.epoch import list_changes
from padwise._collate.field import size_of
from padwise._collate.names import LOSS_MASKS
from padwise._pad.masks import IGNORE


def check_not_batched(dataset: Any) -> None:
    if isinstance(dataset, BucketStream):
        raise ValueError(
            "train_dataset is a BucketStream, which makes its own batches. Give "
            "max_tokens to the BucketStream, and not to PaddedTrainer."
        )


def check_no_loss_mask_is_lost(sample: Any, kept: list[str]) -> None:
    if not isinstance(sample, Mapping):
        return
    for name in LOSS_MASKS:
        if name not in sample or name in kept:
            continue
        labels = sample.get("labels", sample.get("input_ids", []))  # as collators do
        if size_of(labels) is None or size_of(labels) != size_of(sample[name]):
            continue
        labels, mask = pad([labels]).values, pad([sample[name]]).values
        if labels.shape == mask.shape and (labels[mask == 0] != IGNORE).any():
            raise ValueError(
                f"Trainer removes the field {name!r} before the collator sees it, and "
                "would train on the tokens where it is 0. Use "
                "PadCollator.from_tokenizer, or give each sample labels = [x if keep "
                "else -100 for x, keep in zip(input_ids, mask)]. If your collator "
                "applies the mask, set remove_unused_columns=False."
            )


@dataclass
class LossMaskGuard:
    """Checks each sample before `collator` removes the fields that are not `kept`."""

    collator: Callable[[Any], Any]
    kept: list[str]

    def __call__(self, samples: Any) -> Any:
        for sample in samples:
            check_no_loss_mask_is_lost(sample, self.kept)
        return self.collator(samples)


def check_same_batches(then: dict[str, Any], now: dict[str, Any]) -> None:
    """Trainer finds its place by counting steps, which needs the batches of before."""
    if not (then and now):  # one of the two runs has Trainer's own batches
        now = {"max_tokens": now.get("max_tokens")}
    if changes := list_changes(then, now):
        raise ValueError(
            f"the batches have changed since this checkpoint ({changes}), "
            "so resuming would repeat some samples and skip others. Use the same data "
            "and arguments as before. Or give the TrainingArguments "
            "ignore_data_skip=True, to go on from the first batch of an epoch, if the "
            "samples need not all come equally often."
        )


def check_can_bucket(trainer: Any) -> None:
    args = trainer.args
    clashes = {
        "dataloader_drop_last": args.dataloader_drop_last,
        "auto_find_batch_size": args.auto_find_batch_size,
        "train_sampling_strategy": args.train_sampling_strategy != "random",
    }
    for option, is_set in clashes.items():
        if is_set:
            raise ValueError(
                f"{option} has no meaning with max_tokens, which chooses the batches. "
                f"Remove {option} from the TrainingArguments, or pass split=True."
            )
    if _ranks_share_a_batch(trainer):
        raise ValueError(
            "max_tokens gives each rank its own batches, and with tensor, context or "
            "sequence parallelism several ranks need the same one. Remove max_tokens."
        )


def check_can_weight_samples(trainer: Any) -> None:
    """In a mean over samples, those of a small batch count more, unless scaled."""
    data, fix = trainer.train_dataset, ""
    if isinstance(data, BucketStream) and data._options["max_tokens"]:
        fix = "Give the BucketStream batch_size in place of max_tokens."
    elif trainer._max_tokens and trainer._has_custom_loss():
        fix = (
            "PaddedTrainer corrects that only for the model's own loss. Pass "
            "split=True, or remove max_tokens."
        )
    if fix:
        raise ValueError(
            "max_tokens puts long samples in small batches, so in a mean over samples "
            f"each would count more than a short one. {fix}"
        )


def check_can_stream(trainer: Any) -> None:
    """For a `BucketStream`, which the stream itself divides among the ranks."""
    if _ranks_share_a_batch(trainer):
        raise ValueError(
            "a BucketStream gives each rank its own batches, and with tensor, context "
            "or sequence parallelism several ranks need the same one. Use a plain "
            "Trainer, and see padwise.explain('dispatch_batches')."
        )


def check_can_pack(trainer: Any) -> None:
    if reason := _why_not_pack(trainer):
        raise ValueError(
            f"pack=True cannot give Trainer's step here: {reason}. Remove pack=True."
        )


def _why_not_pack(trainer: Any) -> str | None:
    """What a comparison with the padded batch, in eval mode, cannot see."""
    if isinstance(trainer.data_collator, PackCollator):
        return "it takes padded batches, and this collator has packed them already"
    if trainer.args.neftune_noise_alpha:
        return "the size of NEFTune's noise depends on the width of the row"
    if trainer.args.n_gpu > 1:
        return (
            "one process with several GPUs cannot divide one row, which a launch with "
            "torchrun, or with CUDA_VISIBLE_DEVICES=0, avoids"
        )
    if _ranks_share_a_batch(trainer):
        return "tensor, context and sequence parallelism cut the row or its heads"
    if shares_the_model(trainer) and trainer._has_custom_loss():
        return "under FSDP or DeepSpeed, a custom loss cannot be tried on both batches"
    return None


def check_can_split(trainer: Any) -> None:
    if reason := _why_not_split(trainer):
        raise ValueError(
            f"split=True cannot give the whole batch's gradients here: {reason}. "
            "Remove split=True."
        )
    dispatches = trainer.accelerator.dispatch_batches
    if dispatches is None:
        dispatches = isinstance(trainer.train_dataset, IterableDataset)
    if dispatches and not isinstance(trainer.train_dataset, BucketStream):
        raise ValueError(
            "Accelerate's dispatch_batches, which is on for a stream, slices each "
            "batch by rows and would break up the parts. Give the TrainingArguments "
            "accelerator_config={'dispatch_batches': False}."
        )


def _why_not_split(trainer: Any) -> str | None:
    """What a comparison with the samples alone, in eval mode, cannot see."""
    model, args = trainer.model, trainer.args
    for name, module in model.named_modules():
        if isinstance(module, _BatchNorm):
            return f"the layer {name!r} is a batch norm, which mixes a batch's samples"
    if getattr(getattr(model, "config", None), "output_router_logits", False):
        return "output_router_logits adds a loss that mixes a batch's samples"
    if not trainer.label_names:
        return "the parts are weighted by their labels, and label_names is empty"
    if args.ddp_static_graph and args.world_size > 1:
        return "ddp_static_graph does not allow several passes for one batch"
    if shares_the_model(trainer):
        return (
            "ranks that share one model, as in FSDP or DeepSpeed, must run the same "
            "number of passes, and each has its own number of parts"
        )
    if args.n_gpu > 1:
        return (
            "one process with several GPUs cuts each part again, which a launch with "
            "torchrun, or with CUDA_VISIBLE_DEVICES=0, avoids"
        )
    if "lomo" in args.optim:
        return "a LOMO optimizer changes the weights in each backward pass"
    return None


def shares_the_model(trainer: Any) -> bool:
    """Then no rank can run a pass by itself."""
    sharded = trainer.is_fsdp_enabled or trainer.is_deepspeed_enabled
    sharded = sharded or getattr(trainer, "is_distributed_loading_by_transformers", 0)
    return bool(sharded) or _ranks_share_a_batch(trainer)


def _ranks_share_a_batch(trainer: Any) -> bool:
    sizes = trainer.get_tp_size(), trainer.get_cp_size(), trainer.get_sp_size()
    return bool(max(sizes) > 1)
