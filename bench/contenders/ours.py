"""blas_ext on the host."""

from collections.abc import Iterator
from functools import partial
from types import ModuleType
from typing import Any

import blas_ext
from bench.cases import Case
from bench.contenders import Call, Entry
from bench.problem import Array, Problem
from blas_ext import _core, _settings


def on_host(problem: Problem, bx: ModuleType = blas_ext) -> Iterator[Entry]:
    yield Entry(problem.case.routine, numpy_call(problem, bx=bx), problem)


def on_host_with_avx2(problem: Problem) -> Iterator[Entry]:
    """Enters only where the host has a wider instruction set to forgo."""
    if "avx512" in _core.supported_isas():
        call = array_call(problem.case, *operands(problem))
        yield Entry(problem.case.routine, call, problem, partial(_settings.override, isa="avx2"))


def through_a_temporary(problem: Problem) -> Iterator[Entry]:
    """What a transpose in place must beat."""
    bx, a, out = blas_ext, problem.a, problem.out
    yield Entry("omatcopy, twice", lambda: bx.omatcopy(bx.omatcopy(a, trans="T"), out=out), problem)


def numpy_call(problem: Problem, queue: Any = None, bx: ModuleType = blas_ext) -> Call:
    if not problem.case.normalised:
        return array_call(problem.case, *operands(problem), queue=queue, bx=bx)
    pixels, shift, scale, out = problem.terms[0], problem.shift, problem.scale, problem.out
    return lambda: bx.omatadd(pixels, shift, alpha=scale, out=out, dtype=out.dtype, queue=queue)


def operands(problem: Problem) -> tuple[Array, Array, Array]:
    """`a`, `b` and `out`, with the gaps that omatcopy2 steps over, and permuted for omatadd."""
    if problem.case.routine == "omatcopy2":
        return problem.with_gaps(problem.a), problem.b, problem.with_gaps(problem.out)
    a, b = problem.terms if problem.case.b_axes else (problem.a, problem.b)
    return a, b, problem.a if problem.case.out == "a" else problem.out


def array_call(
    case: Case, a: Any, b: Any, out: Any, queue: Any = None, bx: ModuleType = blas_ext
) -> Call:
    """The call as a user would write it, with nothing prepared ahead."""
    out = None if case.out == "new" else out
    trans, transb = case.trans[0], case.trans[-1]
    alpha, beta, stride, dtype = case.alpha, case.beta, case.stride, case.result or None
    match case.routine:
        case "omatcopy":
            return lambda: bx.omatcopy(a, trans=trans, alpha=alpha, out=out, queue=queue)
        case "omatcopy2":
            return lambda: bx.omatcopy2(
                a, trans=trans, alpha=alpha, stridea=stride, strideb=stride, out=out, queue=queue
            )
        case "omatadd":
            return lambda: bx.omatadd(
                a, b, transa=trans, transb=transb, alpha=alpha, beta=beta, out=out, queue=queue
            )
        case "imatcopy":
            return lambda: bx.imatcopy(a, trans=trans, alpha=alpha, queue=queue)
        case "transpose":
            return lambda: bx.transpose(
                a, case.axes, alpha=alpha, out=out, queue=queue, dtype=dtype
            )
        case "concatenate":
            return lambda: bx.concatenate([a, b], axis=-1, out=out, queue=queue)
        case "norm":
            return lambda: bx.norm(
                a, b=b, transa=trans, transb=transb, alpha=alpha, beta=beta, queue=queue
            )
