"""Where each array library keeps an array, and on which stream it expects work."""

import sys
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

from blas_ext._cuda import driver
from blas_ext._engine.backend import Memory
from blas_ext._operands.intake import Array, is_cupy, is_tensor

# CU_STREAM_LEGACY. The libraries mean it by 0, which NVIDIA's bindings can be set to read as the
# per-thread stream.
_DEFAULT_STREAM = 1


class Home(NamedTuple):
    device: int | None  # None for an empty array that has no address to tell by
    stream: int
    # From a pool that reuses memory only in the order of `stream`. None if the library is unknown.
    allocate: Callable[[int], Memory] | None


def home_of(array: Array) -> Home:
    source = array.source
    if is_tensor(source):
        stream = sys.modules["torch"].cuda.current_stream(source.device).cuda_stream
        return Home(source.device.index, stream or _DEFAULT_STREAM, partial(_from_torch, source))
    if is_cupy(source):
        stream = sys.modules["cupy"].cuda.get_current_stream(source.device.id).ptr
        return Home(source.device.id, stream or _DEFAULT_STREAM, partial(_from_cupy, source))
    device = driver.device_of(array.view.address) if array.view.size else None
    return Home(device, source.__cuda_array_interface__.get("stream") or _DEFAULT_STREAM, None)


def _from_torch(like: Any, nbytes: int) -> Memory:
    torch = sys.modules["torch"]
    try:
        tensor = torch.empty(nbytes, dtype=torch.uint8, device=like.device)
    except torch.OutOfMemoryError as error:
        raise MemoryError(str(error)) from error
    return Memory(tensor.data_ptr(), tensor)


def _from_cupy(like: Any, nbytes: int) -> Memory:
    with like.device:
        pointer = sys.modules["cupy"].cuda.alloc(nbytes)  # its error is a MemoryError
    return Memory(pointer.ptr, pointer)
