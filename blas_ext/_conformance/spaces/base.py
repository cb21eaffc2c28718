"""The interface of a memory space, and the one for NumPy arrays."""

from abc import ABC, abstractmethod
from contextlib import AbstractContextManager, nullcontext
from typing import Any

import numpy as np

from ..case import Array, Case, Shape
from ..values import ML_DTYPES, has_ml_dtypes


class Space(ABC):
    """Where a case's operands live, and where its call runs."""

    def __init__(self, device: str, memory: str, queue: Any = None, float64: bool = True) -> None:
        self.device = device
        self.memory = memory
        self.queue = queue
        self.settings: dict[str, Any] = {"force_staging": True} if memory == "staged" else {}
        self._float64 = float64

    @abstractmethod
    def upload(self, contents: Array) -> Any:
        """A one-dimensional array here with these contents. It may take ``contents`` over."""

    @abstractmethod
    def view(self, buffer: Any, offset: int, shape: Shape, strides: Shape) -> Any:
        """A view of an uploaded array. Offset and strides count elements."""

    @abstractmethod
    def download(self, array: Any) -> Array:
        """An array of this space as a NumPy array, in the same order if it is contiguous."""

    def scope(self) -> AbstractContextManager[object]:
        """What a whole case runs in, from its first upload to its last download."""
        return nullcontext()

    def cannot_run(self, case: Case) -> str | None:
        """Why the case is beyond this space, or None."""
        dtypes = case.dtypes() | ({"float8_e4m3fn"} if "format" in case.arguments else set())
        if not has_ml_dtypes() and (foreign := sorted(dtypes.intersection(ML_DTYPES))):
            return f"{foreign[0]} needs the package ml_dtypes"
        if self.memory not in ("numpy", "staged") and any(name[0] == ">" for name in dtypes):
            return "only NumPy arrays can be byte-swapped"
        doubles = {"float64", "complex128"} | (
            {"int32", "uint32", "int64", "uint64"} if "dtype" in case.arguments else set()
        )
        if not self._float64 and any(name.lstrip(">") in doubles for name in dtypes):
            return "the device has no float64"
        return None


class NumpySpace(Space):
    def upload(self, contents: Array) -> Array:
        return contents

    def view(self, buffer: Array, offset: int, shape: Shape, strides: Shape) -> Array:
        size = buffer.itemsize
        steps = [stride * size for stride in strides]
        return np.ndarray(shape, buffer.dtype, buffer.view(np.uint8), offset * size, steps)

    def download(self, array: Array) -> Array:
        return np.asarray(array)
