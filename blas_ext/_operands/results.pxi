# Results in the library, and on the device, of an operand.

from cpython.pycapsule cimport PyCapsule_CheckExact

# Where a dry run pretends that its result is: above any real address, and below its scratch.
cdef u64 IMAGINARY_RESULT = 1ULL << 61


cdef inline Array* allocate_like(
    Call* call, const Array* like, const View& shape, PyObject* dtype, bint swapped, Order order
) except NULL:
    """A new contiguous array, with the extents of `shape`."""
    source = <object>like.source
    cdef bint is_known = like.is_tensor or like.is_cupy or type(source) is USMArray
    if like.space != Space.host and not is_known:
        if like.space != Space.usm or not hasattr(source, "__array_namespace__"):
            raise TypeError(
                f"{name_of(like)} is a {type(source).__name__}, whose library can't be asked for a"
                " result; pass out"
            )
    if swapped and (like.space != Space.host or came_by_dlpack(like) or like.is_tensor):
        raise TypeError(f"dtype is byte-swapped, which a {type(source).__name__} can't be")
    cdef View view = View(
        IMAGINARY_RESULT, dtype, swapped, shape.rank, shape.extent, NULL, NULL, 1, False
    )
    view.stride = <i64*>call.memory.allocate(view.rank * sizeof(i64))
    make_dense(&view, order)
    cdef i64 nbytes = bytes_in(view)
    if nbytes == INT64_MAX:
        raise MemoryError(f"a result of shape {shape_of(view)} is too large")
    if call.dry_run:
        result = None
    elif like.is_tensor:
        result = empty_tensor(like, &view, nbytes)
    elif like.space == Space.host:
        result = empty_numpy(view, nbytes)
        view.address = <u64>np.PyArray_DATA(<np.ndarray>result)
    else:
        return take_array(call, empty_on_device(like, view, order), "out", NO_INDEX, True)
    cdef Array* array = new_operand(call, result, "out", NO_INDEX)
    array.view = view
    return array


cdef inline bint came_by_dlpack(const Array* array) noexcept:
    return PyCapsule_CheckExact(<object>array.owner)


cdef bint has_dtype(const Array* like, DType dtype) except -1:
    """Whether the library that would make a result has it."""
    source = <object>like.source
    is_foreign = came_by_dlpack(like) or (like.space == Space.usm and type(source) is not USMArray)
    if not is_foreign or not hasattr(source, "__array_namespace__"):
        return True
    return hasattr(source.__array_namespace__(), dtype.name)


cdef inline empty_numpy(const View& view, i64 nbytes):
    dtype = (<DType>view.dtype).as_numpy()
    try:
        return empty_array(dtype.newbyteorder() if view.swapped else dtype, view, nbytes)
    except ValueError as error:  # it is empty, but its other axes overflow
        raise MemoryError(f"a result of shape {shape_of(view)} is too large") from error


cdef empty_tensor(const Array* like, View* view, i64 nbytes):
    """Also sets the view's address."""
    source, shape, steps = <object>like.source, shape_of(view[0]), steps_of(view[0])
    if type(source) is not pytorch.tensor:
        source = source.as_subclass(pytorch.tensor)
    cdef DType dtype = dtype_in(view[0])
    for is_last_try in False, True:
        try:
            if view.dtype == like.view.dtype:  # naming it would take PyTorch a third longer
                tensor = source.new_empty_strided(shape, steps)
            else:
                torch_dtype = getattr(pytorch.module, dtype.name)
                tensor = source.new_empty_strided(shape, steps, dtype=torch_dtype)
            break
        except RuntimeError as error:  # how PyTorch reports a failed allocation
            if is_last_try:
                raise imported("blas_ext._torch_errors").out_of_memory(error) from error
            release_kept_buffers()
    if type(tensor) is not pytorch.tensor:
        raise TypeError(f"a PyTorch mode made the result a {type(tensor).__name__}, with no memory")
    view.address = tensor.data_ptr()
    if like.space == Space.host and <size_t>nbytes >= kLargeBytes and wants_huge_pages():
        advise_huge_pages(<void*>view.address, nbytes)
    return tensor


cdef list steps_of(const View& view):
    return [view.stride[i] // size_in(view) for i in range(view.rank)]


cdef empty_on_device(const Array* like, const View& view, Order order):
    if type(<object>like.source) is USMArray:
        return empty_usm_array(<USMArray>like.source, view)
    source, dtype, letter = <object>like.source, dtype_in(view).as_numpy(), "CF"[order]
    if like.is_cupy:
        cupy = modules["cupy"]
        with source.device:  # `cupy.empty` refuses float8
            memory = cupy.cuda.alloc(bytes_in(view))
            return cupy.ndarray(shape_of(view), dtype, memory, order=letter)
    if dtype.isbuiltin == 2 and hasattr(getattr(source, "__usm_ndarray__", source), "usm_data"):
        raise TypeError(
            f"{name_of(like)} is an array of {type(source).__module__.partition('.')[0]}, which has"
            f" no {dtype.name}; blas_ext.USMArray has, as have NumPy arrays and PyTorch tensors"
        )
    with imported("blas_ext._sycl.runtime").device_errors():
        return source.__array_namespace__().empty(
            shape_of(view),
            dtype=dtype,
            order=letter,
            usm_type=getattr(source, "usm_type", "device"),
            sycl_queue=getattr(source, "sycl_queue", <object>like.place),
        )


cdef host_array_of(const Array* array):
    """The NumPy array or the tensor that has the memory of a host operand."""
    if array.is_tensor:
        return <object>array.source
    if not came_by_dlpack(array):
        return <object>array.owner
    bits = as_numpy_bits(array.view)
    np.set_array_base(bits, <object>array.owner)
    return bits.view(dtype_in(array.view).as_numpy())


cdef reshape_in_place(const Array* array, const View& view, Order order):
    """`view`, which is `array` or a contiguous reshaping of it, in the caller's library."""
    source = <object>array.source
    if have_one_shape(view, array.view):
        is_buffer = array.space == Space.host and not hasattr(source, "__dlpack__")
        return <object>array.owner if is_buffer else source
    if array.is_tensor:
        return source.as_strided(shape_of(view), steps_of(view))
    if array.space == Space.host:
        source = host_array_of(array)
    if hasattr(source, "reshape"):
        return source.reshape(shape_of(view), order="CF"[order])
    if hasattr(source, "__array_namespace__"):
        namespace = source.__array_namespace__()
        return namespace.reshape(source, shape_of(view), order="CF"[order], copy=False)
    raise TypeError(
        f"{name_of(array)} is a {type(source).__name__}, which can't be reshaped;"
        f" use {('row', 'column')[order]}_major.imatcopy"
    )


cdef inline in_library_of(const Array* like, result):
    """Hand a finished NumPy result to the DLPack library that `like` came from, if any."""
    source = <object>like.source
    if not (came_by_dlpack(like) and np.PyArray_Check(result)):
        return result
    if not hasattr(source, "__array_namespace__"):
        return result
    namespace = source.__array_namespace__()
    if result.dtype.isbuiltin == 2:  # one of ml_dtypes, which NumPy can't export
        return namespace.asarray(result, device=source.device)
    handed = namespace.from_dlpack(result)
    if isinstance(handed.dtype, np.dtype) and handed.dtype != result.dtype:  # as JAX may
        raise TypeError(
            f"the library of {name_of(like)} can't hold a result of dtype {result.dtype}"
        )
    device = getattr(source, "device", None)
    return handed if getattr(handed, "device", None) == device else handed.to_device(device)
