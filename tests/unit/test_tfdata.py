import numpy as np
import pytest
import torch

from padwise import PadCollator

tf = pytest.importorskip("tensorflow")
from padwise.integrations.tfdata import from_samples, padded_batches  # noqa: E402


@pytest.mark.parametrize(
    "column",
    [
        [[3, 1, 4], [], [2**40]],
        [[0.5], [1, 2]],
        [1, 0.5],
        [np.ones((2, 3), np.float16), np.ones((0, 3), np.float16)],
        [np.ones((3, 4, 6), np.uint8), np.ones((3, 5, 2), np.uint8)],
        [[], [[1, 2], [3, 4]]],
    ],
)
def test_gives_the_same_batch_as_pad_collator(column):
    samples = [({"x": item}, 1) for item in column]
    ((inputs, labels),) = padded_batches(from_samples(samples), 8)
    expected = PadCollator()(samples)[0]["x"].numpy()
    np.testing.assert_array_equal(inputs["x"].numpy(), expected, strict=True)
    assert labels.numpy().tolist() == [1] * len(column)


def test_the_first_axis_stays_open_and_features_are_known():
    dataset = from_samples([np.ones((2, 80)), np.ones((2, 80))])
    assert dataset.element_spec.shape.as_list() == [None, 80] and len(dataset) == 2


def test_strings_pad_values_and_shapes():
    dataset = from_samples([{"x": [1], "s": "日本"}, {"x": [2, 3], "s": "b"}])
    (batch,) = padded_batches(
        dataset,
        2,
        padding_values={"x": np.int64(-1), "s": ""},
        padded_shapes={"x": [3], "s": []},
    )
    assert batch["x"].numpy().tolist() == [[1, -1, -1], [2, 3, -1]]
    assert [s.decode() for s in batch["s"].numpy()] == ["日本", "b"]


@pytest.mark.parametrize(
    ("values", "pads"),
    [
        (None, [0, 0, 0]),
        (-1, [-1, -1, -1]),
        (({"y": 0.5}, -100), [0, 0.5, -100]),
        ((7, tf.constant(8, tf.int64)), [7, 7, 8]),
        ([0, -100], [0, 0, -100]),
        ((torch.tensor(7), tf.constant(8, tf.int32)), [7, 7, 8]),
        (({"y": -np.inf}, None), [0, -np.inf, 0]),
    ],
)
def test_pad_values_take_each_fields_dtype(values, pads):
    rows = [({"x": [1] * n, "y": [1.0] * n, "s": "a"}, [1] * n) for n in (1, 2)]
    ((inputs, tags),) = padded_batches(from_samples(rows), 2, padding_values=values)
    assert [float(field[0, 1]) for field in (inputs["x"], inputs["y"], tags)] == pads


@pytest.mark.parametrize(
    ("values", "message"),
    [(0.5, "field 'x'.* does not fit"), (-1, "does not fit"), ({"z": 0}, "field 'z'")],
)
def test_bad_pad_values(values, message):
    with pytest.raises(ValueError, match=message):
        padded_batches(from_samples([{"x": np.uint8([1])}]), 2, padding_values=values)


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ((0,), "has 1 value.* have 2 field"),
        ([0, 0, 0], "has 3 value.* have 2 field"),
        (({"z": 0}, 0), "names the field '0.z'"),
        (((0,), 0), r"field '0'.* Pass a dict with some of the keys \['x'\]"),
        ((0, [1, 2]), "field '1'.* single pad value"),
        ((0, {"x": 1}), "field '1'.* single pad value"),
        ("0", "field '0.x'.* single pad value"),
        ((-1e9, 0), "field '0.x'.* does not fit float16"),
        ((70_000, 0), "does not fit float16"),
        ((1e-9, 0), "does not fit float16"),
        ((tf.constant(-1e9), 0), "does not fit float16"),
        ((0, 2**63), "field '1'.* does not fit int64"),
        ((0, 2**70), "does not fit int64"),
        ((0, np.nan), "does not fit int64"),
    ],
)
def test_pad_values_that_do_not_match_the_elements(values, message):
    dataset = from_samples([({"x": np.float16([1])}, [1])])
    with pytest.raises(ValueError, match=message):
        padded_batches(dataset, 2, padding_values=values)


def test_a_wider_dtype_takes_the_pad_value():
    dataset = from_samples([np.float16([1]), np.float16([])])
    wider = dataset.map(lambda x: tf.cast(x, tf.float32))
    (batch,) = padded_batches(wider, 2, padding_values=-1e9)
    assert batch.numpy().tolist() == [[1], [-1e9]]


@pytest.mark.parametrize(
    "number", [np.int8, np.uint64, torch.tensor, lambda n: tf.constant(n, tf.int64)]
)
def test_any_kind_of_integer(number):
    def batches(number):
        options = {"shuffle_buffer": number(9), "seed": number(3)}
        dataset = padded_batches(tf.data.Dataset.range(9), number(4), **options)
        return [batch.numpy().tolist() for batch in dataset]

    assert batches(number) == batches(int)


def test_batch_mates_change_each_epoch():
    batches = padded_batches(from_samples(range(20)), 2, shuffle_buffer=20, seed=0)
    first, second = ({frozenset(b.numpy()) for b in batches} for _ in range(2))
    assert first != second and set().union(*first) == set(range(20))
    with pytest.raises(ValueError, match="would mean 1"):
        padded_batches(from_samples([1]), 2, shuffle_buffer=True)


@pytest.mark.parametrize(
    ("second", "message"),
    [
        ({}, "field 'x': sample 1 lacks"),
        ({"x": None}, "field 'x': sample 1 is None"),
        ({"x": [1]}, "field 'x': sample 1 is 1-D"),
        ({"x": [[1], [2, 3]]}, "field 'x': sample 1 is ragged inside"),
    ],
)
def test_bad_samples(second, message):
    with pytest.raises((ValueError, TypeError), match=message):
        from_samples([{"x": [[1]]}, second])


def test_columns_are_not_taken_for_samples():
    pandas = pytest.importorskip("pandas")
    columns = {"ids": [[1, 2], [3]], "label": [0, 1]}
    for samples in (columns, pandas.DataFrame(columns)):
        with pytest.raises(TypeError, match=r"DataFrame\(samples\).to_dict"):
            from_samples(samples)
        dataset = from_samples(pandas.DataFrame(samples).to_dict("records"))
        (batch,) = padded_batches(dataset, 2)
        assert batch["ids"].numpy().tolist() == [[1, 2], [3, 0]]


def test_a_step_before_the_batches_runs_again_in_each_epoch():
    epochs = iter([[1], [2]])
    spec = tf.TensorSpec([None], tf.int64)
    changing = tf.data.Dataset.from_generator(
        lambda: [next(epochs)], output_signature=spec
    )
    batches = padded_batches(changing, 4)
    assert [x.numpy().tolist() for _ in range(2) for x in batches] == [[[1]], [[2]]]
