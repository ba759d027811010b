"""Exercises for chapter 14, "Streams and restarts"."""

import random

from padwise.teaching.exercises._exercise import Case, Exercise
from padwise.teaching.exercises._gaps import Gap, Wrong


def take_share(
    samples: list[int], rank: int, ranks: int, worker: int, workers: int
) -> list[int]:
    first = rank * workers + worker
    step = ranks * workers
    return samples[first::step]


def batches_left(batches: list[str], steps: int, per_step: int) -> list[str]:
    used = steps * per_step
    done = used % len(batches)
    return batches[done:]


def _readers(rng: random.Random, size: int) -> Case:
    ranks, workers = rng.randint(1, min(size + 1, 3)), rng.randint(1, min(size + 1, 4))
    return {
        "samples": list(range(10, 10 + rng.randint(2, 2 * size + 3))),
        "rank": rng.randrange(ranks),
        "ranks": ranks,
        "worker": rng.randrange(workers),
        "workers": workers,
    }


def _restart(rng: random.Random, size: int) -> Case:
    per_step, steps_in_epoch = rng.randint(1, 3), rng.randint(2, min(size + 1, 5))
    return {
        "batches": list("abcdefghijklmno"[: per_step * steps_in_epoch]),
        "steps": rng.randint(0, size * steps_in_epoch),
        "per_step": per_step,
    }


_SHORT_ROUND = "One round has a sample for every worker of every rank."
_OFF_BY_ONE = "Exactly `steps` steps are finished, not one more or one less."
_EARLIER_EPOCHS = (
    "The batches of earlier epochs must not be skipped again. Only the remainder "
    "counts."
)

EXERCISES = [
    Exercise(
        take_share,
        "Count the workers that come before this one. One round has a sample for "
        "every worker of every rank.",
        _readers,
        gaps=[
            Gap(
                "first = ___",
                Wrong(
                    "rank + worker",
                    "Adding the rank and the worker can give two workers one start.",
                ),
                Wrong(
                    "rank * ranks + worker",
                    "Each earlier rank takes one sample for each of its workers, not "
                    "one for each rank.",
                ),
                Wrong(
                    "worker * ranks + rank",
                    "Dealing to worker 0 of every rank first is another order. The "
                    "task starts with all the workers of rank 0.",
                ),
            ),
            Gap(
                "step = ___",
                Wrong("workers", _SHORT_ROUND),
                Wrong("ranks", _SHORT_ROUND),
                Wrong("workers + ranks", _SHORT_ROUND),
            ),
        ],
        typed_only=[
            Gap(
                "return ___",
                Wrong(
                    "samples[worker::workers]",
                    "Shares that ignore the rank make the ranks repeat each other.",
                ),
                Wrong(
                    "samples[rank::ranks]",
                    "Shares that ignore the worker make the workers repeat each other.",
                ),
            )
        ],
        edge_cases=[
            {
                "samples": list(range(20)),
                "rank": 1,
                "ranks": 2,
                "worker": 1,
                "workers": 3,
            },
            {
                "samples": [7, 5, 0, 5, 7, 0, 7, 5],
                "rank": 0,
                "ranks": 1,
                "worker": 1,
                "workers": 2,
            },
        ],
    ),
    Exercise(
        batches_left,
        "First turn optimizer steps into batches. Then take away the whole epochs.",
        _restart,
        gaps=[
            Gap(
                "used = ___",
                Wrong(
                    "steps // per_step",
                    "A step uses per_step batches, so dividing by it counts too few.",
                ),
                Wrong("(steps - 1) * per_step", _OFF_BY_ONE),
                Wrong("(steps + 1) * per_step", _OFF_BY_ONE),
            ),
            Gap(
                "done = ___",
                Wrong(
                    "used // len(batches)",
                    "Dividing gives the number of finished epochs. The place in this "
                    "epoch is the remainder.",
                ),
                Wrong("min(used, len(batches))", _EARLIER_EPOCHS),
                Wrong("used", _EARLIER_EPOCHS),
            ),
        ],
        typed_only=[
            Gap(
                "used = ___",
                Wrong(
                    "steps",
                    "An optimizer step is not one batch. It uses per_step of them.",
                ),
            )
        ],
        edge_cases=[{"batches": list("cabbac"), "steps": 4, "per_step": 2}],
    ),
]
