"""Lazy results for Dask arrays: each chunk goes through the ordinary routine."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import dask.array
import numpy as np

from blas_ext._arrays import routines
from blas_ext._arrays.jobs import read_axes
from blas_ext._arrays.operands import broadcast_matrices, require_matrix
from blas_ext._flags import read_trans
from blas_ext._operands.intake import Array, is_dask
from blas_ext._operands.scalars import read_scalar

Index = tuple[int, ...]


def omatcopy(a: Any, trans: str, alpha: Any, out: Any, order: str, queue: Any) -> Any:
    index = _matrix_index(a, "a", trans, "trans")
    routine = partial(routines.omatcopy, trans=trans, alpha=_number(alpha, "alpha"))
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
    broadcast_matrices("ab", shapes)
    routine = partial(
        routines.omatadd,
        transa=transa,
        transb=transb,
        alpha=_number(alpha, "alpha"),
        beta=_number(beta, "beta"),
    )
    return _blockwise(routine, operands, out, order, queue)


def transpose(a: Any, axes: Any, alpha: Any, out: Any, order: str, queue: Any) -> Any:
    axes = read_axes(axes, a.ndim)
    index = tuple(axes.index(axis) - a.ndim for axis in range(a.ndim))
    routine = partial(routines.transpose, axes=axes, alpha=_number(alpha, "alpha"))
    return _blockwise(routine, [(a, index)], out, order, queue)


def _matrix_index(array: Any, name: str, trans: str, trans_name: str) -> Index:
    """The axis of the result, counted from the end, that each axis of the array becomes."""
    require_matrix(name, array.shape)
    matrix = (-1, -2) if read_trans(trans, trans_name).transposes else (-2, -1)
    return (*range(-array.ndim, -2), *matrix)


def _number(value: Any, name: str) -> complex:
    scalar = read_scalar(value, name)
    if isinstance(scalar, Array):
        raise TypeError(f"{name} is in {scalar.space.value}, which Dask's workers can't read")
    return scalar.real if scalar.imag == 0 else scalar


def _blockwise(
    routine: Callable[..., Any],
    operands: Sequence[tuple[Any, Index]],
    out: Any,
    order: str,
    queue: Any,
) -> Any:
    if out is not None:
        raise ValueError("out must be None with Dask arrays, since the result is lazy")
    if not isinstance(queue, str | None):
        raise TypeError(f"queue={queue!r} must be a filter string, for each Dask worker to resolve")
    # A trial on empty arrays raises now what each chunk would raise later.
    trial = routine(
        *(np.empty((0,) * array.ndim, array.dtype) for array, _ in operands), order=order
    )
    return dask.array.blockwise(
        partial(routine, order=order, queue=queue),
        tuple(range(-trial.ndim, 0)),
        *(part for operand in operands for part in operand),
        dtype=trial.dtype,
        meta=dask.array.utils.meta_from_array(operands[0][0], trial.ndim, trial.dtype),
    )
