"""Gradients and tangents of a sum of terms. They call the operators again, so any order works."""

from collections.abc import Sequence
from itertools import zip_longest
from typing import Any, NamedTuple

import torch
from torch import Tensor

from blas_ext._core import DTYPES
from blas_ext.torch._registration import Arguments
from blas_ext.torch._terms import (
    Op,
    Term,
    axes_of,
    by_term,
    conjugates,
    count_terms,
    evaluate,
    inverse,
    permuted,
    with_rank,
)

_COMPUTED_IN_64_BITS = {getattr(torch, name) for name in DTYPES if DTYPES[name].is_wide}


class _KeptTerm(NamedTuple):
    shape: Sequence[int]  # the operand's, as is the dtype
    dtype: torch.dtype
    op: Op
    number: complex
    operand: Any  # None, unless the scale's derivative needs it
    scale: Any


def keep(context: Any, arguments: Arguments, result: Tensor) -> None:
    """Every call pays for this, so it only stores."""
    count = count_terms(arguments)
    a, scales = arguments[0], arguments[3 * count + 1 :]
    layouts = [(a.shape, a.dtype)]
    if count == 2:
        layouts.append((arguments[1].shape, arguments[1].dtype))
    context.call = layouts, arguments[count : 3 * count], result.dtype
    if scales:  # only a scale's derivatives need its operand's values
        operands = arguments[:count]
        context.set_materialize_grads(False)
        context.save_for_forward(*operands, *scales)
        learns = [scale is not None and scale.requires_grad for scale in scales]
        needed = [each if is_needed else None for each, is_needed in zip_longest(operands, learns)]
        context.save_for_backward(*needed, *scales)


def _recall(context: Any) -> tuple[list[_KeptTerm], torch.dtype, torch.dtype]:
    """The terms, the result's dtype and the compute type."""
    layouts, constants, of_result = context.call
    saved, count = (*context.saved_tensors, None, None, None, None), len(layouts)
    terms, is_64_bits = [], of_result in _COMPUTED_IN_64_BITS
    for i, (shape, dtype) in enumerate(layouts):
        op, number, operand, scale = constants[i], constants[count + i], saved[i], saved[count + i]
        terms.append(_KeptTerm(shape, dtype, op, number, operand, scale))
        is_64_bits |= dtype in _COMPUTED_IN_64_BITS
    real = torch.float64 if is_64_bits else torch.float32
    return terms, of_result, real.to_complex() if of_result.is_complex else real


def gradients(context: Any, is_needed: Sequence[bool], of_result: Tensor | None) -> Arguments:
    found: list[Tensor | None] = [None] * len(is_needed)
    if of_result is None:
        return tuple(found)
    terms, _, wide = _recall(context)
    first_scale = 3 * len(terms) + 1
    for i, term in enumerate(terms):
        if is_needed[i]:
            found[i] = _of_operand(term, of_result, wide)
        if term.scale is not None and is_needed[first_scale + i]:
            found[first_scale + i] = _of_scale(term, of_result, wide)
    return tuple(found)


def _of_operand(term: _KeptTerm, of_result: Tensor, wide: torch.dtype) -> Tensor:
    axes, scale = axes_of(term.op, len(term.shape)), term.scale
    shape = tuple([term.shape[axis] for axis in axes])
    if of_result.shape != shape:  # the operand was broadcast
        of_result = of_result.to(wide)
        if scale is not None:
            of_result, scale = of_result * scale.to(of_result).conj(), None
        of_result = of_result.sum_to_size(shape)
    axes, number = inverse(axes), term.number
    if scale is not None:
        scale = with_rank(scale, len(axes)).permute(axes)
    if not wide.is_complex:
        return evaluate([Term(of_result, axes, number, scale)], term.dtype)
    dtype = term.dtype if term.dtype.is_complex else wide
    if conjugates(term.op):  # "C" and "R" are their own adjoints, and take matrices
        adjoint = Term(torch.atleast_2d(of_result), term.op, number, scale)
    else:
        number = number.conjugate() if isinstance(number, complex) else number
        adjoint = Term(of_result, axes, number, None if scale is None else scale.conj())
    gradient = evaluate([adjoint], dtype).reshape(term.shape)
    return gradient if term.dtype.is_complex else gradient.real.to(term.dtype)


def _of_scale(term: _KeptTerm, of_result: Tensor, wide: torch.dtype) -> Tensor:
    factor = permuted(term.operand, term.op).to(wide)
    products = of_result.to(wide) * (factor if conjugates(term.op) else factor.conj())
    gradient = products.sum_to_size(term.scale.shape)
    return (gradient if term.scale.is_complex() else gradient.real).to(term.scale)


def tangent(context: Any, of_arguments: Arguments) -> Tensor | None:
    """By our operators alone: here PyTorch's would lose the tangents of an enclosing `jvp`."""
    terms, dtype, wide = _recall(context)
    if not (dtype.is_floating_point or dtype.is_complex):
        return None
    from_operands, from_scales = {}, {}
    for i, (of_operand, _, _, of_scale) in enumerate(by_term(of_arguments, len(terms))):
        _, _, op, number, operand, scale = terms[i]
        if of_operand is not None:
            from_operands[i] = Term(of_operand, op, number, scale)
        if of_scale is not None:
            from_scales[i] = Term(operand, op, 1, of_scale)
    if not (from_operands and from_scales):
        return _sum_of_some(from_operands or from_scales, terms, dtype)
    parts = [_sum_of_some(some, terms, wide) for some in (from_operands, from_scales)]
    return evaluate([Term(part, "N") for part in parts], dtype)


def _sum_of_some(some: dict[int, Term], terms: list[_KeptTerm], dtype: torch.dtype) -> Tensor:
    """Zeros take the place of the other terms, so that the sum has the whole shape."""
    device = next(iter(some.values())).operand.device
    zero = torch.zeros((), dtype=dtype, device=device)
    return evaluate(
        [some.get(i) or Term(zero.expand(term.shape), term.op, 0) for i, term in enumerate(terms)],
        dtype,
    )
