"""Time PadCollator against its peers, on the same batches in the same run."""

import random
import sys
import time
from collections.abc import Callable
from typing import Any

import torch
from torch.nn.utils.rnn import pad_sequence
from transformers import AutoTokenizer, DataCollatorWithPadding

from padwise import PadCollator
from padwise.teaching import ENCODER, load_corpus

FIELDS = ("input_ids", "token_type_ids", "attention_mask")
BATCHES, BATCH_SIZE, ROUNDS = 100, 32, 7
Collate = Callable[[list[Any]], Any]


def bare_pad_sequence(samples: list[Any]) -> dict[str, torch.Tensor]:
    batch = {k: pad_sequence([s[k] for s in samples], batch_first=True) for k in FIELDS}
    return {**batch, "labels": torch.stack([s["label"] for s in samples])}


def race(ours: Collate, peer: Collate, batches: list[Any]) -> list[float]:
    """Microseconds per batch for each: the best of several alternating rounds."""
    for batch in batches:
        torch.testing.assert_close(dict(ours(batch)), dict(peer(batch)))
    best = [float("inf")] * 2
    for _ in range(ROUNDS):
        for i, collate in enumerate((ours, peer)):
            start = time.perf_counter()
            for batch in batches:
                collate(batch)
            best[i] = min(best[i], time.perf_counter() - start)
    return [seconds / len(batches) * 1e6 for seconds in best]


def main() -> int:
    torch.set_num_threads(1)  # as in a DataLoader worker
    tokenizer = AutoTokenizer.from_pretrained(ENCODER)
    rows = random.Random(0).sample(load_corpus(), BATCHES * BATCH_SIZE)
    lists = [
        {
            **tokenizer(row["text"], truncation=True, max_length=512),
            "label": row["label"],
        }
        for row in rows
    ]
    tensors = [{k: torch.tensor(v) for k, v in sample.items()} for sample in lists]
    ours = PadCollator.from_tokenizer(tokenizer)
    hugging_face = DataCollatorWithPadding(tokenizer)

    missed = False
    print("| Samples | Peer | Peer, µs | Ours, µs | Times as fast | Target |")
    print("|---|---|---|---|---|---|")
    for kind, samples, name, peer, target in [
        ("lists", lists, "DataCollatorWithPadding", hugging_face, 12),
        ("tensors", tensors, "DataCollatorWithPadding", hugging_face, 12),
        ("tensors", tensors, "pad_sequence", bare_pad_sequence, 1 / 1.25),
    ]:
        batches = [samples[i : i + BATCH_SIZE] for i in range(0, len(rows), BATCH_SIZE)]
        mine, theirs = race(ours, peer, batches)
        met = theirs / mine >= target
        missed |= not met
        print(
            f"| {kind} | `{name}` | {theirs:.0f} | {mine:.0f} | {theirs / mine:.2f} "
            f"| {target:g}, {'met' if met else 'MISSED'} |"
        )
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
