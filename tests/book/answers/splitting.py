import numpy as np
import torch

from answers import Answers

split_cells = Answers("split_cells")
part_weights = Answers("part_weights")


def cut(lengths, cuts):
    return np.split(np.array(lengths), cuts)


def cells(parts):
    return sum(len(part) * part.max() for part in parts)


@split_cells.right
def with_numpy(lengths, cuts):
    return cells(cut(sorted(lengths)[::-1], cuts))


@split_cells.right
def row_by_row(lengths, cuts):
    total = 0
    for row, length in enumerate(sorted(lengths, reverse=True)):
        if row == 0 or row in cuts:
            width = length
        total += width
    return total


@split_cells.right
def from_starts_and_ends(lengths, cuts):
    ordered = sorted(lengths, key=lambda n: -n)
    spans = zip([0, *cuts], [*cuts, len(lengths)], strict=True)
    return sum((end - start) * ordered[start] for start, end in spans)


def shares(counts):
    return [count / sum(counts) for count in counts]


@part_weights.right
def keeps_tensors(parts):
    return shares([labels[:, 1:].ne(-100).sum() for labels in parts])


@part_weights.right
def as_one_tensor(parts):
    counts = torch.stack([(labels[..., 1:] >= 0).sum() for labels in parts])
    return counts / counts.sum()


@part_weights.right
def with_lists(parts):
    rows = [labels.tolist() for labels in parts]
    return shares([sum(x != -100 for row in part for x in row[1:]) for part in rows])
