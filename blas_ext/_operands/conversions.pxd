from blas_ext._engine.dtypes cimport DType
from blas_ext._engine.view cimport Array


cdef DType read_result_dtype(dtype, bint* swapped)
cdef DType conversion_dtype(list inputs, Array out, DType result, bint swapped)
