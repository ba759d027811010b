"""A Lightning DataModule that pads each batch. It neither splits nor tokenizes."""

from collections.abc import Callable
from typing import Any

from lightning.pytorch import LightningDataModule
from torch.utils.data import DataLoader, IterableDataset

from padwise import PadCollator

__all__ = ["PaddedDataModule"]


class PaddedDataModule(LightningDataModule):
    """Loaders for each split, with one collator. Only the training data is shuffled.

    Args:
        train, val, test, predict: Data sets of unpadded samples. Leave out those you
            do not have: ``fit`` then skips validation, and ``test`` says what it lacks.
        collate_fn: By default ``PadCollator()``.
        batch_size: Samples per batch.
        shuffle: Whether to shuffle ``train``. An iterable data set keeps its order.
        batch_sampler: For ``train`` alone, in place of ``batch_size`` and ``shuffle``:
            a `BucketBatchSampler`, say.
        **loader_options: Passed to every ``DataLoader``, such as ``num_workers``.
            ``drop_last`` applies to ``train`` alone, so that no score skips a sample.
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
        **loader_options: Any,
    ) -> None:
        super().__init__()
        self._splits = {"train": train, "val": val, "test": test, "predict": predict}
        self._collate_fn = PadCollator() if collate_fn is None else collate_fn
        self._shuffle, self._options = shuffle, loader_options
        self._batch_sampler = batch_sampler
        self.batch_size = batch_size  # Lightning's tuner and logger look for this name

    def train_dataloader(self) -> DataLoader[Any]:
        if self._batch_sampler is not None:
            return self._loader(
                "train", batch_size=1, batch_sampler=self._batch_sampler
            )
        iterable = isinstance(self._splits["train"], IterableDataset)
        return self._loader("train", shuffle=self._shuffle and not iterable)

    def val_dataloader(self) -> DataLoader[Any] | list[DataLoader[Any]]:
        if self._splits["val"] is None:
            return []
        return self._loader("val", drop_last=False)

    def test_dataloader(self) -> DataLoader[Any]:
        return self._loader("test", drop_last=False)

    def predict_dataloader(self) -> DataLoader[Any]:
        return self._loader("predict", drop_last=False)

    def _loader(self, split: str, **overrides: Any) -> DataLoader[Any]:
        dataset = self._splits[split]
        if dataset is None:
            raise ValueError(
                f"there is no {split} data. Pass {split}= to PaddedDataModule."
            )
        options = {"batch_size": self.batch_size, **self._options, **overrides}
        return DataLoader(dataset, collate_fn=self._collate_fn, **options)
