from blas_ext._planner cimport Type


cdef class DType:
    cdef readonly str name  # NumPy's and PyTorch's
    cdef readonly int size, alignment
    cdef readonly bint is_floating, is_complex
    cdef Type code
    cdef object numpy  # once it has been asked for

    cdef DType real(self)
    cdef as_numpy(self)


cpdef DType dtype_named(str dtype_name, str name)
