import re
from itertools import pairwise

import datasets
import numpy as np
import pandas as pd
import pytest
import torch
from hypothesis import assume, given
from hypothesis import strategies as st

from padwise import BucketBatchSampler, pack, profile
from padwise._batch.ranks import even_out

LENGTHS = st.lists(st.integers(0, 40), max_size=120)
LIMITS = st.sampled_from(
    [
        {"max_tokens": 40},
        {"max_tokens": 150},
        {"batch_size": 7},
        {"max_tokens": 90, "batch_size": 4},
    ]
)
TAIL = np.random.default_rng(0).lognormal(4, 0.8, 20_000).clip(3, 512).astype(int)


@given(LENGTHS, LIMITS, st.integers(1, 4), st.integers(0, 3))
def test_every_sample_once_within_the_limits(lengths, limits, ranks, epoch):
    batches, counts = [], set()
    for rank in range(ranks):
        sampler = BucketBatchSampler(lengths, **limits, num_replicas=ranks, rank=rank)
        try:
            counts.add(len(sampler))
        except ValueError:  # only when even batches of one could not go round
            alone = len(BucketBatchSampler(lengths, **limits))
            assert alone + -alone % ranks > len(lengths)
            assume(False)
        sampler.set_epoch(epoch)
        counts.add(len(list(sampler)))
        batches += sampler
    assert len(counts) == 1
    assert sorted(i for batch in batches for i in batch) == list(range(len(lengths)))
    for batch in batches:
        assert 1 <= len(batch) <= limits.get("batch_size", np.inf)
        assert len(batch) * max(lengths[i] for i in batch) <= limits.get(
            "max_tokens", np.inf
        )


def test_order_follows_the_seed_and_the_epoch():
    def order(seed, epoch):
        sampler = BucketBatchSampler(TAIL, max_tokens=2048, seed=seed)
        sampler.set_epoch(epoch)
        return [frozenset(batch) for batch in sampler]

    assert order(1, 0) == order(1, 0)
    for other in (order(1, 1), order(0, 1), order(2, 0)):
        assert len(set(order(1, 0)) & set(other)) < 5
    cells = sum(len(batch) * TAIL[list(batch)].max() for batch in order(0, 0))
    assert TAIL.sum() / cells > 0.95


def test_ranks_have_similar_loads_at_each_step():
    first, second = (
        np.array(
            [
                TAIL[batch].max()
                for batch in BucketBatchSampler(
                    TAIL, batch_size=32, num_replicas=2, rank=rank
                )
            ]
        )
        for rank in (0, 1)
    )
    assert np.abs(first - second).sum() < 0.03 * first.sum()


@pytest.mark.parametrize(
    "column",
    [
        iter,
        np.uint8,
        np.uint64,
        lambda x: np.ma.array(x, mask=False),
        lambda x: dict(enumerate(x)).values(),
        lambda x: list(torch.tensor(x, dtype=float)),
        torch.tensor,
        lambda x: pd.Series(x, index=[9, 8, 7, 6], dtype=float),
        lambda x: pd.Series(x, dtype="Int64"),
        lambda x: datasets.Dataset.from_dict({"n": x})["n"],
    ],
)
def test_any_kind_of_column(column):
    lengths = [200, 3, 100, 255]
    assert profile(column(lengths)) == profile(lengths)
    assert list(pack(column(lengths), 300)) == list(pack(lengths, 300))


every_use = pytest.mark.parametrize(
    "use",
    [profile, lambda x: pack(x, 9), lambda x: BucketBatchSampler(x, batch_size=2)],
)


@every_use
@pytest.mark.parametrize(
    "bad", [-1, -0.5, float("nan"), float("inf"), None, "text", [1, 2], 2**64, 1e30]
)
def test_a_bad_length_is_named(use, bad):
    with pytest.raises(ValueError, match="lengths: sample 1 is"):
        use([3, bad])


@every_use
@pytest.mark.parametrize(
    ("lengths", "message"),
    [
        ({0: 5, 1: 6}, "keys are not lengths"),
        ({5, 6}, "is a set"),
        ({0: 5}.keys(), "is a dict_keys"),
        (5, "Pass a list"),
        (torch.tensor(5), "Pass a list"),
        (np.ma.array([5, 6], mask=[0, 1]), "sample 1 is None"),
        (np.uint64([5, 2**63]), "sample 1 is 9223372036854775808"),
        (pd.Series([5, None], dtype="Int64"), "sample 1 is"),
    ],
)
def test_what_is_not_a_column_of_lengths(use, lengths, message):
    with pytest.raises(ValueError, match=message):
        use(lengths)


@pytest.mark.parametrize(
    "use",
    [
        profile,
        lambda x: pack(x, 9),
        lambda x: BucketBatchSampler(x, batch_size=2, capacity=9),
    ],
)
def test_what_needs_one_integer_per_sample(use):
    with pytest.raises(ValueError, match="sample 1 is 2.5, not a count"):
        use([3, 2.5])
    with pytest.raises(ValueError, match="Pass one column"):
        use(pd.DataFrame([[5, 6], [7, 8]]))


def test_the_advice_for_a_mapping_works():
    lengths = {0: 50, 1: 60, 2: 40}
    with pytest.raises(ValueError) as error:
        pack(lengths, 100)
    advised = eval(re.search(r"pass (.*)\.$", str(error.value))[1])
    assert list(pack(advised, 100)) == [[1, 2], [0]]


@pytest.mark.parametrize("number", [np.int8, np.uint8, np.uint64, torch.tensor])
def test_any_kind_of_integer(number):
    def batches(number):
        options = {"batch_size": 100, "seed": 3, "num_replicas": 120, "rank": 119}
        options = {name: number(value) for name, value in options.items()}
        sampler = BucketBatchSampler(TAIL, **options, bucket_batches=number(4))
        sampler.set_epoch(number(2))
        return list(sampler)

    assert batches(number) == batches(int)
    lengths = TAIL[:300]
    assert profile(lengths, batch_size=number(100), max_length=number(100)) == profile(
        lengths, batch_size=100, max_length=100
    )


@given(st.lists(st.integers(1, 9), min_size=1, max_size=8), st.integers(1, 24))
def test_evening_out_splits_the_first_of_the_fullest(sizes, ranks):
    edges = np.cumsum([0, *sizes])
    assume(len(sizes) + -len(sizes) % ranks <= sum(sizes))
    expected = edges.tolist()
    while (len(expected) - 1) % ranks:
        start, end = max(pairwise(expected), key=lambda batch: batch[1] - batch[0])
        expected = sorted([*expected, (start + end) // 2])
    assert even_out(edges, ranks).tolist() == expected


def test_the_advice_for_too_few_samples_works():
    options = {"batch_size": 1, "num_replicas": 4, "rank": 0}
    with pytest.raises(ValueError, match="multiple of 4 samples"):
        len(BucketBatchSampler([5] * 10, **options))
    assert len(BucketBatchSampler([5] * 8, **options)) == 2


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"max_tokens": 8}, "sample 1 has length 9, more than max_tokens=8"),
        ({}, "need a limit"),
        ({"batch_size": 0}, "batch_size must be"),
        ({"batch_size": 2, "seed": None}, "seed must be an integer"),
        ({"batch_size": 2, "rank": 0.0}, "rank must be an integer"),
        ({"batch_size": 2, "num_replicas": 2}, "rank is None"),
        ({"batch_size": 2, "num_replicas": 2, "rank": 2}, "rank is 2"),
        ({"batch_size": 1, "num_replicas": 2, "rank": 0}, "same number of batches"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(ValueError, match=message):
        list(BucketBatchSampler([3, 9, 4], **options))


def test_profile_by_hand():
    report = profile([2, 2, 4, 12], batch_size=4, max_length=8)
    assert report.strategies["fixed"] == report.strategies["dynamic"]
    assert report.strategies["dynamic"] == pytest.approx((0.5, 32, 0.2))
    assert report.strategies["packed"] == pytest.approx((1, 16, 0.2))
    assert "Truncation cuts 20%" in report.recommendation
    assert len(report.plot().patches) == 2 * 6


def test_profile_counts_the_split():
    report = profile([500, 10, 8, 10], batch_size=4)
    assert report.split == pytest.approx((528 / 530, 500, 0))
    assert re.search(r"dynamic .*\nsplit +100% +500 ", str(report))
    assert "split_batch. That needs 26% of the cells" in report.recommendation


def test_profile_recommends_what_pays():
    assert "Dynamic padding is enough" in str(profile([98, 99, 100] * 50))
    assert "Dynamic padding is enough" in str(profile([10, 7]))  # 85% real
    assert "1.3 cells for each real token" in str(profile([10, 5]))  # 75% real
    assert "split_batch" not in str(profile([10, 5]))  # a part costs more than that
    in_order = "use_packed_attention.*split_batch.*BucketBatchSampler"
    assert re.search(in_order, profile(TAIL)._repr_html_())
    with pytest.raises(ValueError, match="no sample has any tokens"):
        profile([])


def advised_calls(recommendation):
    return re.findall(r"\b\w+\((?:[^()]|\([^()]*\))*\)", recommendation)


@pytest.mark.parametrize("column", [list, np.uint16, torch.tensor, pd.Series])
@pytest.mark.parametrize("max_length", [None, 128, 600])
def test_the_recommended_calls_work_as_written(column, max_length):
    lengths = TAIL[:100].tolist()
    report = profile(column(lengths), max_length=max_length)
    names = {"BucketBatchSampler": BucketBatchSampler, "pack": pack}
    calls = [c for c in advised_calls(report.recommendation) if "lengths" in c]
    assert calls
    for call in calls:
        batches = list(eval(call, {**names, "lengths": column(lengths)}))
        assert sorted(sum(batches, [])) == list(range(100))
        if call.startswith("Bucket"):
            cut = np.minimum(lengths, max_length or 512)
            largest = max(len(batch) * cut[batch].max() for batch in batches)
            assert largest == report.strategies["budget"].largest_batch


def test_the_advice_on_truncation_works(bert):
    texts = ["word " * 30, "word"]
    report = profile([len(ids) for ids in bert(texts)["input_ids"]], max_length=12)
    call = advised_calls(report.recommendation)[-1]
    names = {"tokenizer": bert, "texts": texts}
    assert [len(ids) for ids in eval(call, names)["input_ids"]] == [12, 3]

    option = re.search(r"add (\S+),", report.recommendation)[1]
    windows = eval(f"{call[:-1]}, {option})", names)["input_ids"]
    assert [len(ids) for ids in windows] == [12, 12, 12, 3]


def test_profile_takes_a_tokenizers_way_of_saying_no_limit():
    report = profile([3, 5], max_length=int(1e30))
    assert report.strategies["dynamic"] == (0.8, 10, 0)


def test_a_max_length_that_cuts_nothing_does_not_change_the_budget():
    lengths = [5, 9, 2, 7, 3, 3, 8] * 100
    plain, roomy = profile(lengths), profile(lengths, max_length=131_072)
    assert roomy.strategies["budget"] == plain.strategies["budget"]
    assert roomy.recommendation == plain.recommendation
