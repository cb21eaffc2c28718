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
    for formulation, call in (_conversions if problem.case.result else _formulations)(problem):
        yield Entry(formulation, call, problem)


def _conversions(problem: Problem) -> elementwise.Formulations:
    case = problem.case
    out = torch.from_numpy(problem.out.view("u1")).view(getattr(torch, case.result))
    if not problem.dtype.isnative:
        raw = torch.from_numpy(problem.a.view("u1").reshape(*case.shape, -1))
        yield "flip the bytes, copy", lambda: out.copy_(raw.flip(-1).view(out.dtype)[..., 0].T)
        return
    a = torch.from_numpy(problem.a.view("u1")).view(getattr(torch, case.dtype))
    x = a.permute(case.axes)
    if case.normalised:
        scale, shift = torch.from_numpy(problem.scale), torch.from_numpy(problem.shift)
        yield "addcmul", partial(torch.addcmul, shift, x, scale, out=out)
        planes = out if case.result == "float32" else torch.empty(out.shape)
        last = partial(torch.addcmul, shift, planes, scale, out=out)
        yield "copy, addcmul", in_turn(partial(planes.copy_, x), last)
        return
    scaling = elementwise.scaling(_TORCH, out, case.alpha)
    yield "copy", in_turn(partial(out.copy_, x), *scaling)
    if "float8" in case.dtype + case.result:  # which has no arithmetic
        yield "convert, copy", lambda: out.copy_(a.to(out.dtype).T)
        return
    yield "multiply", partial(torch.multiply, x, case.alpha, out=out)
    narrow = torch.empty(a.shape, dtype=out.dtype)
    if out.itemsize < a.itemsize:
        turn = partial(torch.multiply, narrow.T, case.alpha, out=out)
        yield "convert, multiply", in_turn(partial(narrow.copy_, a), turn)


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
