"""What a routine asks for, once its arguments are checked: ``out = alpha * x + beta * y``."""

cimport cython
from libc.stdlib cimport llabs
from libc.string cimport memset

from blas_ext._engine.dtypes cimport compute_dtype
from blas_ext._engine.view cimport Array, spans_meet
from blas_ext._planner cimport Axis, Element, NativeTerm, make_plan


@cython.final
@cython.no_gc
@cython.freelist(2)
cdef class Scalar:
    def __init__(self, value):
        self.real, self.imag = value.real, value.imag


ONE = Scalar(1)


@cython.final
@cython.no_gc
@cython.freelist(2)
cdef class Term:
    def __init__(self, View view not None, value=1):
        self.view, self.scalar = view, Scalar(value)


cdef Term make_term(View view, Scalar scalar, bint conjugate):
    cdef Term term = Term.__new__(Term)
    term.view, term.scalar, term.conjugate = view, scalar, conjugate
    return term


cdef inline Element element_of(DType dtype, bint swapped) noexcept nogil:
    return Element(dtype.code, dtype.size, swapped)


cdef NativeTerm pack(Term term, View out) noexcept nogil:
    """The planner rounds the scalar to the compute type."""
    cdef NativeTerm native
    memset(&native, 0, sizeof(native))
    if term is None:
        return native
    native.address = term.view.address
    native.element = element_of(term.view.dtype, term.view.swapped)
    native.conjugate, native.known_disjoint = term.conjugate, term.known_disjoint
    if term.scalar.values is None:
        native.real, native.imag = term.scalar.real, term.scalar.imag
        return native
    native.scalar_address = term.scalar.values.address
    native.scalar_type = term.scalar.values.dtype.code
    if term.scalar.axis:
        native.scalar_stride = term.scalar.values.stride[0]
        native.scalar_axis = llabs(out.stride[out.rank - term.scalar.axis])
    return native


cdef Term member_of(Term term, Py_ssize_t index):
    if term is None:
        return None
    cdef Term member = make_term(term.view.member(index), term.scalar, term.conjugate)
    member.known_disjoint = term.known_disjoint
    return member


@cython.final
@cython.no_gc
@cython.freelist(2)
cdef class Assignment:
    def __init__(self, View out not None, Term x=None, Term y=None, int reduction=0):
        self.out, self.x, self.y = out, x, y
        self.dtype, self.reduction = out.dtype, <Reduction>reduction

    cdef void describe(self, Problem& problem) noexcept nogil:
        """For the planner, as if there were no group and no kernel that only the host has."""
        problem.type, problem.word = self.dtype.code, self.out.dtype.word
        if self.reduction == Reduction.none:
            problem.element = element_of(self.out.dtype, self.out.swapped)
        else:
            problem.element = element_of(self.dtype, False)
        problem.out = self.out.address
        problem.x, problem.y = pack(self.x, self.out), pack(self.y, self.out)
        problem.rank, problem.reduction = self.out.rank, self.reduction
        problem.table_length = problem.table_offset_bits = problem.in_place_bytes = 0
        for i in range(self.out.rank):
            problem.axes[i] = Axis(
                self.out.extent[i],
                self.out.stride[i],
                0 if self.x is None else self.x.view.stride[i],
                0 if self.y is None else self.y.view.stride[i],
            )

    cpdef Plan plan(self, Plan plan, i64 in_place_bytes):
        """Fills `plan`, and returns it."""
        cdef Problem problem
        self.describe(problem)
        problem.in_place_bytes = in_place_bytes
        if self.out.members is not None:
            problem.table_length = self.out.count()
            for i in range(problem.table_length):
                problem.table_offset_bits |= (
                    self.out.address_of(i)
                    | (0 if self.x is None else self.x.view.address_of(i))
                    | (0 if self.y is None else self.y.view.address_of(i))
                )
        make_plan(problem, plan.native)
        return plan

    cdef Assignment member(self, Py_ssize_t index):
        x, y = member_of(self.x, index), member_of(self.y, index)
        cdef Assignment member = assign(self.out.member(index), x, y)
        member.dtype = self.dtype
        return member


cdef Assignment assign(View out, Term x, Term y):
    """Either term may be None."""
    cdef Assignment assignment = Assignment.__new__(Assignment)
    assignment.out, assignment.dtype = out, out.dtype
    assignment.x, assignment.y = (y if x is None else x), (None if x is None else y)
    return assignment


cdef Assignment copy_into(View out, View source):
    """For a source that shares no memory with any output."""
    cdef Term term = make_term(source, ONE, False)
    term.known_disjoint = True
    cdef Assignment assignment = assign(out, term, None)
    if source.dtype.code != out.dtype.code:
        assignment.dtype = compute_dtype(source.dtype, out.dtype)
    return assignment


@cython.no_gc
cdef class Job:
    """A call, as a back end sees it. It keeps alive all the memory that its work uses."""

    def __cinit__(self):
        self.arrays, self.dependencies = [], ()

    cpdef bint must_follow(self, Job earlier) except -1:
        """Whether either may write memory that the other uses."""
        cdef Array mine, other
        for mine in self.arrays:
            span = mine.span()
            for other in earlier.arrays:
                if (mine.is_output or other.is_output) and spans_meet(span, other.span()):
                    return True
        return False
