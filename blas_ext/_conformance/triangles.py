"""The oracle's triangles, from lists of their elements' indices."""

from typing import Any

import numpy as np

from .case import Array, Case, cells
from .definitions import Cells
from .values import bits

ROUTINES = ("pack_triangle", "unpack_triangle", "expand_triangle", "trttp", "tpttr")


def indices(n: int, uplo: str, by: str, diagonal: bool) -> tuple[Array, Array]:
    """The rows and the columns of a triangle's elements, in their packed order."""
    slow, fast = np.divmod(np.arange(n * n), max(n, 1))
    rows, cols = (slow, fast) if by == "rows" else (fast, slow)
    is_inside = (rows > cols if uplo.upper() == "L" else rows < cols) | (diagonal & (rows == cols))
    return rows[is_inside], cols[is_inside]


def _mirrored(elements: Array, fill: str) -> Array:
    image = elements.copy()
    if fill == "zero":
        return np.zeros_like(image)
    parts = bits(image).reshape(image.size, 1 + (image.dtype.kind == "c"))
    sign = parts.dtype.type(1 << (8 * parts.itemsize - 1))
    if fill.startswith("anti"):
        parts ^= sign
    if fill.endswith("hermitian"):
        parts[:, 1:] ^= sign
    return image


def result_of(routine: str, source: Array, given: dict[str, Any]) -> Array:
    """At the array level."""
    diagonal = given.get("diagonal", True)
    n = source.shape[-1]
    if routine == "unpack_triangle":
        n = next(k for k in range(n + 1) if k * (k + 1) // 2 == n) + (not diagonal)
    rows, cols = indices(n, given.get("uplo", "L"), given.get("by", "rows"), diagonal)
    packed = source if routine == "unpack_triangle" else source[..., rows, cols]
    if routine == "pack_triangle":
        return packed
    square = np.zeros((*packed.shape[:-1], n, n), source.dtype)
    square[..., cols, rows] = _mirrored(packed, given["fill"])
    square[..., rows, cols] = packed
    return square


def flat_cells(case: Case) -> tuple[Cells, Cells]:
    """For `trttp` and `tpttr`: where each packed element is, in `a` and in `ap`."""
    given, is_by_rows = case.arguments, case.routine.startswith("row")
    n, lda = given["n"], given["lda"]
    rows, cols = indices(n, given["uplo"], "rows" if is_by_rows else "columns", True)
    square = cells(given["a"].offset, (n, n), (lda, 1) if is_by_rows else (1, lda))
    packed = given["ap"].offset + np.arange(rows.size)
    return Cells(given["a"].buffer, square[rows, cols]), Cells(given["ap"].buffer, packed)
