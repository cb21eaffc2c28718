"""The oracle's conversions, from the definition of each format and with no library's casts.

Every value but a 64-bit integer is exactly a float64, and so is its product with a power of two. So
scaling a value until the format's spacing is 1, and taking the nearest even whole number, rounds
exactly once.
"""

from typing import Any, NamedTuple

import numpy as np

from .case import Array


class Format(NamedTuple):
    exponent_bits: int
    fraction_bits: int
    has_infinity: bool = True  # otherwise the last exponent is ordinary, but for one NaN
    saturates: bool = False

    @property
    def sign(self) -> int:
        return 1 << (self.exponent_bits + self.fraction_bits)

    @property
    def least_exponent(self) -> int:
        return 2 - (1 << (self.exponent_bits - 1))

    @property
    def largest(self) -> int:
        """The bits of the largest finite value."""
        return self.sign - 1 - (1 << self.fraction_bits if self.has_infinity else 1)


FORMATS = {
    "float8_e4m3fn": Format(4, 3, has_infinity=False, saturates=True),
    "float8_e5m2": Format(5, 2, saturates=True),
    "float16": Format(5, 10),
    "bfloat16": Format(8, 7),
    "float32": Format(8, 23),
}


@np.errstate(all="ignore")
def widen(elements: Array) -> Array:
    """Real elements as the nearest float64."""
    if elements.dtype == bool:
        return np.where(elements.view(np.uint8) != 0, 1.0, 0.0)
    if elements.dtype.name == "float8_e8m0fnu":
        exponent = elements.view(np.uint8).astype(np.int64)
        return np.where(exponent == 255, np.nan, np.ldexp(1.0, exponent - 127))
    if (form := FORMATS.get(elements.dtype.name)) is None:
        return elements.astype(np.float64)
    bits = elements.view(f"u{elements.itemsize}").astype(np.int64)
    size = bits & (form.sign - 1)
    steps = np.maximum((size >> form.fraction_bits) - 1, 0)  # doublings of the least spacing
    units = (size - (steps << form.fraction_bits)).astype(np.float64)
    finite = np.ldexp(units, steps + form.least_exponent - form.fraction_bits)
    beyond = np.where(form.has_infinity & (size == form.largest + 1), np.inf, np.nan)
    sizes = np.where(size > form.largest, beyond, finite)
    return np.where(bits < form.sign, sizes, -sizes)


@np.errstate(all="ignore")
def narrow(values: Array, dtype: np.dtype[Any]) -> Array:
    """float32 or float64 values in a real dtype, rounded to nearest even."""
    values = values.astype(np.float64)
    if dtype.kind in "iu":
        limits = np.iinfo(dtype)
        whole = np.where(np.isnan(values), 0, np.maximum(np.rint(values), limits.min))
        is_beyond = whole >= float(limits.max + 1)
        return np.where(
            is_beyond, dtype.type(limits.max), np.where(is_beyond, 0, whole).astype(dtype)
        )
    if (form := FORMATS.get(dtype.name)) is None:
        return values
    size = np.fmin(np.abs(values), 2.0**200)
    exponent = np.frexp(np.maximum(size, 2.0**form.least_exponent))[1].astype(np.int64) - 1
    units = np.rint(np.ldexp(size, form.fraction_bits - exponent)).astype(np.int64)
    bits = ((exponent - form.least_exponent) << form.fraction_bits) + units
    bits = np.minimum(bits, form.largest + (not form.saturates))
    bits = np.where(np.isnan(values), form.sign - 1, bits) + form.sign * np.signbit(values)
    return np.asarray(bits).astype(f"u{dtype.itemsize}").view(dtype)


def convert_long(integers: Array, dtype: np.dtype[Any]) -> Array:
    """64-bit integers in a real dtype, rounded once."""
    if dtype.kind in "iu":
        own, limits = np.iinfo(integers.dtype), np.iinfo(dtype)
        return np.asarray(integers.clip(max(own.min, limits.min), min(own.max, limits.max)), dtype)
    nearest = integers.astype(np.float64)
    if dtype == np.float64:
        return nearest
    # Of an inexact value's two neighbours, the odd one is no tie of a narrower type.
    error = ((integers >> 32) * 2.0**32 - nearest) + (integers & 0xFFFFFFFF)
    moves = (error != 0) & (nearest.view(np.uint64) % 2 == 0)
    return narrow(
        np.where(moves, np.nextafter(nearest, np.copysign(np.inf, error)), nearest), dtype
    )
