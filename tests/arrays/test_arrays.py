"""The array level's signatures, defaults and return values."""

import inspect
from fractions import Fraction

import numpy as np
import pytest
from support.data import assert_same_bits, sample

import blas_ext as bx
from blas_ext._conformance.suites.draw import strided

SIGNATURES = {
    "omatcopy": "a, *, trans='N', alpha=1, out=None, order='C'",
    "omatcopy2": "a, *, trans='N', alpha=1, stridea=1, strideb=1, out=None, order='C'",
    "omatadd": "a, b, *, transa='N', transb='N', alpha=1, beta=1, out=None, order='C'",
    "imatcopy": "a, *, trans='N', alpha=1",
    "transpose": "a, axes=None, *, alpha=1, out=None, order='C'",
    "concatenate": "arrays, axis=0, *, out=None, order='C'",
    "norm": "a, ord='fro', *, b=None, transa='N', transb='N', alpha=1, beta=1",
}


@pytest.mark.parametrize("name", SIGNATURES)
def test_signature(name):
    parameters = inspect.signature(getattr(bx, name)).parameters.values()
    bare = [parameter.replace(annotation=parameter.empty) for parameter in parameters]
    dtype = "" if name in ("imatcopy", "norm") else ", dtype=None"
    assert str(inspect.Signature(bare)) == f"({SIGNATURES[name]}, queue=None{dtype})"


@pytest.mark.parametrize(
    "call",
    [bx.omatcopy, bx.omatcopy2, bx.transpose, lambda a: bx.concatenate([a])],
    ids=["omatcopy", "omatcopy2", "transpose", "concatenate"],
)
@pytest.mark.parametrize("order", "CF")
def test_a_result_is_new_data_in_c_order_even_where_a_view_would_do(call, order):
    a = np.array(sample((4, 6)), order=order)
    result = call(a)
    assert type(result) is np.ndarray
    assert result.flags.c_contiguous
    assert result.flags.writeable
    assert not np.shares_memory(result, a)


@pytest.mark.parametrize(
    ("member", "letter"), [("nontrans", "n"), ("trans", "t"), ("conjtrans", "c"), ("conj", "r")]
)
def test_flags_are_members_or_letters_in_either_case(member, letter):
    a = sample((3, 5), "complex64")
    expected = {"n": a, "t": a.T, "c": a.conj().T, "r": a.conj()}[letter]
    for flag in getattr(bx.Transpose, member), letter, letter.upper():
        assert_same_bits(bx.omatcopy(a, trans=flag), expected)
        assert_same_bits(bx.omatadd(a, a, transa=flag, transb=flag), 2 * expected)
        b = np.zeros(expected.size, a.dtype)
        bx.row_major.omatcopy(None, flag, 3, 5, 1, a, 5, b, expected.shape[1]).wait()
        assert_same_bits(b, expected.ravel())


@pytest.mark.parametrize(
    "two",
    [2, 2.0, 2 + 0j, Fraction(2), np.int8(2), np.float16(2), np.float64(2), np.complex64(2)],
    ids=lambda value: type(value).__name__,
)
def test_a_scalar_is_any_number_and_never_promotes(two):
    a = sample((3, 5))
    assert_same_bits(bx.omatcopy(a, alpha=two), a + a)


@pytest.mark.parametrize("shape", [(), (1,), (1, 1)])
@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_a_scalar_is_any_array_of_one_element(backend, shape, dtype):
    a = sample((3, 5))
    for two in np.full(shape, 2, dtype), backend.array(np.full(shape, 2, "float32")):
        assert_same_bits(backend.numpy(bx.omatcopy(backend.array(a), alpha=two)), a + a)


def test_a_scalar_inside_the_output_is_read_first(backend):
    values = sample((300, 300)) + 1
    buffer = backend.space.upload(values.ravel().copy())
    a = backend.space.view(buffer, 0, (300, 300), (300, 1))
    bx.imatcopy(a, alpha=backend.space.view(buffer, 0, (1,), (1,)))
    assert_same_bits(backend.numpy(a), values[0, 0] * values)


def test_a_scalar_too_large_for_the_type_rounds_to_infinity():
    assert np.isposinf(bx.omatcopy(sample((2, 2)), alpha=1e60)).all()


def test_sixteen_bit_floats_keep_their_scalars_in_float32():
    a = np.full((2, 2), 2.0**-14, "float16")
    assert (bx.omatcopy(a, alpha=2.0**20) == 64).all()


@pytest.mark.parametrize("dtype", ["bool", "int16", "uint64"])
def test_an_add_with_one_unit_term_is_a_move_and_takes_integers(dtype):
    a, b = sample((3, 5), dtype), sample((5, 3), dtype, seed=1)
    assert_same_bits(bx.omatadd(a, b, transb="T", beta=0), a)
    assert_same_bits(bx.omatadd(a, b, transb="T", alpha=0), b.T)


@pytest.mark.parametrize("order", "CF")
def test_imatcopy_returns_a_view_in_the_same_order(order):
    values = sample((4, 7))
    a = np.array(values, order=order)
    result = bx.imatcopy(a, trans="T", alpha=2)
    assert_same_bits(result, 2 * values.T)
    assert result.ctypes.data == a.ctypes.data
    assert result.flags[f"{order}_CONTIGUOUS"]


def test_omatcopy2_returns_all_of_out():
    out = np.zeros((3, 5))
    a = np.arange(12.0).reshape(2, 6)
    assert bx.omatcopy2(a, trans="T", stridea=2, strideb=3, out=out) is out
    assert out.tolist() == [[0, 0, 0, 6, 0], [2, 0, 0, 8, 0], [4, 0, 0, 10, 0]]


def test_batches_broadcast_against_each_other():
    a, b = sample((4, 1, 3, 5)), sample((2, 5, 3), seed=1)
    assert_same_bits(bx.omatadd(a, b, transb="T"), a + b.swapaxes(-2, -1))


def test_axes_may_be_a_list_or_an_array():
    a = sample((2, 3, 4))
    for axes in [2, 0, 1], np.array([-1, 0, 1]):
        assert_same_bits(bx.transpose(a, axes), a.transpose(2, 0, 1))


@pytest.mark.parametrize("dtype", ["uint8", "float32"])
def test_many_axes_that_cannot_be_merged(backend, dtype):
    shape = (2, 3, 2, 2, 2, 3, 2, 2, 2, 2, 5)
    a = strided("a", shape, padding=1)
    backend.check("transpose", dtype, a=a)
    backend.check("omatcopy", dtype, a=a, trans="T")
    backend.check("imatcopy", dtype, a=strided("a", (*shape[:-1], 2), padding=1), trans="T")
    for order in "fro", 1:
        backend.check("norm", "float32", "finite", a=a, ord=order)


def test_as_many_axes_as_numpy_allows():
    a = sample((2, 3, 4)).reshape((2, *(1,) * 61, 3, 4))
    assert_same_bits(bx.transpose(a), a.T)


def test_many_arrays_concatenate():
    arrays = tuple(sample((3, width % 5), "float16", seed=width) for width in range(500))
    assert_same_bits(bx.concatenate(arrays, axis=-1), np.concatenate(arrays, axis=-1))
