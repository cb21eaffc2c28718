"""Lazy ``concatenate`` and ``stack``. The result's chunks are the pieces' own, converted."""

import math
from collections.abc import Sequence
from typing import Any

import dask.array
import numpy as np

from blas_ext import _core
from blas_ext._lazy import sums
from blas_ext._lazy.operands import as_lazy, check_placement, empty_like, unknown_lengths


def join(
    arrays: Sequence[Any], axis: Any, out: Any, order: str, queue: Any, dtype: Any, stacks: bool
) -> Any:
    check_placement(out, queue)
    pieces = [as_lazy(each, f"arrays[{index}]") for index, each in enumerate(arrays)]
    routine = _core.stack if stacks else _core.concatenate
    routine([empty_like(piece) for piece in pieces], axis, order=order, dtype=dtype)
    if axis is None:
        pieces, axis = [_flattened(piece, f"arrays[{i}]") for i, piece in enumerate(pieces)], 0
    for index, piece in enumerate(pieces[1:], 1):
        pairs = list(zip(piece.shape, pieces[0].shape, strict=True))
        if not stacks:
            del pairs[axis]
        if any(m != n for m, n in pairs):
            shapes = f"arrays[{index}] has shape {piece.shape} and arrays[0] has {pieces[0].shape}"
            if any(math.isnan(m + n) for m, n in pairs):
                raise unknown_lengths(shapes)
            rule = "must match" if stacks else f"may differ only along axis {axis}"
            raise ValueError(f"{shapes}, but they {rule}")
    copies = [
        sums.transpose(piece, range(piece.ndim), 1, None, order, queue, dtype) for piece in pieces
    ]
    return (dask.array.stack if stacks else dask.array.concatenate)(copies, axis)


def _flattened(piece: Any, name: str) -> Any:
    """Dask's `ravel` fails on empty chunks."""
    if piece.ndim == 1:
        return piece
    if math.isnan(piece.size):
        raise unknown_lengths(f"{name} has shape {piece.shape}, and must be flattened")
    if piece.size == 0:
        return as_lazy(np.zeros(0, piece.dtype), name)
    return piece.rechunk(tuple(tuple(filter(None, lengths)) for lengths in piece.chunks)).ravel()
