"""The array level's routines, flags, layouts and scalars, on small operands."""

from collections.abc import Iterator
from itertools import permutations, product

from ..case import Case, Scalar, Shape
from ..values import FLOATS
from .draw import ALL_DTYPES, FLAGS, KERNEL_DTYPES, Draw, turned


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
