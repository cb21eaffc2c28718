from blas_ext._engine.view cimport Array


cdef Array take(source, str name, Py_ssize_t index, bint writes)
cpdef bint is_dask(source) except -1
cpdef bint overrides_numpy(source) except -1
cpdef bint is_instance(source, str module, str kind) except -1
