# The back end for CUDA arrays.


cdef list list_variants():
    return [
        (
            body_name(kVariants[i].body).decode(),
            kTypeRows[<int>kVariants[i].type].id.decode(),
            kVariants[i].size,
        )
        for i in range(kVariantCount)
    ]


GPU_VARIANTS = list_variants()
GPU_PARAMS_BYTES = sizeof(Params)
GPU_TUNING = kTuning.group_size, kTuning.block_bytes, kTuning.groups_per_unit


class StreamEvent(Event):
    __slots__ = ("device", "is_captured", "marker")

    def __init__(self, device, marker, is_captured):
        self._sycl_event = self._launches = None
        self.device, self.marker, self.is_captured = device, marker, is_captured

    def wait(self):
        if self.is_captured:
            raise DeviceError("this call was captured in a CUDA graph, so it can't be waited for")
        self.device.wait(self.marker)


cdef tuple home_of(const Array* array, driver):
    """Its device, unless it is empty and has no address to tell by, and its library's stream."""
    if array.is_cupy:
        ordinal = (<object>array.source).device.id
        stream = modules["cupy"].cuda.get_current_stream(ordinal).ptr
    elif array.is_tensor:
        device = (<object>array.source).device
        ordinal, stream = device.index, modules["torch"].cuda.current_stream(device).cuda_stream
    else:
        ordinal = driver.device_of(array.view.address) if elements_in(array.view) else None
        stream = <object>array.place
    return ordinal, stream or driver.DEFAULT_STREAM


@cython.final
cdef class CudaBackend(Backend):
    """Works on the first operand's stream, and joins any others to it before and after.

    So everything is in stream order for each operand's library, whose pool can't hand out a dropped
    operand's memory too early. Nothing needs keeping alive, then, but for what no such pool guards:
    a table on its way from the host, or an unknown library's array. Those calls wait.

    A stream that is being captured in a graph allows neither a wait nor a join, and trying would
    spoil the capture. So it takes no tables, and the rest is refused before the first launch.
    """

    cdef const Array* first
    cdef object driver, geometry, device, stream
    cdef list other_streams
    cdef bint must_wait

    cdef int open(self, Call* call) except -1:
        cdef const Array* array
        cdef const Array* placed = NULL
        cdef const Array* foreign = NULL
        self.driver = imported("blas_ext._cuda.driver")
        self.geometry = imported("blas_ext._cuda.geometry")
        self.driver.device_count()  # says what is missing, before a library can fail in its own way
        self.first, self.other_streams, ordinal = call.arrays[0], [], 0
        for i in range(call.arrays.size):
            array = call.arrays[i]
            device, stream = home_of(array, self.driver)
            if self.stream is None:
                self.stream = stream
            elif stream != self.stream and stream not in self.other_streams:
                self.other_streams.append(stream)
            if not (array.is_cupy or array.is_tensor):
                foreign = array
            if device is not None and placed == NULL:
                placed, ordinal = array, device
            elif device is not None and device != ordinal:
                raise ValueError(
                    f"{name_of(array)} is on CUDA device {device} and {name_of(placed)} is on"
                    f" device {ordinal}, but operands must be on one device"
                )
        self.device = self.driver.device(ordinal)
        self.name, self.must_wait = self.device.name, foreign != NULL
        self.target = target_for(Family.gpu, current_settings)
        units, group_size, local_bytes = self.device.limits
        self.target.limits = Limits(units, group_size, local_bytes, current_settings.max_groups)
        group_size, block_bytes, groups_per_unit = self.geometry.tuning
        self.target.tuning = Tuning(group_size, block_bytes, groups_per_unit)
        if foreign != NULL:
            self.refuse_capture(f"it must wait for {name_of(foreign)}, of an unknown library")
        if self.other_streams:
            self.refuse_capture("its operands' libraries have different current streams")
        return 0

    cdef bint takes_tables(self) except -1:
        return not self.device.is_capturing(self.stream)

    cdef list kernels_of(self, const DevicePlan* plan):
        variants = []
        for i in range(plan.launches):
            variant = self.geometry.VARIANTS[variant_index(plan.gpu.launches[i].variant)]
            choices = plan.gpu.launches[i].choices
            variants.append(variant._replace(choices=choices) if choices else variant)
        return variants

    cdef Memory allocate(self, i64 nbytes):
        """From the library's pool, which reuses memory only in the order of its stream."""
        like = <object>self.first.source
        if self.first.is_cupy:
            self.refuse_capture("it needs scratch, which CuPy's pool would not keep for the graph")
            with like.device:
                pointer = modules["cupy"].cuda.alloc(nbytes)  # its error is a MemoryError
            return memory_at(pointer.ptr, pointer)
        if self.first.is_tensor:
            torch = modules["torch"]
            try:
                tensor = torch.empty(nbytes, dtype=torch.uint8, device=like.device)
            except torch.cuda.OutOfMemoryError as error:
                raise imported("blas_ext._torch_errors").out_of_memory(error) from error
            return memory_at(tensor.data_ptr(), tensor)
        buffer = self.driver.Buffer(self.device, nbytes)
        return memory_at(buffer.address, buffer)

    cdef int prepare(self, Call* call, Step* step) except -1:
        cdef KernelArgs args = bind(step.plan.plan, step.bindings)
        cdef const Launch* launch
        cdef Params params
        cdef int i
        launches = []
        for i, variant in enumerate(self.kernels_of(step.plan)):
            launch = &step.plan.gpu.launches[i]
            params = bound_params(step.plan.gpu, i, args, step.bindings.workspace)
            self.device.load(variant)
            packed = (<const char*>&params)[:sizeof(Params)]
            launches.append(
                self.geometry.Launch(
                    variant, launch.groups, launch.group_size, launch.local_bytes, packed
                )
            )
        step.prepared = call.memory.hold(launches)
        return 0

    cdef int begin(self, Call* call, sycl_events, bint as_event) except -1:
        for event in <object>call.dependencies:
            if not isinstance(event, StreamEvent):
                event.wait()
            elif event.is_captured == self.device.is_capturing(self.stream):
                self.device.hold(self.stream, event.marker)
            else:
                raise DeviceError(
                    "a call and its dependencies must be captured in a CUDA graph together, or not"
                    " at all"
                )
        for event in sycl_events:
            event.wait()
        for stream in self.other_streams:
            self.device.hold(self.stream, self.device.mark(stream))
        return 0

    cdef int upload(self, Memory to, Memory on_host) except -1:
        self.must_wait = True
        self.device.upload(to.address, on_host.address, len(on_host.owner), self.stream)
        return 0

    cdef int launch(self, const Step* step) except -1:
        if step.plan.gpu.cleared_bytes:
            self.device.clear(step.bindings.workspace, step.plan.gpu.cleared_bytes, self.stream)
        for launch in <list>step.prepared:
            self.device.launch(launch, self.stream)
        return 0

    cdef finish(self, Call* call, bint as_event):
        if not (as_event or self.must_wait or self.other_streams):
            return None
        done = self.device.mark(self.stream)
        for stream in self.other_streams:
            self.device.hold(stream, done)
        if self.must_wait:
            self.device.wait(done)
        if as_event:
            return StreamEvent(self.device, done, self.device.is_capturing(self.stream))

    cdef int refuse_capture(self, str reason) except -1:
        if any(map(self.device.is_capturing, [self.stream] + self.other_streams)):
            raise DeviceError(f"this call can't be captured in a CUDA graph: {reason}")
        return 0
