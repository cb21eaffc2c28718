# The `dtype` argument: which operands can be converted to it.


cdef inline bint is_result_of_conversions(DType dtype) noexcept:
    return dtype.roles & kResult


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
        if not converts or not own.roles & kSource:
            results = names_with_role(kResult)
            others = [name for name in names_with_role(kSource) if name not in results]
            rule = f"conversions are between {', '.join(results)}, and from {' and '.join(others)}"
            refuse_conversion(call.arrays[i], result, rule)
        if own.is_complex and not result.is_complex:
            refuse_conversion(call.arrays[i], result, "its imaginary part would be lost")
        compute = compute_dtype(compute, own)
    return compute


cdef int check_digits_are_kept(Call* call, Py_ssize_t count, DType result) except -1:
    """For a call with arithmetic, which is float64's."""
    for i in range(count if result.is_long else 0):
        if dtype_in(call.arrays[i].view).is_long:
            reason = "arithmetic would lose digits, so only one term with an alpha of 1 can"
            refuse_conversion(call.arrays[i], result, reason)
    return 0


cdef int refuse_conversion(const Array* array, DType result, str reason) except -1:
    raise TypeError(
        f"{name_of(array)} has dtype {dtype_in(array.view).name}, which can't become {result.name}:"
        f" {reason}"
    )


def converted_bits(values, DType dtype):
    """Of a NumPy array, as unsigned integers: beside a tensor, NumPy may not know the dtype."""
    cdef Call call
    begin_call(&call, False)
    call.backend = call.memory.hold(host_backend)
    bits = numpy.empty(values.shape, f"u{dtype.size}")
    cdef View out = take_array(&call, bits, "the result", NO_INDEX, True).view
    out.dtype = <PyObject*>dtype
    cdef View source = take_array(&call, values, "the list", NO_INDEX, False).view
    add_assignment(&call, copy_into(&call, out, source))
    execute_call(&call, False)
    return bits
