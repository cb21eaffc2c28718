"""Loads dpctl and the kernels, and finds the queue that a call names."""

import contextlib
import ctypes
import os
import re
import threading
import warnings
from collections.abc import Iterator
from typing import Any, NamedTuple

from blas_ext import _core, _sycl
from blas_ext._errors import DeviceError
from blas_ext._sycl import private_interfaces

HINTS = {
    "cpu": "no SYCL CPU device: install intel-opencl-rt, and import blas_ext before dpctl or dpnp"
    " first looks for devices",
    "gpu": "no SYCL GPU: an Intel one needs its Level Zero or OpenCL driver, and an NVIDIA one"
    " DPC++'s CUDA adapter",
}


class Runtime(NamedTuple):
    dpctl: Any
    launcher: Any  # the module
    pending_work: _core.PendingWork


_loading = threading.Lock()
_loaded: Runtime | None = None


def load() -> Runtime:
    global _loaded
    if _sycl.runtime_lost_in_fork:
        raise DeviceError(
            "SYCL can't run in a process forked after dpctl was loaded; start workers with"
            " multiprocessing's 'spawn' or 'forkserver' method"
        )
    if _loaded is None:
        with _loading, _core.RuntimeScope():
            _loaded = _loaded or _import_runtime()
    return _loaded


def _import_runtime() -> Runtime:
    if not _core.has_sycl:
        raise DeviceError(
            "this blas_ext was built without SYCL; on x86-64 Linux, reinstall it without"
            " -Dsycl=disabled"
        )
    try:
        import dpctl
    except ImportError as error:
        raise DeviceError(f"SYCL devices need dpctl 0.21 or later: {error}") from error
    import dpctl.memory
    import dpctl.utils

    from blas_ext._sycl import _launcher

    _launcher.bind_symbols(private_interfaces.find_symbols())
    # Two threads deadlock if both make the first call into one of dpctl.utils' two C++ modules, so
    # make those calls now. In 0.21 they import dpctl.tensor, and crash if its warning is an error.
    device = next(iter(dpctl.get_devices()), None)
    queue = device and dpctl.get_device_cached_queue(device)
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
        pending_work = _core.PendingWork(
            dpctl.utils.SequentialOrderManager, queue, dpctl.SyclEvent()
        )
        if device:
            dpctl.utils.intel_device_info(device)
    return Runtime(dpctl, _launcher, pending_work)


def pending_events(queue: Any) -> list[Any]:
    """dpctl's and dpnp's. A forked child has none, since their work does not go on there."""
    return [] if _sycl.runtime_lost_in_fork else load().pending_work.events_on([queue])


@contextlib.contextmanager
def device_errors() -> Iterator[None]:
    """Turns dpctl's exceptions into the documented ones."""
    dpctl = load().dpctl
    try:
        yield
    except dpctl.memory.USMAllocationError as error:
        raise MemoryError(f"the SYCL device is out of memory: {error}") from error
    except DeviceError:
        raise
    except (RuntimeError, dpctl.SyclKernelSubmitError, dpctl.SyclQueueCreationError) as error:
        raise DeviceError(f"the SYCL device failed: {error}") from error


def _is_loaded(library: str) -> bool:
    """Loading a second SYCL runtime beside dpctl's can crash, so this only looks."""
    try:
        ctypes.CDLL(library, mode=os.RTLD_NOLOAD)
    except OSError:
        return False
    return True


def _has_crashing_driver(device: Any) -> bool:
    """OpenCL's 22.43.24595 is Level Zero's 1.3.24595: only the build's number is common to both."""
    version = re.match(r"\d+\.\d+\.(\d+)", device.driver_version)
    return device.vendor.startswith("Intel") and version is not None and int(version[1]) <= 24595


def why_unsupported(device: Any) -> str | None:
    backend = device.backend.name
    if backend == "cuda" and not any(name.startswith("nv") for name in _core.sycl_targets):
        return (
            f"{device.name} needs NVIDIA code, which this build lacks; reinstall with"
            " -Csetup-args=-Dsycl_targets=nvidia_gpu_sm_80"
        )
    if backend == "cuda" and not _is_loaded(_core.libsycl):
        return (
            f"{device.name} needs NVIDIA code that is linked to {_core.libsycl}, which this dpctl"
            f" does not use; install dpctl {_core.dpctl_release}, or pass CuPy or PyTorch arrays"
        )
    if backend not in ("opencl", "level_zero", "cuda"):
        return f"{device.name} uses SYCL's {backend} back end, which is unsupported"
    if backend != "cuda" and device.is_gpu and _has_crashing_driver(device):
        return (
            f"{device.name} needs a driver newer than Intel's release 22.43, whose compiler crashes"
            f" on our kernels, but has {device.driver_version}; 26.27 compiles them"
        )
    if not device.has_aspect_usm_device_allocations:
        return f"{device.name} has no unified shared memory"
    return None
