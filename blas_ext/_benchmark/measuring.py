"""Puts a call's operands on a device, checks its result, and times it beside a plain copy."""

import importlib
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any, NamedTuple

import numpy as np

import blas_ext as bx
from blas_ext._conformance import Space
from blas_ext._conformance.case import Array

from .calls import Call, Layout
from .clock import Clock

_PERIOD = 100_003  # of the inputs: a prime, so that no two nearby rows are equal
_LEAST_SHARED_COPY = 4 << 20  # less is not worth Python's threads


class Result(NamedTuple):
    call: str
    data: str
    bytes: int  # of all operands, each read or written once
    is_right: bool
    seconds: float  # on CUDA, the GPU's; for a small call, the caller's if that is more
    copy_seconds: float  # of the device's own copy, with the same traffic
    numpy_seconds: float | None

    @property
    def gigabytes_a_second(self) -> float:
        return self.bytes / self.seconds / 1e9

    @property
    def fraction_of_copy(self) -> float:
        return self.copy_seconds / self.seconds


class Bench:
    def __init__(self, space: Space, side: int | None = None) -> None:
        """`side` is that of a large matrix. By default no cache holds one."""
        is_gpu = space.device == "cuda" or (space.queue and not space.queue.sycl_device.is_cpu)
        self._space, self._side = space, side or (7000 if is_gpu else 5000)
        self._clock = Clock(space, is_brief=self._side < 200)

    def measure(self, call: Call, with_numpy: bool = False) -> Result:
        layouts = call.layouts(self._side)
        *inputs, out = on_host = [_filled(layout, seed) for seed, layout in enumerate(layouts)]
        placed = [self._space.upload(each.copy().ravel()).reshape(each.shape) for each in on_host]
        expected = call.numpys(*inputs, out)
        ours = partial(call.ours, *placed)
        returned = ours()
        pairs = (
            zip(returned, expected, strict=True) if type(returned) is tuple else [(returned, out)]
        )
        is_right = all(np.array_equal(self._space.download(got), right) for got, right in pairs)
        time = self._clock.time(ours)
        nbytes = sum(each.nbytes for each in on_host)
        del ours, placed, returned, pairs  # a GPU may be short of memory
        dtypes = " to ".join(dict.fromkeys([layouts[0][1], layouts[-1][1]]))
        numpys = partial(call.numpys, *on_host)
        return Result(
            call.name,
            f"{dtypes} {'x'.join(map(str, layouts[0][0]))}",
            nbytes,
            is_right,
            max(time) if call.is_small else time.device_seconds,
            self._copy_seconds(nbytes // 2, call.is_small),
            self._clock.time(numpys).host_seconds if with_numpy else None,
        )

    def _copy_seconds(self, nbytes: int, is_small: bool) -> float:
        space, threads = self._space, bx.get_num_threads()
        to, source = (space.upload(np.ones(nbytes, np.uint8)) for _ in range(2))
        with ThreadPoolExecutor(threads) as pool:
            copy: Callable[[], object]
            if space.queue is not None:
                copy = partial(space.queue.memcpy, to.usm_data, source.usm_data, nbytes)
            elif space.memory == "torch":
                copy = partial(to.copy_, source)
            elif space.memory == "cupy" or nbytes < _LEAST_SHARED_COPY:
                copy = partial(importlib.import_module(space.memory).copyto, to, source)
            else:
                parts = np.array_split(to, threads), np.array_split(source, threads)
                copy = partial(_on_threads, pool, np.copyto, *parts)
            time = self._clock.time(copy)
        return max(time) if is_small else time.device_seconds


def _on_threads(pool: ThreadPoolExecutor, *arguments: Any) -> None:
    list(pool.map(*arguments))


def _filled(layout: Layout, seed: int) -> Array:
    shape, dtype = layout
    real, imag = np.random.default_rng(seed).uniform(1, 127, (2, _PERIOD))
    pattern = (real + 1j * imag if dtype == "complex64" else real).astype(dtype)
    return np.resize(pattern, shape)
