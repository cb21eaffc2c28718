# The `dtype` argument: what it names, and which operands can be converted to it.

cdef dict torch_dtypes = {}


cdef DType read_result_dtype(dtype, bint* swapped):
    if isinstance(dtype, str) and dtype in DTYPES:
        return DTYPES[dtype]
    if is_instance(dtype, "torch", "dtype"):
        if dtype not in torch_dtypes:
            torch_dtypes[dtype] = dtype_named(str(dtype).removeprefix("torch."), "the result")
        return torch_dtypes[dtype]
    cdef np.dtype described
    try:
        described = numpy.dtype(dtype)
    except (TypeError, ValueError, SyntaxError):
        raise TypeError(
            f"dtype={dtype!r} must be a NumPy, ml_dtypes or PyTorch dtype, or its name"
        ) from None
    cdef DType result = dtype_of(described)
    if result is None:
        raise TypeError(f"dtype={dtype!r} must not hold Python objects")
    swapped[0] = result.word > 1 and not np.PyArray_ISNBO(described.byteorder)
    return result


def tensor_dtype_name(dtype):
    cdef bint swapped = False
    cdef DType result = read_result_dtype(dtype, &swapped)
    if swapped or result.is_opaque:
        raise TypeError(f"dtype={dtype!r} must be one that a tensor can have")
    return result.name


cdef inline bint is_result_of_conversions(DType dtype) noexcept:
    return dtype.code != Type.bits and <int>dtype.code < <int>Type.boolean


cdef DType conversion_dtype(
    Call* call, Py_ssize_t count, const Array* out, DType result, bint swapped
):
    """The compute type of the call's first arrays, or `result` if that can only be moved."""
    if out != NULL:
        if not are_equal(dtype_in(out.view), result) or (swapped and not out.view.swapped):
            wanted = f"{'byte-swapped ' if swapped else ''}{result.name}"
            raise TypeError(f"out has dtype {dtype_in(out.view).name}, but dtype asks for {wanted}")
    cdef bint converts = is_result_of_conversions(result)
    cdef DType own, compute = compute_dtype(result, result) if converts else result
    for i in range(count):
        own = dtype_in(call.arrays[i].view)
        if are_equal(own, result):
            continue
        if not converts or own.code == Type.bits:
            names = ", ".join([name for name in DTYPES if is_result_of_conversions(DTYPES[name])])
            rule = f"conversions are between {names}, and from bool and float8_e8m0fnu"
            refuse_conversion(call.arrays[i], result, rule)
        if own.is_complex and not result.is_complex:
            refuse_conversion(call.arrays[i], result, "its imaginary part would be lost")
        compute = compute_dtype(compute, own)
    return compute


cdef int refuse_conversion(const Array* array, DType result, str reason) except -1:
    raise TypeError(
        f"{name_of(array)} has dtype {dtype_in(array.view).name}, which can't become {result.name}:"
        f" {reason}"
    )
