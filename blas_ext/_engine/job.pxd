from blas_ext._core cimport Plan
from blas_ext._engine.backend cimport Backend
from blas_ext._engine.dtypes cimport DType
from blas_ext._engine.view cimport Array, View
from blas_ext._planner cimport Problem, Reduction, i64


cdef class Scalar:
    cdef str argument
    cdef Py_ssize_t index
    cdef double real, imag
    cdef Array array  # None for a number. Otherwise only the kernel learns the value.
    cdef View values  # where the kernel reads `array`; if that varies, its one axis
    cdef int axis  # along which it varies, with 1 for the last; 0 for a single value


cdef class Term:
    cdef View view
    cdef Scalar scalar
    cdef bint conjugate
    cdef bint known_disjoint  # it shares no memory with any output
    cdef bint meets_other_outputs  # so it must be copied before any is written


cdef class Assignment:
    # All three have one shape. In a reduction `out` is the norms, broadcast over the last two axes.
    cdef View out
    cdef Term x, y  # None if absent; `y` only comes with `x`
    cdef DType dtype  # whose arithmetic is used; each view has its own too
    cdef Reduction reduction

    cdef void describe(self, Problem& problem) noexcept nogil
    cpdef Plan plan(self, Plan plan, i64 in_place_bytes)
    cdef Assignment member(self, Py_ssize_t index)


cdef class Job:
    cdef readonly Backend backend
    cdef list arrays  # all the operands
    cdef readonly object dependencies

    cpdef bint must_follow(self, Job earlier) except -1


cdef Scalar ONE
cdef Term make_term(View view, Scalar scalar, bint conjugate)
cdef Assignment assign(View out, Term x, Term y)
cdef Assignment copy_into(View out, View source)
