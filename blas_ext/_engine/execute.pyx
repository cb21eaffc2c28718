"""From a job to the launches that carry it out on its back end.

All planning and all allocation happen before the first step, so an error leaves the data intact.
The steps come in three phases: copy aside the inputs that kernels can't read where they lie, run
the kernels, and copy back the outputs that kernels could not write where they lie.
"""

cimport cython

from blas_ext._engine.backend cimport allocate_on_host
from blas_ext._engine.job cimport copy_into
from blas_ext._engine.overlap cimport may_share
from blas_ext._engine.view cimport Array, Space, spans_meet
from blas_ext._flags cimport C_ORDER
from blas_ext._planner cimport Kernel, Reduction

import numpy as np

from blas_ext._engine.staging import Staging
from blas_ext._errors import DeviceError

# Where a dry run pretends that its scratch is: above any real address.
cdef u64 IMAGINARY_SCRATCH = 1ULL << 62

# A plan takes kilobytes, and clearing a new one costs as much as making it does.
cdef Launch spare_launch = None


cdef struct Offsets:  # a row of a table
    i64 out, x, y


@cython.final
@cython.no_gc
cdef class Launch(Plan):
    pass


@cython.no_gc
cdef class Execution(Job):
    """Assignments, which act as if all inputs were read before any output is written.

    They are added once the back end and all the arrays are known. Adding one plans it, allocates
    its scratch, and points its views there.
    """

    def __cinit__(self):
        self.launches = []

    cdef int add_all(self, list assignments) except -1:
        if not self.dry_run:
            self.small = []
        for assignment in assignments:
            self.add(assignment)
        return 0

    cdef int add(self, Assignment assignment) except -1:
        cdef View out = assignment.out
        cdef bint reduces = assignment.reduction != Reduction.none
        if out.dtype.size == 0:
            return 0
        for axis in range(out.rank):
            if out.extent[axis] == 0:
                if not reduces or axis < out.rank - 2:
                    return 0
                assignment.x = assignment.y = None  # the norm of an empty matrix is still written
        cdef bint out_moved = self.backend.must_stage or not out.is_regular()
        if out_moved:
            assignment.out = self.stage().output(out, self.allocate)
        cdef bint is_disjoint = self.make_readable(assignment.x, out_moved, reduces)
        is_disjoint &= self.make_readable(assignment.y, out_moved, reduces)

        if self.small is not None and is_disjoint and out.members is None:
            if out.nbytes() < self.backend.small_bytes:
                self.small.append(assignment)
                return 0
        cdef Launch launch = self.plan(assignment)
        if launch.native.copy_x_first or launch.native.copy_y_first:
            if launch.native.copy_x_first:
                self.keep_apart(assignment.x, out)
            if launch.native.copy_y_first:
                self.keep_apart(assignment.y, out)
            assignment.plan(launch, self.backend.in_place_bytes)
        return self.add_launch(assignment, launch, False)

    cdef run(self, bint as_event):
        global spare_launch
        self.backend.begin(self)
        try:
            if self.staging is not None:
                self.staging.copy_in()
            if self.uploads is not None:
                for memory, array in self.uploads:
                    self.backend.upload(memory, array)
            if self.scratch is not None:
                self.launch_all(True)
            self.launch_all(False)
            if self.small:
                self.backend.launch_small(self.small)
            if self.staging is not None:
                self.staging.copy_out()
        finally:
            event = self.backend.finish(self, as_event)
        if self.launches and self.scratch is None:  # so it refers to no memory
            spare_launch = <Launch>self.launches[0]
        return event

    cdef bint make_readable(self, Term term, bint out_moved, bint reduces) except -1:
        """Returns whether the term is now known to share no memory with an output."""
        if term is None:
            return True
        if term.scalar.values is not None:
            self.place_scalar(term.scalar)
        cdef bint is_foreign = term.view.swapped and reduces
        if self.backend.must_stage or is_foreign or not term.view.is_regular():
            term.view = self.stage().input(term.view, self.allocate)
        elif term.meets_other_outputs:
            term.view = self.snapshot(term.view)
        elif not out_moved:
            return term.known_disjoint
        term.known_disjoint = True
        return True

    cdef int place_scalar(self, Scalar scalar) except -1:
        """Copies its values, unless a kernel can read them where they are until it ends."""
        cdef View values = scalar.values
        cdef bint on_host = scalar.array.space == Space.host
        cdef bint is_reachable = self.backend.reads_host_memory or not on_host
        cdef bint repeats = scalar.axis and values.stride[0] == 0
        if is_reachable and values.is_regular() and not values.swapped:
            if not repeats and not may_be_written(values, self):
                return 0
        cdef Memory memory = self.allocate(values.nbytes(), on_host)
        cdef View copy = values.copy()
        copy.address, copy.swapped = memory.address, False
        copy.make_dense(C_ORDER)
        scalar.values = copy
        if not on_host:
            assignment = copy_into(copy, values)
            return self.add_launch(assignment, self.plan(assignment), True)
        if not (is_reachable or self.backend.takes_tables()):
            raise DeviceError(
                f"this call can't be captured in a CUDA graph: {scalar.array.name} is on the host"
            )
        if not self.dry_run:
            np.copyto(copy.as_numpy(), values.as_numpy())
        copy.address = self.reachable(memory, copy.nbytes())
        return 0

    cdef int keep_apart(self, Term term, View out) except -1:
        """A term whose span crosses the output's is copied, unless it only fills the gaps."""
        if out.members is not None or may_share(term.view, out):
            term.view = self.snapshot(term.view)
        term.known_disjoint = True
        return 0

    cdef View snapshot(self, View view):
        """A copy in scratch, taken before any output is written."""
        cdef View copy = view.packed_at(self.allocate(view.packed_bytes()).address)
        cdef Assignment assignment = copy_into(copy.without_repeats(), view.without_repeats())
        self.add_launch(assignment, self.plan(assignment), True)
        return copy

    cdef Launch plan(self, Assignment assignment):
        global spare_launch
        cdef Launch launch = Launch.__new__(Launch) if spare_launch is None else spare_launch
        spare_launch = None
        assignment.plan(launch, self.backend.in_place_bytes)
        return launch

    cdef int add_launch(self, Assignment assignment, Launch launch, bint is_snapshot) except -1:
        cdef bint is_group = assignment.out.members is not None
        if is_group and not self.backend.takes_tables():
            for index in range(assignment.out.count()):
                member = assignment.member(index)
                self.add_launch(member, self.plan(member), is_snapshot)
            return 0
        launch.is_snapshot = is_snapshot
        self.launches.append(launch)
        if launch.native.kernel == Kernel.none:
            return 0
        cdef i64 workspace_bytes = self.backend.prepare(launch)
        if workspace_bytes:
            launch.workspace = self.allocate(workspace_bytes).address
        if is_group:
            self.add_table(assignment, launch)
        return 0

    cdef int add_table(self, Assignment assignment, Launch launch) except -1:
        cdef i64 nbytes = assignment.out.count() * sizeof(Offsets)
        cdef Memory table = self.allocate(nbytes, True)
        if not self.dry_run:
            fill_table(<Offsets*>table.address, assignment)
            launch.native.args.table = self.reachable(table, nbytes)
        return 0

    cdef u64 reachable(self, Memory memory, i64 nbytes) except? 0:
        """The address at which kernels will find what this scratch on the host holds."""
        if self.backend.reads_host_memory:
            return memory.address
        cdef Memory on_device = self.allocate(nbytes)
        if self.uploads is None:
            self.uploads = []
        self.uploads.append((on_device, memory.owner))
        return on_device.address

    cdef int launch_all(self, bint snapshots) except -1:
        cdef Launch launch
        for launch in self.launches:
            if launch.is_snapshot == snapshots and launch.native.kernel != Kernel.none:
                self.backend.launch(launch, launch.workspace)
        return 0

    cdef stage(self):
        if self.staging is None:
            self.staging = Staging(self.backend)
        return self.staging

    cpdef Memory allocate(self, i64 nbytes, bint on_host=False):
        cdef Memory memory
        if self.dry_run:
            memory = Memory(IMAGINARY_SCRATCH + 64 * <u64>self.scratch_bytes, None)
        else:
            memory = allocate_on_host(nbytes) if on_host else self.backend.allocate(nbytes)
        self.scratch_bytes += nbytes
        if self.scratch is None:
            self.scratch = []
        self.scratch.append(memory)
        return memory


cdef bint may_be_written(View view, Job job) except -1:
    cdef Array array
    for array in job.arrays:
        if array.is_output and spans_meet(view.span(), array.span()):
            return True
    return False


cdef void fill_table(Offsets* table, Assignment assignment) noexcept:
    for i in range(assignment.out.count()):
        table[i] = Offsets(
            assignment.out.address_of(i),
            0 if assignment.x is None else assignment.x.view.address_of(i),
            0 if assignment.y is None else assignment.y.view.address_of(i),
        )
