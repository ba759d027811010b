"""What goes into a worker and comes out of it. Each step is written to a log."""

import hashlib
import io
import os
import pickle
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from multiprocessing.reduction import ForkingPickler
from pathlib import Path
from typing import Any

import torch
from torch.utils.data import get_worker_info


@dataclass
class Log:
    """One worker's steps, in a file so that they outlive a worker that is killed."""

    path: Path

    def write(self, step: str, error: str = "") -> None:
        with self.path.open("ab") as file:
            file.write(f"{step}\t{' '.join(error.split())}\n".encode(errors="replace"))

    def read(self) -> tuple[str, str]:
        """The first step that failed, and its error. Or else the step under way."""
        text = self.path.read_text("utf-8", "replace") if self.path.exists() else ""
        step, error = "start", ""
        for line in text.split("\n")[:-1]:  # the last line may be half written
            step, _, error = line.partition("\t")
            if error:
                break
        return step, error

    @contextmanager
    def blame(self, step: str) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            self.write(step, f"{type(error).__name__}: {error}")
            raise


@dataclass
class Parcel:
    """Carries named objects to a worker, in a file.

    Sent down the usual pipe, a large object blocks the parent for ever if the worker
    dies before reading all of it.
    """

    contents: dict[str, Any]
    log: Log
    packed: bool = False  # fork copies memory and pickles nothing

    def __reduce__(self) -> tuple[Any, ...]:
        # Called while the process starts: the only time a shared lock can be pickled.
        with self.log.path.with_suffix(".parcel").open("wb") as file:
            pickler = ForkingPickler(file)  # one for all, so shared objects stay shared
            for name, content in self.contents.items():
                with self.log.blame(f"pickle {name}"):
                    pickler.dump(content)
        return Parcel, (dict.fromkeys(self.contents), self.log, True)


def work(worker_loop: Callable[..., None], parcel: Parcel) -> None:
    """All that a worker process does. `worker_loop` is PyTorch's own."""
    if parcel.packed:
        with parcel.log.path.with_suffix(".parcel").open("rb") as file:
            unpickler = pickle.Unpickler(file)
            for name in parcel.contents:
                try:
                    parcel.contents[name] = unpickler.load()
                except Exception as error:
                    parcel.log.write(f"load {name}", f"{type(error).__name__}: {error}")
                    return
    parcel.log.write("make a batch")
    worker_loop(*parcel.contents["arguments"])
    parcel.log.write("done")


@dataclass
class Recorder:
    """A collator that runs the user's, and gives the worker's id and sample hashes."""

    collate_fn: Callable[[Any], Any]
    logs: list[Log]
    batched: bool
    stream: bool

    def __call__(self, data: Any) -> tuple[int, list[bytes]]:
        info = get_worker_info()
        assert info is not None
        samples = data if self.batched else [data]
        hashes = [_hash(sample) for sample in samples] if self.stream else []
        batch = self.collate_fn(data)  # only now, as it may change the samples
        # A real loader waits for ever for a batch that cannot be pickled.
        with self.logs[info.id].blame("send the batch back"):
            pickle.loads(ForkingPickler.dumps(batch))
        return info.id, hashes


def _hash(sample: Any) -> bytes:
    """A few bytes that are the same in any process."""
    file = io.BytesIO()
    pickler = _ValuePickler(file)
    pickler.fast = True  # write an object out again, and do not point to its first use
    try:
        pickler.dump(sample)
    except Exception:
        return os.urandom(16)  # it cannot be compared, so it is equal to nothing
    return hashlib.blake2b(file.getbuffer(), digest_size=16).digest()


class _ValuePickler(pickle.Pickler):
    """A tensor's own pickle holds its address, and all the storage that it views."""

    def reducer_override(self, obj: Any) -> Any:
        if not isinstance(obj, torch.Tensor):
            return NotImplemented
        values = obj.detach().cpu().to_dense()
        if values.dtype == torch.bfloat16:  # NumPy lacks it
            values = values.float()
        return tuple, ([tuple(values.shape), values.numpy().tobytes()],)
