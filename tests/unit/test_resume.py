"""A run that stops and resumes gets the batches of an unbroken one."""

import json
import sys

import lightning as L
import pytest
import torch
from lightning.pytorch.callbacks import ModelCheckpoint, OnExceptionCheckpoint
from torch.utils.data import DataLoader
from torchdata.stateful_dataloader import StatefulDataLoader

from padwise import BucketBatchSampler
from padwise.integrations.lightning import PaddedDataModule

LENGTHS = [1 + i * i % 11 for i in range(24)]
EPOCHS = 3
FORKED = {"num_workers": 2, "multiprocessing_context": "fork"}
forks = pytest.mark.skipif(sys.platform != "linux", reason="spawn would take minutes")


def make_sampler(lengths=LENGTHS, **options):
    return BucketBatchSampler(lengths, **{"batch_size": 6, **options})


def make_loader(sampler, **options):
    return StatefulDataLoader(
        range(24), batch_sampler=sampler, collate_fn=list, **options
    )


def train(loader, first_epoch=0):
    """The batches, and (batches so far, epoch, state) wherever one could save."""
    seen, saved = [], []
    for epoch in range(first_epoch, EPOCHS):
        loader.batch_sampler.set_epoch(epoch)
        for batch in loader:
            seen.append(batch)
            saved.append((len(seen), epoch, loader.state_dict()))
        saved.append((len(seen), epoch + 1, loader.state_dict()))
    return seen, saved


@pytest.mark.parametrize(
    ("options", "workers"),
    [
        ({}, {}),
        ({"lengths": [(n, n % 3 + 0.5) for n in LENGTHS], "max_tokens": 40}, {}),
        ({"capacity": 16, "batch_size": 2, "num_replicas": 2, "rank": 1}, {}),
        ({"shuffle": False}, {}),
        pytest.param({}, {**FORKED, "persistent_workers": True}, marks=forks),
    ],
)
def test_stateful_data_loader(options, workers):
    unbroken, saved = train(make_loader(make_sampler(**options), **workers))
    # With workers: the middle of epoch 1, its last batch, and after it.
    for done, epoch, state in [saved[i] for i in (6, 8, 9)] if workers else saved:
        loader = make_loader(make_sampler(**options), **workers)
        loader.load_state_dict(state)
        assert train(loader, epoch)[0] == unbroken[done:]


def test_the_state_is_plain_and_knows_its_epoch():
    unbroken, saved = train(make_loader(make_sampler()))
    loader = make_loader(make_sampler())
    loader.load_state_dict(json.loads(json.dumps(saved[6][2])))
    again = make_loader(make_sampler())
    again.load_state_dict(loader.state_dict())  # saved again, before any batch
    assert list(loader) == list(again) == unbroken[6:8]


def test_a_state_from_the_last_batch_lets_the_next_epoch_start():
    unbroken, saved = train(make_loader(make_sampler()))
    loader = make_loader(make_sampler())
    loader.load_state_dict(saved[3][2])
    assert train(loader, first_epoch=1)[0] == unbroken[4:]


def test_one_ranks_state_serves_for_all():
    def loader_of(rank):
        return make_loader(make_sampler(num_replicas=2, rank=rank))

    done, epoch, state = train(loader_of(0))[1][3]
    loader = loader_of(1)
    loader.load_state_dict(state)
    assert train(loader, epoch)[0] == train(loader_of(1))[0][done:]


@pytest.mark.parametrize(
    "change",
    [
        {"seed": 1},
        {"batch_size": 7},
        {"lengths": LENGTHS[::-1]},
        {"num_replicas": 2, "rank": 0},
    ],
)
def test_the_sampler_may_change_only_between_epochs(change):
    _, saved = train(make_loader(make_sampler()))
    loader = make_loader(make_sampler(**change))
    loader.load_state_dict(saved[1][2])
    with pytest.raises(ValueError, match="resume from the end of an epoch"):
        train(loader)
    loader.load_state_dict(saved[4][2])
    assert train(loader, 1)[0] == train(make_loader(make_sampler(**change)), 1)[0]


class Recorder(L.LightningModule):
    def __init__(self, fail_at):
        super().__init__()
        self.weight = torch.nn.Parameter(torch.ones(()))
        self.seen, self.fail_at = [], fail_at

    def training_step(self, batch):
        if len(self.seen) == self.fail_at:
            raise MemoryError
        self.seen.append(batch.tolist())
        return self.weight * 1

    def validation_step(self, batch):
        pass

    def configure_optimizers(self):
        return torch.optim.SGD(self.parameters(), 0.01)


class Curious(Recorder):
    """It asks for the loader early, as for a schedule, and looks at a batch."""

    def configure_optimizers(self):
        assert self.trainer.estimated_stepping_batches == 12
        next(iter(self.trainer.datamodule.train_dataloader()))
        return super().configure_optimizers()


def fit(
    checkpoint=None,
    callback=None,
    data=None,
    fail_at=None,
    seed=0,
    kind=Recorder,
    **options,
):
    if data is None or isinstance(data, dict):
        sampler = make_sampler(seed=seed)
        data = PaddedDataModule(range(24), batch_sampler=sampler, **data or {})
    trainer = L.Trainer(
        accelerator="cpu",
        logger=False,
        enable_progress_bar=False,
        enable_model_summary=False,
        enable_checkpointing=callback is not None,
        callbacks=callback,
        **options or {"max_epochs": EPOCHS},
    )
    model = kind(fail_at)
    trainer.fit(model, data, ckpt_path=checkpoint)
    return model.seen, trainer


@pytest.mark.filterwarnings("error:.*not resumable")
@pytest.mark.parametrize(
    ("when", "data", "options", "steps"),
    [
        ({"every_n_train_steps": 1}, {}, {}, [1, 4, 6]),
        ({"every_n_train_steps": 1}, {}, {"limit_train_batches": 3}, [3, 4]),
        ({}, {"val": [0]}, {"val_check_interval": 2}, [4, 6]),
        ({"every_n_train_steps": 1}, {}, {"max_steps": 11, "max_epochs": -1}, [4, 6]),
        ({}, {"val": [0]}, {"max_steps": 11, "max_epochs": -1}, [4, 8]),
        pytest.param({"every_n_train_steps": 1}, FORKED, {}, [6], marks=forks),
    ],
)
def test_lightning(when, data, options, steps, tmp_path):
    options = {"max_epochs": EPOCHS, **options}
    save = ModelCheckpoint(tmp_path, "{step}", save_top_k=-1, **when)
    unbroken, _ = fit(None, save, data, **options)
    for step in steps:
        resumed, _ = fit(tmp_path / f"step={step}.ckpt", None, data, **options)
        assert resumed == unbroken[step:]


def every_step(folder):
    return ModelCheckpoint(folder, "{step}", save_top_k=-1, every_n_train_steps=1)


@pytest.mark.filterwarnings("error:.*not resumable")
def test_lightning_with_a_loader_that_is_made_before_the_loops_resume(tmp_path):
    unbroken, _ = fit(None, every_step(tmp_path))
    assert fit(tmp_path / "step=6.ckpt", kind=Curious)[0] == unbroken[6:]


def test_lightning_twice_from_an_epochs_last_batch(tmp_path):
    unbroken, _ = fit(None, every_step(tmp_path))
    fit(tmp_path / "step=4.ckpt", every_step(tmp_path / "again"))
    for step in (6, 8, 10):
        assert fit(tmp_path / f"again/step={step}.ckpt")[0] == unbroken[step:]


def test_lightning_resumes_with_a_loader_of_another_kind(tmp_path):
    unbroken, _ = fit(None, every_step(tmp_path / "first"))
    fit(tmp_path / "first/step=5.ckpt", every_step(tmp_path / "second"))
    assert fit(tmp_path / "second/step=6.ckpt")[0] == unbroken[6:]
    for run in ("first", "second"):
        checkpoint = tmp_path / run / "step=6.ckpt"
        for data in DataLoader(range(24), 6), PaddedDataModule(range(24), batch_size=6):
            with pytest.warns(UserWarning, match="not resumable"):
                assert len(fit(checkpoint, data=data)[0]) == 6
    assert len(fit(checkpoint, data=StatefulDataLoader(range(24), 6))[0]) == 6


def test_lightning_warns_if_the_checkpoint_has_no_place(tmp_path):
    fit(None, every_step(tmp_path), DataLoader(range(24), 6))
    with pytest.warns(UserWarning, match="not resumable"):
        fit(tmp_path / "step=6.ckpt")


def test_lightning_after_an_exception(tmp_path):
    with pytest.raises(MemoryError):
        fit(callback=OnExceptionCheckpoint(tmp_path, "crash"), fail_at=6)
    assert fit(tmp_path / "crash.ckpt")[0] == fit()[0][6:]
    with pytest.raises(ValueError, match="seed: 0 then, 1 now"):
        fit(tmp_path / "crash.ckpt", seed=1)


@pytest.mark.parametrize("step", [4, 6])
def test_lightning_stopped_by_max_steps(step, tmp_path):
    unbroken, _ = fit()
    fit(max_steps=step)[1].save_checkpoint(tmp_path / "last.ckpt")
    assert fit(tmp_path / "last.ckpt", max_steps=12)[0] == unbroken[step:]
    if step == 4:  # the end of an epoch
        assert fit(tmp_path / "last.ckpt")[0] == unbroken[step:]
    else:
        with pytest.raises(ValueError, match="would skip the rest of that epoch"):
            fit(tmp_path / "last.ckpt")
