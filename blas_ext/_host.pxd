from blas_ext._engine.backend cimport Backend


cdef Backend host
