"""Nested lists as operands."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from blas_ext._core import DTYPES, DType, converted_bits, dtype_named, inspect_entry, is_dask, stack
from blas_ext._operands import kinds

_NUMBERS = {bool, int, float, complex}
_DEEPEST = 64  # as in NumPy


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


def widen_lists(lists: dict[str, Any], result: DType) -> dict[str, NDArray[Any]]:
    """For a call that converts them, so that the kernel's is the only rounding."""
    return {name: _widen(source, name, result) for name, source in lists.items()}


def _widen(source: Any, name: str, result: DType) -> NDArray[Any]:
    values = _read(source, name)
    refusal = TypeError(f"{name} holds values that dtype {result.name} can't represent")
    if values.dtype.kind == "c":
        if not result.is_complex:
            raise refusal
        return values.astype("c16")
    if values.dtype.name in ("int64", "uint64"):
        return values
    widened = values.astype("f8") if result.alignment == 8 else _round_to_odd(values, "f8")
    # NumPy reads integers as float64 if they are beside fractions, or no one integer type has them.
    is_large = abs(widened) >= 2**53
    if result.is_long and is_large.any() and any((np.array(source, object) != widened)[is_large]):
        raise refusal
    return widened


def read_alone(source: Any, name: str, dtype: DType) -> Any:
    """For a routine whose operands share no dtype. Only numbers take this one."""
    stacked = _stacked(source, name)
    return _convert(source, _read(source, name), dtype, name) if stacked is None else stacked


def as_operand(source: Any, name: str, converts: bool) -> Any:
    """A list of arrays is their stack, unless the call's other operands may lend it a dtype."""
    first = _first_entry(source)
    if not _is_array(first):
        return source
    _, _, is_on_host = inspect_entry(first, name)
    if is_on_host and not converts:
        return source
    stacked = _stacked(source, name)
    return source if stacked is None else stacked


def _first_entry(source: Any) -> Any:
    for _ in range(_DEEPEST):
        if isinstance(source, list | tuple) and source:
            source = source[0]
    return source


def _is_array(entry: object) -> bool:
    protocols = "__dlpack__", "__cuda_array_interface__", "__sycl_usm_array_interface__"
    is_plain = kinds.is_plain(type(entry))  # type: ignore[arg-type, unused-ignore]
    return is_plain and any(hasattr(type(entry), protocol) for protocol in protocols)


def _stacked(source: Any, name: str, depth: int = _DEEPEST) -> Any:
    """None unless its entries are arrays of one dtype and shape. On the host, it is NumPy's."""
    if depth == 0 or not _is_array(_first_entry(source)):
        return None
    entries = [
        _stacked(each, name, depth - 1) if isinstance(each, list | tuple) else each
        for each in source
    ]
    if not all(map(_is_array, entries)):
        return None
    described = {inspect_entry(entry, name) for entry in entries}
    dtype, shape, is_on_host = described.pop()
    if not is_on_host:
        return stack(entries)
    if described:
        return None
    return stack(entries, out=np.empty((len(entries), *shape), dtype.as_numpy()))


def _read(source: object, name: str) -> NDArray[Any]:
    _admit_entries(source, name, _DEEPEST + 1)
    stacked = _stacked(source, name)
    try:
        values: NDArray[Any] = np.array(source) if stacked is None else stacked
    except ValueError as error:
        raise ValueError(f"{name} must be a rectangular nested list: {error}") from None
    except TypeError as error:
        raise TypeError(f"{name} must hold arrays of one dtype and shape: {error}") from None
    if values.dtype.kind not in "biufc" and values.dtype.name not in DTYPES:
        raise TypeError(f"{name} must be a nested list of numbers, but its dtype is {values.dtype}")
    return values


def _admit_entries(source: object, name: str, depth: int) -> None:
    if depth == 0:
        raise ValueError(f"{name} must be a nested list of at most {_DEEPEST} axes")
    if is_dask(source):
        raise TypeError(f"{name} is a list of Dask arrays; join them with stack first")
    if not kinds.is_plain(type(source)):  # type: ignore[arg-type, unused-ignore]
        raise TypeError(
            f"{name} holds a {type(source).__name__}, whose meaning beyond its numbers, as with"
            " masked arrays and units, would be lost; pass plain numbers or arrays"
        )
    if isinstance(source, list | tuple):
        if not _NUMBERS.issuperset(map(type, source)):
            for entry in source:
                _admit_entries(entry, name, depth - 1)
    elif isinstance(source, np.ndarray | memoryview) or kinds.is_instance(
        source, "torch", "Tensor"
    ):
        inspect_entry(source, name)


def _convert(source: object, values: NDArray[Any], dtype: DType, name: str) -> NDArray[Any]:
    if values.dtype.name == dtype.name:
        return values
    refusal = TypeError(f"{name} holds values that dtype {dtype.name} can't represent")
    if dtype.is_opaque or (values.dtype.kind == "c" and not dtype.is_complex):
        raise refusal
    with np.errstate(over="ignore", invalid="ignore"):
        if dtype.name == "bfloat16":
            return converted_bits(_round_to_odd(values, "f8"), dtype)
        converted = values.astype(dtype.as_numpy())
    if not dtype.is_floating and not np.array_equal(converted, np.array(source, object)):
        raise refusal
    return converted


def _round_to_odd(values: NDArray[Any], dtype: str) -> NDArray[Any]:
    """An inexact value gets the odd one of its two neighbours, which no narrower type has as a tie.

    So rounding it again gives what rounding once would have.
    """
    exact = values.astype(np.longdouble)
    with np.errstate(over="ignore"):
        near = exact.astype(dtype)
    bits = near.view(f"u{near.itemsize}")
    is_short, is_beyond = abs(near) < abs(exact), abs(near) > abs(exact)
    rounded: NDArray[Any] = ((bits - is_beyond) | is_short | is_beyond).view(dtype)
    return rounded
