"""What NumPy's structures and other opaque dtypes allow, beyond being moved."""

from typing import Any

import numpy as np


def is_real(dtype: np.dtype[Any]) -> bool:
    """Whether conjugation is known to change nothing."""
    dtype = dtype.base
    if dtype.names is not None:
        return all(is_real(dtype[name]) for name in dtype.names)
    return dtype.kind in "mMSU" or dtype.type is np.void or np.can_cast(dtype, np.longdouble)


def has_foreign_gaps(dtype: np.dtype[Any], array: object) -> bool:
    """Whether bytes between its fields may be other fields, as in a view of some of them.

    They are only padding if the array that it is ultimately a view of has this very dtype.
    """
    if dtype.names is None:
        return False
    while isinstance(array, np.ndarray) and isinstance(array.base, np.ndarray):
        array = array.base
    is_whole = isinstance(array, np.ndarray) and array.dtype == dtype
    return not (is_whole or _covered_bytes(dtype).all())


def _covered_bytes(dtype: np.dtype[Any]) -> np.ndarray[Any, Any]:
    if dtype.subdtype is not None:
        return np.resize(_covered_bytes(dtype.base), dtype.itemsize)
    covered = np.full(dtype.itemsize, dtype.fields is None)
    for field, offset, *_ in (dtype.fields or {}).values():
        covered[offset : offset + field.itemsize] |= _covered_bytes(field)
    return covered
