"""Notice when Accelerate is about to divide batches among the ranks.

It wraps a sampler or a stream without telling it, so the only sign is who is calling.
"""

import sys
import traceback
from types import FrameType

DISPATCHER = "DataLoaderDispatcher"  # rank 0 reads for all


def check_not_sharded_again(ranks: int) -> None:
    """For a sampler that gives only one rank's batches, as it starts an epoch."""
    if ranks > 1 and _accelerate_ranks() > 1:
        raise ValueError(
            f"BucketBatchSampler gives each of the {ranks} ranks its own batches, and "
            "Accelerate's prepare() divides those again, so many samples would never "
            "be trained on. Leave this loader out of prepare(). Move each batch with "
            "accelerate.utils.send_to_device(batch, accelerator.device), and call "
            "sampler.set_epoch(epoch) before each epoch."
        )


def find_stream_reader() -> str | None:
    """The class of Accelerate that is reading a stream to divide it, if one is."""
    readers = "IterableDatasetShard", DISPATCHER
    return next((name for name, _ in _callers() if name in readers), None)


def _accelerate_ranks() -> int:
    """Among how many ranks Accelerate divides what a sampler is being asked for."""
    for name, frame in _callers():
        if name == "BatchSamplerShard":
            return frame.f_locals["self"].num_processes
        if name == DISPATCHER:
            return frame.f_locals["self"].state.num_processes
    return 1


def _callers() -> list[tuple[str, FrameType]]:
    """The methods of Accelerate's loaders that led here, each with its class's name."""
    return [
        (frame.f_code.co_qualname.partition(".")[0], frame)
        for frame, _ in traceback.walk_stack(sys._getframe(1))
        if frame.f_globals.get("__name__") == "accelerate.data_loader"
    ]
