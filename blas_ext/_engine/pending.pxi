# The calls that are still queued on a SYCL device, and the one rule for following them: whatever
# uses memory, on the host or on any queue, comes after those that conflict with it.
#
# Their operands stay alive here, even if the caller drops them and the event. A SYCL host task
# could release them, but it would need the GIL, which crashes at exit and hangs a forked child. So
# finished work is reaped at calls, at waits and at exit.

import atexit
import os
import threading

from blas_ext._engine.events import Event

cdef enum:
    REAPED_AT_ONCE = 16


cdef struct Use:
    Span span
    bint writes


@cython.final
@cython.no_gc
cdef class Uses:
    """The memory that a call reads and writes."""

    cdef vector[Use] uses
    cdef list borrowed, borrowed_outputs  # see aliases.pxi
    cdef list held
    cdef object event  # a dpctl.SyclEvent, once it is queued
    cdef object queue  # which orders its own calls

    cdef bint conflicts_with(self, Uses earlier) except -1:
        for mine in self.uses:
            for other in earlier.uses:
                if (mine.writes or other.writes) and spans_meet(mine.span, other.span):
                    return True
        return (
            aliased_among(self.borrowed, earlier.borrowed_outputs) != []
            or aliased_among(earlier.borrowed, self.borrowed_outputs) != []
        )


cdef Uses uses_of(Array** arrays, Py_ssize_t count):
    cdef Uses uses = Uses.__new__(Uses)
    uses.borrowed, uses.borrowed_outputs = [], []
    for i in range(count):
        uses.uses.push_back(Use(span_of(arrays[i].view), arrays[i].is_output))
        if (borrowed := borrowed_by(arrays[i])) is not None:
            uses.borrowed.append(borrowed)
            if arrays[i].is_output:
                uses.borrowed_outputs.append(borrowed)
    return uses


# In order of submission, by the id of the event. Its entries come and go without running any
# Python.
cdef dict queued_calls = {}
# Held from a queued call's launch until it is listed, so that a fork finds every such call there.
cdef object submitting = threading.RLock()


cdef inline events_before(Array** arrays, Py_ssize_t count, queue):
    """dpctl's events that a use of these arrays must follow, but for those that `queue` orders."""
    events = NO_EVENTS
    if queued_calls:
        events = conflicting_calls(uses_of(arrays, count), queue)
    for i in range(count):
        if arrays[i].space == Space.host and <object>arrays[i].place is not None:
            runtime = imported("blas_ext._sycl.runtime")
            events = [*events, *runtime.pending_events(<object>arrays[i].place)]
    return events


cdef list conflicting_calls(Uses uses, queue):
    cdef Uses earlier
    reap_queued_calls()
    return [
        earlier.event
        for earlier in list(queued_calls.values())
        if earlier.queue is not queue and uses.conflicts_with(earlier)
    ]


cdef int wait_to_read(Array* array) except -1:
    """For an array that the host reads while the call is still taking its arguments."""
    for event in events_before(&array, 1, None):
        event.wait()
    return 0


cdef int reap_queued_calls() except -1:
    """Looks at the oldest first, and only as far as it finds finished work: a backlog is cheap."""
    cdef Uses call
    cdef int finished = REAPED_AT_ONCE
    while queued_calls and finished > REAPED_AT_ONCE // 2:
        oldest, finished = [], 0
        for call in queued_calls.values():
            oldest.append(call.event)
            if len(oldest) == REAPED_AT_ONCE:
                break
        for event in oldest:
            if event.execution_status.name == "complete":
                queued_calls.pop(id(event), None)
                finished += 1
    return 0


def _drain():
    cdef Uses call
    for call in list(queued_calls.values()):
        call.event.wait()
        queued_calls.pop(id(call.event), None)


def _before_fork():
    """In a child, a queued call would never end."""
    submitting.acquire()
    _drain()


def _after_fork():
    submitting.release()


def _in_child():
    global submitting
    submitting = threading.RLock()


class _DrainAtTeardown:
    """For calls made by exit handlers that run after ours."""

    __del__ = staticmethod(_drain)


atexit.register(_drain)
# In a module of Python's own, since an extension module's names are never cleared.
modules["blas_ext._engine.events"]._at_teardown = _DrainAtTeardown()
os.register_at_fork(before=_before_fork, after_in_parent=_after_fork, after_in_child=_in_child)
