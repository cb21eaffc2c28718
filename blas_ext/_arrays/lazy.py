"""Lazy results for Dask arrays: each chunk goes through the ordinary routine."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from blas_ext._arrays import jobs
from blas_ext._engine.dtypes import DTYPES
from blas_ext._engine.view import View
from blas_ext._flags import read_trans
from blas_ext._operands.intake import is_dask
from blas_ext._operands.scalars import read_number

Index = tuple[int, ...]


def omatcopy(a: Any, trans: str, alpha: Any, out: Any, order: str, queue: Any) -> Any:
    index = _matrix_index(a, "a", trans, "trans")
    routine = partial(jobs.omatcopy, trans=trans, alpha=read_number(alpha, "alpha"))
    return _blockwise(routine, [(a, index)], out, order, queue)


def omatadd(
    a: Any,
    b: Any,
    transa: str,
    transb: str,
    alpha: Any,
    beta: Any,
    out: Any,
    order: str,
    queue: Any,
) -> Any:
    if not (is_dask(a) and is_dask(b)):
        raise TypeError("a and b must both be Dask arrays, or neither: use dask.array.from_array")
    operands = [
        (a, _matrix_index(a, "a", transa, "transa")),
        (b, _matrix_index(b, "b", transb, "transb")),
    ]
    shapes = [
        tuple(array.shape[index.index(axis)] for axis in sorted(index)) for array, index in operands
    ]
    if shapes[0] != shapes[1]:  # an unknown length is NaN, and fits only itself
        jobs.common_shape(*(View(0, shape, None, DTYPES["bool"]) for shape in shapes))
    routine = partial(
        jobs.omatadd,
        transa=transa,
        transb=transb,
        alpha=read_number(alpha, "alpha"),
        beta=read_number(beta, "beta"),
    )
    return _blockwise(routine, operands, out, order, queue)


def transpose(a: Any, axes: Any, alpha: Any, out: Any, order: str, queue: Any) -> Any:
    axes = jobs.read_axes(axes, a.ndim)
    index = tuple(axes.index(axis) - a.ndim for axis in range(a.ndim))
    routine = partial(jobs.transpose, axes=axes, alpha=read_number(alpha, "alpha"))
    return _blockwise(routine, [(a, index)], out, order, queue)


def _matrix_index(array: Any, name: str, trans: str, trans_name: str) -> Index:
    """The axis of the result, counted from the end, that each axis of the array becomes."""
    jobs.require_matrix(array.ndim, array, name)
    matrix = (-1, -2) if read_trans(trans, trans_name)["transposes"] else (-2, -1)
    return (*range(-array.ndim, -2), *matrix)


def _blockwise(
    routine: Callable[..., Any],
    operands: Sequence[tuple[Any, Index]],
    out: Any,
    order: str,
    queue: Any,
) -> Any:
    import dask.array

    if out is not None:
        raise ValueError("out must be None with Dask arrays, since the result is lazy")
    if not isinstance(queue, str | None):
        raise TypeError(f"queue={queue!r} must be a filter string, for each Dask worker to resolve")
    # A trial on empty arrays raises now what each chunk would raise later.
    routine = partial(routine, out=None, order=order)
    trial = routine(*(np.empty((0,) * each.ndim, each.dtype) for each, _ in operands), queue=None)
    return dask.array.blockwise(
        partial(routine, queue=queue),
        tuple(range(-trial.ndim, 0)),
        *(part for operand in operands for part in operand),
        dtype=trial.dtype,
        meta=dask.array.utils.meta_from_array(operands[0][0], trial.ndim, trial.dtype),
    )
