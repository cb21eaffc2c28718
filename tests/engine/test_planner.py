"""The planner's predicates, each from both sides, as `explain` shows them."""

import numpy as np
import pytest
from support.data import refused
from support.imaginary import imaginary

import blas_ext as bx
from blas_ext import _settings

OUT, A, B = 1 << 40, 2 << 40, 3 << 40


def plan(shape, out_steps, a, b=None, **options):
    """Each term is (address, steps), and perhaps a scalar."""
    b = b or (B, None, 0)
    alpha, beta = ((*term, 1)[2] for term in (a, b))
    terms = (imaginary(address, shape, steps) for address, steps, *_ in (a, b))
    out = imaginary(OUT, shape, out_steps)
    return bx.explain(bx.omatadd, *terms, alpha=alpha, beta=beta, out=out, **options)


def copies(explanation):
    return str(explanation).count("copies an input aside")


@pytest.mark.parametrize(
    ("out_steps", "steps", "kernel"),
    [
        ((50, 1), (70, 1), "linear"),
        ((1, 40), (1, 40), "linear"),
        ((50, 1), (-50, 1), "linear"),
        ((50, -1), (50, -1), "linear"),
        ((50, 1), (0, 1), "linear"),
        ((50, 1), (1, 40), "tile"),
        ((1, 40), (50, 1), "tile"),
        ((50, 1), (-1, 40), "tile"),
        ((50, 1), (1, 0), "tile"),
        ((50, 1), (100, 2), "strided"),
        ((50, 1), (50, -1), "strided"),
        ((50, 1), (2, 80), "strided"),
        ((100, 2), (1, 40), "strided"),
    ],
)
def test_strides_choose_the_kernel(out_steps, steps, kernel):
    assert plan((40, 50), out_steps, (A, steps)).kernel == kernel


@pytest.mark.parametrize(("side", "kernel"), [(2, "narrow"), (16, "narrow"), (17, "tile")])
def test_a_narrow_side(side, kernel):
    assert plan((side, 99), (99, 1), (A, (1, side))).kernel == kernel
    assert plan((99, side), (side, 1), (A, (1, 99))).kernel == kernel


def test_axes_merge_only_where_every_operand_allows():
    assert "kernel, 120:" in str(plan((4, 1, 5, 6), (30, 7, 6, 1), (A, (30, 9, 6, 1))))
    assert "kernel, 4 x 30:" in str(plan((4, 5, 6), (30, 6, 1), (A, (40, 6, 1))))
    assert "kernel, 3 x 600:" in str(plan((3, 20, 30), (600, 30, 1), (A, (1, 90, 3))))
    scaled = bx.explain(bx.omatcopy, np.ones((4, 5, 6)), alpha=np.ones((4, 5, 1)))
    assert "kernel, 20 x 6:" in str(scaled)


def test_a_zero_term_does_not_sway_the_plan():
    transposed_alias = (OUT, (1, 40), 0j)
    assert plan((40, 40), (40, 1), transposed_alias, (B, (40, 1))).kernel == "linear"
    rounds_to_zero = (OUT, (1, 40), 1e-50 + 0j)
    assert plan((40, 40), (40, 1), (B, (40, 1)), rounds_to_zero).kernel == "linear"


def test_a_move_needs_no_float64(queue):
    import dpctl

    class WithoutFloat64(dpctl.SyclQueue):
        sycl_device = type("Device", (dpctl.SyclDevice,), {"has_aspect_fp64": False})(
            queue.sycl_device
        )

    limited = WithoutFloat64(queue.sycl_device)
    assert bx.explain(bx.omatcopy, np.ones((3, 3)), queue=limited).launches == 1
    with refused(bx.DeviceError, "float64"):
        bx.explain(bx.omatcopy, np.ones((3, 3)), alpha=2, queue=limited)


@pytest.mark.parametrize(
    ("term", "kernel", "count"),
    [
        ((OUT, (40, 1)), "none", 0),
        ((OUT, (40, 1), 2 + 0j), "linear", 0),
        ((OUT, (1, 40)), "swap", 0),
        ((OUT, (1, 41)), "tile", 1),
        ((OUT + 4, (40, 1)), "linear", 1),
        ((OUT + 4 * 1599, (40, 1)), "linear", 1),
        ((OUT + 4 * 1600, (40, 1)), "linear", 0),
    ],
)
def test_overlap(term, kernel, count):
    result = plan((40, 40), (40, 1), term)
    assert (result.kernel, copies(result)) == (kernel, count)


def test_only_the_host_exchanges_several_pairs_of_axes_or_goes_by_panels(queue):
    pairs = (3, 3, 5, 5), (75, 25, 5, 1), (OUT, (25, 75, 1, 5))
    dense = (40, 50), (50, 1), (OUT, (1, 40))
    assert (plan(*pairs).kernel, plan(*dense).kernel) == ("swap", "panels")
    assert copies(plan(*pairs, queue=queue)) == copies(plan(*dense, queue=queue)) == 1


@pytest.mark.parametrize(("dtype", "kernel"), [("int32", "swap"), ("float16", "tile")])
def test_only_elements_of_one_size_convert_in_place(dtype, kernel):
    a, out = imaginary(OUT, (40, 40), dtype=dtype), imaginary(OUT, (40, 40))
    result = bx.explain(bx.transpose, a, out=out, dtype="float32")
    assert (result.kernel, copies(result)) == (kernel, kernel == "tile")


def test_two_different_mirrors_cannot_share_a_swap():
    result = plan((5, 5, 5), (25, 5, 1), (OUT, (25, 1, 5)), (OUT, (5, 25, 1)))
    assert (result.kernel, copies(result)) == ("swap", 1)


@pytest.mark.parametrize(
    ("out_steps", "steps"), [((51, 1), (1, 40)), ((50, 1), (1, 41)), ((-50, 1), (-1, 40))]
)
def test_only_a_dense_transpose_goes_by_panels(out_steps, steps):
    result = plan((40, 50), out_steps, (OUT, steps))
    assert (result.kernel, copies(result)) == ("tile", 1)


def test_an_output_must_not_repeat():
    for steps in (5, 1), (1, -4), (7, 2):
        assert plan((4, 5), steps, (A, None)).launches == 1
    for steps in (4, 1), (0, 1):
        with refused(ValueError, "out", "overlaps"):
            plan((4, 5), steps, (A, None))


@pytest.mark.parametrize(("ord", "launches"), [("fro", 1), ("max", 1), (1, 2), (np.inf, 2)])
def test_the_grid_finishes_a_single_reduction(ord, launches):
    result = bx.explain(bx.norm, np.ones((40, 50)), ord)
    assert (result.grid_reduction, result.launches) == (launches == 1, launches)


def test_two_passes_are_counted():
    arguments = (500,) * 3, None, (A, (1, 500**2, 500)), (B, (500, 1, 500**2))
    assert plan(*arguments).launches == 2
    with _settings.override(disabled=("two_passes",)):
        assert plan(*arguments).launches == 1


def test_more_axes_than_any_memory_could_hold():
    with pytest.raises(MemoryError):
        bx.explain(bx.transpose, np.broadcast_to(np.uint8(1), (2,) * 50))
