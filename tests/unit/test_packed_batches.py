"""Packed rows, dealt out to ranks in batches of one shape."""

import re

import numpy as np
import pytest
import torch
from ranks import on_two_ranks
from torch.utils.data import DataLoader

from padwise import BucketBatchSampler, PackCollator, pack


def samples_in(batch):
    """Each sample's ids, where no real id is 0."""
    ids, starts = batch["input_ids"].flatten(), batch["position_ids"].flatten() == 0
    parts = ids.tensor_split(starts.nonzero()[1:, 0])
    return [part.tolist() for part in parts if part[0]]


@pytest.mark.parametrize("shuffle", [True, False])
@pytest.mark.parametrize("rows", [1, 2, 5])
@pytest.mark.parametrize("ranks", [1, 2, 3])
def test_every_sample_once_in_one_shape(ranks, rows, shuffle):
    rng = np.random.default_rng([ranks, rows])
    collator = PackCollator(capacity=16, rows=rows, block_mask=True)
    for epoch, count in enumerate([0, 6, 12, 60]):
        lengths = rng.integers(1, rng.integers(3, 18), count)
        data = [[i + 1] * length for i, length in enumerate(lengths)]
        steps, seen = -(-len(pack(lengths, 16)) // (rows * ranks)), []
        for rank in range(ranks):
            options = {"num_replicas": ranks, "rank": rank, "shuffle": shuffle}
            sampler = BucketBatchSampler(
                lengths, capacity=16, batch_size=rows, **options
            )
            sampler.set_epoch(epoch)
            batches = list(DataLoader(data, batch_sampler=sampler, collate_fn=collator))
            assert len(batches) == len(sampler) == steps
            for batch in batches:
                assert batch["input_ids"].shape == batch["labels"].shape == (rows, 16)
                assert batch["attention_mask"].shape == (rows, 1, 16, 16)
                seen += samples_in(batch)
        assert sorted(seen) == data


def test_each_epoch_has_other_batches():
    lengths = np.random.default_rng(0).integers(1, 30, 300)
    sampler = BucketBatchSampler(lengths, capacity=32, max_tokens=4 * 32 + 5)
    first = list(sampler)
    assert first == list(BucketBatchSampler(lengths, capacity=32, batch_size=4))
    sampler.set_epoch(1)
    assert not set(map(frozenset, first)) & set(map(frozenset, sampler))


def test_rows_that_pack_would_not_find_again():
    rng = np.random.default_rng(0)
    for _ in range(1000):
        cuts = [np.sort(rng.choice(np.arange(1, 40), 3, replace=False)) for _ in "abc"]
        lengths = np.concatenate([np.diff([0, *cut, 40]) for cut in cuts])
        if len(pack(lengths, 40)) > 3:
            break
    assert len(pack(lengths, 40)) > 3
    batch = PackCollator(capacity=40, rows=3, block_mask=True)(
        [[7] * length for length in lengths]
    )
    assert batch["input_ids"].equal(torch.full((3, 40), 7))


def test_samples_in_another_order_are_packed():
    batch = PackCollator(capacity=4, rows=2, block_mask=True)(
        [[1], [2], [3, 3, 3], [4, 4, 4]]
    )
    assert batch["input_ids"].tolist() == [[3, 3, 3, 1], [4, 4, 4, 2]]


def test_the_advice_for_too_many_samples_works():
    data, collator = [[1, 2, 3]] * 5, PackCollator(capacity=4, rows=2, block_mask=True)
    with pytest.raises(ValueError, match="take 5 rows") as error:
        collator(data)
    call = re.search(r"batch_sampler=(.*\))", str(error.value))[1]
    names = {"BucketBatchSampler": BucketBatchSampler, "lengths": [3] * 5}
    loader = DataLoader(data, batch_sampler=eval(call, names), collate_fn=collator)
    assert [batch["input_ids"].shape for batch in loader] == [(2, 4)] * 3


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"rows": 2}, "Pass capacity"),
        ({"rows": 0, "capacity": 4}, "rows must be"),
        ({"rows": 2, "capacity": 2}, "sample 0 has length 3, more than capacity=2"),
        ({"rows": 2, "capacity": 30_000}, "Pass block_mask=False"),
        ({"rows": 1, "capacity": 10**9, "block_mask": False}, "capacity"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(ValueError, match=message):
        PackCollator(**{"block_mask": True} | options)([[1, 2, 3]])


DATA = [[i + 1, *range(40, 40 + i * i % 9)] for i in range(30)]


def tiny_gpt2():
    from transformers import GPT2Config, GPT2LMHeadModel

    torch.manual_seed(0)
    sizes = {"vocab_size": 50, "n_positions": 16, "n_embd": 8, "n_layer": 1}
    return GPT2LMHeadModel(GPT2Config(n_head=2, **sizes)).eval()


def gradient(model):
    found = torch.cat([weight.grad.flatten() for weight in model.parameters()])
    model.zero_grad()
    return found


def train_on_a_rank():
    """Check each step's gradient, and return its epoch, shape and samples."""
    torch.distributed.init_process_group("gloo")
    model, alone = torch.nn.parallel.DistributedDataParallel(tiny_gpt2()), tiny_gpt2()
    sampler = BucketBatchSampler(list(map(len, DATA)), capacity=16, batch_size=3)
    steps = []
    for epoch, block_mask in enumerate([True, False]):
        sampler.set_epoch(epoch)
        collator = PackCollator(capacity=16, rows=3, block_mask=block_mask)
        for batch in DataLoader(DATA, batch_sampler=sampler, collate_fn=collator):
            labels = (batch["labels"] != -100).sum()
            torch.distributed.all_reduce(labels)
            (model(**batch, num_items_in_batch=labels).loss * 2).backward()

            both = [None, None]
            torch.distributed.all_gather_object(both, samples_in(batch))
            samples = [torch.tensor([ids]) for ids in sum(both, []) if len(ids) > 1]
            counts = [ids.numel() - 1 for ids in samples]
            for ids, count in zip(samples, counts, strict=True):
                (alone(ids, labels=ids).loss * count / sum(counts)).backward()
            torch.testing.assert_close(gradient(model), gradient(alone))
            steps.append((epoch, batch["input_ids"].shape, samples_in(batch)))
    return steps


def test_two_real_ranks_get_the_gradient_of_the_samples_alone():
    assert len(pack(map(len, DATA), 16)) % 6  # so some rows hold only pads
    first, second = on_two_ranks(train_on_a_rank)
    assert len(first) == len(second)
    assert {shape for _, shape, _ in first + second} == {(3, 16)}
    epochs = [[], []]
    for epoch, _, samples in first + second:
        epochs[epoch] += samples
    assert sorted(epochs[0]) == sorted(epochs[1]) == DATA and epochs[0] != epochs[1]
