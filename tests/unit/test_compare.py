"""The comparison with the samples alone, which every check is built on."""

import pytest
import torch
from torch import nn
from torch.nn import functional as F
from torch.nn.utils.rnn import pad_sequence

from padwise._alone.compare import CouldNotTell, compare

LENGTHS = (3, 9, 6, 4)


class Tagger(nn.Module):
    def __init__(self, both_ways=False):
        super().__init__()
        torch.manual_seed(0)
        self.embed = nn.Embedding(50, 16)
        self.rnn = nn.LSTM(16, 8, batch_first=True, bidirectional=both_ways)
        self.out = nn.Linear(16 if both_ways else 8, 5)

    def forward(self, ids):
        return self.out(F.dropout(self.rnn(self.embed(ids))[0], 0.5))


def compared(model, loss, pad_label=-100):
    samples = [(torch.randint(1, 50, (n,)), torch.randint(5, (n,))) for n in LENGTHS]

    def collate(some):
        ids, tags = zip(*some, strict=True)
        return pad_sequence(ids, True), pad_sequence(tags, True, pad_label)

    def loss_of(batch):
        return loss(model(batch[0]).mT, batch[1])

    return compare(model, loss_of, collate(samples), [collate([x]) for x in samples])


def test_the_weights_of_a_right_loss_are_the_shares_of_the_tokens():
    result = compared(Tagger(), F.cross_entropy)
    shares = [n / sum(LENGTHS) for n in LENGTHS]
    assert result.agrees and result.layer is None
    assert result.weights.tolist() == [pytest.approx(shares, abs=1e-4)]
    assert result.unexplained_by(shares) < 1e-5 < result.unexplained_by([0.25] * 4)


def test_a_leak_is_found_in_its_layer_or_in_the_loss():
    in_model = compared(Tagger(both_ways=True), F.cross_entropy)
    assert in_model.differs and str(in_model.layer) == "in the layer 'rnn'"
    in_loss = compared(Tagger(), F.cross_entropy, pad_label=0)
    assert in_loss.differs and in_loss.layer is None


def test_each_term_of_a_loss_has_its_own_weights():
    def both(scores, tags):
        first = F.cross_entropy(scores[..., 0], tags[:, 0])
        return F.cross_entropy(scores, tags) + 0.5 * first

    result = compared(Tagger(), both)
    assert result.agrees
    assert result.weights[1].tolist() == pytest.approx([0.25] * 4, abs=1e-4)


def test_half_precision_proves_nothing_and_shows_a_large_leak():
    right = compared(Tagger().bfloat16(), F.cross_entropy)
    assert not right.agrees and not right.differs
    assert compared(Tagger().bfloat16(), F.cross_entropy, pad_label=0).differs


@pytest.mark.parametrize(
    ("loss", "reason"),
    [
        (lambda x, y: F.cross_entropy(x + torch.randn_like(x), y), "each time"),
        (lambda x, y: F.cross_entropy(x, y).item(), "the loss is a float"),
        (lambda x, y: F.cross_entropy(x, y).detach(), "no gradient"),
        (lambda x, y: x.sum() * 0, "too few"),
        (lambda x, y: x.sum() * torch.nan, "NaN"),
    ],
)
def test_it_says_when_it_cannot_tell(loss, reason):
    with pytest.raises(CouldNotTell, match=reason):
        compared(Tagger(), loss)


def test_a_frozen_model_is_compared_and_stays_frozen():
    model = Tagger(both_ways=True).requires_grad_(False)
    assert compared(model, F.cross_entropy).differs
    assert model.training and not any(w.requires_grad for w in model.parameters())
