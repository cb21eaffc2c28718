"""Lazy ``omatcopy``, ``omatadd`` and ``transpose``, chunk by chunk."""

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, cast

import dask.array
import numpy as np

from blas_ext import _core
from blas_ext._core import is_dask, read_trans
from blas_ext._lazy.operands import as_lazy, check_placement, empty_like, meta_like, unknown_lengths

Index = tuple[int, ...]  # the axis of the result, counted from the end, that each axis becomes
Operand = tuple[Any, Index]

_LEAST_FLOAT32 = 2.0**-149
_UNKNOWN = 2**63 - 1  # stands for a length of NaN


def omatcopy(a: Any, trans: str, alpha: Any, out: Any, order: str, queue: Any, dtype: Any) -> Any:
    a = as_lazy(a, "a")
    operands = [(a, _matrix_index(a, "a", trans, "trans"))]
    routine = partial(_core.omatcopy, trans=trans, order=order, dtype=dtype)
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
    routine = partial(_core.omatadd, transa=transa, transb=transb, order=order, dtype=dtype)
    a = as_lazy(a, "a")
    operands = [(a, _matrix_index(a, "a", transa, "transa"))]
    if _core.is_plain_number(b):
        routine = partial(routine, b=b)
    else:
        b = as_lazy(b, "b")
        operands.append((b, _matrix_index(b, "b", transb, "transb")))
    return _blockwise(routine, operands, {"alpha": alpha, "beta": beta}, out, queue)


def transpose(a: Any, axes: Any, alpha: Any, out: Any, order: str, queue: Any, dtype: Any) -> Any:
    axes = _core.read_axes(axes, a.ndim)
    index = tuple(axes.index(axis) - a.ndim for axis in range(a.ndim))
    routine = partial(_core.transpose, axes=axes, order=order, dtype=dtype)
    return _blockwise(routine, [(a, index)], {"alpha": alpha}, out, queue)


def require_equal_matrices(a: Any, b: Any, transa: str, transb: str) -> None:
    """In a norm, only the batch broadcasts."""
    first = _result_shape([(a, _matrix_index(a, "a", transa, "transa"))])
    second = _result_shape([(b, _matrix_index(b, "b", transb, "transb"))])
    if not np.array_equal(first[-2:], second[-2:], equal_nan=True):
        raise ValueError(
            f"op(a) has shape {first} and op(b) has {second}, but their last two axes must match"
        )


def _matrix_index(array: Any, name: str, trans: str, trans_name: str) -> Index:
    transposes = read_trans(trans, trans_name)["transposes"]
    if transposes:
        _core.require_matrix(array.shape, name, True)
    return (*range(-array.ndim, -2), -1, -2) if transposes else tuple(range(-array.ndim, 0))


def _result_shape(operands: Sequence[Operand]) -> tuple[Any, ...]:
    """An unknown length is NaN, and fits only 1 or another such."""
    shapes = [tuple(each.shape[index.index(i)] for i in sorted(index)) for each, index in operands]
    for m, n in zip(reversed(shapes[0]), reversed(shapes[-1]), strict=False):
        if math.isnan(m) != math.isnan(n) and 1 not in (m, n):
            raise unknown_lengths(f"op(a) has shape {shapes[0]} and op(b) has {shapes[-1]}")
    a, b = ([_UNKNOWN if math.isnan(n) else n for n in shapes[i]] for i in (0, -1))
    return tuple(math.nan if n == _UNKNOWN else n for n in _core.broadcast_shapes(a, b))


def _check_lengths(indices: Sequence[Index], unknown: Index, chunks: Sequence[Any]) -> None:
    """A chunk that turns out to have one row must not be broadcast over its partner."""
    for axis in unknown:
        m, n = (chunks[i].shape[indices[i].index(axis)] for i in range(2))
        if m != n:
            raise unknown_lengths(f"matching chunks of a and b have lengths {m} and {n}")


def _read_scalar(value: Any, name: str, shape: tuple[int, ...]) -> complex | Operand:
    """A number, or a lazy scale."""
    if not is_dask(value):
        value = _core.read_for_python(value, name)
        if not isinstance(value, np.ndarray):
            return cast(complex, value)
        value = dask.array.from_array(value, chunks=-1)
    elif value.size == 1:
        raise ValueError(f"{name} has shape {value.shape}, but a lazy one must vary along an axis")
    pairs = zip(reversed(value.shape), reversed(shape), strict=False)
    if value.ndim > len(shape) or any(mine not in (1, other) for mine, other in pairs):
        raise ValueError(
            f"{name} has shape {value.shape}, but must broadcast to the result's, {shape}"
        )
    return value, tuple(range(-value.ndim, 0))


def _run_chunk(
    routine: partial[Any],
    indices: Sequence[Index],
    unknown: Index,
    names: Sequence[str],
    *chunks: Any,
) -> Any:
    """`chunks` are those of the operands, which `indices` describe, and then of the scales."""
    _check_lengths(indices, unknown, chunks)
    arrays = chunks[: len(indices)]
    scales = dict(zip(names, chunks[len(indices) :], strict=True))
    if not any(
        each.size == 1 and abs(each.item()) < 2 * _LEAST_FLOAT32 for each in scales.values()
    ):
        return routine(*arrays, **scales)
    # A lone zero would be a single scalar, and leave its operand unread. Two of it are a scale.
    rank = max(map(len, indices))
    twice = [np.broadcast_to(each, (2, *(1,) * (rank - each.ndim), *each.shape)) for each in chunks]
    scales = dict(zip(names, twice[len(indices) :], strict=True))
    if "axes" in routine.keywords:
        scales["axes"] = [0, *(axis + 1 for axis in routine.keywords["axes"])]
    return routine(*twice[: len(indices)], **scales)[0, ...].copy(routine.keywords["order"].upper())


def _blockwise(
    routine: Callable[..., Any],
    operands: Sequence[Operand],
    scalars: dict[str, Any],
    out: Any,
    queue: Any,
) -> Any:
    check_placement(out, queue)
    shape = _result_shape(operands)
    read = {name: _read_scalar(value, name, shape) for name, value in scalars.items()}
    scales = {name: each for name, each in read.items() if isinstance(each, tuple)}
    routine = partial(routine, out=None, **{name: read[name] for name in read.keys() - scales})
    indices = [index for _, index in operands]
    unknowns = [
        i for each, index in operands for i in index if math.isnan(each.shape[index.index(i)])
    ]
    unknown = tuple(i for i in set(unknowns) if unknowns.count(i) == 2)
    operands = [(as_lazy(each, "a scale"), i) for each, i in (*operands, *scales.values())]
    empty = (empty_like(each) for each, _ in operands)
    trial = _run_chunk(partial(routine, queue=None), indices, unknown, list(scales), *empty)
    return dask.array.blockwise(
        partial(_run_chunk, partial(routine, queue=queue), indices, unknown, list(scales)),
        tuple(range(-trial.ndim, 0)),
        *(part for operand in operands for part in operand),
        dtype=trial.dtype,
        meta=meta_like(operands[0][0], trial),
    )
