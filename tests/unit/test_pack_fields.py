"""Other fields travel with the packed ids, and `unpack` takes the rows apart again."""

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from padwise import PackCollator, unpack

SHAPES = [{}, {"capacity": 6}, {"capacity": 40}, {"capacity": 6, "rows": 7}]


@settings(max_examples=60)
@given(
    st.lists(st.integers(0, 6), min_size=1, max_size=6).filter(any),
    st.sampled_from(SHAPES),
)
def test_each_sample_gets_its_own_fields_back(lengths, shape):
    samples = [
        {
            "input_ids": [0] * n,
            "advantages": [i + t / 8 for t in range(n)],
            "vectors": np.full((n, 3), i, np.float64),
            "completion_mask": [1] * n,
            "reward": i / 2,
            "id": f"text {i}",
        }
        for i, n in enumerate(lengths)
    ]
    batch = PackCollator(block_mask=False, **shape)(samples)
    for name in ("input_ids", "advantages", "vectors", "completion_mask"):
        parts = [part.tolist() for part in unpack(batch[name], batch)]
        assert parts == [np.asarray(sample[name]).tolist() for sample in samples]
        assert batch[name].sum() == sum(np.sum(sample[name]) for sample in samples)
    assert batch["vectors"].dtype == torch.float64
    assert batch["reward"].tolist() == [sample["reward"] for sample in samples]
    assert batch["id"] == [sample["id"] for sample in samples]


@pytest.mark.parametrize("shape", SHAPES)
def test_gradients_flow_through_unpack(shape):
    batch = PackCollator(block_mask=False, **shape)([[5], [6, 6, 6], [7] * 6])
    values = torch.ones(*batch["input_ids"].shape, 2, requires_grad=True)
    unpack(values, batch)[1].sum().backward()
    assert values.grad[..., 0].equal((batch["input_ids"] == 6).float())


def test_tags_are_padded_with_minus_100_and_keep_their_first():
    sample = {"input_ids": [5, 6], "ner_tags": [3, 0]}
    batch = PackCollator(capacity=3, rows=1, block_mask=False)([sample])
    assert batch["ner_tags"].tolist() == [[3, 0, -100]]


def test_fields_lose_a_batch_axis_with_the_ids():
    samples = [
        {"input_ids": torch.ones(1, n).long(), "weights": torch.ones(1, n)}
        for n in (1, 2)
    ]
    assert PackCollator(block_mask=False)(samples)["weights"].shape == (1, 3)


@pytest.mark.parametrize(
    ("second", "message"),
    [
        ({"logprobs": [0.5]}, "'logprobs': sample 1 has 1 entries for 2 ids"),
        ({"logprobs": 0.5}, "'logprobs': sample 1 has no entries for 2 ids"),
        ({"logprobs": [None, 0.5]}, "'logprobs': sample 1 .*None.*remove the field"),
        ({"reward": [0.5, 0.5]}, "'reward': sample 1 has a list"),
    ],
)
def test_a_field_that_does_not_line_up_is_refused(second, message):
    first = {"input_ids": [5, 6], "logprobs": [0.5, 0.5], "reward": 1.0}
    with pytest.raises((ValueError, TypeError), match=message):
        PackCollator(block_mask=False)([first, first | second])


@pytest.mark.parametrize(
    ("name", "message"),
    [("position_ids", "makes itself"), ("label_ids", "rename it 'labels'")],
)
def test_a_field_that_would_be_overruled_is_refused(name, message):
    with pytest.raises(ValueError, match=f"'{name}'.*{message}"):
        PackCollator(block_mask=False)([{"input_ids": [5, 6], name: [0, 1]}])


def test_unpack_refuses_what_does_not_fit():
    batch = PackCollator(capacity=3, block_mask=False)([[5], [6, 7, 8]])
    ids = batch["input_ids"]
    with pytest.raises(ValueError, match="unpack first, and then shift"):
        unpack(ids[:, 1:], batch)
    with pytest.raises(ValueError, match="order is not known"):
        unpack(ids, {"position_ids": batch["position_ids"]})
    with pytest.raises(TypeError, match="use unpad"):
        unpack(ids, ids != 0)


def test_labels_that_are_shifted_already_are_refused():
    collate = PackCollator(block_mask=False)
    with pytest.raises(ValueError, match="'labels': .* would shift them again"):
        collate([{"input_ids": [5, 6, 7], "labels": [-100, 7, 2]}] * 2)
    same = collate([{"input_ids": [5, 5, 5], "labels": [5, 5, 5]}])
    assert same["labels"].tolist() == [[-100, 5, 5]]
