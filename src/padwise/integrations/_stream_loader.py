"""A loader for a stream that goes on from the place that a Lightning checkpoint holds.

Lightning takes one batch ahead from a loader with no length, and takes the first one
before its loops have resumed. So the saved place follows Lightning's own counts.
"""

import copy
import math
import warnings
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import torch
from torch.utils.data import DataLoader

from padwise import BucketStream
from padwise._batch.stream_place import Place, check_same_stream, read_place, replay
from padwise._batch.stream_source import find_worker
from padwise.integrations._replay import checksum_of, counted
from padwise.integrations._resumable_loader import count_this_epoch

_WAY_OUT = (
    "Or resume from the end of an epoch. To read the stream from its top, give "
    "Trainer.fit a plain DataLoader in place of PaddedDataModule."
)


class StreamProgress:
    """How far one Trainer is in its stream. A DataModule shares it with its loaders."""

    def __init__(self, trainer: Any) -> None:
        self.trainer = trainer
        self.loaded: dict[str, Any] | None = None  # a checkpoint's state, not yet used
        self.settings: dict[str, Any] = {}
        self.places: deque[Place] = deque(maxlen=3)  # given, in training, and ahead
        # Lightning's epoch, our place and the settings, as the checkpoint has them.
        self._resumed: tuple[int, Place, dict[str, Any]] | None = None
        self._epochs_behind = 0  # Lightning counts one too many after max_steps
        self._batches_behind = 0  # it goes on counting in an epoch that starts again

    def save(self) -> dict[str, Any] | None:
        if not self.places:
            return self.loaded
        batches = self.trainer.fit_loop.epoch_loop.batch_progress.current
        done = batches.processed - self._batches_behind
        place = next((p for p in self.places if p.done == done), self.places[-1])
        return place._asdict() | {"settings": self.settings}

    def restore(self, settings: dict[str, Any], has_length: bool) -> None:
        """Use the checkpoint, if there is a new one. It may have no place of ours."""
        saved, self.loaded, self.settings = self.loaded, None, settings
        if saved is None and (self.places or self.trainer.ckpt_path is None):
            return
        epochs, batches = self._lightnings_counts()
        epoch, done = epochs["processed"], batches["current"]["processed"]
        between_epochs = epochs["started"] == epoch
        last = Place(epoch - between_epochs, done, checksum=None)
        place = read_place(saved) if saved else last

        # Lightning's rule: it goes back into an epoch that ended only under max_steps.
        goes_back = self.trainer.max_steps != -1 and epochs["ready"] == epoch > 0
        if between_epochs and not goes_back:
            place = Place(place.epoch + 1 if epoch else 0)
            done = 0 if epochs["ready"] == epoch else done
        elif saved is None and settings.get("ranks that share the source", 1) > 1:
            warnings.warn(
                "this checkpoint is from before BucketStream divided its batches among "
                "the ranks, so its epoch starts again.",
                stacklevel=2,
            )
            place = Place(place.epoch)
        if not self.trainer.is_global_zero:  # the checkpoint is rank 0's
            place = place._replace(checksum=None if place.done else 0)

        self._resumed = epoch, place, saved["settings"] if saved else settings
        self.places = deque([place], maxlen=3)
        self._epochs_behind = epoch - place.epoch
        self._batches_behind = done - place.done
        if not has_length:
            # After a last batch, Lightning would count this epoch, and then count the
            # next one too without training in it.
            batches["is_last_batch"] = False
            self.trainer.fit_loop.epoch_loop.batch_progress.is_last_batch = False

    def start(self) -> Place:
        """Where the pass that Lightning now asks for begins."""
        epoch = self.trainer.fit_loop.epoch_progress.current.processed
        if self._resumed and epoch <= self._resumed[0]:
            _, place, then = self._resumed
            if place.done >= (self.trainer.num_training_batches or math.inf):
                place = place._replace(ended=True)  # by limit_train_batches
            if place.done and not place.ended:
                check_same_stream(then, self.settings, _WAY_OUT)
        else:
            place, self._batches_behind = Place(epoch - self._epochs_behind), 0
        self.places = deque([place], maxlen=3)
        return place

    def _lightnings_counts(self) -> tuple[dict[str, int], dict[str, Any]]:
        """Of epochs and of batches. A model may ask for a loader before they load."""
        loops = self.trainer._checkpoint_connector._loaded_checkpoint.get("loops")
        loop = loops["fit_loop"] if loops else self.trainer.fit_loop.state_dict()
        return loop["epoch_progress"]["current"], loop["epoch_loop.batch_progress"]


class StreamLoader(DataLoader[Any]):
    """For an ``IterableDataset``. To resume, it reads the epoch again."""

    _progress: StreamProgress | None = None
    _has_length = False
    _reader: DataLoader[Any] | None = None  # kept, for its persistent workers

    def follow(self, progress: StreamProgress) -> None:
        trainer, stream = progress.trainer, self.dataset
        settings = {"batch_size": self.batch_size, "drop_last": self.drop_last}
        if isinstance(stream, BucketStream):
            settings = stream._settings()
        settings |= {"workers": max(self.num_workers, 1), "ranks": trainer.world_size}
        limited = isinstance(trainer.limit_train_batches, int)
        self._has_length = limited or hasattr(stream, "__len__")
        progress.restore(settings, self._has_length)
        self._progress = progress
        if trainer.ckpt_path is not None:
            # Lightning warns that a loader without these two methods cannot resume.
            # They go at the first batch, to stay out of later checkpoints.
            vars(self).update(state_dict=dict, load_state_dict=dict)

    def __iter__(self) -> Iterator[Any]:  # type: ignore[override]
        progress = self._progress
        loaders = progress.trainer.fit_loop._combined_loader if progress else None
        if progress is None or loaders is None or self not in loaders.flattened:
            yield from super().__iter__()  # the user's own look at the data
            return
        vars(self).pop("state_dict", None)
        vars(self).pop("load_state_dict", None)
        start = progress.start()
        if start.ended:
            return
        if self._has_length:  # or else this runs ahead, before the epoch has started
            count_this_epoch(progress.trainer)
        if isinstance(self.dataset, BucketStream):
            self.dataset.set_epoch(start.epoch)
        batches = counted(self._read(start.done), start.epoch)
        for place, batch in replay(batches, start, _WAY_OUT):
            self._check_ranks_agree(progress.trainer, has_batch=True)
            progress.places.append(place)
            yield batch
        self._check_ranks_agree(progress.trainer, has_batch=False)
        progress.places[-1] = progress.places[-1]._replace(ended=True)

    def _check_ranks_agree(self, trainer: Any, has_batch: bool) -> None:
        """A rank with one batch more would wait for the others for ever."""
        if trainer.world_size == 1:
            return
        mine = torch.tensor(int(has_batch), device=trainer.strategy.root_device)
        if 0 < trainer.strategy.reduce(mine, reduce_op="sum") < trainer.world_size:
            raise ValueError(
                "the stream has ended on one rank and not on another, so training "
                "would hang. Give a BucketStream the whole source on every rank, and "
                "it gives each as many batches. Or end each epoch sooner, with the "
                "Trainer's limit_train_batches."
            )

    def _read(self, done: int) -> Iterator[tuple[int, Any]]:
        """Each batch with its checksum, from a copy of this loader."""
        reader = None if done else self._reader
        if reader is None:
            reader = copy.copy(self)
            reader.collate_fn = _CollateTheRest(self.collate_fn, done)
            reader._iterator = None
            self._reader = None if done else reader
        yield from DataLoader.__iter__(reader)


@dataclass
class _CollateTheRest:
    """Gives a checksum and the batch, or None for a batch that is surely done."""

    collate_fn: Callable[[Any], Any]
    done: int
    calls: int = 0

    def __call__(self, samples: Any) -> tuple[int, Any]:
        workers, worker = find_worker()
        # The workers take turns. If one ends early, the others' turns come sooner.
        is_done = self.calls * workers + worker < self.done
        self.calls += 1
        return checksum_of(samples), None if is_done else self.collate_fn(samples)
