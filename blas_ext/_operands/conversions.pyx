"""The `dtype` argument: what it names, and which operands can be converted to it."""

cimport numpy as np

from blas_ext._engine.dtypes cimport are_equal, compute_dtype, dtype_named, dtype_of
from blas_ext._operands.intake cimport is_instance
from blas_ext._planner cimport Type

import numpy

from blas_ext._engine.dtypes import DTYPES

np.import_array()


cdef DType read_result_dtype(dtype, bint* swapped):
    if isinstance(dtype, str) and dtype in DTYPES:
        return DTYPES[dtype]
    if is_instance(dtype, "torch", "dtype"):
        return dtype_named(str(dtype).removeprefix("torch."), "the result")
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


cdef DType conversion_dtype(list inputs, Array out, DType result, bint swapped):
    """The compute type, or `result` if that can only be moved. `inputs` may include `out`."""
    if out is not None and (not are_equal(out.dtype, result) or (swapped and not out.swapped)):
        order = "byte-swapped " if swapped else ""
        raise TypeError(f"out has dtype {out.dtype.name}, but dtype asks for {order}{result.name}")
    cdef bint is_result = result.code != Type.bits and result.code != Type.boolean
    cdef DType compute = compute_dtype(result, result) if is_result else result
    cdef Array array
    for array in inputs:
        if are_equal(array.dtype, result):
            continue
        if not is_result or array.dtype.code == Type.bits:
            refuse(array, result, f"conversions are between {convertible()}, and from bool")
        if array.dtype.is_complex and not result.is_complex:
            refuse(array, result, "its imaginary part would be lost")
        compute = compute_dtype(compute, array.dtype)
    return compute


cdef str convertible():
    cdef DType dtype
    return ", ".join(
        [dtype.name for dtype in DTYPES.values() if dtype.code not in (Type.bits, Type.boolean)]
    )


cdef int refuse(Array array, DType result, str reason) except -1:
    raise TypeError(
        f"{array.name} has dtype {array.dtype.name}, which can't become {result.name}: {reason}"
    )
