"""Outputs that share memory with inputs."""

from collections.abc import Iterator
from itertools import product

from ..case import Case, View
from ..values import FLOATS
from .draw import ALL_DTYPES, FLAGS, KERNEL_DTYPES, Draw, strided, turned


def square_in_place(draw: Draw) -> Iterator[Case]:
    for dtype, trans in product(KERNEL_DTYPES, FLAGS):
        for side in draw.randint(1, 8), draw.randint(9, 70), 64, draw.side(dtype):
            batch = draw.pick((), (), (3,)) if side <= 70 else ()
            a = draw.pick(strided, draw.rows, draw.output)("a", (*batch, side, side))
            yield draw.case("imatcopy", dtype, a=a, trans=trans, alpha=draw.scalar(dtype))
    for dtype, transa, transb in product(FLOATS, FLAGS, FLAGS):
        for other in "a", draw.pick("b", "b first"):
            side = draw.pick(draw.randint(1, 70), 64, 91, draw.side(dtype) // 2)
            shape = (*draw.pick((), (), (), (2,)), side, side)
            out = draw.pick(strided, draw.rows, draw.output)("a", shape)
            second = out if other == "a" else draw.rows("b", shape)
            a, b = (second, out) if other == "b first" else (out, second)
            scalars = {"alpha": draw.scalar(dtype), "beta": draw.scalar(dtype)}
            yield draw.case(
                "omatadd", dtype, a=a, b=b, transa=transa, transb=transb, **scalars, out=out
            )


def non_square_in_place(draw: Draw) -> Iterator[Case]:
    # Coprime sides, sides with a common factor, and one side a multiple of the other.
    fixed = [(2, 3), (1, 9), (9, 1), (97, 61), (60, 96), (128, 32), (3, 401), (401, 3), (4, 6, 10)]
    for dtype in KERNEL_DTYPES:
        drawn = [draw.matrix(70) for _ in range(8)] + [(draw.side(dtype), draw.side(dtype))]
        for shape in [*fixed, *drawn, (3, *draw.matrix())]:
            axes = list(range(len(shape)))
            a = strided("a", shape, draw.pick(axes, axes[::-1]), offset=draw.offset())
            trans = draw.choice("TC")
            yield draw.case("imatcopy", dtype, a=a, trans=trans, alpha=draw.scalar(dtype))
    for dtype, trans in product(ALL_DTYPES, FLAGS):
        a = (draw.dense if trans in "TC" else draw.output)("a", draw.matrix())
        yield draw.case("imatcopy", dtype, a=a, trans=trans, alpha=draw.scalar(dtype))


def overlaps(draw: Draw) -> Iterator[Case]:
    for dtype, trans in product(KERNEL_DTYPES, FLAGS):
        side = draw.randint(2, 70)
        for shape in (side, side), draw.matrix(70), (3, *draw.matrix()):
            result = turned(shape, trans)
            shifted = (
                strided("a", shape, offset=70),
                strided("a", result, offset=70 + draw.pick(-70, -1, 0, 1, 16)),
            )
            arbitrary = draw.input("a", shape), draw.output("a", result)
            interleaved = strided("a", shape, step=2), strided("a", result, step=2, offset=1)
            mirrored = strided("a", shape), strided("a", result, flipped=[draw.randrange(2)])
            for a, out in draw.sample([shifted, arbitrary, interleaved, mirrored], 3):
                alpha = draw.scalar(dtype)
                yield draw.case("omatcopy", dtype, a=a, trans=trans, alpha=alpha, out=out)
    for dtype, transb in product(FLOATS, FLAGS):
        side = draw.randint(2, 50)
        stack = strided("a", (3, side, side))
        first_matrix = View("a", (side, side), (side, 1))
        first_row = View("a", (side, side), (0, 1))
        for b in first_matrix, first_row, draw.input("a", stack.shape):
            beta = draw.factor(dtype)
            yield draw.case("omatadd", dtype, a=stack, b=b, transb=transb, beta=beta, out=stack)
    for dtype in KERNEL_DTYPES:
        cube = strided("a", (11, 11, 11))
        for axes in (1, 2, 0), (2, 1, 0), (1, 0, 2):
            yield draw.case("transpose", dtype, a=cube, axes=axes, out=cube)
        halves = [strided("a", (9, 20), offset=180), strided("a", (9, 20))]
        for axis, joined in (0, (18, 20)), (1, (9, 40)):
            out = strided("a", joined)
            yield draw.case("concatenate", dtype, arrays=halves, axis=axis, out=out)


def permuted_in_place(draw: Draw) -> Iterator[Case]:
    for dtype, rank in product(KERNEL_DTYPES, (0, 1, 2, 3, 3, 4, 4, 5, 6, 11)):
        longest = {3: 40, 4: 13, 5: 7, 6: 5, 11: 3}.get(rank, 90)
        shape = tuple(
            draw.pick(3 if rank < 11 else 2, draw.randint(1, longest)) for _ in range(rank)
        )
        axes, offset = tuple(draw.sample(range(rank), rank)), draw.offset()
        a = strided("a", shape, draw.pick(None, None, range(rank)[::-1]), offset=offset)
        yield draw.case("itranspose", dtype, a=a, axes=draw.pick(axes, axes, None))
        out = strided("a", tuple(shape[axis] for axis in axes), offset=offset)
        yield draw.case("transpose", dtype, a=a, axes=axes, alpha=draw.factor(dtype), out=out)
