"""Exercises for chapter 6, "tf.data and padded_batch".

TensorFlow is imported only when an answer is checked.
"""

import random
from typing import TYPE_CHECKING, Any

from padwise.teaching.exercises._compare import kind_of, plain, same
from padwise.teaching.exercises._exercise import Case, Exercise, Remark
from padwise.teaching.exercises._gaps import Gap, Wrong

if TYPE_CHECKING:
    import tensorflow as tf

START, END = 1, 2


def add_ends(ids: list[int], max_length: int) -> list[int]:
    return [START, *ids[: max_length - 2], END]


def make_batches(dataset: "tf.data.Dataset", count: int) -> "tf.data.Dataset":
    return dataset.cache().shuffle(count).padded_batch(4)


def _ids(rng: random.Random, size: int) -> Case:
    return {
        "ids": rng.sample([0, *range(3, 16)], rng.randint(0, size)),
        "max_length": rng.randint(2 if size > 3 else 3, 7),
    }


_FIRST_ID = 1000  # unlike any likely pad value
_PADDED, _RAGGED = "a Dataset of padded batches", "a Dataset of ragged batches"


def _run_epochs(function: Any, count: int) -> dict[str, Any] | None:
    """What two epochs show. The shuffle is random, so no batch itself is kept."""
    import tensorflow as tf

    reads = tf.Variable(0)

    def read(i: Any) -> Any:
        reads.assign_add(1)
        return tf.fill([i % 3 + 1], _FIRST_ID + i)

    batches = function(tf.data.Dataset.range(count).map(read), count)
    if batches is None:
        return None
    if not isinstance(batches, tf.data.Dataset):
        return {"result": kind_of(batches)}
    spec = batches.element_spec
    if isinstance(spec, tf.RaggedTensorSpec):
        return {"result": _RAGGED}
    if not isinstance(spec, tf.TensorSpec):
        return {"result": "a Dataset whose elements are not plain tensors"}
    if spec.shape.rank not in (2, None):
        return {"result": f"a Dataset of {spec.shape.rank}-D tensors"}

    limit = 2 * count  # so that a pipeline with repeat() ends too
    first, second = ([plain(batch) for batch in batches.take(limit)] for _ in range(2))
    ids = [i - _FIRST_ID for batch in first for row in batch for i in row]
    whole = [i for i in range(count) if ids.count(i) == i % 3 + 1]

    def groups(epoch: list) -> set:
        return {frozenset(row[0] for row in batch) for batch in epoch}

    def reach(epoch: list) -> int:
        """The most places that a sample moves forward. The buffer's size limits it."""
        rows = [row for batch in epoch for row in batch]
        return max((row[0] - _FIRST_ID - i for i, row in enumerate(rows)), default=0)

    regroups = groups(first) != groups(second)
    local = regroups and max(reach(first), reach(second)) < count // 4
    return {
        "result": _PADDED,
        "epoch": "endless" if len(first) == limit else "finite",
        "largest batch size": max(map(len, first), default=0),
        "number of batches": len(first),
        "number of samples seen whole and once": len(whole),
        "order in epoch 2": "the same" if first == second else "new",
        "grouping in epoch 2": "new" if regroups else "the same",
        "shuffle": "among neighbours" if local else "over all samples",
        "number of reads in two epochs": int(reads),
    }


_NO_ROOM = "START and END count too, so the ids must leave room for both."
_NO_PADS = "Pads do not belong here. A short text stays short."

EXERCISES = [
    Exercise(
        add_ends,
        "Cut first, leaving room for two more ids.",
        _ids,
        gaps=[
            Gap(
                "START, ___, END",
                Wrong("*ids", _NO_ROOM),
                Wrong("*ids[:max_length]", _NO_ROOM),
                Wrong(
                    "*ids[2 - max_length :]",
                    "A slice that counts from the end loses the beginning of a long "
                    "text.",
                ),
            ),
            Gap(
                "- 2], ___",
                Wrong("END] + [0] * (max_length - len(ids) - 2)", _NO_PADS),
                Wrong("END, *[0] * max_length][:max_length]", _NO_PADS),
                right=["END][:max_length]"],
            ),
        ],
        edge_cases=[{"ids": [7, 7, 0, 7, 0, 0], "max_length": 7}],
    ),
    Exercise(
        make_batches,
        "What comes before cache runs once. What comes after padded_batch sees only "
        "whole batches.",
        lambda rng, size: {"count": 42},
        gaps=[
            Gap(
                "return dataset.___.padded",
                Wrong(
                    "shuffle(count).cache()",
                    "A cache after the shuffle stores one order of the samples, so the "
                    "same ones always share a batch.",
                ),
                Wrong(
                    "shuffle(count)",
                    "Without a cache before the shuffle, the samples are either read "
                    "again in each epoch or never mixed again.",
                ),
                Wrong(
                    "cache()",
                    "Without a shuffle before the batching, the same samples always "
                    "share a batch.",
                ),
            ),
            Gap(
                "(count).___",
                Wrong(
                    "padded_batch(4).cache()",
                    "A cache after the batching repeats the first epoch's batches.",
                ),
                Wrong(
                    "padded_batch(4, drop_remainder=True)",
                    "drop_remainder=True loses the samples of a smaller last batch.",
                ),
                right=["padded_batch(4).shuffle(count)"],
            ),
        ],
        remarks=[
            Remark(
                "One limit: a sample meets only its neighbours, as with a small "
                "shuffle buffer. shuffle(count) mixes them all.",
                lambda got, want, _: same(got, {**want, "shuffle": "among neighbours"}),
            ),
        ],
        run=_run_epochs,
    ),
]
