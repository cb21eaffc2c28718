"""Finds the queue that a call names, or that an array is on."""

import functools
from typing import Any

from blas_ext._core import RuntimeScope
from blas_ext._errors import DeviceError
from blas_ext._sycl.runtime import HINTS, device_errors, load


def queue_numbered(number: int) -> Any:
    """For a device as DLPack counts them."""
    return _cached_queue(load().dpctl.get_devices()[number])


@functools.lru_cache(maxsize=64)
def idle_twin(queue: Any) -> Any:
    """A queue for the same memory, on which nothing is ever pending."""
    with device_errors():
        return load().dpctl.SyclQueue(queue.sycl_context, queue.sycl_device)


def resolve_queue(queue: Any, own_queue: Any) -> Any:
    """From a device or its name. `own_queue` is the first operand's, or None in host memory."""
    dpctl = load().dpctl
    if not isinstance(queue, (str, dpctl.SyclDevice)):
        raise TypeError(
            f"queue={queue!r} must be a dpctl.SyclQueue, a dpctl.SyclDevice, a filter string"
            " or None"
        )
    if own_queue is not None and _names_device(queue, own_queue.sycl_device):
        return own_queue
    return _cached_queue(queue)


def _names_device(wanted: Any, device: Any) -> bool:
    """A filter without a number, such as "gpu", fits every device of its kind."""
    kind = {device.backend.name, device.device_type.name}
    if isinstance(wanted, str) and set(wanted.split(":")) <= kind:
        return True
    return bool(_cached_queue(wanted).sycl_device == device)


@functools.lru_cache(maxsize=64)
def _cached_queue(wanted: Any) -> Any:
    dpctl = load().dpctl
    device = wanted
    if isinstance(wanted, str):
        try:
            is_filter = wanted.isascii() and wanted.isprintable() and wanted != ""
            device = dpctl.SyclDevice(wanted) if is_filter else None
        except dpctl.SyclDeviceCreationError:
            device = None
        if device is None:
            raise DeviceError(_missing_device(wanted))
    with device_errors(), RuntimeScope():
        return dpctl.get_device_cached_queue(device)


def _missing_device(wanted: str) -> str:
    present = [device.filter_string for device in load().dpctl.get_devices()]
    lacking = set(wanted.split(":")).difference(*(name.split(":") for name in present))
    hints = [
        HINTS[kind] for kind in HINTS if kind in lacking or (kind == "gpu" and "cuda" in lacking)
    ]
    devices = ", ".join(["host", *present])
    return "; ".join([f"queue={wanted!r} names no device here, of: {devices}", *hints])
