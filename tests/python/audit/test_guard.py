"""The guard, under the real Inductor. A fault is planted in the wrapper's text as Inductor writes it."""

import pytest
import torch
from stridewise.audit import AuditWarning, guard
from torch._inductor.codecache import PyCodeCache


@pytest.fixture(autouse=True)
def own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("TORCHINDUCTOR_CACHE_DIR", str(tmp_path))
    # The graph has no C++ kernel, so there is no need to probe the compiler.
    with torch._inductor.config.patch({"cpp.vec_isa_ok": False, "compile_threads": 1}):
        yield


def product(x, y):
    return torch.mm(x.t(), y)


def operands(device):
    return torch.randn(16, 8, device=device), torch.randn(16, 24, device=device)


def plant(monkeypatch, right, wrong):
    write = PyCodeCache.write

    def write_wrong(code, extra=""):
        assert right in code or "def call(" not in code
        return write(code.replace(right, wrong), extra)

    monkeypatch.setattr(PyCodeCache, "write", write_wrong)


def test_right_code_runs(device):
    x, y = operands(device)
    with guard():
        torch.testing.assert_close(torch.compile(product)(x, y), product(x, y))


def test_wrong_code_is_stopped_even_when_it_comes_from_the_cache(device, monkeypatch):
    # The input is part of a larger tensor, so that the wrong code is harmless to run.
    x, y = torch.randn(32, 8, device=device)[:16], operands(device)[1]
    plant(monkeypatch, "(8, 16), (1, 8)", "(8, 16), (1, 9)")
    with guard("warn"), pytest.warns(AuditWarning, match="out_of_bounds"):
        wrong = torch.compile(product)(x, y)
    assert not torch.allclose(wrong, product(x, y))
    torch.compiler.reset()
    with guard(), pytest.raises(Exception, match="out_of_bounds"):
        torch.compile(product)(x, y)
    torch.compiler.reset()
    torch.testing.assert_close(torch.compile(product)(x, y), wrong)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
def test_a_wrong_stride_in_a_kernel_is_stopped(monkeypatch):
    plant(monkeypatch, "+ 37*", "+ 40*")
    with guard(), pytest.raises(Exception, match=r"out_of_bounds(.|\n)*triton_poi"):
        torch.compile(lambda x: x[:, :30].sin())(torch.randn(50, 37, device="cuda"))


def test_a_wrapper_that_cannot_be_read_is_not_passed_in_silence():
    with guard(), pytest.warns(AuditWarning, match="was not audited"):
        PyCodeCache.load("# torch._inductor\ncall = print\n")


def test_an_unknown_action_is_refused():
    with pytest.raises(ValueError, match="raise"):
        guard("ignore")
