"""PyTorch's CPU tensors."""

import contextlib

import numpy as np
import pytest
import torch
from support.backends import Backend
from support.data import refused
from support.processes import run_alone

import blas_ext as bx
import blas_ext.torch
from blas_ext._conformance import cases_for, open_space


def test_conformance():
    space = open_space("host", "torch")
    Backend("torch", "host").check_all(cases_for(space)[::7], space)


@pytest.mark.parametrize("dtype", ["float32", "bfloat16", "float16", "complex128"])
def test_tensors_come_back(numpy_queue, dtype):
    a = torch.arange(15).reshape(3, 5).to(getattr(torch, dtype))
    on = {"queue": numpy_queue}
    for result, expected in [
        (bx.omatcopy(a, trans="T", alpha=2, **on), 2 * a.T),
        (bx.omatadd(a, a.T, transb="T", order="F", **on), a + a),
        (bx.omatadd(a, a.tolist(), **on), a + a),
        (bx.transpose(a, **on), a.T),
        (bx.concatenate([a, a], 1, **on), torch.cat([a, a], 1)),
        (bx.imatcopy(a.clone(), trans="T", **on), a.T),
    ]:
        assert (type(result), result.dtype) == (torch.Tensor, a.dtype)
        assert torch.equal(result, expected)
    largest = bx.norm(a, "max", **on)
    assert (type(largest), largest.shape, largest.item()) == (torch.Tensor, (), 14)


def test_a_pytorch_without_dlpacks_c_functions():
    def through_capsules():
        import pytest
        import torch

        del torch.Tensor.__dlpack_c_exchange_api__
        to_dlpack = torch.utils.dlpack.to_dlpack

        def without_float8(tensor):
            if "float8" in str(tensor.dtype):
                raise RuntimeError("float8 types are not supported by dlpack")
            return to_dlpack(tensor)

        torch.utils.dlpack.to_dlpack = without_float8
        values = torch.arange(6.0).reshape(2, 3).to(torch.float8_e4m3fn)[:, 1:]
        assert torch.equal(bx.transpose(values, dtype="float32"), values.float().T)
        a = torch.arange(24.0).reshape(4, 6)[1:, ::2] * (1 + 2j)
        assert torch.equal(bx.omatcopy(a[1:].conj(), trans="T"), a[1:].conj().T)
        with pytest.raises(TypeError, match="sparse"):
            bx.omatcopy(a.to_sparse())

    run_alone(through_capsules)


def test_a_dtype_is_refused_by_pytorchs_name():
    with refused(TypeError, "a", "bits8"):
        bx.omatcopy(torch.empty(2, 2, dtype=torch.bits8))


def test_tensors_and_numpy_arrays_mix():
    a, out = torch.arange(6.0).reshape(2, 3), torch.zeros(2, 3)
    assert bx.omatadd(a.numpy(), a, beta=torch.tensor(2.0), out=out) is out
    assert torch.equal(out, 3 * a)


@contextlib.contextmanager
def right_or_refused(word):
    """Either outcome keeps the promise. A wrong value fails the assertion inside."""
    try:
        yield
    except (TypeError, ValueError) as error:
        assert word in str(error).lower()


@pytest.mark.parametrize("side", [2, 64])
@pytest.mark.parametrize("trans", "NTCR")
def test_lazy_conjugate_ignored(numpy_queue, trans, side):
    x = torch.complex(*torch.arange(1.0, 2 * side * side + 1).reshape(2, side, side))
    expected = {"N": x.conj(), "T": x.conj().T, "C": x.T, "R": x}[trans]
    on = {"trans": trans, "queue": numpy_queue}
    with right_or_refused("conj"):
        assert torch.equal(bx.omatcopy(x.conj(), **on), expected)
    with right_or_refused("conj"):
        assert torch.equal(bx.imatcopy(x.clone().conj(), alpha=2j, **on), 2j * expected)
    with right_or_refused("conj"):
        out = torch.zeros_like(x).conj()
        bx.omatcopy(x.conj().resolve_conj(), out=out, **on)
        assert torch.equal(out, expected)
    with right_or_refused("conj"):
        assert torch.equal(bx.omatcopy(x, alpha=torch.tensor([1j]).conj()), -1j * x)
    with right_or_refused("conj"):
        b = torch.zeros_like(x)
        bx.row_major.omatcopy(numpy_queue, trans, side, side, 1, x.conj(), side, b, side).wait()
        assert torch.equal(b, expected)


def test_lazy_negation():
    x = torch.complex(torch.ones(3, 3), torch.full((3, 3), 2.0)).conj().imag
    assert x.is_neg()
    with right_or_refused("neg"):
        assert torch.equal(bx.omatcopy(x), torch.full((3, 3), -2.0))


def test_a_tensor_that_needs_gradients():
    a = torch.arange(6.0).reshape(2, 3).requires_grad_()
    with right_or_refused("grad"):
        assert torch.equal(bx.omatcopy(a, trans="T"), a.detach().T)
    with refused((TypeError, ValueError), "out"):
        bx.omatcopy(torch.ones(2, 3), out=a)
    assert a.tolist() == [[0, 1, 2], [3, 4, 5]]


def test_tensors_without_strided_memory_are_refused():
    for a in torch.eye(3).to_sparse(), torch.empty(3, 3, device="meta"):
        with refused((TypeError, ValueError, bx.DeviceError), "a"):
            bx.omatcopy(a)


def test_only_a_write_invalidates_a_saved_tensor():
    weights, x = torch.ones(2, 2, requires_grad=True), torch.ones(2, 2)
    loss = (weights * x).sum()
    bx.explain(bx.imatcopy, x, trans="T")
    with pytest.raises(ValueError, match="trans"):
        bx.imatcopy(x, trans="?")
    loss.backward(retain_graph=True)
    bx.imatcopy(x, alpha=2)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        loss.backward()


def test_an_inference_tensor_is_written_only_in_that_mode():
    a = torch.ones(2, 2)
    with torch.inference_mode():
        out = bx.omatcopy(a, out=torch.zeros(2, 2))
    with refused(ValueError, "out", "inference"):
        bx.omatcopy(a, alpha=2, out=out)
    with refused(ValueError, "a", "inference"):
        bx.imatcopy(out, alpha=2)
    assert torch.equal(bx.omatcopy(out), a)


def test_tensors_without_memory_are_refused():
    freed = torch.ones(4, 4)[1:]
    freed.untyped_storage().resize_(0)
    with pytest.raises(TypeError, match="a is a tensor whose memory was freed"):
        bx.omatcopy(freed)
    with pytest.raises(TypeError, match="a is a tensor without memory"):
        torch.vmap(bx.omatcopy)(torch.ones(2, 2, 2))


def test_a_stride_that_is_never_taken_may_be_huge():
    assert bx.omatcopy(torch.ones(2).as_strided((1, 2), (2**62, 1))).tolist() == [[1, 1]]


@pytest.mark.parametrize("shape", [(1, 1), (1, 1, 1)])
def test_flushing_subnormals_in_pytorch_changes_no_result(shape):
    a, alpha = torch.full(shape, 1e300, dtype=torch.float64).numpy(), 1e-310
    expected = 1e300 * alpha
    torch.set_flush_denormal(True)
    try:
        result = bx.omatcopy(a, alpha=alpha)
    finally:
        torch.set_flush_denormal(False)
    assert result.item() == expected


def test_flushing_subnormals_changes_no_scalar_and_no_list():
    tiny, a = np.float32(1e-40), np.full((1, 1), 1e30, "float32")
    scalars = [tiny, np.complex64(tiny), np.array([tiny]), torch.tensor(tiny), float(tiny)]
    expected, rows = a * tiny, [[float(tiny)]]
    torch.set_flush_denormal(True)
    try:
        results = [bx.omatcopy(a, alpha=alpha) for alpha in scalars]
        results.append(bx.omatcopy(rows, alpha=a, out=np.zeros_like(a)))
        results.append(blas_ext.torch.omatcopy(torch.from_numpy(a), alpha=tiny))
    finally:
        torch.set_flush_denormal(False)
    assert [result.item() for result in results] == [expected.item()] * len(results)
