"""Chapter 15's batches against those of TRL's trainers. Nothing is timed.

Usage: python benchmarks/chat.py
"""

import ast
import random
import sys
import tempfile
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import datasets
import nbformat
import torch
from common import Table
from transformers import (
    AutoConfig,
    AutoTokenizer,
    DataCollatorForSeq2Seq,
    LlamaForCausalLM,
)
from trl import SFTConfig, SFTTrainer
from trl.trainer.dpo_trainer import DataCollatorForPreference

from padwise import PackCollator, PadCollator
from padwise.teaching import CHAT, load_corpus

CHAPTER = Path(__file__).parents[1] / "book" / "15-chat-fine-tuning.ipynb"
CHATS, BATCH_SIZE, CAPACITY = 200, 8, 256
PADDED = ("input_ids", "attention_mask", "labels")
PACKED = ("input_ids", "position_ids", "labels")

Sample = dict[str, list[int]]


def read_chapter() -> SimpleNamespace:
    """The chapter's own template and functions, so that they are what is compared."""
    names = {"tokenizer": AutoTokenizer.from_pretrained(CHAT)}
    for cell in nbformat.read(CHAPTER, as_version=4).cells:
        for node in ast.parse(cell.source).body if cell.cell_type == "code" else []:
            if (source := ast.unparse(node)).startswith(("def ", "marked =")):
                exec(source, names)
    return SimpleNamespace(**names)


def random_chats(chapter: SimpleNamespace) -> list[Any]:
    """Chats of one to three exchanges, made of the first words of paragraphs."""
    rng = random.Random(0)
    paragraphs = [row["text"].split() for row in load_corpus("train", 2000)]

    def text() -> str:
        return " ".join(rng.choice(paragraphs)[: rng.randint(1, 20)])

    return [
        chapter.make_chat(*[(text(), text()) for _ in range(rng.randint(1, 3))])
        for _ in range(CHATS)
    ]


def in_batches(samples: Any) -> list[list[Any]]:
    items = list(samples)
    return [items[i : i + BATCH_SIZE] for i in range(0, len(items), BATCH_SIZE)]


def trl_trainer(model: Any, template: str, chats: list[Any], **options: Any) -> Any:
    """It tokenizes the chats, makes their labels, and chooses its collator."""
    tokenizer = AutoTokenizer.from_pretrained(CHAT, chat_template=template)
    data = datasets.Dataset.from_dict({"messages": chats})
    with tempfile.TemporaryDirectory() as folder:
        arguments = SFTConfig(
            folder, assistant_only_loss=True, use_cpu=True, bf16=False, **options
        )
        return SFTTrainer(
            model, arguments, train_dataset=data, processing_class=tokenizer
        )


def trl_batches(trainer: Any) -> list[Any]:
    return [trainer.data_collator(some) for some in in_batches(trainer.train_dataset)]


def compare(
    table: Table, what: str, peer: str, ours: list[Any], theirs: list[Any], keys: Any
) -> None:
    pairs = zip(ours, theirs, strict=True)
    same = sum(all(a[key].equal(b[key]) for key in keys) for a, b in pairs)
    result = f"{same} of {len(ours)} batches equal"
    table.row(what, peer, result, "all", same == len(ours))


@torch.no_grad()
def mean_loss(model: Any, batches: list[Any], keys: Any) -> float:
    """The loss per label, over all the batches."""
    count = sum((batch["labels"][:, 1:] != -100).sum() for batch in batches)
    inputs = [{key: batch[key] for key in keys} for batch in batches]
    options = {"use_cache": False, "num_items_in_batch": count}
    return float(sum(model(**each, **options).loss for each in inputs))


def compare_packed_loss(
    table: Table, model: Any, trainer: Any, encoded: list[Sample]
) -> None:
    """The two put other chats together in a row, so only the loss can be the same."""
    collate = PackCollator(model, capacity=CAPACITY)
    batches = [collate(some) for some in in_batches(encoded)]
    ours = mean_loss(model, batches, PACKED)
    theirs = mean_loss(model, trl_batches(trainer), PACKED)
    what, peer = f"Loss, packed into {CAPACITY}", f"`packing=True`: {theirs:.4f}"
    table.row(what, peer, f"{ours:.4f}", "within 0.0001", abs(ours - theirs) < 1e-4)


def compare_pairs(table: Table, chapter: SimpleNamespace, chats: list[Any]) -> None:
    """A chat's first answer is chosen, and that of the chat before is rejected."""
    tokenizer, pairs, split = chapter.tokenizer, [], []
    for i, chat in enumerate(chats):
        answers = {"chosen": chat[2], "rejected": chats[i - 1][2]}
        pair = {
            name: chapter.make_sample(chat[1]["content"], turn["content"])
            for name, turn in answers.items()
        }
        prompt = tokenizer.apply_chat_template(chat[:2], add_generation_prompt=True)[
            "input_ids"
        ]
        rest = {f"{k}_ids": v["input_ids"][len(prompt) :] for k, v in pair.items()}
        pairs.append(pair)
        split.append({"prompt_ids": prompt, **rest})

    peer = DataCollatorForPreference(tokenizer.pad_token_id)
    theirs = [peer(some) for some in in_batches(split)]
    collate = DataCollatorForSeq2Seq(tokenizer)
    ours = [
        collate([pair[name] for name in ("chosen", "rejected") for pair in some])
        for some in in_batches(pairs)
    ]
    what = "Chosen and rejected: ids and mask"
    compare(table, what, "`DataCollatorForPreference`", ours, theirs, PADDED[:2])


def main() -> int:
    datasets.disable_progress_bars()
    chapter = read_chapter()
    chats = random_chats(chapter)
    encoded = [chapter.encode(chat, chat_template=chapter.marked) for chat in chats]
    samples = [chapter.add_labels(sample) for sample in encoded]

    torch.manual_seed(0)
    small = {"num_hidden_layers": 1, "hidden_size": 36, "initializer_range": 0.5}
    config = AutoConfig.from_pretrained(CHAT, **small)

    def trainer(**options: Any) -> Any:
        return trl_trainer(LlamaForCausalLM(config), chapter.marked, chats, **options)

    table = Table("TRL")
    theirs = trl_batches(trainer(max_length=None))
    for name, collate in {
        "DataCollatorForSeq2Seq": DataCollatorForSeq2Seq(chapter.tokenizer),
        "PadCollator": PadCollator.from_tokenizer(chapter.tokenizer),
    }.items():
        ours = [collate(some) for some in in_batches(samples)]
        compare(table, f"Padded by `{name}`", "`SFTTrainer`", ours, theirs, PADDED)

    theirs = trl_batches(trainer(max_length=None, padding_free=True))
    packer = PackCollator(LlamaForCausalLM(config))
    for name, data in {"labels": samples, "assistant_masks": encoded}.items():
        ours = [packer(some) for some in in_batches(data)]
        what = f"One row by `PackCollator`, from `{name}`"
        compare(table, what, "`padding_free=True`", ours, theirs, PACKED)

    packing = trainer(max_length=CAPACITY, packing=True)
    compare_packed_loss(table, LlamaForCausalLM(config), packing, encoded)
    compare_pairs(table, chapter, chats)
    return int(table.missed)


if __name__ == "__main__":
    sys.exit(main())
