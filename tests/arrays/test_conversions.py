"""Conversions, value by value, on every back end. The conformance cases cover the layouts."""

import functools
import math
from fractions import Fraction

import numpy as np
import pytest
from support.data import assert_same_bits, refused, sample

import blas_ext as bx
from blas_ext._conformance.checking import compare
from blas_ext._conformance.formats import FORMATS, narrow, widen
from blas_ext._conformance.oracle import Expected
from blas_ext._conformance.values import FLOAT8, LONGS, RESULTS, bits, numpy_dtype

NARROW_FLOATS = ("float16", "bfloat16", *FLOAT8)
NARROW = (*NARROW_FLOATS, "uint8", "int8", "uint16", "int16")
REAL_RESULTS = [name for name in RESULTS if "complex" not in name]


def every_value(name):
    size = numpy_dtype(name).itemsize
    return np.arange(256**size).astype(f"u{size}").view(numpy_dtype(name))


@functools.cache
def boundaries(result, source):
    """Each value of the result, each tie between two, and the source's neighbours of both."""
    if result == "int32":
        near = np.arange(-300.0, 300)
        values = np.unique([near + centre for centre in (-(2**31), 0, 2**23, 2**24, 2**31)])
    else:
        values = np.unique(widen(every_value(result)))
    values = values[np.isfinite(values)]
    values = np.r_[2 * values[0] - values[1], values, 2 * values[-1] - values[-2]]
    with np.errstate(over="ignore"):
        points = np.r_[values, (values[1:] + values[:-1]) / 2, np.inf, -np.inf, -0.0].astype(source)
        below, above = np.nextafter(points, -math.inf), np.nextafter(points, math.inf)
    return np.r_[below, points, above, np.array([np.nan, -np.nan], source)]


def converted(backend, values, result, **options):
    return backend.numpy(bx.transpose(backend.array(values), dtype=result, **options))


def assert_converts(backend, values, result):
    wanted = values if values.dtype.name == result else narrow(widen(values), numpy_dtype(result))
    expected = Expected(wanted, np.full(wanted.shape, wanted is not values))
    compare(f"{values.dtype} as {result}", converted(backend, values, result), expected)


@pytest.mark.parametrize("name", NARROW_FLOATS)
def test_the_oracle_widens_as_the_libraries_do(name):
    with np.errstate(invalid="ignore"):
        wanted = every_value(name).astype("float64")
    compare(name, widen(every_value(name)), Expected(wanted, np.isnan(wanted)))


@pytest.mark.parametrize("name", NARROW)
def test_the_oracle_picks_the_nearest_value_and_the_even_one_of_two(name):
    table = every_value(name)
    finite = np.isfinite(widen(table))
    numbers, first = np.unique(widen(table)[finite], return_index=True)
    is_odd = bits(table)[finite][first] % 2
    values = boundaries(name, "float64")
    values = values[(values > numbers[0]) & (values < numbers[-1])]
    values = np.random.default_rng(0).choice(values, 2000)
    for value, got in zip(values, widen(narrow(values, table.dtype)), strict=True):
        above = np.searchsorted(numbers, value)
        ranked = [
            (abs(Fraction(numbers[i]) - Fraction(value)), is_odd[i], i) for i in (above - 1, above)
        ]
        assert got == numbers[min(ranked)[2]]
    if name in FORMATS:
        beyond = widen(narrow(np.array([1e300, -np.inf]), table.dtype)).tolist()
        limit = numbers[-1] if name in FLOAT8 else math.inf
        assert beyond == [limit, -limit]


@pytest.mark.parametrize("source", [*NARROW, "bool"])
def test_every_narrow_source_value(backend, source):
    for result in REAL_RESULTS:
        assert_converts(backend, every_value(source), result)


@pytest.mark.parametrize("source", ["float32", "float64"])
@pytest.mark.parametrize("result", [*NARROW, "int32"])
def test_every_rounding_boundary(backend, source, result):
    assert_converts(backend, boundaries(result, source), result)


def float32_bits(*patterns):
    return np.array(patterns, "u4").view("f4")


@pytest.mark.parametrize(
    ("values", "result", "answer"),
    [
        (np.array([1 + 2**-11 + 2**-30]), "float16", [1 + 2**-10]),
        (np.array([1 + 2**-8 + 2**-30]), "bfloat16", [1 + 2**-7]),
        (np.array([2**24 + 2**16 + 1], "i4"), "bfloat16", [2**24 + 2**17]),
        (float32_bits(0x7F800002, 0x7FFFFFFF), "bfloat16", [math.nan, math.nan]),
        (float32_bits(0x33000000, 0x33000001), "float16", [0, 2**-24]),
        (np.array([1.0625 + 2**-20, 465, math.inf], "f4"), "float8_e4m3fn", [1.125, 448, 448]),
        (np.array([-math.inf, math.nan], "f4"), "float8_e5m2", [-57344, math.nan]),
        (np.array([65520, 65519], "f4"), "float16", [math.inf, 65504]),
        (np.array([2**31, -(2**32)], "f4"), "int32", [2**31 - 1, -(2**31)]),
        (np.array([-3, 300, math.nan, 3.5, 2.5], "f4"), "uint8", [0, 255, 0, 4, 2]),
    ],
)
def test_values_that_casts_often_get_wrong(backend, values, result, answer):
    np.testing.assert_array_equal(widen(converted(backend, values, result)), answer)


def long_integers(name):
    """Each power of two, and the ties of each floating-point type beside it, with neighbours."""
    centres = [
        2**p + (odd << p >> digits)
        for p in range(65)
        for digits in (8, 11, 24, 53)
        for odd in (0, 1, 3)
    ]
    values = {sign * centre + step for centre in centres for sign in (1, -1) for step in (-1, 0, 1)}
    return sorted(value for value in values if np.iinfo(name).min <= value <= np.iinfo(name).max)


def saturated(numbers, name):
    return [min(max(number, np.iinfo(name).min), np.iinfo(name).max) for number in numbers]


@pytest.mark.parametrize("source", LONGS)
def test_a_long_integer_is_rounded_once(backend, source):
    numbers = long_integers(source)
    values = np.array(numbers, source)
    for result, digits in ("bfloat16", 8), ("float32", 24), ("complex64", 24), ("float64", 53):
        units = [2 ** max(abs(number).bit_length() - digits, 0) for number in numbers]
        answer = [round(Fraction(n, unit)) * unit for n, unit in zip(numbers, units, strict=True)]
        assert converted(backend, values, result).astype("c16").tolist() == answer
    for result in *LONGS, "int32", "uint32", "int8":
        assert converted(backend, values, result).tolist() == saturated(numbers, result)
    halved = converted(backend, values, "f4", alpha=0.5)
    assert_same_bits(halved, (0.5 * values.astype("f8")).astype("f4"))


@pytest.mark.parametrize("result", LONGS)
def test_a_long_result_is_the_nearest_or_saturates(backend, result):
    near = np.array([float(number) for number in long_integers("int64")] + [2.0**64, 1e300, -1e300])
    values = np.r_[near, near + 0.5, np.nextafter(near, 0), np.nextafter(near + 0.5, np.inf)]
    answer = saturated([*map(round, values.tolist()), 2**64, -(2**64), 0], result)
    assert converted(backend, np.r_[values, np.inf, -np.inf, np.nan], result).tolist() == answer


def test_a_list_keeps_its_long_integers():
    assert bx.omatcopy([[2**63 - 1, -3]], dtype="u8").tolist() == [[2**63 - 1, 0]]
    assert bx.concatenate([[2**62 + 1], [2.5]], dtype="i8").tolist() == [2**62 + 1, 2]


def test_an_unread_operand_still_sets_the_compute_type(backend):
    a, b = sample((9, 50)) / 7, sample((9, 50), "int32")
    result = bx.omatadd(backend.array(a), backend.array(b), alpha=0.1, beta=0, dtype="f4")
    assert_same_bits(backend.numpy(result), (0.1 * a.astype("f8")).astype("f4"))
    assert not np.array_equal(backend.numpy(result), 0.1 * a)


@pytest.mark.parametrize(
    ("source", "result"), [("f4", "f2"), ("f2", "f4"), ("u1", "f8"), ("f4", "i4"), ("c8", "c16")]
)
@pytest.mark.parametrize(("shape", "trans"), [((60, 60), "N"), ((60, 60), "T"), ((50, 72), "T")])
def test_overlap_between_dtypes_reads_first(numpy_queue, source, result, shape, trans):
    values = sample(shape, source)
    expected = (2 * (values.T if trans == "T" else values)).astype(result)
    memory = np.zeros(values.size, "c16")
    a, out = np.ndarray(shape, source, memory), np.ndarray(expected.shape, result, memory)
    a[...] = values
    bx.omatcopy(a, trans=trans, alpha=2, out=out, dtype=result, queue=numpy_queue)
    assert_same_bits(out, expected)


def test_pieces_of_another_dtype_inside_the_output():
    out = sample(8)
    halves = out[:4].view("f2")[::2]
    expected = np.concatenate([halves, out[:4]]).astype("f4")
    assert_same_bits(bx.concatenate([halves, out[:4]], out=out, dtype="f4"), expected)


def test_ways_to_name_a_dtype():
    import ml_dtypes
    import torch

    a = sample((2, 3))
    for dtype in "bfloat16", ml_dtypes.bfloat16, np.dtype(ml_dtypes.bfloat16), torch.bfloat16:
        assert_same_bits(bx.omatcopy(a, dtype=dtype), a.astype(ml_dtypes.bfloat16))
    for dtype in "f8", "float64", float, np.float64, torch.float64:
        assert_same_bits(bx.omatcopy(a, dtype=dtype), a.astype("f8"))
    assert bx.omatcopy(a, dtype=">i2").tobytes() == a.astype(">i2").tobytes()
    for dtype in "float8_e4m3fn", torch.float8_e5m2, "u2":
        tensor = bx.transpose(torch.eye(3, 2), dtype=dtype)
        assert tensor.element_size() < 4 and torch.equal(tensor.float(), torch.eye(2, 3))
    with refused(TypeError, "byte-swapped"):
        bx.transpose(torch.eye(2), dtype=">f4")


A = sample((3, 5))
REFUSALS = {
    "complex to real": (lambda out: bx.omatcopy(A + 1j, out=out, dtype="f4"), "a", "complex64"),
    "unread complex": (lambda out: bx.omatadd(A, A + 1j, beta=0, out=out, dtype="f4"), "b"),
    "a complex list": (lambda out: bx.omatadd(A, [1j], out=out, dtype="f4"), "b"),
    "a complex scalar": (lambda out: bx.omatcopy(A, alpha=1j, out=out, dtype="f4"), "alpha"),
    "from dates": (lambda out: bx.omatcopy(np.zeros((3, 5), "M8[s]"), out=out, dtype="f4"), "a"),
    "a sum with uint64": (lambda out: bx.omatadd(A, A.astype("u8"), dtype="i8"), "b", "digits"),
    "int64 and a number": (lambda out: bx.omatadd(A.astype("i8"), 1, dtype="i8"), "a", "digits"),
    "a list that lost digits": (lambda out: bx.omatcopy([[2**53 + 1, 0.5]], dtype="i8"), "a"),
    "to bool": (lambda out: bx.omatcopy(A, dtype=bool), "a", "bool"),
    "to objects": (lambda out: bx.omatcopy(A, dtype=object), "dtype"),
    "scaled int64": (lambda out: bx.omatcopy(A.astype("i8"), alpha=2, dtype="i8"), "alpha"),
    "no dtype": (lambda out: bx.omatcopy(A, out=out, dtype="fast"), "dtype", "fast"),
    "dtype of out": (lambda out: bx.omatcopy(A, out=out, dtype="f8"), "out", "float64"),
    "order of out": (lambda out: bx.omatcopy(A, out=out, dtype=">f4"), "out", "byte-swapped"),
    "a piece": (lambda out: bx.concatenate([A[:2], A[2:] * 1j], out=out, dtype="f4"), "arrays"),
    "mixed": (lambda out: bx.omatadd(A, A.astype("f2"), out=out), "b", "dtype="),
    "integers": (lambda out: bx.omatcopy(A.astype("u1"), alpha=2), "alpha", "dtype="),
}


@pytest.mark.parametrize("name", REFUSALS)
def test_refused(name):
    call, *words = REFUSALS[name]
    out = sample((3, 5), seed=1)
    with refused(TypeError, *words):
        call(out)
    assert_same_bits(out, sample((3, 5), seed=1))


@pytest.mark.parametrize(
    ("value", "answer"),
    [
        (1 + 2**-8 + 2**-30, 1 + 2**-7),
        (1 + 3 * 2**-8 - 2**-30, 1 + 2**-7),
        (2**60 + 2**52 + 1, 2**60 + 2**53),
        (-1e300, -math.inf),
        (-1e-300, -0.0),
    ],
)
def test_a_list_is_rounded_once(value, answer):
    expected = np.array([[answer]], "f8").astype(numpy_dtype("bfloat16"))
    assert_same_bits(bx.omatcopy([[value]], out=np.zeros_like(expected)), expected)
    assert_same_bits(bx.omatcopy([[value]], dtype="bfloat16"), expected)


def test_a_list_beside_integers_keeps_its_fractions():
    result = bx.omatadd(np.ones((1, 2), "u1"), [0.25, -3], dtype="f4")
    assert result.tolist() == [[1.25, -2]]
