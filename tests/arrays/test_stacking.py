"""`stack`, lists of arrays as operands, and joins along short axes."""

from itertools import product

import numpy as np
import pytest
import torch
from numpy.exceptions import AxisError
from support.data import assert_same_bits, refused, sample

import blas_ext as bx
from blas_ext import _core
from blas_ext._settings import override

IMAGES = [sample((20, 30, 3), "uint8", seed) for seed in range(4)]


@pytest.mark.parametrize("axis", range(-4, 4))
def test_stack_is_numpys(backend, axis):
    result = bx.stack(map(backend.array, IMAGES), axis, queue=backend.queue)
    assert_same_bits(backend.numpy(result), np.stack(IMAGES, axis))


def test_refusals():
    with refused(ValueError, "arrays[1]", "(20, 30)", "(20, 30, 3)"):
        bx.stack([IMAGES[0], IMAGES[1][..., 0]])
    with refused(TypeError, "arrays[1]", "dtype"):
        bx.stack([IMAGES[0], IMAGES[1].astype("f4")])
    with refused(AxisError, 4):
        bx.stack(IMAGES, 4)
    with refused(TypeError, "axis"):
        bx.stack(IMAGES, None)
    with refused(ValueError, "empty"):
        bx.stack([])


def test_a_list_of_arrays_is_stacked(backend):
    images, expected = [*map(backend.array, IMAGES)], np.stack(IMAGES)
    result = bx.transpose(images, (0, 3, 1, 2), queue=backend.queue)
    assert_same_bits(backend.numpy(result), expected.transpose(0, 3, 1, 2))
    result = bx.omatcopy([images[:2], images[2:]], alpha=0.5, dtype="f4", queue=backend.queue)
    assert_same_bits(backend.numpy(result), expected.reshape(2, 2, 20, 30, 3) / np.float32(2))


def test_a_list_of_tensors_gives_an_array():
    rows = [torch.full((3,), value, dtype=torch.bfloat16) for value in (1, 2)]
    assert bx.omatcopy(rows, trans="T").astype("f4").tolist() == [[1, 2]] * 3


def test_a_list_of_arrays_takes_the_other_operands_dtype():
    a = sample((2, 3))
    assert_same_bits(bx.omatadd(a, list(a.astype("f8"))), 2 * a)
    assert_same_bits(bx.omatcopy([a[0], a[1].astype("f8")]), a.astype("f8"))


@pytest.mark.parametrize("dtype", ["uint8", "int16", "float32", "float64"])
@pytest.mark.parametrize("streaming_bytes", [0, 1 << 40])
@pytest.mark.parametrize("isa", _core.supported_isas())
def test_planes_become_pixels_at_any_address(isa, dtype, streaming_bytes):
    with override(isa=isa, streaming_bytes=streaming_bytes, prefers_cached_stores=False):
        for count, length, offset in product((2, 3, 4), (512, 777, 100_003), range(17)):
            planes = [sample((length,), dtype, seed) for seed in range(count)]
            buffer = np.zeros(count * length + 32, dtype)
            expected, part = buffer.copy(), np.s_[offset : offset + count * length]
            expected[part] = np.stack(planes, 1).ravel()
            bx.stack(planes, 1, out=buffer[part].reshape(length, count))
            assert_same_bits(buffer, expected)
        assert ("streamed" in repr(bx.explain(bx.stack, planes, 1))) == (streaming_bytes == 0)


@pytest.mark.parametrize("widths", [(25, 25), (100, 0, 31), (17, 400, 3, 60)])
@pytest.mark.parametrize("order", "CF")
def test_threads_share_a_few_small_pieces_by_rows(widths, order):
    rows = 100_000 // sum(widths)
    pieces = [np.asarray(sample((rows, width), "f4", width), order=order) for width in widths]
    threads = bx.get_num_threads()
    bx.set_num_threads(2)
    try:
        plan, result = bx.explain(bx.concatenate, pieces, 1), bx.concatenate(pieces, 1)
    finally:
        bx.set_num_threads(threads)
    assert "chunks of" in repr(plan) and f"chunks of {rows} x" not in repr(plan)
    assert_same_bits(result, np.concatenate(pieces, 1))


def test_bad_lists_of_arrays():
    with refused(TypeError, "a", "dtype"):
        bx.omatcopy([torch.ones(2, dtype=torch.bfloat16), torch.ones(2)])
    endless = [np.ones(2)]
    endless.append(endless)
    with refused(ValueError, "a", 64):
        bx.omatcopy(endless, dtype="f4")


def test_a_number_is_added_to_a_list_of_integers():
    assert bx.omatadd([[1, 2]], 0.5, alpha=0).tolist() == [[0.5, 0.5]]
