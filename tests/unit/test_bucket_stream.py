import copy
import itertools
import pickle
import sys
import weakref

import datasets
import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from streams import ByEpoch, Shared, Unshared, length_of
from torch.utils.data import DataLoader, Subset

from padwise import (
    BucketBatchSampler,
    BucketStream,
    PackCollator,
    PadCollator,
    TokenizeCollator,
    check_workers,
    pack,
)

pytestmark = pytest.mark.filterwarnings("ignore:This DataLoader will create")
forks = pytest.mark.skipif(sys.platform != "linux", reason="forks workers")
FIFTY = list(range(50))


def bucket(samples, length=length_of, **options):
    return BucketStream(
        samples, length, **{"max_tokens": 20, "buffer_size": 16} | options
    )


def load(stream, workers=2, start="fork", **options):
    options |= {"num_workers": workers, "multiprocessing_context": start}
    return DataLoader(stream, None, timeout=120, **options)


def flat(batches):
    return sorted(sample for batch in batches for sample in batch)


@settings(max_examples=40)
@given(
    st.lists(st.integers(0, 20), max_size=40),
    st.sampled_from([(20, None), (33, 3), (None, 4)]),
    st.integers(4, 50),
)
def test_each_sample_comes_once_within_the_limits(lengths, limits, size):
    max_tokens, batch_size = limits
    options = {"max_tokens": max_tokens, "batch_size": batch_size, "buffer_size": size}
    batches = list(bucket(iter(range(len(lengths))), lengths.__getitem__, **options))
    assert flat(batches) == list(range(len(lengths)))
    for batch in batches:
        assert 0 < len(batch) <= (batch_size or size)
        assert len(batch) * max(lengths[i] for i in batch) <= (max_tokens or 80)


def test_similar_lengths_share_a_batch():
    batches = bucket([1, 9] * 8, int, max_tokens=None, batch_size=4)
    assert sorted(batches) == [[1] * 4] * 2 + [[9] * 4] * 2


def test_several_lengths_share_the_budget():
    pairs = list(map(tuple, np.random.default_rng(0).integers(1, 10, (60, 2)).tolist()))
    batches = list(bucket(pairs, tuple, max_tokens=40))
    assert flat(batches) == sorted(pairs) and len(batches) < 30
    assert max(len(batch) * np.max(batch, axis=0).sum() for batch in batches) <= 40


def test_lengths_in_seconds():
    seconds = [0.5, 2.25, 0.75, 2.5]
    batches = bucket(seconds, float, max_tokens=5)
    assert sorted(map(sorted, batches)) == [[0.5, 0.75], [2.25, 2.5]]


def test_an_endless_stream_holds_one_buffer_and_no_rare_length_waits():
    alive, most = weakref.WeakValueDictionary(), 0

    def endless():
        nonlocal most
        for number in itertools.count():
            alive[number] = sample = np.full(19 if number == 3 else 2, number)
            most = max(most, len(alive))
            yield sample

    batches = itertools.islice(bucket(endless(), len, buffer_size=100), 200)
    numbers = [int(sample[0]) for batch in batches for sample in batch]
    assert sorted(numbers[:1000]) == list(range(1000)) and 3 in numbers[:100]
    assert most <= 111  # and the next sample, and the batch that this loop still has


def test_the_order_follows_the_seed_and_the_epoch():
    def order(seed, epoch):
        stream = bucket(FIFTY, seed=seed)
        stream.set_epoch(epoch)
        assert list(stream) == list(stream)
        return str(list(stream))

    assert order(0, 0) == str(list(bucket(FIFTY)))
    assert len({order(seed, epoch) for seed in (0, 1) for epoch in range(3)}) == 6


def test_a_source_keeps_its_own_epoch_until_the_stream_gets_one():
    source = ByEpoch()
    source.set_epoch(3)
    stream = bucket(source)
    assert flat(stream)[0] == 300
    stream.set_epoch(1)
    assert source.epoch == 1


@pytest.mark.parametrize(
    ("start", "clone"),
    [
        ("spawn", copy.copy),
        pytest.param("fork", copy.deepcopy, marks=forks),
        pytest.param("fork", lambda s: pickle.loads(pickle.dumps(s)), marks=forks),
    ],
    ids=["spawn", "a deep copy", "a pickle"],
)
def test_the_epoch_reaches_persistent_workers_and_their_source(start, clone):
    stream = clone(bucket(ByEpoch(), sharded=True))
    loader = load(stream, 2, start, persistent_workers=True)
    for epoch in (0, 2, 1):
        stream.set_epoch(epoch)
        assert flat(loader) == [100 * epoch + number for number in FIFTY]


@forks
def test_persistent_workers_give_the_order_of_new_ones_so_an_epoch_can_be_replayed():
    stream = bucket(FIFTY)
    loader = load(stream, persistent_workers=True)
    first = list(loader)
    stream.set_epoch(1)
    assert first != list(loader) == list(load(stream))


@forks
@pytest.mark.parametrize("source", [FIFTY, Subset(FIFTY, FIFTY), np.arange(50)])
def test_workers_divide_a_source_that_has_indices(source):
    assert flat(load(bucket(source), 3)) == FIFTY


@forks
@pytest.mark.parametrize("shards", [None, 1, 4])
def test_workers_over_a_source_from_datasets(shards):
    source = datasets.Dataset.from_dict({"n": FIFTY})
    if shards:
        source = source.to_iterable_dataset(shards).shuffle(seed=0, buffer_size=5)
    stream = bucket(source, lambda sample: length_of(sample["n"]))
    stream.set_epoch(1)
    loader = load(stream, collate_fn=PadCollator())
    assert flat(batch["n"].tolist() for batch in loader) == FIFTY


@forks
def test_workers_refuse_a_generator_and_the_advice_works():
    def read():
        yield from FIFTY

    stream = bucket(read())
    report = check_workers(stream, start_method="fork")
    assert "2 workers cannot share" in report.error
    assert flat(DataLoader(stream, None, num_workers=0)) == FIFTY
    assert flat(load(bucket(Shared(read), sharded="workers"))) == FIFTY


@pytest.mark.parametrize("hidden", [False, True])
def test_a_used_generator_is_an_error(hidden):
    generator = (number for number in FIFTY)
    stream = bucket(Unshared(lambda: generator) if hidden else generator)
    assert flat(stream) == FIFTY
    with pytest.raises(ValueError, match="read before.*opens the data again"):
        list(stream)


def test_a_look_at_the_first_batch_does_not_silently_lose_a_buffer():
    stream = bucket(iter(FIFTY))
    next(iter(stream))
    with pytest.raises(ValueError, match="read before"):
        list(stream)


def test_an_empty_source_is_empty_in_every_epoch():
    stream = bucket(Shared(list))
    assert list(stream) == list(stream) == []


@pytest.mark.parametrize("kind", [int, np.int8, torch.tensor])
def test_a_sample_over_the_budget_is_named(kind):
    samples = ["a"] * 37 + ["far too long for this budget"]
    message = r"sample 37 of the stream \('far too.*length 28, more than max_tokens=20"
    with pytest.raises(ValueError, match=message):
        list(bucket(samples, lambda text: kind(len(text))))
    assert flat(bucket(samples, lambda text: kind(len(text)), max_tokens=28)) == samples


@pytest.mark.parametrize(
    "bad", [None, -1, "3", True, float("nan"), [1, 2], [[1], [1, 2]], [1] * 9, []]
)
def test_a_bad_length_is_named(bad):
    with pytest.raises(ValueError, match="length_of gave .* for sample 17 of"):
        list(bucket([1] * 17 + [bad], lambda sample: sample))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"samples": {"train": FIFTY}}, "pass one split"),
        ({"samples": "data.txt"}, "samples is a str"),
        ({"samples": {1, 2}}, "samples is a set"),
        ({"samples": length_of}, "samples is a function"),
        ({"length": [1, 2]}, "length_of is a list"),
        ({"max_tokens": None}, "need a limit"),
        ({"max_tokens": 0}, "max_tokens"),
        ({"buffer_size": 0}, "buffer_size"),
        ({"max_tokens": None, "batch_size": 17}, "cannot fill a batch"),
        ({"seed": None}, "seed"),
        ({"sharded": "yes"}, "sharded must be"),
    ],
)
def test_bad_arguments_are_refused_at_once(arguments, message):
    with pytest.raises((TypeError, ValueError), match=message):
        bucket(**{"samples": FIFTY} | arguments)


def noisy():
    return ((torch.randn(2), number % 2) for number in FIFTY)


JUDGED = {
    "a list": (FIFTY, ""),
    "shared": (Shared(lambda: FIFTY), ""),
    "in pairs, endless": (
        Shared(lambda: (n // 2 for n in itertools.count())),
        "not ended",
    ),
    "unshared": (Unshared(lambda: FIFTY), "two workers gave 100 samples"),
    "unshared, endless": (Unshared(itertools.count), "repeat each other"),
    "unshared, noisy": (Unshared(noisy), "the samples change"),
    "shared twice": (Shared(lambda: Shared(lambda: FIFTY)), "lose samples"),
}


@forks
@pytest.mark.parametrize("name", JUDGED)
def test_check_workers_judges_the_samples_and_not_the_batches(name, monkeypatch):
    if "endless" in name:
        monkeypatch.setattr("padwise._check.check_workers.READING_SHARE", 0.002)
    source, error = JUDGED[name]

    def collate(samples):
        assert not isinstance(samples[0], list), "a batch of batches"
        return len(samples)

    stream = bucket(source, lambda _: 3, sharded=True)
    report = check_workers(stream, collate, start_method="fork")
    assert report.ok == (not error) and error in report.error


@forks
@pytest.mark.parametrize(
    ("kind", "right", "wrong"), [(Unshared, False, True), (Shared, "workers", False)]
)
def test_workers_ask_whether_a_source_is_sharded(kind, right, wrong):
    def check(sharded):
        stream = bucket(kind(lambda: FIFTY), sharded=sharded)
        return check_workers(stream, len, start_method="fork")

    with pytest.raises(ValueError, match="cannot tell whether it is sharded"):
        list(load(bucket(kind(lambda: FIFTY))))
    assert flat(load(bucket(kind(lambda: FIFTY), sharded=right))) == FIFTY
    untold = check(None)
    assert not untold.ok and f"sharded={right!r}" in untold.fix
    assert check(right).ok and not check(wrong).ok


def test_a_pickle_names_no_private_module_and_keeps_the_epoch():
    lengths = list(map(length_of, FIFTY))
    sampler = BucketBatchSampler(np.array(lengths), batch_size=4, seed=3)
    packed = BucketBatchSampler(lengths, batch_size=2, capacity=16)
    stream = bucket(FIFTY, seed=3)
    for shuffled in sampler, packed, stream:
        shuffled.set_epoch(2)
    for batches in sampler, packed, stream, pack(lengths, 16):
        stored = pickle.dumps(batches)
        assert b"padwise._" not in stored
        assert list(pickle.loads(stored)) == list(batches)
    assert pickle.loads(pickle.dumps(sampler))._settings() == sampler._settings()


class Named(BucketStream):
    name = None


def test_a_subclass_keeps_its_attributes_in_a_pickle():
    stream = Named(FIFTY, length_of, batch_size=4)
    stream.name = "mine"
    stream.set_epoch(2)
    again = pickle.loads(pickle.dumps(stream))
    assert again.name == "mine" and list(again) == list(stream)


@pytest.mark.parametrize("batch_size", [1, 2])
def test_each_collator_notices_a_loader_that_batches_again(bert, batch_size):
    ids = [{"input_ids": [5, 6]}] * 4
    for collator, samples in [
        (PadCollator(), [torch.ones(2)] * 4),
        (PadCollator.from_tokenizer(bert), ids),
        (PackCollator(block_mask=True), ids),
        (TokenizeCollator(bert, 8), [("Hi", 0)] * 4),
    ]:
        stream = bucket(samples, lambda _: 2, batch_size=2)
        with pytest.raises(TypeError, match="Pass batch_size=None to the DataLoader"):
            list(DataLoader(stream, batch_size, collate_fn=collator))
        assert len(list(DataLoader(stream, None, collate_fn=collator))) == 2


@pytest.mark.parametrize("sample", [{"input_ids": [5, 6, 7]}, ([5, 6, 7], 0)])
def test_len_is_refused_where_it_counts_fields(sample):
    with pytest.raises(ValueError, match="len, which counts the fields of sample 0"):
        list(bucket([sample], len))
    assert list(bucket([(5, 6, 7)], len)) == [[(5, 6, 7)]]
