"""OpenBLAS's C routines, which use one thread whatever it is allowed."""

import ctypes
import os
from collections.abc import Iterator
from functools import partial
from typing import Any

from bench.contenders import Call, Entry, blas, in_turn
from bench.problem import Array, Problem

# The variable would replace the kernels that OpenBLAS picks for this CPU when it is loaded.
os.environ.pop("OPENBLAS_CORETYPE", None)

import scipy_openblas32

_OPENBLAS = ctypes.CDLL(
    os.path.join(scipy_openblas32.get_lib_dir(), scipy_openblas32.get_library(fullname=True))
)
_ROW_MAJOR = 101
_TRANS = {"N": 111, "T": 112, "C": 113}


def entries(problem: Problem) -> Iterator[Entry]:
    case, a, b, out = problem.case, problem.a, problem.b, problem.out
    if not blas.can_express(case):
        return

    def call(routine: str, *arguments: Any) -> Call:
        function = _OPENBLAS[f"scipy_cblas_{blas.PREFIXES[case.dtype]}{routine}"]
        return partial(function, _ROW_MAJOR, *arguments)

    def scalar(value: float) -> Any:
        typed = blas.scalar(value, case.dtype)
        return ctypes.pointer(typed) if problem.dtype.kind == "c" else typed

    def omatcopy(trans: str, alpha: float, x: Array, out: Array) -> Call:
        return call("omatcopy", _TRANS[trans], *x.shape, scalar(alpha), *_matrix(x), *_matrix(out))

    def accumulate(trans: str, alpha: float, x: Array, beta: float) -> Call:
        """`out = alpha*op(x) + beta*out`"""
        flags = (_TRANS[trans], _TRANS["N"])
        terms = (scalar(alpha), *_matrix(x), scalar(beta), *_matrix(out))
        return call("geadd", *flags, *out.shape, *terms)

    transa, transb = case.trans[0], case.trans[-1]
    match case.routine:
        case "omatcopy" | "transpose":
            if calls := [omatcopy(transa, case.alpha, *x) for x in blas.matrix_pairs(problem)]:
                yield Entry("omatcopy", in_turn(*calls), problem)
        case "imatcopy":
            arguments = (*a.shape, scalar(case.alpha), *_matrix(a), blas.step(out, -2))
            yield Entry("imatcopy", call("imatcopy", _TRANS[transa], *arguments), problem)
        case "omatadd":
            if case.out == "a" and not case.b_is_a:
                yield Entry("geadd", accumulate(transb, case.beta, b, case.alpha), problem)
            if case.out == "a":
                spare = problem.spare
                steps = [
                    omatcopy(transb, case.beta, b, spare),
                    accumulate("N", 1, spare, case.alpha),
                ]
            elif transa == "N":
                steps = [omatcopy(transb, case.beta, b, out), accumulate("N", case.alpha, a, 1)]
            else:
                spare = problem.spare.reshape(out.shape)
                steps = [
                    omatcopy(transb, case.beta, b, out),
                    omatcopy(transa, case.alpha, a, spare),
                ]
                steps.append(accumulate("N", 1, spare, 1))
            yield Entry("omatcopy, geadd", in_turn(*steps), problem)


def _matrix(array: Array) -> tuple[ctypes.c_void_p, int]:
    return blas.pointer(array), blas.step(array, -2)
