"""Runs cases while their kernels compile on all cores. In series, that would take minutes."""

import functools
import os
import time
from collections import deque
from collections.abc import Callable, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar
from unittest import mock

from blas_ext._cuda import compiler
from blas_ext._cuda.geometry import Variant

Case = TypeVar("Case")


class _StillCompiling(BaseException):
    """Not an Exception, which would count as the case's failure."""


def run_while_compiling(run: Callable[[Case], None], cases: Iterable[Case], deadline: float) -> int:
    """A case whose kernel is not ready goes to the back of the line. Returns how many ran."""
    pool = ThreadPoolExecutor(os.cpu_count())
    cached_kernel = compiler.cached_kernel

    @functools.cache
    def start_compiling(variant: Variant, target: str) -> Future[bytes]:
        return pool.submit(cached_kernel, variant, target)

    def kernel_if_ready(variant: Variant, target: str) -> bytes:
        kernel = start_compiling(variant, target)
        if not kernel.done():
            raise _StillCompiling(kernel)
        return kernel.result()

    line: deque[tuple[Case, Future[bytes] | None]] = deque((case, None) for case in cases)
    count = len(line)
    try:
        with mock.patch.object(compiler, "cached_kernel", kernel_if_ready):
            while line and time.monotonic() < deadline:
                case, awaited = line.popleft()
                if awaited is not None:
                    awaited.result()
                try:
                    run(case)
                except _StillCompiling as pending:
                    line.append((case, pending.args[0]))
    finally:
        pool.shutdown(cancel_futures=True)
    return count - len(line)
