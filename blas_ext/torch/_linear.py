"""The operators `omatcopy`, `omatadd` and `transpose` of `torch.ops.blas_ext`."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from blas_ext import _core
from blas_ext.torch import _derivatives
from blas_ext.torch._registration import Arguments, Rules, define
from blas_ext.torch._terms import (
    Term,
    axes_of,
    by_term,
    conjugates,
    evaluate,
    inverse,
    permuted,
    split,
    with_rank,
)

_AXES_IN_MEMORY = {torch.channels_last: (0, 2, 3, 1), torch.channels_last_3d: (0, 2, 3, 4, 1)}


def _omatcopy(
    a: Tensor, trans: str, alpha: complex, dtype: Any, scale: Tensor | None = None
) -> Tensor:
    return _core.omatcopy(a, trans=trans, alpha=_factor(alpha, scale), dtype=dtype)


def _omatadd(
    a: Tensor,
    b: Tensor,
    transa: str,
    transb: str,
    alpha: complex,
    beta: complex,
    dtype: Any,
    scale_a: Tensor | None = None,
    scale_b: Tensor | None = None,
) -> Tensor:
    alpha, beta = _factor(alpha, scale_a), _factor(beta, scale_b)
    return _core.omatadd(a, b, transa=transa, transb=transb, alpha=alpha, beta=beta, dtype=dtype)


def _transpose(
    a: Tensor, axes: Sequence[int], alpha: complex, dtype: Any, scale: Tensor | None = None
) -> Tensor:
    return _core.transpose(a, axes, alpha=_factor(alpha, scale), dtype=dtype)


def _factor(number: complex, scale: Tensor | None) -> Any:
    if scale is not None and number != 1:
        raise ValueError(f"a scale takes the place of its number, which must be 1, not {number}")
    return number if scale is None else scale


def _empty_result(*arguments: Any) -> Tensor:
    terms, dtype = split(arguments)
    return terms[0].operand.new_empty(_result_shape(terms), dtype=dtype)


def _result_shape(terms: Sequence[Term]) -> torch.Size:
    return torch.broadcast_shapes(*(permuted(term.operand, term.op).shape for term in terms))


def _batched(size: int, batch_axes: Arguments, arguments: Arguments) -> Tensor:
    terms, dtype = split(arguments)
    axes = [
        (of_operand, of_scale) for of_operand, _, _, of_scale in by_term(batch_axes, len(terms))
    ]
    operands = [_batch_first(term.operand, at) for term, (at, _) in zip(terms, axes, strict=True)]
    rank = max(operand.ndim for operand in operands)
    batched = []
    for (_, op, number, scale), operand, (_, at) in zip(terms, operands, axes, strict=True):
        permutation = axes_of(op, operand.ndim - 1)  # so that no op can reach the batch's axis
        if not isinstance(op, str):
            op = [0, *(axis + 1 for axis in permutation)]
        if scale is not None:
            scale = with_rank(_batch_first(scale, at), rank, at=1)
        operand = with_rank(operand, rank, at=1)
        batched.append(Term(operand.expand(size, *operand.shape[1:]), op, number, scale))
    scales = [term.scale for term, (_, at) in zip(batched, axes, strict=True) if at is not None]
    if not any(scale is not None and scale.numel() == 1 for scale in scales):
        return evaluate(batched, dtype)
    # One element would be a number, and if zero leave its operand unread. Repeated, it is a scale.
    shape = _result_shape(batched)
    if shape.numel() == 1:
        shape = torch.Size([2, *shape[1:]])
        batched = [term._replace(operand=term.operand.expand(shape)) for term in batched]
    for i, (_, at) in enumerate(axes):
        if at is not None and (scale := batched[i].scale) is not None:
            batched[i] = batched[i]._replace(scale=scale.expand(shape))
    return evaluate(batched, dtype)[:1]


def _batch_first(tensor: Tensor, batch_axis: int | None) -> Tensor:
    return tensor.unsqueeze(0) if batch_axis is None else tensor.movedim(batch_axis, 0)


def in_memory_format(arguments: Arguments, memory_format: torch.memory_format) -> Tensor:
    """A call whose result has its channels last: a contiguous sum of permuted views."""
    terms, dtype = split(arguments)
    axes, rank = _AXES_IN_MEMORY.get(memory_format), max([term.operand.ndim for term in terms])
    if axes is None or len(axes) != rank:
        raise ValueError(
            f"memory_format={memory_format} must be torch.contiguous_format, or channels_last for"
            f" 4 axes, or channels_last_3d for 5; the result has {rank}"
        )
    as_in_memory = [
        Term(
            with_rank(permuted(operand, op), rank).permute(axes),
            "R" if conjugates(op) else "N",
            number,
            None if scale is None else with_rank(scale, rank).permute(axes),
        )
        for operand, op, number, scale in terms
    ]
    return evaluate(as_in_memory, dtype).permute(inverse(axes))


def _with_wider_dtype(arguments: Arguments) -> Arguments:
    """Autocast lowers some of a model's results and not others, so a sum must take both."""
    (a, b), dtype = arguments[:2], arguments[6]
    if dtype is not None or a.dtype == b.dtype or not torch.is_autocast_enabled(a.device.type):
        return arguments
    return *arguments[:6], torch.result_type(a, b), *arguments[7:]


_RULES = Rules(_derivatives.keep, _derivatives.gradients, _derivatives.tangent, _batched)

OMATCOPY = define(
    "omatcopy(Tensor a, str trans, Scalar alpha, ScalarType? dtype, Tensor? scale=None) -> Tensor",
    _omatcopy,
    _empty_result,
    _RULES,
)
OMATADD = define(
    "omatadd(Tensor a, Tensor b, str transa, str transb, Scalar alpha, Scalar beta,"
    " ScalarType? dtype, Tensor? scale_a=None, Tensor? scale_b=None) -> Tensor",
    _omatadd,
    _empty_result,
    _RULES._replace(autocast=_with_wider_dtype),
)
TRANSPOSE = define(
    "transpose(Tensor a, int[] axes, Scalar alpha, ScalarType? dtype, Tensor? scale=None)"
    " -> Tensor",
    _transpose,
    _empty_result,
    _RULES,
)
