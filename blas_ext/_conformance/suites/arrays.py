"""The array level's routines, flags, layouts and scalars, on small operands."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import permutations, product

import numpy as np

from ..case import Case, Scalar, Shape
from ..values import FLOATS
from .draw import ALL_DTYPES, FLAGS, KERNEL_DTYPES, Draw, itemsize, turned
from .norms import ORDERS


def _batch(draw: Draw) -> Shape:
    return draw.pick((), (), (), (1,), (3,), (2, 3), (2, 1, 2))


def copies(draw: Draw) -> Iterator[Case]:
    for dtype, trans in product(ALL_DTYPES, FLAGS):
        scalars = [1, 0, draw.factor(dtype), draw.scalar(dtype)] if dtype in FLOATS else [1]
        for alpha in [1, *scalars]:
            shape = _batch(draw) + draw.matrix()
            a, flag = draw.input("a", shape), draw.pick(trans, trans.lower())
            out = draw.destination(turned(shape, trans))
            yield draw.case("omatcopy", dtype, a=a, trans=flag, alpha=alpha, **out)


def stepped_copies(draw: Draw) -> Iterator[Case]:
    def stored(shape: Shape, stride: int | tuple[int, int]) -> Shape:
        steps = stride if isinstance(stride, tuple) else (1, stride)
        sides = zip(shape[-2:], steps, strict=True)
        return (*shape[:-2], *(side * step - draw.randrange(step) for side, step in sides))

    strides: list[int | tuple[int, int]] = [1, 2, 7, (3, 1), (2, 3)]
    for dtype, trans, stridea in product(KERNEL_DTYPES, FLAGS, strides):
        shape, strideb = _batch(draw) + draw.matrix(), draw.choice(strides)
        result = stored(turned(shape, trans), strideb)
        yield draw.case(
            "omatcopy2",
            dtype,
            a=draw.pick(draw.rows, draw.input)("a", stored(shape, stridea)),
            trans=trans,
            alpha=draw.scalar(dtype),
            stridea=stridea,
            strideb=strideb,
            **(draw.destination(result) if strideb == 1 else {"out": draw.output("out", result)}),
        )


def adds(draw: Draw) -> Iterator[Case]:
    def broadcastable(batch: Shape) -> Shape:
        return tuple(draw.pick(n, 1) for n in batch[draw.randint(0, len(batch)) :])

    for dtype, transa, transb, _ in product(FLOATS, FLAGS, FLAGS, range(4)):
        batch, matrix = _batch(draw), draw.matrix()
        batch_a, batch_b = draw.sample([batch, draw.pick(batch, broadcastable(batch))], 2)
        yield draw.case(
            "omatadd",
            dtype,
            a=draw.input("a", batch_a + turned(matrix, transa)),
            b=draw.input("b", batch_b + turned(matrix, transb)),
            transa=transa,
            transb=transb,
            alpha=draw.scalar(dtype),
            beta=draw.scalar(dtype),
            **draw.destination(batch + matrix),
        )


def scalars(draw: Draw) -> Iterator[Case]:
    """Every pair of kinds of scalar, through each kernel."""
    for dtype in FLOATS:
        factor = draw.factor(dtype)
        kinds = [0, 1, factor, Scalar(0), Scalar(1), Scalar(factor)]
        # In single precision these round to zero, to one and to a real number.
        kinds += [-1e-60, 1 + 1e-12, *([2 + 1e-60j] if dtype.startswith("complex") else [])]
        for alpha, beta in product(kinds, kinds):
            shape = draw.pick((37, 45), (3, 130), (130, 3), (20, 4, 4))
            transa, transb = draw.choice(FLAGS), draw.choice(FLAGS)
            yield draw.case(
                "omatadd",
                dtype,
                a=draw.dense("a", turned(shape, transa)),
                b=draw.dense("b", turned(shape, transb)),
                transa=transa,
                transb=transb,
                alpha=alpha,
                beta=beta,
                out=draw.dense("out", shape),
            )


def permuted_axes(draw: Draw) -> Iterator[Case]:
    def permuted(dtype: str, shape: Shape, axes: Shape | None) -> Case:
        result = shape[::-1] if axes is None else tuple(shape[axis] for axis in axes)
        a = draw.pick(draw.dense, draw.input)("a", shape)
        out = draw.pick({"out": draw.dense("out", result)}, draw.destination(result))
        return draw.case("transpose", dtype, a=a, axes=axes, alpha=draw.scalar(dtype), **out)

    for dtype in KERNEL_DTYPES:
        for rank, longest in (0, 1), (1, 300), (2, 70), (3, 36), (4, 10):
            for axes in permutations(range(rank)):
                yield permuted(dtype, tuple(draw.randint(1, longest) for _ in axes), axes)
    for dtype, rank in product(ALL_DTYPES, (3, 5, 6, 8)):
        shape = tuple(draw.randint(1, 24 // rank) for _ in range(rank))
        negative = tuple(draw.sample(range(-rank, 0), rank))
        yield permuted(dtype, shape, draw.pick(negative, negative, None))


def concatenations(draw: Draw) -> Iterator[Case]:
    for dtype, rank, count in product(ALL_DTYPES, (1, 2, 3), (1, 2, 5)):
        shape = [draw.randint(1, (300, 70, 12)[rank - 1]) for _ in range(rank)]
        axis = draw.randrange(-rank, rank)
        lengths = [draw.pick(0, 1, 3, draw.randint(1, 70), 64) for _ in range(count)]
        arrays = []
        for number, length in enumerate(lengths):
            shape[axis] = length
            arrays.append(draw.pick(draw.dense, draw.input)(f"a{number}", tuple(shape)))
        shape[axis] = sum(lengths)
        out = draw.destination(tuple(shape))
        yield draw.case("concatenate", dtype, arrays=arrays, axis=axis, **out)
    for dtype in KERNEL_DTYPES:
        arrays = [draw.input("a0", (5, 7)), draw.input("a1", (2, 3, 4))]
        yield draw.case("concatenate", dtype, arrays=arrays, axis=None, **draw.destination((59,)))


def short_joins(draw: Draw) -> Iterator[Case]:
    """Pieces that share the lines of the output, in one chunk and in several."""
    for dtype, count in product(KERNEL_DTYPES, (2, 3, 4, 19)):
        shape = draw.pick((900,), (30, 41), (3, 5, 70), (2, 300_000 // itemsize(dtype) // count))
        arrays = [draw.pick(draw.dense, draw.rows)(f"a{i}", shape) for i in range(count)]
        axis = draw.pick(-1, -1, -1, -2, 0)
        result = np.stack([np.broadcast_to(0, shape)] * count, axis).shape
        out = draw.pick({"out": draw.dense("out", result)}, draw.destination(result))
        yield draw.case("stack", dtype, arrays=arrays, axis=axis, **out)
        widths = [draw.pick(1, 1, 2, 3, 0, 7) for _ in range(count)]
        rows = draw.pick(700, 200_000 // itemsize(dtype) // max(sum(widths), 4))
        arrays = [draw.rows(f"a{i}", (rows, width)) for i, width in enumerate(widths)]
        out = draw.destination((rows, sum(widths)))
        yield draw.case("concatenate", dtype, arrays=arrays, axis=1, **out)
    for shape in (), (0,), (4, 5):
        yield draw.case("stack", "int16", arrays=[draw.input(name, shape) for name in "ab"])


def vectors_and_numbers(draw: Draw) -> Iterator[Case]:
    for dtype, shape in product(FLOATS, [(), (1,), (7,), (3000,), (20, 33)]):
        a, alpha = draw.input("a", shape), draw.scalar(dtype)
        trans, out = draw.choice("NR"), draw.destination(shape)
        yield draw.case("omatcopy", dtype, a=a, trans=trans, alpha=alpha, **out)
        b, beta = draw.pick(0, 1, 128, draw.factor(dtype), 0.1), draw.scalar(dtype)
        yield draw.case("omatadd", dtype, a=a, b=b, transb=trans, alpha=alpha, beta=beta, **out)
        if len(shape) == 1:
            second = draw.pick({}, {"b": draw.input("b", shape), "beta": beta})
            order = draw.choice(ORDERS)
            yield draw.case("norm", dtype, "finite", a=a, ord=order, alpha=alpha, **second)
    for result in "uint8", "float16", "float64":
        a = replace(draw.rows("a", (40, 70)), dtype="int8")
        yield draw.case("omatadd", result, a=a, b=127.5, transa="T", alpha=0.3, dtype=result)


def empty_shapes(draw: Draw) -> Iterator[Case]:
    shapes = [(0, 0), (0, 5), (5, 0), (0, 3, 4), (2, 0, 4)]
    for shape, trans in product(shapes, FLAGS):
        dtype = draw.choice(FLOATS)
        a, alpha, result = draw.dense("a", shape), draw.scalar(dtype), turned(shape, trans)
        for routine in "omatcopy", "omatcopy2":
            out = draw.destination(result)
            yield draw.case(routine, dtype, a=a, trans=trans, alpha=alpha, **out)
        b = draw.dense("b", result)
        yield draw.case("omatadd", dtype, a=a, b=b, transa=trans, **draw.destination(result))
        yield draw.case("imatcopy", dtype, a=a, trans=trans, alpha=alpha)
        yield draw.case("transpose", dtype, a=a, **draw.destination(shape[::-1]))
