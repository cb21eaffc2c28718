"""Fast, exact matrix transposes, copies and adds on the host and on SYCL and CUDA devices."""

from blas_ext import _affinity  # noqa: F401  (before anything else loads _core)

# isort: split
from blas_ext import _core, _sycl, column_major, row_major
from blas_ext._core import (
    Transpose,
    USMArray,
    concatenate,
    dequantize,
    expand_triangle,
    imatcopy,
    itranspose,
    norm,
    omatadd,
    omatcopy,
    omatcopy2,
    pack_triangle,
    quantize,
    stack,
    transpose,
    unpack_triangle,
)
from blas_ext._devices import devices, show_config
from blas_ext._engine.events import Event
from blas_ext._errors import DeviceError
from blas_ext._explain import explain
from blas_ext._threads import get_num_threads, set_num_threads

__version__ = _core.version

__all__ = [
    "DeviceError",
    "Event",
    "Transpose",
    "USMArray",
    "column_major",
    "concatenate",
    "dequantize",
    "devices",
    "expand_triangle",
    "explain",
    "get_num_threads",
    "imatcopy",
    "itranspose",
    "norm",
    "omatadd",
    "omatcopy",
    "omatcopy2",
    "pack_triangle",
    "quantize",
    "row_major",
    "set_num_threads",
    "show_config",
    "stack",
    "transpose",
    "unpack_triangle",
]

_sycl.prepare_process()
