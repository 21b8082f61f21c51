"""stridewise.load, the builder and calls, with NumPy and PyTorch."""

import math
import os
import pickle
import subprocess
import sys
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import stridewise
import torch
from conftest import GRAPHS, command, needs_gpu
from stridewise import Error, Graph
from torch.autograd import forward_ad
from video_shuffle import pixel_shuffle_add, time_innermost

SHUFFLE = GRAPHS / "pixel_shuffle_add.yaml"


def shuffle_operands(channels, frames, device="cpu"):
    shapes = (1, 2 * channels, frames, 3, 4), (1, 4 * channels, frames, 3, 4), (channels,)
    x, conv, bias = (torch.randn(shape, dtype=torch.float16, device=device) for shape in shapes)
    return time_innermost(x), conv, bias


def doubler(device=None):
    graph = Graph(N=4)
    graph.output(graph.node("mul", graph.input("x", "f32", ["N"]), 2))
    return graph.compile(device=device)


def incrementer():
    graph = Graph()
    x = graph.input("x", "f32", [4])
    graph.output(graph.node("copy_", x, graph.node("add", x, 1)))
    return graph.compile()


def code_of(function, *arguments, match=None, **keywords):
    with pytest.raises(Error, match=match) as caught:
        function(*arguments, **keywords)
    return caught.value.code


def test_sizes_are_inferred_and_arrays_keep_their_kind(device):
    function = stridewise.load(SHUFFLE)
    assert (function.input_names, function.output_names) == (("x", "conv", "bias"), ("out",))
    for channels, frames in ((2, 5), (1, 8)):
        inputs = shuffle_operands(channels, frames, device)
        expected = pixel_shuffle_add(*inputs)
        results = function(*inputs)
        assert type(results) is tuple and torch.equal(results[0], expected)
    [array] = function(*(tensor.cpu().numpy() for tensor in inputs))
    assert type(array) is np.ndarray and np.array_equal(array, expected.cpu().numpy())


def test_a_given_size_is_fixed():
    assert code_of(stridewise.load(SHUFFLE, C=8), *shuffle_operands(2, 5), match="C to 8") == "layout_mismatch"
    with pytest.raises(Error, match="Channels"):
        stridewise.load(SHUFFLE, Channels=8)


def test_the_builder_makes_the_graph_that_a_file_does():
    graph = Graph(N=2)
    x = graph.input("x", torch.float16, ["N", 3], strides=[1, "N"])
    bias = graph.input("bias", np.float16, [3])
    total = graph.node("add", x, bias, name="total", expect={"strides": [1, "N"]})
    graph.output(graph.node("clamp", total, min=-math.inf, max=0.5, name="out"))
    text = """
        dims: {N: 2}
        inputs: [{name: x, dtype: f16, shape: [N, 3], strides: [1, N]}, {name: bias, dtype: f16, shape: [3]}]
        nodes:
          - {name: total, op: add, in: [x, bias], expect: {strides: [1, N]}}
          - {name: out, op: clamp, in: total, min: -.inf, max: 0.5}
        outputs: [out]
    """
    assert graph.to_yaml() == Graph.parse(text).to_yaml()
    assert total == stridewise.Value("total", "add", "f16", (2, 3), (1, 2), 0, "total", False)
    assert Graph.parse(text, N=5)["out"].shape == (5, 3)


def test_a_graph_may_change_after_it_is_compiled():
    graph = Graph()
    x = graph.input("x", "i32", [2])
    graph.output(graph.node("neg", x))
    first = graph.compile(device="eager")
    graph.output(graph.node("abs", x))
    second, given = graph.compile(device="eager"), np.array([1, -2], np.int32)
    del graph
    assert [each.tolist() for each in first(given)] == [[-1, 2]]
    assert [each.tolist() for each in second(given)] == [[-1, 2], [1, 2]]


def test_errors_carry_their_code_and_place(tmp_path):
    with pytest.raises(Error) as caught:
        Graph.parse(
            "inputs: [{name: x, dtype: f32, shape: [2]}]\nnodes: [{name: y, op: view, in: x, shape: [3]}]\noutputs: [y]"
        )
    error = pickle.loads(pickle.dumps(caught.value))
    assert (error.code, error.node, error.line) == ("invalid_graph", "y", 2) and str(error).startswith("line 2")
    assert code_of(stridewise.load, tmp_path / "absent.yaml", match="absent.yaml") == "parse"
    assert code_of(Graph.parse, b"\xff\xfe\xfd") == "parse"
    assert code_of(doubler, "tpu") == "invalid_argument"


def test_bad_arguments_are_refused():
    function = doubler("eager")
    assert code_of(function, match="expected 1 input, got 0") == "invalid_argument"
    assert code_of(function, np.ones(4), match="input x: expected dtype f32, got f64") == "layout_mismatch"
    assert code_of(function, np.ones((2, 2), np.float32)) == "layout_mismatch"
    assert code_of(function, 1.0) == "layout_mismatch"
    assert code_of(function, np.ones(4, np.complex64)) == "bad_data"
    assert code_of(function, torch.ones(4, requires_grad=True), match="requires grad") == "invalid_argument"
    freed = torch.ones(4)
    freed.untyped_storage().resize_(0)
    assert code_of(function, freed) == "invalid_pointer"
    with pytest.raises(TypeError, match="got list"):
        function([1.0])
    with pytest.raises(TypeError, match="by position"):
        function(x=np.ones(4, np.float32))
    x, conv, bias = shuffle_operands(1, 1)
    with pytest.raises(TypeError, match="another library"):
        stridewise.load(SHUFFLE)(x, conv, bias.numpy())
    with torch.no_grad():
        assert function(torch.nn.Parameter(torch.ones(2)))[0].tolist() == [2, 2]


def test_memory_that_is_not_there_is_refused(device):
    from torch.distributed._functional_collectives import AsyncCollectiveTensor

    function, whole = doubler(), torch.ones(1 << 20, device=device)
    view = whole[1 << 19 :]
    function(view)
    assert code_of(function, AsyncCollectiveTensor(whole)[1 << 19 :], match="only wraps") == "invalid_pointer"
    whole.untyped_storage().resize_(3 << 20)
    assert code_of(function, view, match="needs 4194304 bytes of a storage that has 3145728") == "out_of_bounds"
    whole.untyped_storage().resize_(0)
    assert code_of(function, view, match="freed") == "invalid_pointer"


def test_nothing_is_dropped_silently():
    function, values = doubler("eager"), np.ones(2, np.float32)
    assert code_of(function, np.ma.array(values, mask=[0, 1]), match="masked") == "invalid_argument"
    assert function(np.ma.array(values, mask=False))[0].tolist() == [2, 2]
    with forward_ad.dual_level():
        dual = forward_ad.make_dual(torch.ones(2), torch.ones(2))
        assert code_of(function, dual, match="tangent") == "invalid_argument"
        assert function(torch.ones(2))[0].tolist() == [2, 2]


@pytest.mark.parametrize("convert", [np.asarray, torch.from_numpy], ids=["numpy", "torch"])
def test_elements_that_are_not_aligned(convert):
    memory = bytearray(b"ab" + np.arange(6, dtype="f4").tobytes() + b"yz")
    array = convert(np.frombuffer(memory, "f4", 6, offset=2))
    assert doubler()(array[::2])[0].tolist() == [0, 4, 8]
    [result] = incrementer()(array[1:5])
    assert result.tolist() == [2, 3, 4, 5] and memory == b"ab" + np.array([0, 2, 3, 4, 5, 5], "f4").tobytes() + b"yz"

    graph = Graph()
    graph.output(graph.node("copy_", graph.input("to", "f32", [3]), graph.input("source", "f32", [3])))
    assert code_of(graph.compile(), array[:3], array[2:5], match="not aligned") == "overlap"


def test_a_call_that_fails_after_a_write_raises_the_version():
    graph = Graph()
    x, at = graph.input("x", "f32", [2]), graph.input("at", "i64", [2])
    graph.output(graph.node("copy_", x, graph.node("index_select", x, at, dim=0)))
    x = torch.ones(2)
    assert code_of(graph.compile(), x, torch.tensor([0, 9])) == "index_out_of_range"
    assert x.tolist() == [1, 0] and x._version == 1


def test_strange_layouts_are_read_where_they_lie():
    function, values = doubler(), np.arange(8, dtype=np.float32)
    for array in (values[::-2], values[1:], np.broadcast_to(values[3], (5,)), values[:0]):
        assert np.array_equal(function(array)[0], 2 * array)
    negated = torch.tensor([1 + 2j, 3 + 4j]).conj().imag
    assert negated.is_neg() and function(negated)[0].tolist() == [-4, -8]


def test_writes_reach_the_callers_array():
    function, array, tensor = incrementer(), np.zeros(4, np.float32), torch.zeros(4)
    assert np.shares_memory(function(array)[0], array) and array.tolist() == [1] * 4
    function(tensor)
    assert tensor.tolist() == [1] * 4 and tensor._version == 1
    array.flags.writeable = False
    assert code_of(function, array, match="read-only") == "invalid_argument" and array.tolist() == [1] * 4


@pytest.mark.parametrize("convert", [torch.Tensor.numpy, torch.Tensor.detach], ids=["numpy", "torch"])
def test_outputs_have_the_graphs_strides_and_aliasing(convert):
    graph = Graph()
    x = graph.input("x", "f32", [3, 4])
    twice = graph.node("mul", graph.node("transpose", x, dims=[0, 1]), 2)
    row = graph.node("select", x, dim=0, index=1)
    early = graph.node("as_strided", x, shape=[2], strides=[1], offset=1)
    graph.output(graph.node("slice", twice, dim=0, start=2), twice, row, early)
    function, storage = graph.compile(), torch.arange(20.0)
    for offset in (0, 8):
        given = storage[offset : offset + 12].view(3, 4)
        array = convert(storage)[offset : offset + 12].reshape(3, 4)
        tail, whole, row, early = map(torch.as_tensor, function(array))
        torch.testing.assert_close((tail, whole), ((given.t() * 2)[2:], given.t() * 2), check_stride=True)
        assert tail.data_ptr() == whole[2].data_ptr() and row.data_ptr() == given[1].data_ptr()
        assert early.tolist() == [1, 2], "as_strided counts from the start of the storage"


def test_scalars_are_passed_by_value(device):
    graph = Graph()
    x, scale = graph.input("x", "f32", [2]), graph.input("scale", "f32", scalar=True)
    graph.output(graph.node("mul", x, scale))
    function, ones = graph.compile(), torch.ones(2, device=device)
    for number in (0.5, 3, True, np.float32(1.5), np.int8(-2), np.True_, torch.tensor(4.0)):
        assert function(ones, number)[0].tolist() == [float(number)] * 2


def test_numpys_bool_is_a_bool():
    graph = Graph()
    flag = graph.input("flag", "bool", scalar=np.True_)
    graph.output(
        graph.node("logical_and", graph.node("where", flag, graph.input("x", "bool", [1]), np.False_), np.True_)
    )
    function = graph.compile(device="eager")
    assert [function(each, np.ones(1, bool))[0].item() for each in (np.True_, np.False_)] == [True, False]


def test_many_inputs_and_none():
    graph = Graph()
    graph.output(graph.node("stack", *(graph.input(f"x{at}", "i64") for at in range(40))))
    assert graph.compile(device="eager")(*map(np.array, range(40)))[0].tolist() == list(range(40))
    graph = Graph()
    graph.output(graph.node("arange", end=3))
    assert graph.compile()()[0].tolist() == [0, 1, 2]


def test_a_bad_index_is_an_error(device):
    graph = Graph()
    graph.output(graph.node("index_select", graph.input("x", "f32", [4]), graph.input("at", "i64", [1]), dim=0))
    function = graph.compile()

    def select(index):
        [result] = function(torch.arange(4.0, device=device), torch.tensor([index], device=device))
        value = result.item()
        function.check_indices()
        return value

    assert code_of(select, 4) == "index_out_of_range"
    assert select(3) == 3


def test_nothing_is_kept_alive():
    function, given = doubler("eager"), np.ones(4, np.float32)
    [result] = function(given)
    references = [weakref.ref(each) for each in (function, given, result)]
    del function, given, result
    assert [reference() for reference in references] == [None] * 3


def test_threads_share_a_function():
    function = doubler("eager")
    arrays = [np.full(1 + at % 7, at, np.float32) for at in range(400)]
    with ThreadPoolExecutor(8) as pool:
        assert all(np.array_equal(got, 2 * x) for (got,), x in zip(pool.map(function, arrays), arrays, strict=True))


def test_python_runs_while_a_kernel_compiles(tmp_path):
    """The C compiler waits for a Python thread, which answers only once the compiler has started."""
    compiler = tmp_path / "cc"
    compiler.write_text(
        f'#!/bin/sh\n: >{tmp_path}/started\nuntil [ -e {tmp_path}/go ]; do sleep 0.01; done\nexec cc "$@"\n'
    )
    compiler.chmod(0o755)
    program = f"""if True:
        import numpy, pathlib, stridewise, threading, time
        folder = pathlib.Path({str(tmp_path)!r})
        def answer():
            while not (folder / "started").exists():
                time.sleep(0.01)
            (folder / "go").touch()
        threading.Thread(target=answer).start()
        graph = stridewise.Graph()
        graph.output(graph.node("neg", graph.input("x", "f64", [1])))
        assert graph.compile()(numpy.ones(1))[0] == -1
    """
    variables = {"STRIDEWISE_CC": str(compiler), "STRIDEWISE_CACHE_MIB": "0"}
    try:
        subprocess.run([sys.executable, "-c", program], env=os.environ | variables, check=True, timeout=60)
    finally:
        (tmp_path / "go").touch()


def test_a_fork_while_another_thread_makes_the_first_call():
    program = """if True:
        import numpy, os, signal, stridewise, threading, time
        graph = stridewise.Graph()
        graph.output(graph.node("neg", graph.input("x", "f64", [1])))
        function = graph.compile()
        threading.Thread(target=function, args=[numpy.ones(1)]).start()
        for _ in range(5):
            if not os.fork():
                signal.alarm(30)
                os._exit(int(function(numpy.ones(1))[0][0] != -1))
            time.sleep(0.003)
        assert [os.wait()[1] for _ in range(5)] == [0] * 5
    """
    subprocess.run([sys.executable, "-c", program], env=os.environ | {"STRIDEWISE_CACHE_MIB": "0"}, check=True)


def test_the_command_is_in_the_package():
    assert len(command("check", SHUFFLE)["kernels"]) == 1


@needs_gpu
def test_runs_on_the_current_stream():
    function, x = doubler(), torch.zeros(1024, device="cuda")
    function(x)
    torch.cuda.synchronize()
    with torch.cuda.stream(torch.cuda.Stream()):
        torch.cuda._sleep(200_000_000)
        x.fill_(3)
        assert function(x)[0].tolist() == [6] * 1024


@needs_gpu
def test_is_captured_in_a_cuda_graph():
    function, x = doubler(), torch.zeros(4, device="cuda")
    function(x)
    with torch.cuda.graph(captured := torch.cuda.CUDAGraph()):
        [result] = function(x)
    x.fill_(5)
    captured.replay()
    assert result.tolist() == [10] * 4


@needs_gpu
def test_host_memory_never_reaches_a_gpu():
    x, conv, bias = shuffle_operands(1, 1, "cuda")
    assert code_of(stridewise.load(SHUFFLE), x, conv, bias.cpu(), match="bias") == "wrong_device"
    assert code_of(doubler("cpu"), torch.ones(4, device="cuda")) == "wrong_device"
    assert code_of(doubler("cuda:0"), np.ones(4, np.float32)) == "wrong_device"


@needs_gpu
def test_pinned_memory_may_be_dropped_after_the_call():
    function = doubler("cuda")
    function(torch.ones(1024).pin_memory())
    x = torch.ones(1024).pin_memory()
    torch.cuda._sleep(200_000_000)
    [result] = function(x)
    x.fill_(7)
    assert result.tolist() == [2] * 1024
    with torch.cuda.graph(captured := torch.cuda.CUDAGraph()):
        [result] = function(x)
    captured.replay()
    assert result.tolist() == [14] * 1024


@needs_gpu
def test_a_product_of_f32_never_takes_tf32():
    program = """if True:
        import stridewise, torch
        graph = stridewise.Graph()
        graph.output(graph.node("matmul", *(graph.input(name, "f32", [1024, 1024]) for name in "ab")))
        a = torch.rand(1024, 1024, device="cuda")
        assert torch.equal(graph.compile()(a, torch.eye(1024, device="cuda"))[0], a)
    """
    subprocess.run([sys.executable, "-c", program], env=os.environ | {"NVIDIA_TF32_OVERRIDE": "1"}, check=True)
