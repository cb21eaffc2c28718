"""dpnp on a CPU queue. It takes only USM arrays, so it gets a copy of the operands."""

from collections.abc import Iterator

import dpnp

from bench.contenders import Entry, elementwise, in_turn
from bench.contenders.cpu_queue import QUEUE, as_usm, usm_empty
from bench.problem import Problem

_DPNP = elementwise.Library(dpnp, as_usm, dpnp.copyto, dpnp.conjugate)


def entries(problem: Problem) -> Iterator[Entry]:
    if problem.case.out != "new":
        problem = problem.copied_to(usm_empty)
        for formulation, call in elementwise.formulations(_DPNP, problem):
            yield Entry(formulation, in_turn(call, QUEUE.wait), problem)
