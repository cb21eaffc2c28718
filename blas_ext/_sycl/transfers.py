"""Copies between NumPy arrays and USMArrays."""

from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from blas_ext._core import USMArray, inspect_entry, transpose


def from_numpy(a: Any, queue: Any, usm_type: str) -> USMArray:
    if not isinstance(a, np.ndarray):
        raise TypeError(f"a must be a NumPy array, not a {type(a).__name__}")
    inspect_entry(a, "a")
    order: Literal["C", "F"] = "F" if a.flags.fnc else "C"
    dense = np.asarray(a, a.dtype.newbyteorder("="), order)
    array = USMArray(a.shape, dense.dtype, queue=queue, usm_type=usm_type, order=order)
    array._copy(dense, to_host=False)
    return array


def to_numpy(array: USMArray) -> NDArray[Any]:
    if not array._is_contiguous("FORC"):
        array = transpose(array, range(array.ndim))
    array._wait()
    result = np.empty(array.shape, array.dtype, "C" if array._is_contiguous("C") else "F")
    array._copy(result, to_host=True)
    return result
