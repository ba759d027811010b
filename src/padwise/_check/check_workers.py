"""Find out whether a data set and a collator work in a DataLoader's workers."""

import math
import multiprocessing
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

from torch.utils.data import DataLoader, IterableDataset

from padwise._alone.compare import CouldNotTell
from padwise._arguments import read_optional_count
from padwise._batch.bucket_stream import BucketStream, in_source_order, must_be_told
from padwise._check.workers.shares import SHARE, check_shares
from padwise._check.workers.watched_loader import (
    EMPTY,
    STOPPED,
    WORKER_NAME,
    Failure,
    WatchedLoader,
)

READING_SHARE = 0.1  # of the timeout, to read on after the first batches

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
    "make a batch": (
        "For the traceback, loop over your DataLoader with num_workers=0. If that "
        "works, look for state that only the main process has, or get_worker_info()."
    ),
    "send the batch back": "Return tensors, numbers, strings and containers of them.",
    SHARE: (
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
_FIRST_FOR_A_BUCKET_STREAM = {
    "pickle dataset": (
        "If the BucketStream's length_of is a lambda or a local function, use a def in "
        "a .py file. Replace a generator with a list or an IterableDataset. "
    ),
    SHARE: (
        "If the source gives every worker all the samples, give the BucketStream "
        "sharded=False. If it takes its own share, pass sharded='workers', or "
        "sharded=True if it takes its rank's share too. To write such a source: "
    ),
}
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
    could_not_tell: bool = False
    _shown: str = field(default="", compare=False)  # about a stream that passed

    def __bool__(self) -> bool:
        return self.ok

    def __repr__(self) -> str:
        if self.ok:
            return f"OK: a worker process made a batch.\n{self._shown}".rstrip()
        if self.could_not_tell:
            return (
                f"COULD NOT TELL: a worker made a batch, but {self.error}\n{self.fix}"
            )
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

    Args:
        dataset: What you give to ``DataLoader``, map-style or iterable.
        collate_fn: Your collator. ``None`` is PyTorch's default.
        batch_size: Samples per batch. A `BucketStream` makes its own batches, so for
            one of those the default stands for ``None``.
        start_method: How the workers start: ``"spawn"``, ``"forkserver"`` or
            ``"fork"``.
        timeout: Seconds until the workers are killed and the report says so. A second
            reading of a stream gets as long again.
        worker_init_fn: What you give to ``DataLoader``, if anything.

    Returns:
        A report to print or assert. ``ok`` says whether all went well. If not, ``step``
        is what failed, ``error`` is why, and ``fix`` is how to fix it. For a stream
        that is too long or is random, ``could_not_tell`` is True, ``ok`` is False, and
        ``fix`` says how to settle it.

    >>> from padwise import PadCollator, check_workers
    >>> samples = [[1, 2, 3], [4], [5, 6], [7]]
    >>> if __name__ == "__main__":
    ...     print(check_workers(samples, PadCollator()).ok)
    True

    Passing under spawn means that the pair also loads on macOS and Windows. In a
    script, call this under ``if __name__ == "__main__":``, as any spawned worker needs.

    It takes a batch from each worker, and reads on for a tenth of ``timeout``. From a
    map-style data set it reads 2,000 samples at most, and says nothing about the rest.

    For a stream (an ``IterableDataset``), it also checks that the workers do not repeat
    each other or lose samples. A stream passes only if it was read to its end, and two
    workers gave the same samples as one. So check a long one over a part of its data.
    """
    if multiprocessing.current_process().name == WORKER_NAME:
        raise SystemExit(1)  # we are the worker, importing a script that has no guard
    timeout = math.inf if timeout is None else float(timeout)
    if not timeout > 0:
        raise ValueError(f"timeout must be more than 0 seconds, not {timeout:g}.")
    batch_size = read_optional_count("batch_size", batch_size)
    if (mistake := _wrong_argument(dataset, collate_fn)) is not None:
        return WorkerReport(False, "make a batch", *mistake)
    if isinstance(dataset, BucketStream) and batch_size == 2:
        batch_size = None
    seconds = READING_SHARE * (timeout if timeout < math.inf else 60)
    loader = WatchedLoader(
        dataset, collate_fn, batch_size, worker_init_fn, start_method, timeout, seconds
    )
    try:
        return WorkerReport(True, _shown=_check(loader))
    except CouldNotTell as doubt:
        error, fix = doubt.args
        return WorkerReport(False, SHARE, error, fix, could_not_tell=True)
    except Failure as failure:
        return WorkerReport(False, failure.step, failure.error, _fix(failure, dataset))


def _check(loader: WatchedLoader) -> str:
    """What a pass showed about a stream. Anything but a pass is raised."""
    stream = loader.dataset
    if isinstance(stream, BucketStream):
        if must_be_told(stream):
            error = "BucketStream has not been told whether its source is sharded"
            raise Failure(SHARE, error)
        replace(loader, seconds=loader.seconds / 2).run()
        # Sorting hides repeats among the first samples, so compare them unsorted.
        if (unsorted := in_source_order(stream)) is None:
            return "BucketStream gives each worker its share."
        loader = replace(loader, dataset=unsorted, collate_fn=len, batch_size=None)
    loader.run()
    if not isinstance(stream, IterableDataset):
        return ""
    return f"Two workers gave the same {check_shares(loader):,} sample(s) as one does."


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


def _fix(failure: Failure, dataset: Any) -> str:
    if failure.error.startswith("no answer in"):
        return _TIMEOUT_FIX
    if failure.error.endswith(EMPTY):
        return "Check its files and filters, and that nothing has used up its stream."
    if failure.error.endswith(STOPPED):
        return (
            "That ends the epoch early, with no error. Look for a call to next() on "
            "something that has run out, and read the sample by its index instead."
        )
    fix = _FIXES.get(failure.step, _IMPORTABLE)  # the other steps load something
    if isinstance(dataset, BucketStream):
        fix = _FIRST_FOR_A_BUCKET_STREAM.get(failure.step, "") + fix
    return f"The error came from {failure.place}. {fix}" if failure.place else fix
