"""PyTorch operators, for autograd, `torch.func`, `torch.compile` and `torch.export`."""

import numbers
import operator
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from blas_ext._core import read_axes, read_for_python, read_trans, tensor_dtype_name
from blas_ext.torch import _linear  # noqa: F401 (it registers the operators)
from blas_ext.torch._terms import Op, Term, conjugates, evaluate, inverse, permuted, with_rank

__all__ = ["omatadd", "omatcopy", "transpose"]

_AXES_IN_MEMORY = {torch.channels_last: (0, 2, 3, 1), torch.channels_last_3d: (0, 2, 3, 4, 1)}


def omatcopy(
    a: Tensor,
    *,
    trans: str = "N",
    alpha: complex | Tensor = 1,
    dtype: Any = None,
    memory_format: torch.memory_format = torch.contiguous_format,
) -> Tensor:
    """Compute ``alpha * op(a)``, as a new tensor.

    Parameters
    ----------
    a : Tensor
    trans, dtype
        As for `blas_ext.omatcopy`.
    alpha : number or Tensor
        A tensor broadcasts to the result, and has a gradient too.
    memory_format : {torch.contiguous_format, torch.channels_last, torch.channels_last_3d}
        The result's layout.

    Examples
    --------
    >>> import torch, blas_ext.torch as bxt
    >>> a = torch.ones(1, 2, requires_grad=True)
    >>> bxt.omatcopy(a, trans="T", alpha=3).sum().backward()
    >>> a.grad
    tensor([[3., 3.]])
    """
    term = _term(_tensor(a, "a"), _letter(trans, "trans"), alpha, "alpha")
    return _sum([term], dtype, memory_format)


def omatadd(
    a: Tensor,
    b: Tensor,
    *,
    transa: str = "N",
    transb: str = "N",
    alpha: complex | Tensor = 1,
    beta: complex | Tensor = 1,
    dtype: Any = None,
    memory_format: torch.memory_format = torch.contiguous_format,
) -> Tensor:
    """Compute ``alpha * op(a) + beta * op(b)``, as a new tensor.

    Parameters
    ----------
    a, b : Tensor
        They broadcast after ``op``.
    transa, transb, dtype
        As for `blas_ext.omatadd`. Under autocast, `dtype` is by default that of ``a + b``.
    alpha, beta, memory_format
        As for `omatcopy`.

    Examples
    --------
    >>> import torch, blas_ext.torch as bxt
    >>> bxt.omatadd(torch.eye(2), torch.tensor([10.0, 20.0]), alpha=2)
    tensor([[12., 20.],
            [10., 22.]])
    """
    first = _term(_tensor(a, "a"), _letter(transa, "transa"), alpha, "alpha")
    second = _term(_tensor(b, "b"), _letter(transb, "transb"), beta, "beta")
    return _sum([first, second], dtype, memory_format)


def transpose(
    a: Tensor,
    axes: Sequence[int] | None = None,
    *,
    alpha: complex | Tensor = 1,
    dtype: Any = None,
    memory_format: torch.memory_format = torch.contiguous_format,
) -> Tensor:
    """Permute axes, into a new tensor.

    Parameters
    ----------
    a : Tensor
    axes, dtype
        As for `blas_ext.transpose`.
    alpha, memory_format
        As for `omatcopy`.

    Examples
    --------
    >>> import torch, blas_ext.torch as bxt
    >>> bxt.transpose(torch.zeros(2, 3, 4), (2, 0, 1), dtype=torch.bfloat16).shape
    torch.Size([4, 2, 3])
    """
    a = _tensor(a, "a")
    term = _term(a, _permutation(_specialized(axes), a.ndim), alpha, "alpha")
    return _sum([term], dtype, memory_format)


def _sum(terms: list[Term], dtype: Any, memory_format: torch.memory_format) -> Tensor:
    if memory_format == torch.contiguous_format:
        return evaluate(terms, _dtype(dtype))
    axes, rank = _AXES_IN_MEMORY.get(memory_format), max([term.operand.ndim for term in terms])
    if axes is None or len(axes) != rank:
        raise ValueError(
            f"memory_format={memory_format} must be torch.contiguous_format, or channels_last for"
            f" 4 axes, or channels_last_3d for 5; the result has {rank}"
        )
    as_in_memory = [
        Term(
            with_rank(permuted(term.operand, term.op), rank).permute(axes),
            "R" if conjugates(term.op) else "N",
            term.number,
            None if term.scale is None else with_rank(term.scale, rank).permute(axes),
        )
        for term in terms
    ]
    return evaluate(as_in_memory, _dtype(dtype)).permute(inverse(axes))


def _tensor(value: Any, name: str) -> Tensor:
    if not isinstance(value, Tensor):
        raise TypeError(f"{name} must be a tensor, not {type(value).__name__}")
    return value


def _term(operand: Tensor, op: Op, factor: Any, name: str) -> Term:
    if isinstance(factor, (int, float, complex, torch.SymInt, torch.SymFloat)):
        return Term(operand, op, factor)
    if isinstance(factor, Tensor):  # one element is a number, whatever its axes
        return Term(operand, op, 1, factor.reshape(()) if factor.numel() == 1 else factor)
    if not isinstance(factor, numbers.Complex):
        raise TypeError(f"{name} must be a number or a tensor, not {type(factor).__name__}")
    return Term(operand, op, read_for_python(factor, name))


def _specialized(value: Any) -> Any:
    """The compiler makes symbols of integers that vary. `index` has it compile for each value."""
    if not torch.compiler.is_compiling():
        return value
    if isinstance(value, (tuple, list)):
        return tuple([_specialized(entry) for entry in value])
    return operator.index(value) if isinstance(value, int) else value


# The compiler can't trace Cython, and has no need to: these see only constants.
@torch.compiler.assume_constant_result
def _letter(trans: Any, name: str) -> str:
    read_trans(trans, name)
    return str(trans).upper()


@torch.compiler.assume_constant_result
def _permutation(axes: Any, rank: int) -> tuple[int, ...]:
    return tuple(read_axes(axes, rank))


@torch.compiler.assume_constant_result
def _dtype(dtype: Any) -> torch.dtype | None:
    return None if dtype is None else getattr(torch, tensor_dtype_name(dtype))
