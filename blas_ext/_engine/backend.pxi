# What a device must offer. The engine calls these methods in the order that they have here.
#
# From `upload` on, no method runs Python code before all of the call's work is done or safely held,
# so an interrupt can't land in the middle of a call.


cdef class Backend:
    cdef Target target
    cdef str name  # for explain
    cdef object queue  # on SYCL, what stands for it in the list of queued calls
    cdef bint reads_host_memory
    cdef bint must_stage  # the operands are in host memory, which the device can't read
    cdef i64 small_bytes  # `launch_small` takes outputs of less than this

    cdef bint takes_tables(self) except -1:
        """If not, each matrix of a group gets a launch of its own, and nothing is uploaded."""
        return True

    cdef int admit(self, const DevicePlan* plan) except -1:
        """Raises if the device can't run it."""
        return 0

    cdef list kernels_of(self, const DevicePlan* plan):
        """For a dry run: those that are compiled for this very plan's types."""
        return []

    cdef Memory allocate(self, i64 nbytes):
        """Memory that kernels can use, aligned for any element. Raises `MemoryError`."""
        raise NotImplementedError

    cdef int prepare(self, Call* call, Step* step) except -1:
        """Compile and allocate whatever the launch needs."""
        return 0

    cdef int begin(self, Call* call, sycl_events, bint as_event) except -1:
        """Order what follows after those events, and after the call's dependencies."""
        if <object>call.dependencies is not NO_EVENTS or sycl_events is not NO_EVENTS:
            for event in [*<object>call.dependencies, *sycl_events]:
                event.wait()
        return 0

    cdef int upload(self, Memory to, Memory on_host) except -1:
        """The host's memory stays alive and unchanged until the work is done."""
        raise NotImplementedError

    cdef int launch(self, const Step* step) except -1:
        raise NotImplementedError

    cdef int launch_small(self, Call* call) except -1:
        """Plan and run the call's small assignments."""
        raise NotImplementedError

    cdef int launch_join(self, const JoinStep* join) except -1:
        """Only the host is given a join as one launch."""
        raise NotImplementedError

    cdef int download(self, Memory on_host, Memory source) except -1:
        """The reverse of `upload`, if `must_stage`."""
        raise NotImplementedError

    cdef int synchronize(self) except -1:
        """Return when the host may see the results of everything so far."""
        return 0

    cdef finish(self, Call* call, bint as_event):
        """End the call, even a failed one, holding its memory while the device needs that.

        Without `as_event`, the result must be ready for the operands' library on return.
        """
        raise NotImplementedError


cdef Backend host_backend  # for the current settings
cdef object current_settings

# Where a dry run pretends that its scratch is: above any real address.
cdef u64 IMAGINARY_SCRATCH = 1ULL << 62


cdef Memory allocate_scratch(Call* call, i64 nbytes, bint on_host=False):
    cdef Memory memory
    if call.dry_run:
        memory = memory_at(IMAGINARY_SCRATCH + 64 * <u64>call.scratch_bytes, None)
    else:
        memory = allocate_on_host(nbytes) if on_host else (<Backend>call.backend).allocate(nbytes)
    call.scratch_bytes += nbytes
    call.memory.hold(memory)
    return memory
