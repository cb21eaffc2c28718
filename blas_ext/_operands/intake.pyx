"""From each library's arrays to views. No library is imported: if its array is here, it is."""

cimport numpy as np

from blas_ext._engine.dtypes cimport DType, dtype_of
from blas_ext._engine.view cimport Space
from blas_ext._operands.dlpack cimport CUDA_DEFAULT_STREAM, export, read_dlpack
from blas_ext._operands.tensors cimport read_tensor
from blas_ext._planner cimport i64, u64

import sys

import numpy

np.import_array()

cdef dict modules = sys.modules

# How to get at the array inside objects that give it a meaning which we would lose.
cdef dict WRAPPERS = {"xarray": "{}.data", "pandas": "{}.to_numpy()", "h5py": "{}[...]"}


cdef Array take(source, str name, Py_ssize_t index, bint writes):
    """Describe an array without copying it. `writes` says that it is an output."""
    cdef Array array = Array.__new__(Array)
    array.source = array.owner = source
    array.argument, array.index, array.is_output = name, index, writes
    if not read(array, source) and writes:
        raise ValueError(f"{array.name} is read-only, but must be written")
    if array.space != Space.host and (array.swapped or not array.is_regular()):
        raise ValueError(
            f"{array.name} is in {array.memory}, so it must be aligned and not byte-swapped"
        )
    return array


cdef bint read(Array array, source) except -1:
    """Each reader fills in `array`, and returns whether it may be written."""
    if np.PyArray_Check(source):
        return read_numpy(array, source)
    if is_instance(source, "torch", "Tensor"):
        read_tensor(array, modules["torch"])
        return True
    wrapped = getattr(source, "__usm_ndarray__", source)
    if hasattr(wrapped, "usm_data"):
        return read_usm_ndarray(array, wrapped)
    if (interface := getattr(source, "__sycl_usm_array_interface__", None)) is not None:
        return read_usm_interface(array, interface)
    if (interface := getattr(source, "__cuda_array_interface__", None)) is not None:
        return read_cuda_interface(array, interface)
    if is_dask(source):
        raise TypeError(
            f"{array.name} is a Dask array, which has no memory yet. It can only be the a or b of a"
            " call to omatcopy, omatadd or transpose, and explain takes one of its chunks"
        )
    if array.is_output and isinstance(source, numpy.generic):
        raise TypeError(f"{array.name} must be an array, not a NumPy scalar")
    if hasattr(source, "__dlpack_device__"):
        return read_dlpack(array)
    array.owner = share_with_numpy(source, array.name)
    return read_numpy(array, array.owner)


cpdef bint is_instance(source, str module, str kind) except -1:
    library = modules.get(module)
    return library is not None and isinstance(source, getattr(library, kind, ()))


cpdef bint is_dask(source) except -1:
    return not np.PyArray_Check(source) and is_instance(source, "dask.array", "Array")


cpdef bint overrides_numpy(source) except -1:
    """Whether an array's class gives NumPy's operations a meaning of its own, such as units."""
    return (
        type(source).__array_ufunc__ is not numpy.ndarray.__array_ufunc__
        or type(source).__array_function__ is not numpy.ndarray.__array_function__
    )


cdef share_with_numpy(source, str name):
    if hasattr(source, "__array_interface__"):
        return numpy.asarray(source)
    try:
        return numpy.asarray(memoryview(source))
    except TypeError:
        inside = WRAPPERS.get(type(source).__module__.partition(".")[0])
        hint = f"; pass {inside.format(name)}" if inside else ""
        raise TypeError(f"{name} must be an array, not {type(source).__name__}{hint}") from None


cdef int read_dtype(Array array, np.dtype described) except -1:
    array.dtype = dtype_of(described)
    if array.dtype is None:
        raise TypeError(f"{array.name} has dtype {described}, which holds Python objects")
    array.swapped = array.dtype.word > 1 and not np.PyArray_ISNBO(described.byteorder)
    return 0


cdef bint read_numpy(Array array, source) except -1:
    if not np.PyArray_CheckExact(source):
        name = array.name
        if is_instance(source, "numpy.ma", "MaskedArray"):
            raise TypeError(
                f"{name} is a masked array, whose mask would be lost; pass {name}.filled()"
            )
        if overrides_numpy(source):
            raise TypeError(
                f"{name} is a {type(source).__name__}, whose meaning beyond its numbers would be"
                f" lost; pass np.asarray({name})"
            )
    cdef np.ndarray plain = <np.ndarray>source
    read_dtype(array, plain.descr)
    array.address = <u64>np.PyArray_DATA(plain)
    array.set_rank(np.PyArray_NDIM(plain))
    for i in range(array.rank):
        array.extent[i], array.stride[i] = np.PyArray_DIM(plain, i), np.PyArray_STRIDE(plain, i)
    return np.PyArray_ISWRITEABLE(plain)


cdef bint read_usm_ndarray(Array array, source) except -1:
    """dpctl's or dpnp's. Asking for its USM interface would wait for all the work on its queue."""
    array.space, array.place = Space.usm, source.sycl_queue
    read_dtype(array, source.dtype)
    array.set_axes(source.shape, source.strides, array.dtype.size)
    memory, span = source.usm_data, array.span()
    if span.end - span.begin == <u64>memory.nbytes:  # so it can lie in one place only
        array.address = <u64>memory.__sycl_usm_array_interface__["data"][0] - span.begin
    else:
        from blas_ext._sycl.queues import idle_twin

        alias = source.to_device(idle_twin(array.place))
        array.address = usm_address(alias.__sycl_usm_array_interface__, array.dtype)
    return not array.is_output or source.flags.writable


cdef bint read_usm_interface(Array array, interface) except -1:
    read_interface(array, interface, True)
    array.address = usm_address(interface, array.dtype)
    array.space, array.place = Space.usm, interface["syclobj"]
    return True  # dpctl's own objects disagree on what the flag beside the address means


cdef u64 usm_address(interface, DType dtype) except? 0:
    return <u64>interface["data"][0] + <i64>interface.get("offset", 0) * dtype.size


cdef bint read_cuda_interface(Array array, interface) except -1:
    if interface.get("mask") is not None:
        raise TypeError(f"{array.name} is a masked array, whose mask would be lost")
    read_interface(array, interface, False)
    array.address, is_read_only = interface["data"]
    array.space, array.place = Space.cuda, interface.get("stream")
    array.is_cupy = is_instance(array.source, "cupy", "ndarray")
    if array.place is None and not array.is_cupy and hasattr(array.source, "__dlpack__"):
        # JAX names no stream here, but orders its work before the one that DLPack passes.
        array.place = CUDA_DEFAULT_STREAM
        array.owner = export(array.source, array.place)
    return not is_read_only


cdef int read_interface(Array array, interface, bint strides_count_elements) except -1:
    cdef np.dtype described = numpy.dtype(interface["typestr"])
    if described.kind == b"V":  # how the interfaces spell bfloat16
        described = numpy.dtype(getattr(array.source, "dtype", described))
    read_dtype(array, described)
    unit = array.dtype.size if strides_count_elements else 1
    return array.set_axes(interface["shape"], interface.get("strides"), unit)
