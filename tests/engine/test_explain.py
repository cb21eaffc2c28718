"""explain reports the plan of a call, and runs nothing."""

import re

import numpy as np
import pytest
from support.data import assert_same_bits, refused, sample

import blas_ext as bx
from blas_ext import _settings, row_major
from blas_ext._conformance import cases_for, open_space
from blas_ext._conformance.checking import Call
from blas_ext._conformance.values import make_buffers


@pytest.fixture(autouse=True)
def one_thread():
    """Many threads would cut blocks and bands smaller, so plans would differ between machines."""
    with _settings.override(thread_bytes=1 << 40):
        yield


def test_the_documented_fields_are_printed():
    plan = bx.explain(bx.omatcopy, sample((100, 200)), trans="T")
    assert (plan.routine, plan.kernel, plan.launches) == ("omatcopy", "tile", 1)
    assert (plan.scratch_bytes, plan.grid_reduction) == (0, None)
    assert "host" in plan.device
    assert plan.reason
    for field in plan.routine, plan.device, plan.kernel, plan.reason:
        assert field in str(plan)


def test_a_routine_may_be_named():
    a = sample((100, 200))
    assert str(bx.explain("omatadd", a, a)) == str(bx.explain(bx.omatadd, a, a))
    with refused((TypeError, ValueError), "gemm"):
        bx.explain("gemm", a, a)


def test_nothing_runs(backend):
    values = sample((40, 40))
    a = backend.array(values)
    bx.explain(bx.imatcopy, a, trans="T", alpha=2)
    bx.explain(bx.omatadd, a, a, out=a)
    bx.explain(row_major.imatcopy, backend.queue, "T", 20, 80, 2, a, 80, 20)
    assert_same_bits(backend.numpy(a), values)


def test_no_result_is_allocated():
    larger_than_any_memory = np.broadcast_to(np.float32(1), (2**24, 2**24))
    for routine in bx.omatcopy, bx.transpose:
        assert bx.explain(routine, larger_than_any_memory).launches == 1
    assert bx.explain(bx.concatenate, [larger_than_any_memory] * 2).launches == 2
    assert bx.explain(bx.norm, larger_than_any_memory[..., None, None]).grid_reduction


def test_arguments_are_checked_as_for_the_call():
    with refused(ValueError, "trans", "X"):
        bx.explain(bx.omatcopy, sample((2, 2)), trans="X")


@pytest.mark.parametrize("trans", "NT")
def test_overlap_that_needs_no_temporary(backend, trans):
    a, b = backend.array(sample((90, 90))), backend.array(sample((90, 90)))
    assert bx.explain(bx.imatcopy, a, trans=trans, alpha=2).scratch_bytes == 0
    assert bx.explain(bx.omatadd, a, a, transb=trans, out=a).scratch_bytes == 0
    assert bx.explain(bx.omatadd, a, b, transb=trans, out=a).scratch_bytes == 0
    assert bx.explain(bx.omatadd, a, b, transa=trans, out=b).scratch_bytes == 0


def test_other_overlap_shows_its_scratch():
    a = sample((90, 90))
    assert bx.explain(bx.omatcopy, a[::-1], out=a).scratch_bytes >= a.nbytes


def test_a_strided_batch_is_one_launch(backend):
    count = 1000
    a, b = backend.array(sample(12 * count)), backend.array(sample(12 * count))
    arguments = (backend.queue, "T", 3, 4, 1, a, 4, 12, b, 3, 12, count)
    assert bx.explain(row_major.omatcopy_batch, *arguments).launches == 1


def test_a_group_is_at_most_one_launch(backend):
    a, b = ([backend.array(sample(12)) for _ in range(50)] for _ in range(2))
    arguments = (backend.queue, "TN", [3, 4], [4, 3], [1, 2], a, [4, 3], b, [3, 3], [20, 30])
    assert 1 <= bx.explain(row_major.omatcopy_batch_group, *arguments).launches <= 2


def test_the_size_from_which_a_transpose_in_place_spares_memory():
    a = sample((300, 500))
    with _settings.override(in_place_bytes=a.nbytes):
        assert 0 < bx.explain(bx.imatcopy, a, trans="T").scratch_bytes < a.nbytes / 8
    with _settings.override(in_place_bytes=a.nbytes + 1):
        assert a.nbytes <= bx.explain(bx.imatcopy, a, trans="T").scratch_bytes < a.nbytes + 64


def test_the_conformance_cases_reach_every_kernel_at_every_element_size():
    host = open_space("host")
    suites = ("stepped_copies", "narrow_matrices", "ragged_tiles", "square_in_place")
    reached = set()
    for case in cases_for(host, suites=(*suites, "non_square_in_place")):
        buffers = make_buffers(case)
        reached.add((Call(case, host, buffers).explain().kernel, buffers["a"].itemsize))
    kernels = ["linear", "tile", "narrow", "swap", "panels", "strided"]
    assert reached >= {(kernel, size) for kernel in kernels for size in (1, 2, 4, 8, 16)}


@pytest.mark.parametrize(
    ("shape", "axes", "dtype", "kernel", "words"),
    [
        ((16, 16), (1, 0), "f4", "narrow", "blocks of 16 x 16, by whole lines, copied directly"),
        ((1164, 81), (1, 0), "f2", "tile", "x by register tiles"),
        ((48, 28, 28, 28, 48), (4, 3, 2, 1, 0), "f4", "tile", "streamed"),
        ((216, 384, 30), (1, 0, 2), "f4", "tile", "x by cells of 120 bytes"),
        ((216, 384, 3), (2, 0, 1), "u1", "narrow", "x by interleaving"),
        ((4000, 10), (1, 0), "u1", "narrow", "x by interleaving"),
        ((11, 4000), (1, 0), "u1", "narrow", "x by register tiles"),  # too many planes
        ((5, 12000), (1, 0), "f4", "narrow", "x by register tiles"),  # many rows share a line
        ((128, 256), (1, 0), "c16", "tile", "by whole lines"),
        ((1000, 3, 5), (0, 2, 1), "u1", "narrow", "1000 x 5 x 3"),
    ],
)
def test_the_block_and_the_method_are_shown(shape, axes, dtype, kernel, words):
    plan = bx.explain(bx.transpose, np.empty(shape, dtype), axes)
    assert plan.kernel == kernel
    assert words in str(plan)


def test_the_reason_is_the_true_one():
    w = sample((20, 20, 20))
    three_ways = bx.explain(bx.omatadd, w.transpose(1, 2, 0), w.transpose(2, 0, 1))
    assert "another fastest axis" in three_ways.reason
    assert "backwards" in bx.explain(bx.omatcopy, w[..., ::-1]).reason
    assert "gaps" in bx.explain(bx.omatcopy, w[..., ::2]).reason
    assert "broadcast" in bx.explain(bx.omatcopy, np.broadcast_to(w[0, 0, 0], w.shape)).reason


@pytest.mark.parametrize(
    ("mechanism", "words", "shape", "axes"),
    [
        ("interleaved", "by interleaving", (4000, 3), (1, 0)),
        ("direct", "copied directly", (100, 100), (1, 0)),
        ("line_tiles", "by whole lines", (100, 2048), (1, 0)),
        ("shift", "from a line's start", (8192, 9001), (1, 0)),
        ("bands", "in bands of", (9001, 9001), (1, 0)),
    ],
)
def test_a_mechanism_is_shown_unless_it_is_off(mechanism, words, shape, axes):
    a = np.empty(shape, "u1")
    memory = np.empty(a.size + 64, "u1")
    out = memory[(16 - memory.ctypes.data) % 64 :][: a.size].reshape(a.transpose(axes).shape)
    for disabled in (), (mechanism,):
        with bx._settings.override(disabled=disabled, prefers_cached_stores=False):
            assert (words in repr(bx.explain(bx.transpose, a, axes, out=out))) == (not disabled)


def test_runs_under_a_page_are_staged_before_they_are_streamed():
    def plan(run):
        with _settings.override(streaming_bytes=1 << 20, prefers_cached_stores=False):
            return repr(bx.explain(bx.transpose, np.empty((90, 70, run), "f4"), (1, 0, 2)))

    assert "streamed" in plan(1000)
    assert "x by cells" in plan(1000)
    assert "streamed" in plan(1100)
    assert "x by" not in plan(1100)


def test_a_sum_in_cache_keeps_short_rows_whole():
    a = np.empty((2000, 222), "c8")
    with _settings.override(streaming_bytes=16 << 20, prefers_cached_stores=False):
        plan = repr(bx.explain(bx.omatadd, a, np.empty(a.shape[::-1], a.dtype), transb="T"))
    assert re.search(r"blocks of \d+ x 222,", plan)


@pytest.mark.parametrize(
    ("shape", "is_prefetched"),
    [((900, 900), False), ((1700, 1700), True), ((130000, 12), False), ((900000, 12), True)],
)
def test_a_narrow_matrix_is_prefetched_only_from_the_streaming_size(shape, is_prefetched):
    with _settings.override(streaming_bytes=8 << 20, prefers_cached_stores=False):
        plan = repr(bx.explain(bx.omatcopy, np.empty(shape, "f4"), trans="T"))
    assert ("prefetched" in plan) == is_prefetched


def test_long_runs_are_cached_for_as_long_as_both_sides_fit():
    def streams(side, **options):
        return "streamed" in repr(bx.explain(bx.omatcopy, np.empty((side, side), "u1"), **options))

    with _settings.override(streaming_bytes=8 << 20, prefers_cached_stores=False):
        assert not streams(3000) and not streams(2000, dtype="f4")
        assert streams(3500) and streams(2100, dtype="f4")
        assert streams(3500, trans="T") and not streams(3000, trans="T")
        assert streams(2000, trans="T", dtype="f4")


@pytest.mark.parametrize("count", [4, 32])
def test_pieces_are_streamed_if_their_whole_is_large(count):
    def streams(total):
        pieces = [np.empty((total // count // 1000, 1000), "u1")] * count
        return "streamed" in repr(bx.explain(bx.concatenate, pieces))

    with _settings.override(streaming_bytes=8 << 20, prefers_cached_stores=False):
        assert streams(20_000_000) and not streams(6_000_000)
