"""As much of CuPy as the package, its conformance suite and its benchmark use, on host memory."""

import os
import sys
import time
from types import SimpleNamespace

import numpy as np
import stand_in

__version__ = "14.0.0"

current_device = 0
current_streams = {0: 0, 1: 0}


class Device:
    def __init__(self, id=0):
        self.id = id

    def synchronize(self):
        pass

    def __enter__(self):
        global current_device
        self._previous, current_device = current_device, self.id

    def __exit__(self, *error):
        global current_device
        current_device = self._previous


class Stream:
    ptr = 99

    def __init__(self, non_blocking):
        assert non_blocking

    def __enter__(self):
        self._previous, current_streams[current_device] = current_streams[current_device], self.ptr

    def __exit__(self, *error):
        current_streams[current_device] = self._previous

    def begin_capture(self):
        stand_in.variable("captured_stream").value = self.ptr

    def end_capture(self):
        """The stand-in driver has already run what was captured."""
        stand_in.variable("captured_stream").value = 0
        return SimpleNamespace(launch=lambda: None)


class Event:
    def record(self):
        self.seconds = time.perf_counter()

    def synchronize(self):
        assert self.seconds


class MemoryPointer:
    def __init__(self, memory, offset, device_id):
        self.memory, self.offset, self.device_id = memory, offset, device_id
        self.ptr = memory.ctypes.data + offset

    def __add__(self, offset):
        return MemoryPointer(self.memory, self.offset + offset, self.device_id)


def _alloc(nbytes):
    memory = np.full(nbytes + 256, 0xA5, np.uint8)
    return MemoryPointer(memory, -memory.ctypes.data % 256, current_device)


cuda = SimpleNamespace(
    Device=Device,
    Event=Event,
    Stream=Stream,
    alloc=_alloc,
    set_allocator=lambda allocator: None,
    get_elapsed_time=lambda start, end: 1000 * (end.seconds - start.seconds),
    get_current_stream=lambda device_id: SimpleNamespace(ptr=current_streams[device_id]),
)


class ndarray:
    def __init__(self, shape, dtype, memptr, strides=None, order="C"):
        self._host = np.ndarray(shape, dtype, memptr.memory, memptr.offset, strides, order)
        self.data, self.device = memptr, Device(memptr.device_id)
        self.shape, self.dtype, self.itemsize = (
            self._host.shape,
            np.dtype(dtype),
            self._host.itemsize,
        )

    @property
    def __cuda_array_interface__(self):
        return {
            "version": 3,
            "shape": self.shape,
            "typestr": self.dtype.str,
            "strides": None if self._host.flags.c_contiguous else self._host.strides,
            "data": (self.data.ptr if self._host.size else 0, False),
            "stream": current_streams[current_device] or 1,
        }

    @property
    def T(self):
        return ndarray(self.shape[::-1], self.dtype, self.data, self._host.strides[::-1])

    def __setitem__(self, index, value):
        self._host[index] = value

    def __sub__(self, other):
        return asarray(self._host - other._host)

    def get(self, order="C"):
        return self._host.copy(order)

    def view(self, dtype):
        return ndarray(self.shape, dtype, self.data, self._host.strides)

    def reshape(self, shape, order="C"):
        strides = self._host.reshape(shape, order=order, copy=False).strides
        return ndarray(shape, self.dtype, self.data, strides)


def empty(shape, dtype, order="C"):
    if np.dtype(dtype).name.startswith("float8"):
        raise ValueError(f"Unsupported dtype {dtype}")
    return ndarray(
        shape, dtype, _alloc(int(np.prod(shape)) * np.dtype(dtype).itemsize), None, order
    )


def asarray(host):
    array = ndarray(host.shape, host.dtype, _alloc(host.nbytes))
    array._host[...] = host
    return array


def _by_numpy(function):
    def call(*arguments, **options):
        def unwrap(value):
            if isinstance(value, list | tuple):
                return [unwrap(each) for each in value]
            return value._host if isinstance(value, ndarray) else value

        return function(*unwrap(arguments), **{k: unwrap(v) for k, v in options.items()})

    return call


def _geam(*arguments):
    from bench.cuda.libraries import numpy_geam

    _by_numpy(numpy_geam)(*arguments)


copyto, conjugate, add, subtract, multiply, concatenate = map(
    _by_numpy, (np.copyto, np.conjugate, np.add, np.subtract, np.multiply, np.concatenate)
)
linalg = SimpleNamespace(norm=_by_numpy(np.linalg.norm))
sys.modules["cupy.cublas"] = SimpleNamespace(geam=_geam)

if os.environ.get("STAND_IN_SKIPS_COMPILING"):
    stand_in.skip_compiling()
