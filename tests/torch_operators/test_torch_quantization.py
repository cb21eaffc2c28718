"""`blas_ext.torch.quantize` and `dequantize`, beside the plain routines."""

from unittest.mock import Mock

import pytest
import torch
from support.data import refused
from torch.autograd import forward_ad

import blas_ext as bx
import blas_ext.torch as bxt

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning")  # PyTorch's own calls

FP8 = torch.float8_e4m3fn
BLOCKS = [None, (2, 4), (1, None), (None, 32)]


def sample(*shape):
    return torch.randn(shape, generator=torch.Generator().manual_seed(sum(shape)))


def assert_same(results, expected):
    for ours, right in zip(results, expected, strict=True):
        assert (ours.shape, ours.dtype) == (right.shape, right.dtype)
        assert torch.equal(ours.float(), right.float())


def round_trip(library, a, block=(2, 4), dtype=FP8, **options):
    values, scales = library.quantize(a, dtype, block=block, trans="T", **options)
    return values, scales, library.dequantize(values, scales, "bfloat16", block=block, trans="T")


@pytest.mark.parametrize("block", BLOCKS, ids=str)
@pytest.mark.parametrize("dtype", [FP8, "float8_e5m2", torch.int8], ids=str)
@pytest.mark.parametrize("power_of_two", [False, True])
def test_as_the_plain_routines(block, dtype, power_of_two):
    arguments = sample(2, 7, 5), block, dtype
    expected = round_trip(bx, *arguments, power_of_two=power_of_two)
    assert_same(round_trip(bxt, *arguments, power_of_two=power_of_two), expected)


@pytest.mark.parametrize("block", BLOCKS, ids=str)
@pytest.mark.parametrize("shape", [(2, 7, 5), (8, 4), (0, 3), (0, 2, 2)], ids=str)
def test_meta_tensors_get_the_same_layouts(shape, block):
    def layouts(a):
        return [(x.shape, x.dtype, x.is_contiguous()) for x in round_trip(bxt, a, block)]

    assert layouts(sample(*shape).to("meta")) == layouts(sample(*shape))


def test_there_is_no_gradient():
    a = sample(4, 8).requires_grad_()
    results = round_trip(bxt, a)
    assert_same(results, round_trip(bx, a.detach()))
    learned = results[1].clone().requires_grad_()
    restored = bxt.dequantize(results[0], learned, torch.float32, block=(2, 4))
    assert not any(x.requires_grad for x in (*results, restored))

    def straight_through(a):
        return (a + (round_trip(bxt, a)[2] - a).detach()).sum()

    assert torch.equal(torch.func.grad(straight_through)(a), torch.ones(4, 8))


def test_a_tangent_is_refused():
    a = sample(4, 8)
    values, scales = bxt.quantize(a, FP8)
    for function, x in [
        (lambda a: bxt.quantize(a, FP8)[1], a),
        (lambda scales: bxt.dequantize(values, scales, torch.float32, block=None), scales),
    ]:
        with refused(TypeError, "tangent", "detach"):
            torch.func.jvp(function, (x,), (x,))
        with forward_ad.dual_level():
            dual = forward_ad.make_dual(x, x)
            with refused(TypeError, "tangent", "detach"):
                function(dual)
            assert torch.equal(function(dual.detach()), function(x))


def test_vmap_is_one_call(monkeypatch):
    a = sample(7, 3, 5)
    expected = round_trip(bx, a.movedim(1, 0))
    counted = {name: Mock(wraps=getattr(bx, name)) for name in ("quantize", "dequantize")}
    for name, routine in counted.items():
        monkeypatch.setattr(bx, name, routine)
    assert_same(torch.vmap(lambda a: round_trip(bxt, a), 1)(a), expected)
    assert [routine.call_count for routine in counted.values()] == [1, 1]


def test_vmap_of_one_operand():
    def restore(values, scales):
        return bxt.dequantize(values, scales, torch.float32, block=(2, 4))

    values, scales, _ = round_trip(bx, sample(3, 7, 5))
    assert_same(
        torch.vmap(restore, (0, None))(values, scales[0]), [restore(v, scales[0]) for v in values]
    )
    assert_same(
        torch.vmap(restore, (None, 0))(values[0], scales), [restore(values[0], s) for s in scales]
    )


def test_vmap_hides_the_batch():
    with refused(ValueError, "a", "(5,)"):
        torch.vmap(lambda row: bxt.quantize(row, FP8))(sample(3, 5))


def test_one_graph_serves_every_shape():
    @torch.compile(fullgraph=True, dynamic=True)
    def function(a, block):
        return round_trip(bxt, a, block)

    torch.compiler.reset()
    for block in (2, 4), (3, None):
        a, other = sample(13, 9).requires_grad_(), sample(22, 17).requires_grad_()
        assert_same(function(a, block), round_trip(bx, a.detach(), block))
        with torch.compiler.set_stance("fail_on_recompile"):
            assert_same(function(other, block), round_trip(bx, other.detach(), block))


def test_an_exported_program():
    class Module(torch.nn.Module):
        def forward(self, a):
            return round_trip(bxt, a)

    program = torch.export.export(Module(), (torch.ones(7, 5),))
    assert_same(program.module()(sample(7, 5)), round_trip(bx, sample(7, 5)))


def test_bad_arguments():
    a = sample(4, 8)
    for block in 4, (1, 2, 3), (0, 2):
        with refused(ValueError, "block"):
            bxt.quantize(a, FP8, block=block)
    with refused(TypeError, "dtype"):
        bxt.quantize(a, None)
    values, scales = bxt.quantize(a, FP8)
    with refused(TypeError, "scales", "tensor"):
        bxt.dequantize(values, scales.numpy(), torch.float32, block=None)
    with refused(ValueError, "scales"):
        bxt.dequantize(values, scales, torch.float32, block=(2, 2))


FORMATS = ["mxfp8", "mxfp4", "nvfp4", "int4"]


def in_format(library, name, a, g=0.01):
    options = {"trans": "T", "tensor_scale": g if name == "nvfp4" else None}
    rule = "even" if name == "mxfp4" else None
    values, scales = library.quantize(a, name, power_of_two=rule, **options)
    again = library.quantize(2 * a, name, scales=scales, **options)
    return (
        values,
        scales,
        *again,
        library.dequantize(values, scales, a.dtype, format=name, **options),
    )


@pytest.mark.parametrize("name", FORMATS)
def test_a_format_in_every_mode(name):
    a = sample(3, 2, 140, 5).bfloat16()
    expected = in_format(bx, name, a)
    assert_same(in_format(bxt, name, a), expected)
    assert_same(torch.vmap(lambda x: in_format(bxt, name, x))(a), expected)
    fakes = in_format(bxt, name, a.to("meta"))
    assert [(x.shape, x.dtype) for x in fakes] == [(x.shape, x.dtype) for x in expected]
    torch.compiler.reset()
    compiled = torch.compile(in_format, fullgraph=True, backend="aot_eager", dynamic=True)
    for x, g in (a, 0.01), (sample(2, 2, 66, 7), 0.02), (sample(2, 2, 66, 7), 0.03):
        assert_same(compiled(bxt, name, x, g), in_format(bx, name, x, g))


def test_vmap_over_tensor_scales():
    a, g = sample(3, 2, 32, 5), torch.tensor([0.01, 0.02, 0.5])
    expected = in_format(bx, "nvfp4", a, g[:, None].expand(3, 2))
    assert_same(torch.vmap(lambda x, each: in_format(bxt, "nvfp4", x, each))(a, g), expected)
