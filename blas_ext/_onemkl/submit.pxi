# The oneMKL-level routines as assignments. Each is an output and one or two inputs in flat buffers.

from blas_ext._engine.events import read_dependencies


cdef struct Input:  # but for its buffers
    Operation operation
    Scalar* scalar
    Storage storage
    Py_ssize_t missing  # the first member that is None, or ABSENT


cdef struct Reader:  # a term, and where its buffers start among the call's arrays
    Term* term
    Py_ssize_t first


def submit_onemkl_call(
    Signature signature not None, bint column_major, tuple values, bint dry_run=False
):
    """Runs a call, given all its arguments. A dry run returns what `explain` shows."""
    cdef Arguments arguments = Arguments(
        <PyObject*>signature, <PyObject*>values, column_major, NO_INDEX, 0, 1
    )
    cdef Call call
    begin_call(&call, dry_run)
    cdef bint has_groups = signature.group_size != ABSENT
    cdef list sizes = read_group_sizes(signature, values) if has_groups else None
    if values[-1] is not NO_EVENTS:
        call.dependencies = call.memory.hold(read_dependencies(values[-1]))
    if signature.packed != ABSENT:
        return submit_triangle(&call, arguments)
    cdef List[AssignmentPointer] assignments
    cdef List[Reader] readers
    if sizes is None:
        read_group(&call, arguments, assignments, readers)
    else:
        call.has_run_user_code = True  # a group's integers are read after earlier groups' buffers
        for arguments.group, arguments.count in enumerate(sizes):
            read_group(&call, arguments, assignments, readers)
            arguments.first += arguments.count
    choose_backend(&call, values[0])
    for i in range(readers.size):  # which buffers are aliased is known only now
        for index in range(readers[i].first, readers[i].first + readers[i].term.view.count):
            readers[i].term.view.is_aliased |= call.arrays[index].view.is_aliased
    if sizes is not None:
        judge_overlap(&call, assignments, name_at(arguments, signature.out.buffer))
    for i in range(assignments.size):
        add_assignment(&call, assignments[i], assignments.size > 1)
    return finish_call(&call, True)


cdef submit_triangle(Call* call, const Arguments& arguments):
    """`trttp` or `tpttr`, whose output is whichever of `a` and `ap` comes later."""
    cdef Signature signature = <Signature>arguments.signature
    cdef const Positions* full = &signature.inputs[0]
    by = "columns" if arguments.column_major else "rows"
    cdef TriangleMove move = read_triangle(value_at(arguments, signature.uplo), by, True)
    move.packs = full.buffer < signature.packed
    move.unpacks = not move.packs
    cdef i64 n = integer_at(arguments, signature.n, 0)
    cdef Storage storage = read_storage(arguments, full, n, n, True)
    take_buffers(call, arguments, full.buffer, move.unpacks)
    take_buffers(call, arguments, signature.packed, move.packs)
    choose_backend(call, value_at(arguments, 0))
    cdef View square = view_of(call, arguments, storage, 0), vector = call.arrays[1].view
    length = packed_shape((n, n), True)
    if elements_in(vector) < length[0]:
        raise ValueError(
            f"ap has {elements_in(vector)} elements, but needs {length[0]} for a triangle with"
            f" n={n}"
        )
    set_axes(call, &vector, length, None, 1)
    move.source = square if move.packs else vector
    move.target = vector if move.packs else square
    add_triangle(call, move, Number(0, 0))
    return finish_call(call, True)


cdef int read_group(
    Call* call,
    const Arguments& arguments,
    List[AssignmentPointer]& assignments,
    List[Reader]& readers,
) except -1:
    """A call that is not a group form is one group of one matrix."""
    cdef Signature signature = <Signature>arguments.signature
    cdef Input inputs[2]
    cdef const Positions* positions
    for i in range(signature.terms):
        position = signature.inputs[i].trans
        value, name = value_at(arguments, position), name_at(arguments, position)
        inputs[i].operation = read_trans(value, name, arguments.group)
    cdef i64 rows = integer_at(arguments, signature.m, 0)
    cdef i64 cols = integer_at(arguments, signature.n, 0)
    if signature.terms == 1 and inputs[0].operation.transposes:
        rows, cols = cols, rows  # m and n describe the input of a copy, but a sum's output
    for i in range(signature.terms):
        read_input(call, arguments, &signature.inputs[i], rows, cols, &inputs[i])
    cdef Storage storage = read_storage(arguments, &signature.out, rows, cols, True)
    if arguments.count == 0:
        return 0

    cdef Py_ssize_t outputs = take_buffers(call, arguments, signature.out.buffer, True)
    cdef Py_ssize_t[2] firsts = [outputs, outputs]
    for i in range(signature.terms):
        if inputs[i].missing == ABSENT and signature.inputs[i].buffer != signature.out.buffer:
            firsts[i] = take_buffers(call, arguments, signature.inputs[i].buffer, False)
    cdef Scalar* beta = inputs[1].scalar if signature.terms == 2 else NULL
    settle_scalars(inputs[0].scalar, beta, <DType>call.dtype)

    cdef Assignment* assignment = <Assignment*>call.memory.allocate(sizeof(Assignment))
    cdef View view
    start_assignment(assignment, call.arrays[outputs].view, call.dtype)
    for i in range(signature.terms):
        if inputs[i].missing != ABSENT:
            allow_absence(arguments, &signature.inputs[i], inputs[i])
            continue
        view = view_of(call, arguments, inputs[i].storage, firsts[i])
        if inputs[i].operation.transposes:
            exchange_last_axes(call, &view)
        if inputs[i].operation.conjugates:
            check_conjugation(dtype_in(view))
        add_term(assignment, view, inputs[i].scalar, inputs[i].operation.conjugates)
        if not inputs[i].scalar.is_zero:
            readers.push(call.memory, Reader(&assignment.terms[assignment.count - 1], firsts[i]))
    assignment.out = view_of(call, arguments, storage, outputs)
    if signature.out.stride != ABSENT and overlaps_itself(call, assignment.out):
        raise ValueError(
            f"{name_in_group(arguments, signature.out.stride)}={storage.batch_stride} makes the"
            f" outputs overlap, for {describe_storage(arguments, storage)}"
        )
    if elements_in(assignment.out) > 0:
        assignments.push(call.memory, assignment)
    return 0


cdef int read_input(
    Call* call, const Arguments& arguments, const Positions* at, i64 rows, i64 cols, Input* term
) except -1:
    value, name = value_at(arguments, at.scalar), name_at(arguments, at.scalar)
    term.scalar, term.missing = read_scalar(call, value, name, arguments.group), ABSENT
    for member in range(arguments.count):
        source = buffer_at(arguments, at.buffer, member)
        if source is None:
            term.missing = member
        if source is None or isinstance(source, int):  # no array, and perhaps from an endless range
            break
    if term.operation.transposes:
        rows, cols = cols, rows
    term.storage = read_storage(arguments, at, rows, cols, term.missing == ABSENT)
    return 0


cdef Py_ssize_t take_buffers(
    Call* call, const Arguments& arguments, int position, bint writes
) except -1:
    """Returns where they start among the call's arrays."""
    cdef Py_ssize_t first = call.arrays.size
    name = name_at(arguments, position)
    for member in range(arguments.count):
        source = buffer_at(arguments, position, member)
        array = take_buffer(call, source, name, index_of(arguments, member), writes)
        call.arrays.push(call.memory, array)
        check_dtype(call, array)
    return first


cdef int allow_absence(
    const Arguments& arguments, const Positions* at, const Input& term
) except -1:
    if not term.scalar.is_zero:
        has_entries = (<tuple>arguments.values)[at.buffer] is not None
        index = index_of(arguments, term.missing) if has_entries else NO_INDEX
        raise ValueError(
            f"{indexed_name(name_at(arguments, at.buffer), index)} is None, which needs"
            f" {name_in_group(arguments, at.scalar)} to be zero and in host memory"
        )
    return 0


cdef int judge_overlap(Call* call, const List[AssignmentPointer]& assignments, str name) except -1:
    """Between the matrices of all groups, which the planner sees only one group at a time."""
    cdef Footprint footprint = Footprint.__new__(Footprint)
    cdef Assignment* assignment
    footprint.cover(assignments)
    if footprint.overlaps_itself:
        raise ValueError(f"the matrices in {name} overlap each other, but outputs must be distinct")
    for index in range(assignments.size):
        assignment = assignments.items[index]
        for i in range(assignment.count):
            judge_term(call, &assignment.terms[i], assignment.out, footprint)
    return 0


cdef int judge_term(Call* call, Term* term, const View& out, Footprint footprint) except -1:
    for member in range(out.count):
        if address_of(term.view, member) != address_of(out, member):
            term.known_disjoint, term.meets_other_outputs = True, footprint.most_met(term.view) > 0
            return 0
    # Each input starts where its own output does, and the planner can judge that pair.
    term.meets_other_outputs = footprint.meets_others(call, term.view, out)
    return 0
