import numpy as np

from answers import Answers

budget_batches = Answers("budget_batches")
sort_pools = Answers("sort_pools")


def greedy(lengths, fits):
    batches = []
    for n in lengths:
        if batches and fits([*batches[-1], n]):
            batches[-1].append(n)
        else:
            batches.append([n])
    return batches


@budget_batches.right
def adds_while_it_fits(lengths, max_tokens):
    return greedy(lengths, lambda batch: len(batch) * max(batch) <= max_tokens)


@budget_batches.right
def recurses(lengths, max_tokens):
    if not lengths:
        return []
    rows = max_tokens // lengths[0]
    return [lengths[:rows], *recurses(lengths[rows:], max_tokens)]


@budget_batches.right
def yields_the_batches(lengths, max_tokens):
    batch = []
    for n in lengths:
        if batch and (len(batch) + 1) * batch[0] > max_tokens:
            yield batch
            batch = []
        batch.append(n)
    yield batch


def pools(lengths, size):
    return [lengths[start : start + size] for start in range(0, len(lengths), size)]


@sort_pools.right
def sorts_by_pool_and_length(lengths, pool_size):
    return [n for _, n in sorted((i // pool_size, n) for i, n in enumerate(lengths))]


@sort_pools.right
def sums_lists(lengths, pool_size):
    return sum(map(sorted, pools(lengths, pool_size)), [])


@sort_pools.right
def with_numpy(lengths, pool_size):
    return np.concatenate([np.sort(pool) for pool in pools(lengths, pool_size)])
