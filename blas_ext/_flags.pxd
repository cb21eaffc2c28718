from blas_ext._planner cimport i64


cdef extern from *:
    ctypedef long long i128 "__int128"  # holds a product of the caller's integers


cdef struct Operation:
    bint transposes, conjugates


cdef enum Order:
    C_ORDER, F_ORDER


cdef enum:
    NO_INDEX = -1


cdef str label(str name, Py_ssize_t index)
cpdef Operation read_trans(trans, str name, Py_ssize_t index=*) except *
cdef Order read_order(order) except *
cpdef i64 read_integer(value, str name, i128 least=*, Py_ssize_t index=*, rule=*) except? -1
