"""Lazy triangles. Each matrix, or packed vector, must lie in one chunk."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import dask.array
import numpy as np

from blas_ext import _core
from blas_ext._lazy.operands import check_placement, meta_like, unknown_lengths

Shape = tuple[int, ...]


def pack_triangle(a: Any, uplo: str, by: str, diagonal: bool, out: Any, queue: Any) -> Any:
    routine = partial(_core.pack_triangle, uplo=uplo, by=by, diagonal=diagonal)
    return _map(routine, a, "a", 2, partial(_core.packed_shape, diagonal=diagonal), out, queue)


def unpack_triangle(
    packed: Any, uplo: str, fill: str, by: str, diagonal: bool, out: Any, order: str, queue: Any
) -> Any:
    options: dict[str, Any] = {"uplo": uplo, "by": by, "diagonal": diagonal, "order": order}
    routine = partial(_core.unpack_triangle, fill=fill, **options)
    shape_from = partial(_core.unpacked_shape, diagonal=diagonal)
    return _map(routine, packed, "packed", 1, shape_from, out, queue)


def expand_triangle(a: Any, uplo: str, fill: str, out: Any, order: str, queue: Any) -> Any:
    def same(shape: Shape) -> Shape:
        _core.require_square(shape)
        return shape

    routine = partial(_core.expand_triangle, uplo=uplo, fill=fill, order=order)
    return _map(routine, a, "a", 2, same, out, queue)


def _map(
    routine: Callable[..., Any],
    array: Any,
    name: str,
    rank: int,
    shape_from: Callable[[Shape], Shape],
    out: Any,
    queue: Any,
) -> Any:
    """The routine takes the last `rank` axes whole."""
    check_placement(out, queue)
    if any(map(math.isnan, array.shape[-rank:])):
        raise unknown_lengths(f"{name} has shape {array.shape}")
    batch = array.ndim - rank
    sides = shape_from(array.shape)[batch:]
    if max(array.numblocks[batch:]) > 1:
        raise ValueError(
            f"{name} has chunks {array.chunks[batch:]} along its last axes, but each matrix must be"
            f" in one chunk: call rechunk({dict.fromkeys(range(batch, array.ndim), -1)})"
        )
    trial = routine(np.zeros((0,) * array.ndim, array.dtype))
    new_axes = {array.ndim + axis: side for axis, side in enumerate(sides)}
    return dask.array.blockwise(
        partial(routine, queue=queue),
        (*range(batch), *new_axes),
        *(array, tuple(range(array.ndim))),
        new_axes=new_axes,
        concatenate=True,
        meta=meta_like(array, trial),
    )
