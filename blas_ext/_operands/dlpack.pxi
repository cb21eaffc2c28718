# Arrays that come through DLPack, from the host or a device.


cdef enum:
    READ_ONLY = 1
    IS_A_COPY = 2

cdef enum:
    ON_CPU = 1
    ON_CUDA = 2
    IN_PINNED_MEMORY = 3
    IN_MANAGED_MEMORY = 13
    ON_ONEAPI = 14

cdef enum:
    COMPLEX_CODE = 5
    CODES = 32

cdef enum:
    CUDA_DEFAULT_STREAM = 1  # where work on an array runs, if its library has no stream for it

cdef PyObject* by_code_and_bits[CODES][256]


cdef int index_dlpack_dtypes() except -1:
    cdef DType dtype
    for dtype in DTYPES.values():
        by_code_and_bits[dtype.dlpack_code][8 * dtype.size] = <PyObject*>dtype
    return 0


index_dlpack_dtypes()


cdef export_capsule(source, stream):
    """A capsule, whose memory is ready for work on `stream`, and lasts as long as it does."""
    ordering = {} if stream is None else {"stream": stream}
    try:
        return source.__dlpack__(max_version=(1, 0), **ordering)
    except TypeError as error:  # a library from before DLPack 1
        if type(error) is not TypeError:  # or one's own refusal
            raise
        return source.__dlpack__(**ordering)


cdef bint read_dlpack(Call* call, Array* array) except -1:
    """Fills in `array` from its source, and returns whether it may be written."""
    kind, number = (<object>array.source).__dlpack_device__()
    if kind in (ON_CUDA, IN_MANAGED_MEMORY):
        array.space, array.place = Space.cuda, call.memory.hold(<int>CUDA_DEFAULT_STREAM)
    elif kind == ON_ONEAPI:
        queue = imported("blas_ext._sycl.queues").queue_numbered(number)
        array.space, array.place = Space.usm, call.memory.hold(queue)
    elif kind not in (ON_CPU, IN_PINNED_MEMORY):
        raise DeviceError(
            f"{name_of(array)} is on a DLPack device of type {kind!r}, which is unsupported"
        )
    try:
        array.owner = call.memory.hold(export_capsule(<object>array.source, <object>array.place))
        return read_capsule(call, array, <object>array.owner)
    except (BufferError, RuntimeError) as error:
        raise TypeError(f"{name_of(array)} can't be shared through DLPack: {error}") from error


cdef bint read_capsule(Call* call, Array* array, capsule) except -1:
    if not PyCapsule_IsValid(capsule, "dltensor_versioned"):
        read_description(call, array, <Tensor*>PyCapsule_GetPointer(capsule, "dltensor"))
        return False  # the old form can't say, and JAX's arrays are immutable
    versioned = <VersionedTensor*>PyCapsule_GetPointer(capsule, "dltensor_versioned")
    if versioned.major != 1:
        raise BufferError(f"version {versioned.major} is unsupported")
    read_description(call, array, &versioned.tensor)
    return not versioned.flags & (READ_ONLY | IS_A_COPY)


cdef int read_description(Call* call, Array* array, const Tensor* tensor) except -1:
    if tensor.lanes != 1 or tensor.code >= CODES or not by_code_and_bits[tensor.code][tensor.bits]:
        raise BufferError(f"its dtype, {tensor.bits} bits of code {tensor.code}, is unsupported")
    cdef View* view = &array.view
    view.dtype = by_code_and_bits[tensor.code][tensor.bits]
    view.address = <u64>tensor.data + tensor.byte_offset
    make_room(call, view, tensor.rank)
    for i in range(view.rank):
        view.extent[i] = tensor.shape[i]
        if tensor.strides != NULL:
            view.stride[i] = <u64>tensor.strides[i] * size_in(view[0])
    if tensor.strides == NULL:
        make_dense(view, C_ORDER)
    return 0
