"""The operands of an array-level call: arrays and nested lists, and the output."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from blas_ext._engine.dtypes import DType
from blas_ext._engine.overlap import overlaps_itself
from blas_ext._engine.view import Shape
from blas_ext._flags import Order
from blas_ext._operands.intake import Array, Space, take
from blas_ext._operands.results import allocate_like


def take_operands(
    inputs: dict[str, Any], out: object, does_arithmetic: bool
) -> tuple[list[Array], Array | None]:
    target = None if out is None else take_output(out, "out")
    arrays = {
        name: take(source, name)
        for name, source in inputs.items()
        if not isinstance(source, list | tuple)
    }
    if len(arrays) < len(inputs):
        lists = {
            name: _from_list(source, name) for name, source in inputs.items() if name not in arrays
        }
        others = [*arrays.values(), *([target] if target else [])]
        dtype = others[0].view.dtype if others else _dtype_of_lists(lists, does_arithmetic)
        arrays |= {
            name: _convert(inputs[name], values, dtype, name) for name, values in lists.items()
        }
    return [arrays[name] for name in inputs], target


def take_output(source: object, name: str) -> Array:
    array = take(source, name, writes=True)
    if overlaps_itself(array.view):
        raise ValueError(
            f"{name} has shape {array.view.shape} and byte strides {array.view.strides},"
            " so it overlaps itself, but an output's elements must be distinct"
        )
    return array


def output_for(target: Array | None, like: Array, shape: Shape, order: Order) -> Array:
    if target is None:
        return allocate_like(like, shape, like.view.dtype, order)
    if target.view.shape != shape:
        raise ValueError(f"out has shape {target.view.shape}, but the result's is {shape}")
    return target


def require_matrix(name: str, shape: Shape) -> None:
    if len(shape) < 2:
        raise ValueError(f"{name} has shape {shape}, but must have at least two axes")


def broadcast_matrices(names: Sequence[str], shapes: Sequence[Shape]) -> Shape:
    """The shape of a sum of matrices, given their shapes after op."""
    first, last = shapes[0], shapes[-1]
    if first == last:
        return first
    described = f"op({names[0]}) has shape {first} and op({names[-1]}) has {last}"
    if first[-2:] != last[-2:]:
        raise ValueError(f"{described}, but their last two axes must match")
    rank = max(len(first), len(last))
    pairs = list(zip(*((1,) * (rank - len(shape)) + shape for shape in (first, last)), strict=True))
    if any(m != n and 1 not in (m, n) for m, n in pairs):
        raise ValueError(f"{described}, but their leading axes must broadcast")
    return tuple(n if m == 1 else m for m, n in pairs)


def _holds_masked_array(source: object) -> bool:
    if isinstance(source, list | tuple):
        return any(map(_holds_masked_array, source))
    return isinstance(source, np.ndarray) and isinstance(source, np.ma.MaskedArray)


def _from_list(source: object, name: str) -> NDArray[Any]:
    try:
        values = np.array(source)
    except ValueError as error:
        raise ValueError(f"{name} must be a rectangular nested list: {error}") from None
    if _holds_masked_array(source):
        raise TypeError(f"{name} holds a masked array, whose mask would be lost")
    if values.dtype.kind not in "biufc" and values.dtype.name != "bfloat16":
        raise TypeError(f"{name} must be a nested list of numbers, but its dtype is {values.dtype}")
    return values


def _dtype_of_lists(lists: dict[str, NDArray[Any]], does_arithmetic: bool) -> DType:
    chosen = np.result_type(*lists.values())
    if does_arithmetic and chosen.kind in "biu":
        chosen = np.dtype(np.float64)
    return take(np.empty(0, chosen), next(iter(lists))).view.dtype


def _convert(source: object, values: NDArray[Any], dtype: DType, name: str) -> Array:
    refusal = TypeError(f"{name} holds values that dtype {dtype.name} can't represent")
    if values.dtype.kind == "c" and not dtype.is_complex:
        raise refusal
    with np.errstate(over="ignore", invalid="ignore"):
        converted = _to_bfloat16(values) if dtype.name == "bfloat16" else values.astype(dtype.name)
    if not dtype.is_floating and not np.array_equal(converted, np.array(source, object)):
        raise refusal
    return Array(name, source, take(converted, name).view._replace(dtype=dtype), Space.HOST)


def _to_bfloat16(values: NDArray[Any]) -> NDArray[np.uint16]:
    """As bits, since beside a PyTorch tensor NumPy may not know the type."""
    bits = values.astype(np.float32).view(np.uint32)
    rounded = np.where(np.isnan(values), bits, bits + 0x7FFF + (bits >> 16 & 1))
    return (rounded >> 16).astype(np.uint16)
