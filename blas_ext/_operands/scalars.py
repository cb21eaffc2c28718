"""alpha and beta: numbers, or one-element arrays."""

import numbers
import struct
from collections.abc import Sequence
from typing import Any

import numpy as np

from blas_ext._engine.dtypes import DType, numpy_name
from blas_ext._engine.events import Event
from blas_ext._operands.intake import Array, Space, is_tensor, take

Scalar = complex | Array  # an Array is in device memory, and only the kernel learns its value

_ROUNDS_TO_ZERO_IN_FLOAT32 = 2.0**-150


def read_scalar(value: Any, name: str, dependencies: Sequence[Event] = ()) -> Scalar:
    if isinstance(value, np.generic):
        is_number = value.dtype.kind in "biufc" or numpy_name(value.dtype) == "bfloat16"
    else:
        is_number = isinstance(value, int | float | numbers.Number)
    if is_number:
        try:
            return complex(value)
        except OverflowError:
            raise ValueError(f"{name} is too large for a floating-point number") from None
    if value is None or isinstance(value, np.generic | str | bytes | list | tuple):
        raise TypeError(f"{name}={value!r} must be a number or a one-element array")

    array = take(value, name)
    if array.view.size != 1:
        raise ValueError(f"{name} has shape {array.view.shape}, but must have one element")
    if array.space is not Space.HOST:
        return array
    for event in dependencies:  # one of them may be writing it
        event.wait()
    owner: Any = array.view.owner
    return complex(owner.item() if is_tensor(owner) else np.asarray(owner).item())


def _is_negligible(part: float, dtype: DType) -> bool:
    if dtype.is_floating and dtype.alignment < 8:
        return abs(part) <= _ROUNDS_TO_ZERO_IN_FLOAT32
    # By its bits, since another library may have left this thread treating subnormals as zero.
    return not any(struct.pack("d", abs(part)))


def is_zero(scalar: Scalar, dtype: DType) -> bool:
    """Whether it is known to be zero once rounded to the compute type."""
    return (
        isinstance(scalar, complex)
        and _is_negligible(scalar.real, dtype)
        and _is_negligible(scalar.imag, dtype)
    )


def is_pure_move(scalars: Sequence[Scalar]) -> bool:
    return [scalar for scalar in scalars if isinstance(scalar, Array) or scalar != 0] == [1]


def check_scalars(scalars: dict[str, Scalar], dtype: DType) -> None:
    if not dtype.is_floating and not is_pure_move(list(scalars.values())):
        given = ", ".join(f"{name}={_show(scalar)}" for name, scalar in scalars.items())
        raise TypeError(
            f"{given} asks for arithmetic, but dtype {dtype.name} can only be moved:"
            " one term, with a scalar of 1"
        )
    for name, scalar in scalars.items():
        if isinstance(scalar, Array):
            if not scalar.view.dtype.is_floating:
                raise TypeError(
                    f"{name} has dtype {scalar.view.dtype.name}, but must be floating-point"
                    " to be read on the device"
                )
            is_real = not scalar.view.dtype.is_complex
        else:
            is_real = _is_negligible(scalar.imag, dtype)
        if not is_real and not dtype.is_complex:
            raise TypeError(f"{name}={_show(scalar)} must be real, since the data is {dtype.name}")


def _show(scalar: Scalar) -> str:
    if isinstance(scalar, Array):
        return f"<{scalar.view.dtype.name} in {scalar.space.value}>"
    return f"{scalar.real if scalar.imag == 0 else scalar:g}"
