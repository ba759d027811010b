"""The code of chapter 14 and of the entries that it links to, on two real ranks."""

import ast
from pathlib import Path
from types import SimpleNamespace

import nbformat
import pytest
import torch
import torch.distributed as dist
from ranks import on_two_ranks
from torch.distributed.algorithms.join import Join
from torch.utils.data import DataLoader

from padwise import BucketStream, PadCollator
from padwise._check.errors.index import entries

CHAPTER = Path(__file__).parents[2] / "book" / "14-streams-and-restarts.ipynb"
# Each sample's first id is its number. Under a budget of 4, they make five batches.
SAMPLES = [{"input_ids": [i] * n} for i, n in enumerate([2, 2, 2, 2, 4, 4, 4], 1)]


def chapter():
    """Their functions, and their imports from PyTorch."""
    cells = nbformat.read(CHAPTER, as_version=4).cells
    programs = [cell.source for cell in cells if cell.cell_type == "code"]
    programs.append(entries()["dispatch-batches"].causes[2].code)
    names = {"collator": PadCollator()}
    for node in ast.parse("\n".join(programs)).body:
        source = ast.unparse(node)
        if source.startswith(("def ", "import torch", "from torch")):
            exec(source, names)
    return SimpleNamespace(**names)


def train(model, optimizer, batches):
    for batch in batches:
        model(**batch).loss.backward()
        optimizer.step()
        optimizer.zero_grad()


def stop_together(model, optimizer, loader):
    train(model, optimizer, chapter().until_one_rank_ends(loader, "cpu"))


def wait_for_the_last(model, optimizer, loader):
    with Join([model]):
        train(model, optimizer, loader)


class Model(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.weight = torch.nn.Parameter(torch.zeros(()))
        self.seen, self.weights = [], []

    def forward(self, input_ids):
        self.seen += input_ids[:, 0].tolist()
        self.weights.append(self.weight.item())
        loss = (self.weight - input_ids).square().mean()
        return Output(loss=loss)


class Output(dict):
    @property
    def loss(self):
        return self["loss"]


def bucket(samples, sharded=None):
    return BucketStream(samples, chapter().length_of, max_tokens=4, sharded=sharded)


def two_epochs(loop, samples):
    """The samples of the first epoch, and the weight at each step of the second."""
    model = Model()
    parallel = torch.nn.parallel.DistributedDataParallel(model)
    optimizer = torch.optim.Adam(model.parameters(), lr=0.5)
    loader = DataLoader(
        bucket(samples, sharded=True), batch_size=None, collate_fn=PadCollator()
    )
    loop(parallel, optimizer, loader)
    seen, model.weights = sorted(model.seen), []
    loop(parallel, optimizer, loader)
    return seen, model.weights


def with_accelerate(samples, sharded=None, **workers):
    from accelerate import Accelerator, DataLoaderConfiguration

    config = DataLoaderConfiguration(dispatch_batches=False)
    loader = DataLoader(
        bucket(samples, sharded), 1, collate_fn=chapter().collate_one, **workers
    )
    loader = Accelerator(cpu=True, dataloader_config=config).prepare(loader)
    return [batch["input_ids"][:, 0].tolist() for batch in loader]


def with_uneven_shards():
    """What Accelerate gives this rank of a stream whose shards hold 4 samples and 1."""
    from accelerate import Accelerator, DataLoaderConfiguration
    from datasets import Dataset

    config = DataLoaderConfiguration(dispatch_batches=False)
    prepare = Accelerator(cpu=True, dataloader_config=config).prepare
    source = Dataset.from_dict({"input_ids": [[i] for i in range(8)]})
    source = source.to_iterable_dataset(2).filter(lambda s: s["input_ids"][0] < 5)
    plain = prepare(DataLoader(source, collate_fn=PadCollator()))
    stream = BucketStream(source, chapter().length_of, batch_size=1)
    loaders = {
        "shards": plain,
        "shards, stop": chapter().until_one_rank_ends(plain, "cpu"),
        "shards, bucket": prepare(DataLoader(stream, collate_fn=chapter().collate_one)),
    }
    return {
        name: [batch["input_ids"].item() for batch in loader]
        for name, loader in loaders.items()
    }


def with_trainer(folder):
    from transformers import Trainer, TrainingArguments

    arguments = TrainingArguments(
        folder,
        accelerator_config={"dispatch_batches": False},
        per_device_train_batch_size=1,
        max_steps=3,
        use_cpu=True,
        ddp_backend="gloo",
        save_strategy="no",
        disable_tqdm=True,
    )
    model = Model()
    Trainer(model, arguments, chapter().collate_one, bucket(SAMPLES)).train()
    return model.seen


def run_all(folder):
    dist.init_process_group("gloo")
    rank = dist.get_rank()
    share = [SAMPLES[:4], SAMPLES[4:]][rank]  # two batches, and three
    one_is_empty = [[], SAMPLES][rank]
    with pytest.raises(ValueError, match="Accelerate divides its batches again"):
        with_accelerate(share, sharded=True)
    return {
        "stop": two_epochs(stop_together, share),
        "join": two_epochs(wait_for_the_last, share),
        "stop, one empty": two_epochs(stop_together, one_is_empty)[0],
        "accelerate": with_accelerate(SAMPLES),
        "accelerate, workers": with_accelerate(SAMPLES, num_workers=2),
        **with_uneven_shards(),
        "trainer": with_trainer(folder),
    }


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    first, second = on_two_ranks(run_all, tmp_path_factory.mktemp("trainer"))
    return {name: (first[name], second[name]) for name in first}


def test_stopping_together_loses_the_extra_batch_and_keeps_the_ranks_equal(results):
    (seen, weights), (other_seen, other_weights) = results["stop"]
    assert seen == [1, 2, 3, 4] and len(set(other_seen)) == 2
    assert weights == other_weights and weights[0] != weights[1]
    assert results["stop, one empty"] == ([], [])


def test_join_keeps_every_sample_but_adam_drifts_in_the_second_epoch(results):
    (seen, weights), (other_seen, other_weights) = results["join"]
    assert seen + other_seen == [1, 2, 3, 4, 5, 6, 7]
    assert weights[0] == other_weights[0] != 0
    assert abs(weights[1] - other_weights[1]) > 1e-3


def test_accelerate_gives_every_batch_and_repeats_the_first(results):
    first, second = results["accelerate"]
    assert len(first) == len(second) == 3 and second[-1] == first[0]
    assert sorted(sum(first + second[:-1], [])) == [1, 2, 3, 4, 5, 6, 7]


def test_accelerate_gives_every_batch_with_workers_too(results):
    first, second = results["accelerate, workers"]
    assert len(first) == len(second) and set(sum(first + second, [])) == set(
        range(1, 8)
    )


def test_accelerate_leaves_the_shards_of_a_datasets_stream_uneven(results):
    assert results["shards"] == ([0, 1, 2, 3], [4])


def test_both_fixes_give_the_ranks_as_many_batches(results):
    assert results["shards, stop"] == ([0], [4])
    first, second = results["shards, bucket"]
    assert len(first) == len(second) == 3 and set(first + second) == set(range(5))


def test_trainer_gets_the_same_batches(results):
    assert list(results["trainer"]) == [sum(its, []) for its in results["accelerate"]]
