"""No work moves past an op with a side effect."""

import pytest
import torch
from conftest import compiled, needs_gpu, regions

watched, seen = [], []


@torch.library.custom_op("stridewise_tests::look", mutates_args=())
def look(unrelated: torch.Tensor) -> None:
    seen.append(watched[0].tolist())


look.register_fake(lambda unrelated: None)
torch.fx.has_side_effect(torch.ops.stridewise_tests.look.default)


def test_a_side_effect_ends_a_region(report):
    def function(x, other):
        y = x * 2
        look(other)
        return y + 1

    watched[:] = [torch.zeros(1)]
    assert compiled(function)(torch.ones(1), torch.ones(1)).item() == 3
    assert [region.nodes for region in regions(report)] == [["mul"], ["add"]]


def test_writes_stay_on_their_side_of_it():
    def function(x, y, other):
        new = y * 5
        x.add_(1)
        look(other)
        y.copy_(new)
        look(other)

    whole = torch.ones(2)
    watched[:], seen[:] = [whole], []
    compiled(function)(whole[:1], whole[1:], torch.ones(1))
    assert seen == [[2, 1], [2, 5]]


def test_an_assertion_does_not_end_a_region(report):
    def function(x, flag):
        y = x * 2
        torch._assert_async(flag, "a flag is down")
        return y + 1

    compiled(function)(torch.ones(1), torch.tensor(True))
    assert len(regions(report)) == 1


@needs_gpu
@pytest.mark.parametrize("where", ["result", "input", "other_stream"])
def test_an_event_follows_the_work_before_it(where):
    event, other, reader = torch.Event("cuda"), torch.Stream("cuda"), torch.cuda.Stream()

    def function(x):
        if where == "other_stream":
            with other:
                y = x * 2 + 1
                event.record()
            return y
        y = x.mul_(2).add_(1) if where == "input" else x * 2 + 1
        event.record()
        return y

    run, x = compiled(function), torch.zeros(1 << 28, device="cuda")
    for turn in range(4):
        x.fill_(turn)
        torch.cuda.synchronize()
        y = run(x)
        event.synchronize()
        with torch.cuda.stream(reader):
            assert y[-1].item() == 2 * turn + 1
        torch.cuda.synchronize()
