"""A Lightning DataModule that pads each batch. It neither splits nor tokenizes."""

from collections.abc import Callable, Sized
from typing import Any

from lightning.pytorch import LightningDataModule
from torch.utils.data import DataLoader, IterableDataset, SubsetRandomSampler

from padwise import BucketBatchSampler, BucketStream, PadCollator
from padwise._arguments import plain_number, read_optional_count
from padwise._batch.pack import PackedRows
from padwise._batch.stream_source import Source
from padwise.integrations._resumable_loader import EpochProgress, ResumableLoader
from padwise.integrations._stream_loader import StreamLoader, StreamProgress

__all__ = ["PaddedDataModule"]

_WHOLE = {"drop_last": False, "sampler": None}


class PaddedDataModule(LightningDataModule):
    """A ``LightningDataModule`` with a loader for each split, and one collator.

    Args:
        train, val, test, predict: One data set each, of unpadded samples. Leave out
            those you do not have: ``fit`` then skips validation.
        collate_fn: By default ``PadCollator()``, which adds no mask. For tokenized
            text, pass ``PadCollator.from_tokenizer(tokenizer)``.
        batch_size: Samples per batch. It is not used for a `BucketStream`, which makes
            its own batches, in a new order for each epoch of training.
        shuffle: Whether to shuffle ``train``. The other splits keep their order, as
            does any iterable data set. A `BucketStream` has an order of its own.
        batch_sampler: For ``train`` alone, in place of ``batch_size`` and ``shuffle``:
            a `BucketBatchSampler`, say, with one length for each sample of ``train``.
            It cannot be combined with ``drop_last`` or ``sampler``. With several ranks,
            give ``Trainer`` ``use_distributed_sampler=False``. Each rank then goes
            through the whole of the other splits.
        sharded: Say ``True`` if your stream takes its own worker's and rank's share.
            Without it, a stream for ``train`` or ``predict`` that several would read is
            refused, unless it is a `BucketStream`, or ``datasets`` divides it.
        **loader_options: Passed to every ``DataLoader``, such as ``num_workers``.
            ``drop_last`` and ``sampler`` apply to ``train`` alone, so that no score
            skips a sample.

    Returns:
        A data module, for ``trainer.fit(model, datamodule=data)``.

    >>> from padwise.integrations.lightning import PaddedDataModule
    >>> samples = [([4, 5, 6], 0), ([7], 1)]
    >>> data = PaddedDataModule(train=samples, val=samples, batch_size=2)
    >>> ids, labels = next(iter(data.val_dataloader()))
    >>> print(ids.tolist(), labels.tolist())
    [[4, 5, 6], [7, 0, 0]] [0, 1]

    With a `BucketBatchSampler` or a stream, ``fit(ckpt_path=...)`` gives the batches of
    an unbroken run, also from the middle of an epoch. A stream is read again up to that
    place, and samples of other lengths than before are an error. So is resuming without
    ``max_steps`` a run that it stopped inside an epoch, as Lightning would skip the
    rest of that epoch. The place in the epoch is in this class's ``state_dict``: if you
    override that or ``load_state_dict``, call ``super``.

    A `BucketStream` divides itself among the ranks, in every split. So log its scores
    with ``sync_dist=True``. Any other stream must take its own share: see ``sharded``.
    """

    def __init__(
        self,
        train: Any = None,
        val: Any = None,
        test: Any = None,
        predict: Any = None,
        *,
        collate_fn: Callable[[Any], Any] | None = None,
        batch_size: int = 32,
        shuffle: bool = True,
        batch_sampler: Any = None,
        sharded: bool = False,
        **loader_options: Any,
    ) -> None:
        super().__init__()
        if batch_sampler is not None:
            _check_no_clash(train, loader_options)
            _check_same_samples(train, batch_sampler)
        self._splits = {"train": train, "val": val, "test": test, "predict": predict}
        for split, dataset in self._splits.items():
            if isinstance(dataset, DataLoader):
                raise TypeError(f"{split} is a DataLoader. Pass its .dataset instead.")
        self._collate_fn = PadCollator() if collate_fn is None else collate_fn
        self._shuffle, self._sharded = shuffle, sharded
        self._options = {name: plain_number(v) for name, v in loader_options.items()}
        self._batch_sampler = batch_sampler
        self._place: EpochProgress | None = None
        self._progress: StreamProgress | None = None
        # Lightning's tuner and logger look for this name.
        self.batch_size = read_optional_count("batch_size", batch_size)
        if val is None:  # how a DataModule tells Lightning that it has no such loader
            self.val_dataloader = None  # type: ignore[assignment, method-assign]

    def train_dataloader(self) -> DataLoader[Any]:
        sampler, train = self._batch_sampler, self._splits["train"]
        if isinstance(train, BucketStream):
            self._set_epoch(train)
        if progress := self._find_progress():
            loader = self._loader("train", StreamLoader)
            loader.follow(progress)
            return loader
        if isinstance(train, BucketStream):
            loader = self._loader("train")
            loader.sampler.set_epoch = train.set_epoch  # where Lightning looks for it
            return loader
        if sampler is None:
            iterable = isinstance(train, IterableDataset)
            ordered = iterable or self._options.get("sampler") is not None
            return self._loader("train", shuffle=self._shuffle and not ordered)
        self._set_epoch(sampler)
        place = self._find_place()
        if place is None:
            return self._loader("train", batch_size=1, batch_sampler=sampler)
        loader = self._loader(
            "train", ResumableLoader, batch_size=1, batch_sampler=sampler
        )
        loader.follow(place)
        return loader

    def val_dataloader(self) -> DataLoader[Any]:
        return self._loader("val", **_WHOLE)

    def test_dataloader(self) -> DataLoader[Any]:
        return self._loader("test", **_WHOLE)

    def predict_dataloader(self) -> DataLoader[Any]:
        return self._loader("predict", **_WHOLE)

    def state_dict(self) -> dict[str, Any]:
        saved = {}
        if progress := self._find_progress():
            saved["place_in_stream"] = progress.save()
        elif place := self._find_place():
            saved["place_in_epoch"] = place.save()
        if not any(saved.values()):
            return {}
        return {**saved, "cut_short": _is_cut_short(self.trainer)}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        place, state = self._find_place(), state_dict.get("place_in_epoch")
        if not self.trainer or self.trainer.state.fn != "fit":
            return  # validate, test and predict load checkpoints too
        if state_dict.get("cut_short") and self.trainer.max_steps == -1:
            raise ValueError(
                "max_steps stopped this checkpoint's run inside an epoch. Without "
                "max_steps, Lightning would skip the rest of that epoch. Give the "
                "Trainer a higher max_steps."
            )
        if place and state:
            place.restore(state)
        if progress := self._find_progress():
            progress.loaded = state_dict.get("place_in_stream")

    def _set_epoch(self, batches: Any) -> None:
        # After a checkpoint, Lightning starts the workers before it sets the epoch,
        # and trainer.current_epoch is still one behind.
        if self.trainer and hasattr(batches, "set_epoch"):
            epochs: Any = self.trainer.fit_loop.epoch_progress.current
            batches.set_epoch(epochs.processed)

    def _find_place(self) -> EpochProgress | None:
        """Where the present Trainer is in its epoch, if the sampler can resume."""
        if not (self.trainer and type(self._batch_sampler) is BucketBatchSampler):
            return None
        if self._place is None or self._place.trainer is not self.trainer:
            self._place = EpochProgress(self.trainer)
        return self._place

    def _find_progress(self) -> StreamProgress | None:
        """Where the present Trainer is in the training data, if that is a stream."""
        if not (self.trainer and isinstance(self._splits["train"], IterableDataset)):
            return None
        if self._progress is None or self._progress.trainer is not self.trainer:
            self._progress = StreamProgress(self.trainer)
        return self._progress

    def _loader(self, split: str, kind: Any = DataLoader, **overrides: Any) -> Any:
        dataset = self._splits[split]
        if dataset is None:
            raise ValueError(
                f"there is no {split} data. Pass {split}= to PaddedDataModule."
            )
        options = {"batch_size": self.batch_size, **self._options, **overrides}
        if isinstance(dataset, BucketStream):
            options["batch_size"] = None
            dataset._compare_ranks()  # a worker cannot
        elif isinstance(dataset, IterableDataset) and split in ("train", "predict"):
            self._check_divided(split, Source(dataset, sharded=None))
        return kind(dataset, collate_fn=self._collate_fn, **options)

    def _check_divided(self, split: str, source: Source) -> None:
        for_ranks = (self.trainer and self.trainer.distributed_sampler_kwargs) or {}
        ranks = 1 if source.is_one_ranks_part else for_ranks.get("num_replicas", 1)
        workers = 1 if source.is_known else self._options.get("num_workers", 0)
        if max(ranks, workers) > 1 and self._sharded is not True:
            raise ValueError(
                f"{split} is a stream that several workers or ranks read, and "
                "PaddedDataModule cannot tell whether each takes its own share. If "
                "each does, as in chapter 14, pass sharded=True. If each would get all "
                f"the samples, pass BucketStream({split}, ..., sharded=False) in its "
                "place, which divides them."
            )


def _is_cut_short(trainer: Any) -> bool:
    """Whether Lightning counts as complete an epoch that `max_steps` stopped."""
    epochs = trainer.fit_loop.epoch_progress.current
    is_stopped = trainer.global_step == trainer.max_steps
    return is_stopped and epochs.ready == epochs.processed and not trainer.is_last_batch


def _check_no_clash(train: Any, options: dict[str, Any]) -> None:
    if options.get("drop_last"):
        raise ValueError(
            "drop_last=True has no meaning with batch_sampler=, which decides the size "
            "of each training batch. Remove drop_last."
        )
    if options.get("sampler") is not None:
        raise ValueError(
            "sampler= and batch_sampler= both choose the training samples. Remove one "
            "of them."
        )
    if isinstance(train, IterableDataset):
        raise ValueError(
            "batch_sampler= picks samples by index, and train is an IterableDataset, "
            "which has none. Remove batch_sampler, or pass list(train) as train."
        )


def _check_same_samples(train: Any, batch_sampler: Any) -> None:
    """Our own batches cover one sample per length. Others may mean to skip some."""
    if isinstance(batch_sampler, SubsetRandomSampler):  # how `pack`'s rows are shuffled
        batch_sampler = batch_sampler.indices
    if isinstance(batch_sampler, BucketBatchSampler | PackedRows) and isinstance(
        train, Sized
    ):
        lengths = batch_sampler._sample_count
        if lengths != len(train):
            raise ValueError(
                f"batch_sampler was made from {lengths:,} lengths, but train has "
                f"{len(train):,} samples. Make it from the length of each sample of "
                "train, in order, after any split or filter."
            )
