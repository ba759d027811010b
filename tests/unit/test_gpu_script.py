"""benchmarks/gpu.py is for other people's machines, so CI keeps it working here."""

import importlib

import numpy as np
import pytest


@pytest.fixture
def gpu(root, monkeypatch):
    monkeypatch.syspath_prepend(root / "benchmarks")
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "0")
    return importlib.import_module("gpu")


@pytest.mark.filterwarnings("ignore")
def test_each_path_runs(gpu, capsys, monkeypatch):
    llama = gpu.llama  # at its smallest, as a CPU is slow in half precision
    monkeypatch.setattr(gpu, "llama", lambda width: llama(64, layers=1))
    assert not gpu.run_paths()
    assert capsys.readouterr().out.count("| right |") >= 14


def test_each_way_of_the_race_has_the_padded_gradient(gpu):
    lengths = np.random.default_rng(0).integers(2, 9, gpu.BATCHES * gpu.BATCH_SIZE)
    seconds = gpu.race(gpu.llama(64, 1), lengths, most_seconds=1e-9)  # it asserts that
    assert "by sample" in seconds
