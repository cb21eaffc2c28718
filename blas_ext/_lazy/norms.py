"""Lazy ``norm``. Chunks leave a small matrix of their own norms, whose norm is the result."""

import math
from functools import partial
from typing import Any

import dask.array
import numpy as np

from blas_ext import _core
from blas_ext._lazy import sums
from blas_ext._lazy.operands import as_lazy, check_placement, empty_like, meta_like


def norm(
    a: Any, ord: Any, b: Any, transa: str, transb: str, alpha: Any, beta: Any, queue: Any
) -> Any:
    check_placement(None, queue)
    a, b = as_lazy(a, "a"), None if b is None else as_lazy(b, "b")
    if b is not None:
        sums.require_equal_matrices(a, b, transa, transb)
    sum_of = {"transa": transa, "transb": transb, "alpha": alpha, "beta": beta}
    trial = np.asarray(
        _core.norm(empty_like(a), ord, b=b if b is None else empty_like(b), **sum_of)
    )
    # 16-bit elements are summed in float32, and stay so.
    compute = np.result_type(trial.dtype, np.complex64 if a.dtype.kind == "c" else np.float32)
    if b is None:
        total = sums.omatcopy(a, transa, alpha, None, "C", queue, compute)
    else:
        total = sums.omatadd(a, b, transa, transb, alpha, beta, None, "C", queue, compute)
    if total.ndim == 1:
        total = total[:, None]

    *batch, rows, cols = index = range(total.ndim)

    def step(function: Any, array: Any, kept: Any, **options: Any) -> Any:
        meta = meta_like(a, np.zeros((0,) * len(kept), trial.dtype))
        run = partial(function, queue=queue)
        return dask.array.blockwise(run, kept, array, index, meta=meta, concatenate=True, **options)

    if ord in (1, math.inf):
        summed = rows if ord == 1 else cols
        parts = step(partial(_sum_lines, axis=summed), total, index, adjust_chunks={summed: 1})
        lines = [i for i in index if i != summed]
        total = step(partial(_sum_parts, axis=summed), parts, lines)[..., None]
        ord = "max"
    parts = step(partial(_norm_of_chunk, ord=ord), total, index, adjust_chunks={rows: 1, cols: 1})
    return step(partial(_norm_of_parts, ord=ord), parts, batch)


def _norm_of_chunk(chunk: Any, ord: Any, queue: Any) -> Any:
    return _norm_of_parts(chunk, ord, queue)[..., None, None]


def _norm_of_parts(parts: Any, ord: Any, queue: Any) -> Any:
    return _core.norm(parts[None], "max" if ord == "max" else "fro", queue=queue)[0, ...]


def _sum_parts(parts: Any, axis: int, queue: Any) -> Any:
    """The sums of magnitudes along one of the last two axes, each line as a matrix of one row."""
    lines = parts if axis == parts.ndim - 1 else _core.omatcopy(parts, trans="T", queue=queue)
    return _core.norm(lines[..., None, :], math.inf, queue=queue)


def _sum_lines(chunk: Any, axis: int, queue: Any) -> Any:
    return _sum_parts(chunk, axis, queue)[(slice(None),) * axis + (None,)]
