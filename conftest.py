"""Settings for the tests in tests/ and the notebooks in book/ alike."""

import os
from typing import Any

# Two test processes share the cores. Threads that spin while they wait would starve
# each other.
os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")


def pytest_collection_modifyitems(items: list[Any]) -> None:
    """Start the longest file first, so that no worker is left with it at the end."""
    items.sort(key=lambda item: item.path.name != "test_offline.py")
