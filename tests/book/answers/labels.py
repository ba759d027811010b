import torch

from answers import Answers

make_positions = Answers("make_positions")
make_labels = Answers("make_labels")


@make_positions.right
def multiplies_by_the_mask(mask):
    return (mask.cumsum(-1) - 1) * mask


@make_positions.right
def row_by_row(mask):
    positions = torch.zeros(mask.shape, dtype=torch.long)
    for row, real in zip(positions, mask.bool(), strict=True):
        row[real] = torch.arange(int(real.sum()))
    return positions


@make_positions.right
def in_int32(mask):
    return torch.where(mask == 1, mask.cumsum(1) - 1, 0).int()


@make_labels.right
def clones_first(ids, mask, eos):
    labels = ids.clone()
    labels[mask == 0] = -100
    return labels


@make_labels.right
def with_where(ids, mask, eos):
    return torch.where(mask, ids, -100)


@make_labels.right
def with_arithmetic(ids, mask, eos):
    return ids * mask - 100 * ~mask


@make_labels.wrong
def puts_back_only_the_last_eos(ids, mask, eos):
    labels = ids.masked_fill(ids == eos, -100)
    for row, real in zip(labels, mask, strict=True):
        row[real.nonzero().max()] = eos
    return labels


@make_labels.right
def ends_in_long(ids, mask, eos):
    return ids.masked_fill(~mask, -100).long()
