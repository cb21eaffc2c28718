from blas_ext._planner cimport Type


cdef class DType:
    cdef readonly str name  # NumPy's and PyTorch's
    cdef readonly int size, alignment
    cdef int word  # the bytes of each number in an element, which the other byte order reverses
    cdef readonly bint is_floating  # it has arithmetic of its own, which float8 has not
    cdef readonly bint is_complex
    cdef readonly bint is_opaque  # it is not in the table: a date, a string, a structure
    cdef Type code  # `bits` if it can't be converted
    cdef object numpy  # once it has been asked for

    cdef DType real(self)
    cpdef as_numpy(self)


cpdef DType dtype_named(str dtype_name, str name)
cpdef DType dtype_of(described)
cdef DType compute_dtype(DType a, DType b)


cdef inline bint are_equal(DType a, DType b) except -1:
    return a is b or (a.is_opaque and b.is_opaque and a.numpy == b.numpy)
