"""PyTorch, on tensors that share the NumPy arrays' memory."""

from collections.abc import Iterator
from functools import partial

import torch

import blas_ext as bx
from bench.contenders import Entry, elementwise, in_turn
from bench.problem import Problem

torch.set_num_threads(bx.get_num_threads())
_TORCH = elementwise.Library(torch, torch.from_numpy, torch.Tensor.copy_, torch.conj_physical)


def entries(problem: Problem) -> Iterator[Entry]:
    if problem.case.flipped or problem.case.broadcast:  # no tensor shares such an array
        return
    for formulation, call in _formulations(problem):
        yield Entry(formulation, call, problem)


def _formulations(problem: Problem) -> elementwise.Formulations:
    case = problem.case
    x, y, out = map(torch.from_numpy, (problem.terms[0], problem.terms[-1], problem.out))
    if case.routine == "norm":
        yield "linalg.norm(a - a.T)", lambda: torch.linalg.norm(x - y)
    elif case.out != "new":
        yield from elementwise.formulations(_TORCH, problem)
        if case.routine == "omatadd" and case.alpha != case.beta and case.out == "separate":
            add = partial(torch.add, x, y, alpha=case.beta / case.alpha, out=out)
            yield "add with alpha", in_turn(add, *elementwise.scaling(_TORCH, out, case.alpha))
    elif case.routine == "omatadd":
        yield "add", lambda: x + y
    else:
        yield "contiguous", x.contiguous
        yield "multiply", lambda: torch.multiply(x, 1, out=torch.empty_like(out))
