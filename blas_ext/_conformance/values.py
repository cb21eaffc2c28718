"""The dtypes, and repeatable contents for a case's buffers."""

import functools
import importlib
import importlib.util
import zlib
from typing import Any

import numpy as np

from .case import Array, Case

FLOATS = ("float16", "bfloat16", "float32", "float64", "complex64", "complex128")
INTEGERS = ("bool", "int8", "uint8", "int16", "uint16", "int32", "uint32", "int64", "uint64")
FLOAT8 = ("float8_e4m3fn", "float8_e5m2")
ML_DTYPES = ("bfloat16", *FLOAT8, "float8_e8m0fnu")
# What a conversion may give. It may take bool and float8_e8m0fnu too.
RESULTS = (*FLOATS, *FLOAT8, *INTEGERS[1:])
LONGS = ("int64", "uint64")  # which float64 can't hold

# A prime, so that no shift by whole rows or tiles maps a long buffer onto itself.
_POOL_LENGTH = 100_003
_ALIGNMENT = 256


@functools.cache
def has_ml_dtypes() -> bool:
    return importlib.util.find_spec("ml_dtypes") is not None


@functools.cache
def numpy_dtype(name: str) -> np.dtype[Any]:
    if name.startswith(">"):
        return numpy_dtype(name[1:]).newbyteorder()
    library = importlib.import_module("ml_dtypes") if name in ML_DTYPES else None
    dtype: np.dtype[Any] = np.dtype(getattr(library, name, name))
    return dtype


def native(array: Array) -> Array:
    """The same numbers, bit for bit, in this machine's byte order."""
    return array if array.dtype.isnative else array.byteswap().view(array.dtype.newbyteorder())


def part_dtype(dtype: np.dtype[Any]) -> np.dtype[Any]:
    """The type of a real number, or of each half of a complex one."""
    return np.dtype(f"f{dtype.itemsize // 2}") if dtype.kind == "c" else dtype


def bits(array: Array) -> Array:
    """The bit patterns of an array's real parts, flat. A view, if the array is C-contiguous."""
    return np.ascontiguousarray(array).reshape(-1).view(f"u{part_dtype(array.dtype).itemsize}")


def guard_length(case: Case) -> int:
    """Cells on each side of a buffer: room for a stray row, and a multiple of the alignment."""
    if not case.guarded:
        return 0
    widest = max(
        (n for view in case.views() for n in view.shape[-2:] if len(view.shape) > 1), default=0
    )
    leading = [case.arguments.get(name, 0) for name in ("lda", "ldb", "ldc")]
    widest = max([widest, *(max(ld, default=0) if isinstance(ld, list) else ld for ld in leading)])
    return (widest // _ALIGNMENT + 2) * _ALIGNMENT


def make_buffers(case: Case) -> dict[str, Array]:
    """Every buffer that the case names, guards included, each with contents of its own."""
    ends: dict[str, int] = {}
    for view in case.views():
        ends[view.buffer] = max(ends.get(view.buffer, 1), view.end)
    dtypes = {view.buffer: view.dtype or case.dtype for view in case.views()}
    guards = 2 * guard_length(case)
    buffers = {}
    for name, end in ends.items():
        length, pool = end + guards, _pool(dtypes[name], case.values)
        buffer = _aligned(length, pool.dtype) if case.guarded else np.empty(length, pool.dtype)
        start = zlib.crc32(f"{name} {end}".encode()) % _POOL_LENGTH
        for first in range(0, length, _POOL_LENGTH):
            count = min(_POOL_LENGTH, length - first)
            buffer[first : first + count] = pool[start : start + count]
        buffers[name] = buffer
    return buffers


def _aligned(length: int, dtype: np.dtype[Any]) -> Array:
    """With the base aligned, a view's offset alone decides which path a kernel takes."""
    raw = np.empty(length * dtype.itemsize + _ALIGNMENT, np.uint8)
    skip = -raw.ctypes.data % _ALIGNMENT
    return raw[skip : skip + length * dtype.itemsize].view(dtype)


@functools.cache
def _pool(name: str, values: str) -> Array:
    """Two periods of random elements, so that one period can start anywhere in the first.

    ``values`` is ``"finite"``; ``"huge"`` or ``"tiny"``, whose squares overflow or underflow; or
    ``"special"``, where one part in eight is an edge of the format and one is any bit pattern.
    ``"wide"`` is as special, but spread over the ranges of the narrow formats, with many ties.
    ``"subnormal"`` is about the least that the format has, and ``"sparse"`` is mostly zeros.
    ``"blocks"`` has runs of ties of the 4- and 8-bit formats, each run at any exponent.
    """
    dtype = numpy_dtype(name)
    if name.startswith(">"):
        return _pool(name[1:], values).byteswap().view(dtype)
    random = np.random.default_rng(0)
    if name == "bool":
        return np.tile(random.random(_POOL_LENGTH) < 0.5, 2)
    noise = np.frombuffer(random.bytes(_POOL_LENGTH * dtype.itemsize), dtype)
    if name in LONGS and values == "wide":  # at and beside the ties of each floating-point type
        dropped = random.choice(np.array([0, 0, 9, 10, 38, 39, 54, 55], dtype), _POOL_LENGTH)
        noise = (noise >> dropped << dropped) + random.integers(-1, 2, _POOL_LENGTH).astype(dtype)
        lengths = random.integers(64, size=_POOL_LENGTH, dtype=dtype)
        noise = np.where(random.random(_POOL_LENGTH) < 0.5, noise, noise >> lengths)
    elif name in INTEGERS and values == "wide":
        noise = noise >> random.integers(8 * dtype.itemsize, size=_POOL_LENGTH, dtype=dtype)
    if name in INTEGERS or dtype.itemsize == 1:
        return np.tile(noise, 2)
    part = part_dtype(dtype)
    count = bits(noise).size
    extreme = {"float16": 1e4, "float64": 1e200}.get(part.name, 1e30)
    least = {"float16": 1e-7, "float64": 1e-322}.get(part.name, 1e-40)
    scale = {"huge": extreme, "tiny": 1 / extreme, "subnormal": least}.get(values, 1)
    numbers = random.standard_normal(count) * scale
    if values == "subnormal":
        numbers *= np.repeat(2.0 ** random.integers(-14, 8, count // 500 + 1), 500)[:count]
    if values == "sparse":
        numbers *= random.random(count) < 0.01
    if values == "blocks":
        numbers = _runs_of_ties(random, count, (-27, 14) if part == np.float16 else (-152, 126))
    if values == "wide":
        unit = 2.0 ** random.choice([3, 4, 7, 10, 50], count)
        nudge = 1 + random.choice([0, 0, 2**-23, -(2**-23), 2**-40, -(2**-40)], count)
        size = 2.0 ** random.triangular(-26, 5, 34, count).round()
        numbers = np.rint(numbers * unit) / unit * nudge * size
    with np.errstate(over="ignore"):
        parts = numbers.astype(part)
    if values in ("special", "wide"):
        lot = random.integers(8, size=count)
        np.copyto(bits(parts), random.choice(_edge_patterns(part), count), where=lot == 0)
        np.copyto(bits(parts), bits(noise), where=lot == 1)
    return np.tile(parts.view(dtype), 2)


def _runs_of_ties(random: np.random.Generator, count: int, exponents: tuple[int, int]) -> Array:
    def by_run(options: Any) -> Array:
        return np.repeat(random.choice(options, count // 200 + 1), 200)[:count]

    least, most = exponents
    unit = by_run([4, 4, 16, 512])
    top = by_run([6, 7, 7.5, 7.96875])  # which make scales powers of two, or just round up to one
    numbers: Array = (np.rint(random.standard_normal(count) * 4 * unit) / unit).clip(-top, top)
    anywhere = [*range(least, most), *[least, most - 1, *range(-4, 6)] * ((most - least) // 10)]
    numbers = np.ldexp(numbers, by_run(anywhere))
    numbers[random.integers(count, size=60)] = [np.nan, np.inf, -np.inf] * 20
    return numbers


def _edge_patterns(part: np.dtype[Any]) -> Array:
    fraction = {"float16": 10, "bfloat16": 7, "float32": 23, "float64": 52}[part.name]
    sign = 1 << (8 * part.itemsize - 1)
    least_normal = 1 << fraction
    infinity = sign - least_normal
    quiet_nan, signalling_nan = infinity + (least_normal >> 1) + 5, infinity + 3
    subnormals = [1, 3, least_normal - 1]
    positive = [0, *subnormals, least_normal, infinity - 1, infinity, quiet_nan, signalling_nan]
    return np.array(positive + [sign | p for p in positive], f"u{part.itemsize}")
