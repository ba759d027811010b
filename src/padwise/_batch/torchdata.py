"""Migrate a state of torchdata's loader that has only a count of batches.

Format version 1 has such states for a sampler, and version 2 for a stream.
torchdata skips ahead by its own count only if there is no ``state_dict``, and tells an
object that has one nothing. So the count has to be read from the caller.
"""

import sys
from types import FrameType

_LOADER = "torchdata.stateful_dataloader.stateful_dataloader"
_RESTORERS = ("load_state_dict", "_restore_main_state")  # without and with workers
_FETCHER = ("torch.utils.data._utils.fetch", "torch.utils.data.dataloader")


def batches_done(owner: object) -> int:
    """The count, if torchdata's restore called ``iter(owner)`` itself, or else 0."""
    frame: FrameType | None = sys._getframe(1)
    while frame is not None and _only_passes_the_call_on(frame, owner):
        frame = frame.f_back
    if frame is None or frame.f_globals.get("__name__") != _LOADER:
        return 0
    if frame.f_code.co_name not in _RESTORERS:
        return 0
    loader = frame.f_locals["self"]
    if loader._index_sampler is owner:
        return int(loader._sampler_iter_yielded)
    if loader._dataset is owner:  # the loader's batch_size groups the stream's batches
        return int(
            loader._num_yielded * getattr(loader._index_sampler, "batch_size", 1)
        )
    return 0


def _only_passes_the_call_on(frame: FrameType, owner: object) -> bool:
    """The owner's own ``__iter__``, or PyTorch's code that opens a data set."""
    if frame.f_code.co_name == "__iter__":
        return frame.f_locals.get("self") is owner
    return frame.f_globals.get("__name__") in _FETCHER
