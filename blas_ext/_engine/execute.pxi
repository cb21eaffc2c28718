# From assignments to the launches that carry them out on the call's back end. They act as if all
# inputs were read before any output is written.
#
# All planning, compiling and allocation happen before the first write, so an error or an interrupt
# leaves the data intact. Then come three phases: copy aside the inputs that kernels can't read
# where they lie, run the kernels, and copy back the outputs that kernels could not write where they
# lie.


cdef int add_assignment(Call* call, Assignment* assignment, bint is_one_of_many=False) except -1:
    """Plans it, allocates its scratch, and points its views there."""
    cdef View out = assignment.out
    cdef bint reduces = assignment.reduction != Reduction.none
    if size_in(out) == 0:
        return 0
    for axis in range(out.rank):
        if out.extent[axis] == 0:
            if not reduces or axis < out.rank - 2:
                return 0
            assignment.count = 0  # the norm of an empty matrix is still written
    place_views(call, assignment)
    cdef bint is_small = is_one_of_many and out.members == NULL and not call.dry_run
    for i in range(assignment.count):
        is_small &= assignment.terms[i].known_disjoint
    if is_small and bytes_in(out) < (<Backend>call.backend).small_bytes:
        call.small.push(call.memory, assignment)
        return 0
    return add_placed(call, assignment)


cdef inline int place_views(Call* call, Assignment* assignment) except -1:
    """Points its views at memory that kernels can use."""
    cdef u64 address = assignment.out.address
    cdef Member* members = assignment.out.members
    cdef bint is_raw = assignment.reduction != Reduction.none
    is_raw |= assignment.scaling != Scaling.multiplies
    assignment.out = writable_view(call, assignment.out, is_raw)
    cdef bint out_moved = assignment.out.address != address or assignment.out.members != members
    cdef Term* term
    for i in range(assignment.count):
        term = &assignment.terms[i]
        if term.scalar.array != NULL:
            place_scalar(call, term.scalar, <DType>assignment.dtype, assignment.out)
        make_readable(call, term, out_moved, is_raw)
    return 0


cdef inline bint must_pass_through_twin(Call* call, const View& view, bint is_raw) noexcept:
    """With `is_raw`, the kernel looks at the bits, which must be in the native order."""
    return (<Backend>call.backend).must_stage or (view.swapped and is_raw) or not is_regular(view)


cdef inline View writable_view(Call* call, const View& view, bint is_raw) except *:
    if must_pass_through_twin(call, view, is_raw):
        return staging_of(call).twin(call, view, False, True)
    return view


cdef int add_placed(Call* call, Assignment* assignment) except -1:
    """Returns false, having added nothing, if no kernel can hold what shares a derived scale."""
    cdef Step step
    plan_step(call, assignment, &step)
    if step.plan.plan.must_copy[0] or step.plan.plan.must_copy[1]:
        if not add_exchanges(call, assignment):
            for i in range(assignment.count):
                if step.plan.plan.must_copy[i]:
                    keep_apart(call, &assignment.terms[i], assignment.out)
        plan_step(call, assignment, &step)
    if step.plan.splits_scale_blocks:
        return False
    add_step(call, assignment, &step, False)
    return True


cdef bint add_exchanges(Call* call, Assignment* assignment) except -1:
    """On the host, permutes a large, dense term in place until it has the output's layout."""
    cdef View* x = &assignment.terms[0].view
    cdef View out = assignment.out, before = x[0], after
    if call.backend != <PyObject*>host_backend or assignment.count != 1 or out.members != NULL:
        return False
    if x.address != out.address or size_in(before) != size_in(out):
        return False
    if bytes_in(out) < host_backend.target.in_place_bytes:
        return False
    exchanges = imported("blas_ext._engine.exchanges").split(
        shape_of(out), strides_of(out), strides_of(before), size_in(out)
    )
    cdef Assignment* move
    for batch, rows, cols, cell in exchanges or ():
        after = before
        shape = batch, cols, rows, cell
        set_axes(call, &after, shape, None, 1)
        set_axes(call, &before, shape, (rows * cols * cell, cell, cols * cell, 1), size_in(out))
        move = copy_into(call, after, before)
        move.terms[0].known_disjoint = False
        add_placed(call, move)
        x.stride = out.stride
    return exchanges is not None


cdef inline int make_readable(Call* call, Term* term, bint out_moved, bint is_raw) except -1:
    if must_pass_through_twin(call, term.view, is_raw):
        term.view = staging_of(call).twin(call, term.view, True, False)
    elif term.meets_other_outputs or term.view.is_aliased:
        term.view = snapshot_view(call, term.view)
    elif not out_moved:
        return 0
    term.known_disjoint = True
    return 0


cdef bint may_be_written(Call* call, const Array* array) noexcept:
    cdef Span span = span_of(array.view)
    for i in range(call.arrays.size):
        if call.arrays[i].is_output and spans_meet(span, span_of(call.arrays[i].view)):
            return True
    return array.view.is_aliased


cdef int place_scalar(Call* call, Scalar* scalar, DType arithmetic, const View& shape) except -1:
    if scalar.varies:
        scalar.values = placed_values(call, scalar.array, compute_dtype(arithmetic, arithmetic))
        return broadcast_view(call, &scalar.values, shape)
    scalar.values = placed_values(call, scalar.array, dtype_in(scalar.array.view))
    return 0


cdef View placed_values(Call* call, const Array* array, DType dtype) except *:
    """A copy without repeats, unless a kernel can read them where they are until it ends."""
    cdef View values = without_repeats(call, array.view)
    cdef bint is_reachable = (<Backend>call.backend).reads_host_memory or array.space != Space.host
    cdef bint is_usable = dtype is dtype_in(values) and is_regular(values) and not values.swapped
    if is_reachable and is_usable and not may_be_written(call, array):
        return values
    return copy_values(call, array, values, dtype)


cdef View copy_values(Call* call, const Array* array, const View& values, DType dtype) except *:
    cdef Backend backend = <Backend>call.backend
    cdef bint on_host = array.space == Space.host
    cdef View copy = values
    cdef Call on_the_host
    own_axes(call, &copy)
    copy.dtype, copy.swapped = <PyObject*>dtype, False
    make_dense(&copy, C_ORDER)
    cdef Memory memory = allocate_scratch(call, bytes_in(copy), on_host)
    copy.address = memory.address
    if not on_host:
        add_snapshot(call, copy, values)
        return copy
    if not (backend.reads_host_memory or backend.takes_tables()):
        raise DeviceError(
            f"this call can't be captured in a CUDA graph: {name_of(array)} is on the host"
        )
    if not call.dry_run:
        begin_call(&on_the_host, False)
        on_the_host.backend = on_the_host.memory.hold(host_backend)
        add_assignment(&on_the_host, copy_into(call, copy, values))
        execute_call(&on_the_host, False)
    copy.address = reachable_address(call, memory, bytes_in(copy))
    return copy


cdef int keep_apart(Call* call, Term* term, const View& out) except -1:
    """A term whose span crosses the output's is copied, unless it only fills the gaps."""
    if out.members != NULL or may_share(term.view, out):
        term.view = snapshot_view(call, term.view)
    term.known_disjoint = True
    return 0


cdef View snapshot_view(Call* call, const View& view) except *:
    """A copy in scratch, taken before any output is written."""
    cdef View copy = packed_at(call, view, allocate_scratch(call, packed_bytes(call, view)).address)
    add_snapshot(call, without_repeats(call, copy), without_repeats(call, view))
    return copy


cdef int add_snapshot(Call* call, const View& to, const View& source) except -1:
    cdef Assignment* assignment = copy_into(call, to, source)
    cdef Step step
    plan_step(call, assignment, &step)
    return add_step(call, assignment, &step, True)


cdef inline int plan_step(Call* call, const Assignment* assignment, Step* step) except -1:
    cdef Problem problem
    if not describe_problem(assignment, problem, step.bindings):
        raise MemoryError(f"a result of shape {shape_of(assignment.out)} is too large")
    step.plan = call.memory.plan((<Backend>call.backend).target, problem)
    return 0


cdef int add_step(Call* call, const Assignment* assignment, Step* step, bint is_snapshot) except -1:
    if assignment.out.members != NULL:
        if not (<Backend>call.backend).takes_tables():
            return add_members(call, assignment, is_snapshot)
        if step.plan.launches > 0:
            step.bindings.table = make_table(call, assignment)
    step.is_snapshot = is_snapshot
    (<Backend>call.backend).admit(step.plan)
    call.workspace_bytes = max(call.workspace_bytes, step.plan.workspace_bytes)
    call.steps.push(call.memory, step[0])
    return 0


cdef int add_members(Call* call, const Assignment* group, bint is_snapshot) except -1:
    cdef Assignment member
    cdef Step step
    for index in range(group.out.count):
        start_assignment(&member, member_of(group.out, index), group.dtype)
        member.count = group.count
        for i in range(group.count):
            member.terms[i] = group.terms[i]
            member.terms[i].view = member_of(group.terms[i].view, index)
        plan_step(call, &member, &step)
        add_step(call, &member, &step, is_snapshot)
    return 0


cdef u64 make_table(Call* call, const Assignment* group) except? 0:
    cdef i64 nbytes = group.out.count * kArrays * sizeof(u64)
    cdef Memory memory = allocate_scratch(call, nbytes, True)
    cdef u64* row = <u64*>memory.address
    for index in range(0 if call.dry_run else group.out.count):
        row[kOut] = address_of(group.out, index)
        for i in range(2):
            row[kX + i] = address_of(group.terms[i].view, index) if i < group.count else 0
        row += <int>kArrays
    return reachable_address(call, memory, nbytes)


cdef execute_call(Call* call, bint as_event):
    """Returns the event, if asked to. A dry run returns what `explain` shows."""
    cdef Backend backend = <Backend>call.backend
    cdef u64 workspace = 0
    if call.workspace_bytes:  # the steps run one after another, so they share it
        workspace = allocate_scratch(call, call.workspace_bytes).address
    if call.dry_run:
        return summary_of(call)
    for i in range(call.steps.size):
        call.steps[i].bindings.workspace = workspace
        if call.steps[i].plan.launches > 0:
            backend.prepare(call, &call.steps[i])
    backend.begin(call, events_before(call.arrays.items, call.arrays.size, backend.queue), as_event)
    try:
        check_tensors_have_stayed(call)
        if call.staging != NULL:
            (<Staging>call.staging).copy_in()
        if call.scratch_bytes:
            launch_steps(call, True)
        launch_steps(call, False)
        if call.small.size:
            backend.launch_small(call)
        if call.join != NULL:
            backend.launch_join(call.join)
        if call.staging != NULL:
            (<Staging>call.staging).copy_out()
    finally:
        event = backend.finish(call, as_event)
    return event


cdef inline int launch_steps(Call* call, bint snapshots) except -1:
    for i in range(call.steps.size):
        if call.steps[i].is_snapshot == snapshots and call.steps[i].plan.launches > 0:
            (<Backend>call.backend).launch(&call.steps[i])
    return 0


cdef dict step_in_words(const Description& words, int launches):
    return {
        "kernel": words.kernel.decode(),
        "reason": words.reason.decode(),
        "shape": words.shape.decode(),
        "method": words.method.decode(),
        "launches": launches,
        "kernels": [],
        "is_snapshot": False,
        "grid_reduction": None,
    }


cdef tuple summary_of(Call* call):
    cdef const DevicePlan* planned
    steps = [] if call.join == NULL else [step_in_words(describe_join_plan(call.join.plan[0]), 1)]
    for i in range(call.steps.size):
        planned = call.steps[i].plan
        step = step_in_words(describe_plan(planned[0]), planned.launches)
        step["kernels"] = (<Backend>call.backend).kernels_of(planned)
        step["is_snapshot"] = call.steps[i].is_snapshot
        if planned.plan.args.reduction != Reduction.none:
            step["grid_reduction"] = planned.plan.grid_reduction
        steps.append(step)
    return (<Backend>call.backend).name, call.scratch_bytes, steps
