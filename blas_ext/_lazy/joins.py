"""Lazy ``concatenate`` and ``stack``. The result's chunks are the pieces' own, converted."""

import itertools
import math
import operator
from collections.abc import Sequence
from functools import partial
from typing import Any

import dask.array
import numpy as np
from dask.base import tokenize
from dask.highlevelgraph import HighLevelGraph

from blas_ext import _core
from blas_ext._lazy.operands import as_lazy, check_placement, empty_like, meta_like, unknown_lengths


def join(
    arrays: Sequence[Any], axis: Any, out: Any, order: str, queue: Any, dtype: Any, stacks: bool
) -> Any:
    check_placement(out, queue)
    pieces = [as_lazy(each, f"arrays[{index}]") for index, each in enumerate(arrays)]
    routine = _core.stack if stacks else _core.concatenate
    trial = routine([empty_like(piece) for piece in pieces], axis, order=order, dtype=dtype)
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
    axis = operator.index(axis) % trial.ndim
    move = partial(routine, axis=axis, order=order, queue=queue, dtype=dtype)
    return _joined(_with_equal_chunks(pieces, None if stacks else axis), axis, stacks, move, trial)


def _with_equal_chunks(pieces: list[Any], free_axis: int | None) -> Sequence[Any]:
    axes = [axis for axis in range(pieces[0].ndim) if axis != free_axis]
    if all(piece.chunks[axis] == pieces[0].chunks[axis] for piece in pieces for axis in axes):
        return pieces
    indexed: list[Any] = []
    for number, piece in enumerate(pieces):
        indexed += piece, tuple(axis if axis in axes else -1 - number for axis in range(piece.ndim))
    return list(dask.array.unify_chunks(*indexed, warn=False)[1])


def _joined(pieces: Sequence[Any], axis: int, stacks: bool, move: partial[Any], trial: Any) -> Any:
    """One task for each chunk. A layer for each piece would take far longer to build."""
    name = f"{move.func.__name__}-{tokenize([piece.name for piece in pieces], move.keywords)}"
    task, tasks, lengths = partial(_join_alone, move), {}, list[int]()
    for piece in pieces:
        for index in itertools.product(*map(range, piece.numblocks)):
            place = [*index[:axis], 0, *index[axis:]] if stacks else list(index)
            place[axis] += len(lengths)
            tasks[(name, *place)] = (task, (piece.name, *index))
        lengths += (1,) if stacks else piece.chunks[axis]
    chunks = pieces[0].chunks
    chunks = (*chunks[:axis], tuple(lengths), *chunks[axis + (not stacks) :])
    graph = HighLevelGraph.from_collections(name, tasks, pieces)
    return dask.array.Array(graph, name, chunks, meta=meta_like(pieces[0], trial))


def _join_alone(move: partial[Any], chunk: Any) -> Any:
    return move([chunk])


def _flattened(piece: Any, name: str) -> Any:
    """Dask's `ravel` fails on empty chunks."""
    if piece.ndim == 1:
        return piece
    if math.isnan(piece.size):
        raise unknown_lengths(f"{name} has shape {piece.shape}, and must be flattened")
    if piece.size == 0:
        return as_lazy(np.zeros(0, piece.dtype), name)
    return piece.rechunk(tuple(tuple(filter(None, lengths)) for lengths in piece.chunks)).ravel()
