"""The video decoder's chain in plain PyTorch, behind a custom op that returns x with time innermost."""

import pytest
import stridewise
import torch
from conftest import command, compiled, regions
from video_shuffle import pixel_shuffle_add, time_innermost


@torch.library.custom_op("tests::lies", mutates_args=())
def lies(x: torch.Tensor) -> torch.Tensor:
    return time_innermost(x)


lies.register_fake(lambda x: x.new_empty(x.shape))


def operands(device, channels=3, frames=24, height=5, width=40):
    shapes = (1, 2 * channels, frames, height, width), (1, 4 * channels, frames, height, width), (channels,)
    return [torch.randn(shape, dtype=torch.float16, device=device) for shape in shapes]


def same_bits(got, expected):
    return got.stride() == expected.stride() and torch.equal(got.view(torch.int16), expected.view(torch.int16))


@pytest.mark.parametrize("source", [time_innermost, lies], ids=["honest", "lying"])
def test_is_one_kernel_with_eagers_bits(source, device, report, tmp_path):
    def chain(x, conv, bias):
        return pixel_shuffle_add(source(x), conv, bias)

    inputs = operands(device)
    assert same_bits(compiled(chain, options={"dump_dir": tmp_path})(*inputs), chain(*inputs))
    [region], [graph] = regions(report), report.graphs
    assert [left.reason for left in graph.left] == ["a custom op"]
    [file] = region.files
    assert stridewise.Graph.load(file).inputs[0].strides[2] == 1, "the file has the real strides"
    assert len(command("check", file)["kernels"]) == 1


def test_views_in_pytorch_survive_a_lie(device):
    def chain(x, weight):
        return lies(x).reshape(-1, 40) @ weight

    x, weight = operands(device)[0].float(), torch.randn(40, 2, device=device)
    assert torch.equal(compiled(chain)(x, weight), chain(x, weight))


def test_as_strided_of_a_lie_is_an_error_that_names_the_tensor(device):
    def chain(x):
        y = lies(x)
        return y.as_strided(y.shape, y.stride()) + 1

    with pytest.raises(stridewise.Error, match="reads lies, which was traced with strides") as caught:
        compiled(chain)(operands(device)[0])
    assert (caught.value.code, caught.value.node) == ("layout_mismatch", "lies")
