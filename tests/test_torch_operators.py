"""`blas_ext.torch`, under autograd and the compiler."""

import itertools

import numpy as np
import pytest
import torch
from support.data import refused
from torch.autograd import forward_ad, gradcheck, gradgradcheck

import blas_ext as bx
import blas_ext.torch as bxt

OPS = {"N": lambda a: a, "T": lambda a: a.mT, "C": lambda a: a.mH, "R": torch.conj}
SCALARS = {torch.float64: (-1.5, 2), torch.complex128: (2 - 3j, 0.5j)}


def sample(*shape, dtype=torch.float64):
    generator = torch.Generator().manual_seed(sum(shape))
    return torch.randn(shape, dtype=dtype, generator=generator).requires_grad_()


def stored_for(trans, *shape, dtype):
    return sample(*(shape[:-2] + shape[:-3:-1] if trans in "TC" else shape), dtype=dtype)


def check(function, expected, *inputs):
    result = function(*inputs)
    assert result.is_contiguous()
    torch.testing.assert_close(result, expected)
    assert gradcheck(function, inputs) and gradgradcheck(function, inputs, fast_mode=True)


@pytest.mark.parametrize(("trans", "dtype"), list(itertools.product(OPS, SCALARS)))
def test_omatcopy(trans, dtype):
    a, alpha = sample(2, 2, 3, dtype=dtype), SCALARS[dtype][0]
    check(lambda a: bxt.omatcopy(a, trans=trans, alpha=alpha), alpha * OPS[trans](a), a)


@pytest.mark.parametrize("dtype", SCALARS)
@pytest.mark.parametrize(
    ("transa", "shape_a", "transb", "shape_b"),
    [
        ("N", (2, 3), "C", (2, 3)),
        ("T", (2, 1, 3), "R", (2, 1)),
        ("C", (2, 1), "R", (3,)),
        ("R", (3,), "N", ()),
    ],
)
def test_omatadd_broadcasts(transa, shape_a, transb, shape_b, dtype):
    a, b = stored_for(transa, *shape_a, dtype=dtype), stored_for(transb, *shape_b, dtype=dtype)
    alpha, beta = SCALARS[dtype]
    options = {"transa": transa, "transb": transb, "alpha": alpha, "beta": beta}
    expected = alpha * OPS[transa](a) + beta * OPS[transb](b)
    check(lambda a, b: bxt.omatadd(a, b, **options), expected, a, b)


@pytest.mark.parametrize("dtype", SCALARS)
@pytest.mark.parametrize(
    ("shape", "axes"), [((2, 3, 2), (-1, 0, 1)), ((2, 3), None), ((3,), 0), ((), None)]
)
def test_transpose(shape, axes, dtype):
    a, alpha = sample(*shape, dtype=dtype), SCALARS[dtype][0]
    expected = alpha * torch.tensor(np.transpose(a.detach().numpy(), axes))
    check(lambda a: bxt.transpose(a, axes, alpha=alpha), expected, a)


def test_a_real_operand_of_a_complex_sum():
    a, b = sample(3, 2), sample(2, 3, dtype=torch.complex128)
    options = {"transa": "C", "alpha": 1 + 2j, "dtype": "complex128"}
    check(lambda a, b: bxt.omatadd(a, b, **options), (1 + 2j) * a.T + b, a, b)


def test_a_lazily_conjugated_operand():
    a = sample(2, 3, dtype=torch.complex128)
    check(lambda a: bxt.omatcopy(a.conj(), trans="T"), a.mH, a)


@pytest.mark.parametrize("dtype", [torch.bfloat16, "bfloat16", "f2", np.float16])
def test_a_gradient_has_its_operands_dtype(dtype):
    shift, pixels = sample(3, dtype=torch.float32), torch.ones(4, 3, dtype=torch.uint8)
    result = bxt.omatadd(pixels, shift, beta=0.25, dtype=dtype)
    assert result.element_size() == 2
    result.sum().backward()
    assert torch.equal(shift.grad, torch.ones(3))


@pytest.mark.parametrize("dtype", SCALARS)
def test_opcheck(dtype):
    a, row, (alpha, beta) = sample(2, 3, 4, dtype=dtype), sample(3, dtype=dtype), SCALARS[dtype]
    narrower = torch.complex64 if dtype.is_complex else torch.float32
    operators = torch.ops.blas_ext
    torch.library.opcheck(operators.omatcopy, (a, "C", alpha, None))
    torch.library.opcheck(operators.omatadd, (a, row, "T", "R", alpha, beta, None))
    torch.library.opcheck(operators.transpose, (a, (2, 0, 1), alpha, narrower))


@pytest.mark.parametrize("dynamic", [False, True])
def test_one_graph(dynamic):
    def model(a, b, alpha):
        total = bxt.omatadd(a, b, transa=bx.Transpose.trans, alpha=alpha, dtype="float32")
        return bxt.transpose(bxt.omatcopy(total.sin(), trans="t", dtype=np.float64), (1, 2, 0))

    torch.compiler.reset()
    compiled = torch.compile(model, fullgraph=True, dynamic=dynamic, backend="aot_eager")
    for rows, alpha in (3, 0.5), (5, 0.25):
        inputs = sample(2, rows, 4), sample(rows)
        results = [function(*inputs, alpha) for function in (compiled, model)]
        assert torch.equal(*results)
        ours, eager = (torch.autograd.grad(result.square().sum(), inputs) for result in results)
        torch.testing.assert_close(ours, eager)


@pytest.mark.parametrize("requires_grad", [False, True])
def test_a_tangent_is_not_dropped(requires_grad):
    a = sample(2, 2).detach().requires_grad_(requires_grad)
    with forward_ad.dual_level(), refused(TypeError, "a", "tangent"):
        bxt.omatcopy(forward_ad.make_dual(a, a.detach()))
    with refused(TypeError, "b", "tangent"):
        torch.func.jvp(lambda b: bxt.omatadd(a, b), (a.detach(),), (a.detach(),))


def test_bad_arguments():
    a = sample(2, 3)
    with refused(TypeError, "alpha", "plain number"):
        bxt.omatcopy(a, alpha=torch.tensor(2.0))
    with refused(TypeError, "b", "tensor"):
        bxt.omatadd(a, np.ones(3))
    with refused(ValueError, "transb"):
        bxt.omatadd(a, a, transb="X")
    with refused(ValueError, "axes"):
        bxt.transpose(a, (0, 0))
    with refused(TypeError, "dtype", "tensor"):
        bxt.transpose(a, dtype=">f4")
    with refused(ValueError, "op(a)", "broadcast"):
        bxt.omatadd(a, a, transb="T")
