"""`blas_ext.torch` beside plain PyTorch, under every pair of PyTorch's transforms.

A transform takes a function from tensors to a tuple of tensors, and inputs for it. It returns the
same two things, so that any transform can follow any other.
"""

import io
import itertools
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pytest
import torch
from support.data import refused
from torch.autograd import forward_ad
from torch.fx.experimental.proxy_tensor import make_fx

import blas_ext.torch as bxt

# Inductor's notice that it leaves complex numbers alone, and PyTorch's own deprecated calls.
pytestmark = pytest.mark.filterwarnings(
    "ignore:Torchinductor does", "ignore::DeprecationWarning", "ignore:.*treespec:FutureWarning"
)

F32, F64, C64, C128 = torch.float32, torch.float64, torch.complex64, torch.complex128


class Case(NamedTuple):
    ours: Callable
    plain: Callable
    inputs: list  # shapes and dtypes


CASES = {
    "complex": Case(
        lambda a, s: (bxt.omatcopy(bxt.omatcopy(a, trans="C", alpha=s), alpha=2 - 1j),),
        lambda a, s: ((2 - 1j) * s * a.mH,),
        [((3, 4), C128), ((4, 1), C128)],
    ),
    "broadcast": Case(
        lambda a, b, s: (bxt.omatadd(a, b, transa="T", alpha=0.5, beta=s),),
        lambda a, b, s: (0.5 * a.mT + s * b,),
        [((2, 3, 4), F64), ((3,), F64), ((4, 1), F64)],
    ),
    "converted": Case(
        lambda a, s: (bxt.transpose(a, (2, 0, 1), alpha=s, dtype=torch.bfloat16),),
        lambda a, s: ((s * a.permute(2, 0, 1)).to(torch.bfloat16),),
        [((2, 3, 4), F32), ((), F32)],
    ),
    "all three": Case(
        lambda a, b, s: (bxt.omatadd(a, b, transb="C", alpha=s, beta=2j, dtype=C128),),
        lambda a, b, s: (s * a + 2j * b.mH,),
        [((4, 1), F32), ((2, 3, 4), C64), ((3,), C128)],
    ),
}


def draw(shape, dtype, seed):
    """Small whole numbers, on which these products and sums are exact."""
    parts = torch.randint(-2, 3, (2, *shape), generator=torch.Generator().manual_seed(seed))
    return (parts[0] + 1j * parts[1] if dtype.is_complex else parts[0]).to(dtype)


def draw_like(tensors, *batch):
    return [draw((*x.shape, *batch), x.dtype, len(tensors) + i) for i, x in enumerate(tensors)]


def grad(function, inputs):
    count = len(inputs)

    def gradients(*tensors):
        return torch.func.vjp(function, *tensors[:count])[1](tensors[count:])

    with torch.compiler.set_stance("force_eager"):
        return gradients, [*inputs, *draw_like(function(*inputs))]


def backward(function, inputs):
    """`grad`, without `torch.func`."""
    count = len(inputs)

    def gradients(*tensors):
        leaves = [x.detach().requires_grad_() for x in tensors[:count]]
        return torch.autograd.grad(function(*leaves), leaves, tensors[count:])

    return gradients, grad(function, inputs)[1]


def jvp(function, inputs):
    count = len(inputs)

    def tangents(*tensors):
        return torch.func.jvp(function, tensors[:count], tensors[count:])[1]

    return tangents, [*inputs, *draw_like(inputs)]


def dual(function, inputs):
    """`jvp`, without `torch.func`."""
    count = len(inputs)

    def tangents(*tensors):
        with forward_ad.dual_level():
            duals = [forward_ad.make_dual(tensors[i], tensors[count + i]) for i in range(count)]
            return tuple([forward_ad.unpack_dual(y).tangent for y in function(*duals)])

    return tangents, [*inputs, *draw_like(inputs)]


def vmap(function, inputs):
    """Of all but the first input, along their last axes."""

    def batched(*tensors):
        return torch.vmap(function, (None, *[-1] * (len(tensors) - 1)))(*tensors)

    return batched, [inputs[0], *draw_like(inputs[1:], 5)]


def autocast(function, inputs):
    return torch.autocast("cpu")(function), inputs


def functionalize(function, inputs):
    return torch.func.functionalize(function), inputs


def compiled(function, inputs):
    return torch.compile(function, dynamic=True, fullgraph=True), inputs


def program_of(function, inputs, **options):
    class Module(torch.nn.Module):
        def forward(self, *tensors):
            return function(*tensors)

    return torch.export.export(Module(), tuple(draw_like(inputs)), **options)


def export(function, inputs):
    return program_of(function, inputs).module(), inputs


def saved(function, inputs):
    """Exported, decomposed, written and read."""
    file = io.BytesIO()
    torch.export.save(program_of(function, inputs).run_decompositions(), file)
    return torch.export.load(file).module(), inputs


def traced(function, inputs):
    return make_fx(function)(*draw_like(inputs)), inputs


CAPTURES = {compiled, export, saved, traced}


def run(function, case, transforms):
    """The last transform is the innermost."""
    inputs = [draw(shape, dtype, 100 + i) for i, (shape, dtype) in enumerate(case.inputs)]
    for transform in reversed(transforms):
        function, inputs = transform(function, inputs)
    return function(*inputs)


def compare(case, transforms):
    torch.compiler.reset()
    expected = run(case.plain, case, [each for each in transforms if each not in CAPTURES])
    assert any(each.any() for each in expected)
    torch.testing.assert_close(run(case.ours, case, transforms), expected, rtol=0, atol=0)


def name_of(value):
    return value if isinstance(value, str) else " of ".join(each.__name__ for each in value)


# PyTorch can't export `torch.func.grad` of its own operators either, but for a trace of it.
PAIRS = [
    (export, traced, grad) if pair == (export, grad) else pair
    for pair in itertools.product([grad, jvp, vmap, export, autocast], repeat=2)
]
OTHER_ROUTES = [
    (dual, backward),
    (dual, export),
    (export, dual),
    (jvp, jvp, jvp),
    (jvp, vmap, grad),
    (grad, functionalize),
    (jvp, functionalize),
]


@pytest.mark.parametrize("transforms", PAIRS + OTHER_ROUTES, ids=name_of)
@pytest.mark.parametrize("case", CASES)
def test_as_plain_pytorch(case, transforms):
    compare(CASES[case], transforms)


@pytest.mark.parametrize("transform", [grad, jvp, vmap, dual])
def test_a_saved_program(transform):
    compare(CASES["all three"], [transform, saved])


# `torch.func` refuses any compiled function, so only `backward` differentiates one.
@pytest.mark.parametrize(
    ("case", "transforms"),
    [
        *[("all three", (compiled, inner)) for inner in (grad, jvp, vmap, export, autocast)],
        *[("all three", (outer, compiled)) for outer in (export, autocast)],
        *[(case, (backward, compiled)) for case in ("all three", "broadcast", "converted")],
        ("complex", (compiled, grad)),
        ("converted", (compiled, jvp)),
        ("broadcast", (compiled, dual)),
    ],
    ids=name_of,
)
def test_compiled_as_plain_pytorch(case, transforms):
    compare(CASES[case], transforms)


def test_a_compiled_function_refuses_a_tangent_from_outside():
    function = torch.compile(lambda a: bxt.omatcopy(a, alpha=2), fullgraph=True)
    a = torch.ones(2, 2)
    assert torch.equal(function(a), 2 * a)
    with forward_ad.dual_level(), refused(TypeError, "tangent", "compiled"):
        function(forward_ad.make_dual(a, a))


@pytest.mark.parametrize("inner", [grad, jvp])
def test_a_derivative_inside_functionalize_is_refused(inner):
    with refused(RuntimeError, "functorch"):
        compare(CASES["broadcast"], [functionalize, inner])


def test_a_trace_of_tangents():
    compare(CASES["broadcast"], [traced, dual])


@pytest.mark.parametrize("capture", ["compile", "export"])
def test_one_graph_serves_every_shape(capture):
    def with_rows(rows):
        return [draw(shape, F64, rows) for shape in [(2, 7, rows), (7,), (rows, 1)]]

    torch.compiler.reset()
    case = CASES["broadcast"]
    if capture == "compile":
        function, _ = compiled(case.ours, None)
    else:
        rows = torch.export.Dim("rows")
        shapes = [({2: rows}, None, {0: rows})]
        function = program_of(case.ours, with_rows(4), dynamic_shapes=shapes).module()
    function(*with_rows(4))
    with torch.compiler.set_stance("fail_on_recompile"):
        torch.testing.assert_close(function(*with_rows(9)), case.plain(*with_rows(9)))


@pytest.mark.parametrize("dynamic", [None, True])
def test_a_compiled_function_takes_other_arguments(dynamic):
    @torch.compile(fullgraph=True, dynamic=dynamic)
    def function(a, axes, alpha, memory_format):
        return bxt.transpose(a, axes, alpha=alpha, memory_format=memory_format)

    torch.compiler.reset()
    a = draw((2, 3, 4, 5), F32, 0)
    for axes, alpha, memory_format in [
        ((2, 0, 3, 1), 0.5, torch.contiguous_format),
        ((3, 2, 1, 0), 0.25, torch.contiguous_format),
        ((3, 2, 1, 0), 1.5, torch.contiguous_format),
        ([-1, 0, 2, 1], 3, torch.channels_last),
    ]:
        result = function(a, axes, alpha, memory_format)
        assert torch.equal(result, alpha * a.permute(axes))
        assert result.is_contiguous(memory_format=memory_format)


@pytest.mark.parametrize(
    "transforms",
    [[autocast, *inner] for inner in ([], [grad], [jvp], [vmap], [export])]
    + [[grad, autocast], [export, autocast], [compiled, autocast]],
    ids=name_of,
)
@pytest.mark.parametrize("bias", [(4,), ()], ids=["row", "number"])
def test_autocast_gives_a_sum_the_wider_dtype(bias, transforms):
    case = Case(
        lambda x, w, b: (bxt.omatadd(x @ w, b),),
        lambda x, w, b: (x @ w + b,),
        [((2, 3), F32), ((3, 4), F32), (bias, F32)],
    )
    compare(case, transforms)


@pytest.mark.parametrize("dynamic", [None, True])
@pytest.mark.parametrize("kind", [float, np.float64])
def test_a_compiled_function_follows_a_number_that_changes(kind, dynamic):
    @torch.compile(fullgraph=True, dynamic=dynamic)
    def function(x, s):
        return bxt.omatadd(x * s, x, beta=1 - s), bxt.omatcopy(x, alpha=s / 3)

    torch.compiler.reset()
    x = torch.ones(2, 2, dtype=F64)
    for sixteenths in range(2, 14):
        s = sixteenths / 16
        total, scaled = function(x, kind(s))
        assert (total == 1).all()
        torch.testing.assert_close(scaled, x * (s / 3), rtol=1e-15, atol=0)
