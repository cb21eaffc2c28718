# alpha and beta: numbers, one-element arrays, or scales. In a call with one term, `beta` is null.

from cpython.long cimport PyLong_AsDouble

import numbers


cdef object NumpyScalar = numpy.generic


cdef inline Scalar* read_scalar(Call* call, value, str name, Py_ssize_t index) except NULL:
    cdef Scalar* scalar = <Scalar*>call.memory.allocate(sizeof(Scalar))
    scalar.argument, scalar.index = <PyObject*>name, index
    scalar.array = NULL
    scalar.varies, scalar.real, scalar.imag = False, 0, 0
    try:
        if type(value) is int:
            scalar.real = PyLong_AsDouble(value)
        elif type(value) is float:
            scalar.real = value
        else:
            read_other_scalar(call, scalar, value)
    except OverflowError:
        raise ValueError(
            f"{indexed_name(name, index)} is too large for a floating-point number"
        ) from None
    return scalar


cdef int read_other_scalar(Call* call, Scalar* scalar, value) except -1:
    name = <str>scalar.argument
    cdef Array* array
    if is_number(value):
        require_plain(value, indexed_name(name, scalar.index), False)
        call.has_run_user_code = True
    elif value is None or isinstance(value, (NumpyScalar, str, bytes, list, tuple)):
        kind = "an array of scales" if call.takes_scales else "a one-element array"
        raise TypeError(f"{indexed_name(name, scalar.index)}={value!r} must be a number or {kind}")
    else:
        array = take_array(call, value, name, scalar.index, False)
        scalar.varies = elements_in(array.view) != 1
        if scalar.varies and not call.takes_scales:
            raise ValueError(
                f"{name_of(array)} has shape {shape_of(array.view)}, but must have one element"
            )
        if scalar.varies or array.space != Space.host:
            scalar.array = array
            return keep_for_kernels(call, array)
        wait_for_scalar(call, array)
        if dtype_in(array.view).is_opaque:
            dtype = dtype_in(array.view).name
            raise TypeError(f"{name_of(array)} has dtype {dtype}, but must be a number")
        value = host_array_of(array).item()
    number = PyComplex_AsCComplex(value)
    scalar.real, scalar.imag = number.real, number.imag
    return 0


cdef int wait_for_scalar(Call* call, Array* array) except -1:
    for event in <object>call.dependencies:
        event.wait()
    return wait_to_read(array)


cdef int keep_for_kernels(Call* call, Array* scalar) except -1:
    call.scalar_arrays.push(call.memory, scalar)
    return wait_for_scalar(call, scalar) if scalar.space == Space.host else 0


cpdef inline bint is_plain_number(value) noexcept:
    """Python's own. A NumPy scalar has a dtype, and as an operand is an array."""
    kind = type(value)
    return kind is float or kind is int or kind is complex or kind is bool


cdef bint is_number(value) except -1:
    if isinstance(value, (int, float, complex)):
        return True
    if isinstance(value, NumpyScalar):
        return (<np.dtype?>value.dtype).kind in b"biufc" or value.dtype.name == "bfloat16"
    return not np.PyArray_Check(value) and isinstance(value, numbers.Number)


cdef int check_unused_scalar(value, str name) except -1:
    cdef Call call
    begin_call(&call, False)
    read_scalar(&call, value, name, NO_INDEX)
    return 0


def read_for_python(value, str name):
    """A number, or a copy of a scale as a NumPy array."""
    cdef Call call
    begin_call(&call, False)
    call.takes_scales = True
    cdef Scalar* scalar = read_scalar(&call, value, name, NO_INDEX)
    if scalar.array == NULL:
        return complex(scalar.real, scalar.imag) if scalar.imag else scalar.real
    if scalar.array.space != Space.host:
        raise TypeError(f"{name} is in {memory_of(scalar.array)}, which Dask's workers can't read")
    bits = as_numpy_bits(without_repeats(&call, scalar.array.view))
    values = bits.astype(bits.dtype.newbyteorder("=")).view(dtype_in(scalar.array.view).as_numpy())
    return numpy.broadcast_to(values, shape_of(scalar.array.view))


cdef inline bint round_scalar(Scalar* scalar, bint to_float32) noexcept:
    """Returns whether it is then real."""
    cdef u64 one = bits_of_double(1), magnitude = INT64_MAX
    cdef Number number = Number(bits_of_double(scalar.real), bits_of_double(scalar.imag))
    if to_float32:  # by bits, since GCC 12 drops a pair of casts to float and back
        one, magnitude = bits_of_float(1), 0x7fffffff
        number = Number(bits_of_float(scalar.real), bits_of_float(scalar.imag))
    cdef bint is_real = number.imag & magnitude == 0
    scalar.number, scalar.is_one = number, is_real and number.real == one
    scalar.is_zero = scalar.array == NULL and is_real and number.real & magnitude == 0
    return is_real


cdef bint is_pure_move(Scalar* alpha, Scalar* beta) noexcept:
    """Judged before any rounding."""
    round_scalar(alpha, False)
    if beta == NULL:
        return alpha.is_one
    round_scalar(beta, False)
    return (alpha.is_one and beta.is_zero) or (alpha.is_zero and beta.is_one)


cdef inline int settle_scalars(Scalar* alpha, Scalar* beta, DType dtype) except -1:
    """Rounds them to the compute type of `dtype`, whose arithmetic is used, and checks them."""
    if not dtype.is_floating and not is_pure_move(alpha, beta):
        given = show_scalar(alpha) if beta == NULL else f"{show_scalar(alpha)}, {show_scalar(beta)}"
        hint = "" if dtype.code == Type.bits else "; to compute, pass dtype= at the array level"
        raise TypeError(
            f"{given} asks for arithmetic, but dtype {dtype.name} can only be moved:"
            f" one term, with a scalar of 1{hint}"
        )
    settle_scalar(alpha, dtype)
    return 0 if beta == NULL else settle_scalar(beta, dtype)


cdef inline int settle_scalar(Scalar* scalar, DType dtype) except -1:
    cdef bint is_real = round_scalar(scalar, real_bytes(dtype.code) == 4)
    if scalar.array != NULL:
        if not dtype_in(scalar.array.view).is_floating:
            raise TypeError(
                f"{name_of(scalar.array)} has dtype {dtype_in(scalar.array.view).name}, but must be"
                " floating-point, of 16 to 64 bits, for a kernel to read it"
            )
        is_real = not dtype_in(scalar.array.view).is_complex
    if not is_real and not dtype.is_complex:
        raise TypeError(
            f"{show_scalar(scalar)} must be real, since the arithmetic is {dtype.name}'s"
        )
    return 0


cdef inline int check_scale(const Scalar* scalar, const View& out) except -1:
    if scalar != NULL and scalar.varies and not broadcasts_to(scalar.array.view, out, 0):
        raise ValueError(
            f"{name_of(scalar.array)} has shape {shape_of(scalar.array.view)}, but must broadcast"
            f" to the result's, {shape_of(out)}"
        )
    return 0


cdef int check_conjugation(DType dtype) except -1:
    is_real = structures.is_real(dtype.numpy) if dtype.is_opaque else not dtype.is_complex
    if not is_real and not dtype.is_floating:
        raise TypeError(f"dtype {dtype.name} can only be moved, and not conjugated")
    return 0


cdef str show_scalar(const Scalar* scalar):
    if scalar.array != NULL:
        value = f"<{dtype_in(scalar.array.view).name} in {memory_of(scalar.array)}>"
    else:
        value = format(scalar.real if scalar.imag == 0 else complex(scalar.real, scalar.imag), "g")
    return f"{indexed_name(<str>scalar.argument, scalar.index)}={value}"
