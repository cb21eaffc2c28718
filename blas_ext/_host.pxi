# The native host back end, and the settings. Its kernels have ended when `launch` returns.


cdef tuple names_from(const char* (*name_numbered)(int) noexcept):
    names = []
    while name_numbered(len(names)) != NULL:
        names.append(name_numbered(len(names)).decode())
    return tuple(names)


ISAS, MECHANISMS = names_from(isa_name), names_from(mechanism_name)
prefers_cached_stores = processor_prefers_cached_stores()

# Below this, giving up the GIL and waiting to get it back costs much of what the work does.
cdef i64 RELEASE_GIL_BYTES = 128 * 1024
cdef object FINISHED = Event()


def apply_settings(new_settings):
    global current_settings, host_backend
    current_settings, host_backend = new_settings, HostBackend(new_settings)


cdef Target target_for(Family family, chosen) except *:
    cdef Target target
    memset(&target, 0, sizeof(target))
    target.family = family
    if family != Family.gpu:
        target.thread_bytes = max(chosen.thread_bytes, 1)
        target.processor.streaming_bytes = chosen.streaming_bytes
        target.processor.prefers_cached_stores = chosen.prefers_cached_stores
        target.processor.disabled = chosen.disabled_bits()
    return target


@cython.final
cdef class HostBackend(Backend):
    def __cinit__(self, chosen):
        self.target = target_for(Family.host, chosen)
        self.target.isa = <Isa><int>min(ISAS.index(chosen.isa), <int>best_isa())
        self.target.processor.registers = registers_of(self.target.isa)
        self.target.in_place_bytes = chosen.in_place_bytes
        self.name = f"host ({ISAS[<int>self.target.isa]})"
        self.reads_host_memory = True
        # A larger one is itself shared out.
        self.small_bytes = 2 * min(self.target.thread_bytes, RELEASE_GIL_BYTES)

    cdef Memory allocate(self, i64 nbytes):
        return allocate_on_host(nbytes)

    cdef int launch(self, const Step* step) except -1:
        if output_bytes(step.plan.plan) < RELEASE_GIL_BYTES:
            run_on_host(step.plan[0], step.bindings)
        else:
            with nogil:
                run_on_host(step.plan[0], step.bindings)
        return 0

    cdef int launch_small(self, Call* call) except -1:
        cdef i64 count = call.small.size
        cdef SmallProblems problems = SmallProblems(describe_small, call, count, 0)
        for i in range(count):
            problems.bytes += bytes_in(call.small[i].out)
        if problems.bytes < RELEASE_GIL_BYTES:
            run_small_problems(self.target, problems)
        else:
            with nogil:
                run_small_problems(self.target, problems)
        return 0

    cdef int launch_join(self, const JoinStep* join) except -1:
        if join.nbytes < RELEASE_GIL_BYTES:
            run_join(join.plan[0], join.operands)
        else:
            with nogil:
                run_join(join.plan[0], join.operands)
        return 0

    cdef finish(self, Call* call, bint as_event):
        return FINISHED


cdef void describe_small(
    const void* call, i64 index, Problem& problem, Bindings& bindings
) noexcept nogil:
    describe_problem((<const Call*>call).small.items[index], problem, bindings)


def supported_isas():
    return list(ISAS[: <int>best_isa() + 1])


def active_isa():
    return ISAS[<int>host_backend.target.isa]


def get_num_threads():
    return native_get_num_threads()


def set_num_threads(int count):
    native_set_num_threads(count)


def limit_default_threads(int count):
    native_limit_default_threads(count)
