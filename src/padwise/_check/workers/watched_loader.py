"""Read from a real DataLoader, without ever waiting on it for too long.

The loader runs in a thread, because it can block for ever. The caller's thread watches
the clock, the workers and their logs, and kills the workers at the end.
"""

import copy
import math
import multiprocessing
import re
import signal
import tempfile
import threading
import time
import traceback
import warnings
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from multiprocessing.connection import wait
from pathlib import Path
from typing import Any

import torch
from torch.utils.data import DataLoader, IterableDataset

from padwise._batch.bucket_stream import BucketStream
from padwise._check.workers.worker import Log, Parcel, Recorder, work

WORKER_NAME = "check_workers"
MOST_SAMPLES = 2000  # of a map-style data set
EMPTY = "the data set is empty"
STOPPED = "the data set or the collator raised StopIteration"
_LIBRARIES = {Path(__file__).parents[2], Path(torch.__file__).parent}


class Failure(Exception):
    def __init__(self, step: str, error: str, place: str = "") -> None:
        self.step, self.error, self.place = step, error, place


@dataclass
class WatchedLoader:
    dataset: Any
    collate_fn: Callable[[Any], Any] | None
    batch_size: int | None
    worker_init_fn: Callable[[int], None] | None
    start_method: str
    timeout: float
    seconds: float  # how long to read on, after the first two batches
    workers: int = 2

    def run(self) -> "WatchedLoader":
        """Fill in `samples` and `ended`, or raise a `Failure`."""
        self.samples: list[list[bytes]] = [[] for _ in range(self.workers)]
        self.ended = False
        self._context: Any = multiprocessing.get_context(self.start_method)
        self._processes: list[Any] = []
        self._failure: Failure | None = None
        self._finished, self._started = threading.Event(), time.monotonic()
        folder = tempfile.TemporaryDirectory(ignore_cleanup_errors=True)
        with folder, _quiet_loader():
            self._logs = [Log(Path(folder.name, str(i))) for i in range(self.workers)]
            thread = threading.Thread(target=self._read_and_close, daemon=True)
            thread.start()
            try:
                self._watch()
            finally:
                if self._finished.is_set():
                    thread.join(2)  # a worker that is killed may leave a lock held
                self._finished.set()
                for process, _ in self._launched():
                    process.kill()
                    process.join(5)
        return self

    # In the caller's thread.

    def _watch(self) -> None:
        finished = False
        while not finished:
            finished = self._finished.wait(0.05)
            exited = [x for x in self._launched() if wait([x[0].sentinel], 0)]
            for step, error in map(Log.read, self._logs):
                if error:
                    raise Failure(step, error)
            for process, log in exited:
                if (step := log.read()[0]) != "done":
                    process.join(1)
                    raise Failure(
                        step, f"the worker exited with code {process.exitcode}"
                    )
            if not finished and time.monotonic() > self._started + self.timeout:
                raise Failure("make a batch", f"no answer in {self.timeout:g} s")
        if self._failure:
            raise self._failure

    def _launched(self) -> list[tuple[Any, Log]]:
        return [x for x in zip(self._processes, self._logs, strict=False) if x[0].pid]

    # In the loader's thread.

    def _read_and_close(self) -> None:
        batches = None
        try:
            batches = iter(self._make_loader())
            self._read(batches)
        except BaseException as error:
            self._failure = _failure_from(error)
            self._finished.set()
            traceback.clear_frames(error.__traceback__)  # they hold on to the loader
        self._finished.set()
        # PyTorch now tells the workers to stop. That blocks if a killed one held a
        # lock, so it must not be left to the garbage collector, in some other thread.
        del batches

    def _read(self, batches: Iterator[Any]) -> None:
        is_stream, size = (
            isinstance(self.dataset, IterableDataset),
            self.batch_size or 1,
        )
        count, deadline = 0, self._started + self.timeout / 2
        for count, (worker, hashes) in enumerate(batches, start=1):
            self.samples[worker] += hashes
            if count == 2:
                deadline = min(deadline, time.monotonic() + self.seconds)
            enough = not is_stream and count * size > MOST_SAMPLES
            if count >= 2 and (enough or time.monotonic() > deadline):
                return
        if not is_stream and count < (expected := math.ceil(len(self.dataset) / size)):
            raise ValueError(f"after {count} of {expected} batches, {STOPPED}")
        if count == 0:
            raise ValueError(EMPTY)
        self.ended = True

    def _make_loader(self) -> DataLoader[Any]:
        is_stream = isinstance(self.dataset, IterableDataset)
        one_batch = not is_stream and len(self.dataset) <= (self.batch_size or 1)
        plain = DataLoader(self.dataset, self.batch_size, collate_fn=self.collate_fn)
        batched = self.batch_size is not None or isinstance(self.dataset, BucketStream)
        context = copy.copy(self._context)
        context.Process = self._make_process  # the loader calls this for each worker
        return DataLoader(
            self.dataset,
            self.batch_size,
            collate_fn=Recorder(plain.collate_fn, self._logs, batched, is_stream),
            worker_init_fn=self.worker_init_fn,
            num_workers=1 if one_batch else self.workers,
            multiprocessing_context=context,
            # Repeatable, and leaves the caller's random numbers alone.
            generator=torch.Generator().manual_seed(self.workers),
        )

    def _make_process(self, target: Callable[..., None], args: tuple[Any, ...]) -> Any:
        if self._finished.is_set():
            raise TimeoutError  # nobody would stop this worker
        # The arguments hold the other three. Those go first, to see which one fails.
        names = "dataset", "collate_fn", "worker_init_fn"
        contents = {name: getattr(self, name) for name in names} | {"arguments": args}
        parcel = Parcel(contents, self._logs[len(self._processes)])
        self._processes.append(
            self._context.Process(None, work, WORKER_NAME, (target, parcel))
        )
        return self._processes[-1]


def _failure_from(error: BaseException) -> Failure:
    """PyTorch raises a worker's error again, with its traceback as the message."""
    worker = re.search(r"in DataLoader worker process (\d+)", str(error))
    frames = list(re.finditer(r'  File "(.*)", line (\d+).*\n(    .*\n)*', str(error)))
    if not (worker and frames):
        return Failure("make a batch", f"{type(error).__name__}: {error}")
    message, place = " ".join(str(error)[frames[-1].end() :].split()), ""
    if "not resizable" in message and Path(frames[-1][1]).name == "collate.py":
        message += " (in a worker, this means: stack expects tensors of equal size)"
    for frame in frames:
        if not _LIBRARIES & set(Path(frame[1]).parents):
            place = f"worker {worker[1]}, at line {frame[2]} of {Path(frame[1]).name}"
    return Failure("make a batch", message, place)


@contextmanager
def _quiet_loader() -> Iterator[None]:
    """Once any loader has had workers, PyTorch raises whenever a worker dies."""
    child_died = getattr(signal, "SIGCHLD", None)  # Windows has none
    is_main = threading.current_thread() is threading.main_thread()
    with warnings.catch_warnings(), ExitStack() as undo:
        warnings.filterwarnings("ignore", "This DataLoader will|Got pickle error")
        if child_died and is_main and callable(signal.getsignal(child_died)):
            handler = signal.signal(child_died, signal.SIG_DFL)
            undo.callback(signal.signal, child_died, handler)
        yield
