from libcpp.vector cimport vector

from blas_ext._engine.view cimport Span, View
from blas_ext._planner cimport i64, u64


cdef bint may_share(View a, View b) except -1
cdef bint overlaps_itself(View view) except -1


cdef class Footprint:
    cdef vector[u64] begins, ends
    cdef bint by_line, overlaps_itself

    cdef int measure(self, list outputs) except -1
    cdef vector[Span] intervals(self, View view) except *
    cdef i64 most_met(self, View view) except -1
    cdef bint meets(self, View view) except -1
    cdef bint meets_others(self, View view, View out) except -1
