import multiprocessing
import operator
import os
import signal
import subprocess
import sys
import threading
import time
import traceback
from functools import partial

import numpy as np
import pytest
import torch
from torch.nn.utils.rnn import pad_sequence
from torch.utils.data import DataLoader, get_worker_info

from padwise import BucketStream, PadCollator, TokenizeCollator, check_workers

DATA = [torch.tensor([3, 1, 4]), torch.tensor([9])]
METHODS = multiprocessing.get_all_start_methods()
QUICK = "fork" if sys.platform == "linux" else "spawn"  # a spawned worker takes seconds
REAL = {"multiprocessing_context": QUICK, "timeout": 120}  # or it could wait for ever


def closure():
    return lambda samples: samples


def sleep(samples):
    time.sleep(600)


def crash(samples):
    os._exit(7)


class Holder:
    def __init__(self, item):
        self.item = item

    def __call__(self, samples):
        return 0


@pytest.fixture
def notebook_class(monkeypatch):
    """As in a notebook: a class in __main__ that a new process will not find."""
    cell = type("Cell", (Holder,), {"__module__": "__main__"})
    monkeypatch.setattr(sys.modules["__main__"], "Cell", cell, raising=False)
    return cell


@pytest.mark.parametrize("collate_fn", [lambda samples: samples, closure()])
def test_lambdas_and_closures(collate_fn):
    report = check_workers(DATA, collate_fn)
    assert not report and report.step == "pickle collate_fn"
    assert "functools.partial" in report.fix


def test_a_notebook_class_with_a_large_attribute(notebook_class):
    method = "forkserver" if "forkserver" in METHODS else "spawn"
    report = check_workers(DATA, notebook_class(bytes(10**6)), start_method=method)
    assert report.step == "load collate_fn" and "Cell" in report.error
    assert "%%writefile" in str(report)


def test_a_notebook_class_in_the_data_set(notebook_class):
    assert check_workers([notebook_class(bytes(10**6))]).step == "load dataset"


def test_an_open_file():
    with open(__file__) as file:
        report = check_workers([file])
    assert report.step == "pickle dataset" and "path" in report.fix


class OpensLate:
    """Its collator needs what `__getitem__` left, so both must be the same object."""

    def __init__(self):
        self.lock = multiprocessing.get_context("spawn").Lock()

    def __len__(self):
        return 2  # one batch, so that only one worker has to start

    def __getitem__(self, index):
        assert get_worker_info().dataset is self
        self.pad_value = -1
        return DATA[index % 2]

    def collate(self, samples, batch_first):
        with self.lock:
            return pad_sequence(samples, batch_first, self.pad_value)


def test_partials_shared_locks_and_shared_objects_pass():
    dataset = OpensLate()
    report = check_workers(dataset, partial(dataset.collate, batch_first=True))
    assert report.ok, report
    assert not multiprocessing.active_children()


@pytest.mark.parametrize(
    ("dataset", "collate_fn", "error"),
    [(DATA, None, "equal size"), ([], None, "empty"), (DATA, crash, "code 7")],
)
def test_failures_in_the_worker(dataset, collate_fn, error):
    report = check_workers(dataset, collate_fn, start_method=QUICK)
    assert report.step == "make a batch" and error in report.error


class Faulty:
    """Eight numbers, and a fault that shows in one worker."""

    def __init__(self, fault, worker):
        self.fault, self.worker = fault, worker

    def __len__(self):
        return 8

    def __getitem__(self, index):
        info = get_worker_info()
        if info is not None and info.id == self.worker:
            self.fault(index)
        return index


class FaultyStream(Faulty, torch.utils.data.IterableDataset):
    def __iter__(self):
        info = get_worker_info()
        return (self[i] for i in range(info.id, 8, info.num_workers))


class TwoPartError(Exception):
    def __init__(self, what, index):
        super().__init__(f"{what}\n  {index}")


def lose(index):
    raise KeyError("path")


def lose_the_last(index):
    if index == 7:
        raise TwoPartError("no file", index)


def leave(index):
    sys.exit(0)


def a_real_loader_works(dataset):
    try:
        list(DataLoader(dataset, 2, num_workers=2, **REAL))
    except (KeyError, RuntimeError) as error:
        traceback.clear_frames(error.__traceback__)  # or its workers live on
        return False
    return True


@pytest.mark.filterwarnings("ignore:This DataLoader will create")
@pytest.mark.parametrize("kind", [Faulty, FaultyStream])
@pytest.mark.parametrize(
    ("fault", "worker", "error"),
    [
        (lose, 2, ""),
        (lose, 0, "KeyError: 'path'"),
        (lose, 1, "KeyError: 'path'"),
        (lose_the_last, 1, "TwoPartError: no file 7"),
    ],
)
def test_agrees_with_a_real_loader(kind, fault, worker, error):
    dataset = kind(fault, worker)
    report = check_workers(dataset, start_method=QUICK)
    assert report.ok == (not error) == a_real_loader_works(dataset)
    if error:
        assert report.step == "make a batch" and report.error.endswith(error)
        assert f"worker {worker}, at line" in report.fix
        assert "test_workers.py" in report.fix


@pytest.mark.parametrize(("fault", "code"), [(crash, 7), (leave, 0)])
def test_a_second_worker_that_dies(fault, code):
    # From here on, PyTorch raises in this thread whenever a loader's worker dies.
    list(DataLoader([1], num_workers=1, **REAL))
    handlers = [signal.getsignal(number) for number in signal.valid_signals()]
    report = check_workers(Faulty(fault, 1), start_method=QUICK)
    assert report.error == f"the worker exited with code {code}"
    assert handlers == [signal.getsignal(number) for number in signal.valid_signals()]
    assert not multiprocessing.active_children()


class FailsToLoad:
    def __reduce__(self):
        return int, ("seven",)


def give_a_generator(samples):
    return (sample for sample in samples)


def give_a_graph(samples):
    return torch.ones(2, requires_grad=True) * 2


def give_what_fails_to_load(samples):
    return FailsToLoad()


@pytest.mark.parametrize(
    ("collate_fn", "error"),
    [
        (give_a_generator, "generator"),
        (give_a_graph, "requires_grad"),
        (give_what_fails_to_load, "seven"),
    ],
)
def test_batches_that_cannot_be_sent_back(collate_fn, error):
    report = check_workers(DATA, collate_fn, start_method=QUICK)
    assert report.step == "send the batch back" and error in report.error


def test_a_worker_init_fn_is_checked_too():
    report = check_workers(DATA, list, worker_init_fn=closure())
    assert report.step == "pickle worker_init_fn"
    report = check_workers(DATA, list, start_method=QUICK, worker_init_fn=lose)
    assert report.error == "KeyError: 'path'"


@pytest.mark.parametrize("batch_size", [None, np.int8(100), torch.tensor(3)])
def test_any_batch_size_and_no_side_effect(batch_size):
    state = torch.get_rng_state()
    assert check_workers(range(300), batch_size=batch_size, start_method=QUICK)
    assert torch.equal(state, torch.get_rng_state())


@pytest.mark.parametrize("name", ["batch_size", "timeout"])
def test_bad_options(name):
    with pytest.raises(ValueError, match=f"{name} must be"):
        check_workers(DATA, **{name: 0})


@pytest.mark.parametrize(
    ("dataset", "collate_fn"), [(DATA, sleep), (FaultyStream(sleep, 1), None)]
)
def test_cannot_hang(dataset, collate_fn):
    report = check_workers(dataset, collate_fn, start_method=QUICK, timeout=1)
    assert not report.ok and report.error == "no answer in 1 s"
    assert not multiprocessing.active_children()


def test_an_empty_data_set_gets_its_own_advice():
    assert "files and filters" in check_workers([], start_method=QUICK).fix


class SlowToMeasure(list):
    def __len__(self):
        if threading.current_thread() is not threading.main_thread():
            time.sleep(0.1)
        return super().__len__()


def test_a_worker_that_starts_after_the_timeout_is_killed():
    report = check_workers(SlowToMeasure(DATA), sleep, start_method=QUICK, timeout=0.01)
    assert "no answer" in report.error and not multiprocessing.active_children()


def test_a_script_without_a_guard(tmp_path):
    script = tmp_path / "train.py"
    script.write_text("import padwise\nprint(padwise.check_workers([1, 2]))")
    output = subprocess.check_output([sys.executable, script], text=True, timeout=120)
    assert output.count("FAILED") == 1 and "__main__" in output


def test_our_collators_in_a_spawned_loader(bert):
    texts = ["The harvest was good.", "Thanks"]
    expected = dict(bert(texts, padding=True, return_tensors="pt"))
    tokens = [bert(text) for text in texts]
    each = [
        (PadCollator(), tokens),
        (PadCollator.from_tokenizer(bert), tokens),
        (TokenizeCollator(bert, 16), [{"text": text} for text in texts]),
    ]
    calls = [partial(*call) for call in each]  # one worker for all, as it starts slowly
    options = {"num_workers": 1, "multiprocessing_context": "spawn", "timeout": 120}
    batches = list(DataLoader(calls, None, collate_fn=operator.call, **options))
    torch.testing.assert_close(list(map(dict, batches)), [expected] * 3)


HANG = """
import os, threading, time
from torch.utils.data import DataLoader
if __name__ == "__main__":
    class Cell:
        def __init__(self): self.large = bytes(10**6)
        def __call__(self, samples): return samples
    loader = DataLoader([1], collate_fn=Cell(), num_workers=1, timeout=1,
                        multiprocessing_context="spawn")
    thread = threading.Thread(target=iter, args=[loader], daemon=True)
    thread.start()
    time.sleep(2)
    os.wait()  # until the worker has died
    thread.join(1.5)  # longer than the loader's timeout
    print("stuck:", thread.is_alive(), flush=True)
    os._exit(0)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="seen on Linux")
def test_chapter_3_is_right_that_a_plain_loader_can_hang(tmp_path):
    script = tmp_path / "hang.py"
    script.write_text(HANG)
    run = subprocess.run(
        [sys.executable, script], capture_output=True, text=True, timeout=120
    )
    assert "Can't get attribute 'Cell'" in run.stderr and "stuck: True" in run.stdout


class RunsOut:
    def __init__(self, place):
        self.place = place

    def __len__(self):
        return 7

    def __getitem__(self, index):
        return next(iter(())) if index == self.place else index


@pytest.mark.parametrize(("place", "batches"), [(0, 0), (6, 3)])
def test_an_epoch_that_stop_iteration_ends_early(place, batches):
    assert len(list(DataLoader(RunsOut(place), 2, num_workers=2, **REAL))) == batches
    report = check_workers(RunsOut(place), start_method=QUICK)
    assert f"after {batches} of 4 batches" in report.error and "next()" in report.fix


def test_a_pass_on_a_list_is_one_line():
    report = check_workers(DATA, PadCollator(), start_method=QUICK)
    assert str(report) == "OK: a worker process made a batch."


@pytest.mark.parametrize(
    ("loader", "ok"),
    [
        (DataLoader(DATA), True),
        (DataLoader(DATA, 2), False),
        (DataLoader(DATA, None), True),
        (DataLoader(DATA, batch_sampler=[[0, 1]], collate_fn=PadCollator()), True),
        (DataLoader(DATA, worker_init_fn=lose), False),
    ],
)
def test_the_advice_for_a_loader_checks_that_loader(loader, ok):
    report = check_workers(loader)
    assert not report and "is a DataLoader" in report.error
    names = {
        "check_workers": partial(check_workers, start_method=QUICK),
        "loader": loader,
    }
    assert eval(report.fix.removeprefix("Call ").rstrip("."), names).ok == ok


@pytest.mark.parametrize(
    ("dataset", "collate_fn", "fix"),
    [
        (DATA, PadCollator, "Pass an instance: PadCollator(...)."),
        (DATA, Holder, "Pass an instance: Holder(...)."),  # it would take the samples
        (RunsOut, None, "Pass an instance: RunsOut(...)."),
        (iter(DATA), None, "Pass a list"),
    ],
)
def test_a_wrong_argument_is_named(dataset, collate_fn, fix):
    report = check_workers(dataset, collate_fn)
    assert not report and report.fix.startswith(fix)


def test_a_bucket_streams_lambda_is_named():
    report = check_workers(BucketStream(DATA, lambda x: len(x), batch_size=2))
    assert report.step == "pickle dataset" and "length_of is a lambda" in report.fix
