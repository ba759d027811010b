import copy

import pytest
import torch
from transformers import (
    BatchEncoding,
    DataCollatorWithPadding,
    Trainer,
    TrainingArguments,
)

from padwise import PadCollator, TokenizeCollator

PAIRS = [("The harvest was good.", 0), ("Thank you.", 1)]


def assert_same(ours, theirs):
    assert type(ours) is BatchEncoding
    torch.testing.assert_close(dict(ours), dict(theirs), rtol=0, atol=0)


@pytest.mark.parametrize(
    ("labels", "right", "left"),
    [
        ([[1, 2], [3]], [[1, 2], [3, -100]], [[1, 2], [-100, 3]]),
        ([[[1, 2]], [[3]]], [[[1, 2]], [[3, -100]]], [[[1, 2]], [[-100, 3]]]),
        ([[[]], [[3]]], [[[-100]], [[3]]], [[[-100]], [[3]]]),
        ([[True, False]] * 2, [[True, False]] * 2, [[True, False]] * 2),
    ],
)
def test_both_collators_treat_labels_alike(tokenizer, labels, right, left):
    expected = right if tokenizer.padding_side == "right" else left
    ahead = [{**tokenizer("a"), "label": label} for label in labels]
    late = TokenizeCollator(tokenizer, 8)
    assert PadCollator.from_tokenizer(tokenizer)(ahead)["labels"].tolist() == expected
    assert late([("a", label) for label in labels])[1].tolist() == expected
    assert (
        late([{"text": "a", "label": x} for x in labels])["labels"].tolist() == expected
    )


def test_other_fields_come_along(bert):
    samples = [
        {**bert(text), "text": text, "words": [None], "tags": [1] * (2 - label)}
        for text, label in PAIRS
    ]
    batch = PadCollator.from_tokenizer(bert, value={"tags": -1}, keep=["words"])(
        samples
    )
    assert batch["text"] == [text for text, _ in PAIRS]
    assert batch["words"] == [[None], [None]]
    assert batch["tags"].tolist() == [[1, 1], [1, -1]]


def test_pad_collator_keeps_a_batch_encoding(bert):
    samples = [bert(text) for text, _ in PAIRS]
    assert_same(PadCollator()(samples), DataCollatorWithPadding(bert)(samples))


def test_tokenize_collator(tokenizer):
    texts = [text for text, _ in PAIRS]
    options = {"padding": True, "truncation": True, "return_tensors": "pt"}
    encoding, labels = TokenizeCollator(tokenizer, 4)([(t, 0.7) for t in texts])
    assert_same(encoding, tokenizer(texts, max_length=4, **options))
    assert torch.equal(labels, torch.tensor([0.7, 0.7]))

    rows = [{"q": text, "a": "Yes", "label": 1, "id": "x"} for text in texts]
    batch = TokenizeCollator(tokenizer, None, text_key=("q", "a"))(rows)
    assert batch.pop("id") == ["x", "x"] and batch.pop("labels").tolist() == [1, 1]
    assert_same(batch, tokenizer(texts, ["Yes"] * 2, **options))


def test_texts_without_tokens_are_still_integers(gpt2):
    encoding, _ = TokenizeCollator(gpt2, 4)([("", 0)])
    assert encoding["input_ids"].dtype == torch.int64


@pytest.mark.parametrize(
    ("samples", "message"),
    [
        ([], "batch is empty"),
        ([("a", 0), None], "sample 1 is None"),
        ([("a", 0), (None, 0)], "field 'text': sample 1 is None"),
        ([("a", 0), (float("nan"), 0)], "field 'text': sample 1 is nan"),
        ([("a", 0), ("b", None)], "field 'label': sample 1 is None"),
        ([{"label": 0}], "field 'text'.*remove_unused_columns=False"),
        ([{"text": "a"}, {}], "field 'text': sample 1 lacks"),
        ([{"text": "a", "input_ids": [1]}], "already tokenized"),
        ([{"text": "a", "label": 1, "labels": 1}], "both would become"),
    ],
)
def test_bad_samples(bert, samples, message):
    with pytest.raises((ValueError, TypeError), match=message):
        TokenizeCollator(bert, 8)(samples)


def test_a_pair_needs_room_for_both_texts(bert):
    with pytest.raises(ValueError, match="no room for both texts.*at least 5"):
        TokenizeCollator(bert, 3)([(("a", "b"), 0)])
    with pytest.raises(ValueError, match="no room for both texts"):
        TokenizeCollator(bert, 4, text_key=("q", "a"))
    encoding, _ = TokenizeCollator(bert, 5)([(("a a a", "b b"), 0)])
    assert bert.decode(encoding["input_ids"][0]) == "[CLS] a [SEP] b [SEP]"


@pytest.mark.parametrize(
    "sample",
    [
        (["Peter", "Blackburn"], [1, 2]),
        {"text": ["Peter", "Blackburn"], "ner_tags": ["B", "I"]},
        (["Peter", "and", "Paul"], [1, 0, 1]),
        (["Peter", "Paul"], 1),
    ],
)
def test_words_are_not_taken_for_a_pair(bert, sample):
    with pytest.raises(TypeError, match="field 'text': sample 0 .*is_split_into_words"):
        TokenizeCollator(bert, 8)([sample])


def test_the_encoding_knows_each_tokens_word(tokenizer):
    encoding, _ = TokenizeCollator(tokenizer, None)(PAIRS)
    expected = tokenizer([text for text, _ in PAIRS], padding=True)
    assert encoding.word_ids(1) == expected.word_ids(1)


def test_raw_text_takes_the_arguments_that_its_messages_name(bert):
    collate = TokenizeCollator(bert, 8, keep=["label"], dtype={"boxes": torch.half})
    batch = collate([{"text": "a", "label": None, "boxes": []}])
    assert batch["labels"] == [None] and batch["boxes"].dtype == torch.half


def test_a_missing_pad_token_is_named(gpt2):
    bare = copy.deepcopy(gpt2)
    bare.pad_token = None
    with pytest.raises(ValueError, match="no pad token"):
        PadCollator.from_tokenizer(bare)


def train(model, folder, collator, dataset, **options):
    arguments = TrainingArguments(folder, max_steps=2, save_strategy="no", **options)
    before = model.classifier.weight.detach().cpu().clone()
    Trainer(model, arguments, data_collator=collator, train_dataset=dataset).train()
    return not torch.equal(before, model.classifier.weight.cpu())


@pytest.mark.parametrize("kind", ["plain", "tokenized", "mappings", "tuples"])
def test_trainer(kind, bert, classifier, tmp_path):
    tokenized = [{**bert(text), "labels": label} for text, label in PAIRS]
    collator, dataset = {
        "plain": (PadCollator(), tokenized),
        "tokenized": (PadCollator.from_tokenizer(bert), tokenized),
        "mappings": (TokenizeCollator(bert, 8), [{"text": "a", "label": 1}]),
        "tuples": (TokenizeCollator(bert, 8, as_dict=True), PAIRS),
    }[kind]
    remove = kind != "mappings"
    assert train(classifier, tmp_path, collator, dataset, remove_unused_columns=remove)


def test_trainer_drops_the_text_by_default(bert, classifier, tmp_path):
    rows = [{"text": "a", "label": 1}]
    with pytest.raises(ValueError, match="remove_unused_columns=False"):
        train(classifier, tmp_path, TokenizeCollator(bert, 8), rows)


@pytest.mark.parametrize("field", [{"ner_tags": [0] * 7}, {"start_positions": 5}])
def test_a_text_is_not_cut_away_from_its_labels(bert, field):
    samples = [{"text": "one two three four five", **field}]
    with pytest.raises(ValueError, match="tokens of sample 0, which max_length cuts"):
        TokenizeCollator(bert, 4)(samples)
    assert TokenizeCollator(bert, 7)(samples)["input_ids"].shape == (1, 7)


def test_a_text_may_be_cut_if_no_label_is_about_its_end(bert):
    texts = ["one two three four five", "one"]
    for field in {"labels": [0, 1, 0, 0, 0, 0, 1]}, {"start_positions": 1}:
        batch = TokenizeCollator(bert, 4)([{"text": x, **field} for x in texts])
        assert batch["input_ids"].shape == (2, 4)
