"""The kinds of memory that each device is checked on."""

import importlib.util

import blas_ext

from .base import NumpySpace, Space
from .libraries import CupySpace, TorchSpace

__all__ = ["Space", "open_space", "open_spaces"]


def open_spaces(device: str) -> list[Space]:
    """The spaces for ``"host"``, ``"cuda"`` or a SYCL filter string, the device's own first."""
    own = open_space(device)
    others = ["numpy", "staged"] if own.memory == "usm" else []
    if device == "cuda":
        others = [name + suffix for suffix in ("", "-stream") for name in _cuda_libraries()][1:]
    return [own, *(open_space(device, memory) for memory in others)]


def open_space(device: str, memory: str | None = None) -> Space:
    """One space, by default the device's own. Raises ``DeviceError`` if it is not there.

    ======== ==========================================
    device   memory
    ======== ==========================================
    host     ``"numpy"``, ``"torch"``
    cuda     ``"cupy"``, ``"torch"``; with ``-stream``,
             on a stream other than the default
    a filter ``"usm"``, ``"numpy"``, ``"staged"`` NumPy
    ======== ==========================================
    """
    if device == "host":
        return TorchSpace(device) if memory == "torch" else NumpySpace(device, "numpy")
    if device == "cuda":
        return _open_cuda(memory)
    return _open_sycl(device, memory or "usm")


def _open_cuda(memory: str | None) -> Space:
    (cuda,) = (device for device in blas_ext.devices() if device.name == "cuda")
    if not cuda.available:
        raise blas_ext.DeviceError(f"CUDA is not available: {cuda.description}")
    memory = memory or next(iter(_cuda_libraries()), None)
    if memory is None or not importlib.util.find_spec(memory.partition("-")[0]):
        raise blas_ext.DeviceError(
            "checking CUDA needs CuPy or PyTorch, built for CUDA, to hold the arrays"
        )
    return CupySpace(memory) if memory.startswith("cupy") else TorchSpace("cuda", memory)


def _cuda_libraries() -> list[str]:
    return [
        name
        for name in ("cupy", "torch")
        if importlib.util.find_spec(name)
        and (name == "cupy" or importlib.import_module(name).cuda.is_available())
    ]


def _open_sycl(device: str, memory: str) -> Space:
    # The product's own error says what is missing, and lists the devices that are there.
    queue = blas_ext.USMArray(1, "uint8", queue=device).sycl_queue

    from .usm import UsmSpace

    kind = UsmSpace if memory == "usm" else NumpySpace
    return kind(device, memory, queue, queue.sycl_device.has_aspect_fp64)
