"""Inputs that have broken other libraries: each one literally, and then its kind."""

import math
from itertools import product

import numpy as np
import pytest
from support.data import assert_same_bits, refused, sample

import blas_ext as bx
from blas_ext import _settings, column_major, row_major
from blas_ext._conformance import Case, Scalar
from blas_ext._conformance.suites.draw import KERNEL_DTYPES, strided, turned
from blas_ext._conformance.suites.onemkl import LAYOUTS, onemkl_arguments
from blas_ext._conformance.values import FLOATS, numpy_dtype

COMPLEX = ("complex64", "complex128")
# One for each kernel that a transposing call can reach, with whole tiles and ragged ones.
SHAPES = [(2, 2), (3, 200), (200, 3), (64, 64), (70, 131), (50, 4, 4)]
SMALL_AND_LARGE = [
    {},
    {"streaming_bytes": 0, "thread_bytes": 1, "in_place_bytes": 1},
]


def on_both_sides_of_each_threshold(routine, dtypes, **arguments):
    return [
        Case(routine, dtype, arguments, settings=settings)
        for dtype, settings in product(dtypes, SMALL_AND_LARGE)
    ]


def onemkl_cases(name, dtypes, **given):
    return [
        case
        for layout in LAYOUTS
        for case in on_both_sides_of_each_threshold(
            f"{layout}.{name}", dtypes, **onemkl_arguments(layout, name, given)
        )
    ]


def in_place_cases(trans, shapes, **leading):
    return [
        case
        for m, n in shapes
        for case in onemkl_cases(
            "imatcopy", KERNEL_DTYPES, trans=trans, m=m, n=n, alpha=1, **leading
        )
    ]


def copy_cases(dtypes, trans, place_out=strided, shapes=SHAPES):
    return [
        case
        for shape in shapes
        for case in on_both_sides_of_each_threshold(
            "omatcopy",
            dtypes,
            a=strided("a", shape),
            trans=trans,
            out=place_out("out", turned(shape, trans)),
        )
    ]


def test_non_square_in_place(backend):
    ab = backend.array(range(6), "float32")
    row_major.imatcopy(backend.queue, "T", 2, 3, 1, ab, 3, 2).wait()
    assert backend.numpy(ab).tolist() == [0, 3, 1, 4, 2, 5]
    backend.check_all(in_place_cases("T", [(2, 3), (67, 31), (48, 80)]))


def test_scratch_sized_wrongly(backend):
    ab = backend.array(range(20), "float32")
    row_major.imatcopy(backend.queue, "N", 4, 2, 1, ab, 2, 2).wait()
    assert backend.numpy(ab).tolist() == list(range(20))
    backend.check_all(in_place_cases("N", [(4, 2), (2, 90), (90, 2)]))


def test_padding_in_place(backend):
    ab = backend.array(range(10), "float32")
    row_major.imatcopy(backend.queue, "N", 3, 2, 1, ab, 4, 2).wait()
    assert backend.numpy(ab).tolist() == [0, 1, 4, 5, 8, 9, 6, 7, 8, 9]
    for trans, (lda, ldb) in product("NT", [(40, 53), (53, 40)]):
        backend.check_all(in_place_cases(trans, [(40, 40), (3, 37)], lda=lda, ldb=ldb))


def test_empty_refused(backend):
    a, b = backend.array([1], "float32"), backend.array([2], "float32")
    column_major.omatcopy(backend.queue, "N", 0, 3, 1, a, 1, b, 1).wait()
    assert backend.numpy(b).tolist() == [2]
    flags = {"trans": "T", "transa": "T", "transb": "N", "alpha": 2, "beta": 3}
    for name, (m, n) in product(["omatcopy", "imatcopy", "omatadd"], [(0, 3), (3, 0), (0, 0)]):
        backend.check_all(onemkl_cases(name, FLOATS, m=m, n=n, **flags))


def test_bound_on_the_wrong_extent(backend):
    a, b = sample(200), backend.array(np.zeros(200), "float32")
    column_major.omatcopy(backend.queue, "T", 20, 10, 1, backend.array(a), 20, b, 10).wait()
    expected = a.reshape((20, 10), order="F").T
    assert_same_bits(backend.numpy(b).reshape((10, 20), order="F"), expected)
    for name, trans, (m, n) in product(["omatcopy", "omatadd"], "NT", [(20, 10), (10, 20)]):
        flags = {"trans": trans, "transa": trans, "transb": "T", "alpha": 1, "beta": 1}
        backend.check_all(onemkl_cases(name, ["float32"], m=m, n=n, **flags))


def test_wrong_argument_blamed(backend):
    ab = backend.array(range(6), "float32")
    with refused(ValueError, "ldb", 2, 3):
        column_major.imatcopy(backend.queue, "T", 2, 3, 1, ab, 2, 2)
    with refused(ValueError, "lda", 2, 3):
        row_major.imatcopy(backend.queue, "T", 2, 3, 1, ab, 2, 2)
    assert backend.numpy(ab).tolist() == list(range(6))


@pytest.mark.parametrize("dtype", COMPLEX)
def test_conjugation_lost(backend, dtype):
    a, b = backend.array([1 + 1j, 2 + 2j, 3 + 3j, 4 + 4j], dtype), backend.array([0] * 4, dtype)
    row_major.omatcopy(backend.queue, "C", 2, 2, 1, a, 2, b, 2).wait()
    assert backend.numpy(b).tolist() == [1 - 1j, 3 - 3j, 2 - 2j, 4 - 4j]
    for trans in "CR":
        backend.check_all(copy_cases([dtype], trans))
        for m, n in (64, 64), (64, 33):
            backend.check_all(onemkl_cases("imatcopy", [dtype], trans=trans, m=m, n=n, alpha=1))


def test_scalars_truncated(backend):
    for dtype in map(numpy_dtype, FLOATS):
        ones, c = backend.array(np.ones(8), dtype), backend.array(np.zeros(8), dtype)
        column_major.omatadd_batch(
            backend.queue, "N", "N", 2, 2, 2.5, ones, 2, 4, 3.5, ones, 2, 4, c, 2, 4, 2
        ).wait()
        assert backend.numpy(c).tolist() == [6] * 8
    for name, kind in product(["omatadd", "omatcopy", "imatcopy"], [float, Scalar]):
        given = {"trans": "T", "transa": "N", "transb": "T", "alpha": kind(2.5), "beta": kind(3.5)}
        backend.check_all(onemkl_cases(f"{name}_batch", FLOATS, m=2, n=2, batch_size=2, **given))


@pytest.mark.parametrize(("dtype", "side"), [("float64", 91), *product(FLOATS, [7, 130])])
def test_aliased_transpose(backend, dtype, side):
    real, imag = np.random.default_rng(0).standard_normal((2, side, side))
    values = (real + 1j * imag if dtype in COMPLEX else real).astype(numpy_dtype(dtype))
    for settings in SMALL_AND_LARGE:
        a, hermitian = backend.array(values), backend.array(values)
        with _settings.override(**settings):
            bx.omatadd(a, a, transb="T", out=a)
            bx.omatadd(hermitian, hermitian, transb="C", alpha=0.3, beta=0.3, out=hermitian)
        assert_same_bits(backend.numpy(a), values + values.T)
        np.testing.assert_array_equal(backend.numpy(hermitian), backend.numpy(hermitian).conj().T)


@pytest.mark.parametrize("dtype", FLOATS)
def test_zero_times_nan(backend, dtype):
    for shape, trans, settings in product(SHAPES, "NT", SMALL_AND_LARGE):
        values = sample(shape, dtype)
        a = backend.array(values)
        nans = backend.array(np.full(turned(shape, trans), math.nan), values.dtype)
        for zero in 0, -0.0, backend.array([0], values.dtype):
            with _settings.override(**settings):
                doubled = bx.omatadd(a, nans, transb=trans, alpha=2, beta=zero)
                moved = bx.omatadd(nans, a, transa=trans, alpha=zero)
                nothing = bx.omatcopy(nans, trans=trans, alpha=zero)
            assert_same_bits(backend.numpy(doubled), values + values)
            assert_same_bits(backend.numpy(moved), values)
            assert_same_bits(backend.numpy(nothing), np.zeros_like(values))


@pytest.mark.parametrize("dtype", COMPLEX)
def test_infinity_times_one(backend, dtype):
    for shape, trans, settings in product(SHAPES, "NTCR", SMALL_AND_LARGE):
        a = backend.array(np.full(shape, complex(math.inf, 1)), dtype)
        for alpha, factor in (1, 1), (1 + 0j, 1), (backend.array([1], dtype), 1), (2 + 0j, 2):
            with _settings.override(**settings):
                result = backend.numpy(bx.omatcopy(a, trans=trans, alpha=alpha))
            assert (result == complex(math.inf, -factor if trans in "CR" else factor)).all()


def test_output_order_assumed(backend):
    def fortran(buffer, shape):
        return strided(buffer, shape, range(len(shape))[::-1])

    a, out = sample((3, 5)), backend.array(np.zeros((3, 5), "float32", order="F"))
    assert_same_bits(backend.numpy(bx.omatcopy(backend.array(a), out=out)), a)
    for trans in "NT":
        backend.check_all(copy_cases(KERNEL_DTYPES, trans, fortran))


@pytest.mark.parametrize("dtype", KERNEL_DTYPES)
def test_misaligned_vectors(backend, dtype):
    def shifted(buffer, shape):
        return strided(buffer, shape, offset=23)

    cube = (50, 50, 50)
    backend.check_all(copy_cases([dtype], "N", shifted) + copy_cases([dtype], "T", shifted))
    for axes in (2, 0, 1), (1, 0, 2), (2, 1, 0):
        operands = {"a": strided("a", cube), "axes": axes, "out": shifted("out", cube)}
        backend.check_all(on_both_sides_of_each_threshold("transpose", [dtype], **operands))


@pytest.mark.parametrize("shape", [(1_048_561, 4), (2_097_121, 2), (2, 2_097_121), (70_001, 2, 3)])
def test_grid_limit(backend, shape):
    a = np.arange(math.prod(shape), dtype="float32").reshape(shape)
    result = bx.omatcopy(backend.array(a), trans="T")
    assert np.array_equal(backend.numpy(result), a.swapaxes(-2, -1))


def test_double_in_a_float_kernel(backend):
    """Multiplying by the unrounded scalar gives other bits. test_device_code.py has the rest."""
    for shape in SHAPES:
        a = np.random.default_rng(0).standard_normal(shape).astype("float32")
        result = backend.numpy(bx.omatcopy(backend.array(a), trans="T", alpha=0.1))
        assert_same_bits(result, np.float32(0.1) * a.swapaxes(-2, -1))
    assert not np.array_equal(np.float32(0.1) * a, (0.1 * a.astype("float64")).astype("float32"))
