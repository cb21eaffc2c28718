"""The linear operators of `blas_ext.torch`: their arguments, derivatives and batching."""

import itertools
import weakref
from unittest.mock import Mock

import numpy as np
import pytest
import torch
from support.data import refused
from support.processes import python
from torch.autograd import forward_ad, gradcheck, gradgradcheck

import blas_ext as bx
import blas_ext.torch as bxt

pytestmark = pytest.mark.filterwarnings("ignore:`torch.jit.script`")  # PyTorch's own use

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
    assert gradcheck(function, inputs, check_forward_ad=True, check_batched_grad=True)
    assert gradgradcheck(function, inputs, fast_mode=True, check_fwd_over_rev=True)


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


@pytest.mark.parametrize("trans", OPS)
@pytest.mark.parametrize(
    ("shape", "dtype"), [((), torch.complex128), ((3,), torch.float64), ((2, 1), torch.complex128)]
)
def test_scales_have_derivatives(trans, shape, dtype):
    a, scale = stored_for(trans, 2, 3, dtype=torch.complex128), sample(*shape, dtype=dtype)
    expected = scale * OPS[trans](a)
    check(lambda a, scale: bxt.omatcopy(a, trans=trans, alpha=scale), expected, a, scale)


@pytest.mark.parametrize("dtype", SCALARS)
def test_scales_of_broadcast_operands(dtype):
    def function(a, b, alpha, beta):
        return bxt.omatadd(a, b, transa="C", transb="R", alpha=alpha, beta=beta)

    a, b, alpha, beta = (sample(*shape, dtype=dtype) for shape in [(1, 2), (3,), (2, 3), (1, 1, 1)])
    check(function, alpha * a.mH + beta.squeeze() * b.conj(), a, b, alpha, beta)


def test_a_conjugated_row_with_a_scale():
    a, b, beta = (sample(*shape, dtype=torch.complex128) for shape in [(3,), (3,), (3,)])
    expected = a + beta * b.conj()
    check(lambda a, b, beta: bxt.omatadd(a, b, transb="R", beta=beta), expected, a, b, beta)


def test_the_scales_of_pixels():
    pixels, scale = torch.arange(24, dtype=torch.uint8).reshape(2, 4, 3), sample(3, 1, 1)
    expected = scale * pixels.permute(2, 0, 1)
    check(lambda s: bxt.transpose(pixels, (2, 0, 1), alpha=s, dtype=s.dtype), expected, scale)
    shift = sample(3)
    check(lambda b: bxt.omatadd(pixels, b, dtype=b.dtype), pixels + shift, shift)


@pytest.mark.parametrize(
    ("shape", "memory_format"),
    [((2, 3, 2, 4), torch.channels_last), ((2, 3, 2, 2, 4), torch.channels_last_3d)],
)
def test_memory_format(shape, memory_format):
    a, scale = stored_for("C", *shape, dtype=torch.complex128), sample(2, 1)
    row, axes = sample(4, dtype=torch.complex128), (*range(a.ndim - 2), -1, -2)
    options = {"alpha": scale, "memory_format": memory_format}
    for result, expected in [
        (bxt.omatcopy(a, trans="C", **options), scale * a.mH),
        (bxt.omatadd(a, row, transa="T", **options), scale * a.mT + row),
        (bxt.transpose(a, axes, **options), scale * a.mT),
    ]:
        assert result.is_contiguous(memory_format=memory_format) and not result.is_contiguous()
        torch.testing.assert_close(result, expected)
        ours, plain = (torch.autograd.grad(y.abs().sum(), (a, scale)) for y in (result, expected))
        torch.testing.assert_close(ours, plain)


def test_gradients_are_summed_in_the_compute_type():
    bias, scale = torch.zeros(2, requires_grad=True), torch.ones((), requires_grad=True)
    result = bxt.omatadd(torch.ones(64, 2), bias, alpha=scale, dtype=torch.float16)
    result.backward(torch.full_like(result, 1024))
    assert bias.grad.tolist() == [65536] * 2 and scale.grad == 131072

    half = torch.zeros(2, dtype=torch.float16, requires_grad=True)
    for beta in 0.25, torch.full((64, 1), 0.25, dtype=torch.float16):
        result = bxt.omatadd(torch.zeros(64, 2, dtype=torch.float16), half, beta=beta)
        (gradient,) = torch.autograd.grad(result, half, torch.full_like(result, 1024))
        assert gradient.tolist() == [16384] * 2


@pytest.mark.parametrize("alpha", [2, torch.tensor(2.0)])
def test_an_operand_is_not_kept_for_its_own_gradient(alpha):
    a = sample(2, 3) * 1
    result, reference = bxt.omatcopy(a, alpha=alpha), weakref.ref(a)
    a.zero_()  # a saved tensor's change would make `backward` raise
    del a
    assert reference() is None
    result.sum().backward()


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
    torch.library.opcheck(operators.omatcopy, (a, "T", 1, None, row))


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
def test_the_registered_operator_carries_a_tangent(requires_grad):
    def double(a):
        return torch.ops.blas_ext.omatcopy(a, "t", 2, None)

    a, direction = sample(2, 3).detach().requires_grad_(requires_grad), sample(2, 3).detach() + 1
    with forward_ad.dual_level():
        result = double(forward_ad.make_dual(a, direction))
        assert torch.equal(forward_ad.unpack_dual(result).tangent, 2 * direction.T)
    assert torch.equal(torch.func.jvp(double, (a,), (direction,))[1], 2 * direction.T)


def test_a_tangent_of_an_outer_level():
    def gradient_in_s(a):
        return torch.func.grad(lambda s: (s * bxt.omatcopy(a, alpha=2)).sum())(torch.ones(()))

    a = torch.ones(1, 2)
    assert torch.func.jvp(gradient_in_s, (a,), (a,))[1] == 4


@pytest.mark.parametrize("derivative", [torch.func.jacrev, torch.func.jacfwd, torch.func.hessian])
def test_jacobians(derivative):
    a, b = sample(2, 3), sample(2)
    ours = derivative(lambda b: bxt.omatadd(a, b, transa="T", beta=b).sin())(b)
    torch.testing.assert_close(ours, derivative(lambda b: (a.T + b * b).sin())(b))


def test_integers_have_no_derivatives():
    a = sample(2, 3)
    assert not bxt.omatcopy(a, dtype=torch.int8).requires_grad
    with forward_ad.dual_level():
        result = bxt.omatcopy(forward_ad.make_dual(a, a.detach()), dtype=torch.int8)
        assert forward_ad.unpack_dual(result).tangent is None


@pytest.mark.parametrize("axes", [(0, 0), (2, None), (None, 1)])
@pytest.mark.parametrize("routine", ["omatcopy", "omatadd", "transpose"])
def test_vmap_is_one_call(routine, axes, monkeypatch):
    function = {
        "omatcopy": lambda a, row: bxt.omatcopy(a, trans="T", alpha=row),
        "omatadd": lambda a, row: bxt.omatadd(a, row, transa="T"),
        "transpose": lambda a, row: bxt.transpose(a, alpha=row),
    }[routine]
    samples = [(sample(2, 3) + i, sample(2) - i) for i in range(4)]
    samples = [[x[j] if axes[j] is not None else samples[0][j] for j in (0, 1)] for x in samples]
    inputs = [
        tensors[0] if axis is None else torch.stack(tensors, axis)
        for tensors, axis in zip(zip(*samples, strict=True), axes, strict=True)
    ]
    expected = torch.stack([function(*each) for each in samples])
    counted = Mock(wraps=getattr(bx._core, routine))
    monkeypatch.setattr(bx._core, routine, counted)
    assert torch.equal(torch.vmap(function, axes)(*inputs), expected)
    assert counted.call_count == 1


@pytest.mark.parametrize("size", [1, 2])
@pytest.mark.parametrize("shape", [(1, 1), (2, 3)])
def test_a_batched_zero_is_a_factor(shape, size):
    a, zeros = torch.full(shape, torch.nan), torch.zeros(size)
    for function in [
        lambda s: bxt.omatcopy(a, alpha=s),
        lambda s: bxt.transpose(a.T, alpha=s),
        lambda s: bxt.omatadd(torch.ones(shape), a[:1, :1], beta=s),
    ]:
        result = torch.vmap(function)(zeros)
        assert result.shape == (size, *shape) and result.isnan().all()


def test_out_of_memory_is_pytorchs_error_too():
    huge = torch.ones(1, 1).expand(2**24, 2**24)
    for call in bxt.omatcopy, bx.omatcopy, lambda a: bxt.omatcopy(a[:1, :1].expand(2**31, 2**31)):
        with pytest.raises(torch.OutOfMemoryError) as caught:
            call(huge)
        assert isinstance(caught.value, MemoryError)
        assert " out of memory." in str(caught.value)  # which tools that shrink a batch look for


def test_an_older_pytorch_is_named():
    script = "import torch; del torch.library.get_kernel; import blas_ext.torch"
    assert "ImportError: blas_ext.torch needs PyTorch 2.9" in python("-c", script).stderr


def test_vmap_hides_the_batch():
    rows = sample(3, 3)
    with refused(ValueError, "transpose"):
        torch.vmap(lambda row: bxt.omatadd(row, rows, transa="T"))(rows)
    with refused(ValueError, "scale", "(3, 1)"):
        torch.vmap(lambda row: bxt.transpose(row, alpha=rows[:, :1]))(rows)
    with refused(ValueError, "axes"):
        torch.vmap(lambda row: torch.ops.blas_ext.transpose(row, [-2], 1, None))(rows)


def test_bad_arguments():
    a = sample(2, 3)
    with refused(TypeError, "alpha", "number", "tensor"):
        bxt.omatcopy(a, alpha=np.ones(3))
    with refused(ValueError, "beta", "broadcast"):
        bxt.omatadd(a, a, beta=torch.ones(2))
    with refused(ValueError, "scale", "1"):
        torch.ops.blas_ext.omatcopy(a, "N", 2, None, a)
    for memory_format in torch.channels_last, torch.preserve_format:
        with refused(ValueError, "memory_format"):
            bxt.omatcopy(a, memory_format=memory_format)
    with refused(TypeError, "b", "dtype"):  # only autocast promotes
        bxt.omatadd(a, a.float())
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
