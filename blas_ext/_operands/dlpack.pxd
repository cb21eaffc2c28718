from blas_ext._engine.view cimport Array


cdef enum:
    CUDA_DEFAULT_STREAM = 1  # where work on an array runs, if its library has no stream for it


cdef bint read_dlpack(Array array) except -1
cdef export(source, stream)
