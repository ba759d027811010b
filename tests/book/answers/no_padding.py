import torch

from answers import Answers

first_tokens = Answers("first_tokens")
score_samples = Answers("score_samples")


@first_tokens.right
def uses_offsets(hidden, lengths):
    return hidden[torch.tensor([0, *lengths[:-1]]).cumsum(0)]


@first_tokens.right
def uses_positions(hidden, lengths):
    return hidden[torch.cat([torch.arange(n) for n in lengths]) == 0]


@first_tokens.right
def adds_up_the_lengths(hidden, lengths):
    return torch.stack([hidden[sum(lengths[:i])] for i in range(len(lengths))])


def pieces(log_probs, ids, lengths):
    return zip(log_probs.split(lengths), ids.split(lengths), strict=True)


@score_samples.right
def cuts_and_then_shifts(log_probs, ids, lengths):
    parts = pieces(log_probs, ids, lengths)
    return torch.stack([p[:-1].gather(1, own[1:, None]).sum() for p, own in parts])


@score_samples.right
def loops(log_probs, ids, lengths):
    totals, start = [], 0
    for length in lengths:
        places = range(start + 1, start + length)
        totals.append(sum(float(log_probs[i - 1, ids[i]]) for i in places))
        start += length
    return torch.tensor(totals)


@score_samples.right
def hides_the_first_tokens(log_probs, ids, lengths):
    positions = torch.cat([torch.arange(n) for n in lengths])
    chosen = log_probs[torch.arange(len(ids)) - 1, ids] * (positions > 0)
    return torch.stack([part.sum() for part in chosen.split(lengths)])
