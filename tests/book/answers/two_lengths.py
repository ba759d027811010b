import torch
from torch.nn.functional import mse_loss, pad

from answers import Answers

decoder_inputs = Answers("decoder_inputs")
masked_mse = Answers("masked_mse")


@decoder_inputs.right
def rolls(labels, start, pad_id):
    ids = labels.roll(1, dims=1)
    ids[:, 0] = start
    ids[ids == -100] = pad_id
    return ids


@decoder_inputs.right
def replaces_first(labels, start, pad_id):
    ids = torch.where(labels == -100, pad_id, labels)
    return pad(ids, (1, 0), value=start)[:, :-1]


@decoder_inputs.wrong
def with_lists(labels, start, pad_id):
    rows = [[start, *row[:-1]] for row in labels.tolist()]
    return torch.tensor([[pad_id if i == -100 else i for i in row] for row in rows])


@masked_mse.right
def selects_first(predicted, targets, mask):
    return mse_loss(predicted[mask], targets[mask])


@masked_mse.right
def counts_the_features(predicted, targets, mask):
    errors = (predicted - targets) ** 2 * mask[..., None]
    return errors.sum() / (mask.sum() * targets.shape[2])


@masked_mse.right
def averages_the_features_first(predicted, targets, mask):
    per_step = mse_loss(predicted, targets, reduction="none").mean(dim=2)
    return (per_step * mask).sum() / mask.sum()


@decoder_inputs.right
def joins_a_new_column(labels, start, pad_id):
    ids = torch.cat([labels.new_full((len(labels), 1), start), labels[:, :-1]], 1)
    return ids.where(ids >= 0, pad_id)
