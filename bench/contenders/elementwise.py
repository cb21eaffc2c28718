"""The formulations that NumPy, PyTorch and dpnp share: elementwise functions on strided views."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from bench.contenders import Call, in_turn
from bench.problem import Array, Problem

Formulations = Iterator[tuple[str, Call]]

_NARROW_SIDE = 8


@dataclass(frozen=True)
class Library:
    module: Any  # with NumPy's `add`, `multiply` and `concatenate`
    view: Callable[[Array], Any]  # the library's array on the same memory
    copy: Callable[[Any, Any], object]  # destination first
    conjugate: Callable[..., object]


def formulations(library: Library, problem: Problem) -> Formulations:
    """Ways to fill a preallocated output."""
    if problem.case.routine == "concatenate":
        terms, out = [library.view(term) for term in problem.terms], library.view(problem.out)
        yield "concatenate", partial(library.module.concatenate, terms, axis=-1, out=out)
    elif problem.case.routine == "omatadd":
        yield from _sums(library, problem)
    else:
        yield from _copies(library, problem)


def scaling(library: Library, out: Any, factor: float) -> list[Call]:
    """The steps, one or none, that scale an output in place."""
    return [] if factor == 1 else [partial(library.module.multiply, out, factor, out=out)]


def _copies(library: Library, problem: Problem) -> Formulations:
    case, [term] = problem.case, problem.terms
    x, out = library.view(term), library.view(problem.out)
    scale = scaling(library, out, case.alpha)
    if case.out == "a":
        spare = library.view(problem.spare.reshape(term.shape))
        there, back = partial(library.copy, spare, x), partial(library.copy, out, spare)
        yield "copy through a temporary", in_turn(there, back, *scale)
        return

    copy = partial(library.copy, out, x)
    if case.trans == "C":
        yield "conjugate", in_turn(partial(library.conjugate, x, out=out), *scale)
        in_place = partial(library.conjugate, out, out=out)
        yield "copy, conjugate", in_turn(copy, in_place, *scale)
        return

    yield "copy", in_turn(copy, *scale)
    # PyTorch threads a product by one, but not a transposing copy.
    if case.alpha != 1 or library.module.__name__ == "torch":
        factor = problem.dtype.type(case.alpha).item()
        yield "multiply", partial(library.module.multiply, x, factor, out=out)
    if min(term.shape) <= _NARROW_SIDE:
        axis = int(np.argmin(term.shape))
        planes = zip(np.moveaxis(problem.out, axis, 0), np.moveaxis(term, axis, 0), strict=True)
        steps = [partial(library.copy, *map(library.view, pair)) for pair in planes]
        yield "copy by planes", in_turn(*steps, *scale)


def _sums(library: Library, problem: Problem) -> Formulations:
    """As `alpha * (x + ratio * y)`, which takes the fewest passes."""
    case, add, multiply = problem.case, library.module.add, library.module.multiply
    x, y, out = map(library.view, (*problem.terms, problem.out))
    ratio, scale = case.beta / case.alpha, scaling(library, out, case.alpha)
    if case.out == "a" and (case.b_is_a or ratio != 1):
        partial_sum = library.view(problem.spare.reshape(problem.out.shape))
    else:
        partial_sum = out

    if ratio == 1:
        finish = (
            scale if partial_sum is out else [partial(multiply, partial_sum, case.alpha, out=out)]
        )
        yield "add", in_turn(partial(add, x, y, out=partial_sum), *finish)
    if case.trans == "TT" and ratio == 1:
        a, b, spare = map(library.view, (problem.a, problem.b, problem.spare))
        transpose = partial(library.copy, out, library.view(problem.spare.mT))
        yield "add, copy", in_turn(partial(add, a, b, out=spare), transpose, *scale)
    elif case.out != "a" or partial_sum is not out:
        add_x = partial(add, x, partial_sum, out=out)
        copy_y: list[Call] = [
            partial(library.copy, partial_sum, y),
            *scaling(library, partial_sum, ratio),
        ]
        if case.transposes:
            yield "copy, add", in_turn(*copy_y, add_x, *scale)
        if ratio != 1:
            yield (
                "multiply, add",
                in_turn(partial(multiply, y, ratio, out=partial_sum), add_x, *scale),
            )
