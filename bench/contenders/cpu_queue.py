"""The dpctl CPU queue that every SYCL contender uses, and arrays in its memory."""

import ctypes
import mmap
from types import SimpleNamespace
from typing import Any

import dpctl
import dpctl.memory
import numpy as np

from bench.problem import Array

QUEUE = dpctl.get_device_cached_queue(dpctl.select_cpu_device())
QUEUE_POINTER = ctypes.c_void_p(QUEUE.addressof_ref())


def usm_empty(size: int, dtype: np.dtype[Any]) -> Array:
    """`np.empty` in shared USM, on huge pages as NumPy's own large arrays are."""
    memory = dpctl.memory.MemoryUSMShared(size * dtype.itemsize, queue=QUEUE)
    array = np.frombuffer(memory, dtype)
    first_page = ctypes.c_void_p(array.ctypes.data & -mmap.PAGESIZE)
    ctypes.CDLL(None).madvise(first_page, ctypes.c_size_t(array.nbytes), mmap.MADV_HUGEPAGE)
    return array


def as_usm(view: Array) -> Any:
    """dpnp's array for a view of memory from `usm_empty`."""
    import dpnp  # only now, since it would choose MKL's threading layer

    interface = {
        "data": (view.ctypes.data, False),
        "shape": view.shape,
        "strides": tuple(stride // view.itemsize for stride in view.strides),
        "typestr": view.dtype.str,
        "syclobj": QUEUE,
        "version": 1,
    }
    exporter = SimpleNamespace(__sycl_usm_array_interface__=interface, owner=view)
    tensor = getattr(dpnp, "tensor", None) or dpctl.tensor  # it moved in dpctl 0.22
    return dpnp.asarray(tensor.asarray(exporter, copy=False), copy=False)
