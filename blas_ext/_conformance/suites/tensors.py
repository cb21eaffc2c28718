"""Permutations large enough for tiles of several axes, and for each way of copying one."""

import math
from collections.abc import Iterator
from itertools import product

from ..case import Case, Shape, View
from ..values import FLOATS
from .draw import KERNEL_DTYPES, Draw, itemsize, strided

_ONE_OF_EACH_SIZE = ("uint8", "float16", "float32", "float64", "complex128")


def _permute(draw: Draw, dtype: str, a: View, axes: Shape) -> Case:
    out = draw.dense("out", tuple(a.shape[axis] for axis in axes))
    alpha = draw.pick(1, 1, draw.factor(dtype))
    return draw.case("transpose", dtype, a=a, axes=axes, alpha=alpha, out=out)


def _long_side(dtype: str, *others: int) -> int:
    """Makes 40 KB, which is worth compiling byte shuffles for."""
    return 40_000 // (itemsize(dtype) * math.prod(others)) + 3


def fused_sides(draw: Draw) -> Iterator[Case]:
    for dtype in _ONE_OF_EACH_SIZE:
        for rank in 4, 5, 6:
            shape = tuple(draw.randint(2, round(2 * 20_000 ** (1 / rank))) for _ in range(rank))
            for axes in range(rank - 1, -1, -1), draw.sample(range(rank), rank):
                yield _permute(draw, dtype, draw.dense("a", shape), tuple(axes))
        yield _permute(draw, dtype, draw.dense("a", (2,) * 14), tuple(draw.sample(range(14), 14)))
        # Both sides want the middle axis.
        for first, last in (8, 3), (3, 5), (3, 40):
            shape = (first, _long_side(dtype, first, last), last)
            yield _permute(draw, dtype, draw.dense("a", shape), (2, 1, 0))
        for matrix in (3, 5), (7, 6), (11, 13):
            shape = (_long_side(dtype, *matrix), *matrix)
            yield _permute(draw, dtype, draw.dense("a", shape), (0, 2, 1))


def shared_fastest_axes(draw: Draw) -> Iterator[Case]:
    for dtype, width in product(_ONE_OF_EACH_SIZE[:3], (2, 3, 4, 5, 8, 13, 80, 333)):
        rows = draw.randint(17, 40)
        shape = (rows, _long_side(dtype, rows, width), width)
        yield _permute(draw, dtype, draw.dense("a", shape), (1, 0, 2))


def irregular_sources(draw: Draw) -> Iterator[Case]:
    """Reversed, stepped and broadcast fastest axes."""
    for dtype, axes in product(_ONE_OF_EACH_SIZE[:3], [(0, 1, 2), (1, 0, 2), (0, 2, 1)]):
        for width in 3, 90:
            shape = (19, _long_side(dtype, 19, width), width)
            yield _permute(draw, dtype, strided("a", shape, flipped=[2]), axes)
            yield _permute(draw, dtype, strided("a", shape, step=draw.randint(2, 4)), axes)
            yield _permute(draw, dtype, View("a", shape, (shape[1], 1, 0)), axes)


def three_fastest_axes(draw: Draw) -> Iterator[Case]:
    for dtype in KERNEL_DTYPES:
        if dtype in FLOATS:
            shape = tuple(draw.randint(17, 50) for _ in range(3))
            a = strided("a", shape, (1, 2, 0))
            b = strided("b", shape, (2, 0, 1), offset=draw.offset())
            beta, out = draw.factor(dtype), draw.dense("out", shape)
            yield draw.case("omatadd", dtype, a=a, b=b, alpha=1, beta=beta, out=out)
