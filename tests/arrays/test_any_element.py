"""Pure moves of elements that have no arithmetic, and the extra memory of moves in place."""

import ml_dtypes
import numpy as np
import pytest
from support.data import assert_same_bits, refused, sample

import blas_ext as bx
from blas_ext import _settings, row_major

PADDED = np.dtype([("flag", "u1"), ("value", ">f8")], align=True)
ELEMENTS = ["M8[ns]", ">m8[s]", "S1", "S7", "U3", ">U4", "V48", "u1,f4", "g", "G", PADDED, "V5000"]
ELEMENTS += [ml_dtypes.float8_e5m2, ml_dtypes.float8_e4m3fnuz, ml_dtypes.int4]


def noise(shape, dtype, offset=0):
    size = np.dtype(dtype).itemsize
    raw = np.random.default_rng(size).integers(0, 256, offset + np.prod(shape) * size, "u1")
    return np.ndarray(shape, dtype, bytearray(raw), offset)


def as_bytes(array):
    return array.view(f"V{array.itemsize}").copy()


def assert_moved(result, expected):
    assert (result.dtype, result.shape) == (expected.dtype, expected.shape)
    assert as_bytes(result).tobytes() == as_bytes(expected).tobytes()


@pytest.mark.parametrize("offset", [0, 3])
@pytest.mark.parametrize("dtype", ELEMENTS, ids=lambda each: str(np.dtype(each))[:16])
def test_every_routine_moves_it(backend, dtype, offset):
    if backend.device == "cuda":
        pytest.skip("native CUDA takes no NumPy arrays")
    a, queue = noise((3, 21, 34), dtype, offset), backend.queue
    assert_moved(bx.transpose(a[:, ::-2], (2, 0, 1), queue=queue), a[:, ::-2].transpose(2, 0, 1))
    assert_moved(bx.omatadd(a[0], a[1], alpha=0, queue=queue), a[1])
    assert_moved(bx.concatenate(list(a[0]), queue=queue), a[0].reshape(-1))
    assert_moved(bx.imatcopy(noise(a.shape, dtype, offset), trans="T", queue=queue), a.mT)
    square = noise(a.shape, dtype, offset)[..., :21]
    assert_moved(bx.imatcopy(square, trans="T", queue=queue), a[..., :21].mT)
    out = np.zeros((34, 21), dtype)
    row_major.omatcopy(queue, "T", 21, 34, 1, a[0], 34, out, 21).wait()
    assert_moved(out, a[0].T)


@pytest.mark.parametrize("dtype", ["M8[s]", "U3", "g", "G"])
def test_it_changes_its_byte_order_for_out(numpy_queue, dtype):
    a = noise((9, 14), dtype)
    for source in a, a.view(a.dtype.newbyteorder()):
        out = np.zeros((14, 9), source.dtype.newbyteorder())
        bx.transpose(source, out=out, queue=numpy_queue)
        assert out.tobytes() == source.byteswap().T.tobytes()


def test_an_element_of_no_bytes():
    assert bx.transpose(np.zeros((2, 3), [])).shape == (3, 2)


def test_what_is_more_than_a_move_is_refused():
    dates = np.zeros((2, 2), "M8[s]")
    with refused(TypeError, "out", "datetime64[ms]"):
        bx.omatcopy(dates, out=dates.astype("M8[ms]"))
    with refused(TypeError, "arrays"):
        bx.concatenate([dates, [[1, 2]]])
    with refused(TypeError, "conjugated"):
        bx.omatcopy(np.zeros((2, 2), "G"), trans="C")
    with refused(TypeError, "Python objects"):
        bx.transpose(np.array(["a"], np.dtypes.StringDType()))


def test_float8_tensors_move():
    import torch

    patterns = torch.arange(256, dtype=torch.uint8).reshape(8, 32)
    for dtype in torch.float8_e4m3fn, torch.float8_e5m2, torch.float8_e5m2fnuz:
        result = bx.transpose(patterns.view(dtype))
        assert result.dtype == dtype and torch.equal(result.view(torch.uint8), patterns.T)


def test_a_swapped_array_needs_no_packed_copy(numpy_queue):
    a = sample((40, 50), "complex64")
    swapped = a.astype(">c8")
    assert bx.explain(bx.transpose, swapped, alpha=2, queue=numpy_queue).scratch_bytes == 0
    assert_same_bits(bx.transpose(swapped, queue=numpy_queue), a.T)


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("dtype", ["float32", ">f4", "S3"])
@pytest.mark.parametrize(
    "shape", [(200, 300, 250), (1500, 2000), (2, 1000, 777), (12, 500, 246), (500_000, 2, 3)]
)
def test_a_large_transpose_in_place_takes_under_an_eighth(shape, dtype, order):
    a = np.empty(shape, dtype, order)
    assert bx.explain(bx.imatcopy, a, trans="T").scratch_bytes < a.nbytes / 8


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("least", [1, 50_000, 1 << 22])
@pytest.mark.parametrize(
    "shape", [(300, 170), (2, 100, 77), (40, 31, 50), (5, 7, 3, 40), (70_001, 2, 3), (3, 1, 2, 9)]
)
def test_each_way_to_transpose_in_place(shape, least, order):
    values = sample(shape, "complex64")
    for dtype in "c8", ">c8":
        with _settings.override(in_place_bytes=least, thread_bytes=1000):
            result = bx.imatcopy(values.astype(dtype, order), trans="C", alpha=2)
        np.testing.assert_array_equal(result, 2 * values.mT.conj())


@pytest.mark.parametrize(
    ("shape", "axes"),
    [
        ((9, 9, 70, 70), (1, 0, 3, 2)),
        ((21, 30, 21, 30), (2, 3, 0, 1)),
        ((17, 33, 5, 33, 17), (4, 3, 2, 1, 0)),
        ((3,) * 10, (9, 2, 1, 3, 7, 6, 5, 4, 8, 0)),
    ],
)
def test_a_permutation_that_is_its_own_inverse(backend, shape, axes):
    values = sample(shape)
    flat = backend.space.upload(values.ravel().copy())
    t, turned = (
        backend.space.view(flat, 0, shape, tuple(stride // 4 for stride in each.strides))
        for each in (values, values.transpose(axes))
    )
    if backend.device == "host":
        assert bx.explain(bx.omatadd, t, turned, out=t).scratch_bytes < values.nbytes / 8
    bx.omatadd(t, turned, beta=2, out=t)
    assert_same_bits(backend.numpy(t), values + 2 * values.transpose(axes))
