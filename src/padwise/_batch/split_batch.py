"""Cut one batch into parts of similar length. It sees only lengths, and pads none."""

from typing import Any

import numpy as np

from padwise._arguments import read_count, read_optional_count
from padwise._batch.lengths import read_length_table


def split_batch(
    lengths: Any, *, max_tokens: int | None = None, part_cost: int = 200
) -> list[list[int]]:
    """Cut one batch into a few parts that need little padding.

    Args:
        lengths: One integer per sample of the batch, after any truncation. For samples
            with several padded fields, such as a source and a target, give one row of
            lengths per sample. A part's width is then the sum of its fields' widths.
        max_tokens: A budget that no part's rows × width exceeds.
        part_cost: The time that one more forward and backward pass costs, counted in
            cells. The default suits a small model on a CPU. A GPU runs thousands of
            cells in the time that it takes to start a pass, so it needs a higher cost,
            which gives fewer parts.

    Returns:
        The parts, each a list of positions in the batch, longest samples first. Every
        position is in exactly one part. Of all ways to cut the sorted batch, this has
        the smallest sum of cells and part costs.

    >>> from padwise import split_batch
    >>> lengths = [20, 500, 30, 480, 25]
    >>> for part in split_batch(lengths):
    ...     print(part, [lengths[i] for i in part])
    [1, 3] [500, 480]
    [2, 4, 0] [30, 25, 20]

    Pad each part by itself, run it, and add up the gradients before you step. Weight
    each part's mean loss by its share of the batch's samples, or of its labelled tokens
    for a loss per token. The step is then that of the whole batch, so any sampler works
    with it. Chapter 13 has the loop.

    That does not hold where the samples of a batch affect each other, as with batch
    norm or in-batch negatives.
    """
    max_tokens = read_optional_count("max_tokens", max_tokens)
    part_cost = read_count("part_cost", part_cost, least=0)
    table = read_length_table(lengths, max_tokens, "max_tokens")
    order = np.argsort(-table.sum(axis=1), kind="stable")
    starts = _best_starts(table[order], max_tokens, part_cost)

    parts, end = [], len(order)
    while end > 0:
        parts.append(order[starts[end] : end].tolist())
        end = starts[end]
    return parts[::-1]


def _best_starts(
    table: np.ndarray, max_tokens: int | None, part_cost: int
) -> list[int]:
    """For each `end`, where the last part starts in the best split of `table[:end]`.

    That split is one last part, after the best split of the samples before it.
    """
    best_costs, starts = np.zeros(len(table) + 1), [0]
    widths = np.zeros(table.shape)  # row `start` is for the part `table[start:end]`
    for end in range(1, len(table) + 1):
        widths[:end] = np.maximum(widths[:end], table[end - 1])
        rows = end - np.arange(end)
        cells = rows * widths[:end].sum(axis=1)
        costs = best_costs[:end] + cells + part_cost
        if max_tokens is not None:
            costs[cells > max_tokens] = np.inf
        starts.append(int(costs.argmin()))
        best_costs[end] = costs.min()
    return starts
