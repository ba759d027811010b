"""What a field's name means: each collator gives the right batch, or refuses."""

import pickle
from functools import partial

import numpy as np
import pytest
import torch
import transformers as hf
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from trainer_tasks import SIZES

from padwise import PackCollator, PadCollator, TokenizeCollator, check_dataset, pad

pytestmark = pytest.mark.filterwarnings("error::UserWarning")
IDS = [[5, 6, 7], [8]]


@pytest.fixture(scope="module", params=["plain", "from_tokenizer"])
def make(request, bert):
    """BERT's pad token is 0, so the two must agree."""
    if request.param == "plain":
        return PadCollator
    return partial(PadCollator.from_tokenizer, bert)


def with_ids(**columns):
    columns = {"input_ids": IDS, **columns}
    rows = zip(*columns.values(), strict=True)
    return [dict(zip(columns, row, strict=True)) for row in rows]


def per_token(item):
    return [[item] * len(ids) for ids in IDS]


@pytest.mark.parametrize(
    ("name", "real", "padding"),
    [
        ("labels", 2, -100),
        ("ner_tags", 2, -100),
        ("chosen_labels", 2, -100),
        ("labels_chosen", 2, -100),
        ("attention_mask", 1, 0),
        ("attention_mask", 1.0, 0),
        ("attention_mask_chosen", 1, 0),
        ("src_key_padding_mask", False, True),
        ("special_tokens_mask", 0, 1),
        ("padding_mask", False, True),
        ("padding_mask", 1, 0),
        ("token_type_ids", 1, 0),
        ("mm_token_type_ids", 1, 0),
        ("position_ids", 1, 0),
    ],
)
def test_a_known_field_has_one_pad_value(make, name, real, padding):
    samples = with_ids(**{name: per_token(real)})
    for collate in (make(), make(value=50256), check_dataset(samples).collator):
        assert collate(samples)[name][1].tolist() == [real, padding, padding]
    for setting in (4, {"input_ids": 4}):
        side = "left" if setting == 4 else {"input_ids": "left"}
        batch = make(multiple_of=setting, side=side)(samples)
        assert batch[name][1].tolist() == [padding] * 3 + [real]
    assert make(value={name: 1})(samples)[name][1].tolist() == [real, 1, 1]


@pytest.mark.parametrize("name", ["weights", "label_weights", "target", "hashtags"])
def test_a_plain_field_gets_0_or_the_one_value(make, name):
    samples = with_ids(**{name: per_token(2)})
    assert make()(samples)[name][1].tolist() == [2, 0, 0]
    assert make(value=9)(samples)[name][1].tolist() == [2, 9, 9]


def test_labels_without_ids_and_with_the_users_own_value_to_skip():
    samples = [{"input_features": torch.ones(2, 4), "labels": [7] * n} for n in (2, 1)]
    assert PadCollator()(samples)["labels"][1].tolist() == [7, -100]
    assert PadCollator(value=-1)(samples)["labels"][1].tolist() == [7, -1]


@pytest.mark.parametrize(
    ("name", "column", "options"),
    [
        ("labels", per_token(0.5), {}),
        ("labels", [np.uint8(x) for x in IDS], {"dtype": {"labels": torch.uint8}}),
        ("padding_mask", [[1, 1, 0], [1]], {}),
        ("key_padding_mask", per_token(True), {}),
        ("key_padding_mask", per_token(0.0), {}),
        ("attention_mask", per_token(0.0), {}),
        ("entity_mask", per_token(1), {"value": 50256}),
    ],
)
def test_an_unknown_pad_value_is_refused_until_it_is_named(make, name, column, options):
    samples = with_ids(**{name: column})
    with pytest.raises(ValueError, match=f"'{name}': it needs padding.*value="):
        make(**options)(samples)
    assert make(**options)(samples[:1])[name].shape == (1, 3)
    assert make(**options | {"value": {name: 1}})(samples)[name][1, 2] == 1


@pytest.mark.parametrize("large", [1767000030.0, np.array([1767000030.0]).tolist()])
def test_timestamps_are_refused_until_they_have_a_dtype(large):
    samples = [{"t": np.zeros_like(large).tolist()}, {"t": large}]
    with pytest.raises(ValueError, match="'t': sample 1 holds 1767000030.0.*float64"):
        PadCollator()(samples)
    assert PadCollator(dtype={"t": torch.float64})(samples)["t"][1].tolist() == large
    assert PadCollator(dtype=torch.float32)(samples)["t"].dtype == torch.float32
    assert pad([[-1e9, 0.1, float("inf")]]).values.dtype == torch.float32


# Widths


@given(
    sizes=st.lists(st.integers(1, 4), min_size=1, max_size=3),
    width=st.sampled_from([{"multiple_of": 8}, {"length": {"input_ids": 8}}]),
    field=st.sampled_from(
        [
            ("labels", [0, 1, 0]),
            ("labels", [0.0, 1.0, 0.0]),
            ("features", [0.5, 2.5, 1.0]),
            ("size", [48, 64]),
            ("image", torch.ones(3, 5, 5)),
            ("pixel_values", torch.ones(3, 5, 5)),
        ]
    ),
)
def test_a_fixed_size_is_never_widened_with_the_ids(make, sizes, width, field):
    name, item = field
    samples = [{"input_ids": [5] * n, name: item} for n in sizes]
    try:
        batch = make(**width)(samples)
    except ValueError as error:
        assert set(sizes) == {len(item)} and "per_token=[]" in str(error)
        batch = make(**width, per_token=[])(samples)
    assert batch["input_ids"].shape[1] == 8
    assert batch[name][0].equal(torch.as_tensor(item))


@given(
    st.lists(st.integers(1, 3), min_size=1, max_size=3), st.sampled_from([0, 0.5, 2])
)
def test_a_field_for_each_token_lines_up_or_is_refused(make, sizes, item):
    samples = [{"input_ids": [5] * n, "weights": [item] * n} for n in sizes]
    options = {"side": {"input_ids": "left"}, "multiple_of": 4}
    try:
        batch = make(**options)(samples)
    except ValueError as error:
        assert len(set(sizes)) == 1 and "per_token=['weights']" in str(error)
        batch = make(**options, per_token=["weights"])(samples)
    assert batch["weights"].equal((batch["input_ids"] == 5) * item)


@pytest.mark.parametrize(
    "samples",
    [
        [(ids, [0, 1, 0]) for ids in IDS],
        [([0, 1, 0], ids) for ids in IDS],
        [([5], [0, 1, 0])],
        [(torch.ones(3, 5, 5), 0)] * 2,
        [{"input_features": torch.ones(80, 50)}],
    ],
)
def test_fields_without_names_are_not_widened_either(samples):
    with pytest.raises(ValueError, match=r"multiple_of=\{name: 8\}"):
        PadCollator(multiple_of=8)(samples)


@pytest.mark.parametrize("count", [1, 2])
def test_one_width_is_for_every_sequence(count):
    samples = [([0.5, 6, 7], [8, 9], 0), ([5], [8, 9, 5, 6, 7], 1)][:count]
    source, target, _ = PadCollator(multiple_of=8)(samples)
    assert source.shape == target.shape == (count, 8)


def test_masks_and_labels_follow_their_own_ids_to_a_shared_width(make):
    sample = {}
    for prefix, size in [("chosen", 1), ("rejected", 3)]:
        names = ("input_ids", "attention_mask", "labels")
        sample |= {f"{prefix}_{name}": [1] * size for name in names}
    batch = make(same_width=["chosen_input_ids", "rejected_input_ids"])([sample])
    assert {tuple(x.shape) for x in batch.values()} == {(1, 3)}


@pytest.mark.parametrize("shapes", [[(3, 8, 8), (1, 8, 8)], [(8, 9, 3), (9, 8, 4)]])
def test_channels_are_not_padded(shapes):
    samples = [{"image": torch.ones(shape)} for shape in shapes]
    with pytest.raises(ValueError, match="'image': sample 1 .* channels"):
        PadCollator()(samples)
    assert PadCollator(axes=(0, 1, 2))(samples)["image"].ndim == 4


# Loss masks, and padding on the left


@pytest.mark.parametrize("name", ["completion_mask", "assistant_masks", "loss_mask"])
@pytest.mark.parametrize("labels", [{}, {"labels": IDS}])
def test_a_loss_mask_chooses_the_labels(make, name, labels):
    samples = with_ids(**labels, **{name: [[0, 1, 1], [0]]})
    expected = [[-100, 6, 7], [-100] * 3]
    assert make()(samples)["labels"].tolist() == expected
    assert check_dataset(samples).collator(samples)["labels"].tolist() == expected
    assert PackCollator(block_mask=True)(samples)["labels"].tolist() == [
        [-100, 6, 7, -100]
    ]
    with pytest.raises(ValueError, match=f"'{name}': it is 0 in every sample"):
        make()(samples[1:])

    own = make(value={name: 0})(samples)
    assert own[name].tolist() == [[0, 1, 1], [0, 0, 0]]
    assert own["labels"][0].tolist() == IDS[0] if labels else "labels" not in own


def test_a_loss_mask_that_does_not_fit_its_labels(make):
    samples = with_ids(labels=IDS, completion_mask=[[0, 1, 1], [0, 1]])
    with pytest.raises(ValueError, match="in sample 1, it does not line up"):
        make()(samples)


@given(st.lists(st.integers(1, 5), min_size=1, max_size=3), st.sampled_from([None, 4]))
def test_an_answer_moves_with_its_tokens(make, sizes, multiple):
    samples = [
        {"input_ids": [*range(1, n + 1)], "start_positions": 0, "end_positions": n - 1}
        for n in sizes
    ]
    batch = make(side="left", multiple_of=multiple)(samples)
    rows = torch.arange(len(sizes))
    assert batch["input_ids"][rows, batch["start_positions"]].eq(1).all()
    assert batch["input_ids"][rows, batch["end_positions"]].tolist() == sizes


@torch.no_grad()
def test_no_pad_predicts_the_first_token(bert):
    torch.manual_seed(0)
    model = hf.LlamaForCausalLM(hf.LlamaConfig(**SIZES, initializer_range=0.5))
    ids = [[5, 6, 7, 8], [9, 10]]
    samples = [{"input_ids": x, "labels": x} for x in ids]
    left, right = (PadCollator.from_tokenizer(bert, side=s) for s in ("left", "right"))
    with pytest.raises(ValueError, match="'labels': sample 1 .*side='right'"):
        left(samples)
    skipped = [{"input_ids": x, "labels": [-100, *x[1:]]} for x in ids]
    torch.testing.assert_close(
        model(**left(skipped)).loss, model(**right(samples)).loss
    )


# Processors


@pytest.mark.parametrize("counts", [(1, 1), (1, 2)])
@pytest.mark.parametrize("kind", ["Qwen2VLImageProcessorPil", "CLIPImageProcessorPil"])
def test_patches_and_images_are_joined_as_the_processor_joins_them(make, kind, counts):
    process = partial(getattr(hf, kind)(), return_tensors="pt")
    images = [
        [Image.new("RGB", (56 * (i + 1), 56), i)] * n for i, n in enumerate(counts)
    ]
    samples = [
        {"input_ids": torch.tensor([ids]), **process(own)}
        for ids, own in zip(IDS, images, strict=True)
    ]
    for collate in (make(), make(multiple_of=8), check_dataset(samples).collator):
        batch = collate(samples)
        for key, expected in process(sum(images, [])).items():
            torch.testing.assert_close(batch[key], expected)


def test_patches_that_are_padded_lose_only_their_batch_axis():
    process = partial(hf.Siglip2ImageProcessorPil(), return_tensors="pt")
    images = [Image.new("RGB", (width, 32), width) for width in (32, 64)]
    batch = PadCollator()([process(image) for image in images])
    torch.testing.assert_close(dict(batch), dict(process(images)))


def test_a_first_axis_of_images_or_frames_is_refused_until_it_is_named(make):
    samples = with_ids(pixel_values=[torch.ones(2, 3, 5, 5)] * 2)
    with pytest.raises(ValueError, match="'pixel_values': .*concatenate=.*axes="):
        make()(samples)
    assert make(concatenate=["pixel_values"])(samples)["pixel_values"].ndim == 4
    assert make(axes={"pixel_values": 0})(samples)["pixel_values"].ndim == 5


@pytest.mark.parametrize(
    "kind", [hf.WhisperFeatureExtractor, hf.Wav2Vec2FeatureExtractor]
)
def test_sound_as_a_feature_extractor_gives_it(kind):
    extract = partial(kind(), sampling_rate=16_000, return_attention_mask=True)
    clips = [np.sin(np.arange(n, dtype="float32")) for n in (900, 500)]
    padding = "max_length" if kind is hf.WhisperFeatureExtractor else True
    expected = extract(clips, padding=padding, return_tensors="pt")
    batch = PadCollator()([extract(clip) for clip in clips])
    torch.testing.assert_close(dict(batch), dict(expected), atol=1e-4, rtol=0)


def test_one_negative_keeps_its_axis(make):
    samples = with_ids(negative_input_ids=[[ids] for ids in IDS])
    assert make()(samples)["negative_input_ids"].shape == (2, 1, 3)


# Pickles


class Counting(PadCollator):
    def __init__(self, start):
        super().__init__(side="left")
        self.count = start


def tensors(batch):
    return {name: torch.as_tensor(value) for name, value in batch.items()}


def test_a_pickle_holds_only_the_public_name_and_the_arguments(bert):
    ids, texts = with_ids(), [("Hi there", 0), ("Hi", 1)]
    for collate, samples in [
        (PadCollator(multiple_of=4, masks=ids[0].keys()), ids),
        (PadCollator.from_tokenizer(bert, side="left"), ids),
        (PackCollator(capacity=4, rows=2, mask_dtype=torch.half, block_mask=True), ids),
        (TokenizeCollator(bert, 3, as_dict=True, dtype={"label": torch.half}), texts),
    ]:
        stored = pickle.dumps(collate)
        assert b"padwise._" not in stored
        again = pickle.loads(stored)
        torch.testing.assert_close(tensors(again(samples)), tensors(collate(samples)))

    own = pickle.loads(pickle.dumps(Counting(3)))
    assert own.count == 3 and own(IDS)[1].tolist() == [0, 0, 8]


def test_a_loss_mask_whose_prefix_no_text_has_is_refused(make):
    samples = with_ids(labels=IDS, aux_loss_mask=[[0, 1, 1], [0]])
    with pytest.raises(ValueError, match="'aux_loss_mask': .* call it 'loss_mask'"):
        make()(samples)
    assert make(value={"aux_loss_mask": 0})(samples)["labels"][0].tolist() == IDS[0]


@pytest.mark.parametrize(
    ("name", "real"),
    [("key_padding_mask", False), ("special_tokens_mask", 0), ("pad_mask", True)],
)
def test_a_packed_row_pads_a_mask_as_a_padded_batch_does(name, real):
    samples = with_ids(**{name: per_token(real)})
    packed = PackCollator(capacity=3, block_mask=False)(samples)
    torch.testing.assert_close(packed[name], PadCollator()(samples)[name])


@pytest.mark.parametrize("masks", [True, ["input_ids"]])
def test_a_mask_has_the_name_that_the_model_reads(make, masks):
    model = hf.BertModel(hf.BertConfig(**SIZES)).eval()
    batch = make(masks=masks)(with_ids())
    assert list(batch) == ["input_ids", "attention_mask"]
    alone = model(torch.tensor(IDS[1:])).pooler_output
    torch.testing.assert_close(model(**batch).pooler_output[1:], alone)
    assert "input_ids_mask" in make(masks=masks)(with_ids(attention_mask=per_token(1)))
