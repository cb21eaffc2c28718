"""Times work on any device."""

import importlib
import statistics
import time
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from blas_ext._conformance import Space

_SAMPLES = 7
_SECONDS_A_SAMPLE = 0.02
_MOST_SECONDS = 1  # after which three samples must do
# On CUDA: filling the ballast 20 times keeps the fastest GPU busy for a few milliseconds, which is
# time enough to queue a sample's calls.
_BALLAST_BYTES = 1 << 30
_CUDA_CALLS_A_SAMPLE = 10


class Time(NamedTuple):
    device_seconds: float
    host_seconds: float  # in the call itself, which on CUDA only enqueues


class Clock:
    """With `is_brief`, it takes one sample of one call: for trying a script."""

    def __init__(self, space: Space, is_brief: bool = False) -> None:
        self._is_brief = is_brief
        self._cuda: Any = None
        if space.device == "cuda":
            self._is_torch = space.memory == "torch"
            self._cuda = importlib.import_module(space.memory).cuda
            self._ballast = space.upload(np.zeros(1 if is_brief else _BALLAST_BYTES, np.uint8))

    def time(self, call: Callable[[], object]) -> Time:
        """The median of some samples. On CUDA, the call must be on the default stream."""
        call()
        if self._is_brief:
            return self._sample(call, 1)
        count = _CUDA_CALLS_A_SAMPLE
        if self._cuda is None:
            count = max(int(_SECONDS_A_SAMPLE / self._sample(call, 2).host_seconds), 1)
        samples: list[Time] = []
        deadline = time.monotonic() + _MOST_SECONDS
        while len(samples) < (_SAMPLES if time.monotonic() < deadline else 3):
            samples.append(self._sample(call, count))
        return Time(*map(statistics.median, zip(*samples, strict=True)))

    def _sample(self, call: Callable[[], object], count: int) -> Time:
        if self._cuda is None:
            seconds = _seconds_a_call(call, count)
            return Time(seconds, seconds)
        cuda = self._cuda
        start, end = (
            cuda.Event(enable_timing=True) if self._is_torch else cuda.Event() for _ in range(2)
        )
        for _ in range(20):  # so that the GPU does not wait for Python between the calls
            self._ballast[...] = 0
        start.record()
        host_seconds = _seconds_a_call(call, count)
        end.record()
        end.synchronize()
        elapsed = start.elapsed_time(end) if self._is_torch else cuda.get_elapsed_time(start, end)
        return Time(elapsed / 1000 / count, host_seconds)


def _seconds_a_call(call: Callable[[], object], count: int) -> float:
    start = time.perf_counter()
    for _ in range(count):
        call()
    return (time.perf_counter() - start) / count
