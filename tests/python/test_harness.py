"""The check that the benchmarks make of their results, on the cpu device."""

import importlib
import os
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
BUILD = ROOT / os.environ.get("STRIDEWISE_BUILD", "build")
LIBRARY = BUILD / "libstridewise.so"

pytestmark = pytest.mark.skipif(not LIBRARY.exists(), reason="needs the shared library: run make")

BACKWARD = """
inputs: [{name: x, dtype: f32, shape: [24, 40], strides: [1, -24], offset: 936}]
nodes: [{name: out, op: restride, in: x, strides: [40, 1]}]
outputs: [out]
"""


@pytest.fixture
def checking(monkeypatch, tmp_path):
    monkeypatch.setenv("STRIDEWISE_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.syspath_prepend(ROOT / "bench")
    return importlib.import_module("checking")


@pytest.fixture
def backward(tmp_path):
    path = tmp_path / "backward.yaml"
    path.write_text(BACKWARD)
    return path


def test_checks_leave_in_the_cache_the_kernel_that_the_program_runs(checking, backward, tmp_path):
    verdicts = checking.check_together(LIBRARY, [backward], "cpu")
    assert verdicts[backward].result()
    checked = set((tmp_path / "cache").iterdir())
    subprocess.run([BUILD / "stridewise", "run", backward, "--device", "cpu"], check=True)
    assert checked and set((tmp_path / "cache").iterdir()) == checked


def test_a_reference_that_reads_forward_differs(checking, backward, monkeypatch):
    monkeypatch.setattr("torch_graph.Input.view", lambda _, storage: storage.as_strided([24, 40], [1, 24]))
    assert not checking.is_right(LIBRARY, backward, "cpu")
