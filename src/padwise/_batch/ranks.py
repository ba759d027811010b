"""Find this process's rank, and make a number of batches that the ranks can share."""

import heapq
from collections.abc import Callable

import numpy as np
import torch.distributed


def find_rank(num_replicas: int | None, rank: int | None) -> tuple[int, int]:
    """The number of ranks and this one's, from ``torch.distributed`` if not given."""
    dist = torch.distributed
    started = dist.is_available() and dist.is_initialized()
    ranks = num_replicas or (dist.get_world_size() if started else 1)
    if rank is None:
        rank = 0 if ranks == 1 else dist.get_rank() if started else None
    if rank is None or not 0 <= rank < ranks:
        raise ValueError(
            f"rank is {rank}, with {ranks} rank(s). Pass num_replicas, and a rank "
            "from 0 to num_replicas - 1."
        )
    return ranks, rank


def comparer(name: str) -> Callable[[str, int], bool]:
    """Gives `is_same(what, number)`, which compares with the first rank that asked.

    Each rank's nth object of this name is compared. No rank waits, so none can hang.
    """
    dist = torch.distributed
    store = dist.distributed_c10d._get_default_store()
    nth = store.add(f"padwise/{name}/count of rank {dist.get_rank()}", 1)

    def is_same(what: str, mine: int) -> bool:
        first = store.compare_set(f"padwise/{name}/{nth}/{what}", "", str(mine))
        return first.decode() == str(mine)

    return is_same


def different_seeds(owner: str) -> ValueError:
    return ValueError(
        f"the ranks gave {owner} different seeds, so they would repeat some samples "
        "and lose others. Give all the same seed: each still gets batches of its own. "
        "They are paired in their order of use, so use none on one rank alone."
    )


def even_out(edges: np.ndarray, ranks: int) -> np.ndarray:
    """Split the fullest batch in two, until every rank can have as many batches."""
    sizes, samples = np.diff(edges), int(edges[-1])
    missing = -len(sizes) % ranks
    if len(sizes) + missing > samples:
        raise ValueError(
            f"{samples} samples cannot give {ranks} ranks the same number of batches. "
            f"Trim the data set to a multiple of {ranks} samples, or use fewer ranks. "
            "To predict every sample, pass num_replicas=1, and give each rank "
            "list(sampler)[rank::ranks]."
        )
    # A heap gives its smallest item first, so it holds (-size, start).
    fullest = np.argsort(-sizes, kind="stable")[:missing]
    heap = [(-int(sizes[i]), int(edges[i])) for i in fullest]
    middles = []
    for _ in range(missing):
        negative_size, start = heapq.heappop(heap)
        end = start - negative_size
        middle = (start + end) // 2
        heapq.heappush(heap, (start - middle, start))
        heapq.heappush(heap, (middle - end, middle))
        middles.append(middle)
    middles.sort()
    return np.insert(edges, np.searchsorted(edges, middles), middles)
