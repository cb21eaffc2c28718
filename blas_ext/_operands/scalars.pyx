"""alpha and beta: numbers, or one-element arrays. In a call with one term, `beta` is None."""

cimport numpy as np
from cpython.complex cimport Py_complex

from blas_ext._engine.job cimport Job, make_term
from blas_ext._engine.view cimport Array, Space
from blas_ext._flags cimport NO_INDEX, label
from blas_ext._operands.intake cimport take
from blas_ext._operands.results cimport host_array_of
from blas_ext._planner cimport u64

import numbers

import numpy

from blas_ext._engine import pending

cdef extern from "Python.h":
    Py_complex PyComplex_AsCComplex(object number) except *

cdef extern from "plan/scalars.hpp" namespace "bx":
    float round_to_float(u64 bits)
    u64 bits_of_double "bx::bit_cast<bx::u64>"(double number)
    unsigned bits_of_float "bx::bit_cast<bx::u32>"(float number)

np.import_array()

cdef object NumpyScalar = numpy.generic


cdef Scalar read_scalar(value, str name, Py_ssize_t index, dependencies):
    cdef Scalar scalar = Scalar.__new__(Scalar)
    cdef Array array
    scalar.argument, scalar.index = name, index
    if not is_number(value):
        if value is None or isinstance(value, (NumpyScalar, str, bytes, list, tuple)):
            raise TypeError(
                f"{label(name, index)}={value!r} must be a number or a one-element array"
            )
        array = take(value, name, index, False)
        if array.size() != 1:
            raise ValueError(f"{array.name} has shape {array.shape}, but must have one element")
        if array.space != Space.host:
            scalar.on_device = array
            return scalar
        value = read_from_host(array, dependencies)
    try:
        if isinstance(value, (int, float)):
            scalar.real = value
        else:
            number = PyComplex_AsCComplex(value)
            scalar.real, scalar.imag = number.real, number.imag
    except OverflowError:
        raise ValueError(f"{label(name, index)} is too large for a floating-point number") from None
    return scalar


cdef bint is_number(value) except -1:
    if isinstance(value, (int, float, complex)):
        return True
    if isinstance(value, NumpyScalar):
        return (<np.dtype?>value.dtype).kind in b"biufc" or value.dtype.name == "bfloat16"
    return not np.PyArray_Check(value) and isinstance(value, numbers.Number)


cdef read_from_host(Array array, dependencies):
    """After whatever may still be writing it."""
    cdef Job reading
    for event in dependencies:
        event.wait()
    if pending.calls:
        reading = Job()
        reading.arrays.append(array)
        pending.wait_for_calls_before(reading)
    return host_array_of(array).item()


def read_number(value, str name):
    """For a call that will run elsewhere."""
    cdef Scalar scalar = read_scalar(value, name, NO_INDEX, ())
    if scalar.on_device is not None:
        raise TypeError(f"{name} is in {scalar.on_device.memory}, which Dask's workers can't read")
    return scalar.real if scalar.imag == 0 else complex(scalar.real, scalar.imag)


cdef bint rounds_to_zero(double part, DType dtype) noexcept:
    """By bits, since another library may have left this thread treating subnormals as zero."""
    if dtype.is_floating and dtype.alignment < 8:
        return <unsigned>(bits_of_float(round_to_float(bits_of_double(part))) << 1) == 0
    return bits_of_double(part) << 1 == 0


cdef bint is_zero(Scalar scalar, DType dtype) noexcept:
    """Whether it is known to be zero once rounded to the compute type."""
    return (
        scalar.on_device is None
        and rounds_to_zero(scalar.real, dtype)
        and rounds_to_zero(scalar.imag, dtype)
    )


cdef Term term_unless_zero(View view, Scalar scalar, bint conjugate):
    return None if is_zero(scalar, view.dtype) else make_term(view, scalar, conjugate)


cdef bint equals(Scalar scalar, double number) noexcept:
    if scalar is None:
        return number == 0
    return scalar.on_device is None and scalar.real == number and scalar.imag == 0


cdef bint is_pure_move(Scalar alpha, Scalar beta) noexcept:
    return (equals(alpha, 1) and equals(beta, 0)) or (equals(alpha, 0) and equals(beta, 1))


cdef int check_scalars(Scalar alpha, Scalar beta, DType dtype) except -1:
    if not dtype.is_floating and not is_pure_move(alpha, beta):
        given = show(alpha) if beta is None else f"{show(alpha)}, {show(beta)}"
        raise TypeError(
            f"{given} asks for arithmetic, but dtype {dtype.name} can only be moved:"
            " one term, with a scalar of 1"
        )
    check_kind(alpha, dtype)
    return 0 if beta is None else check_kind(beta, dtype)


cdef int check_kind(Scalar scalar, DType dtype) except -1:
    cdef bint is_real = rounds_to_zero(scalar.imag, dtype)
    if scalar.on_device is not None:
        if not scalar.on_device.dtype.is_floating:
            raise TypeError(
                f"{scalar.on_device.name} has dtype {scalar.on_device.dtype.name}, but must be"
                " floating-point to be read on the device"
            )
        is_real = not scalar.on_device.dtype.is_complex
    if not is_real and not dtype.is_complex:
        raise TypeError(f"{show(scalar)} must be real, since the data is {dtype.name}")
    return 0


cdef str show(Scalar scalar):
    if scalar.on_device is not None:
        value = f"<{scalar.on_device.dtype.name} in {scalar.on_device.memory}>"
    else:
        value = format(scalar.real if scalar.imag == 0 else complex(scalar.real, scalar.imag), "g")
    return f"{label(scalar.argument, scalar.index)}={value}"
