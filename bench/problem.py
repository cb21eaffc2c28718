"""A case's arrays, and the right answer for them."""

import copy
import ctypes
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import as_strided
from numpy.typing import NDArray

from bench.cases import Case

Array = NDArray[Any]
Allocator = Callable[[int, np.dtype[Any]], Array]

# The inputs repeat with this period: a prime, so that no two nearby rows are equal.
_PERIOD = 100_003
_BLOCK_ELEMENTS = 1 << 16


class Problem:
    """The operands `a`, `b` and `out`, shared by all the contenders of a case.

    `terms` are the inputs as the output sees them: transposed, but not conjugated or scaled.
    """

    expected: Array  # what `is_solved` compares with, usually from `solve`

    def __init__(self, case: Case, empty: Allocator = np.empty) -> None:
        self.case = case
        self.dtype = np.dtype(case.dtype)
        self._empty = empty
        stored = (*case.shape[:-1], 1) if case.broadcast else case.shape
        self._a_memory = _fill(self._allocate(stored), seed=0)
        self.a = self.b = self.stored_a = self._elements(self._a_memory, stored)
        if case.flipped or case.broadcast:
            self.a = np.broadcast_to(self.a[..., ::-1], case.shape)
        self.terms = [_op(self.a, case.trans[0], case.axes)]
        if len(case.trans) == 2:
            if not case.b_is_a:
                shape = _op(self.terms[0], case.trans[1], tuple(np.argsort(case.b_axes))).shape
                self.b = self._elements(_fill(self._allocate(shape), seed=1), shape)
            self.terms.append(_op(self.b, case.trans[1], case.b_axes))

        shape = self.terms[0].shape
        if case.routine == "concatenate":
            shape = (*shape[:-1], 2 * shape[-1])
        self._out_memory = self._a_memory if case.out == "a" else self._allocate(shape, case.result)
        if case.normalised:  # exact in float32, so a fused multiply-add gives the same bits
            channels = np.arange(shape[1], dtype="f4").reshape(-1, 1, 1)
            self.scale, self.shift = (channels + 3) / 256, -(channels + 1.25)
        self.out = self._elements(self._out_memory, shape)

    @property
    def name(self) -> str:
        return self.case.name

    def reset(self) -> None:
        """Undo the calls made so far."""
        if self.case.out == "a":
            _fill(self._a_memory, seed=0)
        elif self.case.out == "separate":
            self._out_memory.view(np.uint8).fill(0)

    def is_solved(self, returned: Any) -> bool:
        """Whether one call since `reset` gave every byte of the answer, and left the gaps alone."""
        if self.case.routine == "norm":
            return math.isclose(float(returned), self.expected.item(), rel_tol=1e-12)
        if self.case.out == "new":
            result = np.asarray(returned)
            is_laid_out = result.shape == self.out.shape and result.flags.c_contiguous
            return is_laid_out and _same_bytes(result, self.expected)
        return _same_bytes(self._out_memory, self.expected)

    def with_gaps(self, operand: Array) -> Array:
        """An operand together with the cells between its strided elements."""
        shape = (*operand.shape[:-1], operand.shape[-1] * self.case.stride)
        return as_strided(operand, shape, (*operand.strides[:-1], operand.itemsize))

    def copied_to(self, empty: Allocator) -> "Problem":
        """The same problem in another kind of memory."""
        moved = Problem(self.case, empty)
        moved.expected = self.expected
        return moved

    def returning_its_result(self) -> "Problem":
        """For a peer that can't be handed `out`."""
        twin = copy.copy(self)
        twin.case = replace(self.case, out="new")
        return twin

    @cached_property
    def spare(self) -> Array:
        """A preallocated temporary with the shape of `a`, for peers that need one."""
        return self._empty(self.a.size, self.dtype).reshape(self.a.shape)

    def solve(self) -> Array:
        """The output's memory after one call, or the value of the norm."""
        self.reset()
        blocks = _blocks(tuple(slice(0, n) for n in self.terms[0].shape))
        if self.case.routine == "norm":
            return np.array(math.sqrt(sum(np.square(self._sum(block)).sum() for block in blocks)))
        memory = np.empty_like(self._out_memory)
        if memory.size > self.out.size:
            memory[:] = self._out_memory
        elements = self._elements(memory, self.out.shape)
        if self.case.routine == "concatenate":
            np.concatenate(self.terms, axis=-1, out=elements)
        else:
            for block in blocks:
                elements[block] = self._sum(block)
        return memory

    def _sum(self, block: tuple[slice, ...]) -> Array:
        if self.case.normalised:
            planes: Array = self.terms[0][block] * self.scale[block[1]] + self.shift[block[1]]
            return planes
        parts = []
        scalars = (self.case.alpha, self.case.beta)
        for term, trans, scalar in zip(self.terms, self.case.trans, scalars, strict=False):
            part = term[block].conj() if trans == "C" else term[block]
            parts.append(part if scalar == 1 else scalar * part)
        return sum(parts[1:], start=parts[0])

    def _row_length(self, shape: tuple[int, ...]) -> int:
        return shape[-1] * self.case.stride + self.case.padding

    def _allocate(self, shape: tuple[int, ...], dtype: str = "") -> Array:
        size = math.prod(shape[:-1]) * self._row_length(shape)
        return self._empty(size, np.dtype(dtype or self.dtype))

    def _elements(self, memory: Array, shape: tuple[int, ...]) -> Array:
        rows = memory.reshape(*shape[:-1], self._row_length(shape))
        return rows[..., : shape[-1] * self.case.stride : self.case.stride]


@dataclass(frozen=True)
class Answer:
    """For work without `out`: the new array or tensor that it must return, or a list of them."""

    name: str
    expected: Any

    def reset(self) -> None:
        """Such work changes nothing."""

    def is_solved(self, returned: Any) -> bool:
        return _same_results(returned, self.expected)


def filled(shape: tuple[int, ...], dtype: str, seed: int = 0) -> Array:
    return _fill(np.empty(math.prod(shape), dtype), seed).reshape(shape)


def _same_results(got: Any, right: Any) -> bool:
    if isinstance(right, list):
        return len(got) == len(right) and all(map(_same_results, got, right))
    if (type(got), got.dtype, got.shape) != (type(right), right.dtype, right.shape):
        return False
    if isinstance(right, np.ndarray):
        return got.flags.c_contiguous and _same_bytes(got, right)
    return bool(got.is_contiguous() and got.equal(right))


def _op(array: Array, trans: str, axes: tuple[int, ...]) -> Array:
    return array.transpose(axes) if axes else array if trans == "N" else array.mT


@cache
def _pattern(dtype: np.dtype[Any], seed: int) -> Array:
    """Small positive integers, so that every way of computing a case gives the same bits."""
    real, imaginary = np.random.default_rng(seed).integers(1, 256, (2, _PERIOD))
    values: Array = real + 1j * imaginary if dtype.kind == "c" else real
    return values.astype(dtype)


def _fill(memory: Array, seed: int) -> Array:
    pattern = _pattern(memory.dtype, seed)
    whole, rest = divmod(memory.size, _PERIOD)
    memory[: whole * _PERIOD].reshape(whole, _PERIOD)[:] = pattern
    memory[whole * _PERIOD :] = pattern[:rest]
    return memory


def _blocks(box: tuple[slice, ...]) -> Iterator[tuple[slice, ...]]:
    """Halve the longest side until a block fits in cache, where NumPy transposes quickly."""
    sides = [side.stop - side.start for side in box]
    if math.prod(sides) <= _BLOCK_ELEMENTS:
        yield box
        return
    axis = sides.index(max(sides))
    middle = box[axis].start + sides[axis] // 2
    for half in slice(box[axis].start, middle), slice(middle, box[axis].stop):
        yield from _blocks((*box[:axis], half, *box[axis + 1 :]))


def _same_bytes(left: Array, right: Array) -> bool:
    if (left.dtype, left.size) != (right.dtype, right.size):
        return False
    order: int = ctypes.CDLL(None).memcmp(left.ctypes, right.ctypes, ctypes.c_size_t(left.nbytes))
    return order == 0
