# What a routine asks for, once its arguments are checked, and what the planner is told of it.

from libc.string cimport memset

cdef i64 NO_STRIDES[MOST_AXES]
cdef Scalar ONE_IN_FLOAT32, ONE_IN_FLOAT64
ONE_IN_FLOAT32.number.real, ONE_IN_FLOAT32.is_one = bits_of_float(1), True
ONE_IN_FLOAT64.number.real, ONE_IN_FLOAT64.is_one = bits_of_double(1), True


cdef inline void start_assignment(
    Assignment* assignment, const View& out, PyObject* dtype
) noexcept:
    assignment.out, assignment.dtype = out, dtype
    assignment.reduction, assignment.scaling = Reduction.none, Scaling.multiplies
    assignment.rule = ScaleRule.quotient
    assignment.count = assignment.join_parts = 0
    memset(&assignment.triangle, 0, sizeof(Triangle))


cdef inline void add_term(
    Assignment* assignment, const View& view, Scalar* scalar, bint conjugate
) noexcept:
    """A term whose scalar is known to be zero is dropped here, and so is never read."""
    if not scalar.is_zero:
        assignment.terms[assignment.count] = Term(view, scalar, conjugate, False, False)
        assignment.count += 1


cdef Assignment* copy_into(Call* call, const View& out, const View& source) except NULL:
    """For a source that shares no memory with any output."""
    cdef PyObject* dtype = out.dtype
    if (<DType>source.dtype).code != (<DType>dtype).code:
        compute = compute_dtype(dtype_in(source), dtype_in(out))
        dtype = <PyObject*>compute
    assignment = <Assignment*>call.memory.allocate(sizeof(Assignment))
    start_assignment(assignment, out, dtype)
    is_double = (<DType>dtype).is_wide
    add_term(assignment, source, &ONE_IN_FLOAT64 if is_double else &ONE_IN_FLOAT32, False)
    assignment.terms[0].known_disjoint = True
    return assignment


cdef inline Element element_in(const View& view) noexcept nogil:
    return Element((<DType>view.dtype).code, size_in(view), view.swapped)


cdef inline void describe_operand(
    const View& view, int operand, Problem& problem, Bindings& bindings
) noexcept nogil:
    problem.operands[operand].element = element_in(view)
    problem.operands[operand].misalignment = view.address & alignment_mask(operand)
    bindings.addresses[operand] = view.address


cdef inline Alias alias_of(const Term& term, const View& out) noexcept nogil:
    if term.known_disjoint or not spans_meet(span_of(term.view), span_of(out)):
        return Alias.apart
    return Alias.same_start if term.view.address == out.address else Alias.crosses


cdef bint describe_problem(
    const Assignment* assignment, Problem& problem, Bindings& bindings
) noexcept nogil:
    """Parts what a plan may depend on from what it must not. Returns false for too many axes."""
    memset(&problem, 0, sizeof(problem) - sizeof(problem.axes))
    memset(&bindings, 0, sizeof(bindings))
    cdef const View* out = &assignment.out
    cdef const Term* term
    cdef const i64* strides[kOperands]
    cdef bint reduces = assignment.reduction != Reduction.none
    problem.type, problem.word = (<DType>assignment.dtype).code, (<DType>out.dtype).word
    problem.reduction, problem.scaling = assignment.reduction, assignment.scaling
    problem.rule, problem.triangle = assignment.rule, assignment.triangle
    problem.terms, problem.join_parts = assignment.count, assignment.join_parts

    for operand in range(kOperands):
        strides[operand] = NO_STRIDES
    describe_operand(out[0], kOut, problem, bindings)
    strides[kOut] = out.stride
    if reduces:
        size = (<DType>assignment.dtype).size
        problem.operands[kOut].element = Element(problem.type, size, False)
    for i in range(assignment.count):
        term = &assignment.terms[i]
        describe_operand(term.view, kX + i, problem, bindings)
        strides[kX + i] = term.view.stride
        problem.operands[kX + i].conjugate = term.conjugate
        problem.operands[kX + i].alias = alias_of(term[0], out[0])
        bindings.numbers[i] = term.scalar.number
        if term.scalar.array != NULL or term.scalar.varies:
            describe_operand(term.scalar.values, kAlpha + i, problem, bindings)
        if term.scalar.varies:
            strides[kAlpha + i] = term.scalar.values.stride
            problem.operands[kAlpha + i].varies = True
    problem.alpha_is_one = assignment.count > 0 and assignment.terms[0].scalar.is_one
    if reduces and assignment.count == 2:
        problem.terms_share_start = bindings.addresses[kX] == bindings.addresses[kY]

    cdef int rank = 0
    cdef bint has_matrices = reduces or problem.triangle.writes_own | problem.triangle.writes_mirror
    for axis in range(out.rank):
        if out.extent[axis] == 1 and not (has_matrices and axis >= out.rank - 2):
            continue
        if rank == kMaxProblemRank:
            return False
        problem.axes[rank].extent = out.extent[axis]
        for operand in range(kOperands):
            problem.axes[rank].stride[operand] = strides[operand][axis]
        rank += 1
    problem.rank = rank

    if out.members != NULL:
        problem.table_length = out.count
        for index in range(out.count):
            problem.table_offset_bits |= address_of(out[0], index) & alignment_mask(kOut)
            for i in range(assignment.count):
                offset = address_of(assignment.terms[i].view, index)
                problem.table_offset_bits |= offset & alignment_mask(kX)
    return True
