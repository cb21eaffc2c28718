"""Runs one case in a memory space, and compares whole buffers with the oracle's."""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np

import blas_ext
from blas_ext import _settings

from .arithmetic import NORM_TOLERANCE_IN_EPS, compute_dtype
from .case import Array, Case, Scalar, Scale, View
from .definitions import IN_PLACE, RESULT, SCALES
from .oracle import Expected, expect
from .spaces import Space
from .spaces.base import NumpySpace
from .values import bits, guard_length, make_buffers, native, numpy_dtype, part_dtype


class Mismatch(AssertionError):
    """The product and the oracle disagree."""


class Call:
    """A case's operands, placed in a memory space."""

    def __init__(self, case: Case, space: Space, contents: dict[str, Array]) -> None:
        self._case = case
        self._space = space
        self._dtype = numpy_dtype(case.dtype)
        self._guard = guard_length(case)
        self._buffers = {name: space.upload(array) for name, array in contents.items()}
        # Equal views become one object, as in `omatadd(a, a, out=a)`.
        self._arrays: dict[View, Any] = {}
        self.routine = operator.attrgetter(case.routine)(blas_ext)
        operands = {name: self._operand(value) for name, value in case.arguments.items()}
        self.is_onemkl = "." in case.routine
        self.args = (space.queue, *operands.values()) if self.is_onemkl else ()
        self.kwargs = {} if self.is_onemkl else {**operands, "queue": space.queue}

    def run(self) -> Any:
        with _settings.override(**self._space.settings | self._case.settings):
            result = self.routine(*self.args, **self.kwargs)
            if self.is_onemkl:
                result.wait()
        return result

    def explain(self, explain: Callable[..., Any] = blas_ext.explain) -> Any:
        with _settings.override(**self._space.settings | self._case.settings):
            return explain(self.routine, *self.args, **self.kwargs)

    def contents(self) -> dict[str, Array]:
        return {name: self._space.download(buffer) for name, buffer in self._buffers.items()}

    def _operand(self, value: object) -> Any:
        if isinstance(value, list):
            return [self._operand(item) for item in value]
        if isinstance(value, Scalar):
            return self._space.upload(np.array([value.value]).astype(self._dtype))
        if isinstance(value, Scale):
            return self._scale(value)
        if not isinstance(value, View):
            return value
        if value not in self._arrays:
            self._arrays[value] = self._space.view(
                self._buffers[value.buffer], self._guard + value.offset, value.shape, value.strides
            )
        return self._arrays[value]

    def _scale(self, scale: Scale) -> Any:
        space = NumpySpace("host", "numpy") if scale.on_host else self._space
        values = np.array(scale.values).astype(numpy_dtype(scale.dtype))
        stored = np.repeat(values if scale.step > 0 else values[::-1], abs(scale.step))
        first = 0 if scale.step > 0 else stored.size - 1
        return space.view(space.upload(stored), first, scale.shape, (scale.step,) * scale.axis)


def check(case: Case, space: Space) -> None:
    """Raise ``Mismatch`` unless the call does exactly what its definition says."""
    with space.scope():
        _check(case, space)


def _check(case: Case, space: Space) -> None:
    contents = make_buffers(case)
    expected = expect(case, contents)
    call = Call(case, space, contents)
    result = call.run()
    for name, actual in call.contents().items():
        compare(f"buffer {name!r}", actual, expected[name], -guard_length(case))
    if SCALES in expected:
        result, scales = result
        compare("the scales", space.download(scales), expected[SCALES])
    if case.routine == "norm":
        _compare_norms(case, space.download(result), expected[RESULT].elements)
    elif RESULT in expected:
        actual = space.download(result)
        compare("the result", actual, expected[RESULT])
        order = case.arguments.get("order", "C")
        if case.routine not in IN_PLACE and not actual.flags[f"{order}_CONTIGUOUS"]:  # type: ignore[index]
            raise Mismatch(f"the result is not contiguous in order {order!r}")
    elif not call.is_onemkl and result is not call.kwargs["out"]:
        raise Mismatch("the call did not return `out` itself")


def failure(case: Case, space: Space) -> str | None:
    """What went wrong, an exception from the product included, or None."""
    try:
        check(case, space)
    except Exception as error:
        return f"{type(error).__name__}: {error}"
    return None


def reproducer(case: Case, space: Space) -> str:
    """A script that checks just this case."""
    arguments = "".join(f"    {name!r}: {value!r},\n" for name, value in case.arguments.items())
    options = f"values={case.values!r}, settings={case.settings!r}, guarded={case.guarded}"
    return (
        "from math import inf\n" * (case.arguments.get("ord") == np.inf)
        + "from blas_ext._conformance import Case, Scalar, Scale, View, check, open_space\n"
        + f"case = Case({case.routine!r}, {case.dtype!r}, {{\n{arguments}}}, {options})\n"
        + f"check(case, open_space({space.device!r}, {space.memory!r}))\n"
    )


@np.errstate(all="ignore")
def compare(what: str, actual: Array, expected: Expected, first_cell: int = 0) -> None:
    """Require equal bits, but for which NaN a computed element holds."""
    wanted = expected.elements
    _compare_types(what, actual, wanted.shape, wanted.dtype)
    actual, wanted = native(actual), native(wanted)
    got, want = bits(actual), bits(wanted)
    differing = np.flatnonzero(got != want)
    if not differing.size:
        return
    part = part_dtype(wanted.dtype)
    cells = differing // (got.size // wanted.size)
    both_nan = np.isnan(got[differing].view(part)) & np.isnan(want[differing].view(part))
    wrong = ~(both_nan & expected.computed.reshape(-1)[cells])
    if wrong.any():
        at, cell = differing[wrong][0], cells[wrong][0]
        raise Mismatch(
            f"{what} is wrong in {np.unique(cells[wrong]).size} of {wanted.size} cells; "
            f"cell {first_cell + cell} holds {actual.flat[cell]} (bits {got[at]:#x}), "
            f"not {wanted.flat[cell]} (bits {want[at]:#x})"
        )


@np.errstate(all="ignore")
def _compare_norms(case: Case, actual: Array, exact: Array) -> None:
    dtype = numpy_dtype(case.dtype)
    real = compute_dtype(dtype)
    _compare_types("the norm", actual, exact.shape, real)
    limits = np.finfo(real)
    is_exact = case.arguments.get("ord") == "max" and dtype.kind != "c"
    ulp = np.maximum(exact * limits.eps, limits.smallest_subnormal)
    bound = 0 if is_exact else NORM_TOLERANCE_IN_EPS * ulp
    right = np.isfinite(exact) & (np.abs(actual - exact) <= bound)
    right |= np.isposinf(actual) & ((exact + bound > limits.max) | np.isinf(exact))
    right |= np.isnan(actual) & np.isnan(exact)
    if not right.all():
        at = np.flatnonzero(~right)[0]
        raise Mismatch(f"the norm of matrix {at} is {actual.flat[at]}, not {exact.flat[at]!s}")


def _compare_types(what: str, actual: Array, shape: tuple[int, ...], dtype: np.dtype[Any]) -> None:
    if (actual.shape, actual.dtype) != (shape, dtype):
        raise Mismatch(f"{what} is {actual.dtype} {actual.shape}, not {dtype} {shape}")
