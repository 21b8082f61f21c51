"""Timings, each in a process of its own. They need a machine that is doing nothing else."""

import json
import os
import subprocess
import sys
from pathlib import Path

from conftest import needs_gpu

BENCH = Path(__file__).parents[2] / "bench"


def figures(script, *words, **variables):
    done = subprocess.run([sys.executable, BENCH / script, *words], env=os.environ | variables, stdout=subprocess.PIPE)
    assert done.returncode == 0
    print(done.stdout.decode())
    return json.loads(done.stdout)


@needs_gpu
def test_pixel_shuffle_add_in_expandable_segments():
    found = figures("compiled_shuffle.py", PYTORCH_CUDA_ALLOC_CONF="expandable_segments:True")
    ours, inductor = found["stridewise"], found["inductor"]
    assert found["expandable_segments"] and ours["same_bits"] and len(ours["kernels"]) == 1
    assert 2 * ours["milliseconds"] <= inductor["milliseconds"]


@needs_gpu
def test_a_warm_call_costs_less_than_two_eager_adds():
    found = figures("python_call.py")
    assert found["stridewise_us"] < 2 * found["eager_add_us"]
