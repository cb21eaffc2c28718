"""A call of a linear operator, as a sum of one or two terms.

All three operators take their operands, then their ops, their numbers, the dtype and their scales.
"""

from collections.abc import Sequence
from itertools import zip_longest
from typing import Any, NamedTuple

import torch
from torch import Tensor

Op = str | Sequence[int]  # a `trans` letter, or `axes`


class Term(NamedTuple):
    """``number * op(operand)``, or ``scale * op(operand)``."""

    operand: Tensor
    op: Op
    number: complex = 1
    scale: Tensor | None = None


def count_terms(arguments: Sequence[Any]) -> int:
    return 2 if isinstance(arguments[1], Tensor) else 1


def split(arguments: Sequence[Any]) -> tuple[list[Term], torch.dtype | None]:
    """The terms and the dtype of a call."""
    count = count_terms(arguments)
    return [Term(*fields) for fields in by_term(arguments, count)], arguments[3 * count]


def by_term(entries: Sequence[Any], count: int) -> list[tuple[Any, ...]]:
    """Groups a call's arguments, or whatever goes with each, in the order of `Term`'s fields."""
    operands, ops, numbers = entries[:count], entries[count : 2 * count], entries[2 * count :]
    return list(zip_longest(operands, ops, numbers[:count], numbers[count + 1 :]))


def evaluate(terms: Sequence[Term], dtype: torch.dtype | None) -> Tensor:
    """One call of the operator that takes such terms."""
    a, op, alpha, scale = terms[0]
    if len(terms) == 2:
        b, op_b, beta, scale_b = terms[1]
        return torch.ops.blas_ext.omatadd.default(
            a, b, op, op_b, alpha, beta, dtype, scale, scale_b
        )
    if isinstance(op, str):
        return torch.ops.blas_ext.omatcopy.default(a, op, alpha, dtype, scale)
    return torch.ops.blas_ext.transpose.default(a, op, alpha, dtype, scale)


def conjugates(op: Op) -> bool:
    return isinstance(op, str) and op in "CRcr"


def axes_of(op: Op, rank: int) -> list[int]:
    """The permutation that `op` makes of an operand with `rank` axes."""
    if not isinstance(op, str):
        axes = [axis + rank if axis < 0 else axis for axis in op]
        if sorted(axes) != list(range(rank)):
            raise ValueError(f"axes={op!r} must name each of a's {rank} axes once")
        return axes
    if op not in "TCtc":
        return list(range(rank))
    if rank < 2:
        raise ValueError(f"an operand with {rank} axes has no transpose: give it two axes")
    return [*range(rank - 2), rank - 1, rank - 2]


def permuted(operand: Tensor, op: Op) -> Tensor:
    """A view of ``op(operand)``, but for its conjugation."""
    return operand.permute(axes_of(op, operand.ndim))


def inverse(axes: Sequence[int]) -> list[int]:
    return [axes.index(axis) for axis in range(len(axes))]


def with_rank(tensor: Tensor, rank: int, at: int = 0) -> Tensor:
    """A view with as many new axes of 1, from axis `at`, as broadcasting would add."""
    if tensor.ndim > rank:
        shape = tuple(tensor.shape[at:])
        raise ValueError(f"a scale has shape {shape}, but the result has {rank - at} axes")
    for _ in range(rank - tensor.ndim):
        tensor = tensor.unsqueeze(at)
    return tensor
