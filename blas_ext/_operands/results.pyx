"""Results in the library, and on the device, of an operand."""

cimport numpy as np
from cpython.pycapsule cimport PyCapsule_CheckExact
from libc.stdint cimport INT64_MAX

from blas_ext._engine.view cimport Space, new_array
from blas_ext._flags cimport NO_INDEX
from blas_ext._operands.intake cimport take
from blas_ext._planner cimport u64

import sys

np.import_array()

# Where a dry run pretends that its result is: above any real address, and below its scratch.
cdef u64 IMAGINARY_RESULT = 1ULL << 61


cdef Array allocate_like(
    Array like, View shape, DType dtype, bint swapped, Order order, bint dry_run
):
    """A new contiguous array, with the extents of `shape`."""
    if like.space != Space.host and not (like.is_tensor or like.is_cupy):
        if like.space != Space.usm or not hasattr(like.source, "__array_namespace__"):
            raise TypeError(
                f"{like.name} is a {type(like.source).__name__}, whose library can't be asked for a"
                " result; pass out"
            )
    if swapped and (like.space != Space.host or PyCapsule_CheckExact(like.owner) or like.is_tensor):
        raise TypeError(f"dtype is byte-swapped, which a {type(like.source).__name__} can't be")
    cdef Array result = Array.__new__(Array)
    result.dtype, result.swapped = dtype, swapped
    result.set_rank(shape.rank)
    for i in range(shape.rank):
        result.extent[i] = shape.extent[i]
    result.make_dense(order)
    if result.nbytes() == INT64_MAX:
        raise MemoryError(f"a result of shape {result.shape} is too large")
    if dry_run:
        result.address = IMAGINARY_RESULT
    elif like.is_tensor:
        result.source = empty_tensor(like.source, result)
        result.address = result.source.data_ptr()
    elif like.space == Space.host:
        result.source = empty_numpy(result)
        result.address = <u64>np.PyArray_DATA(<np.ndarray>result.source)
    else:
        result = take(empty_on_device(like, result, order), "out", NO_INDEX, True)
    return result


cdef empty_numpy(View view):
    dtype = view.dtype.as_numpy()
    try:
        return new_array(dtype.newbyteorder() if view.swapped else dtype, view, 0)
    except ValueError as error:  # it is empty, but its other axes overflow
        raise MemoryError(f"a result of shape {view.shape} is too large") from error


cdef empty_tensor(like, View view):
    torch = sys.modules["torch"]
    dtype = getattr(torch, view.dtype.name)
    try:
        return torch.empty_strided(view.shape, steps_of(view), dtype=dtype, device=like.device)
    except RuntimeError as error:  # how PyTorch reports a failed allocation
        raise MemoryError(str(error)) from error


cdef list steps_of(View view):
    return [view.stride[i] // view.dtype.size for i in range(view.rank)]


cdef empty_on_device(Array like, View view, Order order):
    source, dtype, letter = like.source, view.dtype.as_numpy(), "CF"[order]
    if like.is_cupy:
        with source.device:
            return sys.modules["cupy"].empty(view.shape, dtype, letter)
    from blas_ext._sycl.runtime import device_errors

    with device_errors():
        return source.__array_namespace__().empty(
            view.shape,
            dtype=dtype,
            order=letter,
            usm_type=getattr(source, "usm_type", "device"),
            sycl_queue=getattr(source, "sycl_queue", like.place),
        )


cdef host_array_of(Array array):
    """The NumPy array or the tensor that has the memory of a host operand."""
    if not PyCapsule_CheckExact(array.owner):
        return array.owner
    bits = array.as_numpy()
    np.set_array_base(bits, array.owner)
    return bits.view(array.dtype.as_numpy())


cdef reshape_in_place(Array array, View view, Order order):
    """`view`, which is `array` or a contiguous reshaping of it, in the caller's library."""
    source = array.source
    if view.has_shape_of(array):
        is_buffer = array.space == Space.host and not hasattr(source, "__dlpack__")
        return array.owner if is_buffer else source
    if array.is_tensor:
        return source.as_strided(view.shape, steps_of(view))
    if array.space == Space.host:
        source = host_array_of(array)
    if hasattr(source, "reshape"):
        return source.reshape(view.shape, order="CF"[order])
    if hasattr(source, "__array_namespace__"):
        namespace = source.__array_namespace__()
        return namespace.reshape(source, view.shape, order="CF"[order], copy=False)
    raise TypeError(
        f"{array.name} is a {type(source).__name__}, which can't be reshaped;"
        " use row_major.imatcopy"
    )


cdef in_library_of(Array like, result):
    """Hand a finished NumPy result to the DLPack library that `like` came from, if any."""
    if not (PyCapsule_CheckExact(like.owner) and np.PyArray_Check(result)):
        return result
    if not hasattr(like.source, "__array_namespace__"):
        return result
    namespace = like.source.__array_namespace__()
    if result.dtype.isbuiltin == 2:  # one of ml_dtypes, which NumPy can't export
        return namespace.asarray(result, device=like.source.device)
    handed = namespace.from_dlpack(result)
    if isinstance(handed.dtype, np.dtype) and handed.dtype != result.dtype:  # as JAX may
        raise TypeError(f"the library of {like.name} can't hold a result of dtype {result.dtype}")
    return handed
