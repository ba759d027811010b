"""What chapter 15 says and no cell of it shows, with the chapter's own functions."""

import ast
from pathlib import Path
from types import SimpleNamespace

import nbformat
import pytest
import torch
from transformers import (
    AutoConfig,
    AutoTokenizer,
    DataCollatorForLanguageModeling,
    LlamaForCausalLM,
    Trainer,
    TrainingArguments,
)

from padwise import PackCollator, PadCollator
from padwise.integrations.trainer import PaddedTrainer
from padwise.teaching import CHAT

CHAPTER = Path(__file__).parents[2] / "book" / "15-chat-fine-tuning.ipynb"
WANTED = ("def ", "from torch", "from transformers") + tuple(
    f"{name} = "
    for name in ("marked", "chats", "encoded", "samples", "collate", "small", "hooks")
)


@pytest.fixture(scope="module")
def chapter():
    names = {"tokenizer": AutoTokenizer.from_pretrained(CHAT)}
    for cell in nbformat.read(CHAPTER, as_version=4).cells:
        for node in ast.parse(cell.source).body if cell.cell_type == "code" else []:
            if (source := ast.unparse(node)).startswith(WANTED):
                exec(source, names)
    torch.manual_seed(0)
    config = AutoConfig.from_pretrained(CHAT, **names["small"])
    model = LlamaForCausalLM(config)
    return SimpleNamespace(**names, model=model, packer=PackCollator(model))


@pytest.fixture
def evaluate(chapter, tmp_path):
    def metrics(samples, size, kind=Trainer, collate=chapter.collate, **options):
        arguments = TrainingArguments(
            tmp_path, per_device_eval_batch_size=size, use_cpu=True, disable_tqdm=True
        )
        trainer = kind(chapter.model, arguments, collate, **chapter.hooks, **options)
        return trainer.evaluate(samples)

    return metrics


def test_the_check_of_the_ids_fails_without_a_system_turn(chapter):
    chat = chapter.chats[0][1:]
    ours = chapter.encode(chat, chat_template=chapter.marked)["input_ids"]
    theirs = chapter.encode(chat)["input_ids"]
    assert theirs[-len(ours) :] == ours
    assert "system" in chapter.tokenizer.decode(theirs[: -len(ours)])


def test_the_closing_snippet_refuses_another_format_and_a_chat_with_no_answer(chapter):
    chat = chapter.chats[0]
    assert chapter.prepare(chat) == chapter.samples[0]
    with pytest.raises(AssertionError, match="Wrong format"):
        chapter.prepare(chat[1:])
    with pytest.raises(AssertionError, match="nothing to learn"):
        chapter.prepare(chat[:2])


def test_the_other_collator_replaces_the_labels_and_hides_each_end(chapter):
    tokenizer, sample = chapter.tokenizer, chapter.samples[0]
    (labels,) = DataCollatorForLanguageModeling(tokenizer, mlm=False)([sample])[
        "labels"
    ]
    end = tokenizer.eos_token_id
    assert sample["labels"].count(end) == 2
    assert labels.tolist() == [-100 if i == end else i for i in sample["input_ids"]]


def test_a_chat_that_lost_its_answer_has_a_loss_of_nan(chapter):
    cut = {name: field[:22] for name, field in chapter.samples[2].items()}
    assert chapter.model(**chapter.collate([cut])).loss.isnan()


def test_trainer_keeps_the_labels(chapter, tmp_path):
    arguments = TrainingArguments(tmp_path, use_cpu=True)
    trainer = Trainer(chapter.model, arguments, chapter.packer, chapter.samples)
    (batch,) = trainer.get_train_dataloader()
    ones = sum(sum(sample["assistant_masks"]) for sample in chapter.encoded)
    assert (batch["labels"] != -100).sum() == ones


def test_the_packed_loss_would_show_a_leak(chapter):
    """Random weights can give nearly one loss whatever they read."""
    packed = chapter.packer(chapter.samples)
    leaking = chapter.model(packed["input_ids"], labels=packed["labels"]).loss
    assert abs(leaking - chapter.model(**packed).loss) > 0.01


@pytest.mark.parametrize("options", [{"split": True}, {"max_tokens": 64}], ids=str)
def test_padded_trainer_moves_too_and_takes_the_same_fix(chapter, evaluate, options):
    whole = evaluate(chapter.samples, 3)["eval_loss"]
    got = evaluate(chapter.samples, 1, PaddedTrainer, **options)
    assert got["eval_loss"] == evaluate(chapter.samples, 1)["eval_loss"]
    assert abs(got["eval_loss"] - whole) > 0.01
    assert got["eval_per_label"] == pytest.approx(whole, abs=1e-4)


def test_the_metric_passes_over_a_chat_with_no_label(chapter, evaluate):
    empty = {"input_ids": [5, 6], "labels": [-100, -100]}
    got = evaluate([*chapter.samples, empty], 1)["eval_per_label"]
    assert got == pytest.approx(evaluate(chapter.samples, 3)["eval_loss"], abs=1e-4)


def test_same_width_gives_the_rows_of_one_joined_list(chapter):
    answers = {"chosen": "Hi", "rejected": "I will not"}
    pair = {name: chapter.make_sample("Say hi", text) for name, text in answers.items()}
    collate = PadCollator(value=chapter.tokenizer.pad_token_id, same_width=list(pair))
    batch = collate([{name: sample["input_ids"] for name, sample in pair.items()}])
    joined = chapter.collate(list(pair.values()))["input_ids"]
    assert torch.cat([batch["chosen"], batch["rejected"]]).equal(joined)
