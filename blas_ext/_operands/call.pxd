from blas_ext._engine.dtypes cimport DType
from blas_ext._engine.execute cimport Execution
from blas_ext._engine.job cimport Scalar
from blas_ext._engine.view cimport Array


cdef class Call(Execution):
    cdef DType dtype  # whose arithmetic is used
    cdef bint takes_dtype, takes_scales
    cdef list device_scalars

    cdef Scalar take_scalar(self, value, str name, Py_ssize_t index)
    cdef int check_dtype(self, Array array) except -1
    cdef int choose_backend(self, queue) except -1
