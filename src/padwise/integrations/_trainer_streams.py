"""Keep PaddedTrainer's place in a stream.

Trainer counts its steps, and takes all of them for steps of the first pass.
"""

import math
from collections.abc import Iterator
from typing import Any

from torch.utils.data import IterableDataset
from transformers.trainer_utils import has_length

from padwise._batch.bucket_stream import BucketStream
from padwise._batch.stream_place import Place, replay
from padwise.integrations._replay import checksum_of, counted

WAY_OUT = (
    "Or give the TrainingArguments ignore_data_skip=True, to go on from the top of the "
    "stream."
)


class StreamFollower:
    """Counts the batches that Trainer takes from a loader with no length."""

    def __init__(self, loader: Any, split: bool) -> None:
        self._loader, self._split = loader, split
        self.place = Place(epoch=0)
        self._trainers_pass: Iterator[Any] | None = None
        self._batches: Iterator[Any] = iter(())
        self._before_step = -1, self.place

    def batches(self, trainers_pass: Iterator[Any], step: int) -> Iterator[Any]:
        """What to take this step's batches from, in place of Trainer's iterator."""
        if trainers_pass is not self._trainers_pass:
            if self._trainers_pass is not None:
                self.place = Place(self.place.epoch + 1)
            self._trainers_pass = trainers_pass
            self._batches = self._follow(trainers_pass)
        self._before_step = step, self.place
        return self._batches

    def place_at(self, step: int) -> Place:
        """A checkpoint from inside a step does not count that step's batches."""
        open_step, before = self._before_step
        return before if step == open_step else self.place

    def _follow(self, batches: Iterator[Any]) -> Iterator[Any]:
        start = self.place
        if start.done:  # Trainer's iterator would skip the batches without a check
            if hasattr(self._loader, "set_epoch"):
                self._loader.set_epoch(start.epoch)
            batches = iter(self._loader)
        checked = (
            (b["checksum"] if self._split else checksum_of(b), b) for b in batches
        )
        for place, batch in replay(counted(checked, start.epoch), start, WAY_OUT):
            self.place = place
            yield batch


def is_a_stream(loader: Any) -> bool:
    """If the loader has a length, Trainer finds its place by itself."""
    iterable = isinstance(getattr(loader, "dataset", None), IterableDataset)
    return iterable and not has_length(loader)


def stream_settings(stream: Any, loader: Any, args: Any) -> dict[str, Any]:
    """All that decides a pass's batches, apart from the source."""
    settings = {"batch_size": loader.batch_size}
    if isinstance(stream, BucketStream):
        settings = stream._options | {"buffer_size": stream._buffer_size}
        settings["the stream's max_tokens"] = settings.pop("max_tokens")
        settings["ranks that share the source"] = stream._ranks_to_deal_to()[0]
    return settings | {
        "workers": max(loader.num_workers, 1),
        "ranks": args.world_size,
        "gradient_accumulation_steps": args.gradient_accumulation_steps,
    }


def place_in(state: Any, accumulation: int) -> Place:
    """For a checkpoint with no place of ours.

    Trainer's ``epoch`` is the number of the pass, plus its batches so far as a share of
    those that ``max_steps`` would take.
    """
    epoch = max(math.ceil(state.epoch or 0) - 1, 0)
    done = round(((state.epoch or 0) - epoch) * state.max_steps * accumulation)
    return Place(epoch, done, checksum=None)
