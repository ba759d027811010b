"""Which ranks share a stream, and whether they were given the same samples."""

import re
import zlib
from collections.abc import Callable
from typing import Any

from torch.utils.data import get_worker_info

from padwise._batch.accelerate import DISPATCHER, find_stream_reader
from padwise._batch.ranks import comparer, different_seeds, find_rank
from padwise._batch.stream_source import Source, has_indices

# The number of ranks, this one's, and the class of Accelerate that reads the stream.
Ranks = tuple[int, int, str | None]


def find_ranks() -> Ranks:
    return *find_rank(None, None), find_stream_reader()


def ranks_to_deal_to(source: Source, of_parent: Ranks | None) -> tuple[int, int]:
    """Their number and this one's, or (1, 0) if something else divides the stream."""
    ranks, rank, reader = find_ranks()
    if of_parent and get_worker_info():  # a spawned worker has no process group
        ranks, rank, reader = of_parent[0], of_parent[1], of_parent[2] or reader
    if ranks > 1 and reader == DISPATCHER:
        raise ValueError(
            "Accelerate's dispatch_batches joins the batches of a BucketStream and "
            "cuts them into equal parts, which loses samples. Leave this loader out of "
            "prepare(), or use PaddedTrainer: the stream divides itself among the "
            "ranks. For a plain Trainer, see padwise.explain('dispatch_batches')."
        )
    if ranks > 1 and reader and source.is_one_ranks_part:
        raise ValueError(
            "the source of this BucketStream is one rank's part already, and "
            "Accelerate divides its batches again, so many samples would never be "
            "trained on. Leave this loader out of prepare(), or use PaddedTrainer with "
            "an ordinary collator. If the source takes only its worker's share, pass "
            "sharded='workers'."
        )
    return (1, 0) if reader or source.is_one_ranks_part else (ranks, rank)


def check_same_on_all_ranks(
    source: Source, length_of: Callable[[Any], Any], seed: int, name: str
) -> None:
    """Compare its seed and first samples with those of another rank."""
    is_same = comparer(name)
    if not is_same("seed", seed):
        raise different_seeds("BucketStream")
    if source.sharded is not None or not source.is_known:
        return
    first = [(length_of(sample), sample) for sample in source.first(32)]
    count = len(source.samples) if has_indices(source.samples) else None
    text = re.sub("0x[0-9a-fA-F]+|cuda:[0-9]+", "", repr((count, first)))
    if not is_same("samples", zlib.crc32(text.encode(errors="replace"))):
        raise ValueError(
            "the ranks gave BucketStream different samples, so dividing them among the "
            "ranks would lose some. If each rank has its own part already, or only one "
            "rank reads a stream, pass sharded=True for it. If not, give every rank "
            "the same samples in the same order: shuffle with a fixed seed. If they "
            "differ only by a random change that keeps their lengths, pass "
            "sharded=False."
        )
