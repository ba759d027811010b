"""Sound and images: convolutions, normalization and CTC."""

from collections import OrderedDict, namedtuple

import torch
import torch.nn.functional as F
from torch import nn
from torch.nn.utils.rnn import pad_sequence
from torch.utils.data import DataLoader, TensorDataset

from .common import length_mask, lengths, script, with_classes

Speech = namedtuple("Speech", "frames frame_counts letters letter_counts")


def clip_loader():
    """Batches of (batch, channels, time), with their lengths and classes."""

    def collate(samples):
        clips, classes = zip(*samples, strict=True)
        sizes = [clip.shape[-1] for clip in clips]
        padded = [F.pad(clip, (0, max(sizes) - clip.shape[-1])) for clip in clips]
        return torch.stack(padded), torch.tensor(sizes), torch.tensor(classes)

    data = with_classes(torch.randn(6, n) for n in lengths(10, 40))
    return DataLoader(data, 8, shuffle=True, collate_fn=collate)


class KeywordSpotter(nn.Module):
    """Two convolutions, and a mean over the real steps."""

    def __init__(self, norm, mask_between=True):
        super().__init__()
        self.conv1 = nn.Conv1d(6, 12, 3, padding=1)
        self.norm = norm
        self.conv2 = nn.Conv1d(12, 12, 3, padding=1)
        self.head = nn.Linear(12, 3)
        self.mask_between = mask_between

    def forward(self, clips, sizes):
        mask = length_mask(sizes, clips.shape[-1])[:, None]
        hidden = F.gelu(self.norm(self.conv1(clips)))
        if self.mask_between:
            hidden = hidden * mask
        hidden = F.gelu(self.conv2(hidden))
        return self.head((hidden * mask).sum(-1) / sizes[:, None])

    def loss(self, batch):
        clips, sizes, classes = batch
        return F.cross_entropy(self(clips, sizes), classes)


@script(mean_of="samples")
def convolutions_masked_after_each_layer():
    """The pads are set back to zero before the second convolution reads them."""
    model = KeywordSpotter(nn.Identity())
    return clip_loader(), model, model.loss


@script(wrong="layer", layer="conv2", mean_of="samples")
def convolutions_masked_only_at_the_end():
    """The first convolution fills the pads, and the second reads them."""
    model = KeywordSpotter(nn.Identity(), mask_between=False)
    return clip_loader(), model, model.loss


@script(wrong="batch norm", layer="norm", mean_of="samples")
def batch_norm_over_padded_clips():
    """In training mode, the batch's mean and variance include the pads."""
    model = KeywordSpotter(nn.BatchNorm1d(12))
    return clip_loader(), model, model.loss


@script(wrong="layer", layer="norm", mean_of="samples")
def group_norm_over_padded_clips():
    """Group norm keeps samples apart, but its mean over time includes the pads."""
    model = KeywordSpotter(nn.GroupNorm(3, 12))
    return clip_loader(), model, model.loss


def speech_loader():
    def collate(samples):
        frames, letters = zip(*samples, strict=True)
        return Speech(
            pad_sequence(frames),
            torch.tensor([len(x) for x in frames]),
            torch.cat(letters),
            torch.tensor([len(y) for y in letters]),
        )

    data = [
        (torch.randn(n, 6), torch.randint(1, 10, (n // 5,))) for n in lengths(12, 40)
    ]
    return DataLoader(data, 4, shuffle=True, collate_fn=collate)


class Recognizer(nn.Module):
    def __init__(self):
        super().__init__()
        self.gru = nn.GRU(6, 16)
        self.head = nn.Linear(16, 10)

    def forward(self, frames):
        return self.head(self.gru(frames)[0]).log_softmax(-1)


@script(mean_of="samples")
def ctc_with_true_lengths():
    """Time-first frames, targets joined end to end, and CTC told both lengths."""
    model = Recognizer()

    def loss_of(batch):
        scores = model(batch.frames)
        return F.ctc_loss(
            scores, batch.letters, batch.frame_counts, batch.letter_counts
        )

    return speech_loader(), model, loss_of


@script(wrong="loss", mean_of="samples")
def ctc_with_the_padded_length():
    """CTC is told that every clip is as long as the batch."""
    model = Recognizer()

    def loss_of(batch):
        scores = model(batch.frames)
        widths = torch.full((scores.shape[1],), len(scores))
        return F.ctc_loss(scores, batch.letters, widths, batch.letter_counts)

    return speech_loader(), model, loss_of


def pictures():
    sizes = zip(lengths(8, 16), lengths(8, 16), strict=True)
    return [torch.rand(3, height, width) for height, width in sizes]


def pad_pictures(images, value=0):
    height = max(image.shape[-2] for image in images)
    width = max(image.shape[-1] for image in images)
    padded = [
        F.pad(x, (0, width - x.shape[-1], 0, height - x.shape[-2]), value=value)
        for x in images
    ]
    return torch.stack(padded)


@script(wrong="layer", layer="pool", mean_of="samples")
def padded_images_with_global_pooling():
    """Images of different sizes are padded, and the average includes the border."""

    def collate(samples):
        images, classes = zip(*samples, strict=True)
        return pad_pictures(images), torch.tensor(classes)

    model = nn.Sequential(
        OrderedDict(
            conv=nn.Conv2d(3, 8, 3, padding=1),
            relu=nn.ReLU(inplace=True),
            pool=nn.AdaptiveAvgPool2d(1),
            flatten=nn.Flatten(),
            head=nn.Linear(8, 3),
        )
    )
    loader = DataLoader(with_classes(pictures()), 4, collate_fn=collate)
    return loader, model, lambda batch: F.cross_entropy(model(batch[0]), batch[1])


@script(mean_of="tokens")
def segmentation_of_padded_images():
    """Only the first convolution is wide, and the border's class 255 is ignored."""
    data = [{"image": image, "mask": image.argmax(0)} for image in pictures()]

    def collate(samples):
        return {
            "image": pad_pictures([s["image"] for s in samples]),
            "mask": pad_pictures([s["mask"] for s in samples], 255),
        }

    def loss_of(batch):
        return F.cross_entropy(model(batch["image"]), batch["mask"], ignore_index=255)

    model = nn.Sequential(
        nn.Conv2d(3, 8, 3, padding=1), nn.ReLU(), nn.Dropout2d(0.2), nn.Conv2d(8, 3, 1)
    )
    return DataLoader(data, 4, shuffle=True, collate_fn=collate), model, loss_of


@script(mean_of="samples")
def frozen_backbone_with_batch_norm():
    """Images of one size, and a batch norm that is frozen in evaluation mode."""

    class Classifier(nn.Module):
        def __init__(self):
            super().__init__()
            self.backbone = nn.Sequential(
                nn.Conv2d(3, 8, 3), nn.BatchNorm2d(8), nn.ReLU()
            ).requires_grad_(False)
            self.head = nn.Linear(8, 1)

        def train(self, mode=True):
            super().train(mode)
            self.backbone.eval()
            return self

        def forward(self, images):
            with torch.no_grad():
                features = self.backbone(images).mean((2, 3))
            return self.head(features).squeeze(1)

    def loss_of(batch):
        return F.binary_cross_entropy_with_logits(model(batch[0]), batch[1])

    data = TensorDataset(torch.rand(48, 3, 12, 12), torch.randint(2, (48,)).float())
    model = Classifier().train()
    return DataLoader(data, 8, shuffle=True), model, loss_of
