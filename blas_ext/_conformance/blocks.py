"""The oracle's ``quantize`` and ``dequantize``.

A product of two float32 numbers is exactly a float64. A quotient is not, but a float64 has more
than twice the digits, so rounding it again to float32 gives what rounding once would.
"""

from typing import Any, NamedTuple

import numpy as np

from .case import Array
from .formats import narrow, widen
from .values import numpy_dtype

Block = tuple[int | None, int | None] | None

_FLOAT32 = np.dtype(np.float32)
_E2M1 = np.array([0, 0.5, 1, 1.5, 2, 3, 4, 6])
# The largest of each kind of value, and its binary digits.
_VALUES = {
    "float8_e4m3fn": (448, 4),
    "float8_e5m2": (57344, 3),
    "int8": (127, 7),
    "e2m1": (6, 2),
    "int4": (7, 3),
}


class Stored(NamedTuple):
    values: str
    block: Block = None
    scales: str | None = "float32"  # None for the numbers' dtype
    rule: str = "quotient"

    @property
    def is_packed(self) -> bool:
        return self.values in ("e2m1", "int4")


STORED_FORMATS = {
    "mxfp8": Stored("float8_e4m3fn", (1, 32), "float8_e8m0fnu", "floor"),
    "mxfp4": Stored("e2m1", (1, 32), "float8_e8m0fnu", "floor"),
    "nvfp4": Stored("e2m1", (1, 16), "float8_e4m3fn", "relative"),
    "int4": Stored("int4", (1, 128), None, "half range"),
}


def _rounded(values: Array) -> Array:
    return widen(narrow(values, _FLOAT32))


def _block_numbers(shape: tuple[int, ...], block: Block) -> tuple[Array, Array]:
    """For each row and for each column."""
    sides = zip(shape[-2:], block or (None, None), strict=True)
    rows, cols = (np.arange(length) // (side or length) for length, side in sides)
    return rows[:, None], cols


def grid_of(shape: tuple[int, ...], block: Block) -> tuple[int, ...]:
    return (*shape[:-2], *(np.unique(numbers).size for numbers in _block_numbers(shape, block)))


def _encode(x: Array, values: str) -> Array:
    """The nearest codes, each in a byte."""
    if values == "int4":
        return np.asarray(narrow(x, np.dtype("int8")).clip(-8, 7) + 8, np.uint8)
    if values != "e2m1":
        return narrow(x, numpy_dtype(values)).view(np.uint8)
    size, middles = np.abs(x), (_E2M1[:-1] + _E2M1[1:]) / 2
    below, above = (np.searchsorted(middles, size, side) for side in ("left", "right"))
    codes = np.where(below % 2 == 0, below, above) + 8 * np.signbit(x)
    return np.where(np.isnan(x), 0, codes).astype(np.uint8)


def _decode(codes: Array, values: str) -> Array:
    if values == "e2m1":
        return np.concatenate([_E2M1, -_E2M1]).take(codes)
    return np.asarray(codes - 8.0) if values == "int4" else widen(codes.view(numpy_dtype(values)))


def _floor_log2(x: Any) -> Any:
    return np.frexp(x)[1] - 1


def _derive(largest: Array, stored: Stored, numbers: np.dtype[Any], g: Array) -> Array:
    """The scales, as they are stored."""
    top, digits = _VALUES[stored.values]
    scales = _rounded(largest / (7.5 if stored.rule == "half range" else top))
    if stored.rule == "ceil":
        fraction, exponent = np.frexp(scales)
        scales = np.where(fraction > 0.5, np.ldexp(1.0, exponent), scales)
    elif stored.rule in ("floor", "even"):
        step = np.ldexp(1.0, _floor_log2(largest) + 1 - digits)
        m = np.floor(largest / step + 0.5) * step if stored.rule == "even" else largest
        exponent = np.maximum(_floor_log2(m) - _floor_log2(top), -127)
        scales = np.where(largest == 0, 0, np.ldexp(1.0, exponent))
    elif stored.rule == "relative":
        scales = _rounded(scales / g).clip(2**-6, 448)
    else:
        before = np.nextafter(scales.astype(_FLOAT32), np.float32(0))
        scales = np.where(np.isinf(_rounded(top * scales)), before, scales)
    is_finite = np.isfinite(largest)
    if stored.scales == "float8_e8m0fnu":
        exponent = _floor_log2(np.maximum(scales, 2.0**-127))
        return np.where(is_finite, exponent + 127, 255).astype(np.uint8)
    dtype = numpy_dtype(stored.scales) if stored.scales else numbers
    scales = np.where(widen(narrow(scales, dtype)) == 0, 1, scales)
    # With its sign, a float8's NaN is byte 255.
    return narrow(np.where(is_finite, scales, np.copysign(np.nan, dtype.itemsize - 2)), dtype)


def _spread(scales: Array, stored: Stored, shape: tuple[int, ...]) -> Array:
    """Each element's scale."""
    if scales.dtype == np.uint8 and stored.scales:
        scales = scales.view(numpy_dtype(stored.scales))
    rows, cols = _block_numbers(shape, stored.block)
    return _rounded(widen(scales)).reshape(grid_of(shape, stored.block))[..., rows, cols]


def _for_matrices(tensor_scale: Any, shape: tuple[int, ...]) -> Array:
    g = _rounded(np.asarray(tensor_scale, np.float64))
    return g.reshape(() if g.size == 1 else (*shape[:-2], 1, 1))


@np.errstate(all="ignore")
def quantize(
    elements: Array, stored: Stored, scales: Array | None = None, tensor_scale: Any = 1
) -> tuple[Array, Array]:
    x, g = widen(elements), _for_matrices(tensor_scale, elements.shape)
    if scales is None:
        largest = np.zeros(grid_of(x.shape, stored.block))
        block_of: Any = (..., *_block_numbers(x.shape, stored.block))
        np.maximum.at(largest, block_of, np.abs(x))
        scales = _derive(largest, stored, elements.dtype, g)
    each = _spread(scales, stored, x.shape)
    exact = x * _rounded(_rounded(1 / g) / each) if stored.rule == "relative" else x / each
    codes = _encode(_rounded(exact), stored.values)
    # One that would come back infinite is the next towards zero.
    values = _decode(codes, stored.values)
    back = widen(narrow(_rounded(values * _rounded(g * each)), elements.dtype))
    goes_up = stored.values.startswith("int") & (values < 0)
    codes = np.where(np.isinf(back), np.where(goes_up, codes + 1, codes - 1), codes)
    if stored.is_packed:
        return codes[..., ::2] + 16 * codes[..., 1::2], scales
    return codes.view(numpy_dtype(stored.values)), scales


@np.errstate(all="ignore")
def dequantize(
    values: Array, scales: Array, dtype: np.dtype[Any], stored: Stored, tensor_scale: Any = 1
) -> Array:
    if stored.is_packed:
        count = 2 * values.itemsize
        digits = values.astype(np.int64)[..., None] >> 4 * np.arange(count) & 15
        values = digits.reshape(*values.shape[:-1], count * values.shape[-1]).astype(np.uint8)
    factors = _for_matrices(tensor_scale, values.shape) * _spread(scales, stored, values.shape)
    return narrow(
        _rounded(_decode(values.view(np.uint8), stored.values) * _rounded(factors)), dtype
    )
