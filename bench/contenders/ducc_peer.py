"""ducc0, whose copy between strided arrays is blocked and threaded."""

from collections.abc import Iterator
from functools import partial

import ducc0

import blas_ext as bx
from bench.contenders import Entry
from bench.problem import Problem


def entries(problem: Problem) -> Iterator[Entry]:
    """It has no elements of under four bytes."""
    if problem.case.routine == "transpose" and problem.dtype.itemsize >= 4:
        call = partial(ducc0.misc.transpose, problem.terms[0], problem.out, bx.get_num_threads())
        yield Entry("misc.transpose", call, problem)
