"""From each library's arrays to views."""

import enum
import sys
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from blas_ext._engine.dtypes import dtype_named, numpy_name
from blas_ext._engine.view import View, dense_strides
from blas_ext._errors import DeviceError

_DLPACK_CPU = 1


class Space(enum.Enum):
    HOST = "host memory"
    USM = "SYCL memory"
    CUDA = "CUDA memory"


class Array(NamedTuple):
    name: str  # of the argument
    source: Any  # the object whose library is asked for results
    view: View
    space: Space
    place: Any = None  # USM: the interface's `syclobj`


def take(source: Any, name: str, writes: bool = False) -> Array:
    """Describe an array without copying it. `writes` says that it is an output."""
    if isinstance(source, np.ndarray):
        return _take_numpy(source, source, name, writes)
    if (array := dpctl_array(source)) is not None:
        return _take_dpctl(source, array, name, writes)
    if (interface := getattr(source, "__sycl_usm_array_interface__", None)) is not None:
        return _take_usm(source, interface, name)
    if is_tensor(source):
        return _take_tensor(source, name, writes)
    if (interface := getattr(source, "__cuda_array_interface__", None)) is not None:
        return _take_cuda(source, interface, name, writes)
    if is_dask(source):
        raise TypeError(
            f"{name} is a Dask array, which has no memory yet. It can only be the a or b of a call"
            " to omatcopy, omatadd or transpose, and explain takes one of its chunks"
        )
    if writes and isinstance(source, np.generic):
        raise TypeError(f"{name} must be an array, not a NumPy scalar")
    return _take_numpy(source, _share_with_numpy(source, name), name, writes)


def dpctl_array(source: Any) -> Any:
    """The `usm_ndarray` that `source` is, or that a dpnp array wraps, or None."""
    if _is_instance(source, "dpnp", "ndarray"):
        return source.get_array()
    return source if _is_instance(source, "dpctl.tensor", "usm_ndarray") else None


def is_tensor(source: object) -> bool:
    return _is_instance(source, "torch", "Tensor")


def is_cupy(source: object) -> bool:
    return _is_instance(source, "cupy", "ndarray")


def is_dask(source: object) -> bool:
    return _is_instance(source, "dask.array", "Array")


def _is_instance(source: object, module: str, kind: str) -> bool:
    """Without importing the library: if there is such an object, it is loaded."""
    return isinstance(source, getattr(sys.modules.get(module), kind, ()))


def _share_with_numpy(source: Any, name: str) -> NDArray[Any]:
    if hasattr(source, "__dlpack_device__"):
        if (kind := source.__dlpack_device__()[0]) != _DLPACK_CPU:
            raise DeviceError(
                f"{name} is on a DLPack device of type {kind!r}, which is unsupported"
            )
        try:
            return np.from_dlpack(source)
        except (BufferError, RuntimeError) as error:
            raise TypeError(f"{name} can't be shared through DLPack: {error}") from error
    if hasattr(source, "__array_interface__"):
        return np.asarray(source)
    try:
        return np.asarray(memoryview(source))
    except TypeError:
        raise TypeError(f"{name} must be an array, not {type(source).__name__}") from None


def _require_writable(is_writable: bool, name: str) -> None:
    if not is_writable:
        raise ValueError(f"{name} is read-only, but must be written")


def _take_numpy(source: object, array: NDArray[Any], name: str, writes: bool) -> Array:
    if type(array) is not np.ndarray and isinstance(array, np.ma.MaskedArray):
        raise TypeError(f"{name} is a masked array, whose mask would be lost; pass {name}.filled()")
    dtype = dtype_named(numpy_name(array.dtype), name)
    if writes:
        _require_writable(array.flags.writeable, name)
    view = View(
        array.ctypes.data, array.shape, array.strides, dtype, array, not array.dtype.isnative
    )
    return Array(name, source, view, Space.HOST)


def _take_tensor(tensor: Any, name: str, writes: bool) -> Array:
    torch = sys.modules["torch"]
    if tensor.requires_grad and torch.is_grad_enabled():
        raise TypeError(f"{name} requires gradients, which would be lost; pass {name}.detach()")
    if tensor.layout != torch.strided or tensor.is_nested:
        raise TypeError(f"{name} must be a dense tensor, not a sparse or nested one")
    if tensor.device.type not in ("cpu", "cuda"):
        raise DeviceError(f"{name} is on PyTorch's device {tensor.device}, which is unsupported")
    dtype = dtype_named(str(tensor.dtype).removeprefix("torch."), name)
    if tensor.is_conj() or tensor.is_neg():
        if writes:
            raise ValueError(f"{name} is a lazily conjugated or negated view, and can't be written")
        tensor = tensor.resolve_conj().resolve_neg()
    pairs = zip(tensor.shape, tensor.stride(), strict=True)
    strides = tuple(stride * dtype.size if extent > 1 else 0 for extent, stride in pairs)
    try:
        view = View(tensor.data_ptr(), tuple(tensor.shape), strides, dtype, tensor)
        storage = tensor.untyped_storage()
        has_memory = storage.data_ptr() and view.span[1] <= storage.data_ptr() + storage.nbytes()
    except RuntimeError as error:
        raise TypeError(f"{name} is a tensor without memory of its own: {error}") from None
    if view.size > 0 and not has_memory:
        raise TypeError(f"{name} is a tensor whose memory was freed, or never allocated")
    if tensor.device.type == "cuda":
        return _on_device(name, tensor, view, Space.CUDA)
    return Array(name, tensor, view, Space.HOST)


def _take_dpctl(source: Any, array: Any, name: str, writes: bool) -> Array:
    """Not by its USM interface: asking for that waits for the whole queue."""
    dtype = dtype_named(numpy_name(array.dtype), name)
    if writes:
        _require_writable(array.flags.writable, name)
    strides = tuple(stride * dtype.size for stride in array.strides)
    view = View(array._pointer, array.shape, strides, dtype, source)
    return _on_device(name, source, view, Space.USM, array.sycl_queue)


def _take_usm(source: Any, interface: dict[str, Any], name: str) -> Array:
    """The flag beside the address is ignored: dpctl's own objects disagree on what it means."""
    view = _view_from_interface(source, interface, name, strides_count_elements=True)
    offset = interface.get("offset", 0) * view.dtype.size
    view = view.restrided(view.shape, view.strides, offset) if offset else view
    return _on_device(name, source, view, Space.USM, interface["syclobj"])


def _take_cuda(source: Any, interface: dict[str, Any], name: str, writes: bool) -> Array:
    if interface.get("mask") is not None:
        raise TypeError(f"{name} is a masked array, whose mask would be lost")
    if writes:
        _require_writable(not interface["data"][1], name)
    view = _view_from_interface(source, interface, name, strides_count_elements=False)
    return _on_device(name, source, view, Space.CUDA)


def _view_from_interface(
    source: Any, interface: dict[str, Any], name: str, strides_count_elements: bool
) -> View:
    described = np.dtype(interface["typestr"])
    if described.kind == "V":  # how the interfaces spell bfloat16
        described = np.dtype(getattr(source, "dtype", described))
    dtype = dtype_named(numpy_name(described), name)
    shape, strides = tuple(interface["shape"]), interface.get("strides")
    if strides is None:
        strides = dense_strides(shape, dtype.size, "C")
    elif strides_count_elements:
        strides = [stride * dtype.size for stride in strides]
    return View(interface["data"][0], shape, tuple(strides), dtype, source, not described.isnative)


def _on_device(name: str, source: Any, view: View, space: Space, place: Any = None) -> Array:
    if not view.is_native:
        raise ValueError(f"{name} is in {space.value}, so it must be aligned and not byte-swapped")
    return Array(name, source, view, space, place)
