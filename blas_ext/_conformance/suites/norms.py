"""Each norm, through each loader, on ordinary and extreme values."""

import math
from collections.abc import Iterator
from itertools import product

from ..case import Case, Shape
from ..values import FLOATS
from .draw import FLAGS, Draw, turned

ORDERS = ("fro", "max", 1, math.inf)


def norms(draw: Draw) -> Iterator[Case]:
    def norm(dtype: str, order: object, shape: Shape, values: str, terms: int) -> Case:
        place = draw.pick(draw.dense, draw.rows, draw.input)
        transa, transb = draw.choice(FLAGS), draw.choice(FLAGS)
        first = {"a": place("a", turned(shape, transa)), "transa": transa}
        b = place("b", turned(shape[draw.pick(0, -2) :], transb))
        second = {"b": b, "transb": transb, "beta": draw.scalar(dtype)} if terms == 2 else {}
        alpha = draw.scalar(dtype)
        return draw.case("norm", dtype, values, ord=order, **first, alpha=alpha, **second)

    for dtype, order in product(FLOATS, ORDERS):
        for terms in 1, 2:
            narrow = (draw.randint(1, 17), draw.randint(300, 1300))
            shapes = [draw.matrix(), narrow, narrow[::-1], (draw.side(dtype), draw.side(dtype))]
            shapes += [(64, 128), (draw.randint(2, 90), *draw.matrix(8)), (2, 3, *draw.matrix(70))]
            for shape in shapes:
                yield norm(dtype, order, shape, "finite", terms)
            for values in "huge", "tiny":
                yield norm(dtype, order, draw.matrix(70), values, terms)
            # Small enough that some matrices hold an infinity and no NaN, and some neither.
            yield norm(dtype, order, (60, *draw.matrix(4)), "special", terms)
        yield norm(
            dtype, order, draw.pick((0, 0), (0, 5), (5, 0), (2, 0, 3), (0, 2, 3)), "finite", 1
        )
        a = draw.rows("a", (91, 91))
        yield draw.case("norm", dtype, "finite", a=a, ord=order, b=a, transb="C", beta=-1)
