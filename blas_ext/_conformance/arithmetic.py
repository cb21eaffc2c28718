"""The oracle's numbers: ``alpha*x + beta*y`` to the bit, and norms in higher precision.

Complex numbers are handled part by part, because NumPy's complex product may be fused.
"""

from typing import Any, NamedTuple

import numpy as np

from .case import Array
from .formats import convert_long, narrow, widen
from .values import LONGS, bits, part_dtype

NORM_TOLERANCE_IN_EPS = 64
_NEED_FLOAT64 = ("float64", "complex128", "int32", "uint32", *LONGS)


class Term(NamedTuple):
    """One that is read, so its scalar is not a single zero."""

    scalar: Array  # rounded; one value, or a scale that broadcasts
    elements: Array
    conjugate: bool


def compute_dtype(*dtypes: np.dtype[Any]) -> np.dtype[Any]:
    """The real type in which elements of these dtypes are multiplied and added."""
    is_double = any(dtype.name in _NEED_FLOAT64 for dtype in dtypes)
    return np.dtype(np.float64 if is_double else np.float32)


def rounded(scalar: Any, real: np.dtype[Any]) -> Array:
    return np.asarray(scalar, np.complex128).astype(f"c{2 * real.itemsize}")


def is_move(terms: list[Term], dtype: np.dtype[Any]) -> bool:
    return _is_plain(terms) and terms[0].elements.dtype == dtype


def _is_plain(terms: list[Term]) -> bool:
    return [term.scalar.tolist() for term in terms] == [1]


def combine(
    terms: list[Term], shape: tuple[int, ...], dtype: np.dtype[Any], real: np.dtype[Any]
) -> Array:
    """The elements to store."""
    result = np.empty(shape, dtype)
    if is_move(terms, dtype):
        (term,) = terms
        result[...] = term.elements
        if term.conjugate and dtype.kind == "c":
            bits(result)[1::2] ^= 1 << (4 * dtype.itemsize - 1)
    elif _is_plain(terms) and terms[0].elements.dtype.name in LONGS:
        result[...] = convert_long(terms[0].elements, part_dtype(dtype))
    elif dtype.kind == "c":
        parts = _sum(terms, shape, dtype, real)
        result.real, result.imag = (narrow(part, part_dtype(dtype)) for part in parts)
    else:
        result[...] = narrow(_sum(terms, shape, dtype, real)[0], dtype)
    return result


def norm(terms: list[Term], shape: tuple[int, ...], dtype: np.dtype[Any], order: object) -> Array:
    """The norm of each matrix, as a long double."""
    parts = [part.astype(np.longdouble) for part in _sum(terms, shape, dtype, compute_dtype(dtype))]
    sizes = np.abs(parts[0])
    if dtype.kind == "c":
        # hypot(inf, nan) is inf, but a NaN must reach the norm.
        sizes = np.where(np.isnan(parts[0]) | np.isnan(parts[1]), np.nan, np.hypot(*parts))
    largest: Array = sizes.max(axis=(-2, -1), initial=0)
    if order == "max":
        return largest
    if order == "fro":
        # Scaled, since a long double is no wider than a double on some platforms.
        unit = np.where(np.isfinite(largest) & (largest > 0), largest, 1)
        squares = (sizes / unit[..., None, None]) ** 2
        return np.asarray(unit * np.sqrt(squares.sum(axis=(-2, -1))))
    summed_axis = {1: -2, np.inf: -1}[order]  # type: ignore[index]
    return np.asarray(sizes.sum(axis=summed_axis).max(axis=-1, initial=0))


def _sum(
    terms: list[Term], shape: tuple[int, ...], dtype: np.dtype[Any], real: np.dtype[Any]
) -> list[Array]:
    """The real part, and the imaginary one if there is one, in the compute type."""
    products = [_product(term, real, dtype.kind == "c") for term in terms]
    if not products:
        return [np.zeros(shape, real)] * (2 if dtype.kind == "c" else 1)
    total = products[0] if len(products) == 1 else [x + y for x, y in zip(*products, strict=True)]
    return [np.broadcast_to(part, shape) for part in total]


@np.errstate(invalid="ignore")
def _product(term: Term, real: np.dtype[Any], is_complex: bool) -> list[Array]:
    p, q = term.scalar.real, term.scalar.imag
    if term.elements.dtype.kind == "c":
        x, y = term.elements.real.astype(real), term.elements.imag.astype(real)
        y = -y if term.conjugate else y
    else:
        x = widen(term.elements).astype(real)
        y = np.zeros_like(x)
    if not is_complex:
        return [p * x]
    return [np.where(q == 0, p * x, p * x - q * y), np.where(q == 0, p * y, p * y + q * x)]
