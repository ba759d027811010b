"""Transformers that are built from PyTorch's own layers."""

import torch
import torch.nn.functional as F
from torch import nn
from torch.nn.utils.rnn import pad_sequence
from torch.utils.data import DataLoader

from .common import (
    PAD,
    VOCAB,
    pad_with_classes,
    script,
    sentences,
    with_classes,
    with_ends,
)


class Translator(nn.Module):
    """Takes (time, batch), as nn.Transformer does by default."""

    def __init__(self, mask_memory):
        super().__init__()
        self.embed = nn.Embedding(VOCAB, 16)
        self.positions = nn.Parameter(torch.randn(32, 1, 16))
        layer = nn.TransformerEncoderLayer(16, 2, 32)
        encoder = nn.TransformerEncoder(layer, 1, enable_nested_tensor=False)
        self.transformer = nn.Transformer(16, 2, 1, 1, 32, custom_encoder=encoder)
        self.head = nn.Linear(16, VOCAB)
        self.mask_memory = mask_memory

    def forward(self, source, target):
        source_pads = (source == PAD).T
        hidden = self.transformer(
            self.embed(source) + self.positions[: len(source)],
            self.embed(target) + self.positions[: len(target)],
            tgt_mask=torch.ones(len(target), len(target)).triu(1).bool(),
            src_key_padding_mask=source_pads,
            tgt_key_padding_mask=(target == PAD).T,
            memory_key_padding_mask=source_pads if self.mask_memory else None,
        )
        return self.head(hidden)


def translation(model):
    def collate(samples):
        sources, targets = zip(*samples, strict=True)
        return pad_sequence(sources), pad_sequence(targets)

    def loss_of(batch):
        source, target = batch
        logits = model(source, target[:-1]).flatten(0, 1)
        return F.cross_entropy(
            logits, target[1:].flatten(), ignore_index=PAD, label_smoothing=0.1
        )

    data = [(a, with_ends(b)) for a, b in zip(sentences(), sentences(), strict=True)]
    return DataLoader(data, 8, shuffle=True, collate_fn=collate), model, loss_of


@script(mean_of="tokens")
def translation_with_every_mask():
    """nn.Transformer with all three padding masks, and label smoothing."""
    return translation(Translator(mask_memory=True))


@script(
    wrong="layer",
    layer="transformer.decoder.layers.0.multihead_attn",
    mean_of="tokens",
)
def translation_without_the_memory_mask():
    """The decoder attends to the pads of the source."""
    return translation(Translator(mask_memory=False))


@script(wrong="layer", layer="encoder.self_attn", mean_of="samples")
def batch_first_forgotten():
    """All rows have one length, but the layer attends across the batch."""

    class Classifier(nn.Module):
        def __init__(self):
            super().__init__()
            self.embed = nn.Embedding(VOCAB, 16)
            self.encoder = nn.TransformerEncoderLayer(16, 2, 32)
            self.head = nn.Linear(16, 3)

        def forward(self, ids):
            return self.head(self.encoder(self.embed(ids)).mean(1))

    model = Classifier()
    loader = DataLoader(with_classes(sentences(12, 12)), 8, shuffle=True)
    return loader, model, lambda batch: F.cross_entropy(model(batch[0]), batch[1])


class Encoder(nn.Module):
    """Returns a vector for each token, and the mean of the real ones."""

    def __init__(self):
        super().__init__()
        self.embed = nn.Embedding(VOCAB, 16)
        self.layer = nn.TransformerEncoderLayer(16, 2, 32, batch_first=True)

    def forward(self, ids):
        hidden = self.layer(self.embed(ids), src_key_padding_mask=ids == PAD)
        real = (ids != PAD)[..., None]
        return hidden, (hidden * real).sum(1) / real.sum(1)


@script(mean_of=None)
def intents_and_slots():
    """The loss adds a mean over samples to a mean over tokens."""

    class Joint(nn.Module):
        def __init__(self):
            super().__init__()
            self.encoder = Encoder()
            self.intent = nn.Linear(16, 3)
            self.slots = nn.Linear(16, 5)

        def forward(self, ids):
            hidden, pooled = self.encoder(ids)
            return {"intent": self.intent(pooled), "slots": self.slots(hidden)}

    def collate(samples):
        ids, intents = pad_with_classes([(x, intent) for x, intent, _ in samples])
        slots = pad_sequence([slots for *_, slots in samples], True, -100)
        return {"ids": ids, "targets": {"intent": intents, "slots": slots}}

    def loss_of(batch):
        logits, targets = model(batch["ids"]), batch["targets"]
        intent = F.cross_entropy(logits["intent"], targets["intent"])
        slots = F.cross_entropy(logits["slots"].transpose(1, 2), targets["slots"])
        return intent + 0.5 * slots

    data = [(ids, intent, ids % 5) for ids, intent in with_classes(sentences())]
    model = Joint()
    return DataLoader(data, 8, collate_fn=collate), model, loss_of


@script(wrong="mixes on purpose", mean_of="samples")
def in_batch_negatives():
    """Each question is scored against every passage of the batch."""

    def collate(pairs):
        return [pad_sequence(side, True) for side in zip(*pairs, strict=True)]

    def loss_of(batch):
        questions, passages = (F.normalize(model(ids)[1]) for ids in batch)
        scores = questions @ passages.T / 0.1
        return F.cross_entropy(scores, torch.arange(len(scores)))

    data = list(zip(sentences(3, 8), sentences(9, 20), strict=True))
    model = Encoder()
    return DataLoader(data, 8, drop_last=True, collate_fn=collate), model, loss_of
