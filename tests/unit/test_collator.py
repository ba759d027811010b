import copy
from collections import OrderedDict, defaultdict, namedtuple
from types import MappingProxyType

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from padwise import PadCollator

Clip = namedtuple("Clip", "frames name")


def nested(n):
    return {
        "ids": list(range(n)),
        "clip": Clip(np.ones((n, 2), np.float16), "a"),
        "pair": (torch.ones(n, dtype=torch.bool), 0.5),
        "boxes": torch.zeros(n, 4),
    }


def outline(batch):
    if isinstance(batch, torch.Tensor):
        return batch.dtype, batch.ndim
    if isinstance(batch, dict):
        return {key: outline(value) for key, value in batch.items()}
    return (type(batch), *map(outline, batch)) if isinstance(batch, tuple) else list


@given(st.lists(st.integers(0, 3), min_size=1, max_size=4))
def test_structure_and_dtypes_do_not_depend_on_lengths(lengths):
    batch = PadCollator(masks=True, lengths="ids", keep="boxes")(
        [nested(n) for n in lengths]
    )
    mask = (torch.bool, 2)
    assert outline(batch) == {
        "ids": (torch.int64, 2),
        "ids_mask": mask,
        "ids_lengths": (torch.int64, 1),
        "clip": (Clip, (tuple, (torch.float16, 3), mask), list),
        "pair": (tuple, (tuple, mask, mask), (torch.float32, 1)),
        "boxes": list,
    }
    assert batch["ids_lengths"].tolist() == lengths


def test_options_by_field():
    collate = PadCollator(
        value={"ids": -1, "clip.frames": 7}, side={"ids": "left"}, length={"pair.0": 4}
    )
    batch = collate([nested(1), nested(2)])
    assert batch["ids"].tolist() == [[-1, 0], [0, 1]]
    assert batch["clip"].frames[0].tolist() == [[1, 1], [7, 7]]
    assert batch["pair"][0].shape == (2, 4)


def test_bare_samples_and_tuples():
    assert PadCollator()([[4, 5, 6], [7]]).tolist() == [[4, 5, 6], [7, 0, 0]]
    (x, lengths), y = PadCollator(value={0: 9}, lengths=[0])([([1], 0), ([2, 3], 1)])
    assert [t.tolist() for t in (x, lengths, y)] == [[[1, 9], [2, 3]], [1, 2], [0, 1]]


@pytest.mark.parametrize(
    ("make", "kind"),
    [
        (OrderedDict, OrderedDict),
        (lambda d: defaultdict(list, d), defaultdict),
        (MappingProxyType, MappingProxyType),
    ],
)
def test_mapping_types_are_kept_and_not_modified(make, kind):
    samples = [make({"x": [1]}), make({"x": [2, 3]})]
    before = copy.deepcopy([dict(s) for s in samples])
    batch = PadCollator(masks=True)(samples)
    assert type(batch) is kind and batch["x"].tolist() == [[1, 0], [2, 3]]
    assert [dict(s) for s in samples] == before


@pytest.mark.parametrize(
    "column", [["a", "b"], [b"a", b""], [[], ["a", "b"]], [np.str_("a"), "b"]]
)
def test_strings_pass_through(column):
    assert PadCollator()([{"s": item} for item in column]) == {"s": column}


@pytest.mark.parametrize(
    ("column", "dtype"),
    [
        ([1, 2], torch.int64),
        ([True, False], torch.bool),
        ([1, 0.5], torch.float32),
        ([2, np.int32(1)], torch.int32),
        ([np.int32(1), 2], torch.int32),
        ([np.float64(1), np.float64(0.1)], torch.float64),
        ([torch.tensor(1).half()] * 2, torch.half),
    ],
)
def test_scalars_stack(column, dtype):
    batch = PadCollator(value=-100, length=8)(column)
    assert (batch.tolist(), batch.dtype) == (column, dtype)


@pytest.mark.parametrize(
    ("first", "second", "options", "message"),
    [
        ([1], [[1]], {}, "sample 1 is 2-D"),
        (1, [1], {}, "sample 1 is 1-D"),
        (1, [], {}, "sample 1 is 1-D"),
        ([1], 1, {}, "sample 1 is 0-D"),
        ([1], None, {}, "sample 1 is None"),
        (None, "a", {}, "sample 0 is None"),
        ("a", None, {}, "sample 1 is None"),
        ({"k": 1}, None, {}, "sample 1 is None"),
        ((1, 2), (1,), {}, "sample 1 .* use a list"),
        (object(), object(), {}, "sample 0 .* keep="),
        (np.int64([1]), np.float32([1]), {}, "sample 1 is torch.float32"),
        (torch.tensor(1), torch.tensor(0.5), {}, "sample 1 is torch.float32"),
        (np.uint8([1]), np.uint8([1]), {"value": -1}, "pad value -1 .* sample 0"),
        ([1], [1, 2], {"length": 1}, "sample 1 has length 2"),
        (1, 2, {"masks": ["a.x"]}, "sample 0 is a single number"),
    ],
)
def test_errors_name_the_field_and_the_sample(first, second, options, message):
    with pytest.raises((ValueError, TypeError), match=f"field 'a.x': .*{message}"):
        PadCollator(**options)([{"a": {"x": first}}, {"a": {"x": second}}])


@pytest.mark.parametrize(
    ("samples", "options", "message"),
    [
        ([], {}, "batch is empty"),
        ([{"x": 1}, None], {}, "sample 1 is None"),
        ([None, {"x": 1}], {}, "sample 0 is None"),
        ([{"x": 1, "y": 1}, {"x": 1}], {}, "field 'y': sample 1 lacks"),
        ([{"x": 1}, {"x": 1, "y": 1}], {}, "field 'y': sample 0 lacks"),
        ([{"x": [1]}], {"value": {"z": 1}}, "value= names the field 'z'"),
        ([{"x": [1], "x_mask": [1]}], {"masks": "x"}, "field 'x_mask'.* overwrite"),
    ],
)
def test_bad_batches(samples, options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        PadCollator(**options)(samples)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"side": "up"}, "side must be"),
        ({"length": {"ids": -1}}, "field 'ids': length must be"),
        ({"dtype": float}, "dtype must be one of PyTorch's"),
    ],
)
def test_options_are_checked_when_the_collator_is_built(options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        PadCollator(**options)
