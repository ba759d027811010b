"""A BucketStream on two real ranks."""

import random
from functools import partial

import pytest
import torch
import torch.distributed as dist
from ranks import on_two_ranks
from streams import Shared, Unshared, length_of
from torch.utils.data import DataLoader

from padwise import BucketBatchSampler, BucketStream

ALL = list(range(49))  # the last buffer has one sample


def bucket(samples, length=length_of, **options):
    options = {"max_tokens": 20, "buffer_size": 16} | options
    return BucketStream(samples, length, **options)


def load(stream, **workers):
    return list(DataLoader(stream, None, collate_fn=list, **workers))


def refusal(function):
    try:
        function()
    except ValueError as error:
        return str(error)
    return ""


def by_itself(rank):
    from accelerate import Accelerator
    from datasets import Dataset
    from datasets.distributed import split_dataset_by_node

    def numbers(source, **workers):
        batches = load(bucket(source, lambda s: length_of(s["n"])), **workers)
        return [[sample["n"] for sample in batch] for batch in batches]

    source = Dataset.from_dict({"n": ALL}).to_iterable_dataset(4)
    unshared, shared = Unshared(ALL.copy), Shared(ALL.copy)
    shuffled = Unshared(lambda: random.sample(ALL, len(ALL)))
    spawned = {"num_workers": 1, "multiprocessing_context": "spawn"}
    loader = DataLoader(bucket(ALL), None, collate_fn=torch.tensor)
    dispatched = Accelerator(cpu=True).prepare(loader)
    return {
        "a list": load(bucket(ALL)),
        "a list, workers": load(bucket(ALL), num_workers=2),
        "a list, a spawned worker": load(bucket(ALL), **spawned),
        "an odd buffer": load(bucket(ALL, buffer_size=5)),
        "a generator": load(bucket(iter(ALL), sharded=False)),
        "not sharded": load(bucket(unshared, sharded=False), num_workers=2),
        "sharded by worker": load(bucket(shared, sharded="workers"), num_workers=2),
        "datasets": numbers(source, num_workers=2),
        "split by node": numbers(split_dataset_by_node(source, rank, 2)),
        "own parts": load(bucket(ALL[rank::2], sharded=True), num_workers=2),
        "untold": refusal(lambda: load(bucket(unshared))),
        "untold parts": refusal(lambda: bucket(ALL[:48][rank::2], lambda _: 1)),
        "own seeds": refusal(lambda: bucket(ALL, seed=rank)),
        "a sampler's own seeds": refusal(
            lambda: list(BucketBatchSampler(ALL, batch_size=4, seed=rank))
        ),
        "shuffled": refusal(lambda: load(bucket(shuffled, sharded=False))),
        "cannot be even": refusal(lambda: load(bucket(ALL, batch_size=1))),
        "dispatched": refusal(lambda: list(dispatched)) if rank == 0 else "",
    }


def with_lightning(folder):
    from test_resume import every_step, fit

    from padwise.integrations.lightning import PaddedDataModule

    def train(checkpoint, save):
        data = PaddedDataModule(bucket(ALL), bucket(ALL), collate_fn=torch.tensor)
        return fit(checkpoint, save, data, max_epochs=2, devices=2, strategy="ddp")[0]

    unbroken = train(None, every_step(folder))
    steps = len(unbroken) // 2
    for step in (steps, steps + 2):
        assert train(folder / f"step={step}.ckpt", None) == unbroken[step:]
    return unbroken[:steps]


def one_epoch_in_lightning(stream):
    from test_resume import fit

    from padwise.integrations.lightning import PaddedDataModule

    data = PaddedDataModule(stream, collate_fn=torch.tensor)
    fit(None, None, data, max_epochs=1, devices=2, strategy="ddp")


def with_trainer(folder):
    from test_stream_resume import OWN_BATCHES, SAVING, bucketed, streamed
    from trainer_tasks import run

    from padwise.integrations.trainer import PaddedTrainer

    train = partial(run, PaddedTrainer, "own causal", max_steps=6, ddp_backend="gloo")
    for make, options in (streamed, OWN_BATCHES), (bucketed, {}):
        unbroken = train(folder, data=make(), **options, **SAVING).passes
        dist.barrier()
        resume = str(folder / "checkpoint-4")
        assert train(data=make(), resume=resume, **options).passes == unbroken[4:]
    return [samples for _, samples in unbroken[: len(list(bucketed()))]]


def run_all(folder):
    dist.init_process_group("gloo")
    rank = dist.get_rank()
    uneven = bucket(ALL[:9] if rank else ALL[9:], sharded=True)
    whole = Unshared(ALL.copy)
    return by_itself(rank) | {
        "trainer": with_trainer(folder / "trainer"),
        "lightning": with_lightning(folder / "lightning"),
        "uneven in Lightning": refusal(lambda: one_epoch_in_lightning(uneven)),
        "whole in Lightning": refusal(lambda: one_epoch_in_lightning(whole)),
    }


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    first, second = on_two_ranks(run_all, tmp_path_factory.mktemp("ranks"))
    return {name: (first[name], second[name]) for name in first}


@pytest.mark.parametrize(
    "name",
    [
        "a list",
        "a list, workers",
        "a list, a spawned worker",
        "an odd buffer",
        "a generator",
        "not sharded",
        "sharded by worker",
        "datasets",
        "lightning",
        "trainer",
    ],
)
def test_each_sample_comes_once_and_the_ranks_end_together(name, results):
    first, second = results[name]
    assert len(first) == len(second)
    assert sorted(sum(first + second, [])) == (ALL[:22] if name == "trainer" else ALL)


@pytest.mark.parametrize("name", ["split by node", "own parts"])
def test_a_ranks_own_part_is_left_as_it_is(name, results):
    first, second = results[name]
    assert sorted(sum(first + second, [])) == ALL


@pytest.mark.parametrize(
    ("name", "message", "ranks"),
    [
        ("untold", "cannot tell whether it is sharded", 2),
        ("untold parts", "gave BucketStream different samples", 1),
        ("own seeds", "Give all the same seed", 1),
        ("a sampler's own seeds", "Give all the same seed", 1),
        ("whole in Lightning", "whether each takes its own share", 2),
        ("shuffled", "two readings of this Unshared", 2),
        ("uneven in Lightning", "ended on one rank and not on another", 2),
        ("cannot be even", "a multiple of 2 samples", 2),
        ("dispatched", "Leave this loader out of prepare()", 1),
    ],
)
def test_what_would_lose_or_repeat_samples_is_refused(name, message, ranks, results):
    assert sum(message in error for error in results[name]) == ranks
