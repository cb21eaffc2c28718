"""Packing, unpacking and mirroring triangles, at both levels."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import product
from typing import Any

from ..case import Case, Shape, View
from ..values import FLOAT8, INTEGERS
from .draw import KERNEL_DTYPES, Draw, strided, turned
from .onemkl import LAYOUTS

_FILLS = ("zero", "symmetric", "hermitian", "antisymmetric", "antihermitian")
_DTYPES = (*KERNEL_DTYPES, FLOAT8[0])


def _squares(draw: Draw) -> Iterator[Shape]:
    """Of several blocks, of a few tiles, and batches of small ones."""
    for batch, n in [
        ((), draw.pick(256, draw.randint(130, 300))),
        (draw.pick((), (2,)), draw.randint(1, 70)),
        (draw.pick((37,), (3, 5), (300,)), draw.pick(1, 2, 3, 8, draw.randint(4, 19))),
    ]:
        yield *batch, n, n


def _packed(square: Shape, diagonal: bool) -> Shape:
    n = square[-1] - (not diagonal)
    return *square[:-2], max(n, 0) * (n + 1) // 2


def _fill(draw: Draw, dtype: str) -> str:
    return draw.choice(_FILLS[:3] if dtype in INTEGERS else _FILLS)


def _output(draw: Draw, shape: Shape) -> dict[str, Any]:
    return draw.pick({}, {"out": draw.dense("out", shape)}, {"out": draw.output("out", shape)})


def packed(draw: Draw) -> Iterator[Case]:
    def both_ways(dtype: str, square: Shape, **options: Any) -> Iterator[Case]:
        vector, place = _packed(square, options["diagonal"]), draw.pick(draw.dense, draw.input)
        a = place("a", square)
        yield draw.case("pack_triangle", dtype, a=a, **options, **_output(draw, vector))
        if square[-1] > 0:
            options |= {"packed": place("packed", vector), "fill": _fill(draw, dtype)}
            options |= _output(draw, square) or {"order": draw.choice("CF")}
            yield draw.case("unpack_triangle", dtype, **options)

    for dtype, uplo, by in product(_DTYPES, "LU", ("rows", "columns")):
        for square in _squares(draw):
            yield from both_ways(dtype, square, uplo=uplo, by=by, diagonal=draw.chance(0.6))
    for square, diagonal in product([(0, 0), (1, 1), (0, 4, 4), (3, 1, 1)], (True, False)):
        yield from both_ways("float32", square, uplo="U", diagonal=diagonal)


def expanded(draw: Draw) -> Iterator[Case]:
    for dtype, uplo in product(_DTYPES, "LU"):
        for square in _squares(draw):
            a = draw.pick(draw.dense, draw.rows, draw.output)("a", square)
            for where in {"out": a}, _output(draw, square):
                yield draw.case(
                    "expand_triangle", dtype, a=a, uplo=uplo, fill=_fill(draw, dtype), **where
                )


def overlapping(draw: Draw) -> Iterator[Case]:
    """And in the other byte order, which takes the same ways through scratch."""
    for dtype, uplo in product(("float32", "complex128"), "LU"):
        n = draw.randint(33, 150)
        a, vector = strided("a", (n, n)), strided("a", _packed((n, n), True), offset=draw.offset())
        options = {"uplo": uplo, "fill": _fill(draw, dtype)}
        yield draw.case("pack_triangle", dtype, a=a, uplo=uplo, out=vector)
        yield draw.case("unpack_triangle", dtype, packed=vector, out=a, **options)
        for out in replace(a, strides=turned(a.strides, "T")), replace(a, offset=1):
            yield draw.case("expand_triangle", dtype, a=a, out=out, **options)
        swapped = replace(a, buffer="b", dtype=f">{dtype}")
        moved = replace(swapped, offset=3)
        for source, out in (swapped, swapped), (swapped, a), (a, swapped), (swapped, moved):
            yield draw.case("expand_triangle", dtype, a=source, out=out, **options)


def in_flat_buffers(draw: Draw) -> Iterator[Case]:
    for layout, uplo, dtype in product(LAYOUTS, "LU", KERNEL_DTYPES):
        n = draw.pick(0, 1, draw.randint(2, 60), draw.randint(100, 280))
        lda = max(n, 1) + draw.pick(0, 0, 1, 7)
        a = View("a", (max(lda * (n - 1) + n, 0),), (1,), draw.offset())
        ap = View(draw.pick("ap", "ap", "ap", "a"), _packed((n, n), True), (1,), draw.offset())
        yield draw.case(f"{layout}.trttp", dtype, uplo=uplo, n=n, a=a, lda=lda, ap=ap)
        yield draw.case(f"{layout}.tpttr", dtype, uplo=uplo, n=n, ap=ap, a=a, lda=lda)
