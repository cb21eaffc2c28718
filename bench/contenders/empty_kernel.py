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
submit_and_wait = partial(
    _LIBRARY.submit_and_wait, QUEUE_POINTER, ctypes.c_void_p(_KERNEL.addressof_ref())
)


def entries(problem: Problem) -> Iterator[Entry]:
    yield Entry("submit and wait", submit_and_wait, None)
