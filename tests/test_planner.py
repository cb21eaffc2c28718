"""The planner's predicates, each from both sides. Plans only look at addresses, so none is real."""

import pytest
from support.plans import Reduction, plan_of

from blas_ext._engine.dtypes import DTYPES
from blas_ext._engine.job import Term
from blas_ext._engine.view import View

OUT, A, B = 1 << 40, 2 << 40, 3 << 40


def view(address, shape, steps, dtype="float32"):
    size = DTYPES[dtype].size
    return View(address, shape, tuple(size * step for step in steps), DTYPES[dtype])


def plan(shape, out_steps, *terms, **options):
    """Each term is (address, steps), and perhaps a scalar."""
    views = [Term(view(at, shape, steps), *scalar) for at, steps, *scalar in terms]
    return plan_of(view(OUT, shape, out_steps), views, **options)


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
    assert plan((4, 1, 5, 6), (30, 7, 6, 1), (A, (30, 9, 6, 1))).extents == (120,)
    assert plan((4, 5, 6), (30, 6, 1), (A, (40, 6, 1))).extents == (30, 4)
    assert plan((3, 20, 30), (600, 30, 1), (A, (1, 90, 3))).extents == (600, 3)


def test_a_zero_term_does_not_sway_the_plan():
    transposed_alias = (OUT, (1, 40), 0j)
    assert plan((40, 40), (40, 1), transposed_alias, (B, (40, 1))).kernel == "linear"
    rounds_to_zero = (OUT, (1, 40), 1e-50 + 0j)
    assert plan((40, 40), (40, 1), (B, (40, 1)), rounds_to_zero).kernel == "linear"


def test_a_move_needs_no_float64():
    out, a = view(OUT, (9,), (1,), "float64"), view(A, (9,), (1,), "float64")
    assert not plan_of(out, [Term(a)]).needs_float64
    assert plan_of(out, [Term(a, 2 + 0j)]).needs_float64


@pytest.mark.parametrize(
    ("term", "kernel", "copies"),
    [
        ((OUT, (40, 1)), "none", False),
        ((OUT, (40, 1), 2 + 0j), "linear", False),
        ((OUT, (1, 40)), "swap", False),
        ((OUT, (1, 41)), "tile", True),
        ((OUT + 4, (40, 1)), "linear", True),
        ((OUT + 4 * 1599, (40, 1)), "linear", True),
        ((OUT + 4 * 1600, (40, 1)), "linear", False),
    ],
)
def test_overlap(term, kernel, copies):
    result = plan((40, 40), (40, 1), term)
    assert (result.kernel, result.copy_first) == (kernel, (copies, False))


def test_only_the_host_exchanges_several_pairs_of_axes():
    arguments = ((3, 3, 5, 5), (75, 25, 5, 1), (OUT, (25, 75, 1, 5)))
    assert plan(*arguments, in_place_bytes=1).kernel == "swap"
    assert plan(*arguments).copy_first == (True, False)


@pytest.mark.parametrize(("dtype", "kernel"), [("int32", "swap"), ("float16", "tile")])
def test_only_elements_of_one_size_convert_in_place(dtype, kernel):
    result = plan_of(view(OUT, (40, 40), (40, 1)), [Term(view(OUT, (40, 40), (1, 40), dtype))])
    assert (result.kernel, result.copy_first[0]) == (kernel, kernel == "tile")


def test_two_different_mirrors_cannot_share_a_swap():
    result = plan((5, 5, 5), (25, 5, 1), (OUT, (25, 1, 5)), (OUT, (5, 25, 1)))
    assert (result.kernel, result.copy_first) == ("swap", (False, True))


@pytest.mark.parametrize(
    ("out_steps", "steps", "least", "kernel"),
    [
        ((50, 1), (1, 40), 1, "panels"),
        ((50, 1), (1, 40), 0, "tile"),
        ((51, 1), (1, 40), 1, "tile"),
        ((50, 1), (1, 41), 1, "tile"),
    ],
)
def test_only_a_dense_transpose_on_the_host_goes_by_panels(out_steps, steps, least, kernel):
    result = plan((40, 50), out_steps, (OUT, steps), in_place_bytes=least)
    assert (result.kernel, result.copy_first[0]) == (kernel, kernel != "panels")


@pytest.mark.parametrize(
    ("steps", "may_repeat"), [((5, 1), False), ((1, -4), False), ((4, 1), True), ((0, 1), True)]
)
def test_an_output_that_may_repeat_is_flagged(steps, may_repeat):
    assert plan((4, 5), steps).out_may_repeat == may_repeat


@pytest.mark.parametrize("reduction", list(Reduction)[1:], ids=lambda each: each.name)
def test_the_grid_finishes_a_single_reduction(reduction):
    result = plan((40, 50), (0, 0), (A, (50, 1)), reduction=reduction)
    assert result.grid_reduction == (reduction in (Reduction.SQUARES, Reduction.LARGEST))
