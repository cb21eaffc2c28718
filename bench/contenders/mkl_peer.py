"""Intel MKL's C routines."""

import ctypes
from collections.abc import Iterator
from ctypes import c_char, c_size_t
from functools import partial
from typing import Any

import blas_ext as bx
from bench.cases import Case
from bench.contenders import Call, Entry, blas, in_turn, native
from bench.problem import Array, Problem

_THREADING_GNU = 3
_INTERFACE_ILP64 = 1
_ROW_MAJOR = c_char(b"R")

# Intel's OpenMP runtime would take over the GNU entry points of whatever is loaded after it.
ctypes.CDLL("libgomp.so.1", mode=ctypes.RTLD_GLOBAL)
_MKL = ctypes.CDLL(str(native.intel_library("mkl_rt")))
_MKL.MKL_Set_Threading_Layer(_THREADING_GNU)
_MKL.MKL_Set_Interface_Layer(_INTERFACE_ILP64)  # as oneMKL and dpnp, which share the library
_MKL.MKL_Set_Num_Threads(bx.get_num_threads())


def entries(problem: Problem) -> Iterator[Entry]:
    case, a, b, out = problem.case, problem.a, problem.b, problem.out
    if not blas.can_express(case):
        return
    trans = [c_char(letter.encode()) for letter in case.trans]
    alpha, beta = blas.scalar(case.alpha, case.dtype), blas.scalar(case.beta, case.dtype)

    def call(routine: str, shape: tuple[int, ...], *arguments: Any) -> Call:
        function = _MKL[f"MKL_{blas.PREFIXES[case.dtype].upper()}{routine}"]
        return partial(function, _ROW_MAJOR, *trans, *map(c_size_t, shape[-2:]), alpha, *arguments)

    def omatcopy(a: Array, out: Array) -> Call:
        return call("omatcopy", a.shape, *_matrix(a), *_matrix(out))

    match case.routine:
        case "omatcopy" if a.ndim == 3:
            stacks = (*_matrix(a, 0), *_matrix(out, 0), c_size_t(len(a)))
            routine = "omatcopy_batch_strided"
            yield Entry(routine, call(routine, a.shape, *stacks), problem)
        case "omatcopy" | "transpose":
            if calls := [omatcopy(*pair) for pair in blas.matrix_pairs(problem)]:
                yield Entry("omatcopy", in_turn(*calls), problem)
        case "omatcopy2":
            matrices = (*_matrix(a, -1), *_matrix(out, -1))
            yield Entry("omatcopy2", call("omatcopy2", a.shape, *matrices), problem)
        case "imatcopy":
            ldb = c_size_t(blas.step(out, -2))
            yield Entry("imatcopy", call("imatcopy", a.shape, *_matrix(a), ldb), problem)
        case "omatadd":
            # MKL lets the output overlap only an untransposed input.
            before: list[Call] = []
            if case.out == "a" and case.b_is_a:
                copy = _MKL[f"MKL_{blas.PREFIXES[case.dtype].upper()}omatcopy"]
                one, b = blas.scalar(1, case.dtype), problem.spare
                sides = map(c_size_t, a.shape)
                before.append(
                    partial(copy, _ROW_MAJOR, c_char(b"N"), *sides, one, *_matrix(a), *_matrix(b))
                )
            add = call("omatadd", out.shape, *_matrix(a), beta, *_matrix(b), *_matrix(out))
            yield Entry("omatadd", in_turn(*before, add), problem)


def _matrix(array: Array, *more_axes: int) -> tuple[Any, ...]:
    """The pointer, the leading dimension, and the strides of more axes."""
    return blas.pointer(array), *(c_size_t(blas.step(array, axis)) for axis in (-2, *more_axes))


# MKL stays on one thread unless its first threaded call comes before oneMKL or dpnp is loaded.
next(entries(Problem(Case("omatcopy", "float64", (1000, 1000))))).call()
