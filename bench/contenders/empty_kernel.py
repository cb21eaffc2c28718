"""The least that a call on a queue can cost: an empty kernel, submitted from C++."""

import ctypes
from collections.abc import Iterator
from functools import partial

import dpctl.program

from bench.contenders import Entry, native
from bench.contenders.cpu_queue import QUEUE, QUEUE_POINTER
from bench.problem import Problem

_LIBRARY = native.sycl_library("empty_kernel")
_PROGRAM = dpctl.program.create_program_from_source(QUEUE, "kernel void empty() {}")
_KERNEL = _PROGRAM.get_sycl_kernel("empty")


def entries(problem: Problem) -> Iterator[Entry]:
    kernel = ctypes.c_void_p(_KERNEL.addressof_ref())
    yield Entry("submit and wait", partial(_LIBRARY.submit_and_wait, QUEUE_POINTER, kernel), None)
