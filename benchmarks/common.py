"""What the benchmarks share: the corpus's lengths, a timer, and a table of targets."""

import time
import tracemalloc
from collections.abc import Callable
from typing import Any

import numpy as np
from transformers import AutoTokenizer

from padwise.teaching import ENCODER, load_corpus


def corpus_lengths() -> np.ndarray:
    tokenizer = AutoTokenizer.from_pretrained(ENCODER)
    texts = [row["text"] for row in load_corpus()]
    ids = tokenizer(texts, truncation=True, max_length=512)["input_ids"]
    return np.array(list(map(len, ids)))


def seconds(*contenders: Callable[[], Any], rounds: int = 3) -> list[float]:
    """The best time of each, over alternating rounds."""
    best = [float("inf")] * len(contenders)
    for _ in range(rounds):
        for i, work in enumerate(contenders):
            start = time.perf_counter()
            work()
            best[i] = min(best[i], time.perf_counter() - start)
    return best


def peak_bytes(work: Callable[[], Any]) -> int:
    tracemalloc.start()
    work()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


class Table:
    """Prints Markdown rows, and remembers whether a target was missed."""

    def __init__(self, peer: str) -> None:
        self.missed = False
        print(f"| Measure | {peer} | Ours | Target |\n|---|---|---|---|")

    def row(self, what: str, peer: str, ours: str, target: str, met: bool) -> None:
        self.missed |= not met
        verdict = f"{target}: {'met' if met else '**missed**'}" if target else ""
        print(f"| {what} | {peer} | {ours} | {verdict} |", flush=True)

    def growth(self, work: Callable[[np.ndarray], Any], lengths: np.ndarray) -> None:
        """Time and memory for these lengths, against a tenth of them."""
        sizes = (lambda: work(lengths[: len(lengths) // 10]), lambda: work(lengths))
        (a, b), (c, d) = seconds(*sizes), map(peak_bytes, sizes)
        what = f"Time and memory at ten times the size ({len(lengths):,})"
        met = max(b / a, d / c) <= 15
        self.row(what, "", f"{b / a:.1f}× and {d / c:.1f}×", "at most 15×", met)
