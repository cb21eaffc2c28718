"""Scales along several axes, and quantizing and dequantizing with a scale for each block."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import product

from ..blocks import Block, grid_of
from ..case import Case, Shape
from ..values import FLOAT8, FLOATS
from .draw import FLAGS, Draw, turned

_QUANTIZED = (*FLOAT8, "int8")
_UNQUANTIZED = ("float16", "bfloat16", "float32")
_BLOCKS: tuple[Block, ...] = (
    *((128, 128), (1, 32), (32, 1), (1, None), (None, 1), None),
    *((1, 1), (3, 5), (16, 200), (None, 20)),
)
_VALUES = ("finite", "finite", "special", "tiny", "subnormal", "sparse", "huge")


def _shape(draw: Draw) -> Shape:
    large = (draw.pick(128, 256, draw.randint(129, 200)), draw.pick(256, draw.randint(257, 700)))
    return draw.pick(large, large, large[::-1], draw.matrix(), (2, 3, *draw.matrix(70)))


def several_axes(draw: Draw) -> Iterator[Case]:
    def scale(name: str, dtype: str, shape: Shape) -> object:
        sides = [draw.pick(length, length, 1) for length in shape]
        axis = draw.randrange(len(shape))
        sides[axis] = shape[axis]
        own = draw.choice([each for each in FLOATS if "complex" in dtype or "complex" not in each])
        return replace(draw.input(name, tuple(sides)), dtype=own)

    for dtype, _ in product(FLOATS, range(6)):
        shape = draw.pick((5, 9, 3, 32), (3, 70, 150), (40, 600), (2, 3, 2, 5, 4), (31, 17, 3))
        trans, a = draw.choice(FLAGS), draw.pick(draw.dense, draw.input)
        first = {"a": a("a", turned(shape, trans)), "alpha": scale("alpha", dtype, shape)}
        yield draw.case(
            "omatcopy", dtype, "finite", trans=trans, **first, **draw.destination(shape)
        )
        b = draw.input("b", tuple(draw.pick(length, length, 1) for length in shape))
        second = {"b": b, "beta": draw.pick(scale("beta", dtype, shape), 0.3)}
        yield draw.case(
            "omatadd", dtype, transa=trans, **first, **second, **draw.destination(shape)
        )


def quantized(draw: Draw) -> Iterator[Case]:
    def case(shape: Shape, block: Block, trans: str, source: str, result: str) -> Case:
        a = draw.pick(draw.dense, draw.dense, draw.rows, draw.input)("a", turned(shape, trans))
        return draw.case(
            "quantize",
            result,
            draw.choice(_VALUES),
            a=replace(a, dtype=source),
            dtype=result,
            block=block,
            trans=trans,
            power_of_two=draw.chance(0.3),
            order=draw.pick("C", "C", "F"),
        )

    for block, trans, source in product(_BLOCKS, "NT", _UNQUANTIZED):
        yield case(_shape(draw), block, trans, source, draw.choice(_QUANTIZED))
    for source, result in product((*_UNQUANTIZED, ">float32"), _QUANTIZED):
        yield case((40, 300), draw.choice(_BLOCKS), draw.choice(FLAGS), source, result)
    for shape in (0, 5), (5, 0), (0, 3, 4), (1, 1):
        yield case(shape, draw.choice(_BLOCKS), "T", "float32", "int8")
    for block in None, (260, 270):  # more than any kernel holds
        yield case((2, 300, 280), block, draw.choice("NT"), "bfloat16", draw.choice(_QUANTIZED))


def dequantized(draw: Draw) -> Iterator[Case]:
    kinds = ("float32", "float32", "float64", *_UNQUANTIZED[:2], *FLOAT8, "float8_e8m0fnu")
    cases = [(_shape(draw), *each) for each in product(_BLOCKS, "NT", _QUANTIZED)]
    for shape, block, trans, source in (*cases, ((0, 5), (2, 2), "T", "int8")):
        result, place = draw.choice(_UNQUANTIZED), draw.pick(draw.dense, draw.dense, draw.input)
        yield draw.case(
            "dequantize",
            result,
            draw.choice(_VALUES),
            values=replace(place("values", shape), dtype=source),
            scales=replace(place("scales", grid_of(shape, block)), dtype=draw.choice(kinds)),
            dtype=result,
            block=block,
            trans=trans,
            **draw.pick({}, draw.destination(turned(shape, trans))),
        )
