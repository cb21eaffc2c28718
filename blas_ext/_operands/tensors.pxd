from blas_ext._engine.view cimport Array


cdef int read_tensor(Array array, torch) except -1
