# Exact answers about shared memory, for the few cases that the planner leaves open. Only addresses
# are compared. No memory is read, so views on any device will do.

from libcpp.algorithm cimport lower_bound, sort, upper_bound

# The general question is NP-complete. Real layouts take a handful of steps.
cdef int MOST_STEPS = 100_000


cdef bint may_share(const View& a, const View& b) except -1:
    if not spans_meet(span_of(a), span_of(b)):
        return False
    if a.address == b.address:
        return True
    try:
        return numpy.shares_memory(as_numpy_bits(a), as_numpy_bits(b), MOST_STEPS)
    except numpy.exceptions.TooHardError:
        return True


cdef bint is_nested(const View& view) noexcept:
    """Whether each axis steps over everything that the faster ones reach."""
    cdef u64 reach, mine, other
    for i in range(view.rank):
        reach, mine = size_in(view), llabs(view.stride[i])
        for j in range(view.rank):
            other = llabs(view.stride[j])
            if other < mine or (other == mine and j < i):
                reach += (view.extent[j] - 1) * other
        if view.extent[i] > 1 and mine < reach:
            return False
    return True


cdef bint overlaps_itself(Call* call, const View& view) except -1:
    if is_contiguous(view, C_ORDER) or is_nested(view):
        return False
    if <u64>bytes_in(view) > span_of(view).end - span_of(view).begin:
        return True
    # Two equal addresses first differ along some axis, and can be shifted to start it.
    cdef View first = view, rest
    own_axes(call, &first)
    for axis in range(view.rank):
        rest = first
        own_axes(call, &rest)
        rest.address += view.stride[axis]
        first.extent[axis], rest.extent[axis] = 1, view.extent[axis] - 1
        if may_share(first, rest):
            return True
    return False


@cython.final
cdef class Footprint:
    """The memory that some groups of matrices cover, as sorted intervals."""

    cdef vector[u64] begins, ends
    cdef bint by_line, overlaps_itself

    cdef int cover(self, const List[AssignmentPointer]& assignments) except -1:
        # Whole matrices are enough to tell separate buffers apart. Blocks of one parent interleave,
        # and need an interval for each of their lines.
        self.measure(assignments)
        if self.overlaps_itself:
            self.by_line = True
            self.measure(assignments)
        return 0

    cdef int measure(self, const List[AssignmentPointer]& assignments) except -1:
        self.begins.clear()
        self.ends.clear()
        for index in range(assignments.size):
            intervals = self.intervals(assignments.items[index].out)
            for interval in intervals:
                self.begins.push_back(interval.begin)
                self.ends.push_back(interval.end)
        sort(self.begins.begin(), self.begins.end())
        sort(self.ends.begin(), self.ends.end())
        self.overlaps_itself = False
        for i in range(1, self.begins.size()):
            self.overlaps_itself |= self.begins[i] < self.ends[i - 1]
        return 0

    cdef vector[Span] intervals(self, const View& view) except *:
        cdef vector[Span] intervals
        cdef int slow = view.stride[1] > view.stride[0]
        cdef i64 pitch = view.stride[slow], lines = 1
        cdef u64 begin, length = span_of(view).end - span_of(view).begin
        if self.by_line and pitch > size_in(view):
            lines, length = view.extent[slow], view.extent[1 - slow] * size_in(view)
        intervals.reserve(view.count * lines)
        for member in range(view.count):
            for line in range(lines):
                begin = address_of(view, member) + line * pitch
                intervals.push_back(Span(begin, begin + length))
        return intervals

    cdef i64 most_met(self, const View& view) except -1:
        """The most intervals of the outputs that one of `view`'s meets."""
        cdef i64 most = 0, begun, ended
        begins, ends = self.begins.begin(), self.ends.begin()
        intervals = self.intervals(view)
        for interval in intervals:
            begun = lower_bound(begins, self.begins.end(), interval.end) - begins
            ended = upper_bound(ends, self.ends.end(), interval.begin) - ends
            most = max(most, begun - ended)
        return most

    cdef bint meets_others(self, Call* call, const View& view, const View& out) except -1:
        """Whether a member that starts where its own output does may touch another output."""
        cdef View turned = view
        exchange_last_axes(call, &turned)
        if have_one_layout(view, out) or have_one_layout(turned, out):
            return False
        return self.by_line or self.most_met(view) > 1
