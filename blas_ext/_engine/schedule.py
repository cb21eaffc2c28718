"""From a job to the steps that carry it out on its back end.

All planning and all allocation happen before the first step, so an error leaves the data intact.
The steps come in three phases: copy aside the inputs that kernels can't read where they lie, run
the kernels, and copy back the outputs that kernels could not write where they lie.
"""

from collections.abc import Callable, Sequence
from functools import cached_property, partial
from typing import Any, NamedTuple, cast

import numpy as np
from numpy.typing import NDArray

from blas_ext._core import Plan
from blas_ext._engine.backend import Memory, StagingBackend
from blas_ext._engine.events import Event
from blas_ext._engine.job import Assignment, Job, Reduction, Term
from blas_ext._engine.overlap import may_share
from blas_ext._engine.view import Packing, View, member_addresses, without_repeats
from blas_ext._host import HostBackend

Step = Callable[[], object]

# Where a dry run pretends that its scratch is: above any real address.
_IMAGINARY_MEMORY = 1 << 62


class Launch(NamedTuple):
    plan: Plan
    is_snapshot: bool


class Schedule:
    def __init__(self, job: Job, dry_run: bool = False) -> None:
        self.launches: list[Launch] = []
        self.scratch_bytes = 0
        self._job = job
        self._backend = job.backend
        self._dry_run = dry_run
        self._copy_in: list[Step] = []
        self._snapshots: list[Step] = []
        self._kernels: list[Step] = []
        self._copy_out: list[Step] = []
        self._owners: list[object] = []
        for index, assignment in enumerate(job.assignments):
            self._add(index, assignment)

    def run(self, dependencies: Sequence[Event] = (), as_event: bool = False) -> Event | None:
        backend = self._backend
        backend.begin(dependencies)
        try:
            if self._copy_in:
                backend.synchronize()
            for step in self._copy_in + self._snapshots + self._kernels + self._copy_out:
                step()
        finally:
            event = backend.finish((self._job.assignments, self._owners), as_event)
        return event

    def _add(self, index: int, assignment: Assignment) -> None:
        out, terms, reduction = assignment
        if 0 in (out.shape[:-2] if reduction else out.shape):
            return
        if 0 in out.shape:
            terms = ()
        out = self._reachable_output(out, reduction)
        if out is not assignment.out:
            terms = tuple(term._replace(known_disjoint=True) for term in terms)
        terms = tuple(
            self._readable(self._with_safe_scalar(term), (index, position) in self._job.copy_first)
            for position, term in enumerate(terms)
        )
        plan = self._plan(out, terms, reduction)
        if any(plan.copy_first):
            pairs = zip(terms, plan.copy_first, strict=False)
            terms = tuple(self._apart(term, out) if clashes else term for term, clashes in pairs)
            plan = self._plan(out, terms, reduction)
        self._launch(plan, out, terms, self._kernels)

    def _plan(
        self, out: View, terms: Sequence[Term], reduction: Reduction = Reduction.NONE
    ) -> Plan:
        offset_bits = (
            int(np.bitwise_or.reduce(_group_table(out, terms), None)) if out.members else 0
        )
        return Plan(
            out,
            terms,
            reduction,
            len(out.members),
            offset_bits % 2**64,
            self._backend.in_place_bytes,
        )

    def _launch(self, plan: Plan, out: View, terms: Sequence[Term], phase: list[Step]) -> None:
        self.launches.append(Launch(plan, phase is self._snapshots))
        if plan.kernel == "none":
            return
        if out.members or plan.excess_axes:
            table = _group_table(out, terms) if out.members else _excess_table(plan)
            memory = self._allocate(table.nbytes)
            plan.set_table(memory.address)
            self._owners.append(table)
            phase.append(partial(self._backend.upload, memory, table))
        workspace_bytes = self._backend.prepare(plan)
        workspace = self._allocate(workspace_bytes).address if workspace_bytes else 0
        phase.append(partial(self._backend.launch, plan, workspace))

    def _allocate(self, nbytes: int, on_host: bool = False) -> Memory:
        if self._dry_run:
            memory = Memory(_IMAGINARY_MEMORY + 64 * self.scratch_bytes, None)
        else:
            memory = (HostBackend() if on_host else self._backend).allocate(nbytes)
        self.scratch_bytes += nbytes
        self._owners.append(memory.owner)
        return memory

    def _snapshot(self, view: View) -> View:
        """A copy in scratch, taken before any output is written."""
        packing = Packing(view)
        copy = packing.at(*self._allocate(packing.nbytes))
        out, terms = without_repeats(copy), [Term(without_repeats(view), known_disjoint=True)]
        self._launch(self._plan(out, terms), out, terms, self._snapshots)
        return copy

    def _apart(self, term: Term, out: View) -> Term:
        """A term whose span crosses the output's, copied unless it only fills the gaps."""
        shares = bool(out.members) or may_share(term.view, out)
        view = self._snapshot(term.view) if shares else term.view
        return term._replace(view=view, known_disjoint=True)

    def _with_safe_scalar(self, term: Term) -> Term:
        """A scalar that may be an element of an output must be read before it is overwritten."""
        scalar = term.scalar
        if isinstance(scalar, View):
            begins, ends = self._output_spans
            if ((begins < scalar.span[1]) & (scalar.address < ends)).any():
                return term._replace(scalar=self._snapshot(scalar))
        return term

    @cached_property
    def _output_spans(self) -> NDArray[np.uint64]:
        outputs = [out for out, _, reduction in self._job.assignments if not reduction]
        spans = [view.span for out in outputs if out.size for view in out.members or (out,)]
        return np.array(spans, np.uint64).reshape(-1, 2).T

    def _needs_packing(self, view: View) -> bool:
        """Only host views can: intake refuses a device array that is not native."""
        return self._backend.must_stage or not view.is_native

    def _readable(self, term: Term, clashes: bool) -> Term:
        if self._needs_packing(term.view):
            host, device, view = self._relocate(term.view)
            self._copy_in.append(partial(_copy_on_host, host, term.view))
            if device is not None:
                self._copy_in.append(lambda: self._backend.upload(device, _bytes_of(host)))
        elif clashes:
            view = self._snapshot(term.view)
        else:
            return term
        return term._replace(view=view, known_disjoint=True)

    def _reachable_output(self, out: View, reduction: Reduction) -> View:
        if reduction:
            if not self._backend.must_stage:
                return out
            norms = View(out.address, out.shape[:-2], out.strides[:-2], out.dtype.real, out.owner)
            staged = self._reachable_output(norms, Reduction.NONE)
            return out._replace(address=staged.address, strides=(*staged.strides, 0, 0))
        if not self._needs_packing(out):
            return out
        host, device, view = self._relocate(out)
        if device is not None:
            staging = cast(StagingBackend, self._backend)
            self._copy_out.append(lambda: staging.download(_bytes_of(host), device))
        self._copy_out += [self._backend.synchronize, partial(_copy_on_host, out, host)]
        return view

    def _relocate(self, view: View) -> tuple[View, Memory | None, View]:
        """A packed twin on the host, any memory for it on the device, and the view to use."""
        packing = Packing(view)
        host = packing.at(*self._allocate(packing.nbytes, on_host=True))
        if not self._backend.must_stage:
            return host, None, host
        device = self._allocate(packing.nbytes)
        return host, device, packing.at(*device)


def _bytes_of(packed: View) -> NDArray[np.uint8]:
    owner: Any = (packed.members[0] if packed.members else packed).owner
    return np.asarray(owner)


def _copy_on_host(to: View, source: View) -> None:
    """NumPy's copy, since it also swaps bytes and takes any alignment."""
    for target, origin in zip(to.members or (to,), source.members or (source,), strict=True):
        np.copyto(without_repeats(target).as_numpy(), without_repeats(origin).as_numpy())


def _group_table(out: View, terms: Sequence[Term]) -> NDArray[np.int64]:
    table = np.zeros((len(out.members), 3), np.int64)
    for column, view in enumerate((out, *(term.view for term in terms))):
        table[:, column] = member_addresses(view)
    return table


def _excess_table(plan: Plan) -> NDArray[np.int64]:
    table = np.zeros((1, 3), np.int64)
    for extent, strides in plan.excess_axes:
        table = (np.multiply.outer(np.arange(extent), strides)[:, None] + table).reshape(-1, 3)
    return table
