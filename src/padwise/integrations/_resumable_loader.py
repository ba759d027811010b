"""A loader that goes on from the place that a Lightning checkpoint holds.

The DataModule saves that place. If the loader did, Lightning would refuse to resume
the checkpoint with a loader of any other kind.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from torch.utils.data import DataLoader

from padwise._batch.epoch import State, check_same_settings


def count_this_epoch(trainer: Any) -> None:
    """After resuming from an epoch's last batch, Lightning does not count the next.

    Every later checkpoint would then seem to be from between two epochs.
    """
    epochs = trainer.fit_loop.epoch_progress
    if epochs.current.started == epochs.current.processed:
        epochs.increment_ready()
        epochs.increment_started()


@dataclass
class EpochProgress:
    """How far one Trainer is in its epoch. A DataModule shares it with its loaders."""

    trainer: Any
    state: State | None = None
    restored: bool = False  # the state is a checkpoint's, and no loader has used it yet

    @property
    def progress(self) -> Any:
        """Lightning's own count of this epoch's batches."""
        return self.trainer.fit_loop.epoch_loop.batch_progress.current

    def trains_on(self, loader: DataLoader[Any]) -> bool:
        loaders = self.trainer.fit_loop._combined_loader
        return loaders is not None and loader in loaders.flattened

    def save(self) -> State | None:
        if self.state is None:
            return None
        done = self.state["done"]
        # After an exception, the last batch was given out but not trained on.
        if not self.restored and self.progress.processed == done - 1:
            done -= 1
        epochs = self.trainer.fit_loop.epoch_progress.current
        return {**self.state, "done": done, "ended": epochs.ready == epochs.processed}

    def restore(self, state: State) -> None:
        # Lightning's rule: it goes back into an epoch that ended only under max_steps.
        if not state["ended"] or self.trainer.max_steps != -1:
            self.state, self.restored = state, True


class ResumableLoader(DataLoader[Any]):
    """For a `BucketBatchSampler`. It counts the batches that Lightning takes."""

    _place: EpochProgress | None = None
    _behind = 0  # Lightning counts an epoch too many when max_steps stopped one

    def follow(self, place: EpochProgress) -> None:
        self._place = place
        if place.restored:
            # Lightning warns that a loader without these two methods cannot resume.
            # They go at the first batch, to stay out of later checkpoints.
            vars(self).update(state_dict=dict, load_state_dict=dict)

    def __iter__(self) -> Iterator[Any]:  # type: ignore[override]
        # As a generator, this starts no worker until Lightning has set the epoch.
        place = self._place
        if place is None or not place.trains_on(self):
            yield from super().__iter__()  # the user's own look at the data
            return
        vars(self).pop("state_dict", None)
        vars(self).pop("load_state_dict", None)
        limit = place.trainer.num_training_batches
        if place.restored and place.progress.ready >= limit:
            return  # with max_steps, Lightning enters an epoch that it has finished

        count_this_epoch(place.trainer)
        sampler: Any = self.batch_sampler
        epoch, done = sampler._next_start = self._find_start(sampler, place)
        state = {"epoch": epoch, "done": done, "settings": sampler._settings()}
        place.state, place.restored = state, False
        for batch in super().__iter__():
            state["done"] += 1  # the sampler cannot count: workers read ahead
            yield batch

    def _find_start(self, sampler: Any, place: EpochProgress) -> tuple[int, int]:
        """The epoch, and how many of its batches are done."""
        saved, limit = place.state, place.trainer.num_training_batches
        if not (place.restored and saved):
            return max(sampler._epoch - self._behind, 0), 0
        epoch, done = saved["epoch"], saved["done"]
        # With limit_train_batches, an epoch ends early.
        if done >= saved["settings"]["batches"] or done >= limit:
            epoch, done = epoch + 1, 0
        if done:
            check_same_settings(saved, sampler)
        self._behind = sampler._epoch - epoch
        return epoch, done
