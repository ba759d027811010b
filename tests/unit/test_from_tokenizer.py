"""`PadCollator.from_tokenizer` beside Hugging Face's collators."""

import copy
import pickle
import re
from dataclasses import dataclass

import numpy as np
import pytest
import torch
from datasets import Dataset
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from torch.nn.functional import mse_loss
from transformers import (
    AutoModelForMultipleChoice,
    BatchEncoding,
    CLIPImageProcessorPil,
    CLIPProcessor,
    DataCollatorForMultipleChoice,
    DataCollatorForSeq2Seq,
    DataCollatorForTokenClassification,
    DataCollatorWithPadding,
    T5Config,
    T5ForConditionalGeneration,
    Trainer,
    TrainingArguments,
)

from padwise import PadCollator
from padwise.teaching import ENCODER

from_tokenizer = PadCollator.from_tokenizer

# Small numbers, so that batches of one, equal lengths and chance matches are common.
SIZE = st.integers(1, 3)
SIZES = st.lists(SIZE, min_size=1, max_size=3)
WIDTHS = st.sampled_from([(None, None), (None, 4), (5, None), (5, 4)])


def ids(size):
    return list(range(7, 7 + size))


def narrow(item):
    """Integers as a file of token ids holds them."""
    are_ints = isinstance(item, list) and isinstance(item[0], int)
    return np.array(item, np.uint16) if are_ints else item


def as_theirs(length, multiple):
    padding = "max_length" if length else True
    return {"padding": padding, "max_length": length, "pad_to_multiple_of": multiple}


def assert_same(ours, theirs, samples):
    batch = ours(samples)
    assert type(batch) is BatchEncoding
    expected = theirs(copy.deepcopy(samples))  # some of theirs change the samples
    torch.testing.assert_close(dict(batch), dict(expected), rtol=0, atol=0)


@given(
    sizes=SIZES,
    widths=WIDTHS,
    label=st.sampled_from([1, 0.7, [0.0, 1.0], [0, 1, 0], [1]]),
    key=st.sampled_from(["label", "labels", "label_ids"]),
    extra=st.sets(
        st.sampled_from(["attention_mask", "token_type_ids", "special_tokens_mask"])
    ),
    kind=st.sampled_from([copy.copy, torch.tensor, narrow]),
)
def test_equals_with_padding(tokenizer, sizes, widths, label, key, extra, kind):
    samples = [
        {"input_ids": kind(ids(n)), key: kind(label)}
        | {name: kind([1] * n) for name in sorted(extra)}
        for n in sizes
    ]
    length, multiple = widths
    ours = from_tokenizer(tokenizer, length=length, multiple_of=multiple, per_token=[])
    assert_same(ours, DataCollatorWithPadding(tokenizer, **as_theirs(*widths)), samples)


@given(sizes=SIZES, widths=WIDTHS)
def test_equals_token_classification(tokenizer, sizes, widths):
    samples = [{"input_ids": ids(n), "labels": [*range(2, 2 + n)]} for n in sizes]
    length, multiple = widths
    ours = from_tokenizer(tokenizer, length=length, multiple_of=multiple)
    theirs = DataCollatorForTokenClassification(tokenizer, **as_theirs(*widths))
    assert_same(ours, theirs, samples)


@given(sizes=st.lists(st.tuples(SIZE, SIZE), min_size=1, max_size=3), widths=WIDTHS)
def test_equals_seq2seq(tokenizer, sizes, widths):
    samples = [{"input_ids": ids(n), "labels": [5] * m} for n, m in sizes]
    theirs = DataCollatorForSeq2Seq(tokenizer, **as_theirs(*widths))
    length, multiple = ({"input_ids": n, "labels": n} for n in widths)
    ours = from_tokenizer(tokenizer, length=length, multiple_of=multiple)
    assert_same(ours, theirs, samples)


@given(data=st.data(), count=SIZE, widths=WIDTHS, has_mask=st.booleans())
def test_equals_multiple_choice(tokenizer, data, count, widths, has_mask):
    one_sample = st.lists(SIZE, min_size=count, max_size=count)
    samples = [
        {"input_ids": [ids(n) for n in sizes], "label": count - 1}
        | ({"attention_mask": [[1] * n for n in sizes]} if has_mask else {})
        for sizes in data.draw(st.lists(one_sample, min_size=1, max_size=3))
    ]
    length, multiple = widths
    ours = from_tokenizer(
        tokenizer, length=length, multiple_of=multiple, choices=count == 1
    )
    theirs = DataCollatorForMultipleChoice(tokenizer, **as_theirs(*widths))
    assert_same(ours, theirs, samples)


def test_it_is_a_pad_collator_and_takes_its_options(gpt2):
    collate = from_tokenizer(gpt2, side="left", lengths=["input_ids"], multiple_of=4)
    batch = collate([{"input_ids": [7, 8]}])
    assert isinstance(collate, PadCollator) and gpt2.padding_side == "right"
    assert {key: x.tolist() for key, x in batch.items()} == {
        "input_ids": [[50256, 50256, 7, 8]],
        "input_ids_lengths": [2],
        "attention_mask": [[0, 0, 1, 1]],
    }


def test_every_field_of_ids_gets_the_pad_token(gpt2):
    samples = [
        {"chosen": gpt2(text), "rejected_input_ids": gpt2(text)["input_ids"]}
        for text in ("Hi there", "Hi")
    ]
    batch = from_tokenizer(gpt2)(samples)
    assert batch["chosen"]["input_ids"][1, 1] == 50256
    assert batch["rejected_input_ids"][1, 1] == 50256
    assert batch["rejected_attention_mask"].tolist() == [[1, 1], [1, 0]]


def test_choices_as_datasets_gives_them_in_numpy(bert):
    samples = [dict(bert(texts)) for texts in (["a", "b c"], ["d e f", "g"])]
    rows = list(Dataset.from_list(samples).with_format("numpy"))
    collate = from_tokenizer(bert, multiple_of=8)
    torch.testing.assert_close(dict(collate(rows)), dict(collate(samples)))


def test_float_labels_come_with_the_loss_that_skips_their_padding(bert):
    samples = [{"input_ids": ids(n), "labels": [2.0] * n} for n in (1, 3)]
    advice = "mse_loss(predicted[real], labels[real])"
    with pytest.raises(ValueError, match=re.escape(advice)):
        from_tokenizer(bert)(samples)
    labels = from_tokenizer(bert, value={"labels": -100})(samples)["labels"]
    real, predicted = labels != -100, torch.zeros(2, 3)
    assert mse_loss(predicted[real], labels[real]) == 4


def test_word_ids_by_each_piece_of_advice(bert):
    encoded = [bert(text) for text in ("Padding", "Go")]
    samples = [{**e, "word_ids": e.word_ids()} for e in encoded]
    with pytest.raises(TypeError, match=r"'word_ids': sample 0 holds None.*keep="):
        from_tokenizer(bert)(samples)
    kept = from_tokenizer(bert, keep=["word_ids"], multiple_of=8)(samples)
    assert kept["word_ids"] == [[None, 0, 0, None], [None, 0, None]]

    for sample in samples:
        sample["word_ids"] = [-100 if n is None else n for n in sample["word_ids"]]
    batch = from_tokenizer(bert)(samples)
    assert batch["word_ids"][1].tolist() == [-100, 0, -100, -100]


@pytest.mark.parametrize("kind", ["pt", "np"])
@pytest.mark.parametrize("multiple", [None, 8])
def test_the_extra_axis_of_return_tensors_goes(tokenizer, kind, multiple):
    texts, options = ["a b c", "d"], {"return_offsets_mapping": True}
    samples = [tokenizer(text, return_tensors=kind, **options) for text in texts]
    options |= {"padding": True, "pad_to_multiple_of": multiple, "return_tensors": "pt"}
    batch = from_tokenizer(tokenizer, multiple_of=multiple)(samples)
    torch.testing.assert_close(dict(batch), dict(tokenizer(texts, **options)))


@pytest.mark.parametrize("side", ["right", "left"])
@torch.no_grad()
def test_padded_choices_come_last_and_can_be_masked(bert, side):
    tokenizer = copy.deepcopy(bert)
    tokenizer.padding_side = side
    samples = [
        {**tokenizer(texts), "scores": [1.0] * len(texts)}
        for texts in (["a", "b c", "d"], ["e f", "g"])
    ]
    with pytest.raises(ValueError, match="sample 1 has 2 rows.*choices=True"):
        from_tokenizer(tokenizer)(samples)
    collate = from_tokenizer(tokenizer, choices=True)
    batch, alone = collate(samples), collate(samples[1:])
    assert batch.pop("scores")[1].tolist() == [1, 1, 0] and alone.pop("scores").all()

    model = AutoModelForMultipleChoice.from_pretrained(ENCODER)
    logits = model(**batch).logits
    logits = logits.masked_fill(~batch["attention_mask"].any(-1), -torch.inf)
    expected = model(**alone).logits.softmax(-1)[0]
    torch.testing.assert_close(logits.softmax(-1)[1, :2], expected)


def test_tuples_and_dataclasses_are_read_like_lists_in_dicts(bert):
    @dataclass
    class Features:
        input_ids: tuple
        labels: tuple

    plain = [{"input_ids": ids(n), "labels": [1] * n} for n in (1, 2)]
    samples = [Features(*map(tuple, sample.values())) for sample in plain]
    collate = pickle.loads(pickle.dumps(from_tokenizer(bert, multiple_of=4)))
    torch.testing.assert_close(dict(collate(samples)), dict(collate(plain)))


@pytest.mark.parametrize("sizes", [(3, 3), (3, 2)])
def test_fields_of_tokens_by_tokens(bert, sizes):
    square = [np.ones((n, n), int) for n in sizes]
    samples = [
        {"input_ids": ids(len(x)), "attention_mask": x, "arcs": x} for x in square
    ]
    collate = from_tokenizer(bert, multiple_of=4, axes={"arcs": (0, 1)})
    batch = collate(samples)
    assert batch["arcs"].shape == (2, 4, 4)
    assert batch["attention_mask"].equal(batch["arcs"])


def test_a_processors_own_output(bert):
    processor = CLIPProcessor(CLIPImageProcessorPil(), bert)
    with pytest.raises(TypeError, match="processor.tokenizer"):
        from_tokenizer(processor)
    texts, images = ["a b c", "d"], [Image.new("RGB", (9, n), n) for n in (9, 12)]
    expected = processor(images, texts, padding=True, return_tensors="pt")
    for kind in (None, "pt"):
        pairs = zip(images, texts, strict=True)
        samples = [
            processor(image, [text], return_tensors=kind) for image, text in pairs
        ]
        batch = from_tokenizer(processor.tokenizer)(samples)
        torch.testing.assert_close(dict(batch), dict(expected))


def test_texts_without_tokens_and_bool_labels(gpt2):
    assert from_tokenizer(gpt2)([gpt2("")])["input_ids"].dtype == torch.int64
    samples = [{"input_ids": ids(n), "labels": [True] * n} for n in (1, 2)]
    with pytest.raises(ValueError, match="'labels': .* cannot hold -100"):
        from_tokenizer(gpt2)(samples)
    batch = from_tokenizer(gpt2, dtype={"labels": torch.int64})(samples)
    assert batch["labels"].tolist() == [[1, -100], [1, 1]]


@pytest.mark.parametrize(
    ("options", "samples", "message"),
    [
        ({"per_token": ["tags"]}, [{"tags": [1]}], "'tags': sample 0 has 1 item"),
        ({"per_token": ["tags"]}, [{}], "per_token= names the field 'tags'"),
        ({"per_token": True}, [{}], "Name the fields"),
        ({"choices": True}, [{}], "sample 0 is not a list of choices"),
        ({"length": 1}, [{}], "'input_ids': sample 0 has length 2"),
        ({"length": {"labels": 1}}, [{"labels": [1, 2]}], "'labels': sample 0 has"),
        ({"length": {"tags": 1}}, [{}], "length= names the field 'tags'"),
        ({"length": int(1e30)}, [{}], "model_max_length"),
        ({}, [{"label": None}], "'label': sample 0 is None.*remove it"),
        ({}, [{"input_ids": [[1], [2]]}, {}], "sample 1 is not a list of choices"),
    ],
)
def test_bad_input(bert, options, samples, message):
    with pytest.raises((TypeError, ValueError), match=message):
        from_tokenizer(bert, **options)([{"input_ids": [7, 8], **s} for s in samples])


def test_label_smoothing_needs_the_seq2seq_collator(bert, tmp_path):
    """As chapter 4 says: Trainer then keeps the labels from the model."""
    sizes = {"d_model": 8, "d_kv": 4, "d_ff": 8, "num_layers": 1, "num_heads": 2}
    config = T5Config(vocab_size=20, decoder_start_token_id=0, **sizes)
    model = T5ForConditionalGeneration(config)
    samples = [{"input_ids": ids(n), "labels": ids(4 - n)} for n in (1, 2)]

    def train(collator, smoothing):
        arguments = TrainingArguments(
            tmp_path, max_steps=1, save_strategy="no", label_smoothing_factor=smoothing
        )
        return Trainer(model, arguments, collator, samples).train().training_loss

    assert train(from_tokenizer(bert), 0.0) > 0
    with pytest.raises(ValueError, match="exactly one of input_ids or inputs_embeds"):
        train(from_tokenizer(bert), 0.1)
    assert train(DataCollatorForSeq2Seq(bert, model=model), 0.1) > 0
