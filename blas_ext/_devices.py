"""What this installation is, and what it can run on."""

import platform
from typing import NamedTuple

import numpy as np

from blas_ext import _core, _settings
from blas_ext._errors import DeviceError


class Device(NamedTuple):
    name: str
    available: bool
    description: str  # if it is not available: why, and how to get it

    def __str__(self) -> str:
        return f"{self.name:<18} {'ready' if self.available else 'missing':<8} {self.description}"


def devices() -> list[Device]:
    """List the places where calls can run, and those where they can't, with the reason.

    Returns
    -------
    list
        Printable entries with the fields `name`, `available` and `description`.

    Examples
    --------
    >>> import blas_ext as bx
    >>> bx.devices()[0].name
    'host'
    """
    host = f"native kernels, {_core.active_isa()}, {_core.get_num_threads()} threads"
    return [Device("host", True, host), *_sycl_devices(), _cuda_device()]


def _sycl_devices() -> list[Device]:
    from blas_ext._sycl import runtime

    try:
        found = runtime.load().dpctl.get_devices()
    except DeviceError as error:
        return [Device("sycl", False, str(error))]
    listed = []
    for device in found:
        problem = runtime.why_unsupported(device)
        listed.append(Device(device.filter_string, not problem, problem or f"SYCL, {device.name}"))
    kinds = {device.device_type.name for device in found}
    missing = [
        Device(kind, False, hint) for kind, hint in runtime.HINTS.items() if kind not in kinds
    ]
    return listed + missing


def _cuda_device() -> Device:
    from blas_ext._cuda import driver

    try:
        names = [driver.device_name(ordinal) for ordinal in range(driver.device_count())]
        return Device("cuda", True, f"CuPy and PyTorch arrays on {', '.join(names)}")
    except DeviceError as error:
        return Device("cuda", False, str(error))


def show_config() -> None:
    """Print how the package was built and is set up, as a bug report should say.

    Examples
    --------
    >>> import blas_ext as bx
    >>> bx.show_config()  # doctest: +ELLIPSIS
    blas_ext ...
    """
    settings = _settings.current
    sycl = f"for {', '.join(_core.sycl_targets)}" if _core.has_sycl else "disabled"
    rows = {
        "blas_ext": _core.version,
        "Python": f"{platform.python_version()} on {platform.system()} {platform.machine()}",
        "NumPy": np.__version__,
        "host compiler": _core.compiler,
        "instruction set": f"{_core.active_isa()}, of {', '.join(_core.supported_isas())}",
        "threads": _core.get_num_threads(),
        "streaming from": f"{settings.streaming_bytes} bytes of output",
        "SYCL": sycl,
        "SYCL kernels": settings.sycl_kernels or "by device",
    }
    for label, value in rows.items():
        print(f"{label:<16} {value}")
