"""The package's own arrays on a queue."""

import numpy as np
from dpctl.memory import MemoryUSMDevice

from blas_ext import USMArray

from ..case import Array, Shape
from .base import Space


class UsmSpace(Space):
    def upload(self, contents: Array) -> USMArray:
        memory = MemoryUSMDevice(contents.nbytes, alignment=256, queue=self.queue)
        memory.copy_from_host(contents.view(np.uint8))
        return USMArray(contents.shape, contents.dtype, buffer=memory)

    def view(self, buffer: USMArray, offset: int, shape: Shape, strides: Shape) -> USMArray:
        return buffer._strided(offset, shape, strides)

    def download(self, array: USMArray) -> Array:
        """Not by `to_numpy`, which waits, and packs a view by the kernels that are checked."""
        whole = array.usm_data.copy_to_host()
        return np.ndarray(array.shape, array.dtype, whole, array._offset, array.strides)
