"""Triangles, beside LAPACK, SciPy and NumPy, and their refusals."""

import dask.array as da
import numpy as np
import pytest
import torch
from scipy.linalg import get_lapack_funcs
from scipy.spatial.distance import squareform
from support.data import assert_same_bits, refused, sample

import blas_ext as bx
from blas_ext import _settings
from blas_ext._conformance.values import numpy_dtype


@pytest.mark.parametrize("dtype", ["float32", "float64", "complex64", "complex128"])
@pytest.mark.parametrize("uplo", "LU")
def test_lapacks_packing(backend, dtype, uplo):
    n, queue = 301, backend.queue
    a = np.asfortranarray(sample((n, n), dtype))
    trttp, tpttr = get_lapack_funcs(["trttp", "tpttr"], [a])
    expected = trttp(a, uplo)[0]
    packed = bx.pack_triangle(backend.array(a), uplo, by="columns", queue=queue)
    assert_same_bits(backend.numpy(packed), expected)
    full = bx.unpack_triangle(packed, uplo, fill="zero", by="columns", order="F", queue=queue)
    assert_same_bits(backend.numpy(full), tpttr(n, expected, uplo)[0])

    ap, back = backend.array(np.zeros_like(expected)), backend.array(np.zeros_like(a))
    done = bx.column_major.trttp(queue, uplo, n, backend.array(a), n, ap)
    bx.column_major.tpttr(queue, uplo, n, ap, back, n, [done]).wait()
    assert_same_bits(backend.numpy(ap), expected)
    assert_same_bits(backend.numpy(back), tpttr(n, expected, uplo)[0])


@pytest.mark.parametrize("n", [1, 2, 57, 700])
def test_scipys_squareform(backend, n):
    distances = sample(n * (n - 1) // 2, "float64")
    options = {"diagonal": False, "queue": backend.queue}
    square = bx.unpack_triangle(backend.array(distances), "U", fill="symmetric", **options)
    assert_same_bits(backend.numpy(square), squareform(distances))
    assert_same_bits(backend.numpy(bx.pack_triangle(square, "U", **options)), distances)


@pytest.mark.parametrize(
    ("fill", "image"),
    [
        ("zero", 0),
        ("symmetric", 1 + 2j),
        ("hermitian", 1 - 2j),
        ("antisymmetric", -1 - 2j),
        ("antihermitian", -1 + 2j),
    ],
)
def test_each_fill_keeps_the_diagonal(backend, fill, image):
    a = backend.array([[3 + 4j, np.nan], [1 + 2j, 5j]], "complex64")
    result = bx.expand_triangle(a, fill=fill, queue=backend.queue)
    assert backend.numpy(result).tolist() == [[3 + 4j, image], [1 + 2j, 5j]]


@pytest.mark.parametrize("dtype", ["uint8", "float16", "float32", "float64", "complex128"])
@pytest.mark.parametrize(
    "shape", [(1030, 1030), (9, 100, 100), (101, 63, 63), (3, 70, 7, 7)], ids=str
)
@pytest.mark.parametrize("streaming_bytes", [0, 1 << 40])
def test_many_blocks_and_many_matrices(numpy_queue, dtype, shape, streaming_bytes):
    a, (rows, cols) = sample(shape, dtype), np.tril_indices(shape[-1])
    symmetric = np.tril(a) + np.tril(a, -1).swapaxes(-1, -2)
    with _settings.override(streaming_bytes=streaming_bytes):
        packed = bx.pack_triangle(a, queue=numpy_queue)
        assert_same_bits(packed, a[..., rows, cols])
        assert_same_bits(bx.unpack_triangle(packed, fill="symmetric", queue=numpy_queue), symmetric)
        assert bx.expand_triangle(a, fill="symmetric", out=a, queue=numpy_queue) is a
    assert_same_bits(a, symmetric)


@pytest.mark.parametrize("dtype", ["S3", "U5", ">M8[s]", "i2,f8", "longdouble", "bool", ">i4"])
def test_any_element(numpy_queue, dtype):
    a = (sample((2, 45, 45), "int64") % 7).astype(dtype)
    rows, cols = np.triu_indices(45)
    packed = bx.pack_triangle(a, "U", queue=numpy_queue)
    assert np.array_equal(packed, a[:, rows, cols])
    for fill in "symmetric", "zero":
        expected = np.zeros_like(a)
        expected[:, cols, rows] = packed if fill == "symmetric" else expected[:, cols, rows]
        expected[:, rows, cols] = packed
        assert np.array_equal(
            bx.unpack_triangle(packed, "U", fill=fill, queue=numpy_queue), expected
        )


@pytest.mark.parametrize("dtype", ["complex64", "complex128"])
def test_complex_numbers_at_half_their_size(numpy_queue, dtype):
    parts = sample(2 * 50 * 50 + 1, np.dtype(dtype).type(0).real.dtype.name)
    a = parts[1:].view(dtype).reshape(50, 50)
    expected = np.tril(a) + np.tril(a, -1).conj().T
    with _settings.override(sycl_kernels="gpu"):
        bx.expand_triangle(a, fill="hermitian", out=a, queue=numpy_queue)
    assert np.array_equal(a, expected)


def test_swapped_bytes_where_one_side_is_unaligned(numpy_queue):
    a = np.zeros(37, "u1")[1:].view(">f4").reshape(3, 3)
    a[...] = np.arange(1, 10).reshape(3, 3)
    packed = bx.pack_triangle(a, out=np.zeros(6, ">f4"), queue=numpy_queue)
    assert packed.tolist() == [1, 4, 5, 7, 8, 9]
    bx.unpack_triangle(packed, fill="zero", out=a, queue=numpy_queue)
    assert a.tolist() == [[1, 0, 0], [4, 5, 0], [7, 8, 9]]


def test_in_place_needs_no_scratch_and_one_launch(backend):
    a = backend.array(sample((3, 200, 200)))
    for fill in "zero", "antisymmetric":
        plan = bx.explain(bx.expand_triangle, a, fill=fill, out=a, queue=backend.queue)
        assert (plan.kernel, plan.launches, plan.scratch_bytes) == ("triangle", 1, 0)
    ap = backend.array(sample(6))
    assert bx.explain(bx.row_major.trttp, backend.queue, "L", 3, a, 3, ap).kernel == "triangle"


def test_staged_buffers_keep_their_other_triangle(sycl_device):
    a, packed = np.full((40, 40), 7.0), sample(820, "float64")
    with _settings.override(force_staging=True):
        bx.row_major.tpttr(sycl_device, "L", 40, packed, a, 40).wait()
        assert (a[np.triu_indices(40, 1)] == 7).all()
        bx.expand_triangle(a, fill="symmetric", out=a, queue=sycl_device)
    assert_same_bits(a, bx.unpack_triangle(packed, fill="symmetric"))


def test_tensors_and_lists():
    a = torch.from_numpy(sample((2, 5, 5))).bfloat16()
    full = bx.unpack_triangle(bx.pack_triangle(a), fill="antisymmetric")
    assert full.equal(a.tril() - a.tril(-1).mT)
    assert bx.unpack_triangle([1, 2, 3], "u", fill="zero").tolist() == [[1, 2], [0, 3]]


def test_dask_arrays():
    a = sample((7, 6, 6), "complex64")
    lazy = da.from_array(a, (3, -1, -1))
    packed = bx.pack_triangle(lazy, "U", by="columns", diagonal=False)
    expected = bx.pack_triangle(a, "U", by="columns", diagonal=False)
    for result, right in [
        (packed, expected),
        (
            bx.unpack_triangle(packed, fill="hermitian"),
            bx.unpack_triangle(expected, fill="hermitian"),
        ),
        (bx.expand_triangle(lazy[0], fill="zero"), np.tril(a[0])),
    ]:
        assert (result.shape, result.dtype) == (right.shape, right.dtype)
        assert_same_bits(result.compute(), right)
    with refused(ValueError, "a", "rechunk"):
        bx.pack_triangle(lazy.rechunk(3))
    with refused(ValueError, "packed", "triangular"):
        bx.unpack_triangle(packed[:, :14], fill="zero")
    with refused(ValueError, "a", "square"):
        bx.expand_triangle(lazy[0, 0], fill="zero")
    with refused(ValueError, "fill"):
        bx.expand_triangle(lazy, fill="upper")


def test_bad_arguments_write_nothing():
    a, packed = sample((4, 4)), sample(10)
    square, vector = np.zeros((4, 4), "f4"), np.zeros(10, "f4")
    for error, words, call in [
        (ValueError, ["uplo", "N"], lambda: bx.pack_triangle(a, "N", out=vector)),
        (ValueError, ["by", "columns"], lambda: bx.pack_triangle(a, by="cols", out=vector)),
        (TypeError, ["diagonal"], lambda: bx.pack_triangle(a, diagonal=1, out=vector)),
        (ValueError, ["a", "(4, 3)", "square"], lambda: bx.pack_triangle(a[:, :3], out=vector)),
        (ValueError, ["out", "(6,)"], lambda: bx.pack_triangle(a, diagonal=False, out=vector)),
        (TypeError, ["out", "float64"], lambda: bx.pack_triangle(a.astype("f8"), out=vector)),
        (ValueError, ["packed", "6", "10"], lambda: bx.unpack_triangle(packed[:9], fill="zero")),
        (ValueError, ["packed"], lambda: bx.unpack_triangle(packed[0], fill="zero")),
        (ValueError, ["fill", "skew"], lambda: bx.expand_triangle(a, fill="skew", out=square)),
        (ValueError, ["lda", "4"], lambda: bx.row_major.tpttr(None, "L", 4, packed, square, 3)),
        (ValueError, ["a", "19"], lambda: bx.row_major.tpttr(None, "L", 4, packed, square, 5)),
        (ValueError, ["ap", "10"], lambda: bx.row_major.trttp(None, "L", 4, a, 4, vector[:9])),
        (ValueError, ["n"], lambda: bx.column_major.trttp(None, "L", -1, a, 4, vector)),
    ]:
        with refused(error, *words):
            call()
    assert not square.any() and not vector.any()
    for dtype in "int32", "bool", "float8_e8m0fnu", "longdouble":
        with refused(TypeError, "negated", "float8_e5m2"):
            bx.expand_triangle(np.ones((2, 2), numpy_dtype(dtype)), fill="antisymmetric")
    with refused(MemoryError, "large"):
        bx.unpack_triangle(np.broadcast_to(1.0, 2**29 * (2**30 + 1)), fill="zero")
