"""Which ranks share a stream, and whether they were given the same samples."""

import re
import zlib
from collections.abc import Callable
from typing import Any

import torch.distributed as dist
from torch.utils.data import get_worker_info

from padwise._batch.accelerate import DISPATCHER, find_stream_reader
from padwise._batch.ranks import find_rank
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
    """Compare its seed and first samples with those of the first rank that got here.

    No rank waits for another, so none can hang.
    """
    store = dist.distributed_c10d._get_default_store()
    number = store.add(f"padwise/{name}/streams of rank {dist.get_rank()}", 1)

    def is_same(what: str, mine: int) -> bool:
        first = store.compare_set(f"padwise/{name}/{number}/{what}", "", str(mine))
        return first.decode() == str(mine)

    if not is_same("seed", seed):
        raise ValueError(
            "the ranks gave BucketStream different seeds, so they would repeat some "
            "samples and lose others. Give all the same seed: each still gets batches "
            "of its own."
        )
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
