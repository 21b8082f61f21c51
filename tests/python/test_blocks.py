"""Blocks of real models match eager, forward and backward, and run almost wholly in Stridewise."""

import blocks
import pytest
import torch
from conftest import compiled, regions

SMALL = {
    "llama": (lambda: blocks.Llama(32, 4, 2, 48), (2, 6, 32)),
    "swin": (lambda: blocks.Swin(16, 2, 8, 4), (2, 8, 8, 16)),
    "convnext": (lambda: blocks.ConvNeXt(8), (2, 8, 6, 6)),
    "vit": (lambda: blocks.ViT(16, 2), (2, 5, 16)),
}


@pytest.mark.parametrize("name", SMALL)
def test_forward_and_backward(name, device, report):
    make, shape = SMALL[name]
    block = make().to(device)
    x = torch.randn(shape, device=device, requires_grad=True)
    gradient, leaves = torch.randn_like(x), [x, *block.parameters()]

    expected, got = block(x), compiled(block)(x)
    torch.testing.assert_close(got, expected, check_stride=True)
    gradients = [torch.autograd.grad(result, leaves, gradient) for result in (got, expected)]
    torch.testing.assert_close(*gradients, rtol=1e-4, atol=1e-4)
    print(report, f"coverage {report.coverage:.3f}", sep="\n")
    assert len(report.graphs) == 2 and all(graph.taken for graph in report.graphs)
    assert report.coverage >= 0.95


@torch.no_grad()
def test_llama_decodes_into_its_caches(device, report, tmp_path):
    block = SMALL["llama"][0]().to(device)
    step = compiled(block, options={"dump_dir": tmp_path})
    ours = [torch.randn(2, 2, 16, 8, device=device) for _ in range(2)]
    theirs = [cache.clone() for cache in ours]
    for position in range(3, 7):
        x = torch.randn(2, 1, 32, device=device)
        torch.testing.assert_close(step(x, *ours, position), block(x, *theirs, position))
        torch.testing.assert_close(ours, theirs)
    print(report)
    assert len(report.graphs) == 2, "one for the first position, and one for any"
    assert report.coverage == 1
    assert not any("scatter" in node for region in regions(report) for node in region.nodes)
