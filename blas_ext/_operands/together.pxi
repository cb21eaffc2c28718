# The rules that the operands of any call obey together, at both levels. A routine fills in the
# call's arrays, has the back end chosen, adds its assignments, and finishes.


cdef inline int check_dtype(Call* call, const Array* array) except -1:
    cdef const Array* first = call.arrays[0]
    if not are_equal(<DType>array.view.dtype, <DType>first.view.dtype):
        hint = "; to convert, pass dtype=" if call.takes_dtype else ""
        if isinstance(<object>array.source, NumpyScalar):
            hint += f", or make {name_of(array)} a Python number with .item()"
        raise TypeError(
            f"{name_of(array)} has dtype {dtype_in(array.view).name} and {name_of(first)} has"
            f" {dtype_in(first.view).name}, but operands must share one dtype{hint}"
        )
    call.dtype = first.view.dtype
    return 0


cdef int choose_backend(Call* call, queue) except -1:
    """Once all operands are known. The call's arrays then have the scalars on a device too."""
    for i in range(call.scalar_arrays.size):
        if call.scalar_arrays[i].space != Space.host:
            call.arrays.push(call.memory, call.scalar_arrays[i])
    cdef const Array* first = call.arrays[0] if call.arrays.size else NULL
    cdef Space space = Space.host if first == NULL else first.space
    for i in range(call.arrays.size):
        if call.arrays[i].space != space:
            raise in_two_places(call.arrays[i], first)
    find_aliases(call)

    cdef bint names_host = queue is not None and isinstance(queue, str) and queue == "host"
    if space == Space.host and (queue is None or names_host):
        call.backend = call.memory.hold(host_backend)
    elif space == Space.cuda:
        if queue is not None:
            raise ValueError(f"queue={queue!r} must be None: CUDA arrays run on their own stream")
        call.backend = call.memory.hold(CudaBackend.__new__(CudaBackend))
        (<CudaBackend>call.backend).open(call)
    elif names_host:
        raise ValueError(
            f"queue='host' can't reach {name_of(first)}, which is in {memory_of(first)}"
        )
    else:
        call.backend = call.memory.hold(SyclBackend.__new__(SyclBackend))
        (<SyclBackend>call.backend).open(call, queue, space == Space.usm)
    return 0


cdef in_two_places(const Array* a, const Array* b):
    if a.is_output:  # a copy of which would take the result
        a, b = b, a
    advice = "" if a.is_output else f": copy {name_of(a)} to {memory_of(b)}"
    return TypeError(
        f"{name_of(a)} is in {memory_of(a)} and {name_of(b)} is in {memory_of(b)}, but operands"
        f" must be in one place{advice}"
    )


cdef inline finish_call(Call* call, bint as_event):
    if call.has_tensors and not call.dry_run:
        note_writes_to_tensors(call)
    return execute_call(call, as_event)
