# Copies that the host runs a chunk at a time, so that what one leaves is in the cache for the next.

cdef i64 CHUNK_BYTES = 128 * 1024  # of the output: it and its inputs share a second-level cache
cdef i64 LEAST_COPY_BYTES = 16384  # in a chunk, to repay planning


cdef Chunks* cut_into_chunks(Call* call, const View& out, int whole_axis, i64 copies) except NULL:
    """Along the output's slowest axes. Only the host has more than one."""
    cdef Chunks* chunks = <Chunks*>call.memory.allocate(sizeof(Chunks))
    chunks.shape = chunks.chunk = out
    chunks.count, chunks.buffer, chunks.buffer_bytes = 1, 0, 0
    own_axes(call, &chunks.chunk)
    cdef i64 room = max(CHUNK_BYTES, copies * LEAST_COPY_BYTES) // size_in(out)
    cdef bint is_on_host = call.backend == <PyObject*>host_backend
    room = max(room // out.extent[whole_axis], 1) if is_on_host else INT64_MAX
    for _, axis in sorted([(llabs(out.stride[i]), i) for i in range(out.rank) if i != whole_axis]):
        # Whole lines of single bytes, so that no two threads write to one.
        side = out.extent[axis] if out.extent[axis] <= room else room & -64 or room
        chunks.chunk.extent[axis], room = side, max(room // side, 1)
        chunks.count *= (out.extent[axis] - 1) // side + 1
    chunks.buffers = chunks.count
    return chunks


cdef void describe_chunk(
    const void* context, i64 round, i64 index, int task, Problem& problem, Bindings& bindings
) noexcept nogil:
    cdef const Call* call = <const Call*>context
    cdef const Chunks* chunks = call.chunks
    cdef const Assignment* whole = call.small.items[index]
    cdef Assignment part = whole[0]
    cdef i64 extents[MOST_AXES]
    part.out.extent = part.terms[0].view.extent = extents
    cdef View* out = &part.out
    cdef View* source = &part.terms[0].view
    cdef bint writes_buffer = out.address - chunks.buffer < <u64>chunks.buffer_bytes
    cdef bint reads_buffer = source.address - chunks.buffer < <u64>chunks.buffer_bytes
    out.address += writes_buffer * task * chunks.buffer_bytes
    source.address += reads_buffer * task * chunks.buffer_bytes
    cdef i64 length, side, sides, first
    for axis in reversed(range(out.rank)):
        extents[axis] = whole.out.extent[axis]
        length, side = chunks.shape.extent[axis], chunks.chunk.extent[axis]
        if side == length:
            continue
        with cython.cdivision(True):
            sides = (length - 1) // side + 1
            first, round = round % sides * side, round // sides
        extents[axis] = min(side, length - first)
        out.address += 0 if writes_buffer else first * out.stride[axis]
        source.address += 0 if reads_buffer else first * source.stride[axis]
    describe_problem(&part, problem, bindings)
