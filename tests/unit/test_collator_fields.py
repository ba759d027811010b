"""Fields that need more than padding: named masks, shared widths, concatenation."""

from collections import Counter
from dataclasses import dataclass, field

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from transformers import Wav2Vec2Config, Wav2Vec2ForCTC

from padwise import PadCollator

pytestmark = pytest.mark.filterwarnings("error::UserWarning")
SIZES = st.lists(st.integers(0, 5), min_size=1, max_size=4)


@torch.no_grad()
def test_wav2vec2_reads_a_mask_under_its_own_name():
    torch.manual_seed(0)
    config = Wav2Vec2Config(
        hidden_size=16,
        num_hidden_layers=1,
        num_attention_heads=2,
        intermediate_size=16,
        conv_dim=(8, 8),
        conv_stride=(5, 2),
        conv_kernel=(10, 3),
        feat_extract_norm="layer",
        do_stable_layer_norm=True,
    )
    model = Wav2Vec2ForCTC(config).eval()
    samples = [
        {"input_values": torch.randn(n), "labels": [5] * (n // 200)} for n in (200, 600)
    ]
    collate = PadCollator(masks=["input_values"])
    alone = sum(model(**collate([sample])).loss for sample in samples)
    torch.testing.assert_close(model(**collate(samples)).loss, alone)

    other = PadCollator(masks={"input_values": "mask"})
    assert abs(model(**other(samples)).loss - alone) > 1  # as chapter 9 says


def test_lengths_can_be_named_inside_a_nested_field():
    collate = PadCollator(lengths={"clip.frames": "sizes"}, masks={"clip.frames": True})
    clip = collate([{"clip": {"frames": [1.0] * n}} for n in (1, 2)])["clip"]
    assert list(clip) == ["frames", "frames_mask", "sizes"]
    assert clip["sizes"].tolist() == [1, 2]


@given(
    sizes=st.lists(st.tuples(*[st.integers(1, 5)] * 3), min_size=1, max_size=3),
    side=st.sampled_from(["right", "left"]),
    multiple=st.sampled_from([1, 4]),
)
def test_fields_share_a_width(sizes, side, multiple):
    samples = [
        {"chosen": {"ids": [1] * a}, "rejected": np.ones((2, b)), "other": [1] * c}
        for a, b, c in sizes
    ]
    batch = PadCollator(
        same_width=["chosen.ids", "rejected"],
        axes={"rejected": -1},
        side=side,
        multiple_of=dict.fromkeys(["chosen.ids", "rejected", "other"], multiple),
        masks=True,
    )(samples)

    def width(longest):
        return -(-longest // multiple) * multiple

    a, b, c = zip(*sizes, strict=True)
    chosen, rejected = batch["chosen"]["ids_mask"], batch["rejected_mask"]
    assert chosen.shape[1] == rejected.shape[1] == width(max(a + b))
    assert (*chosen.sum(1).tolist(), *rejected.sum(1).tolist()) == a + b
    assert batch["other"].shape[1] == width(max(c))


def test_each_group_has_its_own_width():
    batch = PadCollator(same_width=[(0, 1), (2, 3)])([([1], [1] * 2, [1] * 4, [1] * 3)])
    assert [part.shape[1] for part in batch] == [2, 2, 4, 4]


@given(SIZES, st.sampled_from([torch.clone, torch.Tensor.numpy, torch.Tensor.tolist]))
def test_concatenated_fields_equal_cat(sizes, kind):
    patches = [torch.arange(n * 2.0).view(n, 2) for n in [*sizes, 1]]
    samples = [{"patches": kind(x), "ids": [7] * (len(x) + 1)} for x in patches]
    batch = PadCollator(concatenate=["patches"], masks=True, lengths=True)(samples)
    torch.testing.assert_close(batch["patches"], torch.cat(patches))
    assert batch["patches_lengths"].tolist() == [*sizes, 1]
    assert "ids_mask" in batch and "patches_mask" not in batch


def test_concatenating_nothing_keeps_the_features():
    batch = PadCollator(concatenate=True)([torch.zeros(0, 4)] * 2)
    assert batch.shape == (0, 4)


@dataclass(frozen=True, slots=True)
class Clip:
    frames: list
    name: str
    size: int = field(init=False)

    def __post_init__(self):
        assert isinstance(self.name, str)
        object.__setattr__(self, "size", len(self.frames))


def test_dataclasses_are_structure():
    clips = [Clip([1.0], "a"), Clip([2.0, 3.0], "b")]
    batch = PadCollator(masks=["clip.frames"])([{"clip": x} for x in clips])["clip"]
    values, mask = batch.frames
    assert type(batch) is Clip and values.tolist() == [[1, 0], [2, 3]]
    assert mask.sum(1).tolist() == batch.size.tolist() == [1, 2]
    assert batch.name == ["a", "b"] and clips[0] == Clip([1.0], "a")
    assert PadCollator(keep=[0])([(x, 1) for x in clips])[0] == clips


def test_counters_are_not_added_up():
    assert PadCollator()([Counter(a=1), Counter(a=2)])["a"].tolist() == [1, 2]


def test_a_field_that_is_empty_in_every_sample():
    samples = [{"x": []}] * 2
    assert PadCollator()(samples)["x"].shape == (2, 0)
    assert PadCollator(dtype={"x": torch.half})(samples)["x"].dtype == torch.half
    assert PadCollator(keep=["x"])(samples)["x"] == [[], []]


@pytest.mark.parametrize("kind", [tuple, list])
def test_flat_puts_each_mask_after_its_field(kind):
    collate = PadCollator(masks=[0], lengths=[0], flat=True)
    batch = collate([kind([[7, 8], 0]), kind([[9], 1])])
    expected = [[[7, 8], [9, 0]], [[True, True], [True, False]], [2, 1], [0, 1]]
    assert [part.tolist() for part in batch] == expected


def test_a_dict_of_columns_by_its_advice():
    columns = {"ids": [[1], [2, 3]], "label": [0, 1]}
    with pytest.raises(TypeError, match="one mapping") as error:
        PadCollator()(columns)
    advice = str(error.value).rpartition("pass ")[2].rstrip(".")
    batch = PadCollator()(eval(advice, {"columns": columns}))
    assert batch["ids"].tolist() == [[1, 0], [2, 3]]


@pytest.mark.parametrize(
    ("options", "samples", "message"),
    [
        ({"masks": {0: "m"}}, [([1], 0)], "only a mapping has room"),
        ({"masks": {"a": "m", "b": "m"}}, [{"a": [1], "b": [1]}], "'m'.*overwrite"),
        ({"masks": {"a": "b"}}, [{"a": [1], "b": [1]}], "'b'.*overwrite"),
        ({"masks": ["a"]}, [{"a": (1, 2)}], "holds other fields.*a list"),
        ({"same_width": ["a"]}, [], "two or more fields"),
        ({"same_width": ["a", "z"]}, [{"a": [1]}], "names the field 'z'"),
        ({"same_width": ["a", "b"]}, [{"a": [1], "b": 1}], "'b': it is not padded"),
        ({"same_width": ["a", "b"], "length": {"a": 4}}, [], "same length="),
        ({"same_width": ["a", "b"], "axes": (0, 1)}, [], "one ragged axis"),
        ({"same_width": ["a", "b"], "keep": "b"}, [{"a": [1], "b": [1]}], "'b': it"),
        ({"concatenate": "a"}, [{"a": 1}], "'a': sample 0 is a single number"),
        ({"concatenate": "a", "masks": "a"}, [{"a": [1]}], "no padding to mask"),
        ({"concatenate": True}, [[[1, 2]], [[3]]], r"sample 1 has shape \(1, 1\)"),
        ({"concatenate": True}, [[[1, 2], []]], r"sample 0 holds .* \(2,\) and \(0,\)"),
        ({"concatenate": True}, [np.int64([1]), [0.5]], "sample 1 holds 0.5"),
        ({}, [Clip([1], "a"), ([1], "a", 1)], "sample 1 is a tuple"),
    ],
)
def test_bad_input(options, samples, message):
    with pytest.raises((TypeError, ValueError), match=message):
        PadCollator(**options)(samples)
