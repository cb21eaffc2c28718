# A join that is not one launch: a copy for each piece, or one for a whole group of pieces that are
# laid out alike.

cdef enum:
    FLATTENED = -1  # in place of an axis
    LEAST_GROUP = 16  # fewer launches cost less than a table does, which a GPU must wait for
    MOST_GROUPS = 64
    MOST_PARTS = 1024


cdef struct Group:  # the pieces of one length that are like the first such
    i64 length, count
    const View* first
    Assignment* copy  # once it is known to have enough pieces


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


cdef int add_through_stage(
    Call* call, Array** pieces, Py_ssize_t count, const View& whole, int along
) except -1:
    cdef View stage = whole
    own_axes(call, &stage)
    stage.stride[along] = INT64_MAX  # the slowest
    stage = packed_at(call, stage, allocate_scratch(call, bytes_in(whole)).address)
    add_pieces(call, pieces, count, stage, along, True)
    return add_assignment(call, copy_into(call, whole, stage))


cdef inline i64 length_of(const View& piece, int along) noexcept:
    return elements_in(piece) if along == FLATTENED else piece.extent[along]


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
