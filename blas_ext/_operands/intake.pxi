# From each library's arrays to views. An object is taken if it is from a library that we support,
# or is plain memory with no operations of its own: see kinds.py.


cdef inline Array* new_operand(Call* call, source, str name, Py_ssize_t index) except NULL:
    cdef Array* array = <Array*>call.memory.allocate(sizeof(Array))
    array.view.dtype = NULL
    array.view.members = NULL
    array.view.address, array.view.swapped, array.view.rank = 0, False, 0
    array.space = Space.host
    array.is_tensor = array.is_cupy = array.is_output = array.view.is_aliased = False
    array.source = array.owner = call.memory.hold(source)
    array.argument, array.index = <PyObject*>name, index  # a literal, or a Signature's
    array.place, array.view.count = <PyObject*>None, 1
    return array


cdef Array* take_array(Call* call, source, str name, Py_ssize_t index, bint writes) except NULL:
    """Describe an array without copying it. `writes` says that it is an output."""
    cdef Array* array = new_operand(call, source, name, index)
    array.is_output = writes
    if np.PyArray_CheckExact(source):
        is_writable = read_numpy(call, array, source)
    elif type(source) is USMArray:
        is_writable = read_usm_array(call, array, source)
    elif is_tensor(source):
        is_writable = read_tensor(call, array) == 0
    else:
        is_writable = read_other(call, array, source)
    if writes and not is_writable:
        hint = why_read_only(array)
        raise ValueError(f"{name_of(array)} is read-only, but must be written{hint}")
    if writes and (<DType>array.view.dtype).is_opaque and type(source) is not USMArray:
        find_foreign_gaps(array)
    if array.space != Space.host and (array.view.swapped or not is_regular(array.view)):
        raise ValueError(
            f"{name_of(array)} is in {memory_of(array)}, so it must be aligned and not"
            " byte-swapped, and an output's structures must have no gaps"
        )
    return array


cdef str why_read_only(const Array* array):
    if array.space != Space.usm or <object>array.owner is not <object>array.source:
        return ""
    return (
        "; if it passes on the interface of dpctl.memory, which sets that flag the other way round,"
        ' give it "data": (pointer, False)'
    )


cdef int find_foreign_gaps(Array* array) except -1:
    """An opaque dtype is made anew for each operand, so it can say this of one."""
    cdef DType dtype = dtype_in(array.view)
    dtype.has_foreign_gaps = structures.has_foreign_gaps(dtype.numpy, <object>array.owner)
    return 0


cdef bint read_other(Call* call, Array* array, source) except -1:
    """Each reader fills in `array`, and returns whether it may be written."""
    if not is_plain(type(source)):
        raise kinds.refusal(source, name_of(array), array.is_output)
    if np.PyArray_Check(source):
        return read_numpy(call, array, source)
    call.has_run_user_code = True
    wrapped = getattr(source, "__usm_ndarray__", source)
    if hasattr(wrapped, "usm_data"):
        return read_usm_ndarray(call, array, wrapped)
    array.is_cupy = is_instance(source, "cupy", "ndarray")
    if not array.is_cupy:
        kinds.refuse_what_has_no_values(source, name_of(array))
    if (interface := getattr(source, "__sycl_usm_array_interface__", None)) is not None:
        return read_usm_interface(call, array, interface)
    if (interface := getattr(source, "__cuda_array_interface__", None)) is not None:
        return read_cuda_interface(call, array, interface)
    if array.is_output and isinstance(source, numpy.generic):
        raise TypeError(f"{name_of(array)} must be an array, not a NumPy scalar")
    if hasattr(source, "__dlpack_device__"):
        try:
            return read_dlpack(call, array)
        except TypeError as error:
            if kinds.is_container(source):  # as an Arrow column with gaps is
                raise kinds.refusal(source, name_of(array), array.is_output) from error
            raise
    try:
        has_interface = hasattr(source, "__array_interface__")
        shared = numpy.asarray(source if has_interface else memoryview(source))
    except TypeError:
        raise kinds.refusal(source, name_of(array), array.is_output) from None
    array.owner = call.memory.hold(shared)
    return read_numpy(call, array, shared)


cdef inline int read_dtype(Call* call, Array* array, np.dtype described) except -1:
    cdef DType dtype = dtype_of(described)
    if dtype is None:
        raise TypeError(f"{name_of(array)} has dtype {described}, which holds Python objects")
    array.view.dtype = call.memory.hold(dtype) if dtype.is_opaque else <PyObject*>dtype
    array.view.swapped = dtype.word > 1 and not np.PyArray_ISNBO(described.byteorder)
    return 0


cdef inline bint read_numpy(Call* call, Array* array, source) except -1:
    cdef np.ndarray plain = <np.ndarray>source
    cdef View* view = &array.view
    read_dtype(call, array, <np.dtype>np.PyArray_DESCR(plain))
    view.address = <u64>np.PyArray_DATA(plain)
    make_room(call, view, np.PyArray_NDIM(plain))
    for i in range(view.rank):
        view.extent[i], view.stride[i] = np.PyArray_DIM(plain, i), np.PyArray_STRIDE(plain, i)
    if np.PyArray_BASE(plain) != NULL and not np.PyArray_Check(root := root_of(source)):
        if "dpctl" in modules and hasattr(root, "sycl_queue"):  # so dpnp may be working on it
            array.place = call.memory.hold(root.sycl_queue)
    return np.PyArray_ISWRITEABLE(plain)


cdef bint read_usm_array(Call* call, Array* array, USMArray source) except -1:
    if source.usm_data is None:
        raise TypeError(f"{name_of(array)} is a USMArray that was never initialised")
    array.space, array.place = Space.usm, call.memory.hold(source.sycl_queue)
    array.owner = call.memory.hold(source.usm_data)
    return read_numpy(call, array, source.layout)


cdef bint read_usm_ndarray(Call* call, Array* array, source) except -1:
    """dpctl's or dpnp's. Asking for its USM interface would wait for all the work on its queue."""
    array.space, array.place = Space.usm, call.memory.hold(source.sycl_queue)
    read_dtype(call, array, source.dtype)
    set_axes(call, &array.view, source.shape, source.strides, size_in(array.view))
    memory, span = source.usm_data, span_of(array.view)
    array.owner = call.memory.hold(memory)
    if span.end - span.begin == <u64>memory.nbytes:  # so it can lie in one place only
        array.view.address = <u64>memory.__sycl_usm_array_interface__["data"][0] - span.begin
    else:
        alias = source.to_device(imported("blas_ext._sycl.queues").idle_twin(<object>array.place))
        array.view.address = usm_address(alias.__sycl_usm_array_interface__, size_in(array.view))
    return not array.is_output or source.flags.writable


cdef bint read_usm_interface(Call* call, Array* array, interface) except -1:
    read_interface(call, array, interface, True)
    array.view.address = usm_address(interface, size_in(array.view))
    array.space, array.place = Space.usm, call.memory.hold(interface["syclobj"])
    return not interface["data"][1]


cdef u64 usm_address(interface, int size) except? 0:
    return <u64>interface["data"][0] + <i64>interface.get("offset", 0) * size


cdef bint read_cuda_interface(Call* call, Array* array, interface) except -1:
    if interface.get("mask") is not None:
        raise TypeError(f"{name_of(array)} is a masked array, whose mask would be lost")
    read_interface(call, array, interface, False)
    array.view.address, is_read_only = interface["data"]
    source, stream = <object>array.source, interface.get("stream")
    if stream is None and not array.is_cupy and hasattr(source, "__dlpack__"):
        # JAX names no stream here, but orders its work before the one that DLPack passes.
        stream = <int>CUDA_DEFAULT_STREAM
        array.owner = call.memory.hold(export_capsule(source, stream))
    array.space, array.place = Space.cuda, call.memory.hold(stream)
    return not is_read_only


cdef int read_interface(Call* call, Array* array, interface, bint strides_count_elements) except -1:
    spelling = interface["typestr"]
    # The interfaces have no names for bfloat16 and float8, so the array's own dtype decides.
    if spelling[1:2] == "V" or spelling[1:] == "f1":
        spelling = getattr(<object>array.source, "dtype", spelling)
    read_dtype(call, array, numpy.dtype(spelling))
    unit = size_in(array.view) if strides_count_elements else 1
    return set_axes(call, &array.view, interface["shape"], interface.get("strides"), unit)


def inspect_entry(source, str name):
    """For an array in a nested list: the rules of any input, and a wait for what writes it.

    Returns its dtype, its shape and whether it is on the host.
    """
    cdef Call call
    begin_call(&call, False)
    cdef Array* array = take_array(&call, source, name, NO_INDEX, False)
    if array.space == Space.host:
        wait_to_read(array)
    return dtype_in(array.view), shape_of(array.view), array.space == Space.host
