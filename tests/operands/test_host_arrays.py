"""Unusual host operands: lists, buffers, files, and awkward NumPy arrays."""

import array
import ctypes

import numpy as np
import pytest
from support.data import assert_same_bits, refused, sample

import blas_ext as bx
from blas_ext import row_major


def swapped(values):
    return values.astype(values.dtype.newbyteorder())


def unaligned(values):
    result = np.zeros(values.nbytes + 1, "uint8")[1:].view(values.dtype).reshape(values.shape)
    result[...] = values
    return result


def record_field(values):
    """Its strides are no multiple of its element size."""
    records = np.zeros(values.shape, [("value", values.dtype), ("tag", "uint8")])
    records["value"] = values
    return records["value"]


@pytest.mark.parametrize("dtype", ["float16", "float32", "complex128"])
@pytest.mark.parametrize("awkward", [swapped, unaligned, record_field])
def test_awkward_arrays_give_the_right_answer_in_every_role(numpy_queue, awkward, dtype):
    a, b, on = sample((37, 37), dtype), sample((37, 37), dtype, seed=1), {"queue": numpy_queue}
    expected = 2 * a + b.conj().T
    assert np.array_equal(bx.omatadd(awkward(a), b, transb="C", alpha=2, **on), expected)
    assert np.array_equal(bx.omatadd(a, awkward(b), transb="C", alpha=2, **on), expected)
    assert np.array_equal(bx.concatenate([awkward(a), b], **on), np.vstack([a, b]))
    assert np.array_equal(bx.omatcopy(a, alpha=awkward(np.full(1, 2, dtype)), **on), 2 * a)
    assert bx.norm(awkward(a), "max", **on) == bx.norm(a, "max", **on)
    out = awkward(0 * a)
    assert bx.omatadd(a, b, transb="C", alpha=2, out=out, **on) is out
    assert np.array_equal(out, expected)
    assert np.shares_memory(bx.imatcopy(out, trans="T", alpha=2, **on), out)
    assert np.array_equal(out, 2 * expected.T)


@pytest.mark.parametrize("awkward", [swapped, unaligned])
def test_awkward_arrays_keep_their_gaps_and_transpose_in_place(numpy_queue, awkward):
    b = awkward(np.full(8, -1, "float64"))
    row_major.omatcopy(numpy_queue, "T", 2, 3, 2, awkward(np.arange(6.0)), 3, b, 3).wait()
    assert b.tolist() == [0, 6, -1, 2, 8, -1, 4, 10]
    a = awkward(sample((5, 9)))
    result = bx.imatcopy(a, trans="T", queue=numpy_queue)
    assert np.array_equal(result, sample((5, 9)).T)
    assert np.shares_memory(result, a)


def test_a_complex_array_needs_only_the_alignment_of_its_parts(numpy_queue):
    def shifted(values):
        result = np.zeros(2 * values.size + 1, values.real.dtype)[1:].view(values.dtype)
        result[...] = values.ravel()
        return result.reshape(values.shape)

    for dtype in "complex64", "complex128":
        a = sample((64, 64), dtype)
        result = bx.omatcopy(shifted(a), trans="C", out=shifted(0 * a), queue=numpy_queue)
        assert_same_bits(result, a.conj().T)


def test_files(numpy_queue, tmp_path):
    values = sample((30, 50))
    values.tofile(tmp_path / "a")
    a = np.memmap(tmp_path / "a", "float32", "r", shape=(30, 50))
    out = np.memmap(tmp_path / "out", "float32", "w+", shape=(50, 30))
    assert bx.omatcopy(a, trans="T", out=out, queue=numpy_queue) is out
    bx.imatcopy(out, trans="T", alpha=2, queue=numpy_queue)
    out.flush()
    assert_same_bits(np.fromfile(tmp_path / "out", "float32"), 2 * values.ravel())
    with refused(ValueError, "read-only"):
        bx.imatcopy(a, alpha=2, queue=numpy_queue)


def test_buffers(numpy_queue):
    a = memoryview(array.array("d", range(6))).cast("B").cast("d", (2, 3))
    result = bx.omatcopy(a, trans="T", queue=numpy_queue)
    assert (type(result), result.tolist()) == (np.ndarray, [[0, 3], [1, 4], [2, 5]])
    out = (ctypes.c_double * 2 * 3)()
    assert bx.omatcopy(a, trans="T", out=out, queue=numpy_queue) is out
    assert [list(row) for row in out] == result.tolist()
    b = bytearray(6)
    row_major.omatcopy(numpy_queue, "T", 2, 3, 1, b"abcdef", 3, b, 2).wait()
    assert b == b"adbecf"


def test_an_array_that_offers_only_dlpack(numpy_queue):
    class Exporter:
        def __init__(self, values):
            self.__dlpack__ = values.__dlpack__
            self.__dlpack_device__ = values.__dlpack_device__

    a, out = sample((3, 5)), np.zeros((5, 3), "float32")
    bx.omatcopy(Exporter(a), trans="T", out=Exporter(out), queue=numpy_queue)
    assert_same_bits(out, a.T)


def test_a_list_takes_the_dtype_of_the_arrays(numpy_queue):
    rows, ones = [[1, 2], [3, 4]], np.ones((2, 2), "float16")
    expected = np.array(rows, "float16")
    assert_same_bits(bx.omatadd(rows, ones, queue=numpy_queue), expected + ones)
    assert_same_bits(bx.omatadd(ones, rows, queue=numpy_queue), expected + ones)
    assert_same_bits(bx.omatcopy(rows, out=0 * ones, queue=numpy_queue), expected)
    assert_same_bits(bx.concatenate([rows, ones], queue=numpy_queue), np.vstack([expected, ones]))


def test_lists_alone_take_numpys_dtype_or_float64_for_arithmetic():
    rows = [[1, 2], [3, 4]]
    assert_same_bits(bx.omatcopy(rows, trans="T"), np.array(rows).T)
    assert_same_bits(bx.omatcopy([[True, False]]), np.array([[True, False]]))
    assert_same_bits(bx.omatcopy(rows, alpha=0.5), 0.5 * np.array(rows))
    assert_same_bits(bx.omatadd(rows, rows), 2.0 * np.array(rows))
    assert_same_bits(bx.omatadd(rows, [[1j, 0], [0, 0]]), np.array([[1 + 1j, 2], [3, 4]]))
    assert_same_bits(bx.concatenate([[1, 2], [3]]), np.array([1, 2, 3]))
    assert type(bx.norm(rows)) is np.float64


def test_a_list_that_is_no_matrix_of_that_dtype():
    with pytest.raises(ValueError):
        bx.omatcopy([[1, 2], [3]])
    with pytest.raises(TypeError):
        bx.omatadd(np.ones((1, 1)), [[1j]])


def test_two_names_for_one_dtype_are_one_dtype():
    a, out = sample((3, 5), "q"), np.zeros((3, 5), "l")
    assert np.array_equal(bx.omatcopy(a, out=out), a)
    assert bx.omatcopy(a).dtype.char == bx.transpose(a).dtype.char == bx.omatcopy(out).dtype.char
