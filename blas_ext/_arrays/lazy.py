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
from blas_ext._operands.scalars import read_for_workers

Index = tuple[int, ...]  # the axis of the result, counted from the end, that each axis becomes
Operand = tuple[Any, Index]

_LEAST_FLOAT32 = 2.0**-149


def omatcopy(a: Any, trans: str, alpha: Any, out: Any, order: str, queue: Any, dtype: Any) -> Any:
    operands = [(a, _matrix_index(a, "a", trans, "trans", takes_rows=False))]
    routine = partial(jobs.omatcopy, trans=trans, order=order, dtype=dtype)
    return _blockwise(routine, operands, {"alpha": alpha}, out, queue)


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
    dtype: Any,
) -> Any:
    if not (is_dask(a) and is_dask(b)):
        raise TypeError("a and b must both be Dask arrays, or neither: use dask.array.from_array")
    operands = [
        (a, _matrix_index(a, "a", transa, "transa", takes_rows=True)),
        (b, _matrix_index(b, "b", transb, "transb", takes_rows=True)),
    ]
    routine = partial(jobs.omatadd, transa=transa, transb=transb, order=order, dtype=dtype)
    return _blockwise(routine, operands, {"alpha": alpha, "beta": beta}, out, queue)


def transpose(a: Any, axes: Any, alpha: Any, out: Any, order: str, queue: Any, dtype: Any) -> Any:
    axes = jobs.read_axes(axes, a.ndim)
    index = tuple(axes.index(axis) - a.ndim for axis in range(a.ndim))
    routine = partial(jobs.transpose, axes=axes, order=order, dtype=dtype)
    return _blockwise(routine, [(a, index)], {"alpha": alpha}, out, queue)


def _matrix_index(array: Any, name: str, trans: str, trans_name: str, takes_rows: bool) -> Index:
    transposes = read_trans(trans, trans_name)["transposes"]
    if transposes or not takes_rows:
        jobs.require_matrix(array.ndim, array, name, takes_rows)
    return (*range(-array.ndim, -2), -1, -2) if transposes else tuple(range(-array.ndim, 0))


def _result_shape(operands: Sequence[Operand]) -> tuple[int, ...]:
    shapes = [tuple(each.shape[index.index(i)] for i in sorted(index)) for each, index in operands]
    if shapes[0] == shapes[-1]:  # an unknown length is NaN, and fits only itself
        return shapes[0]
    a, b = (View(0, shape, None, DTYPES["bool"]) for shape in shapes)
    return jobs.common_shape(a, b, 0).shape


def _read_scalar(value: Any, name: str, shape: tuple[int, ...]) -> complex | Operand:
    """A number, or a scale as a lazy vector."""
    import dask.array

    if is_dask(value):
        long = [axis for axis, length in enumerate(value.shape, -value.ndim) if length != 1]
        if len(long) != 1:
            raise ValueError(f"{name} has shape {value.shape}, but must vary along one axis")
        values, axis = value.reshape(-1), long[0]
    else:
        scalar = read_for_workers(value, name)
        if not isinstance(scalar, tuple):
            return scalar
        values, axis = dask.array.from_array(scalar[1], chunks=-1), -scalar[0]
    pairs = zip(reversed(value.shape), reversed(shape), strict=False)
    if len(value.shape) > len(shape) or any(mine not in (1, other) for mine, other in pairs):
        raise ValueError(
            f"{name} has shape {tuple(value.shape)}, but must broadcast to the result's, {shape}"
        )
    return values, (axis,)


def _run_chunk(
    routine: Callable[..., Any], indices: Sequence[Index], axes: dict[str, int], *chunks: Any
) -> Any:
    """`chunks` are those of the operands, which `indices` describe, and then of the scales."""
    arrays, kept = list(chunks[: len(indices)]), [slice(None)] * max(map(len, indices))
    scales = dict(zip(axes, chunks[len(indices) :], strict=True))
    for name, axis in axes.items():
        # A lone zero would be a single scalar, and leave its operand unread. Two are a scale.
        if scales[name].size == 1 and abs(complex(scales[name][0])) < 2 * _LEAST_FLOAT32:
            scales[name], kept[axis] = np.repeat(scales[name], 2), slice(1)
            for i, index in enumerate(indices):
                if axis in index and arrays[i].shape[index.index(axis)] == 1:
                    arrays[i] = np.repeat(arrays[i], 2, index.index(axis))
        scales[name] = scales[name].reshape((-1,) + (1,) * (-axis - 1))
    result = routine(*arrays, **scales)
    return result[tuple(kept)].copy("K") if slice(1) in kept else result


def _blockwise(
    routine: Callable[..., Any],
    operands: Sequence[Operand],
    scalars: dict[str, Any],
    out: Any,
    queue: Any,
) -> Any:
    import dask.array

    if out is not None:
        raise ValueError("out must be None with Dask arrays, since the result is lazy")
    if not isinstance(queue, str | None):
        raise TypeError(f"queue={queue!r} must be a filter string, for each Dask worker to resolve")
    shape = _result_shape(operands)
    read = {name: _read_scalar(value, name, shape) for name, value in scalars.items()}
    scales = {name: each for name, each in read.items() if isinstance(each, tuple)}
    routine = partial(routine, out=None, **{name: read[name] for name in read.keys() - scales})
    axes = {name: index[0] for name, (_, index) in scales.items()}
    indices, operands = [index for _, index in operands], [*operands, *scales.values()]
    # A trial on empty arrays raises now what each chunk would raise later.
    empty = (np.zeros((0,) * each.ndim, each.dtype) for each, _ in operands)
    trial = _run_chunk(partial(routine, queue=None), indices, axes, *empty)
    return dask.array.blockwise(
        partial(_run_chunk, partial(routine, queue=queue), indices, axes),
        tuple(range(-trial.ndim, 0)),
        *(part for operand in operands for part in operand),
        dtype=trial.dtype,
        meta=dask.array.utils.meta_from_array(operands[0][0], trial.ndim, trial.dtype),
    )
