"""Arrays that come through DLPack, from the host or a device."""

from cpython.pycapsule cimport PyCapsule_GetPointer, PyCapsule_IsValid
from libc.stdint cimport int32_t, int64_t, uint8_t, uint16_t, uint32_t, uint64_t

from blas_ext._engine.dtypes cimport dtype_named
from blas_ext._engine.view cimport Space
from blas_ext._planner cimport u64

from blas_ext._errors import DeviceError

# What follows is laid down by DLPack 1.

cdef struct Tensor:
    void* data
    int32_t device_type, device_id, rank
    uint8_t code, bits
    uint16_t lanes
    int64_t* shape
    int64_t* strides  # in elements, or null for C order
    uint64_t byte_offset


cdef struct VersionedTensor:
    uint32_t major, minor
    void* context
    void* deleter
    uint64_t flags
    Tensor tensor


cdef enum:
    READ_ONLY = 1
    IS_A_COPY = 2

cdef enum:
    CPU = 1
    CUDA = 2
    CUDA_MANAGED = 13
    ONEAPI = 14

cdef dict KINDS = {0: "int", 1: "uint", 2: "float", 4: "bfloat", 5: "complex"}
cdef int BOOL = 6


cdef export(source, stream):
    """A capsule, whose memory is ready for work on `stream`, and lasts as long as it does."""
    ordering = {} if stream is None else {"stream": stream}
    try:
        return source.__dlpack__(max_version=(1, 0), **ordering)
    except TypeError:  # a library from before DLPack 1
        return source.__dlpack__(**ordering)


cdef bint read_dlpack(Array array) except -1:
    """Fills in `array` from its source, and returns whether it may be written."""
    kind, number = array.source.__dlpack_device__()
    if kind in (CUDA, CUDA_MANAGED):
        array.space, array.place = Space.cuda, CUDA_DEFAULT_STREAM
    elif kind == ONEAPI:
        from blas_ext._sycl.queues import queue_numbered

        array.space, array.place = Space.usm, queue_numbered(number)
    elif kind != CPU:
        raise DeviceError(
            f"{array.name} is on a DLPack device of type {kind!r}, which is unsupported"
        )
    try:
        array.owner = export(array.source, array.place)
        return read_capsule(array, array.owner)
    except (BufferError, RuntimeError) as error:
        raise TypeError(f"{array.name} can't be shared through DLPack: {error}") from error


cdef bint read_capsule(Array array, capsule) except -1:
    if not PyCapsule_IsValid(capsule, "dltensor_versioned"):
        read_tensor(array, <Tensor*>PyCapsule_GetPointer(capsule, "dltensor"))
        return False  # the old form can't say, and JAX's arrays are immutable
    versioned = <VersionedTensor*>PyCapsule_GetPointer(capsule, "dltensor_versioned")
    if versioned.major != 1:
        raise BufferError(f"version {versioned.major} is unsupported")
    read_tensor(array, &versioned.tensor)
    return not versioned.flags & (READ_ONLY | IS_A_COPY)


cdef int read_tensor(Array array, const Tensor* tensor) except -1:
    if tensor.lanes != 1 or (tensor.code != BOOL and tensor.code not in KINDS):
        raise BufferError(f"its dtype, of code {tensor.code}, is unsupported")
    name = "bool" if tensor.code == BOOL else f"{KINDS[tensor.code]}{tensor.bits}"
    array.dtype = dtype_named(name, array.name)
    array.address = <u64>tensor.data + tensor.byte_offset
    shape = [tensor.shape[i] for i in range(tensor.rank)]
    strides = [tensor.strides[i] for i in range(tensor.rank)] if tensor.strides else None
    return array.set_axes(shape, strides, array.dtype.size)
