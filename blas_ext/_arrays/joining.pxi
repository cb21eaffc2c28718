# `concatenate` and `stack`. kernels/schedule/join_plan.hpp plans them.

from numpy.exceptions import AxisError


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
    add_join(call, pieces, count, whole.view, along, joining.has_new_result)
    return finish_array_call(&joining, <object>whole.source)


cdef int add_join(
    Call* call, Array** pieces, Py_ssize_t count, const View& whole, int along, bint is_new
) except -1:
    cdef JoinStep* join = <JoinStep*>call.memory.allocate(sizeof(JoinStep))
    join.nbytes = bytes_in(whole)
    if list_pieces(call, pieces, count, whole, along, is_new, &join.operands):
        join.plan = call.memory.plan_join((<Backend>call.backend).target, join.operands)
        if join.plan.is_one_launch():
            call.join = join
            return 0
        if join.plan.method == JoinMethod.staged_pieces:
            return add_through_stage(call, pieces, count, whole, along)
    return add_pieces(call, pieces, count, whole, along, is_new)


cdef bint list_pieces(
    Call* call, Array** arrays, Py_ssize_t count, const View& whole, int along, bint is_new,
    Join* join,
) except -1:
    """Returns false if there is nothing to join, or a kernel can't use an operand where it lies."""
    if (<Backend>call.backend).must_stage or not is_regular(whole):
        return False
    if not 0 < bytes_in(whole) < (1LL << kMaxProblemRank):
        return False
    cdef Piece* pieces = <Piece*>call.memory.allocate(count * sizeof(Piece))
    cdef const View* view
    cdef const i64* strides
    cdef i64 listed = 0, end = 0, length
    for index in range(count):
        view = &arrays[index].view
        length, strides = length_of(view[0], along), view.stride
        if length == 0:
            continue
        if not is_regular(view[0]) or view.is_aliased or (not is_new and may_share(view[0], whole)):
            return False
        if along == FLATTENED:
            if not is_contiguous(view[0], C_ORDER):
                return False
            strides = flat_stride(call, view[0])
        pieces[listed] = Piece(view.address, strides, end, end + length, element_in(view[0]))
        listed, end = listed + 1, end + length
    join[0] = Join(
        whole.address, whole.extent, whole.stride, whole.rank, max(along, 0), element_in(whole),
        (<DType>whole.dtype).word, pieces, listed,
    )
    return listed > 1


cdef const i64* flat_stride(Call* call, const View& view) except NULL:
    cdef i64* stride = <i64*>call.memory.allocate(sizeof(i64))
    stride[0] = size_in(view)
    return stride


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
