"""The environment variables and size thresholds that steer the launchers."""

import contextlib
import glob
import os
from collections.abc import Iterator
from typing import Any, NamedTuple

from blas_ext import _core

MECHANISMS = _core.MECHANISMS


def _choice(variable: str, choices: tuple[str, ...]) -> str | None:
    value = os.environ.get(variable) or None
    if value is not None and value not in choices:
        raise ValueError(f"{variable}={value!r} must be one of {', '.join(choices)}")
    return value


def _cache_bytes() -> int:
    """Linux's figure: in a virtual machine, the C library's may be that of all sockets together."""
    sizes = [0]
    for path in glob.glob("/sys/devices/system/cpu/cpu0/cache/index*/size"):
        with open(path) as file:
            sizes.append(int(file.read().rstrip("K\n")) << 10)
    return max(sizes)


def _streaming_bytes() -> int:
    """An output and its input must fit the last-level cache with room to spare.

    A large server's cache is shared by so many cores that its size promises little.
    """
    return min(max(_cache_bytes() // 4, 2 << 20), 16 << 20)


class Settings(NamedTuple):
    isa: str = _choice("BLAS_EXT_ISA", _core.ISAS) or _core.ISAS[-1]
    sycl_kernels: str | None = _choice("BLAS_EXT_SYCL_KERNELS", ("cpu", "gpu"))
    force_staging: bool = False
    max_groups: int = 0  # caps the gpu family's grid, if positive
    streaming_bytes: int = _streaming_bytes()
    prefers_cached_stores: bool = _core.prefers_cached_stores  # see kernels/host/launcher.hpp
    thread_bytes: int = 128 << 10  # less work takes no longer than waking a thread
    in_place_bytes: int = 4 << 20  # a smaller transpose in place may take its size as scratch
    disabled: tuple[str, ...] = ()  # of MECHANISMS

    def disabled_bits(self) -> int:
        return sum(1 << MECHANISMS.index(name) for name in set(self.disabled))


def _apply(settings: Settings) -> None:
    global current
    _core.apply_settings(settings)
    current = settings


current: Settings
_apply(Settings())


@contextlib.contextmanager
def override(**changes: Any) -> Iterator[None]:
    """Change settings for the whole process, so that checks reach every path on small inputs."""
    previous = current
    _apply(previous._replace(**changes))
    try:
        yield
    finally:
        _apply(previous)
