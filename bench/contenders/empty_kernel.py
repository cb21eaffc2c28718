"""The least that a call on a queue can cost: an empty kernel, submitted from C++."""

from collections.abc import Iterator
from functools import partial

from bench.contenders import Entry, native
from bench.contenders.cpu_queue import QUEUE_POINTER
from bench.problem import Problem

_LIBRARY = native.sycl_library("empty_kernel")


def entries(problem: Problem) -> Iterator[Entry]:
    yield Entry("submit and wait", partial(_LIBRARY.submit_and_wait, QUEUE_POINTER), None)
