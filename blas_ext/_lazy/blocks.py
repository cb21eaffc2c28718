"""Lazy ``quantize`` and ``dequantize``. Chunks are first cut where blocks end."""

import itertools
import math
import operator
from functools import partial
from typing import Any

import dask.array
import numpy as np

from blas_ext import _core
from blas_ext._lazy.operands import as_lazy, check_placement, empty_like, meta_like, unknown_lengths

Block = tuple[int | None, int | None]
Lengths = tuple[Any, ...]  # of an axis's chunks; NaN if unknown


def quantize(
    a: Any,
    dtype: Any,
    block: Any,
    trans: str,
    power_of_two: Any,
    scales: Any,
    tensor_scale: Any,
    order: str,
    queue: Any,
) -> tuple[Any, Any]:
    check_placement(None, queue)
    stored = _core.format_of_dtype(dtype)
    block = stored.read_block(block)
    a = as_lazy(a, "a")
    _core.require_matrix(a.shape, "a")
    lazy_scales = None if scales is None else _as_lazy_scales(stored, scales)
    options = {"block": block, "trans": trans, "power_of_two": power_of_two, "order": order}
    routine = partial(_quantize_chunk, dtype=dtype, **options)
    trial = routine(*_for_trial(a, lazy_scales, tensor_scale))
    values, derived = (meta_like(a, each) for each in trial)
    a = _cut_at_blocks(a, "a", block[::-1] if _transposes(trans) else block)
    chunks = tuple(a.chunks[axis] for axis in _index(a, trans))
    stored.check_length(sum(chunks[-1]))
    pairs = dask.array.blockwise(
        partial(routine, queue=queue),
        _index(a, trans),
        *(a, _index(a, "N")),
        *((None, None) if scales is None else (_fit(lazy_scales, chunks, block), _index(a, trans))),
        *_for_each_matrix(tensor_scale, a),
        adjust_chunks=dict(enumerate(a.chunks)),
        meta=values,
        align_arrays=False,
    )
    packing = stored.values_in_element(values.dtype.name)
    stored_chunks = *chunks[:-1], tuple(length // packing for length in chunks[-1])
    values = pairs.map_blocks(operator.itemgetter(0), meta=values, chunks=stored_chunks)
    if scales is None:
        scales = pairs.map_blocks(operator.itemgetter(1), meta=derived, chunks=_grid(chunks, block))
    return values, scales


def dequantize(
    values: Any,
    scales: Any,
    dtype: Any,
    block: Any,
    format: Any,
    tensor_scale: Any,
    trans: str,
    out: Any,
    order: str,
    queue: Any,
) -> Any:
    check_placement(out, queue)
    stored = _core.format_named(format)
    block = stored.read_block(block)
    values, scales = as_lazy(values, "values"), _as_lazy_scales(stored, scales)
    _core.require_matrix(values.shape, "values")
    options = {"block": block, "format": format, "trans": trans, "order": order}
    routine = partial(_dequantize_chunk, dtype=dtype, **options)
    trial = routine(*_for_trial(values, scales, tensor_scale))
    packing = stored.values_in_element(values.dtype.name)
    stored_columns = block[1] and math.lcm(block[1], packing) // packing
    values = _cut_at_blocks(values, "values", (block[0], stored_columns))
    chunks = *values.chunks[:-1], tuple(length * packing for length in values.chunks[-1])
    index = _index(values, "N")
    return dask.array.blockwise(
        partial(routine, queue=queue),
        _index(values, trans),
        *(values, index, _fit(scales, chunks, block), index),
        *_for_each_matrix(tensor_scale, values),
        adjust_chunks=dict(enumerate(chunks)),
        meta=meta_like(values, trial),
        align_arrays=False,
    )


def _quantize_chunk(a: Any, scales: Any, tensor_scale: Any, **options: Any) -> Any:
    return _core.quantize(a, scales=scales, tensor_scale=tensor_scale, **options)


def _dequantize_chunk(values: Any, scales: Any, tensor_scale: Any, **options: Any) -> Any:
    return _core.dequantize(values, scales, tensor_scale=tensor_scale, **options)


def _as_lazy_scales(stored: _core.Format, scales: Any) -> Any:
    return as_lazy(_core.scales_as_array(stored, scales), "scales")


def _for_trial(matrices: Any, scales: Any, tensor_scale: Any) -> tuple[Any, ...]:
    empty_scales = None if scales is None else np.zeros((0,) * matrices.ndim, scales.dtype)
    return empty_like(matrices), empty_scales, None if tensor_scale is None else 1


def _for_each_matrix(tensor_scale: Any, matrices: Any) -> tuple[Any, Any]:
    """The tensor scale and its index, for `blockwise`. A lazy one is checked once computed."""
    if tensor_scale is None:
        return None, None
    if not _core.is_dask(tensor_scale):
        tensor_scale = as_lazy(_core.read_tensor_scale(tensor_scale), "tensor_scale")
    _core.check_one_for_each_matrix(tensor_scale.shape, matrices.shape[:-2])
    if tensor_scale.size == 1:
        return tensor_scale.reshape(()), ()
    fitted = tensor_scale.reshape(matrices.shape[:-2]).rechunk(matrices.chunks[:-2])
    return fitted, tuple(range(fitted.ndim))


def _fit(scales: Any, chunks: tuple[Lengths, ...], block: Block) -> Any:
    """With a chunk for each of the values' chunks."""
    grid = _grid(chunks, block)
    shape = tuple(map(sum, grid))
    mismatch = (
        f"scales has shape {scales.shape}, but values of shape {tuple(map(sum, chunks))} with"
        f" block={block} need {shape}"
    )
    if scales.ndim != len(shape):
        if not _core.differ_by_ones(scales.shape, shape):
            raise ValueError(mismatch)
        scales = scales.reshape(shape)
    for axis, (given, needed) in enumerate(zip(scales.shape, shape, strict=True)):
        if not math.isnan(given + needed):
            if given != needed:
                raise ValueError(mismatch)
            scales = scales.rechunk({axis: grid[axis]})
        elif not math.isnan(given) or scales.numblocks[axis] != len(chunks[axis]):
            raise unknown_lengths(mismatch)
    return scales


def _transposes(trans: str) -> bool:
    return _core.read_trans(trans, "trans")["transposes"]


def _index(array: Any, trans: str) -> tuple[int, ...]:
    *batch, rows, cols = range(array.ndim)
    return (*batch, cols, rows) if _transposes(trans) else (*batch, rows, cols)


def _cut_at_blocks(array: Any, name: str, block: Block) -> Any:
    """Each end of a chunk moves on to the next end of a block."""
    for axis, side in zip((array.ndim - 2, array.ndim - 1), block, strict=True):
        length = array.shape[axis]
        if side == 1 or array.numblocks[axis] == 1:
            continue
        if math.isnan(length):
            raise unknown_lengths(f"{name} has shape {array.shape}, and must be cut at its blocks")
        step = side or max(length, 1)
        ends = {
            min(-(-end // step) * step, length) for end in itertools.accumulate(array.chunks[axis])
        }
        lengths = [b - a for a, b in itertools.pairwise(sorted({0, *ends}))]
        array = array.rechunk({axis: tuple(lengths) or (0,)})
    return array


def _grid(chunks: tuple[Lengths, ...], block: Block) -> tuple[Lengths, ...]:
    """The chunks of the scales."""

    def blocks(length: Any, side: int | None) -> Any:
        return length if math.isnan(length) else _core.scales_shape((length,), (side,))[0]

    pairs = zip(chunks[-2:], block, strict=True)
    return (*chunks[:-2], *(tuple(blocks(n, side) for n in each) for each, side in pairs))
