"""A Hugging Face Trainer that pads less. Evaluation stays as Trainer does it."""

from collections.abc import Iterator
from contextlib import nullcontext
from functools import partial
from itertools import islice
from typing import Any

import torch
from accelerate.data_loader import prepare_data_loader
from accelerate.utils import gather_object
from torch.utils.data import DataLoader, IterableDataset
from transformers import Trainer
from transformers.trainer_utils import seed_worker

from padwise import BucketBatchSampler, BucketStream, PackCollator, PadCollator
from padwise._alone.state import undisturbed
from padwise._arguments import read_count, read_optional_count
from padwise._batch.stream_place import Place
from padwise._collate.names import LOSS_MASKS
from padwise._pad.masks import IGNORE
from padwise.integrations._trainer_checks import (
    LossMaskGuard,
    check_can_bucket,
    check_can_pack,
    check_can_split,
    check_can_stream,
    check_can_weight_samples,
    check_no_loss_mask_is_lost,
    check_not_batched,
    check_same_batches,
)
from padwise.integrations._trainer_packing import Packer
from padwise.integrations._trainer_parts import (
    SplitCollator,
    count_labels,
    label_counts,
    measure_dataset,
)
from padwise.integrations._trainer_proof import Prover
from padwise.integrations._trainer_streams import (
    WAY_OUT,
    StreamFollower,
    is_a_stream,
    place_in,
    stream_settings,
)

__all__ = ["PaddedTrainer"]


class PaddedTrainer(Trainer):
    """Hugging Face's ``Trainer``, with each batch packed or split, or a token budget.

    Args:
        *args, **kwargs: All of ``Trainer``'s arguments.
        max_tokens: A budget for rows × width: of a batch, or with ``split=True`` of a
            part. It does not count any rounding up of the width by your collator.
        pack: Whether to run each batch as one row with no pads.
        split: Whether to split each of ``Trainer``'s batches.
        part_cost: What one more part costs, in cells, as in `split_batch`. Raise it on
            a GPU.

    >>> from tempfile import TemporaryDirectory
    >>> from transformers import GPT2Config, GPT2LMHeadModel, TrainingArguments
    >>> from padwise import PadCollator
    >>> from padwise.integrations.trainer import PaddedTrainer
    >>> model = GPT2LMHeadModel(GPT2Config(n_layer=1, n_embd=12))
    >>> texts = [[5, 6, 7, 8], [5, 6], [7, 8, 9, 5], [8, 9]]
    >>> samples = [{"input_ids": ids, "labels": ids} for ids in texts]
    >>> collate = PadCollator(masks={"input_ids": "attention_mask"})
    >>> with TemporaryDirectory() as folder:
    ...     arguments = TrainingArguments(folder, num_train_epochs=1)
    ...     trainer = PaddedTrainer(model, arguments, collate, samples, max_tokens=8)
    ...     result = trainer.train()
    {'train_runtime': ...}
    >>> print(result.global_step)
    2

    It changes only the training batches. Each sample needs ``input_ids``. For an
    encoder-decoder, its ``labels`` count as well. With a tokenizer, the usual collator
    is ``PadCollator.from_tokenizer(tokenizer)``.

    **With** ``pack=True``, for a causal language model, the batches and steps are
    ``Trainer``'s own. Your collator pads as usual. Just before the forward pass, the
    pads are taken out, and the samples run as one row under `use_packed_attention`.
    Without dropout, the gradients are those of a plain ``Trainer``, to rounding, also
    on several ranks. It shows that on a few rows before the first step, to 0.3% in
    float32, and raises a ``ValueError`` if not. A custom loss gets `PackCollator`'s
    batch, which has one row and no ``attention_mask``. A batch with images is refused.
    The model keeps its new attention after training.

    **With** ``split=True``, the batches and steps are ``Trainer``'s own. `split_batch`
    cuts each batch into parts, and your collator pads each part. They run one at a
    time, each weighted by its share of the batch's labels. Without dropout, the
    gradients are those of a plain ``Trainer``, to rounding, also on several ranks.

    That needs a loss that is a mean over the labels, and that depends on no pad and no
    other sample. So before the first step, and when a new class comes, it compares the
    gradient of a few samples with theirs alone. If the step would differ, as with class
    weights or in-batch negatives, it raises a ``ValueError`` that says where. Batch
    norm, FSDP, DeepSpeed and ``ddp_static_graph`` are refused too.

    **With a collator that packs,** it makes the same comparison on the start of the
    first packed batch, except under FSDP, DeepSpeed or tensor parallelism.

    **With** ``max_tokens`` **alone**, the batches come from `BucketBatchSampler`, and
    ``per_device_train_batch_size`` is not used. Each sample comes once in each epoch,
    also on several ranks. If a sample's label is one number, or several floats, a
    batch's mean loss is multiplied by its size over the average size. So each sample
    counts the same, until ``max_grad_norm`` clips a step. The logged loss is the plain
    mean. Such labels with a custom loss are refused, as it may be no mean. A loss per
    token keeps ``Trainer``'s weights.

    **With a** `BucketStream` as ``train_dataset``, the batches are the stream's, and
    your collator pads each. Set ``max_steps``. ``per_device_train_batch_size`` is not
    used. For one label a sample, the stream needs ``batch_size`` and no ``max_tokens``,
    or the samples of a small batch would count more.

    **Resuming** gives the batches of an unbroken run. With ``max_tokens`` alone, it
    needs the same budget, lengths, seed, gradient accumulation and number of ranks. A
    change is an error, unless you set ``ignore_data_skip=True``. With ``split=True``,
    you may change ``max_tokens``, as after running out of memory. Any stream resumes
    too, in any pass: that pass is read again, up to the checkpoint. It needs the same
    number of workers, and batches of other shapes than before are an error.

    **Loss masks.** ``Trainer`` drops ``assistant_masks``, ``completion_mask`` and
    ``loss_mask``. This class keeps them for a `PadCollator` or a `PackCollator`, which
    turn them into labels. For any other collator, set the labels to -100 where the mask
    is 0. It is an error if a mask would be dropped without that.
    """

    data_collator: Any

    def __init__(
        self,
        *args: Any,
        max_tokens: int | None = None,
        pack: bool = False,
        split: bool = False,
        part_cost: int = 200,
        **kwargs: Any,
    ) -> None:
        for name, option in {"pack": pack, "split": split}.items():
            if not isinstance(option, bool):
                raise ValueError(f"{name} must be True or False, not {option!r}.")
        if pack and split:
            raise ValueError("a packed batch has no pads to save. Remove split=True.")
        self._pack, self._split = pack, split
        self._max_tokens = read_optional_count("max_tokens", max_tokens)
        self._part_cost = read_count("part_cost", part_cost, least=0)
        self._average_rows: float | None = None  # of a batch, under a token budget
        self._shifts: bool | None = None  # whether the loss skips a row's first label
        self._batches: dict[str, Any] = {}  # all that decides the steps' batches
        self._follower: StreamFollower | None = None
        self._prover = Prover(self, split)
        super().__init__(*args, **kwargs)
        self._only_for_collator: list[str] = []  # loss masks that no model should get
        applies_masks = isinstance(self.data_collator, PadCollator | PackCollator)
        if applies_masks and self.args.remove_unused_columns:
            kept = self._kept_columns()
            self._only_for_collator = [name for name in LOSS_MASKS if name not in kept]
            kept.extend(self._only_for_collator)
        if applies_masks and isinstance(self.eval_dataset, BucketStream):
            raise ValueError(
                "eval_dataset is a BucketStream, and evaluation makes its own batches. "
                "Pass the samples that you gave to it."
            )
        if pack:
            check_can_pack(self)
            self._packer = Packer(self.model)
        if split:
            check_can_split(self)
        elif max_tokens is not None:
            check_not_batched(self.train_dataset)
            check_can_bucket(self)

    def get_train_dataloader(self) -> DataLoader[Any]:
        if self.train_dataset is not None and self._split:
            return self._split_loader()
        if self.train_dataset is not None and self._max_tokens is not None:
            return self._budget_loader()
        return self._usual_loader()

    def set_initial_training_values(self, args: Any, dataloader: Any) -> Any:
        """Trainer calls this once in each run, with the loader that it trains on."""
        self._follower, self._prover = None, Prover(self, self._split)
        if self._pack and self.model_init:  # each run then has a new model
            self._packer = Packer(self.model)
        if is_a_stream(dataloader):
            self._follower = StreamFollower(dataloader, self._split)
            self._batches = stream_settings(self.train_dataset, dataloader, args)
        return super().set_initial_training_values(args, dataloader)

    def get_batch_samples(
        self, epoch_iterator: Iterator[Any], num_batches: int, device: torch.device
    ) -> tuple[list[Any], Any]:
        """The batches of one step, and the number of labels in them on all ranks."""
        if self._follower:
            step = self.state.global_step
            epoch_iterator = self._follower.batches(epoch_iterator, step)
        if self._split:
            batches = list(islice(epoch_iterator, num_batches))
            parts = [part for batch in batches for part in batch["parts"]]
            _, num_items = super().get_batch_samples(iter(parts), len(parts), device)
        else:
            batches, num_items = super().get_batch_samples(
                epoch_iterator, num_batches, device
            )
        self._prover.check(batches, counts_items=num_items is not None)
        return batches, num_items

    def training_step(
        self, model: Any, inputs: Any, num_items_in_batch: Any = None
    ) -> torch.Tensor:
        if self._pack:
            inputs = self._packer(inputs)
        if self._split:
            return self._step_in_parts(model, inputs["parts"], num_items_in_batch)
        if weight := self._weight_by_size(inputs):
            # Without num_items_in_batch, every model's loss is the batch's mean.
            return self._weighted_step(model, inputs, None, weight) / weight
        return super().training_step(model, inputs, num_items_in_batch)

    def compute_loss(
        self,
        model: Any,
        inputs: Any,
        return_outputs: bool = False,
        num_items_in_batch: Any = None,
    ) -> Any:
        return super().compute_loss(
            model,
            {k: x for k, x in inputs.items() if k not in self._only_for_collator},
            return_outputs=return_outputs,
            num_items_in_batch=num_items_in_batch,
        )

    def evaluation_loop(
        self, dataloader: Any, description: str, *args: Any, **kwargs: Any
    ) -> Any:
        gathers_rows = self.compute_metrics is not None and self.args.world_size > 1
        needs_samples = description == "Prediction" or gathers_rows
        if needs_samples and isinstance(self.data_collator, PackCollator):
            raise ValueError(
                "Trainer takes each packed row for one sample. To predict, or for "
                "metrics on several ranks, use a collator that pads, such as "
                "PadCollator.from_tokenizer. With pack=True, training is still packed."
            )
        return super().evaluation_loop(dataloader, description, *args, **kwargs)

    def _weighted_step(
        self, model: Any, inputs: Any, num_items: Any, weight: float
    ) -> torch.Tensor:
        """Trainer's own forward and backward pass, with the loss times `weight`."""
        # A subclass's compute_loss may never call ours, so wrap whichever is in use.
        own: Any = vars(self)
        compute_loss = self.compute_loss
        before = own.get("compute_loss")
        own["compute_loss"] = lambda *a, **k: compute_loss(*a, **k) * weight
        try:
            return super().training_step(model, inputs, num_items)
        finally:
            del own["compute_loss"]
            if before:
                own["compute_loss"] = before

    def _has_custom_loss(self) -> bool:
        owners = {cls for cls in type(self).__mro__ if "compute_loss" in vars(cls)}
        return owners != {PaddedTrainer, Trainer} or self.compute_loss_func is not None

    def _kept_columns(self) -> Any:
        """Trainer's own list of the fields that it does not remove."""
        self._set_signature_columns_if_needed()
        return self._signature_columns

    def _remove_unused_columns(
        self, dataset: Any, description: str | None = None
    ) -> Any:
        """A table from `datasets` loses its columns here, where no collator sees it."""
        if self.args.remove_unused_columns and len(dataset):
            check_no_loss_mask_is_lost(dataset[0], self._kept_columns())
        return super()._remove_unused_columns(dataset, description)

    def _get_collator_with_removed_columns(
        self, data_collator: Any, description: str | None = None
    ) -> Any:
        collator = super()._get_collator_with_removed_columns(
            data_collator, description
        )
        if not self.args.remove_unused_columns:
            return collator
        return LossMaskGuard(collator, self._kept_columns())

    def _loader_for_this_rank(
        self, dataset: Any = None, **batching: Any
    ) -> DataLoader[Any]:
        """Trainer's loader, with batches that are divided among the ranks already."""
        # Trainer's own loader has the unused columns removed, and the workers' options.
        usual = super().get_train_dataloader()
        loader = DataLoader(
            usual.dataset if dataset is None else dataset,
            collate_fn=usual.collate_fn,
            num_workers=usual.num_workers,
            pin_memory=usual.pin_memory,
            persistent_workers=usual.persistent_workers,
            prefetch_factor=usual.prefetch_factor,
            multiprocessing_context=usual.multiprocessing_context,
            in_order=self.args.dataloader_in_order,
            **batching,
        )
        # Accelerate's wrapper passes the epoch on, also after a resume. With
        # num_processes=1 it does not divide this rank's batches again.
        wrapped: DataLoader[Any] = prepare_data_loader(
            loader, num_processes=1, process_index=0, dispatch_batches=False
        )
        return wrapped

    # Checkpoints

    def _save_checkpoint(self, *args: Any, **kwargs: Any) -> None:
        saved: Any = self.state.stateful_callbacks  # this part takes any key
        if self._follower:
            places = gather_object([self._follower.place_at(self.state.global_step)])
            stream = {"places": list(map(list, places)), "split": self._split}
            saved["PaddedTrainer"] = self._batches | stream
        elif self._batches:
            saved["PaddedTrainer"] = self._batches
        super()._save_checkpoint(*args, **kwargs)

    def _load_callback_state(self) -> None:
        """Trainer calls this when it has read a checkpoint's state."""
        saved: Any = self.state.stateful_callbacks
        then = saved.pop("PaddedTrainer", {})
        if not self.args.ignore_data_skip:
            check_same_batches(then, self._batches)
            if self._follower:
                self._follower.place = self._saved_place(then)
        super()._load_callback_state()

    def _init_training_state(self, *args: Any, **kwargs: Any) -> tuple[int, int]:
        """The epoch at which Trainer starts, and the batches that are done in it."""
        start = super()._init_training_state(*args, **kwargs)
        if self._follower is None:
            return start
        return self._follower.place.epoch, self._follower.place.done

    def _saved_place(self, then: dict[str, Any]) -> Place:
        if "places" in then:
            place = Place(*then["places"][self.args.process_index])
            same_checksums = then["split"] == self._split
            return place if same_checksums else place._replace(checksum=None)
        if self._batches.get("ranks that share the source", 1) > 1:
            raise ValueError(
                "this checkpoint is from a run in which Accelerate divided the stream "
                "among the ranks, which gives other batches. Resume it with a plain "
                "Trainer, and the collator and the settings that it was made with. "
                + WAY_OUT
            )
        return place_in(self.state, self.args.gradient_accumulation_steps)

    # Streams

    def _usual_loader(self) -> DataLoader[Any]:
        """Trainer's batches or a `BucketStream`'s."""
        stream = self.train_dataset
        if isinstance(stream, BucketStream):
            check_can_stream(self)
            return self._loader_for_this_rank(stream, batch_size=None)
        return super().get_train_dataloader()

    # A token budget

    def _budget_loader(self) -> DataLoader[Any]:
        args = self.args
        dataset: Any = self.train_dataset
        sampler = BucketBatchSampler(
            measure_dataset(dataset, self._has_targets(), self._max_tokens),
            max_tokens=self._max_tokens,
            seed=args.seed if args.data_seed is None else args.data_seed,
            num_replicas=args.world_size,
            rank=args.process_index,
        )
        self._average_rows = len(dataset) / (len(sampler) * args.world_size)
        self._batches = {
            "max_tokens": self._max_tokens,
            "gradient_accumulation_steps": args.gradient_accumulation_steps,
            **sampler._settings(),
        }
        workers, rank = args.dataloader_num_workers, args.process_index
        seed = partial(seed_worker, num_workers=workers, rank=rank)
        return self._loader_for_this_rank(batch_sampler=sampler, worker_init_fn=seed)

    def _weight_by_size(self, batch: Any) -> float | None:
        """For a mean over samples, the weight that makes each sample count the same."""
        labels = batch.get(self.label_names[0]) if self.label_names else None
        if not torch.is_tensor(labels):
            return None
        if labels.ndim > 1 and not labels.is_floating_point():  # a loss per token
            return None
        check_can_weight_samples(self)
        return count_labels(labels) / self._average_rows if self._average_rows else None

    def _has_targets(self) -> bool:
        config = getattr(self.model, "config", None)
        return bool(getattr(config, "is_encoder_decoder", False))

    # Split batches

    def _split_loader(self) -> DataLoader[Any]:
        stream = isinstance(self.train_dataset, IterableDataset)
        if self._max_tokens and not stream:  # to fail now, and not hours into the run
            measure_dataset(self.train_dataset, self._has_targets(), self._max_tokens)
        collator = self.data_collator  # evaluation still needs this one
        self.data_collator = SplitCollator(
            collator, self._has_targets(), self._max_tokens, self._part_cost
        )
        try:
            return self._usual_loader()
        finally:
            self.data_collator = collator

    def _step_in_parts(
        self, model: Any, parts: list[Any], num_items: Any
    ) -> torch.Tensor:
        counts = label_counts(
            parts, self.label_names[0], self._shifts_labels(parts[-1])
        )
        # A part with no labels adds nothing. If all are so, one runs all the same,
        # because the other ranks wait for this one's backward pass.
        shares = {i: n / sum(counts) for i, n in enumerate(counts) if n} or {0: 1.0}

        losses = []
        for i, share in shares.items():
            # Some models divide their summed loss by num_items, and some take the mean.
            # With num_items and the loss both times the share, either comes out right.
            items = None if num_items is None else num_items * share
            last = i == max(shares)  # the ranks average their gradients only once
            with nullcontext() if last else self.accelerator.no_sync(model):
                losses.append(self._weighted_step(model, parts[i], items, share))
        return torch.stack(losses).sum()

    def _shifts_labels(self, part: Any) -> bool:
        if self._shifts is None:
            name = self.label_names[0] if self._split else "labels"
            with undisturbed([self.model]):
                self._shifts = self._skips_first_label(part, name)
        return self._shifts

    def _skips_first_label(self, part: Any, name: str) -> bool:
        """A causal model does. No attribute says so for every model, so try it."""
        labels = part.get(name)
        if not torch.is_tensor(labels) or labels.ndim != 2:
            return False
        if labels.is_floating_point():
            return False
        model: Any = self.model
        model.eval()
        one = self._prepare_input(torch.tensor(1))
        for label in (0, 1):  # a trained model may have a loss of 0 for one of them
            only_first = torch.full_like(labels, IGNORE)
            only_first[:, 0] = label
            inputs = self._prepare_inputs({**part, name: only_first})
            with torch.no_grad():
                loss = self.compute_loss(model, inputs, num_items_in_batch=one)
            if loss.nan_to_num() != 0:  # a mean over no labels is NaN
                return False
        return True
