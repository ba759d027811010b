"""A stream that stops and resumes gives the batches of an unbroken run."""

import json
from functools import partial
from itertools import islice
from pathlib import Path

import datasets
import pytest
import torch
from lightning.pytorch.callbacks import ModelCheckpoint, OnExceptionCheckpoint
from streams import Shared, Unshared, length_of
from test_resume import FORKED, LENGTHS, Recorder, every_step, fit, forks, make_sampler
from torch.utils.data import DataLoader
from torchdata.stateful_dataloader import StatefulDataLoader
from trainer_tasks import collate, run, samples_for
from transformers import Trainer

from padwise import BucketStream
from padwise.integrations.lightning import PaddedDataModule
from padwise.integrations.trainer import PaddedTrainer

pytestmark = pytest.mark.filterwarnings("ignore:This DataLoader will create")
RELEASED = Path(__file__).with_name("released_states.jsonl").read_text().splitlines()


def bucket(samples=range(24), **options):
    options = {"batch_size": 6, "buffer_size": 12} | options
    return BucketStream(samples, length_of, **options)


def uneven():
    """Of two workers, the first has one batch and the second has four."""

    def read():
        worker = torch.utils.data.get_worker_info().id
        return range(4, 24) if worker else range(4)

    return bucket(Unshared(read), sharded=True)


def stateful(stream, **options):
    return StatefulDataLoader(stream, None, collate_fn=list, **options)


def train(stream, loader, first_epoch=0):
    """The batches, and (batches so far, epoch, state) wherever one could save."""
    seen, saved = [], []
    for epoch in range(first_epoch, 3):
        stream.set_epoch(epoch)
        for batch in loader:
            seen.append(batch)
            saved.append((len(seen), epoch, json.dumps(loader.state_dict())))
        saved.append((len(seen), epoch + 1, json.dumps(loader.state_dict())))
    return seen, saved


# By itself, and under torchdata


@pytest.mark.parametrize(
    ("make", "load"),
    [
        (bucket, lambda stream: stream),
        (bucket, stateful),
        pytest.param(uneven, partial(stateful, **FORKED), marks=forks),
        pytest.param(
            uneven,
            partial(
                stateful, **FORKED, persistent_workers=True, snapshot_every_n_steps=2
            ),
            marks=forks,
        ),
    ],
)
def test_it_resumes_from_any_step(make, load):
    stream = make()
    unbroken, saved = train(stream, load(stream))
    for done, epoch, state in saved[6:12] if make is uneven else saved:
        stream = make()
        loader = load(stream)
        loader.load_state_dict(json.loads(state))
        seen, saved_again = train(stream, loader, epoch)
        assert seen == unbroken[done:]
        if seen and make is bucket:
            more, epoch, state = saved_again[0]
            loader.load_state_dict(json.loads(state))
            assert train(stream, loader, epoch)[0] == unbroken[done + more :]


def test_a_long_stream_resumes_past_its_first_buffer():
    make = partial(BucketStream, range(5000), length_of, batch_size=10)
    loader = stateful(make())
    before = list(islice(loader, 220))
    again = stateful(make())
    again.load_state_dict(loader.state_dict())
    assert before + list(again) == list(make()) == list(again)


@pytest.mark.parametrize("load", [lambda stream: stream, stateful])
def test_the_state_knows_its_epoch_and_lets_the_next_one_start(load):
    stream = bucket()
    unbroken, saved = train(stream, load(stream))

    def resume(at, before=None, after=None, **changes):
        stream = bucket(**changes)
        loader = load(stream)
        if before:
            stream.set_epoch(before)
        loader.load_state_dict(json.loads(saved[at][2]))
        if after:
            stream.set_epoch(after)
        return list(loader)

    assert resume(6) == unbroken[6:8]
    assert resume(8) == [] and resume(9) == unbroken[4:8]  # the last batch, the end
    for end in (8, 9):
        assert resume(end, before=2) == resume(end, after=2) == unbroken[8:]
        assert len(resume(end, after=2, batch_size=3)) == 8


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"seed": 1}, "seed: 0 then, 1 now"),
        ({"buffer_size": 13}, "buffer_size: 12 then, 13 now"),
        ({"max_tokens": 30}, "max_tokens: None then, 30 now"),
        ({"samples": range(1, 25)}, "samples of other lengths"),
        ({"samples": range(12)}, "ends after 2 batches, and 3 were done"),
    ],
)
def test_a_stream_that_replays_differently_is_refused(change, message):
    stream, other = bucket(), bucket(**change)
    list(islice(stream, 3))
    other.load_state_dict(stream.state_dict())
    with pytest.raises(ValueError, match=message):
        list(other)


def test_a_used_generator_and_a_wrong_state_are_refused():
    stream = bucket(iter(range(24)))
    next(iter(stream))
    stream.load_state_dict(stream.state_dict())
    with pytest.raises(ValueError, match="read before"):
        list(stream)
    with pytest.raises(ValueError, match="not the state of a BucketStream"):
        stream.load_state_dict(stateful(bucket()).state_dict())


@forks
def test_the_main_process_does_not_speak_for_workers():
    stream = bucket()
    loader = DataLoader(stream, None, **FORKED)
    next(iter(stream))
    state = stream.state_dict()
    next(iter(loader))
    with pytest.raises(ValueError, match="does not know how far.*StatefulDataLoader"):
        stream.state_dict()
    stream.load_state_dict(state)
    with pytest.raises(ValueError, match="loaded in the main process"):
        list(loader)


@forks
def test_workers_do_not_mix_two_epochs():
    stream = uneven()
    loader = stateful(stream, **FORKED)
    list(islice(loader, 2))
    loader.load_state_dict(loader.state_dict())
    stream.set_epoch(1)
    with pytest.raises(ValueError, match=r"Call set_epoch\(0\)"):
        list(loader)


@pytest.mark.parametrize(
    "stored",
    [
        pytest.param(case, marks=[forks] if case["workers"] else [])
        for case in map(json.loads, RELEASED)
    ],
    ids=lambda case: "{release} {kind}, {workers} workers".format(**case),
)
def test_a_state_that_a_release_saved(stored):
    """Each holds the batches that the release went on to give."""

    def resume(state, first_epoch):
        workers = FORKED if stored["workers"] else {}
        if stored["kind"] == "stream":
            options = {"batch_size": 3, "buffer_size": 6}
            batches = BucketStream(range(24), LENGTHS.__getitem__, **options)
            loader = stateful(batches, **workers)
        else:
            batches = make_sampler()
            options = {"batch_sampler": batches, "collate_fn": list}
            loader = StatefulDataLoader(range(24), **options, **workers)
        loader.load_state_dict(state)
        return train(batches, loader, first_epoch)

    seen, saved = resume(stored["state"], stored["epoch"])
    assert seen == stored["rest"]
    done, epoch, state = saved[0]
    assert resume(json.loads(state), epoch)[0] == seen[done:]


@pytest.mark.parametrize("inner", [make_sampler, bucket])
def test_a_data_set_with_a_sampler_or_a_stream_inside_is_not_skipped_twice(inner):
    loader, again = stateful(Unshared(inner)), stateful(Unshared(inner))
    before = list(islice(loader, 1))
    again.load_state_dict(loader.state_dict())
    assert before + list(again) == list(inner())


# Lightning


def module(make=bucket, **options):
    options = {"sharded": True} | options
    return PaddedDataModule(make(), collate_fn=torch.tensor, batch_size=6, **options)


def plain():
    return Shared(partial(range, 24))


STEPS = {"max_steps": 11, "max_epochs": -1}
EACH = {"every_n_train_steps": 1}


@pytest.mark.filterwarnings("error:.*not resumable")
@pytest.mark.parametrize(
    ("when", "data", "options", "steps"),
    [
        (EACH, {}, {}, [1, 3, 4, 6, 8]),
        (EACH, {"val": [0]}, {}, [4]),
        (EACH, {"make": plain}, {}, [4, 6]),
        (EACH, {}, {"limit_train_batches": 3}, [3, 4]),
        (EACH, {}, {"reload_dataloaders_every_n_epochs": 1}, [4, 6]),
        (EACH, {}, STEPS, [4, 6]),
        ({}, {}, {}, [4]),
        ({}, {"val": [0]}, {"val_check_interval": 2}, [4, 6]),
        ({}, {"val": [0]}, STEPS, [4, 8]),
        pytest.param(
            EACH,
            {"make": uneven, "persistent_workers": True, **FORKED},
            {},
            [4],
            marks=forks,
        ),
    ],
)
def test_lightning(when, data, options, steps, tmp_path):
    options = {"max_epochs": 3, **options}
    save = ModelCheckpoint(tmp_path, "{step}", save_top_k=-1, **when)
    unbroken, _ = fit(None, save, module(**data), **options)
    for step in steps:
        checkpoint = tmp_path / f"step={step}.ckpt"
        assert fit(checkpoint, None, module(**data), **options)[0] == unbroken[step:]


def test_lightning_twice_from_the_end_of_a_limited_epoch(tmp_path):
    options = {"limit_train_batches": 3, "max_epochs": 3}
    unbroken, _ = fit(None, every_step(tmp_path), module(), **options)
    fit(tmp_path / "step=3.ckpt", every_step(tmp_path / "again"), module(), **options)
    for step in (4, 6, 8):
        checkpoint = tmp_path / f"again/step={step}.ckpt"
        assert fit(checkpoint, None, module(), **options)[0] == unbroken[step:]


class Curious(Recorder):
    def configure_optimizers(self):
        assert self.trainer.estimated_stepping_batches == -1  # this takes a batch
        next(iter(self.trainer.datamodule.train_dataloader()))
        return super().configure_optimizers()


@pytest.mark.parametrize("step", [4, 6])
def test_lightning_twice_early_and_with_no_saved_place(step, tmp_path):
    unbroken, _ = fit(None, every_step(tmp_path), module())
    checkpoint = tmp_path / f"step={step}.ckpt"
    again = every_step(tmp_path / "again")
    assert fit(checkpoint, again, module(), kind=Curious)[0] == unbroken[step:]
    assert fit(tmp_path / "again/step=9.ckpt", None, module())[0] == unbroken[9:]

    stored = torch.load(checkpoint)
    del stored["PaddedDataModule"]  # as the releases saved it
    torch.save(stored, checkpoint)
    assert fit(checkpoint, None, module())[0] == unbroken[step:]


@pytest.mark.parametrize("step", [4, 6, 7])
def test_lightning_after_an_exception_and_after_max_steps(step, tmp_path):
    unbroken, _ = fit(data=module())
    with pytest.raises(MemoryError):
        fit(None, OnExceptionCheckpoint(tmp_path, "crash"), module(), fail_at=step)
    assert fit(tmp_path / "crash.ckpt", None, module())[0] == unbroken[step:]

    fit(data=module(), max_steps=step)[1].save_checkpoint(tmp_path / "last.ckpt")
    resumed, _ = fit(tmp_path / "last.ckpt", None, module(), max_steps=12)
    assert resumed == unbroken[step:]
    if step % (len(unbroken) // 3):
        with pytest.raises(ValueError, match="would skip the rest of that epoch"):
            fit(tmp_path / "last.ckpt", None, module())
    else:
        assert fit(tmp_path / "last.ckpt", None, module())[0] == unbroken[step:]


@forks
def test_lightning_refuses_a_stream_that_each_worker_reads_whole():
    whole = partial(Unshared, partial(range, 24))
    with pytest.raises(ValueError, match="sharded=True.*sharded=False"):
        fit(data=module(whole, sharded=False, **FORKED), max_epochs=1)
    divided = module(lambda: bucket(whole(), sharded=False), **FORKED)
    assert sorted(sum(fit(data=divided, max_epochs=1)[0], [])) == list(range(24))


def test_lightning_checks_the_replay_and_does_not_collate_it(tmp_path):
    fit(None, every_step(tmp_path), module())
    checkpoint, collated = tmp_path / "step=10.ckpt", []
    for change in {"seed": 1}, {"samples": range(1, 25)}:
        with pytest.raises(ValueError, match="cannot resume in the middle"):
            fit(checkpoint, None, module(partial(bucket, **change)))

    def collate_and_count(samples):
        collated.append(samples)
        return torch.tensor(samples)

    data = PaddedDataModule(bucket(), collate_fn=collate_and_count)
    assert fit(checkpoint, None, data)[0] == collated and len(collated) == 2


# PaddedTrainer

SAMPLES = [sample | {"unused": "text"} for sample in samples_for("own causal")]
OWN_BATCHES = {"accelerator_config": {"dispatch_batches": False}}
SAVING = {"save_strategy": "steps", "save_steps": 1}


def tokens(sample):
    return len(sample["input_ids"])


def bucketed(samples=SAMPLES):
    return BucketStream(samples, tokens, batch_size=5, buffer_size=15)


def streamed(samples=SAMPLES):
    source = datasets.Dataset.from_list(samples).to_iterable_dataset(2)
    return source.shuffle(seed=0, buffer_size=8)


def collate_one(batches):
    return collate([{k: s[k] for k in ("input_ids", "labels")} for s in batches[0]])


CHAPTER_14 = OWN_BATCHES | {
    "per_device_train_batch_size": 1,
    "given": {"data_collator": collate_one},
}


def test_padded_trainer_takes_a_bucket_streams_batches():
    stream, expected = bucketed(), []
    for epoch in range(2):
        stream.set_epoch(epoch)
        expected += [[s["input_ids"][0] - 3 for s in batch] for batch in stream]
    for options in {}, OWN_BATCHES | {"per_device_train_batch_size": 1}:
        got = run(PaddedTrainer, "own causal", data=bucketed(), max_steps=10, **options)
        assert [samples for _, samples in got.passes] == expected


@pytest.mark.parametrize(
    ("kind", "make", "options", "steps"),
    [
        (PaddedTrainer, bucketed, {}, [2, 5, 7]),
        (PaddedTrainer, bucketed, {"gradient_accumulation_steps": 2}, [3, 4]),
        (PaddedTrainer, streamed, {}, [4, 6]),
        (partial(PaddedTrainer, split=True), streamed, OWN_BATCHES, [6]),
        (partial(PaddedTrainer, split=True), bucketed, {}, [7]),
        pytest.param(
            PaddedTrainer, bucketed, {"dataloader_num_workers": 2}, [7], marks=forks
        ),
    ],
)
def test_padded_trainer(kind, make, options, steps, tmp_path):
    train = partial(run, kind, "own causal", max_steps=9, **options)
    unbroken = train(tmp_path, data=make(), **SAVING)
    for step in steps:
        resumed = train(data=make(), resume=str(tmp_path / f"checkpoint-{step}"))
        assert resumed.passes == [p for p in unbroken.passes if p[0] >= step]
        torch.testing.assert_close(resumed.change, unbroken.change)


@pytest.mark.parametrize(("make", "options"), [(bucketed, CHAPTER_14), (streamed, {})])
def test_padded_trainer_finds_the_place_where_none_was_saved(make, options, tmp_path):
    """A plain Trainer saves what the releases saved for a stream."""
    train = partial(run, task="own causal")
    unbroken = train(Trainer, data=make(), max_steps=9, **options)
    for step in (3, 7):
        train(
            Trainer, folder=tmp_path, data=make(), max_steps=step, **SAVING, **options
        )
        resume = str(tmp_path / f"checkpoint-{step}")
        resumed = train(PaddedTrainer, data=make(), max_steps=9, resume=resume)
        assert resumed.passes == unbroken.passes[step:]


def test_padded_trainer_refuses_a_stream_that_has_changed(tmp_path):
    train = partial(run, PaddedTrainer, "own causal", max_steps=8)
    train(tmp_path, data=bucketed(), **SAVING)
    resume = partial(train, resume=str(tmp_path / "checkpoint-7"))
    with pytest.raises(ValueError, match="other lengths.*ignore_data_skip=True"):
        resume(data=bucketed(SAMPLES[::-1]))
    with pytest.raises(ValueError, match="workers: 1 then, 2 now"):
        resume(data=bucketed(), dataloader_num_workers=2)
    assert len(resume(data=bucketed(SAMPLES[::-1]), ignore_data_skip=True).passes) == 1
