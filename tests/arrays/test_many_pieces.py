"""`concatenate` and the group forms, with enough entries for tables and for threads."""

import numpy as np
import pytest
from support.data import assert_same_bits, refused, sample

import blas_ext as bx
from blas_ext import _settings, row_major

# Two long runs that interleave, and a few that are in neither.
LENGTHS = [2, 3] * 20 + [0, 1, 5, 5]


@pytest.mark.parametrize("axis", [0, 1, None])
def test_pieces_of_several_layouts(backend, axis):
    pieces = [sample((length, 7), seed=i) for i, length in enumerate(LENGTHS)]
    pieces[6] = np.asfortranarray(pieces[6])
    pieces = [piece.T if axis == 1 else piece for piece in pieces]
    placed = [backend.array(piece) for piece in pieces]
    with _settings.override(thread_bytes=128):
        result = bx.concatenate(placed, axis)
    assert_same_bits(backend.numpy(result), np.concatenate(pieces, axis))
    is_one_launch = backend.device == "host" and axis is not None  # one piece can't be flattened
    assert bx.explain(bx.concatenate, placed, axis).launches == (1 if is_one_launch else 2 + 4)


def test_pieces_alike_are_one_launch_even_with_many_axes(backend):
    pieces = [sample((2,) * 10, seed=i).T for i in range(16)]
    placed = [backend.array(piece) for piece in pieces]
    assert bx.explain(bx.concatenate, placed).launches == 1
    assert_same_bits(backend.numpy(bx.concatenate(placed)), np.concatenate(pieces))


def test_a_run_with_awkward_pieces_and_pieces_of_the_output(numpy_queue):
    out = sample((40, 3))
    pieces = [sample((1, 3), seed=i) for i in range(37)] + [out[:1], out[38:39], out[1:2]]
    pieces[5] = pieces[5].astype(">f4")
    expected = np.concatenate(pieces)
    assert_same_bits(bx.concatenate(pieces, out=out, queue=numpy_queue), expected)


def test_many_small_groups_are_shared_between_threads():
    sides = [1 + i % 9 for i in range(200)]
    a = [sample((side, side), seed=side) for side in sides]
    b = [np.zeros_like(each) for each in a]
    with _settings.override(thread_bytes=1024):
        row_major.omatcopy_batch_group(
            None, "T" * 200, sides, sides, sides, a, sides, b, sides, [1] * 200
        )
    for side, before, after in zip(sides, a, b, strict=True):
        assert_same_bits(after, side * before.T)


def test_an_endless_sequence_is_refused_at_once():
    endless, group = range(2**60), row_major.imatcopy_batch_group
    with refused(TypeError, "ab[0]", "int"):
        group(None, ["N"], [2], [2], [1], endless, [2], [2], [2**60])
    with refused(ValueError, "trans", 2**60):
        group(None, ["N"], [2], [2], [1], [sample(4)], [2], [2], endless)
    with refused(TypeError, "dependencies"):
        row_major.imatcopy(None, "N", 2, 2, 1, sample(4), 2, 2, endless)
    with pytest.raises(MemoryError):
        bx.concatenate(endless)


def test_group_count_is_to_be_left_out():
    arguments = None, ["N"], [2], [2], [1], [sample(4)], [2], [2]
    for more, named in [((1, [1]), {}), ((1, [1], []), {}), (([1],), {"group_count": 1})]:
        with refused(TypeError, "group_count", "leave it out"):
            row_major.imatcopy_batch_group(*arguments, *more, **named)
