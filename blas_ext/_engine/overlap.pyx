"""Exact answers about shared memory, for the few cases that the planner leaves open.

Only addresses are compared. No memory is read, so views on any device will do.
"""

cimport cython
from libcpp.algorithm cimport lower_bound, sort, upper_bound

from blas_ext._core cimport Plan
from blas_ext._engine.job cimport assign
from blas_ext._engine.view cimport spans_meet
from blas_ext._flags cimport C_ORDER, F_ORDER

import numpy as np

# The general question is NP-complete. Real layouts take a handful of steps.
cdef int MOST_STEPS = 100_000


cdef bint may_share(View a, View b) except -1:
    if not spans_meet(a.span(), b.span()):
        return False
    try:
        return a.address == b.address or np.shares_memory(a.as_numpy(), b.as_numpy(), MOST_STEPS)
    except np.exceptions.TooHardError:
        return True


cdef bint overlaps_itself(View view) except -1:
    if view.is_contiguous(C_ORDER) or view.is_contiguous(F_ORDER):
        return False
    if not assign(view, None, None).plan(Plan.__new__(Plan), 0).native.out_may_repeat:
        return False
    if <u64>view.nbytes() > view.span().end - view.span().begin:
        return True
    # Two equal addresses first differ along some axis, and can be shifted to start it.
    cdef View first = view.copy(), rest
    for axis in range(view.rank):
        rest = first.copy()
        rest.address += view.stride[axis]
        first.extent[axis], rest.extent[axis] = 1, view.extent[axis] - 1
        if may_share(first, rest):
            return True
    return False


@cython.final
cdef class Footprint:
    """The memory that some groups of matrices cover, as sorted intervals."""

    def __cinit__(self, list outputs):
        # Whole matrices are enough to tell separate buffers apart. Blocks of one parent interleave,
        # and need an interval for each of their lines.
        self.measure(outputs)
        if self.overlaps_itself:
            self.by_line = True
            self.measure(outputs)

    cdef int measure(self, list outputs) except -1:
        self.begins.clear()
        self.ends.clear()
        for view in outputs:
            intervals = self.intervals(view)
            for interval in intervals:
                self.begins.push_back(interval.begin)
                self.ends.push_back(interval.end)
        sort(self.begins.begin(), self.begins.end())
        sort(self.ends.begin(), self.ends.end())
        self.overlaps_itself = False
        for i in range(1, self.begins.size()):
            self.overlaps_itself |= self.begins[i] < self.ends[i - 1]
        return 0

    cdef vector[Span] intervals(self, View view) except *:
        cdef vector[Span] intervals
        cdef int slow = view.stride[1] > view.stride[0]
        cdef i64 pitch = view.stride[slow], lines = 1
        cdef u64 begin, length = view.span().end - view.span().begin
        if self.by_line and pitch > view.dtype.size:
            lines, length = view.extent[slow], view.extent[1 - slow] * view.dtype.size
        intervals.reserve(view.count() * lines)
        for member in range(view.count()):
            for line in range(lines):
                begin = view.address_of(member) + line * pitch
                intervals.push_back(Span(begin, begin + length))
        return intervals

    cdef i64 most_met(self, View view) except -1:
        """The most intervals of the outputs that one of `view`'s meets."""
        cdef i64 most = 0, begun, ended
        begins, ends = self.begins.begin(), self.ends.begin()
        intervals = self.intervals(view)
        for interval in intervals:
            begun = lower_bound(begins, self.begins.end(), interval.end) - begins
            ended = upper_bound(ends, self.ends.end(), interval.begin) - ends
            most = max(most, begun - ended)
        return most

    cdef bint meets(self, View view) except -1:
        """Whether any member of `view` shares memory with an output."""
        return self.most_met(view) > 0

    cdef bint meets_others(self, View view, View out) except -1:
        """Whether a member that starts where its own output does may touch another output."""
        if view.has_layout_of(out) or view.transposed().has_layout_of(out):
            return False
        return self.by_line or self.most_met(view) > 1
