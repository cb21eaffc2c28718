from blas_ext._engine.view cimport Array, View
from blas_ext._onemkl.arguments cimport Arguments, Operand
from blas_ext._planner cimport i64


cdef class Storage:
    cdef Arguments arguments
    cdef Operand operand
    cdef bint column_major
    cdef i64 rows, cols, batch_size
    cdef i64 gap, pitch, batch_stride  # in elements

    cdef View view(self, list buffers)
    cdef View output_view(self, list buffers)
    cdef str describe(self)


cdef Storage read_storage(
    Arguments arguments, const Operand& operand, bint column_major, i64 rows, i64 cols
)
cdef Array take_buffer(source, str name, Py_ssize_t index, bint writes)
