import numpy as np
import torch

from answers import Answers

make_offsets = Answers("make_offsets")
block_mask = Answers("block_mask")


@make_offsets.right
def keeps_a_total(lengths):
    offsets = [0]
    for n in lengths:
        offsets.append(offsets[-1] + n)
    return offsets


@make_offsets.right
def with_numpy(lengths):
    return [0, *np.cumsum(lengths)]


@make_offsets.right
def with_a_tensor(lengths):
    return torch.tensor([0, *lengths]).cumsum(0)


@make_offsets.wrong
def float_offsets(lengths):
    return torch.cat([torch.zeros(1), torch.tensor(lengths).cumsum(0)]).tolist()


def same_sample(lengths):
    sample = torch.arange(len(lengths)).repeat_interleave(torch.tensor(lengths))
    return sample[:, None] == sample


@block_mask.right
def compares_sample_numbers(lengths):
    return same_sample(lengths).tril()


@block_mask.right
def clears_earlier_samples(lengths):
    mask = torch.ones(sum(lengths), sum(lengths), dtype=torch.bool).tril()
    end = 0
    for n in lengths:
        end += n
        mask[end:, :end] = False
    return mask


@block_mask.noted("integers")
def of_integers(lengths):
    return same_sample(lengths).tril().long()


@block_mask.right
def as_an_array(lengths):
    sample = np.repeat(range(len(lengths)), lengths)
    return np.tril(sample[:, None] == sample)


@block_mask.right
def as_nested_lists(lengths):
    sample = [i for i, n in enumerate(lengths) for _ in range(n)]
    places = range(len(sample))
    return [[j <= i and sample[i] == sample[j] for j in places] for i in places]
