"""Time pad and the collators against their peers, on the same batches in one run."""

import random
import sys
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import torch
from common import seconds
from datasets import Dataset
from torch.nn.utils.rnn import pad_sequence
from torch.utils.data import DataLoader
from transformers import (
    AutoTokenizer,
    DataCollatorWithFlattening,
    DataCollatorWithPadding,
)

from padwise import PackCollator, PadCollator, pad
from padwise.teaching import ENCODER, load_corpus

FIELDS = ("input_ids", "token_type_ids", "attention_mask")
BATCHES, BATCH_SIZE, ROUNDS = 100, 32, 11
Collate = Callable[[list[Any]], Any]


class Race(NamedTuple):
    kind: str
    samples: Any
    ours: Collate
    peer_name: str
    peer: Collate
    target: float  # how many times as fast ours should be


def one_field_races(ids: list[list[int]]) -> Iterator[Race]:
    """Samples of other kinds, with the corpus's lengths."""
    rng = np.random.default_rng(0)

    def noise(*features: int) -> list[np.ndarray]:
        return [rng.random((len(row), *features), dtype=np.float32) for row in ids]

    def race(kind: str, samples: Any, target: float, dtype: Any = None) -> Race:
        def ours(batch: list[Any]) -> torch.Tensor:
            return pad(batch, dtype=dtype).values

        def peer(batch: list[Any]) -> torch.Tensor:
            tensors = [torch.as_tensor(x, dtype=dtype) for x in batch]
            return pad_sequence(tensors, batch_first=True)

        return Race(kind, samples, ours, "pad_sequence", peer, target)

    yield race("1-D NumPy arrays", [np.array(row) for row in ids], 1)
    yield race("lists of floats", [x.tolist() for x in noise()], 1)
    yield race("lists of ints, with `dtype=`", ids, 1, torch.int32)
    yield race("NumPy `(time, 80)`", noise(80), 0.8)
    yield race("lists of `(time, 2)`", [x.tolist() for x in noise(2)], 0.8)
    yield race("lists of NumPy scalars", [list(x) for x in noise()], 0.8)


def tokenized_races(lists: list[dict[str, Any]], tokenizer: Any) -> Iterator[Race]:
    tensors = [{k: torch.tensor(v) for k, v in sample.items()} for sample in lists]
    ours = PadCollator.from_tokenizer(tokenizer)
    peer = ("DataCollatorWithPadding", DataCollatorWithPadding(tokenizer))
    yield Race("tokenized lists", lists, ours, *peer, 10)
    yield Race("tokenized tensors", tensors, ours, *peer, 10)
    yield Race("tokenized tensors", tensors, ours, "pad_sequence", by_hand, 0.8)
    yield Race(
        "a `DataLoader` over a `Dataset`", Dataset.from_list(lists), ours, *peer, 4
    )
    yield Race(
        "ids to pack, no block mask",
        [{"input_ids": sample["input_ids"]} for sample in lists],
        PackCollator(block_mask=False),
        "DataCollatorWithFlattening",
        DataCollatorWithFlattening(),
        1.5,
    )


def by_hand(samples: list[Any]) -> dict[str, torch.Tensor]:
    batch = {k: pad_sequence([s[k] for s in samples], batch_first=True) for k in FIELDS}
    return {**batch, "labels": torch.stack([s["label"] for s in samples])}


def batches(samples: Any, collate: Collate) -> Iterator[Any]:
    if isinstance(samples, Dataset):
        yield from DataLoader(samples, BATCH_SIZE, collate_fn=collate)
    else:
        for start in range(0, len(samples), BATCH_SIZE):
            yield collate(samples[start : start + BATCH_SIZE])


def check_same_batches(race: Race) -> None:
    both = (batches(race.samples, collate) for collate in (race.ours, race.peer))
    for mine, theirs in zip(*both, strict=True):
        if not isinstance(theirs, torch.Tensor):
            mine, theirs = {key: mine[key] for key in theirs}, dict(theirs)
        torch.testing.assert_close(mine, theirs, rtol=0, atol=0)


def one_epoch(samples: Any, collate: Collate) -> None:
    for _ in batches(samples, collate):
        pass


def main() -> int:
    torch.set_num_threads(1)  # as in a DataLoader worker
    tokenizer = AutoTokenizer.from_pretrained(ENCODER)
    encode = partial(tokenizer, truncation=True, max_length=512)
    rows = random.Random(0).sample(load_corpus(), BATCHES * BATCH_SIZE)
    lists = [{**encode(row["text"]), "label": row["label"]} for row in rows]
    ids = [sample["input_ids"] for sample in lists]

    missed = False
    print("| Samples | Peer | Peer, µs | Ours, µs | Times as fast | Target |")
    print("|---|---|---|---|---|---|")
    for race in [*tokenized_races(lists, tokenizer), *one_field_races(ids)]:
        check_same_batches(race)
        epochs = (partial(one_epoch, race.samples, c) for c in (race.ours, race.peer))
        mine, theirs = (s / BATCHES * 1e6 for s in seconds(*epochs, rounds=ROUNDS))
        met = theirs / mine >= race.target
        missed |= not met
        print(
            f"| {race.kind} | `{race.peer_name}` | {theirs:.0f} | {mine:.0f} | "
            f"{theirs / mine:.2f} | {race.target:g}: {'met' if met else '**missed**'} |"
        )
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
