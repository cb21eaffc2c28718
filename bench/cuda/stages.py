"""The stages of `python -m bench.cuda`. Each goes on after a failure, and fails at its end."""

import argparse
import contextlib
import itertools
import json
import math
import os
import random
import statistics
import sys
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np

import blas_ext as bx
from bench.cases import GROUPS, Case
from bench.cuda.contenders import Placed
from bench.cuda.libraries import Library, capture_and_replay, open_libraries
from blas_ext import _conformance
from blas_ext._benchmark import CALLS, Bench, Clock, Time
from blas_ext._commands import benchmark as benchmark_command
from blas_ext._commands.compiling import compile_kernels
from blas_ext._cuda import geometry

_TIMED = [
    (name, case)
    for name in ("large", "norm", "tiny", "cache", "hptt")  # the main ones first
    for group in GROUPS
    if group.name == name
    for case in group.cases[:: 4 if name == "hptt" else 1]
]
# An aligned and an unaligned transpose for each size of element.
_SWEPT = [
    Case("omatcopy", dtype, (rows + odd, 8192 + odd))
    for dtype, rows in [
        ("uint8", 16384),
        ("float16", 8192),
        ("float32", 4096),
        ("float64", 2048),
        ("complex128", 1024),
    ]
    for odd in (0, 1)
]
_TUNINGS = [
    geometry.Tuning(*row)
    for row in itertools.product((64, 128, 256), (4096, 8192, 16384, 20480), (4, 6, 12, 32))
]


_THREAD_COUNTS = (1, 2, 4, 8, 16)
_MOST_FAILURES_SHOWN = 20

_failures: list[str] = []


class _WrongResultError(Exception):
    pass


def _fail(report: str) -> None:
    _failures.append(report)
    if len(_failures) <= _MOST_FAILURES_SHOWN:
        print(f"FAILED {report}", flush=True)


@contextlib.contextmanager
def _going_on(subject: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        _fail(f"{subject}: {type(error).__name__}: {error}")


def prepare(options: argparse.Namespace) -> None:
    """Compile, on all cores, the kernels that are not made for a pair of types."""
    bx.show_config()
    compile_kernels(_conformance.open_space(options.device), [])


def benchmark(options: argparse.Namespace) -> None:
    """What a user's `python -m blas_ext benchmark` shows."""
    report = str(options.out / "benchmark.json")
    if benchmark_command.run(options.device, report, side=64 if options.toy else None):
        _fail("a call of the benchmark")


def threads(options: argparse.Namespace) -> None:
    """The same calls on the host, with each count of threads that the machine has."""
    counts = [count for count in _THREAD_COUNTS if count <= bx.get_num_threads()]
    bench = Bench(_conformance.open_space("host"), 64 if options.toy else None)
    print(f"{benchmark_command.processor_name()}: GB/s, and the fraction of a threaded copy")
    print(f"{'':60}", *(f"{count:>5} threads" for count in counts))
    rows = []
    for call in CALLS:
        with _going_on(call.name):
            results = []
            for count in counts:
                bx.set_num_threads(count)
                results.append(bench.measure(call))
            if not all(result.is_right for result in results):
                raise _WrongResultError
            rates = [(each.gigabytes_a_second, each.fraction_of_copy) for each in results]
            cells = (f"{rate:8.1f} {fraction:4.2f}" for rate, fraction in rates)
            print(f"{call.name:29}{results[0].data:31}", *cells, flush=True)
            by_count = {
                count: {"GB/s": rate, "fraction_of_copy": fraction}
                for count, (rate, fraction) in zip(counts, rates, strict=True)
            }
            rows.append({"call": call.name, "data": results[0].data, "threads": by_count})
            (options.out / "threads.json").write_text(json.dumps(rows, indent=1))


def glance(options: argparse.Namespace) -> None:
    """A short conformance run, with the library that is timed."""
    space = _conformance.open_space(options.device)
    cases = _conformance.cases_for(space)[:: 500 if options.toy else 25]
    (options.out / "glance.txt").write_text(_check(cases, space))


def conformance(options: argparse.Namespace) -> None:
    reports = []
    for space in _conformance.open_spaces(options.device):
        reports.append(_check(_conformance.cases_for(space)[:: 50 if options.toy else 1], space))
        (options.out / "conformance.txt").write_text("\n".join(reports))


def capture(options: argparse.Namespace) -> None:
    """A kernel's first use loads a module, which might spoil a graph that is being captured."""
    libraries = open_libraries(options.device) if options.device == "cuda" else []
    # Each size of element has its own kernel, so each library makes a first use.
    for library, dtype in zip(libraries, ("float32", "float64"), strict=False):
        values = np.arange(96 * 160, dtype=dtype).reshape(96, 160)
        a, out = (
            library.space.upload(each.ravel()).reshape(each.shape)
            for each in (values, np.zeros_like(values.T))
        )
        with _going_on(f"{library.name}, a graph that holds a kernel's first use"):
            capture_and_replay(library, partial(bx.omatcopy, a, trans="T", out=out))
            if not np.array_equal(library.space.download(out), values.T):
                raise _WrongResultError
            print(f"{library.name}: a kernel's first use can be captured")


def sample(options: argparse.Namespace) -> None:
    """For a sanitizer: buffers that end at their last element, and no pool to hide an overrun."""
    os.environ["PYTORCH_NO_CUDA_MEMORY_CACHING"] = "1"
    library = open_libraries(options.device)[0]
    if library.name == "cupy":
        library.module.cuda.set_allocator(None)
    cases = _conformance.cases_for(library.space, suites=("unguarded",))
    random.Random(0).shuffle(cases)
    _check(cases, library.space, deadline=time.monotonic() + options.seconds)


def _check(
    cases: list[_conformance.Case], space: _conformance.Space, deadline: float = math.inf
) -> str:
    runnable, ran, failed = [case for case in cases if not space.cannot_run(case)], 0, 0
    if deadline == math.inf:
        compile_kernels(space, runnable)
    for case in itertools.takewhile(lambda _: time.monotonic() < deadline, runnable):
        if error := _conformance.failure(case, space):
            _fail(f"{error}\n{_conformance.reproducer(case, space)}")
        ran, failed = ran + 1, failed + bool(error)
    report = f"{space.memory}: ran {ran} of {len(cases)} cases, and {failed} failed"
    print(report)
    return report


def timings(options: argparse.Namespace) -> None:
    libraries = open_libraries(options.device)
    clock = Clock(libraries[0].space, options.toy)
    columns = ["copy", "blas_ext", "geam", *(library.name for library in libraries)]
    print(f"{'':56} {'GB/s of the kernels':>{10 * len(columns) - 1}} {'our microseconds':>19}")
    print(f"{'':56}", *(f"{name:>9}" for name in (*columns, "kernel", "call")))
    rows, shares = [], []
    for group, full_case in _TIMED:
        case = full_case.at_toy_size() if options.toy else full_case
        times: dict[str, Time] = {}
        with _going_on(case.name):
            times = _time_contenders(case, libraries, clock)
        rates = {name: case.bytes_moved / t.device_seconds / 1e9 for name, t in times.items()}
        microseconds = {
            name: {"kernel": 1e6 * t.device_seconds, "call": 1e6 * t.host_seconds}
            for name, t in times.items()
        }
        cells = (f"{rates[name]:9.1f}" if name in rates else f"{'-':>9}" for name in columns)
        ours = (f"{value:9.1f}" for value in microseconds.get("blas_ext", {}).values())
        print(f"{case.name:56}", *cells, *ours, flush=True)
        rows.append({"case": case.name, "GB/s": rates, "microseconds": microseconds})
        (options.out / "timings.json").write_text(json.dumps(rows, indent=1))
        if group == "large" and rates.keys() >= {"blas_ext", "copy"}:
            shares.append(rates["blas_ext"] / rates["copy"])
    print(f"Large cases average {statistics.mean(shares or [math.nan]):.2f} of a copy.")


def _time_contenders(case: Case, libraries: list[Library], clock: Clock) -> dict[str, Time]:
    placed = [Placed(case, library) for library in libraries]
    expected = placed[0].problem.solve()
    times = {"copy": clock.time(placed[0].plain_copy())}
    for name, prepare_call in ("blas_ext", placed[0].ours), ("geam", placed[0].geam):
        with _going_on(f"{name} on {case.name}"):
            if (call := prepare_call()) is not None:
                if not placed[0].is_solved_by(call, expected):
                    raise _WrongResultError
                times[name] = clock.time(call)
    for library, each in zip(libraries, placed, strict=True):
        with _going_on(f"{library.name} on {case.name}"):
            times[library.name] = min(map(clock.time, each.formulations()))
    return times


def sweep(options: argparse.Namespace) -> None:
    """Block shapes are run-time values, so this compiles nothing. The host ignores them."""
    library = open_libraries(options.device)[0]
    clock = Clock(library.space, options.toy)
    results = {}
    for case in map(Case.at_toy_size, _SWEPT) if options.toy else _SWEPT:
        with _going_on(case.name):
            rates = _sweep_case(
                Placed(case, library), clock, _TUNINGS[: 1 if options.toy else None]
            )
            results[case.name] = [{**each._asdict(), "GB/s": rate} for each, rate in rates.items()]
            (options.out / "sweep.json").write_text(json.dumps(results, indent=1))


def _sweep_case(
    placed: Placed, clock: Clock, tunings: list[geometry.Tuning]
) -> dict[geometry.Tuning, float]:
    case, expected, call = placed.problem.case, placed.problem.solve(), placed.ours()
    rates = {}
    for tuning in [table := geometry.TUNING, *tunings]:
        geometry.tuning = tuning
        rates[tuning] = case.bytes_moved / clock.time(call).device_seconds / 1e9
    best = geometry.tuning = max(rates, key=rates.__getitem__)
    if not placed.is_solved_by(call, expected):
        raise _WrongResultError(best)
    print(f"{case.name:36} table {rates[table]:7.1f} GB/s, best {rates[best]:7.1f} with {best}")
    return rates


def main() -> None:
    functions = prepare, glance, benchmark, timings, threads, capture, conformance, sweep, sample
    stages = {stage.__name__: stage for stage in functions}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("stage", choices=stages)
    parser.add_argument("--device", required=True)
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--seconds", type=float)
    parser.add_argument("--toy", action="store_true")
    options = parser.parse_args()
    try:
        stages[options.stage](options)
    except bx.DeviceError as error:
        sys.exit(f"error: {error}")
    if _failures:
        (options.out / f"{options.stage}-failures.txt").write_text("\n".join(_failures))
        sys.exit(f"{len(_failures)} failed")
