"""NumPy, whose elementwise functions use one thread."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from bench.contenders import Entry, elementwise, in_turn
from bench.problem import Problem

_NUMPY = elementwise.Library(np, np.asarray, np.copyto, np.conjugate)


def entries(problem: Problem) -> Iterator[Entry]:
    x, y = problem.terms[0], problem.terms[-1]
    if problem.case.routine == "norm":
        yield Entry("linalg.norm(a - a.T)", lambda: np.linalg.norm(x - y), problem)
    elif problem.case.normalised:
        planes = problem.out if problem.out.dtype == "f4" else np.empty(x.shape, "f4")
        scale = partial(np.multiply, x, problem.scale, out=planes)
        shift = partial(np.add, planes, problem.shift, out=problem.out, casting="unsafe")
        yield Entry("multiply, add", in_turn(scale, shift), problem)
    elif problem.case.result and problem.case.alpha != 1:
        factor = np.float32(problem.case.alpha)
        yield Entry("multiply", partial(np.multiply, x, factor, out=problem.out), problem)
    elif problem.case.result:
        yield Entry("copy", partial(np.copyto, problem.out, x, casting="unsafe"), problem)
    elif problem.case.out != "new":
        for formulation, call in elementwise.formulations(_NUMPY, problem):
            yield Entry(formulation, call, problem)
    elif problem.case.routine == "omatadd":
        yield Entry("add", lambda: np.add(x, y, order="C"), problem)
    else:
        yield Entry("ascontiguousarray", lambda: np.ascontiguousarray(x), problem)


def multiply(problem: Problem) -> Iterator[Entry]:
    """The yardstick for the cost of a call."""
    a, alpha, out = problem.a, problem.case.alpha, problem.out
    yield Entry("multiply(a.T, alpha, out=b)", lambda: np.multiply(a.T, alpha, out=out), problem)
