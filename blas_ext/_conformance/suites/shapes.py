"""Shapes that reach each kernel's interior, edges and special paths."""

from collections.abc import Callable, Iterator
from itertools import product

from ..case import Case, Shape, View
from ..values import FLOATS
from .draw import KERNEL_DTYPES, Draw, itemsize, strided, turned

Placer = Callable[[str, Shape], View]


def _copy(draw: Draw, dtype: str, shape: Shape, place: Placer, trans: str, alpha: object) -> Case:
    a, out = place("a", shape), place("out", turned(shape, trans))
    return draw.case("omatcopy", dtype, a=a, trans=trans, alpha=alpha, out=out)


def _add(draw: Draw, dtype: str, shape: Shape, place: Placer, flags: str) -> Case:
    transa, transb = (draw.choice({"N": "NR", "T": "TC"}[flag]) for flag in flags)
    return draw.case(
        "omatadd",
        dtype,
        a=place("a", turned(shape, transa)),
        b=place("b", turned(shape, transb)),
        transa=transa,
        transb=transb,
        alpha=draw.pick(1, draw.factor(dtype), draw.scalar(dtype)),
        beta=draw.pick(1, draw.factor(dtype)),
        out=place("out", shape),
    )


def _transposing(draw: Draw, dtype: str, shape: Shape) -> Iterator[Case]:
    """A dense move, and one other call that transposes."""
    yield _copy(draw, dtype, shape, draw.dense, "T", 1)
    place = draw.pick(draw.dense, draw.rows)
    if dtype in FLOATS and draw.chance(0.5):
        yield _add(draw, dtype, turned(shape, "T"), place, draw.pick("NT", "TN", "TT"))
    else:
        yield _copy(draw, dtype, shape, place, draw.choice("TC"), draw.scalar(dtype))


def _every_operation(draw: Draw, dtype: str, shape: Shape, place: Placer) -> Iterator[Case]:
    for trans in "NTCR" if dtype.startswith("complex") else "NT":
        yield _copy(draw, dtype, shape, place, trans, 1)
    if dtype in FLOATS:
        for flags in "NR", "TC":
            yield _copy(draw, dtype, shape, place, draw.choice(flags), draw.factor(dtype))
        for flags in "NN", "NT", "TN", "TT":
            yield _add(draw, dtype, shape, place, flags)


def narrow_matrices(draw: Draw) -> Iterator[Case]:
    for dtype, side in product(KERNEL_DTYPES, range(1, 18)):
        for trans in "NT":
            length = draw.pick(draw.randint(18, 300), draw.randint(300, 1300), 1024)
            yield from _transposing(draw, dtype, turned((side, length), trans))


def small_matrices(draw: Draw) -> Iterator[Case]:
    for dtype in KERNEL_DTYPES:
        squares = [(side, side) for side in (1, 2, 3, 4, 5, 6, 7, 8, 16, 17, 32)]
        for matrix in squares + [draw.matrix(longest) for longest in (4, 8, 17) * 4]:
            count = draw.randint(2, min(700, 20_000 // (matrix[0] * matrix[1])))
            yield from _transposing(draw, dtype, (count, *matrix))


def ragged_tiles(draw: Draw) -> Iterator[Case]:
    shape: Shape
    for dtype in KERNEL_DTYPES:
        for _ in range(2 if dtype in FLOATS else 8):
            shape = (draw.side(dtype), draw.side(dtype))
            yield from _every_operation(draw, dtype, shape, draw.rows)
        # Longer than any walk of the CPU kernels.
        for shape in (19, 4200), (4200, 19), (3, 70, 67):
            yield from _transposing(draw, dtype, shape)
        # Sides next to a multiple of every tile's.
        for shape in (63, 65), (65, 127), (129, 64), (128, 31), (33, 257):
            yield from _transposing(draw, dtype, shape)


def aligned_tiles(draw: Draw) -> Iterator[Case]:
    def padded(buffer: str, shape: Shape) -> View:
        return strided(buffer, shape, padding=-shape[-1] % 64)

    for dtype in KERNEL_DTYPES:
        side = 256 if itemsize(dtype) <= 2 else 128
        for shape in (side, side), (2, 64, 192):
            yield from _every_operation(draw, dtype, shape, strided)
        yield from _every_operation(draw, dtype, (side - 27, side + 5), padded)
        # A row of 4 KiB maps every row to the same cache sets.
        yield _copy(draw, dtype, (72, 4096 // itemsize(dtype)), strided, "T", 1)
        yield _copy(draw, dtype, (4096 // itemsize(dtype), 72), strided, "T", 1)
