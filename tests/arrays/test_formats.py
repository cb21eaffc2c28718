"""The stored formats and given scales: their codes, their edges and their refusals."""

import dask.array as da
import numpy as np
import pytest
import torch
from support.data import assert_same_bits, refused, sample

import blas_ext as bx
from blas_ext._conformance.values import numpy_dtype

E4M3 = "float8_e4m3fn"
E2M1 = [0, 0.5, 1, 1.5, 2, 3, 4, 6]
FORMATS = {"mxfp8": {}, "mxfp4": {}, "nvfp4": {"tensor_scale": 0.01}, "int4": {}}


def weights(*shape):
    return np.random.default_rng(0).standard_normal(shape, "f4")


def halves(packed):
    return np.stack([packed & 15, packed >> 4], -1).reshape(*packed.shape[:-1], -1)


def quantized(backend, x, name, dtype="f4", **options):
    pair = bx.quantize(backend.array(x, dtype), name, queue=backend.queue, **options)
    return [backend.numpy(each) for each in pair]


def test_every_code_of_four_bits(backend):
    codes = backend.array([np.arange(0, 16, 2) + 16 * np.arange(1, 16, 2)], "u1")
    options = {"queue": backend.queue}
    floats = bx.dequantize(codes, backend.array([[128]], "u1"), "f4", format="mxfp4", **options)
    assert_same_bits(backend.numpy(floats)[0], 2 * np.float32([*E2M1, *-np.float32(E2M1)]))
    integers = bx.dequantize(codes, backend.array([[3]], "f2"), "f4", format="int4", **options)
    assert backend.numpy(integers)[0].tolist() == list(range(-24, 24, 3))


def test_ties_go_to_even_codes_and_the_rest_saturates(backend):
    ties = [0.25, 0.75, 1.25, 1.75, 2.5, 3.5, 5, 7.9]
    values, scales = quantized(backend, [ties, np.negative(ties)], "mxfp4")
    assert halves(values).tolist() == [[0, 2, 2, 4, 4, 6, 6, 7], [8, 10, 10, 12, 12, 14, 14, 15]]
    assert scales.tolist() == [[127], [127]]
    values, scales = quantized(backend, [[7.5, -7.5, 0.5, 1.5, -0.5, -2.5]], "int4")
    assert (halves(values).tolist(), scales.tolist()) == ([[15, 0, 8, 10, 8, 6]], [[1]])


def test_each_rule_for_a_power_of_two(backend):
    x = np.float32([[4, 0], [6, 0], [6.5, 0], [7, 0], [7.9, 0]])
    rules = {None: "00000", "floor": "00000", "ceil": "00111", True: "00111", "even": "00011"}
    for rule, exponents in rules.items():
        scales = quantized(backend, x, "mxfp4", power_of_two=rule)[1]
        assert "".join(str(byte - 127) for byte in scales[:, 0]) == exponents
    scales = quantized(backend, [[500], [0]], E4M3, block=(1, 1), power_of_two="floor")[1]
    assert scales.tolist() == [[1], [1]]


def test_the_least_and_the_greatest_scales(backend):
    top = np.finfo("f4").max
    values, scales = quantized(backend, [[0, -0.0], [2.0**-127, 2.0**-149], [top, -top]], "mxfp4")
    assert (scales[:, 0].tolist(), halves(values).tolist()) == (
        [0, 0, 252],
        [[0, 8], [2, 0], [7, 15]],
    )
    scales = quantized(backend, [[0, 0], [1e-9, 0], [1e9, 0]], "nvfp4", tensor_scale=1)[1]
    assert scales[:, 0].tolist() == [2**-6, 2**-6, 448]
    assert quantized(backend, [[0, 0], [2.0**-24, 0]], "int4", "f2")[1].tolist() == [[1], [1]]


@pytest.mark.parametrize("name", FORMATS)
def test_nan_and_infinity_mark_their_blocks(backend, name):
    x = [[1, np.nan], [-np.inf, -1], [1, 2]]
    values, scales = quantized(backend, x, name, **FORMATS[name])
    if name != "int4":
        assert scales.view("u1")[:2, 0].tolist() == [255, 255]
    if name != "mxfp8":
        assert values[:2, 0].tolist() == [0x88 if name == "int4" else 0] * 2
    back = bx.dequantize(values, scales, "f4", format=name, **FORMATS[name])
    assert np.isnan(back).all(1).tolist() == [True, True, False]


@pytest.mark.parametrize("source", ["float16", "bfloat16", "float32"])
def test_finite_data_comes_back_finite(backend, source):
    kind = numpy_dtype(source)
    infinity = np.array(np.inf, kind).view(f"u{kind.itemsize}")
    below = np.unique(np.geomspace(1, 2 ** (22 if source == "float32" else 9), 99).astype(int))
    largest = (infinity - below).astype(infinity.dtype).view(kind)
    x = np.stack([largest, -largest], 1)
    top = float(largest[0])
    for name, rule, options in [
        *((name, rule, {}) for name in ("mxfp4", "mxfp8") for rule in ("floor", "ceil", "even")),
        *(("nvfp4", None, {"tensor_scale": top / each}) for each in (2688, 2600, 100)),
        ("int4", None, {}),
    ]:
        pair = quantized(backend, x, name, kind, power_of_two=rule, **options)
        back = bx.dequantize(*pair, source, format=name, **options)
        np.testing.assert_allclose(back.astype("f8"), x.astype("f8"), rtol=1 / 3, err_msg=name)
    for dtype in "int8", E4M3, "float8_e5m2":
        given = backend.array(2.0 ** np.ceil(np.log2(top) - 6), "f4")
        back = bx.dequantize(*quantized(backend, x, dtype, kind, scales=given), source, block=None)
        np.testing.assert_allclose(back.astype("f8"), x.astype("f8"), rtol=1 / 4)


@pytest.mark.parametrize("name", FORMATS)
@pytest.mark.parametrize("trans", "NT")
def test_many_blocks_in_each_direction(backend, name, trans):
    a, options = weights(2, 1100, 1222), FORMATS[name]
    turned = a.swapaxes(1, 2).copy() if trans == "T" else a
    expected = bx.quantize(turned, name, **options)
    pair = bx.quantize(backend.array(a), name, trans=trans, queue=backend.queue, **options)
    for result, right in zip(pair, expected, strict=True):
        assert_same_bits(backend.numpy(result), right)
    back = bx.dequantize(*pair, "f4", format=name, trans=trans, queue=backend.queue, **options)
    plain = bx.dequantize(*expected, "f4", format=name, **options)
    assert_same_bits(backend.numpy(back), plain.swapaxes(1, 2) if trans == "T" else plain)
    assert np.abs(plain - turned).max() < 1.3


@pytest.mark.parametrize("name", FORMATS)
def test_a_transpose_is_one_launch_without_scratch(backend, name):
    a, options = backend.array(weights(4, 256, 384)), {"trans": "T", **FORMATS[name]}
    pair = bx.quantize(a, name, queue=backend.queue, **options)
    for plan in (
        bx.explain(bx.quantize, a, name, queue=backend.queue, **options),
        bx.explain(bx.dequantize, *pair, "f2", format=name, queue=backend.queue, **options),
    ):
        assert (plan.kernel, plan.launches, plan.scratch_bytes) == ("tile", 1, 0)


def test_a_tensor_scale_for_each_matrix(backend):
    a = weights(2, 3, 8, 32) * np.float32([1, 10, 100]).reshape(3, 1, 1)
    g = bx.norm(a, "max") / 2688
    for given in g, backend.array(g), g[..., None, None], g.tolist():
        values, scales = quantized(backend, a, "nvfp4", tensor_scale=given)
        back = bx.dequantize(values, scales, "f4", format="nvfp4", tensor_scale=g)
        for at in np.ndindex(2, 3):
            pair = bx.quantize(a[at], "nvfp4", tensor_scale=g[at])
            assert_same_bits(values[at], pair[0])
            assert_same_bits(
                back[at], bx.dequantize(*pair, "f4", format="nvfp4", tensor_scale=g[at])
            )


@pytest.mark.parametrize("name", FORMATS)
def test_given_scales_are_returned_as_given(name):
    a = weights(5, 200)
    values, scales = bx.quantize(a, name, **FORMATS[name])
    again, same = bx.quantize(a, name, scales=scales, **FORMATS[name])
    assert same is scales
    assert_same_bits(again, values)


@pytest.mark.parametrize("shape", [(17, 3855), (23, 2849), (300, 5000), (2, 70_001)], ids=str)
def test_a_given_scale_block_of_any_size(numpy_queue, shape):
    a = sample((shape[0], shape[1] + 3), "float16")[:, 3:]
    values, _ = bx.quantize(a, "int8", scales=0.5, queue=numpy_queue)
    assert_same_bits(values, (2 * a).astype("i1"))
    assert_same_bits(bx.dequantize(values, 0.5, "f2", block=None, queue=numpy_queue), a)


def test_scales_may_add_or_leave_out_axes_of_one():
    a, rows = sample((3, 3)), np.float32([1, 2, 4])
    for scales in rows, rows[:, None], rows[None, :, None], rows.tolist():
        values, _ = bx.quantize(a, "int8", block=(1, None), scales=scales)
        assert_same_bits(values, np.rint(a / rows[:, None]).astype("i1"))
        assert_same_bits(
            bx.dequantize(values, scales, "f4", block=(1, None)), values * rows[:, None]
        )
    for scale in 2.0, np.float32(2), np.array(2.0), np.float16([[[2]]]):
        assert_same_bits(bx.quantize(a, "int8", scales=scale)[0], np.rint(a / 2).astype("i1"))
    with refused(ValueError, "scales", "(1, 3)", "(3, 1)"):
        bx.quantize(a, "int8", block=(1, None), scales=rows[None])


def test_pytorchs_own_dtypes_are_taken():
    a = torch.from_numpy(weights(6, 64))
    values, scales = bx.quantize(a, "mxfp4")
    typed = values.view(torch.float4_e2m1fn_x2), scales.view(torch.float8_e8m0fnu)
    expected = bx.dequantize(values, scales, "f4", format="mxfp4")
    assert bx.dequantize(*typed, "f4", format="mxfp4").equal(expected)


@pytest.mark.parametrize("name", FORMATS)
def test_dpnp_gets_bytes_for_float8(queue, name):
    dpnp = pytest.importorskip("dpnp")
    a, options = weights(6, 64), dict(FORMATS[name])
    expected = bx.quantize(a, name, **options)
    back = bx.dequantize(*expected, "f4", format=name, **options)
    if options:
        options["tensor_scale"] = dpnp.asarray(0.01, "f4", sycl_queue=queue)
    pair = bx.quantize(dpnp.asarray(a, sycl_queue=queue), name, **options)
    for result, right in zip(pair, expected, strict=True):
        assert_same_bits(result.asnumpy(), right.view("u1") if right.itemsize == 1 else right)
    assert_same_bits(bx.dequantize(*pair, "f4", format=name, **options).asnumpy(), back)


@pytest.mark.parametrize("name", FORMATS)
@pytest.mark.parametrize("trans", "NT")
def test_dask_arrays(name, trans):
    a = weights(3, 150, 302)
    lazy, options = da.from_array(a, (2, 45, 77)), {"trans": trans}
    eager = dict(options)
    if name == "nvfp4":
        options["tensor_scale"] = bx.norm(lazy, "max") / 2688
        eager["tensor_scale"] = options["tensor_scale"].compute()
    pair, expected = bx.quantize(lazy, name, **options), bx.quantize(a, name, **eager)
    back = bx.dequantize(*expected, "f2", format=name, **eager)
    results = [
        *zip(pair, expected, strict=True),
        (bx.quantize(lazy, name, scales=expected[1], **eager)[0], expected[0]),
        (bx.dequantize(pair[0].rechunk(23), pair[1], "f2", format=name, **options), back),
    ]
    for result, right in results:
        assert (result.shape, result.dtype) == (right.shape, right.dtype)
        assert_same_bits(result.compute(), right)


def test_dask_takes_words_and_short_scales():
    a = weights(20, 96)
    values, scales = bx.quantize(a, "int4", block=(1, 12))
    options = {"format": "int4", "block": (1, 12)}
    lazy = bx.dequantize(da.from_array(values.view("i4"), 5), scales, "f4", **options)
    assert_same_bits(lazy.compute(), bx.dequantize(values, scales, "f4", **options))
    lazy = bx.quantize(da.from_array(a, 7), "int8", scales=0.5)[0]
    assert_same_bits(lazy.compute(), np.rint(2 * a).astype("i1"))


@pytest.mark.parametrize("wrap", [np.asarray, da.from_array], ids=["numpy", "dask"])
def test_quantize_refuses(wrap):
    a = wrap(weights(4, 6, 33))
    even = a[..., :32]
    for name in "mxfp4", "nvfp4", "int4":
        with refused(ValueError, "33", name, "even"):
            bx.quantize(a, name, **FORMATS[name])
    for name, block in ("mxfp4", (1, 16)), ("mxfp8", (32, 1)), ("int4", (1, 3)), ("int4", (2, 4)):
        with refused(ValueError, "block", block, name):
            bx.quantize(even, name, block=block)
    with refused(ValueError, "tensor_scale", "2688"):
        bx.quantize(even, "nvfp4")
    for g in 0, -1.0, np.nan, np.inf, 1e-60, np.float32([1, 1, 0, 1]):
        with refused(ValueError, "tensor_scale", "positive", "2688"):
            bx.quantize(even, "nvfp4", tensor_scale=g)
    with refused(ValueError, "tensor_scale", "(3,)", "(4,)"):
        bx.quantize(even, "nvfp4", tensor_scale=np.ones(3))
    for g in "1", 1j:
        with refused(TypeError, "tensor_scale"):
            bx.quantize(even, "nvfp4", tensor_scale=g)
    for name in "mxfp4", "int8":
        with refused(ValueError, "tensor_scale", name):
            bx.quantize(even, name, tensor_scale=1)
    for name, rule in ("mxfp4", False), ("int4", True), ("mxfp8", "up"):
        with refused(ValueError, "power_of_two"):
            bx.quantize(even, name, power_of_two=rule)
    with refused(ValueError, "power_of_two", "given"):
        bx.quantize(even, "int8", power_of_two=True, scales=np.ones(4))
    with refused(TypeError, "scales", "float32", "uint8"):
        bx.quantize(even, "mxfp4", scales=np.ones((4, 6, 1), "f4"))
    for number in 1.0, [[1.0]]:
        with refused(TypeError, "scales", "uint8"):
            bx.quantize(even[0, :1], "mxfp8", scales=number)
    with refused(ValueError, "scales", "(4, 6, 1)"):
        bx.quantize(even, "mxfp4", scales=np.ones((4, 6, 2), "u1"))
    with refused(TypeError, "mxfp6", "nvfp4"):
        bx.quantize(even, "mxfp6")


def test_dequantize_refuses_and_writes_nothing():
    values, scales = bx.quantize(weights(6, 64), "mxfp4")
    out = np.zeros((6, 64), "f4")
    for error, words, changed in [
        (TypeError, ["block", "format"], {"format": None}),
        (ValueError, ["format", "mxfp6"], {"format": "mxfp6"}),
        (ValueError, ["block", "(1, 32)"], {"block": (1, 64)}),
        (TypeError, ["values", "int32"], {"values": values.view("i4")}),
        (TypeError, ["scales", "float16"], {"scales": scales.astype("f2")}),
        (TypeError, ["scales", "uint8"], {"format": "int4"}),
        (ValueError, ["scales", "(6, 4)"], {"format": "nvfp4", "tensor_scale": 1}),
        (ValueError, ["tensor_scale"], {"format": "nvfp4"}),
        (ValueError, ["tensor_scale"], {"format": "nvfp4", "tensor_scale": -2}),
        (ValueError, ["out", "(64, 6)"], {"trans": "T"}),
    ]:
        arguments = {"values": values, "scales": scales, "format": "mxfp4", "out": out} | changed
        with refused(error, *words):
            bx.dequantize(dtype="f4", **arguments)
    assert not out.any()
