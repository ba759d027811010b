"""What PackCollator makes of its samples and options. No model is run here."""

import pickle
import re
import tracemalloc
from collections import namedtuple
from dataclasses import dataclass

import numpy as np
import pytest
import torch
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from padwise import PackCollator, pack

IDS = [[5, 6, 7], [8], [9, 0]]
NAMES = ("input_ids", "labels", "assistant_masks", "completion_mask")
TOKEN = st.tuples(
    st.integers(0, 9), st.sampled_from([-100, 3]), st.integers(0, 1), st.booleans()
)


@dataclass
class Sample:
    input_ids: list[int]


@settings(max_examples=60)
@given(
    st.lists(st.lists(TOKEN, max_size=5), min_size=1, max_size=6).filter(any),
    st.sets(st.sampled_from(NAMES[1:])),
    st.none() | st.integers(5, 12),
)
def test_it_equals_an_obvious_loop(tokens, extra, capacity):
    samples = [
        {
            name: [token[k] for token in sample]
            for k, name in enumerate(NAMES)
            if name == "input_ids" or name in extra
        }
        for sample in tokens
    ]
    assume(all(any(any(s[name]) for s in samples) for name in extra - {"labels"}))
    groups = pack(map(len, tokens), capacity) if capacity else [range(len(tokens))]
    rows = []
    for group in groups:
        rows.append([])
        for sample in (samples[i] for i in group):
            for at, token in enumerate(sample["input_ids"]):
                label = sample.get("labels", sample["input_ids"])[at]
                wanted = all(sample[name][at] for name in extra - {"labels"})
                rows[-1].append([token, label if at and wanted else -100, at])
    width = max(map(len, rows))

    batch = PackCollator(capacity=capacity, block_mask=True)(samples)
    cells = [batch[key] for key in ("input_ids", "labels", "position_ids")]
    expected = [row + [[0, -100, 0]] * (width - len(row)) for row in rows]
    assert torch.stack(cells, dim=-1).tolist() == expected
    assert {x.dtype for x in cells} == {torch.int64}


def test_own_labels_are_kept_and_not_modified():
    labels = torch.tensor([5, -100, 7])
    sample = {
        "input_ids": np.int32([5, 6, 7]),
        "labels": labels,
        "attention_mask": [1] * 3,
    }
    batch = PackCollator(mask_dtype=torch.half, block_mask=True)([sample, sample])
    assert batch["labels"].tolist() == [[-100, -100, 7] * 2] and labels[0] == 5
    assert batch["attention_mask"].dtype == torch.half


def test_a_batch_with_nothing_to_train_on_is_refused():
    with pytest.raises(ValueError, match="'assistant_masks': it is 0 in every sample"):
        PackCollator(block_mask=True)(
            [{"input_ids": [5, 6], "assistant_masks": [0, 0]}]
        )


@pytest.mark.parametrize(
    "convert",
    [
        tuple,
        np.uint16,
        torch.tensor,
        Sample,
        namedtuple("Named", "input_ids"),
        lambda ids: {"input_ids": tuple(ids)},
        lambda ids: [ids],
        lambda ids: (torch.tensor(ids),),
        lambda ids: list(torch.tensor(ids)),
        lambda ids: np.array(ids) if len(ids) > 1 else ids,
    ],
)
@pytest.mark.parametrize("ids", [IDS, [[5, 6], [7, 8]]])
def test_other_kinds_of_sample_give_the_same_batch(convert, ids):
    batch = PackCollator(block_mask=True)([convert(sample) for sample in ids])
    torch.testing.assert_close(batch, PackCollator(block_mask=True)(ids))


def test_samples_from_a_tokenizer_that_returns_tensors(gpt2):
    texts = ["The harvest was good", "Trade grew"]
    batch = PackCollator(block_mask=True)(
        [gpt2(text, return_tensors="pt") for text in texts]
    )
    torch.testing.assert_close(
        batch, PackCollator(block_mask=True)(list(map(gpt2, texts)))
    )


def test_the_advice_for_a_dict_of_columns_works(gpt2):
    columns = gpt2(["The harvest was good", "Trade grew"])
    with pytest.raises(TypeError, match="not a list of samples") as caught:
        PackCollator(block_mask=True)(columns)
    samples = eval(re.search(r"\[dict.*\]", str(caught.value))[0], {"columns": columns})
    assert PackCollator(block_mask=True)(samples)["position_ids"].tolist() == [
        [0, 1, 2, 3, 0, 1]
    ]


@pytest.mark.parametrize(
    ("samples", "message"),
    [
        ([], "batch is empty"),
        ([[]], "every sample is empty"),
        ([[1], None], "field 'input_ids': sample 1 is None"),
        ([[1], "a"], "field 'input_ids': sample 1 is a str"),
        ([[1], [0.5]], "field 'input_ids': sample 1 holds 0.5"),
        ([[1], [float("nan")]], "sample 1 holds nan"),
        ([[1], [2**63]], "sample 1 holds 9223372036854775808"),
        ([np.ma.array([1, 2], mask=[0, 1])], "sample 0 holds None"),
        ([torch.ones(2, 3)], "sample 0 holds 2 parts"),
        ([([1, 2], 0)], "sample 0 holds 2 parts"),
        ([[1], [1] * 9], "sample 1 has length 9"),
        ([{"text": "a"}], "field 'input_ids': sample 0 lacks"),
        ([{"input_ids": [1], "labels": 1}], "field 'labels': sample 0 .* a flat list"),
        ([{"input_ids": [1], "labels": [1, 2]}], "field 'labels': sample 0 has 2"),
        ([{"input_ids": [1, 0], "attention_mask": [1, 0]}], "unpadded"),
        ([{"input_ids": [1, 0], "attention_mask": [1, 2]}], "holds 2.*unpacked"),
        ([{"input_ids": [1, 2], "completion_mask": [1]}], "sample 0 has 1 entries"),
        (
            [{"input_ids": [1], "assistant_masks": [n]} for n in (1, -100)],
            "field 'assistant_masks': sample 1 holds -100",
        ),
        ([{"input_ids": [1], "completion_mask": [1]}, [1]], "sample 1 lacks this key"),
    ],
)
def test_bad_samples(samples, message):
    with pytest.raises((ValueError, TypeError), match=message):
        PackCollator(capacity=8, block_mask=True)(samples)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("capacity", 0),
        ("capacity", 7.5),
        ("block_mask", "False"),
        ("mask_dtype", torch.bool),
        ("mask_dtype", torch.float8_e4m3fn),
        ("mask_dtype", "bfloat16"),
    ],
)
def test_bad_options_are_refused_when_it_is_built(name, value):
    with pytest.raises(ValueError, match=name):
        PackCollator(**{"block_mask": True} | {name: value})


@pytest.mark.parametrize("capacity", [None, np.int8(6)])
def test_one_row_needs_no_offsets(capacity):
    batch = PackCollator(capacity=capacity, block_mask=False)(IDS)
    assert "position_ids" in batch and "cu_seq_lens_q" not in batch


@pytest.mark.parametrize(
    "move",
    [
        lambda key, x: x.to("meta") if torch.is_tensor(x) else x,
        lambda key, x: x if key == "use_cache" else x.to("meta", non_blocking=True),
        lambda key, x: x if isinstance(x, bool) else x.to("meta"),
    ],
)
def test_several_rows_have_offsets_that_survive_a_worker_and_a_move(move):
    batch = PackCollator(capacity=4, block_mask=False)(IDS)
    batch = pickle.loads(pickle.dumps(batch))
    assert batch["cu_seq_lens_q"].tolist() == [0, 3, 4, 6, 7, 8]

    moved = {key: move(key, x) for key, x in batch.items()}
    for side in "qk":
        offsets, longest = moved[f"cu_seq_lens_{side}"], moved[f"max_length_{side}"]
        assert offsets.is_meta and offsets.dtype == torch.int32
        assert isinstance(longest, int) and longest == 3


@pytest.mark.parametrize(("kind", "capacity"), [(list, None), (np.int32, 2**16)])
def test_memory_follows_the_tokens(kind, capacity):
    samples = [kind([1] * 2**16)] + [[2] * 32] * 2**11  # as a padded batch, 1 GB
    with torch.profiler.profile(profile_memory=True) as profiler:
        tracemalloc.start()
        batch = PackCollator(capacity=capacity, block_mask=False)(samples)
        _, in_numpy = tracemalloc.get_traced_memory()
        tracemalloc.stop()
    in_torch = max((event.cpu_memory_usage for event in profiler.events()), default=0)
    assert batch["input_ids"].numel() == 2**17
    assert in_numpy + in_torch < 30e6


@pytest.mark.parametrize(
    ("lengths", "capacity"),
    [([32_000], None), ([8192] * 16, 8192), ([32] * 1024, None)],
)
def test_a_huge_mask_is_refused_and_the_way_out_works(lengths, capacity):
    samples = [np.ones(length, np.int64) for length in lengths]
    with pytest.raises(ValueError, match="1,000,000,000.*block_mask=False"):
        PackCollator(capacity=capacity, block_mask=True)(samples)
    batch = PackCollator(capacity=capacity, block_mask=False)(samples)
    assert batch["input_ids"].sum() == sum(lengths)
