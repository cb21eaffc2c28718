"""Gives a device the kernel that a call lacks: from the disk cache, or else from its SPIR-V."""

import itertools
import os
from pathlib import Path
from typing import Any

from blas_ext import _kernel_cache
from blas_ext._errors import DeviceError
from blas_ext._sycl import runtime

_PROCESSOR_FIELDS = ("vendor_id", "cpu family", "model", "model name", "stepping", "flags")


def load(launcher: Any, device: Any, name: str) -> None:
    symbol, spirv = _module(name)
    # Intel's GPU drivers keep what they compile. Its CPU driver does not.
    if not (device.is_cpu and device.backend.name == "opencl"):
        launcher.load_kernel(name, symbol, spirv, b"", wants_binary=False)
        return
    key = (spirv, device.name, _driver(device), _processor())
    kept = _kernel_cache.read(key) or b""
    if binary := launcher.load_kernel(name, symbol, spirv, kept, wants_binary=True):
        _kernel_cache.write(key, binary)


def _module(name: str) -> tuple[bytes, bytes]:
    """A kernel's whole symbol and its SPIR-V. tools/spirv.py writes and describes the files."""
    folder = Path(runtime.load().launcher.__file__).parent
    for path in folder.glob("*.kernels"):
        with path.open("rb") as file:
            while heading := file.readline():
                symbol, size = heading.split()
                if name.encode() in symbol:
                    return symbol, file.read(int(size))
                file.seek(int(size), os.SEEK_CUR)
    raise DeviceError(f"no SPIR-V for {name} in {folder}; reinstall blas_ext")


def _driver(device: Any) -> object:
    """With the variables that steer its compiler, such as CL_CONFIG_CPU_TARGET_ARCH."""
    options = sorted(item for item in os.environ.items() if item[0].startswith("CL_CONFIG_"))
    return device.sycl_platform.name, device.driver_version, options


def _processor() -> list[str]:
    """A binary is machine code, and a cluster's machines share their home folders."""
    with open("/proc/cpuinfo") as file:
        first_core = itertools.takewhile(str.strip, file)
        return [line for line in first_core if line.split(":")[0].strip() in _PROCESSOR_FIELDS]
