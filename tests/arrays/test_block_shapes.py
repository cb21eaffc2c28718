"""Arrays of many blocks, with the sides and pitches at which the cpu family changes its ways."""

import math

import numpy as np
import pytest

import blas_ext as bx
from blas_ext import _settings

SIDES = [3, 15, 16, 40, 127, 128, 129, 255, 256, 320, 321, 513, 1024, 1025, 1500, 2048, 4099]
ROUTES = {
    "cached": {"streaming_bytes": 1 << 40, "prefers_cached_stores": False},
    "streamed": {"streaming_bytes": 0, "prefers_cached_stores": False},
    "distant": {"streaming_bytes": 0, "prefers_cached_stores": True},
}
DTYPES = ["uint8", "int16", "float32", "float64", "complex64", "complex128"]
MOST_BYTES = 6 << 20


def matrix_in_buffer(rng, shape, dtype):
    """At any offset, and dense, padded a little, or padded to a power of two."""
    rows, cols = shape
    pitch = rng.choice([cols, cols, cols + 3, 1 << int(cols).bit_length()])
    offset = rng.integers(64)
    buffer = rng.integers(100, size=offset + rows * pitch + 64, dtype="uint8").astype(dtype)
    return buffer, lambda flat: flat[offset:][: rows * pitch].reshape(rows, pitch)[:, :cols]


def random_call(rng, dtype, queue):
    shapes = [(m, n) for m in SIDES for n in SIDES if m * n * dtype.itemsize <= MOST_BYTES]
    shape = shapes[rng.integers(len(shapes))]
    buffer, within = matrix_in_buffer(rng, shape, dtype)
    source, a_within = matrix_in_buffer(rng, shape[::-1], dtype)
    a, out, expected = a_within(source), within(buffer), buffer.copy()
    form = rng.choice(["move", "scale", "add"]) if dtype.kind in "fc" else "move"
    if form == "add":
        within(expected)[...] = 2 * out + a.T
        bx.omatadd(out, a, transb="T", alpha=2, out=out, queue=queue)
    else:
        alpha = 1 if form == "move" else 3
        within(expected)[...] = alpha * a.T
        bx.omatcopy(a, trans="T", alpha=alpha, out=out, queue=queue)
    assert np.array_equal(buffer, expected), (form, shape, a.strides, out.strides)


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("route", ROUTES)
def test_whole_buffers_are_right(numpy_queue, dtype, route):
    rng = np.random.default_rng([list(ROUTES).index(route), DTYPES.index(dtype)])
    with _settings.override(**ROUTES[route]):
        for _ in range(25):
            random_call(rng, np.dtype(dtype), numpy_queue)


@pytest.mark.parametrize("dtype", ["uint8", "int16"])
def test_small_elements_whose_rows_share_cache_sets(backend, dtype):
    memory = np.random.default_rng(0).integers(100, size=(3, 90, 2048)).astype(dtype)
    for a in memory[0, :, 5:708], memory[0, :, 3:1500:2], memory[:, :70, :300], memory[0, :, :40]:
        source = backend.space.view(
            backend.space.upload(memory.ravel()),
            (a.ctypes.data - memory.ctypes.data) // a.itemsize,
            a.shape,
            tuple(stride // a.itemsize for stride in a.strides),
        )
        with _settings.override(**ROUTES["streamed"]):
            assert np.array_equal(backend.numpy(bx.transpose(source, queue=backend.queue)), a.T)


def random_tensor(rng, shape, dtype):
    """In any order of axes, and now and then reversed, stepped or padded along one."""
    order = rng.permutation(len(shape))
    steps = rng.choice([1, 1, 1, 1, 1, 1, 1, -1, 2], len(shape))
    stored = [shape[axis] * abs(steps[axis]) + (rng.random() < 0.1) for axis in order]
    offset = rng.integers(64)
    buffer = np.resize(rng.integers(100, size=4099).astype(dtype), offset + math.prod(stored))

    def within(flat):
        whole = flat[offset:].reshape(stored).transpose(np.argsort(order))
        return whole[tuple(np.s_[::step] for step in steps)][tuple(map(slice, shape))]

    return buffer, within


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("route", ROUTES)
def test_tensors_of_many_blocks(numpy_queue, dtype, route):
    rng = np.random.default_rng([list(ROUTES).index(route), DTYPES.index(dtype)])
    elements = 1_500_000 / np.dtype(dtype).itemsize
    for rank in [3, 3, 3, 4, 4, 5, 6, 8]:
        shape = [max(2, round(elements**share)) for share in rng.dirichlet(np.ones(rank))]
        (buffer, within), *terms = (random_tensor(rng, shape, dtype) for _ in range(3))
        a, b = (view(flat) for flat, view in terms)
        out, expected = within(buffer), buffer.copy()
        with _settings.override(**ROUTES[route]):
            if np.dtype(dtype).kind in "fc" and rng.random() < 0.5:
                b = b if rng.random() < 0.5 else out
                within(expected)[...] = 2 * a + b
                bx.omatadd(a, b, alpha=2, out=out, queue=numpy_queue)
            else:
                within(expected)[...] = a
                bx.omatcopy(a, out=out, queue=numpy_queue)
        assert np.array_equal(buffer, expected), (shape, a.strides, b.strides, out.strides)


@pytest.mark.parametrize("route", ROUTES)
@pytest.mark.parametrize("count", [5, 17])
def test_joined_pieces_leave_the_rest_of_the_buffer_alone(numpy_queue, route, count):
    rng = np.random.default_rng(count)
    for _ in range(30):
        dtype, axis = rng.choice(DTYPES), rng.integers(2)
        shape = rng.choice([16, 40, 129, 256, 321, 513], 2)
        source, piece_within = matrix_in_buffer(rng, shape, dtype)
        pieces = [piece_within(source)] * count
        if rng.random() < 0.7:  # in memory of their own, in either order
            order = rng.choice(["C", "F"])
            pieces = [np.asarray(piece + i, order=order) for i, piece in enumerate(pieces)]
        joined = np.concatenate(pieces, axis)
        buffer, within = matrix_in_buffer(rng, joined.shape, dtype)
        expected = buffer.copy()
        within(expected)[...] = joined
        with _settings.override(**ROUTES[route]):
            bx.concatenate(pieces, axis, out=within(buffer), queue=numpy_queue)
        assert np.array_equal(buffer, expected), (dtype, shape, axis, pieces[0].strides)
