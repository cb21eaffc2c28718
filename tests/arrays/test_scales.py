"""Scales for each channel, and broadcast sides. The conformance cases cover their arithmetic."""

import numpy as np
import pytest
from support.data import assert_same_bits, refused, sample

import blas_ext as bx

A = sample((2, 3, 5))


def test_a_zero_in_a_scale_is_an_ordinary_factor(backend):
    a = backend.array([[np.nan, -1, 2], [np.inf, -1, 2]], "float32")
    zeros = backend.space.view(backend.array(np.zeros(1, "f4")), 0, (2, 3), (0, 0))
    for alpha in np.zeros(3), backend.array(np.zeros((2, 1), "f2")), zeros:
        result = backend.numpy(bx.omatcopy(a, alpha=alpha))
        assert np.isnan(result[:, 0]).all()
        assert_same_bits(result[:, 1:], np.array([[-0.0, 0.0]] * 2, "f4"))


def test_a_scale_inside_the_output_is_read_first(backend):
    values = sample((300, 300))
    flat = backend.space.upload(values.ravel().copy())
    a = backend.space.view(flat, 0, (300, 300), (300, 1))
    bx.omatcopy(a, alpha=backend.space.view(flat, 0, (300, 1), (1, 1)), out=a)
    assert_same_bits(backend.numpy(a), values[:1].T * values)


def test_a_scale_may_be_swapped_unaligned_or_broadcast(backend):
    scale = sample((3, 1), "float64")
    unaligned = np.ndarray((3, 1), "f8", np.zeros(25, "u1"), 1)
    unaligned[...] = scale
    for alpha in scale.astype(">f4"), unaligned, np.broadcast_to(scale, A.shape):
        result = bx.omatcopy(backend.array(A), alpha=alpha)
        assert_same_bits(backend.numpy(result), (scale * A).astype("f4"))


@pytest.mark.parametrize("shape", [(37, 70), (5, 1, 70), (5, 37, 1), (5, 37, 70)])
@pytest.mark.parametrize("dtype", ["f2", "f4", "f8"])
def test_a_scale_along_several_axes(backend, shape, dtype):
    a, b, scale = sample((5, 70, 37)), sample((37, 70), seed=1), sample(shape, dtype, seed=2)
    for alpha in scale, backend.array(np.asfortranarray(scale)):
        result = bx.omatadd(backend.array(a), backend.array(b), transa="T", alpha=alpha, beta=alpha)
        assert_same_bits(backend.numpy(result), (scale * (a.mT + b)).astype("f4"))


def test_an_empty_scale():
    assert bx.transpose(np.zeros((0, 4)), alpha=np.ones(0)).shape == (4, 0)


def test_two_vectors_give_a_vector():
    assert bx.omatadd([1.0, 2.0], [10.0, 20.0], beta=2).tolist() == [21, 42]
    assert bx.omatadd(np.ones(2), np.float64(2), out=np.empty((2, 2))).tolist() == [[3, 3]] * 2


REFUSALS = {
    "length": (lambda out: bx.omatadd(A, A, beta=np.ones(3), out=out), ValueError, "beta", "(3,)"),
    "rank": (lambda out: bx.omatcopy(A, alpha=np.ones((1, 1, 1, 5)), out=out), ValueError, "alpha"),
    "grows the result": (lambda out: bx.omatcopy(A[:1], alpha=A[:, :1, :1]), ValueError, "alpha"),
    "integers": (lambda out: bx.omatcopy(A, alpha=np.arange(5), out=out), TypeError, "int64"),
    "dates": (lambda out: bx.omatcopy(A, alpha=np.ones(1, "m8[ns]"), out=out), TypeError, "alpha"),
    "complex": (lambda out: bx.omatcopy(A, alpha=np.ones(5) + 0j, out=out), TypeError, "real"),
    "integer data": (lambda out: bx.omatcopy(A.astype("u1"), alpha=A[0, 0]), TypeError, "dtype="),
    "in place": (lambda out: bx.imatcopy(out, alpha=np.ones(5)), ValueError, "alpha"),
    "stepped": (lambda out: bx.omatcopy2(A, alpha=np.ones(5), out=out), ValueError, "alpha"),
    "norm": (lambda out: bx.norm(A, alpha=np.ones(5)), ValueError, "alpha"),
}


@pytest.mark.parametrize("name", REFUSALS)
def test_refused(name):
    call, error, *words = REFUSALS[name]
    out = sample(A.shape, seed=1)
    with refused(error, *words):
        call(out)
    assert_same_bits(out, sample(A.shape, seed=1))


def test_a_scale_on_a_device_needs_the_data_there(usm):
    with refused(TypeError, "alpha", "SYCL"):
        bx.omatcopy(A, alpha=usm.array(np.ones(5)))
