# Matrices that a flat buffer and a leading dimension describe, and the bounds that they obey.


# Where the elements of a matrix, or of a strided batch, lie in a buffer.
cdef struct Storage:
    const Positions* positions
    i64 rows, cols, batch_size
    i64 gap, pitch, batch_stride  # in elements


cdef Array* take_buffer(Call* call, source, str name, Py_ssize_t index, bint writes) except NULL:
    cdef Array* array = take_array(call, source, name, index, writes)
    if not (is_contiguous(array.view, C_ORDER) or is_contiguous(array.view, F_ORDER)):
        raise ValueError(
            f"{name_of(array)} has shape {shape_of(array.view)} and byte strides"
            f" {strides_of(array.view)}, but must be contiguous"
        )
    return array


cdef Storage read_storage(
    const Arguments& arguments, const Positions* positions, i64 rows, i64 cols, bint is_given
) except *:
    """A buffer that is None has no bounds to keep."""
    cdef Storage storage = Storage(positions, rows, cols, 1, 1, 0, 0)
    if positions.stride != ABSENT:
        storage.batch_size = integer_at(arguments, (<Signature>arguments.signature).batch_size, 0)
    if positions.step != ABSENT:
        storage.gap = integer_at(arguments, positions.step, is_given)
    storage.pitch = integer_at(arguments, positions.ld, -INT64_MAX if is_given else 0)
    cdef i128 steps = max((rows if arguments.column_major else cols) - 1, 0)
    if is_given and storage.pitch < storage.gap * steps + 1:
        line = f"{rows} rows" if arguments.column_major else f"{cols} columns"
        step = ""
        if storage.gap > 1:
            step = f" with {name_in_group(arguments, positions.step)}={storage.gap}"
        raise ValueError(
            f"{name_in_group(arguments, positions.ld)}={storage.pitch} must be at least"
            f" {<object>(storage.gap * steps + 1)}, for a stored matrix of {line}{step}"
        )
    if positions.stride != ABSENT:
        storage.batch_stride = integer_at(arguments, positions.stride, 0)
    return storage


cdef str describe_storage(const Arguments& arguments, const Storage& storage):
    ld = name_in_group(arguments, storage.positions.ld)
    matrix = f"a {storage.rows} x {storage.cols} matrix with {ld}={storage.pitch}"
    if storage.positions.stride == ABSENT:
        return matrix
    stride = name_in_group(arguments, storage.positions.stride)
    return f"{matrix}, {storage.batch_size} times with {stride}={storage.batch_stride}"


cdef View view_of(
    Call* call, const Arguments& arguments, const Storage& storage, Py_ssize_t first_buffer
) except *:
    """In the group's buffers, which are the call's arrays from `first_buffer` on."""
    cdef Array** buffers = call.arrays.items + first_buffer
    cdef View view = buffers[0].view
    make_room(call, &view, 2 if storage.positions.stride == ABSENT else 3)
    cdef int rows = view.rank - 2, cols = view.rank - 1
    view.extent[0], view.stride[0] = storage.batch_size, storage.batch_stride
    view.extent[rows], view.extent[cols] = storage.rows, storage.cols
    view.stride[rows] = storage.gap if arguments.column_major else storage.pitch
    view.stride[cols] = storage.pitch if arguments.column_major else storage.gap

    cdef bint is_empty = elements_in(view) == 0
    cdef u128 needed = 0 if is_empty else 1
    for i in range(0 if is_empty else view.rank):
        needed += <u128>(view.extent[i] - 1) * view.stride[i]
    for member in range(arguments.count):
        if <u128>elements_in(buffers[member].view) < needed:
            raise ValueError(
                f"{name_of(buffers[member])} has {elements_in(buffers[member].view)} elements, but"
                f" needs {<object>needed} for {describe_storage(arguments, storage)}"
            )
    # A step that is never taken may be too large to count in bytes.
    for i in range(view.rank):
        view.stride[i] *= size_in(view) if view.extent[i] > 1 and not is_empty else 0
    if arguments.count > 1:
        make_group(call, &view, arguments.count)
        for member in range(arguments.count):
            view.members[member].address = buffers[member].view.address
            view.members[member].swapped = buffers[member].view.swapped
            if (<DType>buffers[member].view.dtype).has_foreign_gaps:
                view.dtype = buffers[member].view.dtype
    return view
