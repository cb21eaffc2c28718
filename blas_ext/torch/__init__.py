"""PyTorch operators, for autograd, `torch.func`, `torch.compile` and `torch.export`."""

import numbers
import operator
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from blas_ext._core import (
    format_named,
    format_of_dtype,
    read_axes,
    read_for_python,
    read_trans,
    tensor_dtype_name,
    unquantized_dtype_name,
)
from blas_ext.torch._linear import OMATADD, OMATCOPY, TRANSPOSE, in_memory_format
from blas_ext.torch._quantization import DEQUANTIZE, QUANTIZE, Side

__all__ = ["dequantize", "omatadd", "omatcopy", "quantize", "transpose"]

_CONTIGUOUS = torch.contiguous_format
_NUMBERS = int, float, complex, torch.SymInt, torch.SymFloat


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
    alpha, scale = _number_and_scale(alpha, "alpha")
    arguments = _tensor(a, "a"), _letter(trans, "trans"), alpha, _dtype(dtype), scale
    return _call(OMATCOPY, arguments, memory_format)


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
    a, transa = _tensor(a, "a"), _letter(transa, "transa")
    b, transb = _tensor(b, "b"), _letter(transb, "transb")
    alpha, scale_a = _number_and_scale(alpha, "alpha")
    beta, scale_b = _number_and_scale(beta, "beta")
    arguments = a, b, transa, transb, alpha, beta, _dtype(dtype), scale_a, scale_b
    return _call(OMATADD, arguments, memory_format)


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
    a, (alpha, scale) = _tensor(a, "a"), _number_and_scale(alpha, "alpha")
    arguments = a, _permutation(_specialized(axes), a.ndim), alpha, _dtype(dtype), scale
    return _call(TRANSPOSE, arguments, memory_format)


def quantize(
    a: Tensor,
    dtype: Any,
    *,
    block: tuple[Side, Side] | None = None,
    trans: str = "N",
    power_of_two: bool | str | None = None,
    scales: Tensor | None = None,
    tensor_scale: float | Tensor | None = None,
) -> tuple[Tensor, Tensor]:
    """Convert ``op(a)`` to 8 or 4 bits, and a scale for each block. Neither has a gradient.

    Parameters
    ----------
    a : Tensor
    scales : Tensor, optional
    dtype, block, trans, power_of_two, tensor_scale
        As for `blas_ext.quantize`.

    Examples
    --------
    >>> import torch, blas_ext.torch as bxt
    >>> bxt.quantize(torch.tensor([[-254.0, 10.0]]), torch.int8)
    (tensor([[-127,    5]], dtype=torch.int8), tensor([[2.]]))
    """
    a, trans = _tensor(a, "a"), _letter(trans, "trans")
    stored, *sides, rounds_up, rule, name = _quantizing(
        dtype, _specialized(block), power_of_two, scales is not None, tensor_scale is not None
    )
    given = None if scales is None else _tensor(scales, "scales")
    values, derived = QUANTIZE(
        a, stored, *sides, trans, rounds_up, rule, name, given, _as_tensor_scale(tensor_scale)
    )
    return values, derived if given is None else given


def dequantize(
    values: Tensor,
    scales: Tensor,
    dtype: Any,
    *,
    block: Any = ...,
    format: str | None = None,
    tensor_scale: float | Tensor | None = None,
    trans: str = "N",
) -> Tensor:
    """Compute ``op(values * scale)``, with a scale for each block. The result has no gradient.

    Parameters
    ----------
    values, scales : Tensor
    dtype, block, format, tensor_scale, trans
        As for `blas_ext.dequantize`.

    Examples
    --------
    >>> import torch, blas_ext.torch as bxt
    >>> values = torch.tensor([[-127, 5]], dtype=torch.int8)
    >>> bxt.dequantize(values, torch.tensor([[2.0]]), torch.float32, block=None)
    tensor([[-254.,   10.]])
    """
    operands = _tensor(values, "values"), _tensor(scales, "scales")
    dtype, *sides = _dequantizing(dtype, _specialized(block), format, tensor_scale is not None)
    trans = _letter(trans, "trans")
    return DEQUANTIZE(*operands, dtype, *sides, trans, format, _as_tensor_scale(tensor_scale))


def _call(registered: Any, arguments: tuple[Any, ...], memory_format: Any) -> Tensor:
    if memory_format == _CONTIGUOUS:
        return registered(*arguments)
    return in_memory_format(arguments, memory_format)


def _tensor(value: Any, name: str) -> Tensor:
    if not isinstance(value, Tensor):
        raise TypeError(f"{name} must be a tensor, not {type(value).__name__}")
    return value


def _as_tensor_scale(value: Any) -> Tensor | None:
    if value is None:
        return None
    number, tensor = _number_and_scale(value, "tensor_scale")
    return torch.ones((), dtype=torch.float64, device="cpu") * number if tensor is None else tensor


def _number_and_scale(value: Any, name: str) -> tuple[complex, Tensor | None]:
    if torch.compiler.is_compiling():
        value = _as_tensor_if_it_varies(value)
    if isinstance(value, _NUMBERS):
        return value, None
    if isinstance(value, Tensor):  # one element is a number, whatever its axes
        return 1, value.reshape(()) if value.numel() == 1 else value
    if not isinstance(value, numbers.Complex):
        raise TypeError(f"{name} must be a number or a tensor, not {type(value).__name__}")
    return read_for_python(value, name), None


def _as_tensor_if_it_varies(value: Any) -> Any:
    """The compiler fixes a symbolic float that an operator takes, and may not notice a new one.

    It does follow a product with a tensor. On the host, one element of that is still a number.
    """
    from torch.fx.experimental.symbolic_shapes import has_static_value  # which is slow to import

    if isinstance(value, np.ndarray) and value.ndim == 0:  # how it sees a NumPy scalar
        return torch.as_tensor(value, device="cpu")
    if isinstance(value, (float, torch.SymFloat)) and not has_static_value(value):
        return torch.ones((), dtype=torch.float64, device="cpu") * value
    return value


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


@torch.compiler.assume_constant_result
def _quantizing(
    dtype: Any, block: Any, power_of_two: Any, has_scales: bool, has_tensor_scale: bool
) -> tuple[Any, ...]:
    stored = format_of_dtype(dtype)
    stored.read_rule(power_of_two, has_scales)
    stored.check_tensor_scale(has_tensor_scale)
    rule = power_of_two if isinstance(power_of_two, str) else None
    values = getattr(torch, stored.stored_dtypes("float32")[0])
    return values, *stored.read_block(block), rule is None and bool(power_of_two), rule, stored.name


@torch.compiler.assume_constant_result
def _dequantizing(dtype: Any, block: Any, name: Any, has_tensor_scale: bool) -> tuple[Any, ...]:
    stored = format_named(name)
    stored.check_tensor_scale(has_tensor_scale)
    return getattr(torch, unquantized_dtype_name(dtype)), *stored.read_block(block)
