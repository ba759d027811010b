import torch
from torch.nn import functional as F
from torch.nn.utils.rnn import pad_sequence

from answers import Answers
from padwise import pad

pad_left = Answers("pad_left")
row_means = Answers("row_means")
collate_with_mask = Answers("collate_with_mask")


def left(sequences):
    return pad_sequence(sequences, batch_first=True, padding_side="left")


def ones(sequences):
    return [torch.ones(len(x), dtype=torch.bool) for x in sequences]


@pad_left.right
def flips_twice(sequences):
    values = pad_sequence([x.flip(0) for x in sequences], batch_first=True)
    return values.flip(1), pad_sequence(ones(sequences), batch_first=True).flip(1)


@pad_left.right
def mask_of_integers(sequences):
    width = max(map(len, sequences))
    values = [F.pad(x, (width - len(x), 0)) for x in sequences]
    mask = [[0] * (width - len(x)) + [1] * len(x) for x in sequences]
    return torch.stack(values), torch.tensor(mask)


@pad_left.right
def mask_like_the_values(sequences):
    return [left(sequences), left([torch.ones_like(x) for x in sequences])]


@pad_left.right
def calls_the_library(sequences):
    padded = pad(sequences, side="left")
    return padded.values, padded.mask


@row_means.right
def row_by_row(values, mask):
    rows = [v[m].float() for v, m in zip(values, mask, strict=True)]
    return torch.tensor([row.mean() if len(row) else 0.0 for row in rows])


@row_means.right
def in_float64(values, mask):
    return (values.double().where(mask, 0).sum(1) / mask.sum(1)).nan_to_num()


@row_means.right
def with_an_epsilon(values, mask):
    return (values * mask).sum(-1) / (mask.sum(-1) + 1e-8)


@row_means.right
def with_nanmean(values, mask):
    return values.float().masked_fill(~mask, torch.nan).nanmean(1).nan_to_num(0)


@row_means.wrong
def in_half_precision(values, mask):
    return (values.half() * mask).sum(1) / mask.sum(1).clamp(min=1)


def positions_and_lengths(sequences):
    lengths = torch.tensor([len(x) for x in sequences])
    return torch.arange(int(lengths.max())), lengths[:, None]


@collate_with_mask.right
def pads_with_minus_one(sequences):
    ids = pad_sequence(sequences, batch_first=True, padding_value=-1)
    return {"ids": ids, "mask": ids != -1}


@collate_with_mask.right
def fills_two_long_tensors(sequences):
    ids = torch.zeros(len(sequences), max(map(len, sequences)), dtype=torch.long)
    mask = torch.zeros_like(ids)
    for i, x in enumerate(sequences):
        ids[i, : len(x)] = x
        mask[i, : len(x)] = 1
    return {"mask": mask, "ids": ids}


@collate_with_mask.right
def pads_first_and_adds_the_lengths(sequences):
    lengths = [len(x) for x in sequences]
    return dict(ids=left(sequences), mask=left(ones(sequences)), lengths=lengths)


@collate_with_mask.wrong
def short_integers(sequences):
    positions, lengths = positions_and_lengths(sequences)
    return {"ids": pad_sequence(sequences, True).short(), "mask": positions < lengths}


@collate_with_mask.wrong
def pads_with_one(sequences):
    ids = pad_sequence(sequences, True, 1)
    return {"ids": ids, "mask": ids != 1}


@collate_with_mask.wrong
def pads_on_the_left_with_999(sequences):
    ids = pad_sequence(sequences, True, 999, padding_side="left")
    return {"ids": ids, "mask": (ids != 999).long()}


@collate_with_mask.right
def pads_with_one_and_counts(sequences):
    positions, lengths = positions_and_lengths(sequences)
    return {"ids": pad_sequence(sequences, True, 1), "mask": positions < lengths}


@collate_with_mask.right
def pads_with_an_unused_id(sequences):
    unused = int(torch.cat(sequences).max()) + 1
    ids = pad_sequence(sequences, True, unused)
    return {"ids": ids, "mask": ids != unused}


@pad_left.wrong
def through_lists(sequences):
    return torch.tensor(left(sequences).tolist()), left(ones(sequences))


@pad_left.wrong
def marks_the_pads_with_minus_one(sequences):
    values = pad_sequence(sequences, True, -1, padding_side="left")
    return values.masked_fill(values == -1, 0), values != -1


@pad_left.noted("int32 to int64")
def joins_integer_zeros(sequences):
    width = max(map(len, sequences))
    rows = [torch.cat([torch.zeros(width - len(x)).long(), x]) for x in sequences]
    return torch.stack(rows), left(ones(sequences))
