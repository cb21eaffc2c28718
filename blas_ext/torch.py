"""`omatcopy`, `omatadd` and `transpose` as PyTorch operators, for autograd and `torch.compile`.

Each is linear, so its gradient is the same operator again, applied to the result's gradient.
"""

import numbers
from collections.abc import Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.autograd import forward_ad

from blas_ext import _core
from blas_ext._core import read_axes, read_for_python, read_trans, tensor_dtype_name

__all__ = ["omatadd", "omatcopy", "transpose"]


def omatcopy(a: Tensor, *, trans: str = "N", alpha: complex = 1, dtype: Any = None) -> Tensor:
    """Compute ``alpha * op(a)``, as a new contiguous tensor.

    Parameters
    ----------
    a : Tensor
    trans, dtype
        As for `blas_ext.omatcopy`.
    alpha : number

    Examples
    --------
    >>> import torch, blas_ext.torch as bxt
    >>> a = torch.ones(1, 2, requires_grad=True)
    >>> bxt.omatcopy(a, trans="T", alpha=3).sum().backward()
    >>> a.grad
    tensor([[3., 3.]])
    """
    a, trans = _tensor(a, "a"), _letter(trans, "trans")
    return _omatcopy(a, trans, _number(alpha, "alpha"), _dtype(dtype))


def omatadd(
    a: Tensor,
    b: Tensor,
    *,
    transa: str = "N",
    transb: str = "N",
    alpha: complex = 1,
    beta: complex = 1,
    dtype: Any = None,
) -> Tensor:
    """Compute ``alpha * op(a) + beta * op(b)``, as a new contiguous tensor.

    Parameters
    ----------
    a, b : Tensor
        They broadcast after ``op``.
    transa, transb, dtype
        As for `blas_ext.omatadd`.
    alpha, beta : number

    Examples
    --------
    >>> import torch, blas_ext.torch as bxt
    >>> bxt.omatadd(torch.eye(2), torch.tensor([10.0, 20.0]), alpha=2)
    tensor([[12., 20.],
            [10., 22.]])
    """
    letters = _letter(transa, "transa"), _letter(transb, "transb")
    scalars = _number(alpha, "alpha"), _number(beta, "beta")
    return _omatadd(_tensor(a, "a"), _tensor(b, "b"), *letters, *scalars, _dtype(dtype))


def transpose(
    a: Tensor, axes: Sequence[int] | None = None, *, alpha: complex = 1, dtype: Any = None
) -> Tensor:
    """Permute axes, into a new contiguous tensor.

    Parameters
    ----------
    a : Tensor
    axes, dtype
        As for `blas_ext.transpose`.
    alpha : number

    Examples
    --------
    >>> import torch, blas_ext.torch as bxt
    >>> bxt.transpose(torch.zeros(2, 3, 4), (2, 0, 1), dtype=torch.bfloat16).shape
    torch.Size([4, 2, 3])
    """
    a = _tensor(a, "a")
    return _transpose(a, _permutation(axes, a.ndim), _number(alpha, "alpha"), _dtype(dtype))


def _tensor(value: Any, name: str) -> Tensor:
    if not isinstance(value, Tensor):
        raise TypeError(f"{name} must be a tensor, not {type(value).__name__}")
    if forward_ad.unpack_dual(value).tangent is not None:
        raise TypeError(f"{name} has a forward-mode tangent, which would be lost")
    return value


def _number(value: Any, name: str) -> complex:
    if isinstance(value, (int, float, complex)):
        return value
    if not isinstance(value, numbers.Complex):
        raise TypeError(f"{name} must be a plain number, not {type(value).__name__}")
    number: complex = read_for_python(value, name)
    return number


# The compiler can't trace Cython, and has no need to: these three see only constants.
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


def _operator(name: str, arguments: str) -> Any:
    schema = f"({arguments}, ScalarType? dtype) -> Tensor"
    return torch.library.custom_op(f"blas_ext::{name}", mutates_args=(), schema=schema)


@_operator("omatcopy", "Tensor a, str trans, Scalar alpha")
def _omatcopy(a: Tensor, trans: str, alpha: complex, dtype: Any) -> Tensor:
    return _core.omatcopy(a, trans=trans, alpha=alpha, dtype=dtype)


@_operator("omatadd", "Tensor a, Tensor b, str transa, str transb, Scalar alpha, Scalar beta")
def _omatadd(
    a: Tensor, b: Tensor, transa: str, transb: str, alpha: complex, beta: complex, dtype: Any
) -> Tensor:
    return _core.omatadd(a, b, transa=transa, transb=transb, alpha=alpha, beta=beta, dtype=dtype)


@_operator("transpose", "Tensor a, int[] axes, Scalar alpha")
def _transpose(a: Tensor, axes: Sequence[int], alpha: complex, dtype: Any) -> Tensor:
    return _core.transpose(a, axes, alpha=alpha, dtype=dtype)


def _shape_after(trans: str, shape: Sequence[int]) -> tuple[int, ...]:
    return (*shape[:-2], *reversed(shape[-2:])) if trans in "TC" else tuple(shape)


@_omatcopy.register_fake
def _(a: Tensor, trans: str, alpha: complex, dtype: Any) -> Tensor:
    return a.new_empty(_shape_after(trans, a.shape), dtype=dtype)


@_omatadd.register_fake
def _(
    a: Tensor, b: Tensor, transa: str, transb: str, alpha: complex, beta: complex, dtype: Any
) -> Tensor:
    shape = torch.broadcast_shapes(_shape_after(transa, a.shape), _shape_after(transb, b.shape))
    return a.new_empty(shape, dtype=dtype)


@_transpose.register_fake
def _(a: Tensor, axes: Sequence[int], alpha: complex, dtype: Any) -> Tensor:
    return a.new_empty([a.shape[axis] for axis in axes], dtype=dtype)


class _Term(NamedTuple):
    """All that an operand's gradient depends on. Its values are not kept."""

    shape: Sequence[int]
    dtype: torch.dtype
    trans: str
    scalar: complex

    def gradient(self, of_result: Tensor) -> Tensor:
        summed = of_result.sum_to_size(_shape_after(self.trans, self.shape))
        is_conjugated = self.trans in "CR" or not isinstance(self.scalar, complex)
        scalar = self.scalar if is_conjugated else self.scalar.conjugate()
        is_real_part = summed.is_complex() and not self.dtype.is_complex
        dtype = summed.dtype if is_real_part else self.dtype
        gradient = _omatcopy(torch.atleast_2d(summed), self.trans, scalar, dtype)
        return (gradient.real if is_real_part else gradient).reshape(self.shape)


def _keep_omatcopy(ctx: Any, inputs: tuple[Any, ...], output: Tensor) -> None:
    a, trans, alpha, _ = inputs
    ctx.terms = [_Term(a.shape, a.dtype, trans, alpha)]


def _keep_omatadd(ctx: Any, inputs: tuple[Any, ...], output: Tensor) -> None:
    a, b, transa, transb, alpha, beta, _ = inputs
    ctx.terms = [_Term(a.shape, a.dtype, transa, alpha), _Term(b.shape, b.dtype, transb, beta)]


def _gradients_of_terms(ctx: Any, of_result: Tensor) -> tuple[Tensor | None, ...]:
    return tuple(
        ctx.terms[i].gradient(of_result) if is_needed else None
        for i, is_needed in enumerate(ctx.needs_input_grad)
    )


def _keep_transpose(ctx: Any, inputs: tuple[Any, ...], output: Tensor) -> None:
    a, axes, alpha, _ = inputs
    ctx.terms = [_Term(a.shape, a.dtype, "N", alpha)]
    ctx.inverse = sorted(range(a.ndim), key=lambda i: axes[i] % a.ndim)


def _gradients_of_transpose(ctx: Any, of_result: Tensor) -> tuple[Tensor | None, ...]:
    return _gradients_of_terms(ctx, of_result.permute(ctx.inverse))


_omatcopy.register_autograd(_gradients_of_terms, setup_context=_keep_omatcopy)
_omatadd.register_autograd(_gradients_of_terms, setup_context=_keep_omatadd)
_transpose.register_autograd(_gradients_of_transpose, setup_context=_keep_transpose)
