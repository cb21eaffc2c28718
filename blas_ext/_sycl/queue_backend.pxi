# Runs a call's steps on a dpctl queue, each after the one before.


@cython.final
cdef class KnownQueue:
    """What is worth finding out about a queue only once."""

    cdef Target target
    cdef str name
    cdef bint has_float64, reads_host_memory, is_profiled
    cdef object launcher

    def __init__(self, queue, chosen):
        runtime, device = imported("blas_ext._sycl.runtime"), queue.sycl_device
        if problem := runtime.why_unsupported(device):
            raise DeviceError(problem)
        hardware = imported("blas_ext._sycl.hardware")
        family = hardware.family_for(device, chosen.sycl_kernels)
        is_root = device.parent_device is None
        self.name = f"{device.filter_string if is_root else device.name} ({family} kernels)"
        self.has_float64, self.is_profiled = device.has_aspect_fp64, queue.has_enable_profiling
        self.launcher = runtime.load().launcher.Launcher(queue)
        self.reads_host_memory = (
            device.has_aspect_usm_system_allocations and not chosen.force_staging
        )
        self.target = target_for(Family.gpu if family == "gpu" else Family.sycl_cpu, chosen)
        self.target.processor.registers = kSyclRegisters
        self.target.processor.has_one_tile_size = True
        self.target.tuning = kTuning
        self.target.limits = Limits(
            hardware.compute_units(device),
            device.max_work_group_size,
            device.local_mem_size,
            chosen.max_groups,
        )
        (<PendingWork>runtime.load().pending_work).forget_idle_queues()

    def wait(self, event):
        try:
            self.launcher.wait(event)
        finally:
            queued_calls.pop(id(event), None)
            reap_queued_calls()


cdef object known_queue = functools.lru_cache(maxsize=64)(KnownQueue)
cdef dict USM_CLASSES = {
    "device": "MemoryUSMDevice", "shared": "MemoryUSMShared", "host": "MemoryUSMHost"
}


cdef allocate_usm(queue, str usm_type, i64 nbytes):
    memory = imported("blas_ext._sycl.runtime").load().dpctl.memory
    if nbytes == INT64_MAX:
        raise MemoryError("the array is too large")
    try:
        return getattr(memory, USM_CLASSES[usm_type])(max(nbytes, 1), alignment=64, queue=queue)
    except memory.USMAllocationError as error:
        raise MemoryError(f"the SYCL device is out of memory: {error}") from error


cdef u64 start_of(memory) except? 0:
    return memory.__sycl_usm_array_interface__["data"][0]


@cython.final
cdef class SyclBackend(Backend):
    cdef object runtime, dpctl, sycl_queue
    cdef PendingWork pending_work
    cdef KnownQueue known
    cdef list queues  # on which the operands' libraries order their work
    cdef list events  # what the next step waits for
    cdef Uses uses  # if the call is to stay queued
    cdef object fork_lock  # while that is held
    cdef list launched  # on a queue that profiles, the event of each launch
    cdef bint has_launched

    cdef int open(self, Call* call, queue, bint is_usm) except -1:
        self.runtime = imported("blas_ext._sycl.runtime")
        loaded = self.runtime.load()
        self.dpctl, self.pending_work, self.events = loaded.dpctl, loaded.pending_work, []
        cdef Array** arrays = call.arrays.items
        own_queue = self.queue_of(arrays[0]) if is_usm else None
        self.sycl_queue = own_queue if queue is None else queue
        if not isinstance(self.sycl_queue, self.dpctl.SyclQueue):
            self.sycl_queue = imported("blas_ext._sycl.queues").resolve_queue(queue, own_queue)
        self.queues = [self.sycl_queue]
        for i in range(call.arrays.size):
            if <object>arrays[i].place is None or (own := self.queue_of(arrays[i])) in self.queues:
                continue
            if is_usm and own.sycl_context != self.sycl_queue.sycl_context:
                other = name_of(arrays[0]) if queue is None else f"queue={queue!r}"
                raise ValueError(
                    f"{name_of(arrays[i])} and {other} must share a SYCL context, but don't"
                )
            self.queues.append(own)
        self.queue = self.known = known_queue(self.sycl_queue, current_settings)
        self.target, self.name = self.known.target, self.known.name
        self.reads_host_memory = self.known.reads_host_memory
        self.must_stage = not is_usm and not self.reads_host_memory
        return 0

    cdef queue_of(self, const Array* array):
        """The queue that a USM array's own library uses for it."""
        if isinstance(<object>array.place, self.dpctl.SyclQueue):
            return <object>array.place
        with self.runtime.device_errors():
            return self.dpctl.memory.as_usm_memory(<object>array.source).sycl_queue

    cdef int admit(self, const DevicePlan* plan) except -1:
        if not self.known.has_float64 and real_bytes(plan.plan.args.type) == 8:
            raise DeviceError(f"{self.name} has no float64 arithmetic; use float32 or complex64")
        return 0

    cdef Memory allocate(self, i64 nbytes):
        memory = allocate_usm(self.sycl_queue, "device", nbytes)
        return memory_at(start_of(memory), memory)

    cdef int prepare(self, Call* call, Step* step) except -1:
        launches = self.known.launcher.prepare(<size_t>step.plan, <size_t>&step.bindings)
        step.prepared = call.memory.hold(launches)
        return 0

    cdef int begin(self, Call* call, sycl_events, bint as_event) except -1:
        for dependency in <object>call.dependencies:
            if dependency.sycl_event is None:
                dependency.wait()
            else:
                self.events.append(dependency.sycl_event)
        self.events += sycl_events
        self.events += self.pending_work.events_on(self.queues)
        if as_event:
            self.uses = uses_of(call.arrays.items, call.arrays.size)
            self.uses.held = [<object>call.memory.held[i] for i in range(call.memory.held.size)]
            self.uses.queue = self.known
            self.launched = [] if self.known.is_profiled else None
        return 0

    cdef int upload(self, Memory to, Memory on_host) except -1:
        return self.copy(to.owner, on_host.owner, len(on_host.owner))

    cdef int download(self, Memory on_host, Memory source) except -1:
        return self.copy(on_host.owner, source.owner, len(on_host.owner))

    cdef int copy(self, to, source, nbytes) except -1:
        try:
            self.events = [self.sycl_queue.memcpy_async(to, source, nbytes, self.events or None)]
        except RuntimeError as error:
            raise DeviceError(f"the SYCL device failed: {error}") from error
        return 0

    cdef int launch(self, const Step* step) except -1:
        if self.uses is not None and not self.has_launched:
            submitting.acquire()
            self.fork_lock = submitting
        self.has_launched = True
        launches = <object>step.prepared
        self.events = [self.known.launcher.submit(launches, self.events, self.launched)]
        return 0

    cdef int synchronize(self) except -1:
        self.allow_forks()
        while self.events:
            self.known.launcher.wait(self.events.pop())
        return 0

    cdef int allow_forks(self) except -1:
        if self.fork_lock is not None:
            lock, self.fork_lock = self.fork_lock, None
            lock.release()
        return 0

    cdef finish(self, Call* call, bint as_event):
        if not as_event:
            return self.synchronize()
        try:
            return self.leave_queued()
        except BaseException:  # an interrupt, perhaps before dpnp knew of the work
            self.synchronize()
            raise
        finally:
            self.uses = None  # which holds this back end too
            self.allow_forks()

    cdef leave_queued(self):
        if len(self.events) == 1 and self.has_launched:
            event = self.events[0]
        elif not self.events:
            event = self.dpctl.SyclEvent()
        else:  # an empty call still ends after its dependencies
            with self.runtime.device_errors():
                event = self.sycl_queue.submit_barrier(self.events)
        if self.events:
            self.uses.event = event
            queued_calls[id(event)] = self.uses
            self.pending_work.add_event(self.queues, event)
        return Event(functools.partial(self.known.wait, event), event, self.launched)
