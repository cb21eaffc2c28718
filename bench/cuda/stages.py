"""The stages of `python -m bench.cuda`. Each exits with an error if a result is wrong."""

import argparse
import itertools
import json
import os
import random
import statistics
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import blas_ext as bx
from bench.cases import GROUPS, Case
from bench.cuda.contenders import Placed
from bench.cuda.libraries import Clock, open_libraries
from blas_ext import _conformance
from blas_ext._cuda import compiler, driver, geometry

_TIMED = [
    (group.name, case)
    for group in GROUPS
    if group.name in ("tiny", "cache", "large", "norm", "hptt")
    for case in group.cases[:: 4 if group.name == "hptt" else 1]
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


def prepare(options: argparse.Namespace) -> None:
    """Fill the cache of kernels, on all cores."""
    bx.show_config()
    _conformance.open_space(options.device)
    if options.device == "cuda":
        compile_one = partial(compiler.cached_kernel, target=driver.device(0).target)
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            print(f"Compiled {len(list(pool.map(compile_one, geometry.VARIANTS)))} kernels")


def conformance(options: argparse.Namespace) -> None:
    for space in _conformance.open_spaces(options.device):
        cases = _conformance.cases_for(space)
        _check(cases[:: 50 if options.toy else 1], space, deadline=float("inf"))


def sample(options: argparse.Namespace) -> None:
    """For a sanitizer: buffers that end at their last element, and no pool to hide an overrun."""
    os.environ["PYTORCH_NO_CUDA_MEMORY_CACHING"] = "1"
    library = open_libraries(options.device)[0]
    if library.name == "cupy":
        library.module.cuda.set_allocator(None)
    cases = _conformance.cases_for(library.space, suites=("unguarded",))
    random.Random(0).shuffle(cases)
    _check(cases, library.space, deadline=time.monotonic() + options.seconds)


def _check(cases: list[_conformance.Case], space: _conformance.Space, deadline: float) -> None:
    runnable = [case for case in cases if not space.cannot_run(case)]
    passed = 0
    for case in itertools.takewhile(lambda _: time.monotonic() < deadline, runnable):
        if error := _conformance.failure(case, space):
            sys.exit(f"{error}\n{_conformance.reproducer(case, space)}")
        passed += 1
    print(f"{space.memory}: ran {passed} of {len(cases)} cases, and all passed")


def timings(options: argparse.Namespace) -> None:
    libraries = open_libraries(options.device)
    clock = Clock(libraries[0], options.toy)
    columns = ["copy", "blas_ext", "geam", *(library.name for library in libraries)]
    print(f"{'':56} {'GB/s of the kernels':>{10 * len(columns) - 1}} {'our microseconds':>19}")
    print(f"{'':56}", *(f"{name:>9}" for name in (*columns, "kernel", "call")))
    rows, shares = [], []
    for group, full_case in _TIMED:
        case = full_case.at_toy_size() if options.toy else full_case
        placed = [Placed(case, library) for library in libraries]
        expected = placed[0].problem.solve()
        checked = {"blas_ext": placed[0].ours(), "geam": placed[0].geam()}
        times = {"copy": clock.time(placed[0].plain_copy())}
        for name, call in checked.items():
            if call is not None:
                if not placed[0].is_solved_by(call, expected):
                    sys.exit(f"{name} is wrong on {case.name}")
                times[name] = clock.time(call)
        for library, each in zip(libraries, placed, strict=True):
            times[library.name] = min(map(clock.time, each.formulations()))
        rates = {name: case.bytes_moved / t.device_seconds / 1e9 for name, t in times.items()}
        microseconds = {
            name: {"kernel": 1e6 * t.device_seconds, "call": 1e6 * t.host_seconds}
            for name, t in times.items()
        }
        cells = (f"{rates[name]:9.1f}" if name in rates else f"{'-':>9}" for name in columns)
        ours = (f"{value:9.1f}" for value in microseconds["blas_ext"].values())
        print(f"{case.name:56}", *cells, *ours, flush=True)
        rows.append({"case": case.name, "GB/s": rates, "microseconds": microseconds})
        (options.out / "timings.json").write_text(json.dumps(rows, indent=1))
        if group == "large":
            shares.append(rates["blas_ext"] / rates["copy"])
    print(f"Large cases average {statistics.mean(shares):.2f} of a copy.")


def sweep(options: argparse.Namespace) -> None:
    """Tile shapes are run-time values, so this compiles nothing. The host ignores them."""
    library = open_libraries(options.device)[0]
    clock = Clock(library, options.toy)
    results = {}
    for case in map(Case.at_toy_size, _SWEPT) if options.toy else _SWEPT:
        placed = Placed(case, library)
        expected, call = placed.problem.solve(), placed.ours()
        table = geometry.TUNING
        rates = {}
        for tuning in [table, *(_TUNINGS[:1] if options.toy else _TUNINGS)]:
            geometry.tuning = tuning
            rates[tuning] = case.bytes_moved / clock.time(call).device_seconds / 1e9
        best = geometry.tuning = max(rates, key=rates.__getitem__)
        if not placed.is_solved_by(call, expected):
            sys.exit(f"{best} is wrong on {case.name}")
        print(f"{case.name:36} table {rates[table]:7.1f} GB/s, best {rates[best]:7.1f} with {best}")
        results[case.name] = [{**tuning._asdict(), "GB/s": rate} for tuning, rate in rates.items()]
        (options.out / "sweep.json").write_text(json.dumps(results, indent=1))


def main() -> None:
    stages = {stage.__name__: stage for stage in (prepare, conformance, sample, timings, sweep)}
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
