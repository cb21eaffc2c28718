"""What a case must leave in its buffers, and what it must return."""

from typing import Any, NamedTuple

import numpy as np

from . import arithmetic
from .case import Array, Case, Scalar, Scale
from .definitions import RESULT, assignments
from .values import guard_length, native, numpy_dtype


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
    real = arithmetic.compute_dtype(dtype, *(buffer.dtype for buffer in buffers.values()))
    guard = guard_length(case)
    after = {
        name: Expected(buffer.copy(), np.zeros(buffer.size, bool))
        for name, buffer in buffers.items()
    }
    steps = assignments(case)
    for target, reads in steps:
        terms = []
        for given, source, conjugate in reads:
            scalar = arithmetic.rounded(_value(given, dtype), real)
            if scalar.ndim > 0 or scalar != 0:
                elements = native(np.asarray(buffers[source.buffer][guard + source.positions]))
                terms.append(arithmetic.Term(scalar, elements, conjugate))
        if case.routine == "norm":
            order = case.arguments.get("ord", "fro")
            exact = arithmetic.norm(terms, target.positions.shape, dtype, order)
            return after | {RESULT: Expected(exact, np.array(True))}
        elements = arithmetic.combine(terms, target.positions.shape, dtype, real)
        computed = not arithmetic.is_move(terms, dtype)
        if target.buffer == RESULT and RESULT not in after:
            shape = _result_shape(case, [step.target.positions for step in steps])
            after[RESULT] = Expected(np.empty(shape, dtype), np.empty(shape, bool))
        index = target.positions + (0 if target.buffer == RESULT else guard)
        after[target.buffer].elements.reshape(-1)[index] = elements
        after[target.buffer].computed.reshape(-1)[index] = computed
        if case.routine == "imatcopy":
            elements = elements.astype(buffers[target.buffer].dtype)
            after[RESULT] = Expected(elements, np.full(elements.shape, computed))
    return after


def _result_shape(case: Case, slots: list[Array]) -> tuple[int, ...]:
    shape: tuple[int, ...] = slots[0].shape
    return np.concatenate(slots, case.arguments.get("axis") or 0).shape if slots[1:] else shape


def _value(given: complex | Scalar | Scale, dtype: np.dtype[Any]) -> Any:
    """As the routine is given it."""
    if isinstance(given, Scale):
        return np.array(given.values).astype(numpy_dtype(given.dtype)).reshape(given.shape)
    return np.array(given.value).astype(dtype) if isinstance(given, Scalar) else given
