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
    a: Any, dtype: Any, block: Any, trans: str, power_of_two: bool, order: str, queue: Any
) -> tuple[Any, Any]:
    check_placement(None, queue)
    block = _core.read_block(block)
    a = as_lazy(a, "a")
    _core.require_matrix(a.shape, "a")
    routine = partial(
        _core.quantize,
        dtype=dtype,
        block=block,
        trans=trans,
        power_of_two=power_of_two,
        order=order,
    )
    values, scales = (meta_like(a, each) for each in routine(empty_like(a)))
    a = _cut_at_blocks(a, "a", block[::-1] if _transposes(trans) else block)
    pairs = dask.array.blockwise(
        partial(routine, queue=queue), _index(a, trans), a, _index(a, "N"), meta=values
    )
    return (
        pairs.map_blocks(operator.itemgetter(0), meta=values),
        pairs.map_blocks(operator.itemgetter(1), meta=scales, chunks=_grid(pairs, block)),
    )


def dequantize(
    values: Any, scales: Any, dtype: Any, block: Any, trans: str, out: Any, order: str, queue: Any
) -> Any:
    check_placement(out, queue)
    block = _core.read_block(block)
    values, scales = as_lazy(values, "values"), as_lazy(scales, "scales")
    _core.require_matrix(values.shape, "values")
    routine = partial(_core.dequantize, dtype=dtype, block=block, trans=trans, order=order)
    trial = routine(empty_like(values), np.zeros((0,) * values.ndim, scales.dtype))
    values = _cut_at_blocks(values, "values", block)
    grid = _grid(values, block)
    shape = tuple(map(sum, grid))
    mismatch = (
        f"scales has shape {scales.shape}, but values of shape {values.shape} with block={block}"
        f" need {shape}"
    )
    if scales.ndim != values.ndim:
        raise ValueError(mismatch)
    for axis, (given, needed) in enumerate(zip(scales.shape, shape, strict=True)):
        if not math.isnan(given + needed):
            if given != needed:
                raise ValueError(mismatch)
            scales = scales.rechunk({axis: grid[axis]})
        elif not math.isnan(given) or scales.numblocks[axis] != values.numblocks[axis]:
            raise unknown_lengths(mismatch)
    index = _index(values, "N")
    return dask.array.blockwise(
        partial(routine, queue=queue),
        _index(values, trans),
        *(values, index, scales, index),
        adjust_chunks=dict(enumerate(values.chunks)),
        meta=meta_like(values, trial),
        align_arrays=False,
    )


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


def _grid(values: Any, block: Block) -> tuple[Lengths, ...]:
    """The chunks of the scales."""

    def blocks(length: Any, side: int | None) -> Any:
        return length if math.isnan(length) else _core.scales_shape((length,), (side,))[0]

    pairs = zip(values.chunks[-2:], block, strict=True)
    return (*values.chunks[:-2], *(tuple(blocks(n, side) for n in each) for each, side in pairs))
