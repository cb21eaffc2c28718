"""blas_ext on a dpctl CPU queue."""

from collections.abc import Iterator
from types import ModuleType

import blas_ext
from bench.contenders import Entry
from bench.contenders.cpu_queue import QUEUE, as_usm, usm_empty
from bench.contenders.ours import array_call, numpy_call, operands
from bench.problem import Problem


def on_numpy_arrays(problem: Problem, bx: ModuleType = blas_ext) -> Iterator[Entry]:
    yield Entry(problem.case.routine, numpy_call(problem, QUEUE, bx), problem)


def on_usm_arrays(problem: Problem) -> Iterator[Entry]:
    problem = problem.copied_to(usm_empty)
    a, b, out = map(as_usm, operands(problem))
    yield Entry(problem.case.routine, array_call(problem.case, a, b, out), problem)
