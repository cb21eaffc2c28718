"""What a case must leave in its buffers, and what it must return."""

from typing import Any, NamedTuple

import numpy as np

from . import arithmetic
from .case import Array, Case, Scalar
from .definitions import RESULT, Read, assignments
from .values import guard_length, numpy_dtype


class Expected(NamedTuple):
    """Elements, and which of them were computed: there any NaN may stand for any other."""

    elements: Array
    computed: Array


@np.errstate(all="ignore")
def expect(case: Case, buffers: dict[str, Array]) -> dict[str, Expected]:
    """Each buffer after the call, and under ``RESULT`` the result, unless the call fills ``out``.

    ``buffers`` is left alone, so every input is read as it was before the call.
    """
    dtype = numpy_dtype(case.dtype)
    guard = guard_length(case)
    after = {
        name: Expected(buffer.copy(), np.zeros(buffer.size, bool))
        for name, buffer in buffers.items()
    }
    steps = assignments(case)
    for target, reads in steps:
        terms = [_term(read, buffers, guard, dtype) for read in reads]
        if case.routine == "norm":
            order = case.arguments.get("ord", "fro")
            exact = arithmetic.norm(terms, target.positions.shape, dtype, order)
            return after | {RESULT: Expected(exact, np.array(True))}
        elements = arithmetic.combine(terms, target.positions.shape, dtype)
        computed = not arithmetic.is_move(terms)
        if target.buffer == RESULT and RESULT not in after:
            shape = _result_shape(case, [step.target.positions for step in steps])
            after[RESULT] = Expected(np.empty(shape, dtype), np.empty(shape, bool))
        index = target.positions + (0 if target.buffer == RESULT else guard)
        after[target.buffer].elements.reshape(-1)[index] = elements
        after[target.buffer].computed.reshape(-1)[index] = computed
        if case.routine == "imatcopy":
            after[RESULT] = Expected(elements, np.full(elements.shape, computed))
    return after


def _result_shape(case: Case, slots: list[Array]) -> tuple[int, ...]:
    shape: tuple[int, ...] = slots[0].shape
    return np.concatenate(slots, case.arguments.get("axis") or 0).shape if slots[1:] else shape


def _term(
    read: Read, buffers: dict[str, Array], guard: int, dtype: np.dtype[Any]
) -> arithmetic.Term:
    given = read.scalar
    value = complex(np.array(given.value).astype(dtype)) if isinstance(given, Scalar) else given
    scalar = arithmetic.rounded(value, dtype)
    if scalar == 0:
        return arithmetic.Term(0, np.empty(0, dtype), False)
    elements = np.asarray(buffers[read.source.buffer][guard + read.source.positions])
    return arithmetic.Term(scalar, elements, read.conjugate)
