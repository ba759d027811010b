"""Settings for the tests in tests/ and the notebooks in book/ alike."""

import gc
import os
import runpy
from collections.abc import Generator
from pathlib import Path

import pytest

STARTUP = Path(__file__).parent / "tests" / "startup"
# The files that take longest go first, so that both test processes end together. The
# site and the laptop are each made once: one process makes each, and neither waits.
FIRST = (
    "tests/site/test_links.py",
    "book/",
    "tests/unit/test_error_entries.py",
    "tests/site/",
    "tests/install/",
    "tests/unit/test_workers.py",
    "tests/unit/test_trainer.py",
    "tests/book/",
)

# Two test processes share the cores, so each takes one. Threads that spin while they
# wait would starve each other.
if "PYTEST_XDIST_WORKER" in os.environ:
    os.environ.setdefault("OMP_NUM_THREADS", "1")
os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")

runpy.run_path(str(STARTUP / "sitecustomize.py"))
paths = [str(STARTUP), os.environ.get("PYTHONPATH")]
os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, paths))


def pytest_collection_modifyitems(items: list[pytest.Item]) -> None:
    def place(item: pytest.Item) -> int:
        places = (i for i, start in enumerate(FIRST) if item.nodeid.startswith(start))
        return next(places, len(FIRST))

    if "PYTEST_XDIST_WORKER" in os.environ:
        items.sort(key=place)
    gc.freeze()  # what the test files imported is not garbage, here or after a fork


@pytest.hookimpl(wrapper=True)
def pytest_runtest_protocol(
    item: pytest.Item, nextitem: pytest.Item | None
) -> Generator[None, object, object]:
    """What outlives a file's tests is not garbage either.

    Each `Trainer` collects garbage several times, and would look through all of it.
    """
    result = yield
    if nextitem and nextitem.path != item.path:
        gc.collect()
        gc.freeze()
    return result
