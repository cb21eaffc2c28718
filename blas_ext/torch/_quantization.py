"""The operators `quantize` and `dequantize` of `torch.ops.blas_ext`. They have no derivatives.

Each takes a block as its `rows` and `columns`, of which None is the whole axis.
"""

from typing import Any, NoReturn

import torch
from torch import Tensor

import blas_ext
from blas_ext._core import read_integer, require_matrix
from blas_ext.torch._registration import Arguments, Rules, define
from blas_ext.torch._terms import permuted

Side = int | None


def _quantize(
    a: Tensor, dtype: Any, rows: Side, columns: Side, trans: str, power_of_two: bool
) -> Any:
    block = rows, columns
    return blas_ext.quantize(a, dtype, block=block, trans=trans, power_of_two=power_of_two)


def _dequantize(
    values: Tensor, scales: Tensor, dtype: Any, rows: Side, columns: Side, trans: str
) -> Tensor:
    return blas_ext.dequantize(values, scales, dtype, block=(rows, columns), trans=trans)


def _empty_values_and_scales(
    a: Tensor, dtype: Any, rows: Side, columns: Side, trans: str, power_of_two: bool
) -> tuple[Tensor, Tensor]:
    require_matrix(tuple(a.shape), "a")
    *batch, m, n = shape = permuted(a, trans).shape
    blocks = *batch, _count_blocks(m, rows), _count_blocks(n, columns)
    return a.new_empty(shape, dtype=dtype), a.new_empty(blocks, dtype=torch.float32)


def _count_blocks(extent: int, side: Side) -> int:
    return (
        torch.sym_min(extent, 1)
        if side is None
        else (extent - 1) // read_integer(side, "block", 1) + 1
    )


def _empty_result(
    values: Tensor, scales: Tensor, dtype: Any, rows: Side, columns: Side, trans: str
) -> Tensor:
    return values.new_empty(permuted(values, trans).shape, dtype=dtype)


def _detach(context: Any, arguments: Arguments, results: Any) -> None:
    context.mark_non_differentiable(*(results if isinstance(results, tuple) else [results]))


def _no_gradients(context: Any, is_needed: Arguments, *of_results: Any) -> Arguments:
    return (None,) * len(is_needed)


def _refuse_tangent(context: Any, tangents: Arguments) -> NoReturn:
    raise TypeError(
        "an operand of quantize or dequantize has a forward-mode tangent, which would be lost;"
        " to do without it, detach that operand"
    )


def _matrices(tensor: Tensor, name: str, size: int, batch_axis: int | None) -> Tensor:
    """With vmap's batch as the first axis, which must not pass for a side of the matrix."""
    batch = (
        tensor.expand(size, *tensor.shape) if batch_axis is None else tensor.movedim(batch_axis, 0)
    )
    require_matrix(tuple(batch.shape[1:]), name)
    return batch


def _quantize_batch(size: int, batch_axes: Arguments, arguments: Arguments) -> Any:
    return QUANTIZE(_matrices(arguments[0], "a", size, batch_axes[0]), *arguments[1:])


def _dequantize_batch(size: int, batch_axes: Arguments, arguments: Arguments) -> Any:
    values = _matrices(arguments[0], "values", size, batch_axes[0])
    scales = _matrices(arguments[1], "scales", size, batch_axes[1])
    return DEQUANTIZE(values, scales, *arguments[2:])


QUANTIZE = define(
    "quantize(Tensor a, ScalarType dtype, int? rows, int? columns, str trans, bool power_of_two)"
    " -> (Tensor, Tensor)",
    _quantize,
    _empty_values_and_scales,
    Rules(_detach, _no_gradients, _refuse_tangent, _quantize_batch),
)
DEQUANTIZE = define(
    "dequantize(Tensor values, Tensor scales, ScalarType dtype, int? rows, int? columns, str trans)"
    " -> Tensor",
    _dequantize,
    _empty_result,
    Rules(_detach, _no_gradients, _refuse_tangent, _dequantize_batch),
)
