import torch

from answers import Answers

label_turns = Answers("label_turns")
eval_loss = Answers("eval_loss")


@label_turns.right
def from_a_mask(turns, end):
    tokens, mask = [], []
    for role, ids in turns:
        tokens += [1, *ids, end]
        mask += [False] + [role == "assistant"] * (len(ids) + 1)
    return [i if keep else -100 for i, keep in zip(tokens, mask, strict=True)]


@label_turns.right
def token_by_token(turns, end):
    labels = []
    for role, ids in turns:
        labels.append(-100)
        labels.extend(i if role == "assistant" else -100 for i in [*ids, end])
    return labels


@label_turns.right
def fills_in_the_answers(turns, end):
    labels, start = [-100] * sum(len(ids) + 2 for _, ids in turns), 0
    for role, ids in turns:
        if role == "assistant":
            labels[start + 1 : start + len(ids) + 2] = ids + [end]
        start += len(ids) + 2
    return labels


@label_turns.wrong
def skips_an_empty_answer(turns, end):
    return token_by_token([(role if ids else "user", ids) for role, ids in turns], end)


@label_turns.wrong
def takes_every_second_turn(turns, end):
    first = 2 if turns[0][0] == "system" else 1
    roles = ["user"] * first + ["assistant", "user"] * len(turns)
    return token_by_token([(roles[i], ids) for i, (_, ids) in enumerate(turns)], end)


def real_losses(losses, labels):
    return [x[y != -100] for x, y in zip(losses, labels, strict=True)]


@eval_loss.right
def joins_the_real_losses(losses, labels):
    return torch.cat(real_losses(losses, labels)).mean().item()


@eval_loss.right
def weights_the_means(losses, labels):
    real = [x for x in real_losses(losses, labels) if len(x)]
    return float(sum(x.mean() * len(x) for x in real) / sum(map(len, real)))


@eval_loss.right
def keeps_two_totals(losses, labels):
    total = count = 0
    for x, y in zip(losses, labels, strict=True):
        total += x.sum().item()
        count += y.ne(-100).sum().item()
    return total / count


@eval_loss.wrong
def weights_the_mean_of_nothing(losses, labels):
    real = real_losses(losses, labels)
    return float(sum(x.mean() * len(x) for x in real) / sum(map(len, real)))
