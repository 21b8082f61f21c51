"""Allocations, views, reuse, library calls, partitions and sizes."""

import pytest
import stridewise
from programs import audited, file_text, kernel_text, verdicts


def counted_kernel(name, pointer, body, dtype="float32"):
    """Its count is the one that it is launched with."""
    return kernel_text(name, {pointer: dtype}, {"x": 4096}, body).replace("    xnumel = 4096\n", "")


KERNELS = {
    "write": counted_kernel("write", "out_ptr0", "tl.store(out_ptr0 + xindex, xindex, xmask)"),
    "read": counted_kernel("read", "in_ptr0", "tl.load(in_ptr0 + xindex, xmask)"),
    "zero": counted_kernel("zero", "out_ptr0", "tl.store(out_ptr0 + xindex, 0.0, xmask)"),
    "update": counted_kernel(
        "update", "in_out_ptr0", "tl.store(in_out_ptr0 + xindex, tl.load(in_out_ptr0 + xindex, xmask) + 1, xmask)"
    ),
    "cpp": "cpp = async_compile.cpp_pybinding(['float*'], 'void kernel(float* out) {}')\n",
}
NEW = "a = empty_strided_cuda((4, 8), (8, 1), torch.float32)\n"
FULL = NEW + "write.run(a, 32)\n"
OUTLIVED = FULL + "view = reinterpret_tensor(a, (16,), (1,), 16)\nb = a; del a  # reuse\n"
FROM = "# Topologically Sorted Source Nodes: [x], Original ATen: [aten.{}]\n".format


def followed(wrapper, examples="", **dims):
    kernels = [text for name, text in KERNELS.items() if f"{name}.run" in wrapper or f"{name}(" in wrapper]
    return audited(file_text(kernels, ["arg0", "arg1"], wrapper, examples), **dims)


@pytest.mark.parametrize(
    ("wrapper", "expected"),
    [
        (FULL + "read.run(a, 32)", []),
        (NEW + "write.run(a, 31)\nread.run(a, 32)", ["unwritten"]),
        ("assert_size_stride(arg0, (4, 8), (9, 1))\nread.run(arg0, 32)", ["padding"]),
        ("a = empty_strided_cuda((4, 8), (9, 1), torch.float32)\nwrite.run(a, 32)", ["padding"]),
        ("a = empty_strided_cuda((4, 8), (8, 1), torch.float16)\nwrite.run(a, 32)", ["out_of_bounds"]),
        ("a = empty_strided_cuda((4, 8), (8, 1), torch.float64)\nwrite.run(a, 32)", ["unknown"]),
        ("assert_size_stride(arg0, (9, 4), (0, 1))\nread.run(arg0, 4)", []),
        ("assert_size_stride(arg0, (0, 4), (4, 1))\nread.run(arg0, 0)", []),
        # Reuse.
        (FULL + "b = a; del a  # reuse\nread.run(b, 32)", ["unwritten"]),
        (FULL + "b = a; del a  # reuse\nwrite.run(b, 16)\nupdate.run(b, 32)", ["unwritten"]),
        (FULL + "b = a; del a  # reuse\nupdate.run(b, 32)\nread.run(b, 32)", []),
        (FULL + "b = a; del a  # reuse\nc = b; del b  # reuse\nupdate.run(c, 32)\nread.run(c, 32)", []),
        (FULL + "b = a; del a  # reuse\npass  # b's writer\nc = b; del b  # reuse\nupdate.run(c, 32)", ["unwritten"]),
        (OUTLIVED + "write.run(b, 32)\nread.run(view, 16)", ["stale"]),
        (OUTLIVED + "write.run(b, 32)\nwrite.run(view, 16)", ["stale"]),
        (OUTLIVED + "write.run(b, 32)\nextern_kernels.mm(view, arg1)", ["stale"]),
        (OUTLIVED + "write.run(b, 16)\nread.run(view, 16)", ["unknown"]),
        (OUTLIVED + "write.run(view, 16)\nwrite.run(b, 16)\nread.run(b, 32)", ["unknown"] * 2),
        (OUTLIVED + "part = reinterpret_tensor(b, (16,), (1,), 0)\nwrite.run(part, 16)\nread.run(b, 16)", []),
        (FULL + "b = a\ndel a\nread.run(b, 32)", []),
        (FULL + "b = reinterpret_tensor(a, (33,), (1,), 0); del a  # reuse\nwrite.run(b, 33)", ["out_of_bounds"]),
        # A product's operand, padded in place.
        (NEW + "b = reinterpret_tensor(a, (4, 7), (8, 1), 0); del a\nzero.run(b, 32)", ["unknown"]),
        (NEW + "b = reinterpret_tensor(a, (4, 7), (8, 1), 0); del a\nzero.run(b, 33)", ["out_of_bounds"]),
        (NEW + "b = reinterpret_tensor(a, (4, 7), (7, 1), 0); del a\nzero.run(b, 32)", ["out_of_bounds"]),
        (NEW + "b = a; del a\nc = reinterpret_tensor(b, (4, 7), (8, 1), 0)\nzero.run(c, 31)", ["padding"]),
        ("a = empty_strided_cuda((4, 8), (8, 1), torch.float32).as_strided((4, 7), (8, 1))\nwrite.run(a, 32)", []),
        # Views.
        (NEW + "b = reinterpret_tensor(a, (16,), (1,), 16)\nwrite.run(b, 16)\nwrite.run(a, 16)\nread.run(a, 32)", []),
        (NEW + "b = reinterpret_tensor(a, (16,), (1,), 0)\nwrite.run(b, 17)", ["out_of_bounds"]),
        (FULL + "b = a.view(32)[8:32].view(3, 8).sum(dim=0).to(torch.float32)\nread.run(b, 9)", ["out_of_bounds"]),
        (NEW + "write.run(a, 31)\nb = a.view(32)[8:32].view(3, 8).sum(dim=0)", ["unwritten"]),
        # Library calls.
        (NEW + "extern_kernels.mm(arg0, arg1, out=a)\nread.run(a, 32)", []),
        (FULL + "extern_kernels.mm(reinterpret_tensor(a, (8, 4), (1, 9), 0), arg1)", ["out_of_bounds"]),
        (NEW + "extern_kernels.mm(a, arg1)", ["unwritten"]),
        ("a = torch.ops.aten.sort(arg0)[0]\nassert_size_stride(a, (8,), (1,))\nread.run(a, 9)", ["out_of_bounds"]),
        ("a = torch.ops.aten.sort(arg0)[0]\nread.run(a, 8)", ["unknown"]),
        (NEW + "torch.ops.aten.sort.default(a)\nread.run(a, 32)", ["unwritten"]),
        (NEW + "a.copy_(arg0, False)\nread.run(a, 32)", []),
        (NEW + "aten.index_put_(a, [arg0], arg1)\nread.run(a, 32)", ["unknown"]),
        (NEW + "torch.ops.custom.fill.default(a)\nread.run(a, 32)", ["unknown"]),
        (FULL + "aten.resize_(a, [2])\nread.run(a, 32)", ["unknown"]),
        (FULL + "assert_size_stride(a, (8, 4), (4, 1))\nread.run(a, 32)", ["unknown"]),
        (NEW + "cpp(a)\nread.run(a, 32)", ["unknown"] * 2),
        (NEW + "extern_kernels.addmm(a, arg0, arg1, alpha=1, beta=0)", []),
        (NEW + "extern_kernels.addmm(a, arg0, arg1, alpha=0, beta=1)", ["unwritten"]),
        (NEW + "extern_kernels.addmm(arg0, a, arg1, alpha=1, beta=0)", ["unwritten"]),
        (NEW + "b = torch.ops.aten.view.dtype(a, torch.int8)\nread.run(a, 32)", ["unknown"]),
        # What the model itself asks for.
        ("assert_size_stride(arg0, (8,), (1,))\n" + FROM("as_strided") + "read.run(arg0, 9)", ["unknown"]),
        (FULL + FROM("as_strided") + "read.run(a, 33)", ["out_of_bounds"]),
        (NEW + FROM("empty_like") + "read.run(a, 32)", ["unknown"]),
        (NEW + "#   %empty = PlaceHolder[target=empty]\nread.run(a, 32)", ["unknown"]),
        (NEW + FROM("empty_like") + "read.run(a, 33)", ["out_of_bounds"]),
        # Control flow.
        (FULL + "def f(x):\n    read.run(x, 32)\nf(a)\nfor _ in range(2):\n    f(arg0)", ["unknown"]),
        (FULL + "def f(x):\n    read.run(x, 32)\n    y = x; del x\nwhile arg0:\n    f(a)", ["unknown"]),
        (FULL + "def f(x):\n    y = x; del x\nif arg0.item():\n    f(a)\nread.run(a, 32)", ["unknown"]),
        (NEW + "if arg0.item():\n    write.run(a, 33)\nelse:\n    read.run(a, 32)", ["out_of_bounds", "unwritten"]),
        (NEW + "if arg0.item():\n    write.run(a, 32)\nread.run(a, 32)", ["unknown"]),
        (FULL + "if not (arg0 >= 0):\n    raise RuntimeError('')\nread.run(a, 32)", []),
        (FULL + "while arg0:\n    read.run(a, 33)", ["out_of_bounds"]),
        (FULL + "for _ in range(2):\n    read.run(a, 32)", ["unknown"]),
        pytest.param(FULL + "for _ in 0" + " + 0" * 900 + ": read.run(a, 32)", ["unknown"], id="nested too deeply"),
        (FULL + "read.run(a)", ["unknown"]),
        (FULL + "elsewhere.run(a, 32)", ["unknown"]),
    ],
)
def test_wrapper(wrapper, expected):
    report = followed(wrapper)
    assert verdicts(report) == expected, report


def test_partitions_share_their_buffers():
    text = file_text([KERNELS["write"], KERNELS["read"]], ["arg0"], "").partition("def call")[0]
    text += """
def partition_0(args):
    a = empty_strided_cuda((32,), (1,), torch.float32)
    write.run(a, COUNT)
    return (a,)

def partition_1(args):
    a, = args
    assert_size_stride(a, (32,), (1,))
    read.run(a, 32)
    return ()

class Runner:
    def call(self, args):
        (a,) = self.partitions[0]([])
        () = self.partitions[1]([a])
        return ()

runner = Runner(partitions=[partition_0, partition_1,])
"""
    assert audited(text.replace("COUNT", "32")).accesses == {"proved": 2, "refuted": 0, "unknown": 0}
    assert verdicts(audited(text.replace("COUNT", "31"))) == ["unwritten"]
    again = "for _ in range(2): self.partitions[1](args)\n        return ()\n\nrunner"
    looped = text.replace("COUNT", "32").replace("return ()\n\nrunner", again)
    assert verdicts(audited(looped)) == ["unknown"] * 2  # It may call either partition.


def test_sizes_come_from_the_example_or_from_the_caller():
    wrapper = "s0 = arg0\nassert_size_stride(arg1, (s0, 4), (4, 1))\nread.run(arg1, 4*max(arg0, 8))"
    examples = "arg0 = 8\narg1 = rand_strided((8, 4), (4, 1), device='cuda:0', dtype=torch.float32)"
    examples += "\nfn = lambda: call([arg0, arg1])"
    assert verdicts(followed(wrapper, examples)) == verdicts(followed(wrapper, examples, s0=99)) == []
    assert verdicts(followed(wrapper, examples, s0=7)) == verdicts(followed(wrapper, s0=7)) == ["out_of_bounds"]
    assert "--dim" in followed(wrapper).unknowns[0].reason
    with pytest.raises(stridewise.Error, match="no size `s1`; the code has s0"):
        followed(wrapper, examples, s1=7)


def test_an_example_stands_for_an_input_only_at_its_own_sizes():
    wrapper = "s0 = arg0\nread.run(arg1, s0)"
    examples = "arg0 = 8\narg1 = rand_strided((8,), (1,), device='cuda:0', dtype=torch.float32)"
    assert verdicts(followed(wrapper, examples)) == []
    assert verdicts(followed(wrapper, examples, s0=9)) == ["unknown"]


def test_a_view_that_goes_to_a_library_is_reported_with_its_own_layout():
    (finding,) = followed(FULL + "extern_kernels.mm(reinterpret_tensor(a, (8, 4), (1, 9), 0), arg1)").findings
    assert (finding.sizes, finding.strides) == ((8, 4), (1, 9))


@pytest.mark.parametrize(
    ("divisor", "prefix", "expected"), [(4, "", []), (3, "", ["unknown"]), (4, "while arg1: ", ["unknown"])]
)
def test_indices_that_an_earlier_kernel_computed(divisor, prefix, expected):
    first = counted_kernel("first", "out_ptr0", f"tl.store(out_ptr0 + xindex, xindex // {divisor}, xmask)", "int64")
    body = "tl.load(in_ptr1 + tl.load(in_ptr0 + xindex, xmask), xmask)"
    second = kernel_text("second", {"in_ptr0": "int64", "in_ptr1": "float32"}, {"x": 32}, body)
    wrapper = f"""
        assert_size_stride(arg0, (8,), (1,))
        a = empty_strided_cuda((32,), (1,), torch.int64)
        first.run(a, 32)
        {prefix}second.run(a, arg0, 32)
    """
    assert verdicts(audited(file_text([first, second], ["arg0"], wrapper))) == expected
