# `concatenate` and `stack`: a copy for each piece, or one for a whole group of pieces that are laid
# out alike.

from numpy.exceptions import AxisError

cdef enum:
    FLATTENED = -1  # in place of an axis
    LEAST_GROUP = 16  # fewer launches cost less than a table does, which a GPU must wait for
    MOST_GROUPS = 64
    MOST_PARTS = 1024


cdef struct Group:  # the pieces of one length that are like the first such
    i64 length, count
    const View* first
    Assignment* copy  # once it is known to have enough pieces


cpdef run_concatenate(arrays, axis, out, order, queue, dtype, bint dry_run):
    return join_arrays(arrays, axis, out, order, queue, dtype, False, dry_run)


cpdef run_stack(arrays, axis, out, order, queue, dtype, bint dry_run):
    axis = read_integer(axis, "axis", -INT64_MAX)
    return join_arrays(arrays, axis, out, order, queue, dtype, True, dry_run)


cdef join_arrays(arrays, axis, out, order, queue, dtype, bint stacks, bint dry_run):
    if not isinstance(arrays, (list, tuple, Iterable)):
        raise TypeError(f"arrays must be a sequence of arrays, not {type(arrays).__name__}")
    cdef list sources = list(arrays)
    cdef Py_ssize_t count = len(sources)
    if count == 0:
        raise ValueError("arrays is empty, but must hold at least one array")
    cdef i64 asked = 0 if axis is None else read_integer(axis, "axis", -INT64_MAX)
    for source in sources if "dask.array" in modules and not dry_run else ():
        if is_dask(source):
            return lazy_routines().join(sources, axis, out, order, queue, dtype, stacks)
    cdef ArrayCall joining
    cdef Call* call = &joining.call
    start_array_call(&joining, 1, dry_run, False)
    take_dtype(&joining, dtype)
    take_out(&joining, out)
    call.arrays.reserve(call.memory, count + 1)
    for index in range(count):
        take_input(&joining, sources[index], "arrays", index)
    check_operands(&joining, queue)
    cdef Array** pieces = call.arrays.items
    if stacks:
        give_each_an_axis(call, pieces, count, asked)
    cdef int along = FLATTENED if axis is None else joining_axis(pieces, count, asked)
    cdef View shape = joined_shape(call, pieces, count, along)
    cdef Array* whole = output_array(&joining, shape, read_order(order))
    if should_interleave(call, pieces, count, whole.view, along, joining.has_new_result):
        interleave_pieces(call, pieces, count, whole.view, along)
    else:
        add_pieces(call, pieces, count, whole.view, along, joining.has_new_result)
    return finish_array_call(&joining, <object>whole.source)


cdef int add_pieces(
    Call* call, Array** pieces, Py_ssize_t count, const View& whole, int along, bint is_new
) except -1:
    cdef Group groups[MOST_GROUPS]
    cdef Group** group_of = <Group**>call.memory.allocate(count * sizeof(Group*))
    cdef bint* is_within = <bint*>call.memory.allocate(count * sizeof(bint))
    cdef bint may_group = count >= LEAST_GROUP
    cdef const View* piece
    if may_group:
        memset(groups, 0, sizeof(groups))
    for index in range(count):
        piece = &pieces[index].view
        is_within[index] = not is_new and may_share(piece[0], whole)
        group_of[index] = NULL
        if may_group and not is_within[index]:
            group_of[index] = join_group(groups, piece, length_of(piece[0], along))

    cdef View place
    cdef u64 address = whole.address
    call.small.reserve(call.memory, count)
    for index in range(count):
        piece = &pieces[index].view
        place = place_in(call, whole, address, piece[0], along)
        address += length_of(piece[0], along) * whole.stride[max(along, 0)]
        if is_within[index]:
            add_assignment(call, move_within(call, place, piece[0]), True)
        elif group_of[index] != NULL and group_of[index].count >= LEAST_GROUP:
            add_to_group(call, group_of[index], whole, place, piece[0])
        else:
            add_assignment(call, copy_pieces(call, whole, place, piece[0], 1), True)
    return 0


cdef inline Assignment* copy_pieces(
    Call* call, const View& whole, const View& place, const View& piece, i64 count
) except NULL:
    """Whether to store past the cache depends on the size of the whole."""
    cdef Assignment* copy = copy_into(call, place, piece)
    copy.join_parts = min(bytes_in(whole) // max(bytes_in(place) * count, 1), MOST_PARTS)
    return copy


cdef inline Group* join_group(Group* groups, const View* piece, i64 length) noexcept:
    cdef Group* group
    for probe in range(4):
        group = &groups[(((<u64>length * 0x9E3779B97F4A7C15ULL) >> 32) + probe) % MOST_GROUPS]
        if group.count == 0:
            group.length, group.first = length, piece
        if group.length == length and are_alike(piece[0], group.first[0]):
            group.count += 1
            return group
    return NULL


cdef inline bint are_alike(const View& a, const View& b) noexcept:
    """For dtypes that one call may join."""
    is_same_element = (<DType>a.dtype).code == (<DType>b.dtype).code and a.swapped == b.swapped
    return is_same_element and have_one_layout(a, b)


cdef int add_to_group(
    Call* call, Group* group, const View& whole, const View& place, const View& piece
) except -1:
    """Its copy is added to the call with its last piece."""
    if group.copy == NULL:
        group.copy = copy_pieces(call, whole, place, piece, group.count)
        make_group(call, &group.copy.out, group.count)
        make_group(call, &group.copy.terms[0].view, group.count)
        group.copy.out.count = 0
    cdef View* out = &group.copy.out
    out.members[out.count] = Member(place.address, place.swapped)
    group.copy.terms[0].view.members[out.count] = Member(piece.address, piece.swapped)
    group.copy.terms[0].view.is_aliased |= piece.is_aliased
    out.count += 1
    return add_assignment(call, group.copy) if out.count == group.count else 0


cdef Assignment* move_within(Call* call, const View& place, const View& piece) except NULL:
    """A piece of the output itself is copied aside first, unless it is in its place already."""
    cdef Assignment* assignment = copy_into(call, place, piece)
    assignment.terms[0].known_disjoint = False
    is_in_place = piece.address == place.address and are_alike(piece, place)
    assignment.terms[0].meets_other_outputs = not is_in_place
    return assignment


cdef int give_each_an_axis(Call* call, Array** pieces, Py_ssize_t count, i64 asked) except -1:
    cdef View first = pieces[0].view
    if not -first.rank - 1 <= asked <= first.rank:
        raise AxisError(asked, first.rank + 1)
    for index in range(count):
        if not have_one_shape(pieces[index].view, first):
            raise ValueError(
                f"{name_of(pieces[index])} has shape {shape_of(pieces[index].view)} and arrays[0]"
                f" has {shape_of(first)}, but they must match"
            )
        insert_axis(call, &pieces[index].view, asked % (first.rank + 1))
    return 0


cdef int joining_axis(Array** pieces, Py_ssize_t count, i64 asked) except -1:
    cdef const View* first = &pieces[0].view
    cdef const View* piece
    if not -first.rank <= asked < first.rank:
        raise AxisError(asked, first.rank)
    cdef int axis = asked % first.rank
    for index in range(count):
        piece = &pieces[index].view
        fits = piece.rank == first.rank
        for i in range(first.rank if fits else 0):
            fits &= i == axis or piece.extent[i] == first.extent[i]
        if not fits:
            raise ValueError(
                f"{name_of(pieces[index])} has shape {shape_of(piece[0])} and arrays[0] has"
                f" {shape_of(first[0])}, but they may differ only along axis {asked}"
            )
    return axis


cdef inline i64 length_of(const View& piece, int along) noexcept:
    return elements_in(piece) if along == FLATTENED else piece.extent[along]


cdef View joined_shape(Call* call, Array** pieces, Py_ssize_t count, int along) except *:
    cdef View shape = pieces[0].view
    cdef i128 total = 0
    if along == FLATTENED:
        make_room(call, &shape, 1)
    else:
        own_axes(call, &shape)
    for index in range(count):
        total += length_of(pieces[index].view, along)
    if total > INT64_MAX:
        raise ValueError(f"arrays have a joined length of {<object>total}, which exceeds 64 bits")
    shape.extent[max(along, 0)] = total
    return shape


cdef inline View place_in(
    Call* call, View whole, u64 address, const View& piece, int along
) except *:
    """Where a piece goes. A flattened one takes its elements in C order."""
    cdef i64 stride = whole.stride[0]
    whole.address, whole.rank, whole.extent = address, piece.rank, piece.extent
    if along == FLATTENED:
        whole.stride = <i64*>call.memory.allocate(piece.rank * sizeof(i64))
        for i in reversed(range(piece.rank)):
            whole.stride[i] = stride
            stride = bounded_product(stride, piece.extent[i])
    return whole
