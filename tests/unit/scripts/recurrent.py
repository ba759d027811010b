"""Recurrent networks and bags of words, in plain PyTorch."""

import random
from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import nn
from torch.nn.utils.rnn import pack_padded_sequence, pad_sequence
from torch.utils.data import DataLoader, Dataset, IterableDataset

from .common import (
    PAD,
    VOCAB,
    length_mask,
    lengths,
    pad_with_classes,
    script,
    sentences,
    with_classes,
    with_ends,
)


class Stepwise(nn.Module):
    """An LSTM with one prediction for each token."""

    def __init__(self, classes, **options):
        super().__init__()
        self.embed = nn.Embedding(VOCAB, 12, padding_idx=PAD)
        self.lstm = nn.LSTM(12, 16, **options)
        self.head = nn.Linear(32 if self.lstm.bidirectional else 16, classes)

    def forward(self, ids):
        states, _ = self.lstm(self.embed(ids))
        return self.head(states)


class Forecaster(nn.Module):
    def __init__(self):
        super().__init__()
        self.gru = nn.GRU(4, 16, batch_first=True)
        self.head = nn.Linear(16, 1)

    def forward(self, readings):
        return self.head(self.gru(readings)[0]).squeeze(-1)


@script(mean_of="samples")
def packed_lstm_sorted_by_length():
    """The collator sorts by length, and a two-way LSTM reads a packed sequence."""

    def collate(samples):
        samples.sort(key=lambda sample: len(sample[0]), reverse=True)
        ids, classes = pad_with_classes(samples)
        return ids, [len(x) for x, _ in samples], classes

    class Classifier(nn.Module):
        def __init__(self):
            super().__init__()
            self.embed = nn.Embedding(VOCAB, 12)
            self.lstm = nn.LSTM(12, 16, batch_first=True, bidirectional=True)
            self.dropout = nn.Dropout(0.5)
            self.head = nn.Linear(32, 3)

        def forward(self, ids, sizes):
            packed = pack_padded_sequence(self.embed(ids), sizes, batch_first=True)
            _, (last, _) = self.lstm(packed)
            return self.head(self.dropout(torch.cat([last[0], last[1]], dim=1)))

    def loss_of(batch):
        ids, sizes, classes = batch
        return F.cross_entropy(model(ids, sizes), classes)

    data, model = with_classes(sentences()), Classifier()
    return DataLoader(data, 8, shuffle=True, collate_fn=collate), model, loss_of


@script(wrong="layer", layer="head", mean_of="samples")
def gru_reads_the_last_column():
    """The classifier takes the last step, which is a pad for most samples."""

    class Classifier(nn.Module):
        def __init__(self):
            super().__init__()
            self.embed = nn.Embedding(VOCAB, 12, padding_idx=PAD)
            self.gru = nn.GRU(12, 16, batch_first=True)
            self.head = nn.Linear(16, 3)

        def forward(self, ids):
            states, _ = self.gru(self.embed(ids))
            return self.head(states[:, -1])

    model = Classifier()
    loader = DataLoader(with_classes(sentences()), 8, collate_fn=pad_with_classes)
    return loader, model, lambda batch: F.cross_entropy(model(batch[0]), batch[1])


@script(mean_of=None)
def class_weights_and_batch_sampler():
    """Batches of like lengths, the last real step, and a loss weighted by class."""

    class Classifier(Stepwise):
        def forward(self, ids):
            last = (ids != PAD).sum(1) - 1
            return super().forward(ids)[torch.arange(len(ids)), last]

    data = with_classes(sentences(3, 30))
    order = sorted(range(len(data)), key=lambda i: len(data[i][0]))
    batches = [order[start : start + 6] for start in range(0, len(order), 6)]
    random.shuffle(batches)
    loader = DataLoader(data, batch_sampler=batches, collate_fn=pad_with_classes)
    model = Classifier(3, batch_first=True)
    criterion = nn.CrossEntropyLoss(weight=torch.tensor([0.2, 1.0, 4.0]))
    return loader, model, lambda batch: criterion(model(batch[0]), batch[1])


@script(wrong="layer", layer="lstm", mean_of="tokens")
def two_way_tagger_without_packing():
    """The backward half of the LSTM reads the pads before it reads the words."""
    data = [{"words": ids, "tags": ids % 5} for ids in sentences()]

    def collate(samples):
        return {
            "words": pad_sequence([s["words"] for s in samples], True),
            "tags": pad_sequence([s["tags"] for s in samples], True, -100),
        }

    def loss_of(batch):
        return F.cross_entropy(model(batch["words"]).transpose(1, 2), batch["tags"])

    model = Stepwise(5, batch_first=True, bidirectional=True)
    return DataLoader(data, 8, shuffle=True, collate_fn=collate), model, loss_of


@script(wrong="labels on pads", mean_of="padded cells")
def tags_padded_with_a_real_class():
    """Tags are padded with 0, the tag "O", and the loss counts them."""
    data = [(ids, ids % 5) for ids in sentences()]

    def collate(samples):
        words, tags = zip(*samples, strict=True)
        return pad_sequence(words, True), pad_sequence(tags, True)

    def loss_of(batch):
        words, tags = batch
        return F.cross_entropy(model(words).view(-1, 5), tags.view(-1))

    model = Stepwise(5, batch_first=True)
    return DataLoader(data, 8, collate_fn=collate), model, loss_of


@script(mean_of="tokens")
def time_first_language_model():
    """The batch is one (time, batch) tensor, and ignore_index=0 skips the pads."""
    data = [with_ends(ids) for ids in sentences()]
    model = Stepwise(VOCAB, num_layers=2, dropout=0.3)
    criterion = nn.CrossEntropyLoss(ignore_index=0)

    def loss_of(ids):
        return criterion(model(ids[:-1]).flatten(0, 1), ids[1:].flatten())

    return DataLoader(data, 8, shuffle=True, collate_fn=pad_sequence), model, loss_of


@script(mean_of="sum")
def stream_with_a_summed_loss():
    """A stream with no length, targets padded with -1, and a summed loss."""
    lines = [with_ends(ids) for ids in sentences()]

    class Lines(IterableDataset):
        def __iter__(self):
            for ids in lines:
                yield ids[:-1], ids[1:]

    def collate(samples):
        inputs, targets = zip(*samples, strict=True)
        return pad_sequence(inputs, True), pad_sequence(targets, True, -1)

    def loss_of(batch):
        logits = model(batch[0]).transpose(1, 2)
        return F.cross_entropy(logits, batch[1], ignore_index=-1, reduction="sum")

    model = Stepwise(VOCAB, batch_first=True)
    return DataLoader(Lines(), 8, collate_fn=collate), model, loss_of


@script(wrong="layer", layer="mlp.0", mean_of="samples")
def mean_of_word_vectors_on_a_stream():
    """The pads' vectors are zero, but the mean still divides by the padded width."""
    reviews = with_classes(sentences())

    class Reviews(IterableDataset):
        def __iter__(self):
            return iter(reviews)

    class Classifier(nn.Module):
        def __init__(self):
            super().__init__()
            vectors = torch.randn(VOCAB, 12)
            vectors[PAD] = 0
            self.embed = nn.Embedding.from_pretrained(vectors, padding_idx=PAD)
            self.mlp = nn.Sequential(nn.Linear(12, 16), nn.ReLU(), nn.Linear(16, 3))

        def forward(self, ids):
            return self.mlp(self.embed(ids).mean(1))

    model = Classifier()
    loader = DataLoader(Reviews(), 8, collate_fn=pad_with_classes)
    return loader, model, lambda batch: F.cross_entropy(model(batch[0]), batch[1])


@script(mean_of="samples")
def embedding_bag_with_offsets():
    """All the samples are joined in one flat tensor, with no padding."""

    def collate(samples):
        texts, classes = zip(*samples, strict=True)
        offsets = torch.tensor([0] + [len(ids) for ids in texts[:-1]]).cumsum(0)
        return torch.tensor(classes), torch.cat(texts), offsets

    def loss_of(batch):
        classes, ids, offsets = batch
        return F.cross_entropy(model["head"](model["bag"](ids, offsets)), classes)

    model = nn.ModuleDict({"bag": nn.EmbeddingBag(VOCAB, 12), "head": nn.Linear(12, 3)})
    return DataLoader(with_classes(sentences()), 8, collate_fn=collate), model, loss_of


@script(mean_of="tokens")
def masked_regression_with_dataclasses():
    """Targets are padded with NaN, and the loss selects the real steps."""

    @dataclass
    class Record:
        readings: torch.Tensor
        target: torch.Tensor

    class Records(Dataset):
        def __init__(self):
            self.series = [torch.randn(n, 5) for n in lengths()]

        def __len__(self):
            return len(self.series)

        def __getitem__(self, index):
            return Record(self.series[index][:, :4], self.series[index][:, 4])

    def collate(records):
        return Record(
            pad_sequence([r.readings for r in records], True),
            pad_sequence([r.target for r in records], True, float("nan")),
        )

    def loss_of(batch):
        real = ~batch.target.isnan()
        return F.mse_loss(model(batch.readings)[real], batch.target[real])

    model = Forecaster()
    return DataLoader(Records(), 8, shuffle=True, collate_fn=collate), model, loss_of


@script(wrong="loss", mean_of="padded cells")
def masked_regression_with_a_plain_mean():
    """The errors on pads are set to zero, but the mean still counts those cells."""
    data = [(torch.randn(n, 4), torch.randn(n)) for n in lengths()]

    def collate(samples):
        x, y = zip(*samples, strict=True)
        sizes = torch.tensor([len(steps) for steps in y])
        mask = length_mask(sizes, sizes.max()).float()
        return {"x": pad_sequence(x, True), "y": pad_sequence(y, True), "mask": mask}

    def loss_of(batch):
        return ((model(batch["x"]) - batch["y"]) ** 2 * batch["mask"]).mean()

    model = Forecaster()
    return DataLoader(data, 8, collate_fn=collate), model, loss_of
