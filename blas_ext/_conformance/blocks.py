"""The oracle's ``quantize`` and ``dequantize``.

A product of two float32 numbers is exactly a float64. A quotient is not, but a float64 has more
than twice the digits, so rounding it again to float32 gives what rounding once would.
"""

from typing import Any

import numpy as np

from .case import Array
from .formats import narrow, widen
from .values import native

Block = tuple[int | None, int | None] | None

_LARGEST = {"float8_e4m3fn": 448, "float8_e5m2": 57344, "int8": 127}
_FLOAT32 = np.dtype(np.float32)


def _rounded(values: Array) -> Array:
    return widen(narrow(values, _FLOAT32))


def _block_numbers(shape: tuple[int, ...], block: Block) -> tuple[Array, Array]:
    """For each row and for each column."""
    sides = zip(shape[-2:], block or (None, None), strict=True)
    rows, cols = (np.arange(length) // (side or length) for length, side in sides)
    return rows[:, None], cols


def grid_of(shape: tuple[int, ...], block: Block) -> tuple[int, ...]:
    return (*shape[:-2], *(np.unique(numbers).size for numbers in _block_numbers(shape, block)))


@np.errstate(all="ignore")
def quantize(
    elements: Array, dtype: np.dtype[Any], block: Block, power_of_two: bool
) -> tuple[Array, Array]:
    x, (rows, cols) = widen(elements), _block_numbers(elements.shape, block)
    largest = np.zeros(grid_of(x.shape, block))
    block_of: Any = (..., rows, cols)
    np.maximum.at(largest, block_of, np.abs(x))
    scales = _rounded(largest / _LARGEST[dtype.name])
    if power_of_two:
        fraction, exponent = np.frexp(scales)
        scales = np.where(fraction > 0.5, np.ldexp(1.0, exponent), scales)
    scales = np.where(np.isfinite(largest), np.where(scales == 0, 1, scales), np.nan)
    if not power_of_two:
        before = np.nextafter(scales.astype(_FLOAT32), np.float32(0))
        scales = np.where(np.isinf(_rounded(_LARGEST[dtype.name] * scales)), before, scales)
    values = narrow(_rounded(x / scales[block_of]), dtype)
    # One that would come back infinite is the next towards zero.
    back = widen(narrow(_rounded(widen(values) * scales[block_of]), native(elements).dtype))
    if dtype.kind == "i":
        values -= np.sign(values) * np.isinf(back)
    else:
        values = (values.view(np.uint8) - np.isinf(back)).view(dtype)
    return values, narrow(scales, _FLOAT32)


@np.errstate(all="ignore")
def dequantize(values: Array, scales: Array, dtype: np.dtype[Any], block: Block) -> Array:
    rows, cols = _block_numbers(values.shape, block)
    return narrow(_rounded(widen(values) * _rounded(widen(scales))[..., rows, cols]), dtype)
