"""The array libraries that hold a problem's operands, and how to time work on their device."""

import importlib
import importlib.util
import statistics
import time
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from bench.contenders import Call
from blas_ext._conformance import Space, open_space

_CALLS_A_SAMPLE = 10
_SAMPLES = 3
# Filling this much 20 times keeps the fastest GPU busy for a few milliseconds.
_BALLAST_BYTES = 1 << 30


class Library(NamedTuple):
    name: str
    module: Any
    space: Space
    copy: Callable[[Any, Any], object]  # destination first
    conjugate: Callable[..., object]
    geam: Callable[..., object] | None


class Time(NamedTuple):
    device_seconds: float
    host_seconds: float  # in the call itself, which on a GPU only enqueues


def open_libraries(device: str) -> list[Library]:
    """Those that are installed. The first holds our operands."""
    found = []
    for name in "cupy" if device == "cuda" else "numpy", "torch":
        if importlib.util.find_spec(name) is None:
            continue
        module = importlib.import_module(name)
        if name != "torch":
            geam = importlib.import_module("cupy.cublas").geam if name == "cupy" else numpy_geam
            space = open_space(device, name)
            found.append(Library(name, module, space, module.copyto, module.conjugate, geam))
        elif device == "host" or module.cuda.is_available():
            space = open_space(device, name)
            found.append(
                Library(name, module, space, module.Tensor.copy_, module.conj_physical, None)
            )
    return found


def numpy_geam(
    transa: str, transb: str, alpha: float, a: Any, beta: float, b: Any, out: Any
) -> None:
    """What `cupy.cublas.geam` means, so that the arguments meant for it are checked on the host."""
    x, y = ({"N": m, "T": m.T, "H": m.T.conj()}[trans] for m, trans in [(a, transa), (b, transb)])
    np.copyto(out, alpha * x + beta * y if beta else alpha * x)


def capture_and_replay(library: Library, call: Call) -> None:
    """Runs the call by way of a CUDA graph, and waits for it."""
    cuda = library.module.cuda
    if library.name == "torch":
        graph = cuda.CUDAGraph()
        with cuda.graph(graph):
            call()
        graph.replay()
        cuda.synchronize()
        return
    cuda.Device().synchronize()
    stream = cuda.Stream(non_blocking=True)
    with stream:
        stream.begin_capture()
        call()
        graph = stream.end_capture()
        graph.launch()
    cuda.Device().synchronize()


class Clock:
    """Times calls on the default stream, which both libraries use."""

    def __init__(self, library: Library, toy: bool) -> None:
        self._library = library
        self._calls, self._samples = (1, 1) if toy else (_CALLS_A_SAMPLE, _SAMPLES)
        if library.space.device == "cuda":
            self._ballast = library.space.upload(np.zeros(1 if toy else _BALLAST_BYTES, np.uint8))

    def time(self, call: Call) -> Time:
        call()
        samples = [self._sample(call) for _ in range(self._samples)]
        return Time(*(statistics.median(t) / self._calls for t in zip(*samples, strict=True)))

    def _sample(self, call: Call) -> tuple[float, float]:
        if self._library.space.device == "host":
            return (_seconds_to_repeat(call, self._calls),) * 2
        cuda, is_torch = self._library.module.cuda, self._library.name == "torch"
        start, end = (
            cuda.Event(enable_timing=True) if is_torch else cuda.Event() for _ in range(2)
        )
        # The calls queue up behind this, so the GPU does not wait for Python between them.
        for _ in range(20):
            self._ballast[...] = 0
        start.record()
        host_seconds = _seconds_to_repeat(call, self._calls)
        end.record()
        end.synchronize()
        milliseconds = start.elapsed_time(end) if is_torch else cuda.get_elapsed_time(start, end)
        return milliseconds / 1000, host_seconds


def _seconds_to_repeat(call: Call, count: int) -> float:
    start = time.perf_counter()
    for _ in range(count):
        call()
    return time.perf_counter() - start
