"""`check_workers` on streams: do two workers give each sample once?"""

import itertools
import random
import sys
import textwrap

import datasets
import pytest
import torch
from torch.utils.data import DataLoader, IterableDataset, get_worker_info

from padwise import check_workers

pytestmark = [
    pytest.mark.skipif(sys.platform != "linux", reason="forks many workers"),
    pytest.mark.filterwarnings("ignore:This DataLoader will create"),
]
TEN = list(range(10))
LONG = list(range(3000))


class Stream(IterableDataset):
    """`share` picks one worker's samples from `source`, and `then` changes them."""

    def __init__(self, source, share, then=iter):
        self.source, self.share, self.then = source, share, then

    def __iter__(self):
        info = get_worker_info()
        samples = self.source() if callable(self.source) else self.source
        return self.then(self.share(samples, info.id, info.num_workers))


def everything(samples, worker, workers):
    return samples


def in_turn(samples, worker, workers):
    return itertools.islice(samples, worker, None, workers)


def in_blocks(samples, worker, workers):
    size = len(samples) // workers
    return samples[worker * size : (worker + 1) * size]


def shuffled(samples):
    samples = list(samples)
    return iter(random.sample(samples, len(samples)))


def noisy(samples):
    return ((torch.randn(2), sample) for sample in samples)


def endless(draw):
    return lambda: (draw() for _ in itertools.count())


@pytest.fixture
def short_reading(monkeypatch):
    monkeypatch.setattr("padwise._check.check_workers.READING_SHARE", 0.001)


def check(stream, **options):
    return check_workers(stream, len, batch_size=50, start_method="fork", **options)


RIGHT = {
    "in turn": Stream(TEN, in_turn),
    "in blocks": Stream(TEN, in_blocks),
    "one sample": Stream([1], in_turn),
    "long and shuffled": Stream(LONG, in_turn, shuffled),
    "all equal": Stream([7] * 10, in_blocks),
    "twice over": Stream(TEN * 2, in_blocks),
    "in pairs": Stream(sorted(TEN * 2), in_turn),
}
RANDOM = {
    "noisy": Stream([0, 0, 1, 1] * 5, in_turn, noisy),
    "noisy and not shared": Stream(TEN, everything, noisy),
    "dice": Stream(lambda: random.choices(range(6), k=30), in_turn),
    "samples that cannot be pickled": Stream([lambda: 0] * 4, in_turn),
}
TOO_LONG = {
    "counting": Stream(itertools.count, in_turn),
    "in pairs": Stream(lambda: (n // 2 for n in itertools.count()), in_turn),
    "endless noise": Stream(endless(random.random), everything),
    "all repeated": Stream(range(200_000), everything, shuffled),
}
REPEATS = {
    "no sharing": Stream(TEN, everything),
    "one sample": Stream([1], everything),
    "all equal": Stream([7] * 10, everything),
    "shuffled": Stream(TEN, everything, shuffled),
    "shuffled, and long": Stream(LONG, everything, shuffled),
    "shuffled before sharing": Stream(lambda: shuffled(range(100)), in_turn),
    "no step": Stream(TEN, lambda samples, worker, _: samples[worker:]),
    "no start": Stream(TEN, lambda samples, _, workers: samples[::workers]),
    "new tensors": Stream(
        lambda: ({"x": [torch.full((2,), n).bfloat16()]} for n in TEN), everything
    ),
}


@pytest.mark.parametrize("name", RIGHT)
def test_streams_that_are_shared_properly(name):
    report = check(RIGHT[name])
    assert report.ok, report
    assert f"gave the same {len(RIGHT[name].source):,} sample(s)" in str(report)


@pytest.mark.parametrize("name", RANDOM)
def test_a_random_stream_cannot_be_judged(name):
    report = check(RANDOM[name])
    assert not report.ok and report.could_not_tell and "turned off" in report.fix


@pytest.mark.usefixtures("short_reading")
@pytest.mark.parametrize("name", TOO_LONG)
def test_a_stream_that_was_not_read_to_its_end_does_not_pass(name):
    report = check(TOO_LONG[name])
    assert not report.ok and report.could_not_tell and "small part" in report.fix
    assert str(report).startswith("COULD NOT TELL: ")


@pytest.mark.usefixtures("short_reading")
@pytest.mark.parametrize("source", [itertools.count, range(200_000)])
def test_long_streams_that_begin_alike(source):
    assert "repeat each other" in check(Stream(source, everything)).error


def test_a_long_stream_that_is_sharded_twice():
    report = check(Stream(Stream(range(10_000), in_turn), in_turn))
    assert "gave 5,000 samples, and one gives 10,000" in report.error


@pytest.mark.parametrize("name", REPEATS)
def test_workers_that_repeat_each_other(name):
    report = check(REPEATS[name])
    assert report.step == "share the stream" and "repeat each other" in report.error


def test_workers_that_lose_samples():
    report = check(Stream(list(range(11)), in_blocks))
    assert "lose samples: two workers gave 10 samples, and one gives 11" in report.error


def test_the_fix_works_as_written():
    stream = Stream(TEN, everything)
    assert sorted(DataLoader(stream, None, num_workers=2, timeout=120)) == sorted(
        TEN * 2
    )
    lines = [line for line in check(stream).fix.split("\n") if line.startswith(" ")]

    def as_advised(samples, *_):
        names = {"torch": torch, "itertools": itertools, "samples": samples}
        exec(textwrap.dedent("\n".join(lines)), names)
        return names["samples"]

    fixed = Stream(TEN, as_advised, shuffled)
    assert check(fixed)
    assert sorted(DataLoader(fixed, None, num_workers=2, timeout=120)) == TEN


def test_a_stream_that_is_shared_by_a_worker_init_fn():
    def take_a_share(worker):
        info = get_worker_info()
        info.dataset.source = info.dataset.source[worker :: info.num_workers]

    assert check(Stream(TEN, everything), worker_init_fn=take_a_share)


@pytest.mark.parametrize("shards", [1, 4])
def test_streams_from_datasets(shards):
    table = datasets.Dataset.from_dict({"n": TEN * 2})
    stream = table.to_iterable_dataset(shards)
    assert check(stream) and check(stream.shuffle(seed=0, buffer_size=5))
    assert "lose samples" in check(Stream(stream, in_turn)).error  # divided twice
