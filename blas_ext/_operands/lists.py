"""Nested lists as operands."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from blas_ext._engine.dtypes import DType, dtype_named
from blas_ext._operands.intake import is_instance, overrides_numpy


def read_lists(
    lists: dict[str, Any], dtype: DType | None, does_arithmetic: bool
) -> tuple[DType, dict[str, NDArray[Any]]]:
    """`dtype` is that of the call's arrays, if it has any. bfloat16 comes back as uint16."""
    arrays = {name: _read(source, name) for name, source in lists.items()}
    if dtype is None:
        chosen = np.result_type(*arrays.values())
        is_promoted = does_arithmetic and chosen.kind in "biu"
        dtype = dtype_named("float64" if is_promoted else chosen.name, next(iter(lists)))
    return dtype, {name: _convert(lists[name], arrays[name], dtype, name) for name in lists}


def _read(source: object, name: str) -> NDArray[Any]:
    try:
        values = np.array(source)
    except ValueError as error:
        raise ValueError(f"{name} must be a rectangular nested list: {error}") from None
    _refuse_meaning(source, name)
    if values.dtype.kind not in "biufc" and values.dtype.name != "bfloat16":
        raise TypeError(f"{name} must be a nested list of numbers, but its dtype is {values.dtype}")
    return values


def _refuse_meaning(source: object, name: str) -> None:
    if isinstance(source, list | tuple):
        for entry in source:
            _refuse_meaning(entry, name)
    elif isinstance(source, np.ndarray):
        if is_instance(source, "numpy.ma", "MaskedArray"):
            raise TypeError(f"{name} holds a masked array, whose mask would be lost")
        if overrides_numpy(source):
            raise TypeError(
                f"{name} holds a {type(source).__name__}, whose meaning beyond its numbers would be"
                " lost; pass it through np.asarray"
            )


def _convert(source: object, values: NDArray[Any], dtype: DType, name: str) -> NDArray[Any]:
    refusal = TypeError(f"{name} holds values that dtype {dtype.name} can't represent")
    if values.dtype.kind == "c" and not dtype.is_complex:
        raise refusal
    with np.errstate(over="ignore", invalid="ignore"):
        converted = _to_bfloat16(values) if dtype.name == "bfloat16" else values.astype(dtype.name)
    if not dtype.is_floating and not np.array_equal(converted, np.array(source, object)):
        raise refusal
    return converted


def _to_bfloat16(values: NDArray[Any]) -> NDArray[np.uint16]:
    """As bits, since beside a PyTorch tensor NumPy may not know the type."""
    bits = values.astype(np.float32).view(np.uint32)
    rounded = np.where(np.isnan(values), bits, bits + 0x7FFF + (bits >> 16 & 1))
    return (rounded >> 16).astype(np.uint16)
