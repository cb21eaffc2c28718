"""Arrays that come through DLPack, from the host or a device."""

from cpython.pycapsule cimport PyCapsule_GetPointer, PyCapsule_IsValid

from blas_ext._engine.dtypes cimport DType, dtype_named
from blas_ext._engine.view cimport Space
from blas_ext._flags cimport C_ORDER
from blas_ext._planner cimport u64

from blas_ext._errors import DeviceError

cdef enum:
    READ_ONLY = 1
    IS_A_COPY = 2

cdef enum:
    CPU = 1
    CUDA = 2
    CUDA_MANAGED = 13
    ONEAPI = 14

cdef dict KINDS = {0: "int", 1: "uint", 2: "float", 4: "bfloat", COMPLEX: "complex"}
cdef dict NAMES = {BOOL: "bool"} | {
    code: f"float8_{kind}"
    for code, kind in enumerate(
        ("e3m4", "e4m3", "e4m3b11fnuz", "e4m3fn", "e4m3fnuz", "e5m2", "e5m2fnuz", "e8m0fnu"), 7
    )
}
cdef dict known_dtypes = {}  # by code and size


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
        read_description(array, <Tensor*>PyCapsule_GetPointer(capsule, "dltensor"))
        return False  # the old form can't say, and JAX's arrays are immutable
    versioned = <VersionedTensor*>PyCapsule_GetPointer(capsule, "dltensor_versioned")
    if versioned.major != 1:
        raise BufferError(f"version {versioned.major} is unsupported")
    read_description(array, &versioned.tensor)
    return not versioned.flags & (READ_ONLY | IS_A_COPY)


cdef int read_description(Array array, const Tensor* tensor) except -1:
    if tensor.lanes != 1 or (tensor.code not in KINDS and tensor.code not in NAMES):
        raise BufferError(f"its dtype, of code {tensor.code}, is unsupported")
    key = tensor.code << 8 | tensor.bits
    if (dtype := known_dtypes.get(key)) is None:
        name = NAMES.get(tensor.code) or f"{KINDS[tensor.code]}{tensor.bits}"
        dtype = known_dtypes[key] = dtype_named(name, array.name)
    array.dtype, array.address = <DType>dtype, <u64>tensor.data + tensor.byte_offset
    array.set_rank(tensor.rank)
    for i in range(array.rank):
        array.extent[i] = tensor.shape[i]
        if tensor.strides != NULL:
            array.stride[i] = <u64>tensor.strides[i] * array.dtype.size
    if tensor.strides == NULL:
        array.make_dense(C_ORDER)
    return 0
