"""CuPy's and JAX's arrays."""

import os

import numpy as np
import pytest
import stridewise
import torch
from conftest import needs_gpu

os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")

VALUES = np.arange(12, dtype=np.float32).reshape(3, 4)
EXPECTED = [VALUES + 1, (VALUES + 1).T, VALUES[1], (VALUES + 1).sum()]


@pytest.fixture
def function():
    """Its outputs are a new array, a view of that, a view of the input and an array of rank 0."""
    graph = stridewise.Graph()
    x = graph.input("x", "f32", [3, 4])
    more = graph.node("add", x, 1)
    turned, row = graph.node("transpose", more, dims=[0, 1]), graph.node("select", x, dim=0, index=1)
    graph.output(more, turned, row, graph.node("sum", more))
    return graph.compile()


@needs_gpu
def test_cupy(function):
    cupy = pytest.importorskip("cupy")
    x = cupy.asarray(VALUES)
    results = function(x)
    for got, expected in zip(results, EXPECTED, strict=True):
        assert type(got) is cupy.ndarray and np.array_equal(got.get(), expected)
    assert results[1].data.ptr == results[0].data.ptr and results[2].data.ptr == x[1].data.ptr
    assert np.array_equal(function(x[::-1])[0].get(), VALUES[::-1] + 1)


@needs_gpu
def test_cupys_current_stream(function):
    cupy = pytest.importorskip("cupy")
    x = cupy.zeros((3, 4), "float32")
    function(x)
    x.fill(1)
    cupy.cuda.Device().synchronize()
    with cupy.cuda.Stream(non_blocking=True) as stream:
        with torch.cuda.stream(torch.cuda.ExternalStream(stream.ptr)):
            torch.cuda._sleep(200_000_000)
        x.fill(3)
        assert (function(x)[0].get() == 4).all()


def test_jax(function, device):
    jax = pytest.importorskip("jax")
    where = jax.devices("gpu" if device == "cuda" else "cpu")[0]
    x = jax.device_put(VALUES, where)
    results = function(x)
    function(x * 2)  # must not reuse the memory of the first results
    for got, expected in zip(results, EXPECTED, strict=True):
        assert isinstance(got, jax.Array) and got.devices() == {where} and np.array_equal(got, expected)
    with pytest.raises(TypeError, match="Tracer"):
        jax.jit(lambda traced: function(traced))(x)


def test_jax_arrays_are_never_written():
    jax = pytest.importorskip("jax")
    graph = stridewise.Graph()
    graph.output(graph.node("copy_", graph.input("x", "f32", [2]), 7))
    x = jax.numpy.zeros(2)
    with pytest.raises(stridewise.Error, match="input x"):
        graph.compile()(x)
    assert x.tolist() == [0, 0]
