"""Where each array library keeps an array, and on which stream it expects work."""

import sys

from blas_ext._cuda import driver
from blas_ext._engine.backend import Memory
from blas_ext._engine.view import Array


def home_of(array: Array) -> tuple[int | None, int]:
    """Its device, unless it is empty and has no address to tell by, and its stream."""
    if array.is_cupy:
        ordinal = array.source.device.id
        stream = sys.modules["cupy"].cuda.get_current_stream(ordinal).ptr
    elif array.is_tensor:
        device = array.source.device
        ordinal, stream = device.index, sys.modules["torch"].cuda.current_stream(device).cuda_stream
    else:
        ordinal, stream = None if array.is_empty else driver.device_of(array.address), array.place
    return ordinal, stream or driver.DEFAULT_STREAM


def allocate_beside(array: Array, device: driver.Device, nbytes: int) -> Memory:
    """From its library's pool, which reuses memory only in the order of its stream."""
    if array.is_cupy:
        with array.source.device:
            pointer = sys.modules["cupy"].cuda.alloc(nbytes)  # its error is a MemoryError
        return Memory(pointer.ptr, pointer)
    if array.is_tensor:
        torch = sys.modules["torch"]
        try:
            tensor = torch.empty(nbytes, dtype=torch.uint8, device=array.source.device)
        except torch.OutOfMemoryError as error:
            raise MemoryError(str(error)) from error
        return Memory(tensor.data_ptr(), tensor)
    block = driver.Block(device, nbytes)
    return Memory(block.address, block)
