"""What torch.compile's users rely on: eager's strides, aliasing and mutations, whatever tensors arrive."""

import pytest
import stridewise
import torch
import torch.nn.functional as F
from conftest import check, command, compiled, left, needs_gpu, regions
from stridewise.backend import FallbackWarning
from stridewise.backend.support import Reason, reasons_to_leave


def test_strides_and_aliasing(device, report):
    def function(x):
        y = x.permute(0, 2, 3, 1) * 2
        last = x.to(torch.float16, memory_format=torch.channels_last)
        unit = x[:, :1].clone(memory_format=torch.channels_last)
        return y, y[1:, :, 2], x[1], x.clone(), last, unit, torch.cat([last, last], 1), x.sum([]).expand(3), x[:0] + 1

    check(function, lambda: [torch.randn(2, 3, 4, 5, device=device)])
    assert len(regions(report)) == 1 and report.coverage == 1


def test_a_result_may_be_changed_in_place_under_autograd(device):
    def function(x):
        return (x + 1).t().reshape(-1)

    x = torch.randn(3, 4, device=device, requires_grad=True)
    compiled(function)(x).mul_(3).sum().backward()
    assert torch.equal(x.grad, torch.full_like(x, 3))


def test_input_mutations(device, report):
    def function(a, b):
        before = a.clone()
        a.mul_(2)
        product = a @ b
        b.t()[1:3].add_(a[:2])
        return before, product, a[0]

    check(function, lambda: [torch.randn(4, 4, device=device), torch.randn(4, 4, device=device)])
    assert report.coverage == 1


def test_inputs_that_overlap(device):
    def function(a, b):
        a.add_(1)
        return a * b

    def make():
        whole = torch.randn(12, device=device)
        return whole[:8], whole[3:11]

    check(function, make)


def test_other_offsets_need_no_new_trace(device, report):
    def function(a, b):
        return a * b + 1

    run, whole = compiled(function), torch.randn(200, device=device)
    for first, second in ((0, 64), (1, 64), (3, 5), (8, 8)):
        check(function, lambda: (whole[first : first + 64], whole[second : second + 64]), run)  # noqa: B023
    assert len(report.graphs) == 1


def test_symbolic_sizes(device, report):
    def function(x):
        rows, columns = x.shape
        return (F.pad(x, (1, columns // 2)).t().reshape(-1) / rows).softmax(0)

    run = compiled(function, dynamic=True)
    for shape in ((3, 4), (5, 7), (3, 4)):
        x = torch.randn(shape, device=device, requires_grad=True)
        results = [each(x) for each in (run, function)]
        torch.testing.assert_close(*results)
        torch.testing.assert_close(*(torch.autograd.grad(result[3], x) for result in results))
    assert len(report.graphs) == 2 and report.coverage == 1


def test_changing_scalars_need_no_new_kernel(device, report, tmp_path):
    def function(x, rate, step):
        return x * rate + step + torch.arange(step, step + 4, device=x.device)

    run = compiled(function, dynamic=True, options={"dump_dir": tmp_path})
    for rate, step in ((0.5, 2), (0.25, 3), (-7.0, 1000)):
        check(function, lambda: (torch.randn(4, device=device), rate, step), run)  # noqa: B023
    assert len(list(tmp_path.iterdir())) == 1 and report.coverage == 1


def test_a_cache_is_updated_in_place(device, report, tmp_path):
    def function(cache, k, v, q):
        cache[0, :, 5:6] = k * 2
        cache[1, :, 5] = v
        return q @ cache[0, :, :6].transpose(1, 2)

    shapes = (2, 2, 1000, 8), (2, 1, 8), (8,), (2, 1, 8)
    run = compiled(function, options={"dump_dir": tmp_path})
    check(function, lambda: [torch.randn(shape, device=device) for shape in shapes], run)
    [region] = regions(report)
    assert sum(kernel["bytes_written"] for kernel in command("check", region.files[0])["kernels"]) == 2 * 16 * 4


def test_an_update_is_not_moved_before_a_read_of_the_old_value(device):
    def function(cache, x):
        new = cache.slice_scatter(x, 0, 1, 2)
        product = new @ cache
        cache.copy_(new)
        return product

    def returned(cache, x):
        new = cache.slice_scatter(x, 0, 1, 2)
        cache.copy_(new)
        return new

    for each in (function, returned):
        check(each, lambda: (torch.randn(4, 4, device=device), torch.randn(1, 4, device=device)))


@pytest.mark.parametrize(
    "function",
    [
        lambda x, at: x[at],
        lambda x, at: x[at * 0, at],
        lambda x, at: x.index_put([at], x[0]),
        lambda x, at: F.embedding(at, x),
        lambda x, at: x.index_add(1, at, x[:, :1]),
        lambda x, at: x.scatter(0, at.expand(1, 3), 1.0),
    ],
    ids=["index", "inner_index", "index_put", "embedding", "index_add", "one_hot"],
)
def test_an_index_out_of_range_is_an_error(function, device):
    run, x = compiled(function), torch.randn(3, 3, device=device)
    for index in (3, -4):
        with pytest.raises(stridewise.Error) as caught:
            # On a GPU it is the call after the launch has finished that raises.
            run(x, torch.tensor([index], device=device)).tolist()
            run(x, torch.tensor([0], device=device))
        assert caught.value.code == "index_out_of_range"


def test_the_ops_of_real_traces(device, report):
    def function(x, weight, tokens):
        video = F.silu(F.group_norm(x, 2, weight, weight))
        video = F.interpolate(F.pad(video, (1, 1, 1, 1, 2, 0), mode="replicate"), scale_factor=(1, 2, 2))
        rows = F.embedding(tokens, x.flatten(0, 3))
        normal = F.rms_norm(rows, [4], weight) + F.layer_norm(rows, [4]).add(rows.fmod(0.7), alpha=3)
        return video, normal.log_softmax(-1), rows.var(-1), rows.argmax(-1), x.amax([])

    tokens = torch.tensor([[0, 5], [23, 5]], device=device)
    check(function, lambda: (torch.randn(1, 4, 2, 3, 4, device=device), torch.randn(4, device=device), tokens))
    assert len(regions(report)) == 1 and not left(report)


def test_the_report_says_what_stayed_and_why(device, report):
    def function(x):
        noise = torch.rand_like(x)
        return (x * 2).cumprod(0) @ (noise + 1), torch.rand_like(x), torch.view_as_complex(x) * 2

    check(function, lambda: [torch.randn(2, 2, device=device)])
    found = {op: (each.reason, each.by_design) for op, each in left(report).items()}
    assert found["mm"] == ("a matrix product", True) and found["rand_like"] == ("a random op", True)
    assert found["cumprod"] == ("Stridewise has no rule for it", False)
    assert found["mul"] == ("Stridewise has no torch.complex64", False)
    assert report.coverage == 0.5 and "aten.cumprod.default: Stridewise has no rule" in str(report)


def test_sizes_from_the_data_stay_with_pytorch(device, report):
    def function(x):
        return x[x * 2 > 0] + 1

    with torch._dynamo.config.patch(capture_dynamic_output_shape_ops=True):
        check(function, lambda: [torch.randn(9, device=device)])
    assert "depends on the data" in left(report)["add"].reason and len(regions(report)) == 1


def _branches(x):
    return torch.cond(x.sum() > 0, lambda y: y.roll(1) * 2, lambda y: y - 1, (x + 1,)) * 3


@torch.compiler.nested_compile_region
def _layer(x):
    return (x * 2).sin()


def _loops(x):
    start = torch.zeros((), dtype=torch.int64, device=x.device)
    return torch.while_loop(lambda step, y: step < 3, lambda step, y: (step + 1, y.sin() * 2), (start, x))[1]


def _maps(x):
    return torch._higher_order_ops.map(lambda row: row.sin() * 2, x.view(2, 2))


def _scans(x):
    return torch._higher_order_ops.scan(lambda total, row: (total + row, total * 2), x[:2] * 0, x.view(2, 2))


@pytest.mark.parametrize(
    "function, subgraphs",
    [(_branches, 2), (lambda x: _layer(_layer(x) + 1), 1), (_loops, 2), (_maps, 1), (_scans, 1)],
    ids=["cond", "nested", "loop", "map", "scan"],
)
def test_subgraphs_are_compiled(function, subgraphs, device, report):
    run = compiled(function)
    for sign in (1, -9):
        x = torch.rand(4, device=device) * sign
        with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CPU]) as profile:
            result = run(x)
        torch.testing.assert_close(result, function(x))
        called = {each.name.removeprefix("stridewise::") for each in profile.events()}
        assert any(region.name in called for graph in report.graphs[1:] for region in graph.regions)
    assert len(report.graphs) == 1 + subgraphs and report.coverage == 1


@pytest.mark.parametrize("function", [_branches, lambda x: _layer(_layer(x) + 1)], ids=["cond", "nested"])
def test_subgraphs_train(function, device, report):
    x = torch.rand(4, device=device, requires_grad=True)
    torch.testing.assert_close(*(torch.autograd.grad(each(x).sum(), x) for each in (compiled(function), function)))
    assert len(report.graphs) > 3 and report.coverage == 1


def test_a_subgraph_that_is_not_compiled_counts_as_missed():
    graph = torch.fx.Graph()
    x = graph.placeholder("x")
    node = graph.call_function(torch.ops.higher_order.associative_scan, (graph.get_attr("combine"), [x], []))
    assert reasons_to_leave(graph)[node] == Reason("its subgraphs are not compiled")


def test_autocast_inference_mode_and_checkpoints(device):
    model = torch.nn.Sequential(torch.nn.Linear(8, 8), torch.nn.LayerNorm(8), torch.nn.GELU()).to(device)
    x = torch.randn(4, 8, device=device)
    with torch.autocast(device, torch.bfloat16), torch.inference_mode():
        torch.testing.assert_close(compiled(model)(x), model(x), rtol=2e-2, atol=2e-2)

    def function(x):
        return torch.utils.checkpoint.checkpoint(model, x, use_reentrant=False).square().sum()

    gradients = [torch.autograd.grad(each(x), list(model.parameters())) for each in (compiled(function), function)]
    torch.testing.assert_close(*gradients, rtol=1e-4, atol=1e-4)


def test_a_region_that_cannot_be_compiled_falls_back_aloud(report):
    def function(x, y):
        return x.as_strided_scatter(y, [2], [3], 2) + 1

    run = compiled(function)
    check(function, lambda: (torch.randn(8), torch.randn(2)), run)
    with pytest.warns(FallbackWarning, match="where its operand no longer lies"):
        check(function, lambda: (torch.randn(9)[1:], torch.randn(2)), run)
    assert report.coverage == 0


def test_regions_replay_on_the_command_line(monkeypatch, tmp_path):
    monkeypatch.setenv("STRIDEWISE_DUMP_DIR", str(tmp_path / "new"))
    compiled(lambda weight, tokens: F.embedding(tokens, weight).t() * 2)(torch.randn(5, 4), torch.tensor([4, 0]))
    [file] = (tmp_path / "new").iterdir()
    assert command("run", file, "--device", "cpu", "--compare")["ok"]


def test_an_unknown_option_is_an_error():
    with pytest.raises(Exception, match="not 'dump'"):
        compiled(torch.neg, options={"dump": "."})(torch.ones(1))


@needs_gpu
def test_a_host_scalar_in_a_gpus_region(report):
    def function(x, scale):
        return x * (scale + 1)

    x, scale = torch.randn(1000, device="cuda").half(), torch.tensor(0.1234567)
    assert torch.equal(compiled(function)(x, scale), function(x, scale))
    assert len(regions(report)) == 1 and left(report)["add"].by_design


def _forgets_a_name(builder, expected, x):
    return {}["missing"]


def _misspells_an_op(builder, expected, x):
    return builder.node("sine", x)


def _gives_another_shape(builder, expected, x):
    return builder.node("sum", x)


@pytest.mark.parametrize("rule", [_forgets_a_name, _misspells_an_op, _gives_another_shape, lambda: None])
def test_a_bug_in_a_rule_is_not_taken_for_a_lack(rule, monkeypatch, report):
    from stridewise.backend import FallbackWarning
    from stridewise.backend.rules import RULES

    monkeypatch.setitem(RULES, torch.ops.aten.sin.default, rule)
    x = torch.randn(3, 4)
    with pytest.warns(FallbackWarning, match="aten.sin.default: a bug in Stridewise"):
        result = compiled(lambda x: x.sin() + 1)(x)
    torch.testing.assert_close(result, x.sin() + 1)
    assert "a bug in Stridewise" in report.graphs[0].left[0].reason


@pytest.mark.parametrize(
    ("function", "x"),
    [
        (torch.sin, torch.ones([1] * 17)),
        (torch.isnan, torch.ones(3).to(torch.float8_e4m3fn)),
        (lambda x: torch.nan_to_num(x, nan=1e9), torch.ones(3, dtype=torch.float16)),
    ],
)
def test_a_limit_of_the_graph_format_is_no_bug(function, x, report):
    torch.testing.assert_close(compiled(function)(x), function(x))
    assert "bug" not in report.graphs[0].left[0].reason
