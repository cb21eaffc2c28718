"""What a case must leave in its buffers, and what it must return."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from . import arithmetic, blocks, triangles
from .case import Array, Case, Scalar, Scale, View, cells
from .definitions import IN_PLACE, RESULT, SCALES, Cells, assignments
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
    scales = [case.arguments.get(name) for name in ("alpha", "beta")]
    terms_dtypes = (buffers[view.buffer].dtype for view in case.views() if view not in scales)
    real = arithmetic.compute_dtype(dtype, *terms_dtypes)
    guard = guard_length(case)
    after = {
        name: Expected(buffer.copy(), np.zeros(buffer.size, bool))
        for name, buffer in buffers.items()
    }

    def elements_of(source: Cells | View) -> Array:
        at = source.positions if isinstance(source, Cells) else _positions(source)
        return native(np.asarray(buffers[source.buffer][guard + at]))

    if case.routine.endswith("quantize"):
        return _expect_blocks(case, after, elements_of)
    if case.routine.endswith(triangles.ROUTINES):
        return _expect_triangles(case, after, elements_of)
    steps = assignments(case)
    for target, reads in steps:
        terms = []
        for given, source, conjugate in reads:
            value = elements_of(given) if isinstance(given, View) else _value(given, dtype)
            scalar = arithmetic.rounded(value, real)
            if scalar.ndim > 0 or scalar != 0:
                if isinstance(source, Cells):
                    elements = elements_of(source)
                else:
                    elements = arithmetic.rounded(source, real)
                    elements = elements if dtype.kind == "c" else elements.real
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
        if case.routine in IN_PLACE:
            elements = elements.astype(buffers[target.buffer].dtype)
            after[RESULT] = Expected(elements, np.full(elements.shape, computed))
    return after


def _positions(view: View) -> Array:
    return cells(view.offset, view.shape, view.strides)


def _expect_blocks(
    case: Case, after: dict[str, Expected], elements_of: Callable[[View], Array]
) -> dict[str, Expected]:
    given, dtype = case.arguments, numpy_dtype(case.dtype)

    def op(matrix: Array) -> Array:
        return matrix.swapaxes(-2, -1) if given.get("trans", "N").upper() in "TC" else matrix

    def computed(elements: Array) -> Expected:
        return Expected(elements, np.ones(elements.shape, bool))

    name = given.get("format") or given["dtype"]
    plain = given["values"].dtype or case.dtype if "values" in given else name
    stored = blocks.STORED_FORMATS.get(name) or blocks.Stored(plain)
    rounding = given.get("power_of_two")
    rule = "ceil" if rounding is True else rounding or stored.rule
    stored = stored._replace(block=given.get("block") or stored.block, rule=rule)
    tensor_scale = _value(given.get("tensor_scale", 1), dtype)
    scales = elements_of(given["scales"]) if "scales" in given else None
    if case.routine == "quantize":
        values, scales = blocks.quantize(op(elements_of(given["a"])), stored, scales, tensor_scale)
        # A byte's NaN is the one that its format names.
        any_nan = np.full(scales.shape, scales.itemsize > 1)
        return after | {RESULT: computed(values), SCALES: Expected(scales, any_nan)}
    assert scales is not None
    elements = op(
        blocks.dequantize(elements_of(given["values"]), scales, dtype, stored, tensor_scale)
    )
    if (out := given.get("out")) is None:
        return after | {RESULT: computed(elements)}
    index = guard_length(case) + _positions(out)
    after[out.buffer].elements[index], after[out.buffer].computed[index] = elements, True
    return after


def _expect_triangles(
    case: Case, after: dict[str, Expected], elements_of: Callable[[Cells | View], Array]
) -> dict[str, Expected]:
    given = case.arguments
    if "." in case.routine:
        full, packed = triangles.flat_cells(case)
        source, target = (full, packed) if case.routine.endswith("trttp") else (packed, full)
        elements = elements_of(source)
    else:
        first = elements_of(given.get("a") or given["packed"])
        elements = triangles.result_of(case.routine, first, given)
        if "out" not in given:
            return after | {RESULT: Expected(elements, np.zeros(elements.shape, bool))}
        target = Cells(given["out"].buffer, _positions(given["out"]))
    after[target.buffer].elements[guard_length(case) + target.positions] = elements
    return after


def _result_shape(case: Case, slots: list[Array]) -> tuple[int, ...]:
    shape: tuple[int, ...] = slots[0].shape
    return np.concatenate(slots, case.arguments.get("axis") or 0).shape if slots[1:] else shape


def _value(given: complex | Scalar | Scale, dtype: np.dtype[Any]) -> Any:
    """As the routine is given it."""
    if isinstance(given, Scale):
        return np.array(given.values).astype(numpy_dtype(given.dtype)).reshape(given.shape)
    return np.array(given.value).astype(dtype) if isinstance(given, Scalar) else given
