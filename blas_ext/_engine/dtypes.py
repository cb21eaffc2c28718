"""The element types."""

import functools
import sys
from typing import Any, NamedTuple

import numpy as np


class DType(NamedTuple):
    name: str  # NumPy's and PyTorch's
    size: int
    code: int = 0  # bx::Type; 0 is data that can only be moved

    @property
    def is_floating(self) -> bool:
        return self.code != 0

    @property
    def is_complex(self) -> bool:
        return self.name.startswith("complex")

    @property
    def alignment(self) -> int:
        return self.size // 2 if self.is_complex else self.size

    @property
    def real(self) -> "DType":
        """The type that arithmetic is done in, and that a norm has."""
        return DTYPES["float64" if self.alignment == 8 else "float32"]


DTYPES = {
    dtype.name: dtype
    for dtype in (
        DType("float16", 2, 1),
        DType("bfloat16", 2, 2),
        DType("float32", 4, 3),
        DType("float64", 8, 4),
        DType("complex64", 8, 5),
        DType("complex128", 16, 6),
        DType("bool", 1),
        *(DType(f"{kind}{8 * size}", size) for kind in ("int", "uint") for size in (1, 2, 4, 8)),
    )
}


def dtype_named(dtype_name: str, name: str) -> DType:
    if dtype_name not in DTYPES:
        raise TypeError(f"{name} has dtype {dtype_name}; supported are {', '.join(DTYPES)}")
    return DTYPES[dtype_name]


@functools.lru_cache(maxsize=64)
def numpy_name(dtype: np.dtype[Any]) -> str:
    """NumPy takes microseconds to work this out."""
    return dtype.name


def numpy_dtype(dtype: DType) -> np.dtype[Any]:
    if dtype.name == "bfloat16" and "ml_dtypes" not in sys.modules:
        raise TypeError("a NumPy result of dtype bfloat16 needs ml_dtypes: import it, or pass out")
    return np.dtype(dtype.name)
