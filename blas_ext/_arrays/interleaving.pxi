# Joins along a short axis, as of planes into pixels, where several pieces share each line of the
# output. The host goes a chunk at a time. Pieces too thin to move as they lie are first laid side
# by side in a buffer, which one transpose then turns into the output:
#
#     r r r r -->  r r r r
#     g g g g -->  g g g g  -->  r g b r g b r g b r g b
#     b b b b -->  b b b b

cdef enum:
    LINE_BYTES = 64
    THIN_BYTES = 8
    SHARED_RUN_BYTES = 2048  # longer rows meet too seldom for that to matter
    LEAST_PIECE_BYTES = 512  # smaller ones take longer to plan than to move


cdef bint should_interleave(
    Call* call, Array** pieces, Py_ssize_t count, const View& whole, int along, bint is_new
) except -1:
    if along < 0 or count < 2 or bytes_in(whole) < count * <i64>LEAST_PIECE_BYTES:
        return False
    cdef i64 run = whole.extent[along] * llabs(whole.stride[along])
    if run >= count * short_run_bytes(whole, count) or whole.extent[along] < 2:
        return False
    if call.backend != <PyObject*>host_backend and not are_thin(whole, along, count):
        return False
    for index in range(count):
        if not is_regular(pieces[index].view) or pieces[index].view.is_aliased:
            return False
        if not is_new and spans_meet(span_of(pieces[index].view), span_of(whole)):
            return False
    return is_regular(whole) and not (<Backend>call.backend).must_stage


cdef inline i64 short_run_bytes(const View& whole, i64 count) noexcept:
    """Threads that took a small piece or two each would fight over the lines where pieces meet."""
    cdef i64 nbytes = bytes_in(whole)
    cdef int threads = threads_for(nbytes, host_backend.target.thread_bytes)
    if threads > 1 and count <= 2 * threads and nbytes <= count * host_backend.small_bytes:
        return SHARED_RUN_BYTES
    return LINE_BYTES


cdef inline bint are_thin(const View& whole, int along, i64 count) noexcept:
    cdef i64 length = whole.extent[along]
    return length <= count or length * llabs(whole.stride[along]) < count * <i64>THIN_BYTES


cdef int interleave_pieces(
    Call* call, Array** pieces, Py_ssize_t count, const View& whole, int along
) except -1:
    if count <= kMostPlanes and add_planes(call, pieces, count, whole, along):
        return 0
    cdef Chunks* chunks = cut_into_chunks(call, whole, along, count)
    cdef View joined = whole, place
    if are_thin(whole, along, count):
        joined = side_by_side(call, chunks, along)
    cdef u64 address = joined.address
    for index in range(count):
        place = place_in(call, joined, address, pieces[index].view, along)
        address += place.extent[along] * joined.stride[along]
        add_in_chunks(call, chunks, copy_into(call, place, pieces[index].view))
    if chunks.buffer_bytes:
        add_in_chunks(call, chunks, copy_into(call, whole, joined))
    return 0


cdef bint add_planes(
    Call* call, Array** pieces, Py_ssize_t count, const View& whole, int along
) except -1:
    """A few dense planes need no buffer, if the back end has the kernel for them."""
    cdef const View* first = &pieces[0].view
    cdef Assignment* copy = copy_into(
        call, place_in(call, whole, whole.address, first[0], along), first[0]
    )
    make_group(call, &copy.out, count)
    make_group(call, &copy.terms[0].view, count)
    for index in range(count):
        if not are_alike(pieces[index].view, first[0]):
            return False
        address = whole.address + index * first.extent[along] * whole.stride[along]
        copy.out.members[index] = Member(address, whole.swapped)
        copy.terms[0].view.members[index] = Member(pieces[index].view.address, first.swapped)
    cdef Step step
    plan_step(call, copy, &step)
    return step.plan.plan.kernel == Kernel.planes and add_step(call, copy, &step, False) == 0


cdef View side_by_side(Call* call, Chunks* chunks, int along) except *:
    """A buffer for each task, with the output's extents and a chunk's strides."""
    cdef View planes = chunks.chunk
    own_axes(call, &planes)
    planes.stride[along] = INT64_MAX  # the slowest
    planes = packed_at(call, planes, 0)
    # A gap keeps planes from sharing cache sets.
    planes.stride[along] = (planes.stride[along] + LINE_BYTES - 1) & -LINE_BYTES | LINE_BYTES
    chunks.buffer_bytes = planes.stride[along] * planes.extent[along]
    chunks.buffers = min(chunks.count, native_get_num_threads())
    chunks.buffer = allocate_scratch(call, chunks.buffers * chunks.buffer_bytes).address
    planes.address, planes.extent = chunks.buffer, chunks.shape.extent
    return planes


cdef int add_in_chunks(Call* call, Chunks* chunks, Assignment* copy) except -1:
    if elements_in(copy.out) == 0:
        return 0
    if chunks.count > 1 and not call.dry_run:
        call.chunks = chunks
        call.small.push(call.memory, copy)
        return 0
    own_axes(call, &copy.out)
    for axis in range(copy.out.rank):  # a dry run shows the first chunk
        copy.out.extent[axis] = min(copy.out.extent[axis], chunks.chunk.extent[axis])
    return add_placed(call, copy)
