"""Timings, each in a process of its own. They need a machine that is doing nothing else."""

import json
import os
import subprocess
import sys
from pathlib import Path

import stridewise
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


@needs_gpu
def test_bench_describes_the_program_that_it_times():
    path = BENCH / "everyday" / "softmax_4096x50257_d1.yaml"  # with clusters, its input is read once
    done = subprocess.run([sys.executable, "-m", "stridewise", "bench", path, "--json"], stdout=subprocess.PIPE)
    (row,) = json.loads(done.stdout)["graphs"]
    program = stridewise.Graph.load(path).program("cuda:0")
    assert (row["steps"], row["moved_bytes"]) == (len(program.steps), program.moved_bytes)
