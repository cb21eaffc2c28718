"""Each way that the host runs a join, with chunks that cut through pieces and through rows."""

import numpy as np
import pytest
from support.data import assert_same_bits, sample

import blas_ext as bx
from blas_ext import _core
from blas_ext._settings import override

PLANES, STAGED, RUNS, APART = "into records", "side by side", "a run from each", "is transposed"


@pytest.fixture(params=_core.supported_isas(), autouse=True)
def isa(request):
    with override(isa=request.param):
        yield


def check(pieces, axis, words=None, dtype=None):
    expected = np.concatenate(pieces, axis, dtype=dtype, casting="unsafe")
    if words is not None:
        plan = bx.explain(bx.concatenate, pieces, axis, dtype=dtype)
        assert words in plan.reason and plan.scratch_bytes == 0
        assert plan.launches == (len(pieces) if words == APART else 1)
    for thread_bytes, streaming_bytes in (1 << 40, 1 << 40), (512, 0):
        with override(thread_bytes=thread_bytes, streaming_bytes=streaming_bytes):
            assert_same_bits(bx.concatenate(pieces, axis, dtype=dtype), expected)
            for layout in "C", "F", "gaps":
                memory = np.zeros(2 * expected.size + 3, expected.dtype)
                wanted = memory.copy()
                part = np.s_[3::2] if layout == "gaps" else np.s_[3 : 3 + expected.size]
                order = layout.replace("gaps", "C")
                wanted[part] = expected.ravel(order)
                out = memory[part].reshape(expected.shape, order=order)
                bx.concatenate(pieces, axis, out=out, dtype=dtype)
                assert_same_bits(memory, wanted)


@pytest.mark.parametrize(
    ("rows", "widths", "dtype", "words"),
    [
        (70_001, (1, 1, 1), "u1", PLANES),
        (70_001, (3, 1), "u1", STAGED),
        (20_003, (1,) * 5, "c16", STAGED),
        (700, (1, 0, 2, 1) * 300, "u2", STAGED),
        (130, (1,) * 5000, "u1", STAGED),
        (30_001, (8, 12), "u1", RUNS),
        (100, (1,) * 7, "f4", RUNS),
        (300, (3, 700, 0, 41) * 3, "f4", RUNS),
        (3, (50_001, 7, 90_000), "f4", RUNS),
    ],
)
def test_columns(rows, widths, dtype, words):
    check([sample((rows, width), dtype, seed) for seed, width in enumerate(widths)], 1, words)


@pytest.mark.parametrize("axis", [0, 1, 2, None])
def test_crops_and_reversed_pieces(axis):
    volumes = [sample((9, 70, 90), "f4", seed) for seed in range(3)]
    check([volume[1:, 3:, :-5] for volume in volumes], axis)
    check(
        [volumes[0], volumes[1][::-1, :, ::-1], np.broadcast_to(volumes[2][0], (9, 70, 90))], axis
    )
    check([volume[:, 3:, 5, None] for volume in volumes], axis)


def test_large_transposed_pieces_have_plans_of_their_own():
    check([sample((400, 300), "f4", seed).T for seed in range(3)], 1, APART)


@pytest.mark.parametrize(
    ("rows", "width", "words"), [(9001, 1, STAGED), (3001, 3, RUNS), (5, 1, RUNS)]
)
def test_columns_of_several_dtypes(rows, width, words):
    dtypes = ["f8", "f4", "i4", "i8", "u1", "f2", ">f4", ">i8", "?"] * 2
    pieces = [
        (100 * sample((rows, width), "f8", i)).astype("i8").astype(each)
        for i, each in enumerate(dtypes)
    ]
    for result in "f4", "c8", ">f8":
        check(pieces, 1, words if result == "f4" else None, result)


@pytest.mark.parametrize("dtype", ["S3", "U2", "M8[s]", "V24"])
@pytest.mark.parametrize("width", [1, 5])
def test_elements_that_are_only_moved(dtype, width):
    size = np.dtype(dtype).itemsize
    pieces = [sample((3001, width * size), "u1", seed).view(dtype) for seed in range(3)]
    assert bx.concatenate(pieces, 1).tobytes() == np.concatenate(pieces, 1).tobytes()
    out = np.zeros(3001 * 3 * width * size + 1, "u1")[1:].view(dtype).reshape(3001, -1)
    assert bx.concatenate(pieces, 1, out=out).tobytes() == np.concatenate(pieces, 1).tobytes()


def test_a_cached_plan_serves_other_lengths_and_dtypes():
    for widths, dtypes in ((1, 1, 1), "fff"), ((1, 1, 1), "dfi"), ((2, 1), "ff"), ((1, 2), "fd"):
        check([sample((999, w), t, w) for w, t in zip(widths, dtypes, strict=True)], 1, dtype="f4")
