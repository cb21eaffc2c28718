"""Gives a device the kernel that a call lacks: from the disk cache, or else from its SPIR-V."""

import hashlib
import itertools
import os
import struct
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from blas_ext import _kernel_cache
from blas_ext._errors import DeviceError
from blas_ext._sycl import runtime

_PROCESSOR_FIELDS = ("vendor_id", "cpu family", "model", "model name", "stepping", "flags")


def load(launcher: Any, device: Any, name: str) -> None:
    for symbol, spirv in modules(lambda _, symbol: name in symbol):
        if not is_kept_by_us(device):
            launcher.load_kernel(name, symbol.encode(), spirv, b"", wants_binary=False)
            return
        kept = _kernel_cache.read(key := cache_key(device, spirv)) or b""
        if binary := launcher.load_kernel(name, symbol.encode(), spirv, kept, wants_binary=True):
            _kernel_cache.write(key, binary)
        return
    raise DeviceError(f"no SPIR-V for {name} in {_folder()}; reinstall blas_ext")


def is_kept_by_us(device: Any) -> bool:
    """Intel's GPU drivers keep what they compile. Its CPU driver does not."""
    return bool(device.is_cpu and device.backend.name == "opencl")


def cache_key(device: Any, spirv: bytes) -> object:
    return hashlib.sha256(spirv).digest(), device.name, _driver(device), _processor()


def modules(is_wanted: Callable[[str, str], bool]) -> Iterator[tuple[str, bytes]]:
    """Kernels' whole symbols and their SPIR-V, chosen by family and symbol: see tools/spirv.py."""
    for path in _folder().glob("*.kernels"):
        with path.open("rb") as file:
            while heading := file.readline():
                symbol, size = heading.decode().split()
                if is_wanted(path.stem.removesuffix("_family"), symbol):
                    yield symbol, file.read(int(size))
                else:
                    file.seek(int(size), os.SEEK_CUR)


def needs_float64(spirv: bytes) -> bool:
    """A module's capabilities follow its header, in instructions of two words."""
    capability, float64 = 17, 10
    instructions = struct.iter_unpack("<HHI", spirv[20:820])
    declared = itertools.takewhile(lambda words: words[0] == capability, instructions)
    return any(words[2] == float64 for words in declared)


def _folder() -> Path:
    return Path(runtime.load().launcher.__file__).parent


def _driver(device: Any) -> object:
    """With the variables that steer its compiler, such as CL_CONFIG_CPU_TARGET_ARCH."""
    options = sorted(item for item in os.environ.items() if item[0].startswith("CL_CONFIG_"))
    return device.sycl_platform.name, device.driver_version, options


def _processor() -> list[str]:
    """A binary is machine code, and a cluster's machines share their home folders."""
    with open("/proc/cpuinfo") as file:
        first_core = itertools.takewhile(str.strip, file)
        return [line for line in first_core if line.split(":")[0].strip() in _PROCESSOR_FIELDS]
