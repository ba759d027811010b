import numpy as np
import torch

from answers import Answers

masked_max = Answers("masked_max")
attend = Answers("attend")


@masked_max.right
def row_by_row(values, mask):
    return torch.stack([v[m].max() for v, m in zip(values, mask, strict=True)])


@masked_max.right
def fills_with_the_minimum(values, mask):
    return torch.where(mask, values, values.min()).max(dim=-1).values


@masked_max.right
def fills_with_the_lowest_float(values, mask):
    values = values.clone()
    values[~mask] = torch.finfo(values.dtype).min
    return values.max(1)[0]


@masked_max.right
def adds_the_log_of_the_mask(values, mask):
    return (values + mask.float().log()).amax(1)


@masked_max.noted("fixed number")
def adds_a_huge_negative(values, mask):
    return (values - 1e9 * ~mask).amax(1)


@masked_max.right
def shifts_above_zero(values, mask):
    low = values.min() - 1
    return ((values - low) * mask).amax(1) + low


@masked_max.right
def gives_a_list(values, mask):
    return [max(v[m].tolist()) for v, m in zip(values, mask, strict=True)]


@attend.noted("fixed number")
def adds_a_big_negative(scores, mask):
    return torch.softmax(scores + (1 - mask.float()) * -1e9, -1)


@attend.wrong
def normalises_again(scores, mask):
    w = scores.softmax(1) * mask
    return w / w.sum(1, keepdim=True)


@attend.right
def one_row_at_a_time(scores, mask):
    weights = torch.zeros_like(scores)
    for i in range(len(scores)):
        weights[i, mask[i]] = scores[i, mask[i]].softmax(0)
    return weights


@attend.wrong
def masks_before_and_after(scores, mask):
    w = (scores * mask).softmax(1) * mask
    return w / (w.sum(1, keepdim=True) + 1e-13)


@attend.wrong
def fills_with_minus_10(scores, mask):
    return scores.masked_fill(~mask, -10).softmax(1)


@attend.wrong
def fills_with_minus_a_million(scores, mask):
    return scores.masked_fill(~mask, -1e6).softmax(1)


@attend.right
def fills_with_the_lowest_score(scores, mask):
    return scores.masked_fill(~mask, torch.finfo(scores.dtype).min).softmax(1)


@attend.right
def with_numpy(scores, mask):
    scores = np.where(mask, scores, -np.inf)
    w = np.exp(scores - scores.max(1, keepdims=True))
    return w / w.sum(1, keepdims=True)


@attend.right
def gives_nested_lists(scores, mask):
    return [list(row) for row in one_row_at_a_time(scores, mask)]
