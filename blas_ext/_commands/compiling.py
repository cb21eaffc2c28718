"""``python -m blas_ext compile``: fills the cache of kernels, on all cores."""

import contextlib
import os
import re
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from typing import Any, NamedTuple

from blas_ext import _cpu_quota, _explain, _kernel_cache, _settings
from blas_ext._commands.progress import Progress
from blas_ext._conformance import Case, Space, cases_for, open_space
from blas_ext._conformance.checking import Call
from blas_ext._conformance.values import make_buffers
from blas_ext._errors import DeviceError

# NVRTC compiles a kernel for each mix of types. These suites have every pair, and every format.
_CONVERTING_SUITES = (
    "conversion_pairs",
    "channel_scales",
    "quantized",
    "dequantized",
    "to_formats",
    "from_formats",
)


class _Job(NamedTuple):
    name: str
    work: int
    compile: Callable[[], object]


def run(device: str) -> int:
    space, start = open_space(device), time.monotonic()
    if device == "host":
        print("host: its kernels were compiled with the package")
        return 0
    if problem := _why_not_kept(space):
        raise DeviceError(f"compiled kernels can't be kept: {problem}")
    count = compile_kernels(space, cases_for(space, suites=_CONVERTING_SUITES))
    seconds = time.monotonic() - start
    done = f"compiled {count} kernels, in {seconds:.0f} s" if count else "no kernel needs compiling"
    print(f"{device}: {done}")
    return 0


def compile_kernels(space: Space, cases: Iterable[Case]) -> int:
    """On SYCL all the device's, and on CUDA those of the cases too. Returns how many were missing.

    If they can't be kept, each is left to its first call.
    """
    if space.device == "host" or _why_not_kept(space):
        return 0
    with contextlib.ExitStack() as helpers:
        if space.device == "cuda":
            jobs = list(_cuda_jobs(space, cases))
        else:
            jobs = list(_sycl_jobs(space.queue.sycl_device, helpers))
        _run_on_all_cores(sorted(jobs, key=lambda job: -job.work))
    return len(jobs)


def _why_not_kept(space: Space) -> str | None:
    from blas_ext._sycl import device_code

    is_ours = space.queue is None or device_code.is_kept_by_us(space.queue.sycl_device)
    return _kernel_cache.why_unwritable() if is_ours else None


def _run_on_all_cores(jobs: list[_Job]) -> None:
    cores = len(os.sched_getaffinity(0))
    pool = ThreadPoolExecutor(min(cores, _cpu_quota.of_process() or cores))
    try:
        running: list[Future[object]] = [pool.submit(job.compile) for job in jobs]
        with Progress(len(jobs), sum(job.work for job in jobs)) as progress:
            for job, future in zip(jobs, running, strict=True):
                progress.begin_step(f"compiling {job.name}")
                while not future.done():
                    with contextlib.suppress(TimeoutError):
                        future.result(timeout=0.5)
                    progress.advance()
                future.result()
                progress.advance(job.work)
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


def _cuda_jobs(space: Space, cases: Iterable[Case]) -> Iterator[_Job]:
    from blas_ext._cuda import compiler, driver, geometry

    print("Finding the kernels that need compiling", flush=True)
    variants = {each for each in geometry.VARIANTS if each.body in ("combine", "norm", "triangle")}
    for case in cases:
        if not space.cannot_run(case):
            # A case that fails says so when it is checked.
            with contextlib.suppress(Exception), space.scope():
                variants |= Call(case, space, make_buffers(case)).explain(_explain.cuda_kernels)
    for target in {driver.device(ordinal).target for ordinal in range(driver.device_count())}:
        for variant in sorted(variants):
            if not compiler.is_cached(variant, target):
                name = compiler.kernel_name(variant).removeprefix("blas_ext_")
                yield _Job(name, 1, partial(compiler.cached_kernel, variant, target))


def _sycl_jobs(device: Any, helpers: contextlib.ExitStack) -> Iterator[_Job]:
    from blas_ext._sycl import device_code, hardware

    if device.backend.name == "cuda":  # whose code is linked
        return
    family = hardware.family_for(device, _settings.current.sycl_kernels)
    compile_one = _InHelpers(device.filter_string, helpers)
    wanted = device_code.modules(lambda its, symbol: its == family or "clear_bytes" in symbol)
    for symbol, spirv in wanted:
        if not device.has_aspect_fp64 and device_code.needs_float64(spirv):
            continue
        if _kernel_cache.read(device_code.cache_key(device, spirv)) is None:
            name = re.findall(r"(?<=\d)(?:cpu|gpu|clear)_[a-z]+|(?<=Li)\d+", symbol)
            yield _Job(" ".join(name), len(spirv), partial(compile_one, symbol))


class _InHelpers(threading.local):
    """Intel's compilers take one kernel at a time, so each thread has a process compile for it."""

    def __init__(self, device: str, helpers: contextlib.ExitStack) -> None:
        self._device, self._helpers = device, helpers
        self._process: subprocess.Popen[str] | None = None

    def __call__(self, symbol: str) -> None:
        if self._process is None:
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", "blas_ext._commands.compile_helper", self._device],
                env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                text=True,
                start_new_session=True,  # Ctrl-C is for the command, which then ends them
            )
            self._helpers.callback(_end, self._process)
        assert self._process.stdin and self._process.stdout
        print(symbol, file=self._process.stdin, flush=True)
        if (answer := self._process.stdout.readline()) != "\n":
            raise DeviceError(answer.strip() or f"the device's compiler ended on {symbol}")


def _end(helper: subprocess.Popen[str]) -> None:
    if sys.exception() is not None:
        helper.kill()
    with contextlib.suppress(OSError), helper:  # which closes its input, and waits
        pass
