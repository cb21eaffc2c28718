"""The ceiling: a plain copy that moves as many bytes as the case."""

import ctypes
import platform
from collections.abc import Iterator
from functools import partial

import blas_ext as bx
from bench.cases import Case
from bench.contenders import Entry, native
from bench.problem import Problem

_LIBRARY = native.openmp_library("ceiling")
_COPIES = ["threaded_memcpy", *(["streaming_copy"] if platform.machine() == "x86_64" else [])]
# Below this size, starting threads may cost more than they save.
_ONE_THREAD_BYTES = 1 << 20


def entries(problem: Problem) -> Iterator[Entry]:
    size = problem.case.bytes_moved // 2
    copy = Problem(Case("omatcopy", "uint8", (1, size), "N"))
    copy.expected = copy.a
    arguments = (copy.out.ctypes.data_as(ctypes.c_void_p), copy.a.ctypes.data_as(ctypes.c_void_p))
    for threads in {bx.get_num_threads(), *([1] if size < _ONE_THREAD_BYTES else [])}:
        for name in _COPIES:
            call = partial(_LIBRARY[name], *arguments, ctypes.c_size_t(size), threads)
            yield Entry(f"{name}, threads={threads}", call, copy)
