from blas_ext._flags cimport i128
from blas_ext._planner cimport i64


cdef enum:
    ABSENT = -1


cdef struct Operand:  # the positions of its arguments
    int buffer, ld
    int step  # between elements, in omatcopy2
    int stride  # between the matrices of a strided batch
    int trans, scalar  # of an input


cdef class Signature:
    cdef tuple names
    cdef int m, n, batch_size, group_size, terms
    cdef Operand out
    cdef Operand inputs[2]


cdef class Arguments:
    cdef Signature signature
    cdef tuple values
    # In a group form: which group, and which of the buffers are its.
    cdef Py_ssize_t group, first, count

    cdef value(self, int position)
    cdef str name(self, int position)
    cdef str blame(self, int position)
    cdef i64 integer(self, int position, i128 least=*, rule=*) except? -1
    cdef buffer(self, int position, Py_ssize_t member)
    cdef Py_ssize_t index_of(self, Py_ssize_t member) noexcept
    cdef list read_group_sizes(self)
