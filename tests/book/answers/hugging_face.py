import math

import numpy as np
import torch

from answers import Answers
from padwise import pad

count_cells = Answers("count_cells")
pad_tags = Answers("pad_tags")


def chunks(items, size):
    return [items[start : start + size] for start in range(0, len(items), size)]


def round_up(n, multiple):
    return math.ceil(n / multiple) * multiple


@count_cells.right
def counts_upwards(lengths, batch_size, multiple):
    total = 0
    while lengths:
        batch, lengths = lengths[:batch_size], lengths[batch_size:]
        width = max(batch)
        while width % multiple:
            width += 1
        total += width * len(batch)
    return total


@count_cells.right
def with_numpy(lengths, batch_size, multiple):
    batches = chunks(lengths, batch_size)
    return sum(len(b) * np.ceil(max(b) / multiple) * multiple for b in batches)


@count_cells.right
def with_tensors(lengths, batch_size, multiple):
    batches = torch.tensor(lengths).split(batch_size)
    return sum(len(b) * (b.max() + -b.max() % multiple) for b in batches)


@count_cells.wrong
def sorts_first(lengths, batch_size, multiple):
    batches = chunks(sorted(lengths), batch_size)
    return sum(len(b) * round_up(max(b), multiple) for b in batches)


@pad_tags.right
def fills_a_tensor(tags, width, side):
    labels = torch.full((len(tags), width), -100)
    for i, row in enumerate(tags):
        start = width - len(row) if side == "left" else 0
        labels[i, start : start + len(row)] = torch.tensor(row)
    return labels


@pad_tags.right
def calls_the_library(tags, width, side):
    return pad(tags, value=-100, length=width, side=side).values


@pad_tags.right
def inserts_one_at_a_time(tags, width, side):
    rows = [list(row) for row in tags]
    for row in rows:
        while len(row) < width:
            row.insert(0 if side == "left" else len(row), -100)
    return torch.LongTensor(rows)
