"""Offsets and counts beyond 32 bits. Run with `pytest -m huge`; it needs about 10 GB of memory."""

import mmap

import numpy as np
import pytest
from support.data import sample

import blas_ext as bx
from blas_ext import column_major

pytestmark = pytest.mark.huge


def noise(shape):
    words = np.random.default_rng(0).bit_generator.random_raw(np.prod(shape) // 8 + 1)
    return words.view("uint8")[: np.prod(shape)].reshape(shape)


def assert_transposed(result, a, block=512):
    assert result.shape == a.shape[::-1]
    rows = max(block, block * block // a.shape[1])
    for i in range(0, a.shape[0], rows):
        for j in range(0, a.shape[1], block):
            assert np.array_equal(
                result[j : j + block, i : i + rows], a[i : i + rows, j : j + block].T
            )


@pytest.mark.parametrize("trans", "NT")
def test_32_bit_offsets_from_a_leading_dimension(backend, trans):
    """NumPy arrays, of whose 10 GB only the touched pages are ever resident."""
    if backend.device == "cuda":
        pytest.skip("native CUDA takes no NumPy arrays")
    m, n, ld = 4, 51_200, 51_200
    sparse = np.frombuffer(mmap.mmap(-1, 4 * ld * n), "float32")
    sparse.reshape(n, ld)[:, :m] = values = sample((n, m))
    dense = np.zeros(m * n, "float32")
    ldb, shape = (m, (m, n)) if trans == "N" else (n, (n, m))
    column_major.omatcopy(backend.queue, trans, m, n, 1, sparse, ld, dense, ldb).wait()
    assert np.array_equal(dense.reshape(shape, order="F"), values.T if trans == "N" else values)
    column_major.omatcopy(backend.queue, trans, *shape, 2, dense, ldb, sparse, ld).wait()
    assert np.array_equal(sparse.reshape(n, ld)[:, :m], 2 * values)
    assert not sparse.reshape(n, ld)[:, m : m + 8].any()


@pytest.mark.parametrize("shape", [(46_349, 46_351), (2**30 + 7, 2)])
def test_32_bit_counts_in_a_transpose(backend, shape):
    a = noise(shape)
    assert_transposed(backend.numpy(bx.omatcopy(backend.array(a), trans="T")), a)


def test_32_bit_counts_in_a_copy(backend):
    a = noise((1, 2**31 + 77))
    assert np.array_equal(backend.numpy(bx.omatcopy(backend.array(a))), a)


def test_32_bit_counts_in_place(backend):
    a = noise((46_349, 46_349))
    assert_transposed(backend.numpy(bx.imatcopy(backend.array(a), trans="T")), a)


def test_32_bit_counts_in_place_and_not_square():
    a = noise((40_009, 53_693))
    assert_transposed(bx.imatcopy(a.copy(), trans="T"), a)


def test_the_largest_size_in_the_portblas_grid(backend):
    a = noise((16_380, 4 * 16_380)).view("float32")
    result = backend.numpy(bx.omatcopy(backend.array(a), trans="T"))
    assert_transposed(result.view("uint32"), a.view("uint32"))
