from blas_ext._engine.dtypes cimport DType
from blas_ext._engine.job cimport Assignment, Scalar, Term
from blas_ext._engine.view cimport Array, View
from blas_ext._flags cimport Order
from blas_ext._operands.call cimport Call


cdef class ArrayCall(Call):
    cdef Scalar alpha, beta
    cdef Array out  # as given, or once allocated
    cdef DType result_dtype  # if the caller named one
    cdef bint swaps_result, has_lists, has_new_result, reduces

    cdef int take_dtype(self, dtype) except -1
    cdef int take_out(self, out) except -1
    cdef int take_input(self, source, str name, Py_ssize_t index) except -1
    cdef int check_operands(self, queue) except -1
    cdef int convert_lists(self) except -1
    cdef Array output(self, View shape, Order order)
    cdef Assignment total(self, View out, Term x, Term y)
    cdef finish(self, result)


cdef ArrayCall start(alpha, bint dry_run, bint takes_scales=*)
cdef Array take_output(source, str name)
