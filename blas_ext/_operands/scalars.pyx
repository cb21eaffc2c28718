"""alpha and beta: numbers, one-element arrays, or scales that vary along an axis.

In a call with one term, `beta` is None. A `dtype` here is the one whose arithmetic is used.
"""

cimport numpy as np
from cpython.complex cimport Py_complex

from blas_ext._engine.job cimport Job, make_term
from blas_ext._engine.view cimport Array, Space
from blas_ext._flags cimport NO_INDEX, label
from blas_ext._operands.intake cimport take
from blas_ext._operands.results cimport host_array_of
from blas_ext._planner cimport Type, u64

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


cdef Scalar read_scalar(value, str name, Py_ssize_t index, dependencies, bint may_vary=False):
    cdef Scalar scalar = Scalar.__new__(Scalar)
    cdef Array array
    scalar.argument, scalar.index = name, index
    if not is_number(value):
        if value is None or isinstance(value, (NumpyScalar, str, bytes, list, tuple)):
            raise TypeError(
                f"{label(name, index)}={value!r} must be a number or a one-element array"
            )
        array = take(value, name, index, False)
        if array.size() != 1 and not may_vary:
            raise ValueError(f"{array.name} has shape {array.shape}, but must have one element")
        if array.space == Space.host:
            wait_for_writers(array, dependencies)
        if array.size() != 1 or array.space != Space.host:
            scalar.array = scalar.values = array
            return scalar if array.size() == 1 else with_channels(scalar)
        if array.dtype.is_opaque:
            raise TypeError(f"{array.name} has dtype {array.dtype.name}, but must be a number")
        value = host_array_of(array).item()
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


cdef int wait_for_writers(Array array, dependencies) except -1:
    cdef Job reading
    for event in dependencies:
        event.wait()
    if pending.calls:
        reading = Job()
        reading.arrays.append(array)
        pending.wait_for_calls_before(reading)
    return 0


cdef Scalar with_channels(Scalar scalar):
    """Finds the axis along which it varies. One that it is only broadcast along will do."""
    cdef Array array = scalar.array
    long = [axis for axis in range(array.rank) if array.extent[axis] != 1]
    varying = [axis for axis in long if array.stride[axis] != 0 and array.size() > 0]
    if len(varying) > 1:
        raise ValueError(f"{array.name} has shape {array.shape}, but may vary along only one axis")
    cdef int along = (varying or long)[0]
    scalar.axis, scalar.values = array.rank - along, array.with_rank(1)
    scalar.values.extent[0], scalar.values.stride[0] = array.extent[along], array.stride[along]
    return scalar


cdef int check_channels(Scalar scalar, View out) except -1:
    if scalar is None or scalar.axis == 0:
        return 0
    cdef Array array = scalar.array
    cdef bint fits = array.rank <= out.rank
    for axis in range(array.rank if fits else 0):
        fits &= array.extent[axis] in (1, out.extent[out.rank - array.rank + axis])
    if not fits:
        raise ValueError(
            f"{array.name} has shape {array.shape}, but must broadcast to the result's, {out.shape}"
        )
    return 0


def read_for_workers(value, str name):
    """A number, or a scale's axis, with 1 for the last, and a copy of its values."""
    cdef Scalar scalar = read_scalar(value, name, NO_INDEX, (), True)
    if scalar.array is None:
        return scalar.real if scalar.imag == 0 else complex(scalar.real, scalar.imag)
    if scalar.array.space != Space.host:
        raise TypeError(f"{name} is in {scalar.array.memory}, which Dask's workers can't read")
    bits = scalar.values.as_numpy()
    native = bits.astype(bits.dtype.newbyteorder("="))
    return scalar.axis, native.view(scalar.array.dtype.as_numpy())


cdef bint rounds_to_zero(double part, DType dtype) noexcept:
    """By bits, since another library may have left this thread treating subnormals as zero."""
    if dtype.is_floating and dtype.alignment < 8:
        return <unsigned>(bits_of_float(round_to_float(bits_of_double(part))) << 1) == 0
    return bits_of_double(part) << 1 == 0


cdef bint is_zero(Scalar scalar, DType dtype) noexcept:
    """Whether it is known to be zero once rounded to the compute type."""
    return (
        scalar.array is None
        and rounds_to_zero(scalar.real, dtype)
        and rounds_to_zero(scalar.imag, dtype)
    )


cdef Term term_unless_zero(View view, Scalar scalar, bint conjugate, DType dtype):
    if conjugate and view.dtype.is_complex and not view.dtype.is_floating:
        raise TypeError(f"dtype {view.dtype.name} can only be moved, and not conjugated")
    return None if is_zero(scalar, dtype) else make_term(view, scalar, conjugate)


cdef bint equals(Scalar scalar, double number) noexcept:
    if scalar is None:
        return number == 0
    return scalar.array is None and scalar.real == number and scalar.imag == 0


cdef bint is_pure_move(Scalar alpha, Scalar beta) noexcept:
    return (equals(alpha, 1) and equals(beta, 0)) or (equals(alpha, 0) and equals(beta, 1))


cdef int check_scalars(Scalar alpha, Scalar beta, DType dtype) except -1:
    if not dtype.is_floating and not is_pure_move(alpha, beta):
        given = show(alpha) if beta is None else f"{show(alpha)}, {show(beta)}"
        hint = "" if dtype.code == Type.bits else "; to compute, pass dtype= at the array level"
        raise TypeError(
            f"{given} asks for arithmetic, but dtype {dtype.name} can only be moved:"
            f" one term, with a scalar of 1{hint}"
        )
    check_kind(alpha, dtype)
    return 0 if beta is None else check_kind(beta, dtype)


cdef int check_kind(Scalar scalar, DType dtype) except -1:
    cdef bint is_real = rounds_to_zero(scalar.imag, dtype)
    if scalar.array is not None:
        if not scalar.array.dtype.is_floating:
            raise TypeError(
                f"{scalar.array.name} has dtype {scalar.array.dtype.name}, but must be"
                " floating-point, of 16 to 64 bits, for a kernel to read it"
            )
        is_real = not scalar.array.dtype.is_complex
    if not is_real and not dtype.is_complex:
        raise TypeError(f"{show(scalar)} must be real, since the arithmetic is {dtype.name}'s")
    return 0


cdef str show(Scalar scalar):
    if scalar.array is not None:
        value = f"<{scalar.array.dtype.name} in {scalar.array.memory}>"
    else:
        value = format(scalar.real if scalar.imag == 0 else complex(scalar.real, scalar.imag), "g")
    return f"{label(scalar.argument, scalar.index)}={value}"
