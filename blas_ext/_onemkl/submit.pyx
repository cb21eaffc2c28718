"""The oneMKL-level routines as jobs. Each is an output and one or two inputs in flat buffers."""

cimport cython

from blas_ext._engine.job cimport Assignment, Scalar, Term, assign
from blas_ext._engine.overlap cimport Footprint
from blas_ext._engine.view cimport View
from blas_ext._flags cimport NO_INDEX, Operation, label, read_trans
from blas_ext._onemkl.arguments cimport ABSENT, Arguments, Operand, Signature
from blas_ext._onemkl.storage cimport Storage, read_storage, take_buffer
from blas_ext._operands.call cimport Call
from blas_ext._operands.scalars cimport check_scalars, is_zero, term_unless_zero
from blas_ext._planner cimport i64

from blas_ext._engine.events import read_dependencies


def submit(Signature signature not None, bint column_major, tuple values, bint dry_run=False):
    """Runs a call, given all its arguments. A dry run returns its `Execution`, for `explain`."""
    cdef Arguments arguments = Arguments.__new__(Arguments)
    arguments.signature, arguments.values = signature, values
    arguments.group, arguments.count = NO_INDEX, 1
    cdef FlatCall call = FlatCall.__new__(FlatCall)
    call.arguments, call.column_major, call.dry_run = arguments, column_major, dry_run
    cdef list sizes = None if signature.group_size == ABSENT else arguments.read_group_sizes()
    if values[-1] is not call.dependencies:  # which starts as the default
        call.dependencies = read_dependencies(values[-1])
    cdef Assignment assignment
    if sizes is None:
        assignment = call.read_group()
        call.choose_backend(values[0])
        if assignment is not None:
            call.add(assignment)
    else:
        assignments = []
        for arguments.group, arguments.count in enumerate(sizes):
            if (assignment := call.read_group()) is not None:
                assignments.append(assignment)
            arguments.first += arguments.count
        call.choose_backend(values[0])
        judge_overlap(assignments, signature.names[signature.out.buffer])
        call.add_all(assignments)
    return call.run(True)


@cython.final
@cython.no_gc
cdef class FlatCall(Call):
    cdef Arguments arguments
    cdef bint column_major
    cdef list outputs  # of the present group
    cdef i64 rows, cols  # of each of them

    cdef Assignment read_group(self):
        """None if it is empty. A call that is not a group form is one group of one matrix."""
        cdef Arguments arguments = self.arguments
        cdef Signature signature = arguments.signature
        cdef const Operand* a = &signature.inputs[0]
        cdef const Operand* b = &signature.inputs[1] if signature.terms == 2 else NULL
        cdef Operation on_a = self.operation(a), on_b = self.operation(b) if b else on_a
        self.rows, self.cols = arguments.integer(signature.m), arguments.integer(signature.n)
        if not b and on_a.transposes:  # m and n describe the input of a copy, but a sum's output
            self.rows, self.cols = self.cols, self.rows
        cdef Scalar alpha = self.scalar(a), beta = self.scalar(b) if b else None
        self.outputs = self.take_buffers(signature.out.buffer, True)
        cdef Term x = self.term(a, on_a, alpha), y = self.term(b, on_b, beta) if b else None
        storage = read_storage(arguments, signature.out, self.column_major, self.rows, self.cols)
        if not self.outputs:
            return None
        check_scalars(alpha, beta, self.dtype)
        out = storage.output_view(self.outputs)
        return assign(out, x, y) if out.size() > 0 else None

    cdef Operation operation(self, const Operand* operand) except *:
        value, name = self.arguments.value(operand.trans), self.arguments.name(operand.trans)
        return read_trans(value, name, self.arguments.group)

    cdef Scalar scalar(self, const Operand* operand):
        value, name = self.arguments.value(operand.scalar), self.arguments.name(operand.scalar)
        return self.take_scalar(value, name, self.arguments.group)

    cdef list take_buffers(self, int position, bint writes):
        cdef Arguments arguments = self.arguments
        cdef list buffers = []
        name = arguments.name(position)
        for member in range(arguments.count):
            source = arguments.buffer(position, member)
            buffers.append(take_buffer(source, name, arguments.index_of(member), writes))
        for buffer in buffers:
            self.arrays.append(buffer)
            self.check_dtype(buffer)
        return buffers

    cdef Term term(self, const Operand* operand, Operation operation, Scalar scalar):
        """None if it need not be read."""
        for member in range(self.arguments.count):
            if self.arguments.buffer(operand.buffer, member) is None:
                self.allow_absence(operand, member, scalar)
                return None
        cdef Storage storage = read_storage(
            self.arguments,
            operand[0],
            self.column_major,
            self.cols if operation.transposes else self.rows,
            self.rows if operation.transposes else self.cols,
        )
        if not self.outputs:
            return None
        in_place = operand.buffer == self.arguments.signature.out.buffer
        view = storage.view(self.outputs if in_place else self.take_buffers(operand.buffer, False))
        if operation.transposes:
            view = view.transposed()
        return term_unless_zero(view, scalar, operation.conjugates, view.dtype)

    cdef int allow_absence(self, const Operand* operand, i64 member, Scalar scalar) except -1:
        cdef Arguments arguments = self.arguments
        for position in operand.ld, operand.step, operand.stride:
            if position != ABSENT:
                arguments.integer(position)
        if not is_zero(scalar, self.dtype):
            has_entries = arguments.values[operand.buffer] is not None
            index = arguments.index_of(member) if has_entries else NO_INDEX
            raise ValueError(
                f"{label(arguments.name(operand.buffer), index)} is None, which needs"
                f" {arguments.blame(operand.scalar)} to be zero and in host memory"
            )
        return 0


cdef int judge_overlap(list assignments, str name) except -1:
    """Between the matrices of all groups, which the planner sees only one group at a time."""
    cdef Assignment assignment
    cdef Footprint footprint = Footprint([assignment.out for assignment in assignments])
    if footprint.overlaps_itself:
        raise ValueError(f"the matrices in {name} overlap each other, but outputs must be distinct")
    for assignment in assignments:
        for term in assignment.x, assignment.y:
            if term is not None:
                judge_term(term, assignment.out, footprint)
    return 0


cdef int judge_term(Term term, View out, Footprint footprint) except -1:
    for member in range(out.count()):
        if term.view.address_of(member) != out.address_of(member):
            term.known_disjoint, term.meets_other_outputs = True, footprint.meets(term.view)
            return 0
    # Each input starts where its own output does, and the planner can judge that pair.
    term.meets_other_outputs = footprint.meets_others(term.view, out)
    return 0
