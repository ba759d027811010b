"""Count what each batching strategy would waste. It counts cells, and times nothing."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from padwise._arguments import read_count, read_optional_count
from padwise._batch.bucket_batch_sampler import BucketBatchSampler
from padwise._batch.lengths import read_lengths
from padwise._batch.pack import pack
from padwise._batch.split_batch import split_batch

_MOST_TO_SPLIT = 30_000  # samples. More would take seconds, and change little.
_WORTH_IT = 1.25  # times as many cells. A smaller gain is not worth a change.


class Strategy(NamedTuple):
    real: float  # the share of all cells that hold a real token
    largest_batch: int  # in cells
    lost: float  # the share of tokens that truncation cuts


@dataclass(frozen=True, repr=False)
class Profile:
    """What `profile` found. It prints as a table, and a notebook adds a plot."""

    summary: str
    strategies: dict[str, Strategy]
    recommendation: str
    split: Strategy

    @property
    def _rows(self) -> dict[str, Strategy]:
        """All six, with the split after the dynamic batches that it cuts."""
        fixed, dynamic, *others = self.strategies.items()
        return dict([fixed, dynamic, ("split", self.split), *others])

    def __repr__(self) -> str:
        lines = [self.summary, f"{'':9}{'real':>5}{'largest batch':>15}{'lost':>7}"]
        lines += [
            f"{name:9}{row.real:5.0%}{row.largest_batch:15,}{row.lost:7.1%}"
            for name, row in self._rows.items()
        ]
        return "\n".join([*lines, self.recommendation])

    def _repr_html_(self) -> str:
        bar = (
            '<div style="width:7em;border:1px solid gray;background:'
            'repeating-linear-gradient(135deg,gray 0 1px,transparent 1px 6px)">'
            '<div style="width:{:.0%};height:1em;background:#2f80ed"></div></div>'
        )
        rows = "".join(
            f"<tr><th>{name}</th><td>{row.real:.0%}{bar.format(row.real)}</td>"
            f"<td>{row.largest_batch:,}</td><td>{row.lost:.1%}</td></tr>"
            for name, row in self._rows.items()
        )
        titles = ("Strategy", "Real cells", "Largest batch, in cells", "Tokens lost")
        head = "".join(f"<th>{title}</th>" for title in titles)
        advice = "".join(f"<li>{x}</li>" for x in self.recommendation.splitlines())
        return (
            f'<div class="pw-profile"><p>{self.summary}</p><table><tr>{head}</tr>{rows}'
            f"</table><ul>{advice}</ul></div>"
        )

    def plot(self) -> Any:
        """The shares of real cells as a matplotlib bar chart. Gives its axes."""
        import matplotlib.pyplot as plt

        _, axes = plt.subplots(figsize=(6.4, 2.5))
        names = list(self._rows)
        axes.barh(names, 100, color="none", edgecolor="gray", hatch="//")
        axes.barh(names, [100 * s.real for s in self._rows.values()], color="#2f80ed")
        axes.invert_yaxis()
        axes.set_xlabel("real cells, %")
        return axes


def profile(
    lengths: Any, *, batch_size: int = 32, max_length: int | None = None
) -> Profile:
    """Compare six ways to batch samples of these lengths, and recommend one.

    Args:
        lengths: One integer per sample, before truncation: a list, array, tensor,
            pandas column or ``datasets`` column.
        batch_size: The batch size that you use now.
        max_length: Where you would truncate. By default nothing is cut.

    Returns:
        A table to print or show, with a ``recommendation`` and a ``plot()`` method.
        ``strategies`` maps each name to its share of ``real`` cells, its
        ``largest_batch`` in cells, and the share of tokens ``lost`` to truncation.
        The split's three numbers are apart from those, in ``split``.

    >>> from padwise import profile
    >>> lengths = [12, 30, 45, 80, 400] * 200
    >>> report = profile(lengths, batch_size=32)  # print it for the table and advice
    >>> for name, strategy in report.strategies.items():
    ...     print(f"{name}: {strategy.real:.0%} real cells")
    fixed: 28% real cells
    dynamic: 28% real cells
    bucketed: 85% real cells
    budget: 94% real cells
    packed: 100% real cells

    ``fixed`` pads to ``max_length``, and ``dynamic`` to the longest of a shuffled
    batch. ``split`` cuts those batches with `split_batch`: its largest batch is the
    largest part, and it is counted on 30,000 of the samples at most. ``bucketed`` and
    ``budget`` are `BucketBatchSampler`, by batch size and by a budget of ``batch_size``
    average samples. ``packed`` is `pack`, into rows of ``max_length``.
    """
    batch_size = read_count("batch_size", batch_size)
    max_length = read_optional_count("max_length", max_length)
    whole = read_lengths(lengths)
    if not whole.any():
        raise ValueError("lengths: no sample has any tokens. Pass len(ids) for each.")
    longest = int(whole.max())
    width = max_length or longest
    cut = np.minimum(whole, min(width, longest))
    budget = max(int(cut.max()), round(batch_size * cut.mean()))

    def padded(batches: Iterable[Any]) -> list[int]:
        return [len(batch) * int(cut[batch].max()) for batch in batches]

    def full(rows: int, per_batch: int) -> list[int]:
        return [min(per_batch, rows - i) * width for i in range(0, rows, per_batch)]

    order = np.random.default_rng(0).permutation(len(cut))
    cells = {
        "fixed": full(len(cut), batch_size),
        "dynamic": padded(np.split(order, range(batch_size, len(cut), batch_size))),
        "bucketed": padded(BucketBatchSampler(cut, batch_size=batch_size)),
        "budget": padded(BucketBatchSampler(cut, max_tokens=budget)),
        "packed": full(len(pack(cut, width)), max(1, budget // width)),
    }
    real = float(cut.sum(dtype=float))  # a sum of integers could overflow
    lost = 1 - real / float(whole.sum(dtype=float))
    strategies = {k: Strategy(real / sum(n), max(n), lost) for k, n in cells.items()}
    split = _split(cut, order[:_MOST_TO_SPLIT], batch_size, lost)
    summary = (
        f"{len(whole):,} samples, median length {np.median(whole):,.0f}, longest "
        f"{longest:,}, in batches of {batch_size}."
    )
    advice = _recommend(strategies, split, budget, width)
    return Profile(summary, strategies, advice, split)


def _split(cut: np.ndarray, order: np.ndarray, size: int, lost: float) -> Strategy:
    cells = []
    for start in range(0, len(order), size):
        batch = cut[order[start : start + size]]
        cells += [len(part) * int(batch[part].max()) for part in split_batch(batch)]
    real = float(cut[order].sum(dtype=float))
    return Strategy(real / max(sum(cells), 1), max(cells), lost)


def _recommend(
    strategies: dict[str, Strategy], split: Strategy, budget: int, width: int
) -> str:
    """Chapter 12's "Which should I use?", as far as the lengths can answer it."""
    dynamic, bucketed = strategies["dynamic"], strategies["budget"]
    lengths = f"[min(n, {width}) for n in lengths]" if dynamic.lost else "lengths"
    advice = ["Dynamic padding is enough: most cells are real already."]
    if _WORTH_IT * dynamic.real < 1:
        advice = [
            f"Remove the padding: dynamic padding has {1 / dynamic.real:.1f} cells for "
            "each real token. To keep the same samples in each batch, pack them into "
            "one row, with use_packed_attention and PackCollator."
        ]
    if split.real > _WORTH_IT * dynamic.real:
        advice.append(
            "If your model cannot be packed, use split_batch. That needs "
            f"{dynamic.real / split.real:.0%} of the cells of dynamic padding."
        )
    if bucketed.real > _WORTH_IT * dynamic.real:
        advice.append(
            "If you can change which samples share a batch, use "
            f"BucketBatchSampler({lengths}, max_tokens={budget}), and check your "
            "accuracy."
        )
    if dynamic.lost:
        advice.append(
            "Cut the samples themselves with "
            f"tokenizer(texts, truncation=True, max_length={width})."
        )
    if dynamic.lost > 0.05:
        advice.append(
            f"Truncation cuts {dynamic.lost:.0%} of the tokens: to keep them, add "
            "return_overflowing_tokens=True, which splits a long text into windows."
        )
    return "\n".join(advice)
