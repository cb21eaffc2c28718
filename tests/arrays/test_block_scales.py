"""`quantize` and `dequantize`, beside what users write today, and their refusals."""

import numpy as np
import pytest
import torch
from support.data import assert_same_bits, refused, sample

import blas_ext as bx
from blas_ext._conformance.values import numpy_dtype

E4M3 = "float8_e4m3fn"


def in_pytorch(x, dtype, rows, cols):
    largest = 127 if dtype == torch.int8 else torch.finfo(dtype).max
    m, n = x.shape
    padded = torch.nn.functional.pad(x.float(), (0, -n % cols, 0, -m % rows))
    scales = padded.unflatten(1, (-1, cols)).unflatten(0, (-1, rows)).abs().amax((1, 3)) / largest
    spread = scales.repeat_interleave(rows, 0).repeat_interleave(cols, 1)[:m, :n]
    quotient = x.float() / spread
    values = (quotient.round() if dtype == torch.int8 else quotient).to(dtype)
    return values, scales, (values.float() * spread).to(x.dtype)


@pytest.mark.parametrize("dtype", [torch.float8_e4m3fn, torch.float8_e5m2, torch.int8], ids=str)
@pytest.mark.parametrize("block", [(128, 128), (1, 32), (1, None), (None, None)], ids=str)
@pytest.mark.parametrize("trans", "NT")
def test_pytorchs_expressions(numpy_queue, dtype, block, trans):
    weights = torch.randn(300, 333, generator=torch.Generator().manual_seed(0)).bfloat16()
    x = weights.T if trans == "T" else weights
    sides = (side or length for side, length in zip(block, x.shape, strict=True))
    expected_values, expected_scales, restored = in_pytorch(x, dtype, *sides)
    options = {"block": block, "trans": trans, "queue": numpy_queue}
    values, scales = bx.quantize(weights, dtype, **options)
    assert values.dtype == dtype and values.is_contiguous() and scales.is_contiguous()
    assert values.view(torch.uint8).equal(expected_values.view(torch.uint8))
    assert scales.equal(expected_scales)
    result = bx.dequantize(values, scales, torch.bfloat16, **options)
    assert result.equal(restored.T if trans == "T" else restored)


@pytest.mark.parametrize("block", [(None, 1), (1100, 1), (1, None), (600, 700)], ids=str)
@pytest.mark.parametrize("step", [1, 2])
@pytest.mark.parametrize("trans", "NT")
def test_long_blocks_across_the_rows(numpy_queue, block, step, trans):
    weights = torch.randn(1300, 1500, generator=torch.Generator().manual_seed(0))[:, ::step]
    x = weights.T if trans == "T" else weights
    sides = (side or length for side, length in zip(block, x.shape, strict=True))
    expected_values, expected_scales, _ = in_pytorch(x, torch.int8, *sides)
    values, scales = bx.quantize(weights, "int8", block=block, trans=trans, queue=numpy_queue)
    assert values.equal(expected_values) and scales.equal(expected_scales)


def test_special_blocks(backend):
    least = 2.0**-149
    x = [[0, -0.0], [np.nan, 1], [1, -np.inf], [least, 0], [127 * 3 * least, 0], [-381, 3]]
    x = backend.array(x, "f4")
    for rounds_up, last in (False, 3), (True, 4):
        pair = bx.quantize(x, "int8", block=(1, 2), power_of_two=rounds_up, queue=backend.queue)
        values, scales = map(backend.numpy, pair)
        np.testing.assert_array_equal(scales[:, 0], [1, np.nan, np.nan, 1, last * least, last])
        assert not values[:4].any() and values[-1].tolist() == [round(-381 / last), 1]


@pytest.mark.parametrize("block", [None, (1, None), (2, 3)], ids=str)
def test_many_tiny_matrices_transposed(backend, block):
    a, options = sample((300, 3, 5)), {"block": block, "queue": backend.queue}
    expected = bx.quantize(a.swapaxes(1, 2).copy(), "int8", block=block)
    pair = bx.quantize(backend.array(a), "int8", trans="T", **options)
    for result, right in zip(pair, expected, strict=True):
        assert_same_bits(backend.numpy(result), right)
    back = backend.numpy(bx.dequantize(*pair, "f4", trans="T", **options))
    assert_same_bits(back, bx.dequantize(*expected, "f4", block=block).swapaxes(1, 2))


def test_a_single_scale_of_zero_is_a_factor(backend):
    values, zero = backend.array([[np.nan, -2]], numpy_dtype(E4M3)), backend.array([[0]], "f4")
    result = backend.numpy(bx.dequantize(values, zero, "f4", block=None, queue=backend.queue))
    assert np.isnan(result[0, 0]) and np.signbit(result[0, 1])


def test_scales_on_the_host_serve_values_on_a_device(backend):
    values, scales = sample((5, 7), "int8"), np.array([[1.0, 2, 3], [4, 5, 6]])
    result = bx.dequantize(backend.array(values), scales, "f4", block=(3, 3), queue=backend.queue)
    spread = scales.repeat(3, 0).repeat(3, 1)[:5, :7]
    assert_same_bits(backend.numpy(result), (values * spread).astype("f4"))


def test_out_may_overlap_the_values_and_the_scales(numpy_queue):
    out = np.zeros((50, 70), "f4")
    values, scales = out.ravel().view("i1")[7000:10500].reshape(50, 70), out[:4, :5]
    values[...], scales[...] = sample((50, 70), "int8"), sample((4, 5))
    expected = bx.dequantize(values, scales, "f4", block=(16, 16))
    bx.dequantize(values, scales, "f4", block=(16, 16), out=out, queue=numpy_queue)
    assert_same_bits(out, expected)


def test_the_input_is_read_once_if_a_block_fits(backend):
    a = backend.array(np.zeros((512, 512), "f2"))
    for block, launches in ((1, 32), 1), ((64, 64), 1), ((1, None), 1), ((100, 100), 4), (None, 3):
        plan = bx.explain(bx.quantize, a, E4M3, block=block, queue=backend.queue)
        assert plan.launches == launches and (plan.scratch_bytes > 0) == (block is None)


@pytest.mark.parametrize("block", [(0, 4), (4, -1), (4,), 4, (1, 2, 3), (2.0, 2), "ab"], ids=str)
def test_a_bad_block(block):
    with refused((ValueError, TypeError), "block"):
        bx.quantize(sample((8, 8)), E4M3, block=block)


def test_bad_arguments_write_nothing():
    a, values, scales = sample((8, 9)), sample((8, 9), "int8"), sample((2, 3))
    out = np.zeros((8, 9), "f4")
    for given in "float64", "int8", "complex64":
        with refused(TypeError, "a", given):
            bx.quantize(a.astype(given), E4M3)
    for asked in "uint8", "float16", None:
        with refused(TypeError, "dtype", "float8_e5m2"):
            bx.quantize(a, asked)
    with refused(ValueError, "a", "(9,)"):
        bx.quantize(a[0], E4M3)
    with refused(TypeError, "power_of_two"):
        bx.quantize(a, E4M3, power_of_two="no")
    for wrong in scales.T, scales[:, :2], np.stack([scales] * 2), scales[:1], scales.ravel():
        with refused(ValueError, "scales", wrong.shape, "(2, 3)"):
            bx.dequantize(values, wrong, "f4", block=(4, 4), out=out)
    for given in "int32", "complex64":
        with refused(TypeError, "scales", given):
            bx.dequantize(values, scales.astype(given), "f4", block=(4, 4), out=out)
    with refused(TypeError, "values", "float32"):
        bx.dequantize(a, scales, "f4", block=(4, 4), out=out)
    with refused(TypeError, "out", "float16"):
        bx.dequantize(values, scales, "f2", block=(4, 4), out=out)
    with refused(TypeError, "dtype", "float32"):
        bx.dequantize(values, scales, "f8", block=(4, 4))
    with refused(ValueError, "out", "(9, 8)"):
        bx.dequantize(values, scales, "f4", block=(4, 4), trans="T", out=out)
    assert not out.any()


@pytest.mark.parametrize("power_of_two", [False, True])
@pytest.mark.parametrize("dtype", [E4M3, "float8_e5m2", "int8"])
@pytest.mark.parametrize("source", ["float16", "bfloat16", "float32"])
def test_finite_data_comes_back_finite(backend, source, dtype, power_of_two):
    kind = numpy_dtype(source)
    infinity = np.array(np.inf, kind).view(f"u{kind.itemsize}")
    below = np.unique(np.geomspace(1, 2 ** (22 if source == "float32" else 9), 99).astype(int))
    largest = (infinity - below).astype(infinity.dtype).view(kind)
    one_block = np.zeros((300, 300), kind)  # which takes two passes
    one_block[7, 7] = -largest[0]
    for x, block in (np.stack([largest, -largest]), (1, 1)), (one_block, None):
        options = {"block": block, "queue": backend.queue}
        pair = bx.quantize(backend.array(x), dtype, power_of_two=power_of_two, **options)
        back = backend.numpy(bx.dequantize(*pair, source, **options))
        np.testing.assert_allclose(back.astype("f8"), x.astype("f8"), rtol=1 / 8)


def test_only_a_value_that_would_overflow_is_rounded_down():
    x = np.array([[63488, 1], [31744, 1]], "f2")
    values, scales = bx.quantize(x, E4M3, block=(1, 2), power_of_two=True)
    assert (values[:, 0].tolist(), scales.tolist()) == ([240, 256], [[256], [128]])


def test_a_refusal_lists_only_the_dtypes_that_are_taken():
    import blas_ext.torch as bxt

    a, bits = torch.ones(2, 2), torch.empty(2, 2, dtype=torch.bits8)
    for call, taken in [
        (lambda: bx.quantize(a, torch.int4), "int8"),
        (lambda: bx.quantize(a, "int3"), "int8"),
        (lambda: bxt.quantize(a, torch.int4), "int8"),
        (lambda: bx.quantize(bits, "int8"), "bfloat16"),
        (lambda: bx.dequantize(a.char(), a, torch.int4, block=(1, 1)), "bfloat16"),
        (lambda: bx.dequantize(a.char(), bits, "f4", block=(1, 1)), "bfloat16"),
    ]:
        with refused(TypeError, taken) as caught:
            call()
        assert "complex64" not in str(caught.value)
