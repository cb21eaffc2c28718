"""`itranspose`, and `transpose` into its input's own memory."""

import itertools

import numpy as np
import pytest
import torch
from support.data import assert_same_bits, refused, sample

import blas_ext as bx
from blas_ext._engine.exchanges import split


def fewest_exchanges(rank):
    """From each order of axes, by a search in breadth."""
    counts = {tuple(range(rank)): 0}
    for axes in (queue := [*counts]):
        for i, j, k in itertools.combinations(range(rank + 1), 3):
            after = axes[:i] + axes[j:k] + axes[i:j] + axes[k:]
            if after not in counts:
                counts[after] = counts[axes] + 1
                queue.append(after)
    return counts


def test_every_permutation_takes_the_fewest_exchanges():
    a = np.arange(2 * 3 * 4 * 2 * 3 * 5).reshape(2, 3, 4, 2, 3, 5)
    for axes, fewest in fewest_exchanges(a.ndim).items():
        view, memory = a.transpose(axes), a
        exchanges = split(view.shape, view.copy().strides, view.strides, a.itemsize)
        for sides in exchanges:
            memory = memory.reshape(sides).swapaxes(1, 2)
        assert len(exchanges) == fewest and np.array_equal(memory.ravel(), view.ravel())


@pytest.mark.parametrize(
    ("shape", "axes", "dtype"),
    [
        ((101, 103, 107), None, "float32"),
        ((1201, 1213, 3), (2, 0, 1), "uint8"),
        ((3, 1201, 1213), None, "uint8"),
        ((2, 3, 5, 70001), (2, 0, 3, 1), "int16"),
        ((2, 3, 2, 3, 30011), (1, 3, 0, 2, 4), "float32"),
        ((7, 11, 13, 5, 17, 7), (4, 0, 5, 2, 1, 3), "float64"),
        ((2,) * 20, (*range(1, 20, 2), *range(18, -1, -2)), "float32"),
        ((53, 59, 127), (1, 2, 0), "S11"),
    ],
)
def test_a_large_array_needs_under_an_eighth(shape, axes, dtype):
    a = np.random.default_rng(0).integers(0, 250, shape).astype(dtype)
    expected = a.transpose(axes).copy()
    assert a.nbytes >= 4 << 20
    assert bx.explain(bx.itranspose, a, axes).scratch_bytes < a.nbytes / 8
    out = a.reshape(expected.shape)
    assert bx.explain(bx.transpose, a, axes, out=out).scratch_bytes < a.nbytes / 8
    result = bx.itranspose(a, axes)
    assert result.ctypes.data == a.ctypes.data and np.array_equal(result, expected)


@pytest.mark.parametrize("shape", [(5, 5, 5), (3, 4, 5), (4,), ()], ids=str)
def test_fortran_order(backend, shape):
    values = np.arange(np.prod(shape), dtype="f4").reshape(shape)
    result = backend.numpy(bx.itranspose(backend.array(values), queue=backend.queue)).T
    assert result.flags.f_contiguous and np.array_equal(result, values)


def test_a_tensor():
    a = torch.from_numpy(sample((3, 4, 5)))
    expected = a.permute(1, 2, 0).clone()
    result = bx.itranspose(a, (1, 2, 0))
    assert result.data_ptr() == a.data_ptr() and result.is_contiguous() and result.equal(expected)


def test_another_device_says_that_it_copies(sycl_device):
    a = np.zeros((101, 103, 107), "f4")
    plan = bx.explain(bx.itranspose, a, queue=sycl_device)
    assert plan.scratch_bytes >= a.nbytes and "copies an input aside" in repr(plan)


def test_refusals():
    a = sample((4, 5, 6))
    with refused(ValueError, "contiguous"):
        bx.itranspose(a[:, ::2])
    with refused(ValueError, "axes"):
        bx.itranspose(a, (0, 0, 1))
    with refused(ValueError, "read-only"):
        bx.itranspose(np.broadcast_to(a, a.shape))
    assert_same_bits(a, sample((4, 5, 6)))
