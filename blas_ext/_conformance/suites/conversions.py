"""Conversions between dtypes, scales for each channel, broadcast sides and byte orders."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import product
from typing import Any

from ..case import Case, Scale, Shape, View
from ..values import FLOAT8, FLOATS, LONGS, ML_DTYPES, RESULTS
from .draw import FLAGS, Draw, strided, turned

_SOURCES = (*RESULTS, "bool", "float8_e8m0fnu")
_REALS = tuple(name for name in FLOATS if not name.startswith("complex"))
_SWAPPABLE = tuple(name for name in RESULTS if name not in (*ML_DTYPES, "uint8", "int8"))


def _sources(result: str, among: tuple[str, ...] = _SOURCES) -> list[str]:
    """Those that may be terms of a sum."""
    refused = LONGS if result in LONGS else ()
    return [
        name
        for name in among
        if name not in refused and ("complex" in result or "complex" not in name)
    ]


def _of(dtype: str, view: View) -> View:
    return replace(view, dtype=dtype)


def _factor(draw: Draw, result: str) -> complex:
    return draw.factor(result if result in FLOATS else "float32")


def _scale(draw: Draw, result: str, shape: Shape) -> Scale | complex:
    """Along any long axis, with zeros and ones among its values."""
    axes = [axis for axis in range(1, len(shape) + 1) if shape[-axis] > 1]
    if not axes:
        return _factor(draw, result)
    axis, dtype = draw.choice(axes), draw.choice(_sources(result, FLOATS))
    values = [
        draw.pick(0, 1, *[draw.factor(dtype)] * 3, draw.random()) for _ in range(shape[-axis])
    ]
    return Scale(tuple(values), axis, dtype, draw.chance(0.3), draw.pick(1, 1, 1, 2, -1))


def _case(draw: Draw, routine: str, result: str, **arguments: Any) -> Case:
    return draw.case(routine, result, "wide", **arguments, dtype=result)


def pairs(draw: Draw) -> Iterator[Case]:
    """Every source and result: converted alone, and as either term of a sum."""
    shape: Shape
    for result in RESULTS:
        for source in _sources(result):
            shape, trans = (draw.randint(20, 50), draw.randint(65, 100)), draw.choice(FLAGS)
            a = _of(source, draw.rows("a", turned(shape, trans)))
            yield _case(draw, "omatcopy", result, a=a, trans=trans, out=draw.rows("out", shape))
            shape, flags = draw.matrix(), (draw.choice(FLAGS), draw.choice(FLAGS))
            dtypes = draw.sample([source, draw.choice(_sources(result))], 2)
            yield _case(
                draw,
                "omatadd",
                result,
                a=_of(dtypes[0], draw.input("a", turned(shape, flags[0]))),
                b=_of(dtypes[1], draw.input("b", turned(shape, flags[1]))),
                transa=flags[0],
                transb=flags[1],
                alpha=draw.pick(0, 1, *[_factor(draw, result)] * 6),
                beta=draw.pick(0, 1, 1, *[_factor(draw, result)] * 5),
                **draw.destination(shape),
            )
    for source, result, order in product(LONGS, LONGS, ("", ">")):
        shape, trans = (draw.randint(20, 50), draw.randint(65, 100)), draw.choice(FLAGS)
        a = _of(order + source, draw.rows("a", turned(shape, trans)))
        yield _case(draw, "omatcopy", result, a=a, trans=trans, out=draw.rows("out", shape))
        b = _of("float32", draw.input("b", shape))
        yield _case(draw, "omatadd", result, a=b, b=a, transb=trans, alpha=0)


def layouts(draw: Draw) -> Iterator[Case]:
    """Each size of element to each, through every kind of traffic and every routine."""
    by_size = [("uint8", *FLOAT8), ("int16", "bfloat16"), ("float32",), ("float64", "complex64")]
    for sources, results in product([*by_size, ("complex128",)], repeat=2):
        result = draw.choice(results)
        for source in _sources(result, sources)[-1:]:
            for shape, axes in [
                ((draw.randint(130, 300), draw.randint(130, 200)), (1, 0)),
                ((2, draw.randint(20, 40), 53, 3), (0, 3, 1, 2)),
                ((draw.randint(2, 5), 37, 41), (1, 2, 0)),
                ((23, 19, draw.pick(3, 5, 40)), (1, 0, 2)),
                ((draw.randint(3000, 9000),), (0,)),
                ((3, 2, 4, 2, 3, 2, 2, 3, 2), tuple(draw.sample(range(9), 9))),
            ]:
                a, out = _of(source, draw.dense("a", shape)), tuple(shape[i] for i in axes)
                alpha = draw.pick(1, _factor(draw, result), _scale(draw, result, out))
                yield _case(
                    draw, "transpose", result, a=a, axes=axes, alpha=alpha, out=draw.dense("o", out)
                )
            a, out2 = _of(source, draw.rows("a", (9, 41))), draw.output("out", (21, 25))
            yield _case(draw, "omatcopy2", result, a=a, trans="T", stridea=2, strideb=3, out=out2)
            kinds = [source] * draw.pick(1, 17) + draw.sample(_sources(result), 2) + [result]
            arrays = [_of(kind, draw.dense(f"a{i}", (7, 9))) for i, kind in enumerate(kinds)]
            where = draw.destination((7, 9 * len(kinds)))
            yield _case(draw, "concatenate", result, arrays=arrays, axis=1, **where)


def channel_scales(draw: Draw) -> Iterator[Case]:
    for result, _ in product(RESULTS, range(3)):
        shape = draw.pick((), (3,), (2, 3)) + draw.pick(draw.matrix(), (3, 150), (150, 3), (70, 90))
        source, trans = draw.choice(_sources(result)), draw.choice(FLAGS)
        a = _of(source, draw.pick(draw.dense, draw.input)("a", turned(shape, trans)))
        scaled = {"a": a, "alpha": _scale(draw, result, shape), **draw.destination(shape)}
        yield _case(draw, "omatcopy", result, trans=trans, **scaled)
        b = _of(draw.choice(_sources(result)), draw.input("b", shape))
        scaled["alpha"] = draw.pick(scaled["alpha"], scaled["alpha"], 0, 1)
        beta = _scale(draw, result, shape)
        yield _case(draw, "omatadd", result, b=b, transa=trans, beta=beta, **scaled)
    for dtype, trans in product(FLOATS, "NC"):  # with no dtype, and in place
        shape = (2, *[draw.randint(30, 150)] * 2)
        a = draw.output("a", shape)
        alpha, beta = _scale(draw, dtype, shape), _scale(draw, dtype, shape)
        yield draw.case("omatcopy", dtype, a=a, trans=trans, alpha=alpha, out=a)
        yield draw.case("omatadd", dtype, a=a, b=a, transb=trans, alpha=alpha, beta=beta, out=a)
    for result, channels in product((*_REALS, "uint8"), (1, 3, 4)):  # images, normalised
        shape = (2, channels, draw.randint(10, 40), draw.randint(30, 70))
        scale = Scale(tuple(draw.random() for _ in range(channels)), 3, "float32")
        yield _case(
            draw,
            "omatadd",
            result,
            a=_of("uint8", strided("a", shape, (0, 2, 3, 1), offset=draw.offset())),
            b=_of("float32", draw.dense("b", (channels, 1, 1))),
            alpha=scale if channels > 1 else 0.3,
            out=draw.dense("out", shape),
        )


def broadcasts(draw: Draw) -> Iterator[Case]:
    m, n = 37, 70
    shapes = [(m, n), (1, n), (m, 1), (n,), (1,), (), (3, 1, 1), (2, 1, 1, n)]
    for first, second in product(shapes, repeat=2):
        dtype = draw.choice(FLOATS)
        transa, transb = (draw.choice(FLAGS if len(each) > 1 else "NR") for each in (first, second))
        yield draw.case(
            "omatadd",
            dtype,
            a=draw.input("a", turned(first, transa)),
            b=draw.input("b", turned(second, transb)),
            transa=transa,
            transb=transb,
            alpha=draw.scalar(dtype),
            beta=draw.scalar(dtype),
            **draw.destination((2, 3, m, n)) if draw.chance(0.5) else {},
        )


def byte_orders(draw: Draw) -> Iterator[Case]:
    orders = [(">", ""), ("", ">"), (">", ">")]
    for dtype, (given, wanted) in product(_SWAPPABLE, orders):
        for trans in "NC":
            shape = draw.pick(draw.matrix(), (70, 90), (3, 200))
            a = _of(given + dtype, draw.input("a", turned(shape, trans)))
            out = _of(wanted + dtype, draw.output("out", shape))
            alpha = draw.pick(1, draw.factor(dtype))
            yield draw.case("omatcopy", dtype, a=a, trans=trans, alpha=alpha, out=out)
    for result in _SWAPPABLE:
        shape, (first, second) = draw.matrix(70), draw.sample(_sources(result, _SWAPPABLE), 2)
        a, b = _of(">" + first, draw.dense("a", shape[::-1])), _of(second, draw.input("b", shape))
        out = _of(draw.pick(">", "") + result, draw.output("out", shape))
        yield _case(draw, "omatadd", result, a=a, b=b, transa="C", alpha=0.3, out=out)
        for shape in (67, 67), (3, 45, 70):
            a = _of(">" + result, draw.dense("a", shape))
            yield draw.case("imatcopy", result, a=a, trans="C", alpha=draw.factor(result))
