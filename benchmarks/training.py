"""Train the small BERT under each strategy: real tokens per second, and accuracy."""

import statistics
import sys
import time
from typing import Any

import torch
from common import Table
from torch.utils.data import BatchSampler, DataLoader, RandomSampler
from transformers import AutoModelForSequenceClassification, AutoTokenizer
from transformers.trainer_pt_utils import LengthGroupedSampler

from padwise import BucketBatchSampler, PadCollator
from padwise.teaching import ENCODER, load_corpus, setup

SEEDS, SAMPLES, FIXED_STEPS = (0, 1, 2), 3000, 15


def train(loader: DataLoader[Any], device: torch.device) -> tuple[Any, float]:
    model = AutoModelForSequenceClassification.from_pretrained(ENCODER, num_labels=3)
    optimizer = torch.optim.AdamW(
        model.to(device).train().parameters(), 5e-4, fused=True
    )
    decay = torch.optim.lr_scheduler.LinearLR(optimizer, 1, 0, len(loader))
    model(**next(iter(loader)).to(device)).loss.backward()  # warm up
    tokens, start = 0, time.perf_counter()
    for batch in loader:
        tokens += int(batch["attention_mask"].sum())
        optimizer.zero_grad()
        loss = model(**batch.to(device)).loss
        loss.backward()
        optimizer.step()
        decay.step()
    if device.type != "cpu":
        torch.accelerator.synchronize()
    return model.eval(), tokens / (time.perf_counter() - start)


@torch.no_grad()
def accuracy(model: Any, loader: DataLoader[Any]) -> float:
    batches = (batch.to(model.device) for batch in loader)
    right = [model(**b).logits.argmax(dim=1) == b["labels"] for b in batches]
    return torch.cat(right).float().mean().item()


def main() -> int:
    device = setup(ENCODER)
    tokenizer = AutoTokenizer.from_pretrained(ENCODER)
    rows, test = (
        [
            {
                **tokenizer(r["text"], truncation=True, max_length=512),
                "label": r["label"],
            }
            for r in part
        ]
        for part in (load_corpus("train", SAMPLES), load_corpus("test"))
    )
    lengths = [len(row["input_ids"]) for row in rows]

    def load(
        data: list[Any], batches: Any, length: int | None = None
    ) -> DataLoader[Any]:
        collate = PadCollator.from_tokenizer(tokenizer, length=length)
        return DataLoader(data, batch_sampler=batches, collate_fn=collate)

    test_lengths = [len(row["input_ids"]) for row in test]
    test_loader = load(test, BucketBatchSampler(test_lengths, max_tokens=3072))
    speeds: dict[str, list[float]] = {}
    scores: dict[str, list[float]] = {}
    for seed in SEEDS:
        samplers = {
            "dynamic": BatchSampler(RandomSampler(rows), 32, False),
            "`LengthGroupedSampler`": BatchSampler(
                LengthGroupedSampler(32, lengths=lengths), 32, False
            ),
            "ours": BucketBatchSampler(lengths, max_tokens=3072, seed=seed),
        }
        for name, sampler in samplers.items():
            torch.manual_seed(seed)
            model, speed = train(load(rows, sampler), device)
            speeds.setdefault(name, []).append(speed)
            scores.setdefault(name, []).append(accuracy(model, test_loader))
    # A fixed width has dynamic padding's batches, and every step costs the same.
    _, fixed = train(load(rows, list(samplers["dynamic"])[:FIXED_STEPS], 512), device)

    table = Table("Peer")
    speed_of = {"fixed": fixed, **{k: statistics.median(v) for k, v in speeds.items()}}
    for name, target in [("fixed", 7), ("dynamic", 3), ("`LengthGroupedSampler`", 1)]:
        ratio = speed_of["ours"] / speed_of[name]
        result = f"{speed_of['ours']:,.0f}, {ratio:.1f}×"
        what, peer = f"Real tokens per second, against {name}", f"{speed_of[name]:,.0f}"
        table.row(what, peer, result, f"at least {target}×", ratio >= target)
    shown = {k: ", ".join(f"{score:.1%}" for score in v) for k, v in scores.items()}
    for name in list(scores)[:-1]:
        table.row(
            f"Accuracy by seed, against {name}", shown[name], shown["ours"], "", True
        )
    return int(table.missed)


if __name__ == "__main__":
    sys.exit(main())
