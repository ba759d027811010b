"""`check_batches` on whole scripts whose truth is known, and on what it must not do."""

import copy
import random
import re

import datasets
import pytest
import torch
import transformers as hf
from scripts import SCRIPTS
from torch import nn
from torch.nn import functional as F
from torch.nn.utils.rnn import pad_sequence
from torch.utils.data import DataLoader
from trainer_tasks import build, gpt2

from padwise import (
    BucketStream,
    PackCollator,
    PadCollator,
    check_batches,
    explain,
    masked_mean,
)

SAYS = {
    "layer": "changes a sample's result",
    "loss": "[Tt]he loss (is a mean over|counts pads)",
    "labels on pads": "are on pads|the loss counts pads",
    "no label": "have no label",
    "end token": "cannot learn to stop",
    "batch norm": "batch norm in training mode",
    "mixes on purpose": "the loss mixes the samples.*in-batch negatives",
}
MEANS = {
    "samples": "a mean over samples",
    "tokens": "a mean over real tokens",
    "sum": "The loss is a sum",
    None: "weights of its own|a sum of terms",
}
# Its position embeddings are all among the batch's, so the leak shows in their sum.
SHOWS_LATER = {"gpt2_padded_on_the_left": "transformer.drop"}


def words(report):
    return " ".join(str(report).split())


@pytest.mark.parametrize("name", SCRIPTS)
def test_the_verdict_on_a_script_is_the_truth(name):
    script = SCRIPTS[name]
    report = check_batches(*script())
    assert report.ok == (script.wrong is None) and not report.could_not_tell, report
    assert re.search(SAYS.get(script.wrong) or MEANS[script.mean_of], words(report))
    if script.layer:
        assert repr(SHOWS_LATER.get(name, script.layer)) in words(report)
    titles = re.findall(r"padwise\.explain\('(.*)'\)", str(report))
    assert bool(titles) != report.ok
    assert [explain(title).title for title in titles] == titles


def texts(count=300):
    rng = random.Random(0)
    lengths = [40 if i % 20 == 0 else rng.randint(3, 12) for i in range(count)]
    return [[rng.randint(3, 60) for _ in range(n)] + [2] for n in lengths]


def test_an_inherited_script_from_its_batches_alone():
    def encode(ids):
        ids = ids[:32]
        padded = torch.tensor(ids + [0] * (32 - len(ids)))
        return {"input_ids": padded, "attention_mask": padded > 0, "labels": padded}

    samples = list(map(encode, texts()))
    real = sum(int(sample["attention_mask"].sum()) for sample in samples) / (300 * 32)
    text = words(check_batches(DataLoader(samples, 8)))
    assert text.startswith(f"FAILED: 1 fault. - {1 - real:.1%} of the labels")
    assert "15 of 300 samples have exactly the longest length, 32" in text
    assert f"{real:.0%} of the cells" in text and "a sample is padded to 32" in text
    assert "Padding each batch to its longest sample would give" in text


@pytest.mark.parametrize("side", ["left", "right"])
def test_an_end_token_that_is_hidden_with_the_pads(side):
    def collate(samples):
        batch = PadCollator(value=2, side=side)([{"input_ids": x} for x in samples])
        ids = batch["input_ids"]
        return batch | {"labels": ids.masked_fill(ids == 2, -100)}

    report = check_batches(
        DataLoader([x[:-1] + [7, 2] for x in texts(20)], 4, collate_fn=collate)
    )
    assert "The token 2 follows the last label in 20 of 20" in words(report)


class Pooled(nn.Module):
    def __init__(self):
        super().__init__()
        self.embed, self.drop = nn.Embedding(64, 8), nn.Dropout(0.5)
        self.norm, self.out = nn.BatchNorm1d(8), nn.Linear(8, 1)

    def forward(self, ids):
        return self.out(self.drop(masked_mean(self.embed(ids), ids > 0)))


def regression(model, **options):
    samples = [(ids, random.Random(len(ids)).random()) for ids in texts(40)]
    loader = DataLoader(samples, 8, collate_fn=PadCollator(), **options)
    return loader, model, lambda batch: F.mse_loss(model(batch[0])[:, 0], batch[1])


def test_it_leaves_the_model_the_loader_and_the_random_state_alone():
    model = Pooled()
    model.out.bias.grad = gradient = torch.ones(1)
    generator = torch.Generator().manual_seed(0)
    loader, _, loss_of = regression(model, shuffle=True, generator=generator)
    weights = copy.deepcopy(model.state_dict())
    before = torch.get_rng_state(), generator.get_state()
    with torch.no_grad():
        assert check_batches(loader, model, loss_of).ok
    torch.testing.assert_close((torch.get_rng_state(), generator.get_state()), before)
    torch.testing.assert_close(model.state_dict(), weights)
    assert model.training and model.out.bias.grad is gradient and gradient == 1
    assert model.embed.weight.grad is None


def test_it_does_not_say_ok_where_it_could_not_tell():
    def tags(samples):
        ids = pad_sequence(list(map(torch.tensor, samples)), batch_first=True)
        return ids, ids % 5

    def pads_its_texts(batch):
        ids = torch.stack(
            [fixed([ord(c) % 64 for c in text + "."]) for text in batch[0]]
        )
        return F.mse_loss(model(ids)[:, 0], batch[1].float())

    packed = torch.tensor([0, 1, 2, 0, 1])
    loader, model, loss_of = regression(Pooled())
    for arguments, reason in [
        ((loader, model), "Pass loss_of"),
        ((loader, model, lambda x: loss_of(x) * torch.rand(())), "each time"),
        (
            (loader, model, lambda x: loss_of(x) + x[0].view(-1, len(x[0]) // 3).sum()),
            "alone",
        ),
        ((loader, model, lambda x: loss_of(x).sqrt()), "a root or a power"),
        (
            (DataLoader([("a b", 1.0), ("c", 2.0)], 2), model, pads_its_texts),
            "after the loader",
        ),
        ((DataLoader([{"input_ids": packed, "position_ids": packed}]),), "packed rows"),
        (regression(Pooled().bfloat16()), "float32"),
        ((DataLoader(texts(8), 4, collate_fn=tags),), r"If batch\[1\] holds labels"),
        ((DataLoader(["a", "b"], 2),), "no tensor"),
    ]:
        report = check_batches(*arguments)
        assert report.could_not_tell and not report, report
        assert re.match(f"COULD NOT TELL.*{reason}", words(report))


def fixed(ids, width=8):
    return torch.tensor((ids[:-1] + [0] * width)[:width])


VECTORS = torch.randn(64, 8, generator=torch.Generator().manual_seed(0))
PADDED_IN_THE_DATA_SET = {
    "a few samples": lambda ids: (
        F.one_hot(fixed(ids * 5 if ids[0] > 9 else ids[:3]), 64),
    ),
    "word vectors": lambda ids: (VECTORS[fixed(ids)],),
    "a value of its own": lambda ids: (VECTORS[fixed(ids)] - ids[0],),
    "the last frame again": lambda ids: (
        VECTORS[(ids[:-1] + ids[-2:-1] * 8)[:8]],
        min(len(ids) - 1, 8),
    ),
}


@pytest.mark.parametrize("name", PADDED_IN_THE_DATA_SET)
def test_pads_of_any_value_are_found(name):
    samples = list(map(PADDED_IN_THE_DATA_SET[name], texts(60)))
    model = nn.Sequential(
        nn.Linear(samples[0][0].shape[1], 8), nn.GRU(8, 8, batch_first=True)
    )
    report = check_batches(
        DataLoader(samples, 8), model, lambda x: model(x[0].float())[1].square().mean()
    )
    assert str(report).startswith("FAILED") and "a sample is padded to" in words(report)


def test_a_dark_border_is_no_padding():
    images = [
        F.pad(torch.rand(1, 4, 4) + 1, (n, 8 - n, n, 8 - n)) for n in (2, 3, 4, 5) * 2
    ]
    model = nn.Sequential(nn.Flatten(), nn.Linear(144, 8))
    assert check_batches(
        DataLoader(images, 4), model, lambda x: model(x).square().mean()
    )


def test_inputs_that_are_sorted_without_their_labels():
    def collate(samples):
        ids, labels = zip(*samples, strict=True)
        return PadCollator()(sorted(ids, key=len)), torch.tensor(labels)

    loader = DataLoader([(x, x[0] % 2) for x in texts(40)], 8, collate_fn=collate)
    assert "batch[1] are in another order" in words(check_batches(loader))


def test_a_model_that_needs_two_rows():
    loader, model, _ = regression(Pooled())

    def loss_of(batch):
        return (model(batch[0]).squeeze() - batch[1]).square().sum() / len(
            batch[1].squeeze()
        )

    assert "a mean over samples" in words(check_batches(loader, model, loss_of))


@pytest.mark.parametrize("labels", [{}, {"labels": 0}])
def test_streams_and_the_loader_of_a_trainer_on_one(labels, tmp_path):
    samples = [{"input_ids": ids, "labels": ids} for ids in texts(30)]
    collate, model = PadCollator(value=labels), gpt2()
    stream = datasets.Dataset.from_list(samples).to_iterable_dataset()
    arguments = hf.TrainingArguments(tmp_path, max_steps=1, use_cpu=True)
    buckets = BucketStream(samples, lambda x: len(x["input_ids"]), batch_size=8)
    for loader in [
        hf.Trainer(model, arguments, collate, stream).get_train_dataloader(),
        DataLoader(buckets, None, collate_fn=collate),
    ]:
        report = check_batches(loader, model)
        assert report.ok != bool(labels) and not report.could_not_tell, report


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (([[1, 2]],), "loader is a list. Pass the DataLoader"),
        ((DataLoader([1]), None, len), "model is a NoneType"),
        ((DataLoader([]),), "no batch"),
    ],
)
def test_bad_arguments(arguments, message):
    with pytest.raises((TypeError, ValueError), match=message):
        check_batches(*arguments)


def test_a_collator_that_refuses_one_sample_alone():
    samples = [
        {"input_ids": ids, "completion_mask": [int(len(ids) < 40)] * len(ids)}
        for ids in texts(40)
    ]
    padded = check_batches(
        DataLoader(
            samples, 8, collate_fn=PadCollator(masks={"input_ids": "attention_mask"})
        )
    )
    assert not padded.ok and "2 of 40 samples have no label" in words(padded)
    pack = PackCollator(block_mask=False)
    packed = check_batches(DataLoader(samples, 8, collate_fn=pack))
    assert packed.could_not_tell and "nothing to train on" in words(packed)


def test_it_reads_all_over_a_sorted_data_set():
    lengths = [4] * 1000 + [5, 9] * 500
    samples = [{"ids": [7] * n, "labels": [1] * n} for n in lengths]
    loader = DataLoader(samples, 8, collate_fn=PadCollator(value={"labels": 0}))
    assert "are on pads" in words(check_batches(loader))


def test_a_loss_mask_that_trainer_drops(tmp_path):
    samples = [
        {"input_ids": ids, "completion_mask": [0] * (len(ids) - 2) + [1, 1]}
        for ids in texts(16)
    ]
    given = {"data_collator": PackCollator(block_mask=True)}
    for removes in (True, False):
        trainer = build(
            hf.Trainer,
            "gpt2",
            tmp_path,
            data=samples,
            given=given,
            remove_unused_columns=removes,
        )
        report = check_batches(trainer.get_train_dataloader())
        assert ("trains on the prompts too" in words(report)) == removes != report.ok


def test_a_stream_is_not_used_up():
    source = iter(texts(20))
    stream = BucketStream(source, len, batch_size=4)
    with pytest.raises(TypeError, match="would use up its first samples"):
        check_batches(DataLoader(stream, None, collate_fn=PadCollator()))
    assert list(source) == texts(20)


def test_a_multi_hot_label_of_floats_is_not_taken_for_padding():
    samples = [
        (torch.tensor(ids + [0] * (44 - len(ids))), torch.eye(8)[i % 8])
        for i, ids in enumerate(texts(64))
    ]
    model = nn.EmbeddingBag(64, 8, padding_idx=0)

    def loss_of(batch):
        return F.binary_cross_entropy_with_logits(model(batch[0]), batch[1])

    report = check_batches(DataLoader(samples, 8), model, loss_of)
    assert report.ok, report
