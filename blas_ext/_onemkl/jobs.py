"""The oneMKL-level routines as jobs. Each is an output and one or two inputs in flat buffers."""

from collections.abc import Sequence

import numpy as np

from blas_ext._engine.dtypes import DType
from blas_ext._engine.events import Event
from blas_ext._engine.job import Assignment, Job, Term
from blas_ext._engine.overlap import Footprint
from blas_ext._engine.view import View, group, member_addresses
from blas_ext._flags import read_integer, read_trans
from blas_ext._onemkl.arguments import Formula, Input, Matrix
from blas_ext._onemkl.storage import Argument, Batch, Storage, take_buffer
from blas_ext._operands.intake import Array
from blas_ext._operands.scalars import Scalar, check_scalars, is_zero, read_scalar
from blas_ext._operands.together import choose_backend, common_dtype, make_terms


class _Builder:
    def __init__(self, column_major: bool, dependencies: Sequence[Event], is_group: bool) -> None:
        self.arrays: list[Array] = []
        self.scalars: list[Scalar] = []
        self._column_major = column_major
        self._dependencies = dependencies
        self._is_group = is_group

    def assignment(self, formula: Formula) -> Assignment | None:
        """None for a group of no matrices."""
        operations = [read_trans(term.trans.value, term.trans.name) for term in formula.inputs]
        rows, cols = (read_integer(side.value, side.name) for side in (formula.m, formula.n))
        # m and n describe the input of a copy, but the output of a sum.
        if len(operations) == 1 and operations[0].transposes:
            rows, cols = cols, rows
        scalars = {
            name: read_scalar(value, name, self._dependencies)
            for _, (name, value), _ in formula.inputs
        }
        self.scalars += scalars.values()
        outputs = self._take(formula.out.buffers, writes=True)

        parts = []
        for term, operation in zip(formula.inputs, operations, strict=True):
            scalar = scalars[term.scalar.name]
            given = [buffer for buffer in term.matrix.buffers if buffer.value is not None]
            is_absent = len(given) < len(outputs)
            if is_absent:
                self._allow_absence(term, scalar, outputs[0].view.dtype)
                continue
            stored = (cols, rows) if operation.transposes else (rows, cols)
            storage = self._storage(formula, term.matrix, *stored)
            if given:
                views = [storage.view(buffer, operation) for buffer in self._take(given, False)]
                parts.append((self._join(views), scalar, operation.conjugates))

        storage = self._storage(formula, formula.out, rows, cols)
        if not outputs:
            return None
        check_scalars(scalars, outputs[0].view.dtype)
        out = self._join([storage.output_view(buffer) for buffer in outputs])
        return Assignment(out, make_terms(parts))

    def _take(self, buffers: Sequence[Argument], writes: bool) -> list[Array]:
        arrays = [take_buffer(buffer, writes) for buffer in buffers]
        self.arrays += arrays
        if arrays:
            common_dtype([self.arrays[0], *arrays])
        return arrays

    def _join(self, views: list[View]) -> View:
        return group(views) if self._is_group else views[0]

    def _storage(self, formula: Formula, matrix: Matrix, rows: int, cols: int) -> Storage:
        batch = None
        if matrix.stride is not None:
            batch = Batch(read_integer(formula.batch_size, "batch_size"), matrix.stride)
        return Storage(self._column_major, rows, cols, matrix.ld, matrix.step, batch)

    @staticmethod
    def _allow_absence(term: Input, scalar: Scalar, dtype: DType) -> None:
        for distance in filter(None, (term.matrix.ld, term.matrix.step, term.matrix.stride)):
            read_integer(distance.value, distance.name)
        if not is_zero(scalar, dtype):
            name = next(buffer.name for buffer in term.matrix.buffers if buffer.value is None)
            raise ValueError(
                f"{name} is None, which needs {term.scalar.name} to be zero and in host memory"
            )


def single(
    column_major: bool, queue: object, dependencies: Sequence[Event], formula: Formula
) -> Job:
    builder = _Builder(column_major, dependencies, is_group=False)
    assignment = builder.assignment(formula)
    assert assignment is not None
    return Job(choose_backend(queue, builder.arrays, builder.scalars), [assignment])


def groups(
    column_major: bool, queue: object, dependencies: Sequence[Event], formulas: Sequence[Formula]
) -> Job:
    builder = _Builder(column_major, dependencies, is_group=True)
    built = [builder.assignment(formula) for formula in formulas]
    backend = choose_backend(queue, builder.arrays, builder.scalars)
    assignments = [each for each in built if each is not None and 0 not in each.out.shape]
    if not assignments:
        return Job(backend, [])
    footprint = Footprint([assignment.out for assignment in assignments])
    if footprint.overlaps_itself:
        name = builder.arrays[0].name.partition("[")[0]
        raise ValueError(f"the matrices in {name} overlap each other, but outputs must be distinct")

    copy_first = set()
    for index, (out, terms, _) in enumerate(assignments):
        judged: list[Term] = []
        for term in terms:
            # The planner can judge a group in which each input starts where its own output does.
            if np.array_equal(member_addresses(term.view), member_addresses(out)):
                clashes = footprint.meets_others(term.view, out)
            else:
                clashes = footprint.meets(term.view)
                term = term._replace(known_disjoint=True)
            if clashes:
                copy_first.add((index, len(judged)))
            judged.append(term)
        assignments[index] = Assignment(out, tuple(judged))
    return Job(backend, assignments, None, frozenset(copy_first))
