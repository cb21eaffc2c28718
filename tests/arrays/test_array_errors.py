"""Bad arguments at the array level raise before anything is written, and say what is wrong."""

import numpy as np
import pytest
from numpy.lib.stride_tricks import as_strided
from support.data import assert_same_bits, refused, sample

import blas_ext as bx

A = sample((3, 5))
A.flags.writeable = False
INTEGERS = sample((3, 5), "int32")

# A call that would fill `out`, of A's shape and dtype; the error; and words of its message.
REFUSALS = {
    "unknown flag": (lambda out: bx.omatcopy(A, trans="X", out=out), ValueError, "trans", "X"),
    "long flag": (lambda out: bx.omatcopy(A, trans="NT", out=out), ValueError, "trans", "NT"),
    "empty flag": (lambda out: bx.omatcopy(A, trans="", out=out), ValueError, "trans"),
    "flag of None": (lambda out: bx.omatcopy(A, trans=None, out=out), ValueError, "trans", None),
    "transa": (lambda out: bx.omatadd(A, A, transa="H", out=out), ValueError, "transa", "H"),
    "transb": (lambda out: bx.omatadd(A, A, transb="H", out=out), ValueError, "transb", "H"),
    "flag in place": (lambda out: bx.imatcopy(out, trans="X", alpha=2), ValueError, "trans", "X"),
    "order": (lambda out: bx.omatcopy(A, order="K"), ValueError, "order", "K"),
    "ord": (lambda out: bx.norm(A, 2), ValueError, "ord", 2),
    "one axis": (lambda out: bx.omatcopy(A[0], trans="T"), ValueError, "a", "(5,)"),
    "a vector turned": (lambda out: bx.omatadd(A, A[0], transb="T"), ValueError, "b", "(5,)"),
    "one axis in place": (lambda out: bx.imatcopy(out[0], alpha=2), ValueError, "a", "(5,)"),
    "no axis in a norm": (lambda out: bx.norm(A[0, 0]), ValueError, "a", "()"),
    "a matrix's 2-norm": (lambda out: bx.norm(A, 2), ValueError, "ord", "vector"),
    "a vector beside a matrix": (lambda out: bx.norm(A[0], b=A), ValueError, "op(b)", "(5,)"),
    "a complex number on real data": (lambda out: bx.omatadd(A, 1j, out=out), TypeError, "b"),
    "a number on integers": (lambda out: bx.omatadd(A.astype("i1"), 1), TypeError, "int8"),
    "only a number": (lambda out: bx.omatadd(A.astype("i1"), 1, alpha=0), TypeError, "b", "int8"),
    "shape of out": (lambda out: bx.omatcopy(A, trans="T", out=out), ValueError, "out", (3, 5)),
    "batch of out": (lambda out: bx.omatcopy(sample((2, 3, 5)), out=out), ValueError, "out"),
    "matrix shapes": (lambda out: bx.omatadd(A, A, transb="T", out=out), ValueError, "b", (3, 5)),
    "a row is no matrix": (lambda out: bx.omatcopy(A[:1], out=out), ValueError, "out", (1, 5)),
    "a row in a norm": (lambda out: bx.norm(A, b=A[:1]), ValueError, "b", (1, 5)),
    "unread shape": (lambda out: bx.omatadd(A, A.T, beta=0, out=out), ValueError, "b", (5, 3)),
    "shapes in a norm": (lambda out: bx.norm(A, b=A.T), ValueError, "b", (5, 3)),
    "batches": (lambda out: bx.omatadd(sample((2, 3, 5)), sample((4, 3, 5))), ValueError, 2, 4),
    "zero stride": (lambda out: bx.omatcopy2(A, stridea=0, out=out), ValueError, "stridea", 0),
    "negative stride": (
        lambda out: bx.omatcopy2(A, strideb=-1, out=out),
        ValueError,
        "strideb",
        -1,
    ),
    "three strides": (lambda out: bx.omatcopy2(A, stridea=(1, 1, 1)), ValueError, "stridea"),
    "strideb alone": (lambda out: bx.omatcopy2(A, strideb=2), ValueError, "strideb", "out"),
    "stepped out": (lambda out: bx.omatcopy2(A, strideb=2, out=out), ValueError, "out"),
    "gaps in place": (lambda out: bx.imatcopy(out[:, :4], trans="T"), ValueError, "contiguous"),
    "repeated axis": (lambda out: bx.transpose(A, (0, 0), out=out), ValueError, "axes", (0, 0)),
    "too few axes": (lambda out: bx.transpose(A, (0,), out=out), ValueError, "axes", (0,)),
    "axis too large": (lambda out: bx.transpose(A, (0, 2), out=out), ValueError, "axes", 2),
    "nothing to join": (lambda out: bx.concatenate([], out=out), ValueError, "arrays"),
    "joining axis": (lambda out: bx.concatenate([A], axis=2, out=out), ValueError, "axis", 2),
    "last piece": (lambda out: bx.concatenate([A[:2], A[:1, :4]], out=out), ValueError, (1, 4)),
    "ranks of pieces": (lambda out: bx.concatenate([A[:2], A[0]], out=out), ValueError, (5,)),
    "joined shape": (lambda out: bx.concatenate([A, A], out=out), ValueError, "out", (3, 5)),
    "read-only out": (lambda out: bx.omatcopy(out, out=A), ValueError, "out", "read-only"),
    "read-only in place": (lambda out: bx.imatcopy(A, alpha=2), ValueError, "a", "read-only"),
    "broadcast out": (
        lambda out: bx.omatcopy(A, out=as_strided(out, (3, 5), (0, 4))),
        ValueError,
        "out",
    ),
    "sliding out": (
        lambda out: bx.omatcopy(A, out=as_strided(out, (3, 5), (16, 4))),
        ValueError,
        "out",
    ),
    "pieces of out collide": (
        lambda out: bx.concatenate([A[:1], A[1:2], A[2:]], out=as_strided(out, (3, 5), (0, 4))),
        ValueError,
        "out",
    ),
    "two scalars": (lambda out: bx.omatcopy(A, alpha=np.ones(2), out=out), ValueError, "alpha"),
    "dtype of b": (lambda out: bx.omatadd(A, A.astype("f8"), out=out), TypeError, "b", "float64"),
    "dtype of out": (lambda out: bx.omatcopy(INTEGERS, out=out), TypeError, "out", "int32"),
    "no promotion": (lambda out: bx.transpose(A.T.astype("f2"), out=out), TypeError, "float16"),
    "dtype of a piece": (
        lambda out: bx.concatenate([A[:2], INTEGERS[:1]], out=out),
        TypeError,
        "int32",
    ),
    "scaled integers": (lambda out: bx.omatcopy(INTEGERS, alpha=2), TypeError, "int32"),
    "added integers": (lambda out: bx.omatadd(INTEGERS, INTEGERS), TypeError, "int32"),
    "norm of integers": (lambda out: bx.norm(INTEGERS), TypeError, "int32"),
    "objects": (lambda out: bx.omatcopy(A.astype(object)), TypeError, "a", "object"),
    "scaled dates": (
        lambda out: bx.omatcopy(INTEGERS.astype("M8[s]"), alpha=2),
        TypeError,
        "alpha",
    ),
    "objects in records": (lambda out: bx.omatcopy(np.zeros((2, 2), "u1,O")), TypeError, "a"),
    "complex alpha": (lambda out: bx.omatcopy(A, alpha=2j, out=out), TypeError, "alpha", "2j"),
    "complex beta": (lambda out: bx.omatadd(A, A, beta=2j, out=out), TypeError, "beta", "2j"),
    "text for a scalar": (lambda out: bx.omatcopy(A, alpha="2", out=out), TypeError, "alpha"),
    "None for a scalar": (lambda out: bx.omatcopy(A, alpha=None, out=out), TypeError, "alpha"),
    "masked": (lambda out: bx.omatadd(A, np.ma.array(A), out=out), TypeError, "b", "masked"),
    "masked out": (lambda out: bx.omatcopy(A, out=np.ma.array(out)), TypeError, "out", "masked"),
    "a list for out": (lambda out: bx.omatcopy(A, out=A.tolist()), (TypeError, ValueError), "out"),
    "a list in place": (lambda out: bx.imatcopy([[1.0]], alpha=2), (TypeError, ValueError), "a"),
    "None for an array": (lambda out: bx.omatadd(A, None, out=out), TypeError, "b"),
}


@pytest.mark.parametrize("name", REFUSALS)
def test_refused(name):
    call, error, *words = REFUSALS[name]
    out = sample((3, 5), seed=1)
    with refused(error, *words):
        call(out)
    assert_same_bits(out, sample((3, 5), seed=1))


def test_every_back_end_validates(backend):
    a, out = backend.array(A), backend.array(2 * A)
    with refused(ValueError, "out", (3, 5)):
        bx.omatcopy(a, trans="T", out=out)
    with refused(TypeError, "b", "int32"):
        bx.omatadd(a, backend.array(INTEGERS), out=out)
    with refused(ValueError, "out"):
        bx.omatcopy(a, out=backend.space.view(backend.space.upload(sample(9)), 0, (3, 5), (1, 1)))
    assert_same_bits(backend.numpy(out), 2 * A)


def test_a_result_too_large_for_any_memory():
    with pytest.raises(MemoryError):
        bx.omatcopy(np.broadcast_to(np.float32(1), (2**29, 2**29)))


def test_a_list_loses_nothing_in_silence():
    with pytest.raises(TypeError, match="a holds a MaskedArray"):
        bx.omatcopy([np.ma.array([1.0, 2.0], mask=[0, 1])] * 2)
    with pytest.raises(TypeError, match="int64 can't represent"):
        bx.concatenate([np.zeros(1, "int64"), [2**53 + 1, 2.0]])


def test_a_numpy_scalar_is_not_taken_for_its_bytes():
    assert bx.transpose(np.datetime64("2020-01-01")) == np.datetime64("2020-01-01")


def test_a_result_whose_size_overflows_is_a_memory_error():
    a = np.broadcast_to(1.0, (2**31, 1, 1, 1))
    with pytest.raises(MemoryError, match="too large"):
        bx.omatadd(a, a[:, 0])


@pytest.mark.parametrize("count", [2, 4, 5])
def test_a_joined_length_that_overflows(count):
    with refused(ValueError, "arrays", count * 2**62):
        bx.concatenate([np.empty((0, 2**62), "u1")] * count, 1)
