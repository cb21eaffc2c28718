"""Scales along several axes, and quantizing and dequantizing with a scale for each block."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import product
from typing import Any

from ..blocks import STORED_FORMATS, Block, grid_of
from ..case import Case, Scale, Shape, View
from ..values import FLOAT8, FLOATS
from .draw import FLAGS, Draw, turned

_QUANTIZED = (*FLOAT8, "int8")
_UNQUANTIZED = ("float16", "bfloat16", "float32")
_BLOCKS: tuple[Block, ...] = (
    *((128, 128), (1, 32), (32, 1), (1, None), (None, 1), None),
    *((1, 1), (3, 5), (16, 200), (None, 20)),
)
_VALUES = ("finite", "finite", "special", "tiny", "subnormal", "sparse", "huge", "blocks")
_POWERS = (True, "ceil", "floor", "even")
_SCALES = ("float32", "float32", "float64", *_UNQUANTIZED[:2], *FLOAT8, "float8_e8m0fnu")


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
            power_of_two=draw.chance(0.4) and draw.choice(_POWERS),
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


def given_scales(draw: Draw) -> Iterator[Case]:
    for block, trans in product(_BLOCKS, "NT"):
        shape, result = _shape(draw), draw.choice(_QUANTIZED)
        grid = tuple(n for n in grid_of(shape, block) if n != 1 or trans == "N")
        yield draw.case(
            "quantize",
            result,
            draw.choice(_VALUES),
            a=replace(draw.input("a", turned(shape, trans)), dtype=draw.choice(_UNQUANTIZED)),
            dtype=result,
            block=block,
            trans=trans,
            scales=replace(draw.input("scales", grid), dtype=draw.choice(_SCALES)),
        )


def _format_shapes(draw: Draw) -> Iterator[Shape]:
    """Of whole blocks, with short last ones, small, and in batches. Each has whole int32 words."""
    yield draw.pick((64, 256), (128, 640), (3, 4352))
    yield draw.randint(33, 140), 8 * draw.randint(17, 90)
    yield draw.pick((2, 3), (5,)) + draw.pick(
        (draw.randint(1, 40), 8 * draw.randint(1, 9)), (33, 64)
    )


def _format_options(draw: Draw, name: str, shape: Shape) -> dict[str, Any]:
    if name == "int4":
        return {"block": draw.pick(None, (1, 2), (1, 32), (1, 50), (1, None))}
    if name != "nvfp4":
        return {}
    options = (1, 1, 0.25, 0.01, 3e-4, 1e-30, 1e-40, 1e35)
    if len(shape) != 3:
        return {"tensor_scale": draw.choice(options)}
    each = tuple(draw.choice(options) for _ in range(shape[0]))
    return {"tensor_scale": Scale(each, 1, "float32", on_host=draw.chance(0.5))}


def _format_scales(draw: Draw, name: str, shape: Shape, block: Block) -> View:
    stored = STORED_FORMATS[name]
    dtype = draw.pick(stored.scales, "uint8") if stored.scales else draw.choice(_UNQUANTIZED)
    place = draw.pick(draw.dense, draw.input)
    return replace(place("scales", grid_of(shape, block or stored.block)), dtype=dtype)


def to_formats(draw: Draw) -> Iterator[Case]:
    def case(name: str, shape: Shape, trans: str, source: str, **fixed: Any) -> Case:
        options = _format_options(draw, name, shape) | fixed
        if not fixed and draw.chance(0.2):
            options["scales"] = _format_scales(draw, name, shape, options.get("block"))
        elif name.startswith("mx"):
            options["power_of_two"] = draw.pick(None, *_POWERS)
        a = draw.pick(draw.dense, draw.dense, draw.rows, draw.input)("a", turned(shape, trans))
        return draw.case(
            "quantize",
            "float8_e4m3fn",
            draw.pick("blocks", "blocks", draw.choice(_VALUES)),
            a=replace(a, dtype=source),
            dtype=name,
            trans=trans,
            order=draw.pick("C", "C", "C", "F"),
            **options,
        )

    for name, trans, source in product(STORED_FORMATS, "NT", _UNQUANTIZED):
        for shape in _format_shapes(draw):
            yield case(name, shape, trans, source)
    for name, shape in product(STORED_FORMATS, [(0, 4), (3, 0), (1, 2), (70, 2), (5, 34)]):
        yield case(name, shape, draw.choice("NT"), draw.choice((*_UNQUANTIZED, ">float32")))
    for trans in "NT":  # more than any kernel holds
        yield case("int4", (3, 70_002), trans, "bfloat16", block=(1, None))


def from_formats(draw: Draw) -> Iterator[Case]:
    values = {"mxfp8": ("float8_e4m3fn", "uint8"), "int4": ("uint8", "int32")}
    for name, trans, result in product(STORED_FORMATS, "NT", _UNQUANTIZED):
        for shape in _format_shapes(draw):
            source, options = (
                draw.choice(values.get(name, ["uint8"])),
                _format_options(draw, name, shape),
            )
            packing = (8 if source == "int32" else 2) if STORED_FORMATS[name].is_packed else 1
            place = draw.pick(draw.dense, draw.dense, draw.rows, draw.input)
            yield draw.case(
                "dequantize",
                result,
                draw.choice(_VALUES),
                values=replace(place("values", (*shape[:-1], shape[-1] // packing)), dtype=source),
                scales=_format_scales(draw, name, shape, options.get("block")),
                dtype=result,
                format=name,
                trans=trans,
                **options,
                **draw.pick({}, draw.destination(turned(shape, trans))),
            )


def dequantized(draw: Draw) -> Iterator[Case]:
    cases = [(_shape(draw), *each) for each in product(_BLOCKS, "NT", _QUANTIZED)]
    for shape, block, trans, source in (*cases, ((0, 5), (2, 2), "T", "int8")):
        result, place = draw.choice(_UNQUANTIZED), draw.pick(draw.dense, draw.dense, draw.input)
        yield draw.case(
            "dequantize",
            result,
            draw.choice(_VALUES),
            values=replace(place("values", shape), dtype=source),
            scales=replace(place("scales", grid_of(shape, block)), dtype=draw.choice(_SCALES)),
            dtype=result,
            block=block,
            trans=trans,
            **draw.pick({}, draw.destination(turned(shape, trans))),
        )
