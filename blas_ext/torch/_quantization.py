"""The operators `quantize` and `dequantize` of `torch.ops.blas_ext`. They have no derivatives.

Each takes a block as its `rows` and `columns`, of which None is the whole axis.
"""

from typing import Any, NamedTuple, NoReturn

import torch
from torch import Tensor

import blas_ext
from blas_ext._core import format_named, format_of_dtype, read_integer, require_matrix
from blas_ext.torch._registration import Arguments, Rules, define
from blas_ext.torch._terms import permuted

Side = int | None


class _Quantizing(NamedTuple):
    a: Tensor
    dtype: Any  # of the values, as they are stored
    rows: Side
    columns: Side
    trans: str
    power_of_two: bool
    rule: str | None = None  # the public `power_of_two`, if that is a string
    format: str | None = None
    scales: Tensor | None = None  # an operator can't return them, so its own are then empty
    tensor_scale: Tensor | None = None


class _Dequantizing(NamedTuple):
    values: Tensor
    scales: Tensor
    dtype: Any
    rows: Side
    columns: Side
    trans: str
    format: str | None = None
    tensor_scale: Tensor | None = None


def _quantize(*arguments: Any) -> Any:
    call = _Quantizing(*arguments)
    values, scales = blas_ext.quantize(
        call.a,
        call.format or call.dtype,
        block=(call.rows, call.columns),
        trans=call.trans,
        power_of_two=call.power_of_two or call.rule,
        scales=call.scales,
        tensor_scale=call.tensor_scale,
    )
    return values, scales if call.scales is None else _no_scales(call.a)


def _no_scales(a: Tensor) -> Tensor:
    return a.new_empty((*a.shape[:-2], 0))


def _dequantize(*arguments: Any) -> Tensor:
    call = _Dequantizing(*arguments)
    options: dict[str, Any] = {
        "format": call.format,
        "tensor_scale": call.tensor_scale,
        "trans": call.trans,
    }
    block = call.rows, call.columns
    return blas_ext.dequantize(call.values, call.scales, call.dtype, block=block, **options)


def _empty_values_and_scales(*arguments: Any) -> tuple[Tensor, Tensor]:
    call = _Quantizing(*arguments)
    a, stored = call.a, format_of_dtype(call.format or call.dtype)
    require_matrix(tuple(a.shape), "a")
    *batch, m, n = permuted(a, call.trans).shape
    of_values, of_scales = stored.stored_dtypes(_name_of(a.dtype))
    values = a.new_empty((*batch, m, n // stored.values_in_element(of_values)), dtype=call.dtype)
    if call.scales is not None:
        return values, _no_scales(a)
    blocks = *batch, _count_blocks(m, call.rows), _count_blocks(n, call.columns)
    return values, a.new_empty(blocks, dtype=getattr(torch, of_scales))


def _name_of(dtype: Any) -> str:
    return str(dtype).removeprefix("torch.")


def _count_blocks(extent: int, side: Side) -> int:
    return (
        torch.sym_min(extent, 1)
        if side is None
        else (extent - 1) // read_integer(side, "block", 1) + 1
    )


def _empty_result(*arguments: Any) -> Tensor:
    call = _Dequantizing(*arguments)
    require_matrix(tuple(call.values.shape), "values")
    *batch, m, n = call.values.shape
    n *= format_named(call.format).values_in_element(_name_of(call.values.dtype))
    sides = (n, m) if call.trans in "TC" else (m, n)
    return call.values.new_empty((*batch, *sides), dtype=call.dtype)


def _detach(context: Any, arguments: Arguments, results: Any) -> None:
    context.mark_non_differentiable(*(results if isinstance(results, tuple) else [results]))


def _no_gradients(context: Any, is_needed: Arguments, *of_results: Any) -> Arguments:
    return (None,) * len(is_needed)


def _refuse_tangent(context: Any, tangents: Arguments) -> NoReturn:
    raise TypeError(
        "an operand of quantize or dequantize has a forward-mode tangent, which would be lost;"
        " to do without it, detach that operand"
    )


def _batch_first(tensor: Tensor, size: int, batch_axis: int | None) -> Tensor:
    if batch_axis is None:
        return tensor.expand(size, *tensor.shape)
    return tensor.movedim(batch_axis, 0)


def _batched(call: Any, size: int, batch_axes: Arguments) -> Any:
    """With vmap's batch as each tensor's first axis, which must not pass for a side of a matrix."""
    tensors = {
        name: _batch_first(argument, size, axis)
        for name, argument, axis in zip(call._fields, call, batch_axes, strict=False)
        if isinstance(argument, Tensor)
    }
    first = tensors[call._fields[0]]
    require_matrix(tuple(first.shape[1:]), call._fields[0])
    if (each := tensors.get("tensor_scale")) is not None and each.numel() == size:
        tensors["tensor_scale"] = each.reshape(size, *[1] * (first.ndim - 3)).expand(
            first.shape[:-2]
        )
    return call._replace(**tensors)


def _quantize_batch(size: int, batch_axes: Arguments, arguments: Arguments) -> Any:
    return QUANTIZE(*_batched(_Quantizing(*arguments), size, batch_axes))


def _dequantize_batch(size: int, batch_axes: Arguments, arguments: Arguments) -> Any:
    return DEQUANTIZE(*_batched(_Dequantizing(*arguments), size, batch_axes))


QUANTIZE = define(
    "quantize(Tensor a, ScalarType dtype, int? rows, int? columns, str trans, bool power_of_two,"
    " str? rule=None, str? format=None, Tensor? scales=None, Tensor? tensor_scale=None)"
    " -> (Tensor, Tensor)",
    _quantize,
    _empty_values_and_scales,
    Rules(_detach, _no_gradients, _refuse_tangent, _quantize_batch),
)
DEQUANTIZE = define(
    "dequantize(Tensor values, Tensor scales, ScalarType dtype, int? rows, int? columns, str trans,"
    " str? format=None, Tensor? tensor_scale=None) -> Tensor",
    _dequantize,
    _empty_result,
    Rules(_detach, _no_gradients, _refuse_tangent, _dequantize_batch),
)
