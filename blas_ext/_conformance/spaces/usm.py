"""USM arrays from dpctl's allocator alone.

dpctl's own arrays have no bfloat16, and their kernels do not run on every device that ours do.
"""

import math
from types import SimpleNamespace
from typing import Any

import numpy as np
from dpctl.memory import MemoryUSMDevice

from ..case import Array, Shape
from ..values import ML_DTYPES
from .base import NumpySpace, Space


class UsmArray:
    def __init__(
        self, memory: Any, dtype: np.dtype[Any], offset: int, shape: Shape, strides: Shape
    ) -> None:
        self.memory = memory
        self.dtype = dtype
        self.offset = offset
        self.shape = shape
        self.strides = strides
        self.sycl_queue = memory.sycl_queue

    @property
    def __sycl_usm_array_interface__(self) -> dict[str, Any]:
        size = self.dtype.itemsize
        interface = self.memory.__sycl_usm_array_interface__
        return {
            **interface,
            "data": (interface["data"][0], False),  # dpctl's memory gives "writable" here
            "typestr": f"|V{size}" if self.dtype.name in ML_DTYPES else self.dtype.str,
            "offset": self.offset,
            "shape": self.shape,
            "strides": self.strides,
        }

    def __array_namespace__(self) -> SimpleNamespace:
        return SimpleNamespace(empty=self._empty)

    def reshape(self, shape: Shape, order: str = "C") -> "UsmArray":
        """A view, for an array that is contiguous in this order."""
        faster = [shape[i + 1 :] if order == "C" else shape[:i] for i in range(len(shape))]
        strides = tuple(map(math.prod, faster))
        return UsmArray(self.memory, self.dtype, self.offset, tuple(shape), strides)

    def _empty(self, shape: Shape, dtype: np.dtype[Any], order: str = "C", **_: Any) -> "UsmArray":
        size = math.prod(shape)
        memory = MemoryUSMDevice(max(1, size) * dtype.itemsize, queue=self.sycl_queue)
        return UsmArray(memory, dtype, 0, (size,), (1,)).reshape(shape, order)


class UsmSpace(Space):
    def upload(self, contents: Array) -> UsmArray:
        memory = MemoryUSMDevice(contents.nbytes, alignment=256, queue=self.queue)
        memory.copy_from_host(contents.view(np.uint8))
        return UsmArray(memory, contents.dtype, 0, contents.shape, (1,))

    def view(self, buffer: UsmArray, offset: int, shape: Shape, strides: Shape) -> UsmArray:
        return UsmArray(buffer.memory, buffer.dtype, offset, shape, strides)

    def download(self, array: UsmArray) -> Array:
        whole = array.memory.copy_to_host().view(array.dtype)
        return NumpySpace("host", "numpy").view(whole, array.offset, array.shape, array.strides)
