"""The oracle's numbers: ``alpha*x + beta*y`` to the bit, and norms in higher precision.

Complex numbers are handled part by part, because NumPy's complex product may be fused.
"""

from typing import Any, NamedTuple

import numpy as np

from .case import Array
from .values import bits

NORM_TOLERANCE_IN_EPS = 64


class Term(NamedTuple):
    scalar: complex
    elements: Array
    conjugate: bool


def compute_dtype(dtype: np.dtype[Any]) -> np.dtype[Any]:
    """The real type in which elements of ``dtype`` are multiplied and added."""
    return np.dtype(np.float32 if needs_no_float64(dtype) else np.float64)


def needs_no_float64(dtype: np.dtype[Any]) -> bool:
    return dtype.itemsize <= (8 if dtype.kind == "c" else 4)


def rounded(scalar: complex, dtype: np.dtype[Any]) -> complex:
    real = compute_dtype(dtype).type
    return complex(real(scalar.real), real(scalar.imag))


def is_move(terms: list[Term]) -> bool:
    return [term.scalar for term in terms if term.scalar != 0] == [1]


def combine(terms: list[Term], shape: tuple[int, ...], dtype: np.dtype[Any]) -> Array:
    """The elements to store. Scalars are already rounded."""
    result = np.empty(shape, dtype)
    if is_move(terms):
        (term,) = (term for term in terms if term.scalar != 0)
        result[...] = term.elements
        if term.conjugate and dtype.kind == "c":
            bits(result)[1::2] ^= 1 << (4 * dtype.itemsize - 1)
    elif dtype.kind == "c":
        result.real, result.imag = _sum(terms, shape, dtype)
    else:
        result[...] = _sum(terms, shape, dtype)[0].astype(dtype)
    return result


def norm(terms: list[Term], shape: tuple[int, ...], dtype: np.dtype[Any], order: object) -> Array:
    """The norm of each matrix, as a long double."""
    parts = [part.astype(np.longdouble) for part in _sum(terms, shape, dtype)]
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


def _sum(terms: list[Term], shape: tuple[int, ...], dtype: np.dtype[Any]) -> list[Array]:
    """The real part, and the imaginary one if there is one, in the compute type."""
    real = compute_dtype(dtype)
    products = [_product(term, real) for term in terms if term.scalar != 0]
    if not products:
        return [np.zeros(shape, real)] * (2 if dtype.kind == "c" else 1)
    total = products[0] if len(products) == 1 else [x + y for x, y in zip(*products, strict=True)]
    return [np.broadcast_to(part, shape) for part in total]


def _product(term: Term, real: np.dtype[Any]) -> list[Array]:
    p, q = real.type(term.scalar.real), real.type(term.scalar.imag)
    if term.elements.dtype.kind != "c":
        return [p * term.elements.astype(real)]
    x = term.elements.real
    y = -term.elements.imag if term.conjugate else term.elements.imag
    return [p * x, p * y] if q == 0 else [p * x - q * y, p * y + q * x]
