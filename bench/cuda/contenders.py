"""The host benchmark's problems, in a library's memory, and the ways of solving them there."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

from bench.cases import Case
from bench.contenders import Call, elementwise, ours
from bench.cuda.libraries import Library
from bench.problem import Array, Problem


class Placed:
    """A problem whose every buffer has a twin in a library's memory, made when first needed."""

    def __init__(self, case: Case, library: Library) -> None:
        self._library = library
        self._buffers: list[Array] = []
        self._twins: dict[int, Any] = {}
        self.problem = Problem(case, self._allocate)

    def ours(self) -> Call:
        return ours.array_call(self.problem.case, *map(self._view, ours.operands(self.problem)))

    def plain_copy(self) -> Call:
        """A contiguous copy, with the case's traffic."""
        empty = partial(np.zeros, self.problem.case.bytes_moved // 2, np.uint8)
        upload = self._library.space.upload
        return partial(self._library.copy, upload(empty()), upload(empty()))

    def geam(self) -> Call | None:
        """cuBLAS is column major, so it is given every operand transposed."""
        case, geam = self.problem.case, self._library.geam
        is_plain = len(case.shape) == 2 and not case.padding and case.out == "separate"
        is_blas = case.routine in ("omatcopy", "omatadd") and self.problem.dtype.char in "fdFD"
        if geam is None or not (is_plain and is_blas):
            return None
        a, b, out = (self._view(operand).T for operand in ours.operands(self.problem))
        trans = case.trans.replace("C", "H")
        if case.routine == "omatcopy":
            return partial(geam, trans, "N", case.alpha, a, 0, out, out)
        return partial(geam, *trans, case.alpha, a, case.beta, b, out)

    def formulations(self) -> Iterator[Call]:
        """The library's own. The host benchmark checks their results."""
        library = self._library
        if self.problem.case.routine == "norm":
            x, y = map(self._view, self.problem.terms)
            yield lambda: library.module.linalg.norm(x - y)
        else:
            functions = elementwise.Library(
                library.module, self._view, library.copy, library.conjugate
            )
            yield from (call for _, call in elementwise.formulations(functions, self.problem))

    def is_solved_by(self, call: Call, expected: Array) -> bool:
        space = self._library.space
        self.problem.expected = expected
        self.problem.reset()
        for index, twin in self._twins.items():
            self._library.copy(twin, space.upload(self._buffers[index]))
        returned = call()
        index = self._buffer_of(self.problem.out)
        self._buffers[index][:] = space.download(self._twin(index))
        is_norm = self.problem.case.routine == "norm"
        return self.problem.is_solved(space.download(returned) if is_norm else None)

    def _allocate(self, size: int, dtype: np.dtype[Any]) -> Array:
        self._buffers.append(np.empty(size, dtype))
        return self._buffers[-1]

    def _buffer_of(self, array: Array) -> int:
        return next(i for i, each in enumerate(self._buffers) if np.may_share_memory(each, array))

    def _twin(self, index: int) -> Any:
        if index not in self._twins:
            self._twins[index] = self._library.space.upload(self._buffers[index])
        return self._twins[index]

    def _view(self, array: Array) -> Any:
        index = self._buffer_of(array)
        offset = (array.ctypes.data - self._buffers[index].ctypes.data) // array.itemsize
        strides = tuple(stride // array.itemsize for stride in array.strides)
        return self._library.space.view(self._twin(index), offset, array.shape, strides)
