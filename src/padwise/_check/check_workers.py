"""Find out whether a data set and a collator work in a DataLoader's workers."""

import math
import multiprocessing
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from torch.utils.data import DataLoader, IterableDataset

from padwise._arguments import read_optional_count
from padwise._batch.bucket_stream import BucketStream, in_source_order, must_be_told
from padwise._check.workers.shares import (
    find_bad_share,
    needs_comparing,
    what_was_shown,
)
from padwise._check.workers.watched_loader import EMPTY, STOPPED, Failure, WatchedLoader

_IMPORTABLE = (
    "Move the definition to the top level of a .py file and import it from there. "
    "In a notebook, %%writefile writes that file."
)
_NO_LAMBDA = (
    "Replace a lambda or closure with functools.partial, or with a class that has "
    "__call__. " + _IMPORTABLE
)
_FIXES = {
    "start": (
        "A spawned worker imports your main script again. Run it from a file, with "
        "its top-level code under `if __name__ == '__main__':`."
    ),
    "pickle dataset": (
        "Take lambdas, generators, open files and locks off the data set: store a "
        "path, and open it on first use. A local class fails too. " + _IMPORTABLE
    ),
    "pickle collate_fn": _NO_LAMBDA + " Keep open files and locks off the collator.",
    "pickle worker_init_fn": _NO_LAMBDA,
    "load dataset": _IMPORTABLE,
    "load collate_fn": _IMPORTABLE,
    "load worker_init_fn": _IMPORTABLE,
    "make a batch": (
        "Loop over your DataLoader with num_workers=0 to get the traceback. If that "
        "works, the code fails only in a worker: use num_workers=2, and look for state "
        "that only the main process has, or for a use of get_worker_info()."
    ),
    "send the batch back": "Return tensors, numbers, strings and containers of them.",
    "share the stream": (
        "Each worker runs the whole of __iter__, and must take its own share. Start "
        "from all the samples, in the same order in each worker, and shuffle only "
        "after these lines:\n"
        "    info = torch.utils.data.get_worker_info()\n"
        "    if info is not None:\n"
        "        samples = itertools.islice(samples, info.id, None, info.num_workers)\n"
        "A streaming data set from `datasets` does this itself, so do not divide it "
        "again. If a worker_init_fn does it, pass that to check_workers."
    ),
}
_STREAM_FIX = (
    "If the BucketStream's length_of is a lambda or a local function, use a def at the "
    "top level of a .py file. If its samples are a generator, pass a list or an "
    "IterableDataset. Otherwise the fault is in the data set that it reads. "
)
_SHARDED_FIX = (
    "If the source gives every worker all the samples, give the BucketStream "
    "sharded=False. If it takes its own share, pass sharded='workers'. To write such a "
    "source: "
)
_TIMEOUT_FIX = (
    "If the data is just slow, raise timeout. Otherwise look for a deadlock: under "
    "fork, set TOKENIZERS_PARALLELISM=false and run no TensorFlow op in the worker."
)


@dataclass(frozen=True, repr=False)
class WorkerReport:
    """What `check_workers` found. It is truthy when `ok`."""

    ok: bool
    step: str = ""
    error: str = ""
    fix: str = ""
    _shown: str = field(default="", compare=False)  # about a stream that passed

    def __bool__(self) -> bool:
        return self.ok

    def __repr__(self) -> str:
        if self.ok:
            return f"OK: a worker process made a batch.\n{self._shown}".rstrip()
        return f"FAILED to {self.step}.\nError: {self.error}\nFix: {self.fix}"


def check_workers(
    dataset: Any,
    collate_fn: Callable[[Any], Any] | None = None,
    *,
    batch_size: int | None = 2,
    start_method: str = "spawn",
    timeout: float = 60,
    worker_init_fn: Callable[[int], None] | None = None,
) -> WorkerReport:
    """Run a real ``DataLoader`` with two workers, and report what stops it.

    Passing under spawn means that the pair also loads on macOS and Windows. In a
    script, call this under ``if __name__ == "__main__":``, as any spawned worker needs.

    It takes a batch from each worker. Then it reads on for three seconds at most, up to
    2,000 samples. It says nothing about the samples after those.

    For a stream (an ``IterableDataset``), it also checks that the workers do not repeat
    each other or lose samples. To know what the stream really holds, it may read it
    again with one worker. A pass says how much of this it could check. Four cases are
    beyond it:

    - Lost samples show only if the stream ends within what was read.
    - Repeats do not show if every field is changed at random, or cannot be pickled.
    - If each worker shuffles a longer stream, too few repeats may be among what was
      read. To be sure, check a stream of about a hundred samples.
    - A longer stream is reported if its two shares truly begin with the same samples,
      as when it is made of two equal files.

    Args:
        dataset: What you give to ``DataLoader``, map-style or iterable.
        collate_fn: Likewise. ``None`` is PyTorch's default.
        batch_size: Likewise. A `BucketStream` makes its own batches, so for one of
            those the default stands for ``None``.
        start_method: ``"spawn"``, ``"forkserver"`` or ``"fork"``.
        timeout: Seconds until the workers are killed and the report says so. A second
            reading of a stream gets as long again.
        worker_init_fn: What you give to ``DataLoader``, if anything.

    Returns:
        A report to print or assert. ``ok`` says whether all went well. If not, ``step``
        is what failed, ``error`` is why, and ``fix`` is how to fix it.
    """
    if getattr(multiprocessing.current_process(), "_inheriting", False):
        raise SystemExit(1)  # we are the worker, importing a script that has no guard
    timeout = math.inf if timeout is None else float(timeout)
    if not timeout > 0:
        raise ValueError(f"timeout must be more than 0 seconds, not {timeout:g}.")
    batch_size = read_optional_count("batch_size", batch_size)
    if (mistake := _wrong_argument(dataset, collate_fn)) is not None:
        return WorkerReport(False, "make a batch", *mistake)
    if isinstance(dataset, BucketStream) and batch_size == 2:
        batch_size = None
    watch = partial(
        WatchedLoader,
        worker_init_fn=worker_init_fn,
        start_method=start_method,
        timeout=timeout,
    )
    loader = partial(watch, dataset, collate_fn, batch_size=batch_size)

    if isinstance(dataset, BucketStream) and must_be_told(dataset):
        return _find_sharded(dataset, watch)
    together = loader(workers=2).run()
    if together.failure:
        return _report(together.failure, dataset)
    if isinstance(dataset, BucketStream):
        # Sorting hides repeats among the first samples, so compare them unsorted.
        unsorted = in_source_order(dataset)
        if unsorted is None:
            return WorkerReport(
                True, _shown="BucketStream gives each worker its share."
            )
        loader = partial(watch, unsorted, len, batch_size=None)
        together = loader(workers=2).run()
    if not isinstance(dataset, IterableDataset):
        return WorkerReport(ok=True)
    alone = loader(workers=1).run() if needs_comparing(together) else None
    if alone is not None and (error := find_bad_share(together, alone)):
        return _report(Failure("share the stream", error), dataset)
    return WorkerReport(True, _shown=what_was_shown(together, alone))


def _find_sharded(stream: BucketStream, watch: Any) -> WorkerReport:
    """Workers refuse this stream, so find out what its `sharded` should be."""
    loader = partial(watch, in_source_order(stream), len, batch_size=None)
    together = loader(workers=2).run()
    if together.failure:
        return _report(together.failure, stream)
    alone = loader(workers=1).run() if needs_comparing(together) else None
    if alone is not None and (error := find_bad_share(together, alone)):
        return _report(Failure("share the stream", error), stream)
    error = "BucketStream has not been told whether its source is sharded"
    fix = (
        f"{what_was_shown(together, alone)} If the source takes its worker's share, "
        "pass sharded='workers', or sharded=True if it takes its rank's share too."
    )
    return WorkerReport(False, "share the stream", error, fix.lstrip())


def _wrong_argument(dataset: Any, collate_fn: Any) -> tuple[str, str] | None:
    """The error and the fix, for a mistake that needs no worker to show it."""
    if isinstance(dataset, DataLoader):
        call = "loader.dataset, loader.collate_fn"
        if dataset.batch_size or dataset.batch_sampler is None:
            call += f", batch_size={dataset.batch_size}"
        if dataset.worker_init_fn is not None:
            call += ", worker_init_fn=loader.worker_init_fn"
        return "this is a DataLoader, not a data set", f"Call check_workers({call})."
    if isinstance(dataset, type):
        return "the data set is a class", f"Pass an instance: {dataset.__name__}(...)."
    has_indices = hasattr(dataset, "__getitem__") or hasattr(dataset, "__getitems__")
    if not (has_indices or isinstance(dataset, IterableDataset)):
        return (
            f"this {type(dataset).__name__} is not a data set",
            "Pass a list, a Dataset or an IterableDataset.",
        )
    # A class is a right collate_fn if its instances are batches, which are not called.
    if isinstance(collate_fn, type) and "__call__" in dir(collate_fn):
        return "collate_fn is a class", f"Pass an instance: {collate_fn.__name__}(...)."
    return None


def _report(failure: Failure, dataset: Any) -> WorkerReport:
    fix = _FIXES[failure.step]
    if failure.step == "pickle dataset" and isinstance(dataset, BucketStream):
        fix = _STREAM_FIX + fix
    if failure.step == "share the stream" and isinstance(dataset, BucketStream):
        fix = _SHARDED_FIX + fix
    if failure.timed_out:
        fix = _TIMEOUT_FIX
    if failure.has_advice:
        fix = "The error above says what to change."
    if failure.error.endswith(EMPTY):
        fix = "Check its files and filters, and that nothing has used up its stream."
    if failure.error.endswith(STOPPED):
        fix = (
            "That ends the epoch early, with no error. Look for a call to next() on "
            "something that has run out, and read the sample by its index instead."
        )
    if failure.place:
        fix = f"The error came from {failure.place}. {fix}"
    return WorkerReport(False, failure.step, failure.error, fix)
