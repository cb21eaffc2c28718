"""Results in the library, and on the device, of an operand."""

import sys
from typing import Any

import numpy as np

from blas_ext._engine.dtypes import DType, numpy_dtype
from blas_ext._engine.job import Job
from blas_ext._engine.view import Shape, dense_strides
from blas_ext._flags import Order
from blas_ext._operands.intake import Array, Space, is_cupy, is_tensor, take


def allocate_like(like: Array, shape: Shape, dtype: DType, order: Order) -> Array:
    return take(_empty(like, shape, dtype, order), "out", writes=True)


def _empty(like: Array, shape: Shape, dtype: DType, order: Order) -> Any:
    source = like.source
    if is_tensor(source):
        torch = sys.modules["torch"]
        strides = dense_strides(shape, 1, order)
        kind = getattr(torch, dtype.name)
        try:
            return torch.empty_strided(shape, strides, dtype=kind, device=source.device)
        except RuntimeError as error:  # how PyTorch reports a failed allocation
            raise MemoryError(str(error)) from error
    if like.space is Space.HOST:
        try:
            return np.empty(shape, numpy_dtype(dtype), order)
        except ValueError as error:  # its size overflows
            raise MemoryError(f"a result of shape {shape} is too large") from error
    if like.space is Space.CUDA and is_cupy(source):
        with source.device:
            return sys.modules["cupy"].empty(shape, numpy_dtype(dtype), order)
    if like.space is Space.USM and hasattr(source, "__array_namespace__"):
        from blas_ext._sycl.runtime import device_errors

        with device_errors():
            return source.__array_namespace__().empty(
                shape,
                dtype=numpy_dtype(dtype),
                order=order,
                usm_type=getattr(source, "usm_type", "device"),
                sycl_queue=source.sycl_queue,
            )
    raise TypeError(
        f"{like.name} is a {type(source).__name__}, whose library can't be asked for a result;"
        " pass out"
    )


def reshape_in_place(array: Array, shape: Shape, order: Order) -> Any:
    """A view of an array's memory. For another shape, the array must be contiguous."""
    source: Any = array.source
    if shape == array.view.shape:
        is_buffer = array.space is Space.HOST and not hasattr(source, "__dlpack__")
        return array.view.owner if is_buffer else source
    if is_tensor(source):
        return source.as_strided(shape, dense_strides(shape, 1, order))
    if array.space is Space.HOST:
        source = array.view.owner
    if hasattr(source, "reshape"):
        return source.reshape(shape, order=order)
    if hasattr(source, "__array_namespace__"):
        return source.__array_namespace__().reshape(source, shape, order=order, copy=False)
    raise TypeError(
        f"{array.name} is a {type(source).__name__}, which can't be reshaped;"
        " use row_major.imatcopy"
    )


def in_library_of(source: Any, result: Any) -> Any:
    """Hand a finished NumPy result to the DLPack library that `source` came from, if any."""
    if isinstance(source, np.ndarray) or not isinstance(result, np.ndarray):
        return result
    if hasattr(source, "__dlpack__") and hasattr(source, "__array_namespace__"):
        return source.__array_namespace__().from_dlpack(result)
    return result


def announce_writes(job: Job) -> None:
    """Let autograd notice that tensors change, as PyTorch's own in-place operations do."""
    if (torch := sys.modules.get("torch")) is None:
        return
    for out, _, _ in job.assignments:
        for view in out.members or (out,):
            if is_tensor(view.owner):
                torch.autograd.graph.increment_version(view.owner)
