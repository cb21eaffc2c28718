"""oneMKL's SYCL routines on a CPU queue, which reads the NumPy arrays directly.

On a CPU device they run MKL's C routines. Loading those first gives them OpenMP threads, with
which they transpose about twice as fast as with the TBB layer that they are linked to.
"""

import ctypes
from collections.abc import Iterator
from ctypes import c_char, c_double, c_int64
from functools import partial
from typing import Any

from bench.contenders import Call, Entry, blas, in_turn, mkl_peer, native  # noqa: F401
from bench.contenders.cpu_queue import QUEUE_POINTER
from bench.problem import Array, Problem

_SHIM = native.sycl_library(
    "onemkl_peer",
    "-DMKL_ILP64",
    "-Wl,--no-as-needed",
    *(
        str(native.intel_library(f"mkl_{name}"))
        for name in ("sycl_blas", "intel_ilp64", "tbb_thread", "core")
    ),
)


class _Matrix(ctypes.Structure):
    _fields_ = (("data", ctypes.c_void_p), ("ld", c_int64), ("batch_stride", c_int64))


def entries(problem: Problem) -> Iterator[Entry]:
    case, a, b, out = problem.case, problem.a, problem.b, problem.out
    if not blas.can_express(case):
        return

    def call(routine: str, trans: str, shape: tuple[int, ...], alpha: float, *rest: Any) -> Call:
        letters = map(c_char, (blas.PREFIXES[case.dtype] + trans).encode())
        sides = map(c_int64, shape[-2:])
        return partial(_SHIM[routine], QUEUE_POINTER, *letters, *sides, c_double(alpha), *rest)

    def copy(routine: str, x: Array, into: Array, *rest: Any) -> Call:
        return call(routine, case.trans, x.shape, case.alpha, _matrix(x), _matrix(into), *rest)

    match case.routine:
        case "omatcopy" if a.ndim == 3:
            yield Entry("omatcopy_batch", copy("omatcopy_batch", a, out, c_int64(len(a))), problem)
        case "omatcopy" | "transpose":
            if calls := [copy("omatcopy", *pair) for pair in blas.matrix_pairs(problem)]:
                yield Entry("omatcopy", in_turn(*calls), problem)
        case "imatcopy":
            yield Entry("imatcopy", copy("imatcopy", a, out), problem)
        case "omatadd":
            # oneMKL lets the output overlap only an untransposed input.
            before = []
            if case.out == "a" and case.b_is_a:
                b = problem.spare
                before.append(call("omatcopy", "N", a.shape, 1, _matrix(a), _matrix(b)))
            terms = (_matrix(a), c_double(case.beta), _matrix(b), _matrix(out))
            add = call("omatadd", case.trans, out.shape, case.alpha, *terms)
            yield Entry("omatadd", in_turn(*before, add), problem)


def _matrix(array: Array) -> _Matrix:
    return _Matrix(array.ctypes.data, blas.step(array, -2), blas.step(array, 0))
