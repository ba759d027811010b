"""One pass over a sampler, whose place can be saved and restored."""

from collections.abc import Iterator
from typing import Any, Protocol

# {"epoch": its number, "done": batches given so far, "settings": the sampler's}
State = dict[str, Any]


class Sampler(Protocol):
    """What `Epoch` needs from a sampler."""

    _epoch: int

    def _settings(self) -> dict[str, int]: ...
    def _start(self) -> tuple[int, int]: ...
    def _batches(self, epoch: int, done: int) -> Iterator[list[int]]: ...


class Epoch(Iterator[list[int]]):
    """What ``iter(sampler)`` gives. torchdata looks for its two state methods.

    The state is here and not on the sampler, because torchdata restores it late: it
    would undo the ``set_epoch`` that follows a checkpoint at the end of an epoch.
    """

    def __init__(self, sampler: Sampler, done: int = 0) -> None:
        self._sampler = sampler
        self._saved: State | None = None
        self._batches: Iterator[list[int]] | None = None
        self._epoch, self._done = 0, done

    def __next__(self) -> list[int]:
        if self._batches is None:  # not sooner: Lightning sets the epoch after iter()
            self._epoch, self._done = self._find_start()
            self._batches = self._sampler._batches(self._epoch, self._done)
        batch = next(self._batches)
        self._done += 1
        return batch

    def state_dict(self) -> State:
        started = self._batches is not None
        if self._saved and not started:
            return self._saved
        epoch = self._epoch if started else self._sampler._epoch
        settings = self._sampler._settings()
        return {"epoch": epoch, "done": self._done, "settings": settings}

    def load_state_dict(self, state: State) -> None:
        self._saved, self._batches = state, None

    def _find_start(self) -> tuple[int, int]:
        saved, sampler = self._saved, self._sampler
        if saved is None:
            return (sampler._epoch, self._done) if self._done else sampler._start()
        if 0 < saved["done"] < saved["settings"]["batches"]:
            check_same_settings(saved, sampler)
            return saved["epoch"], saved["done"]
        # It was saved between two epochs, so the caller may have gone on to the next.
        if sampler._epoch > saved["epoch"]:
            return sampler._epoch, 0
        return saved["epoch"], sampler._settings()["batches"] if saved["done"] else 0


def check_same_settings(saved: State, sampler: Sampler) -> None:
    """With other settings, the rest of the epoch would repeat and skip samples."""
    if changes := list_changes(saved["settings"], sampler._settings()):
        raise ValueError(
            "this checkpoint is from the middle of an epoch, and the sampler has "
            f"changed ({changes}). The rest of the epoch would repeat some "
            "samples and skip others. Build the sampler with the same lengths, "
            "arguments and number of ranks as before, or resume from the end of an "
            "epoch."
        )


def list_changes(then: dict[str, Any], now: dict[str, Any]) -> str:
    """The settings that differ, in words. It is empty if none does."""
    changed = [key for key in now if then.get(key) != now[key]]
    return "; ".join(f"{key}: {then.get(key)} then, {now[key]} now" for key in changed)
