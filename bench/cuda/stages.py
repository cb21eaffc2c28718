"""The stages of `python -m bench.cuda`. Each exits with an error if a result is wrong."""

import argparse
import itertools
import json
import math
import os
import random
import statistics
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np

import blas_ext as bx
from bench.cases import GROUPS, Case
from bench.cuda.compiling import run_while_compiling
from bench.cuda.contenders import Placed
from bench.cuda.libraries import Clock, capture_and_replay, open_libraries
from blas_ext import _conformance
from blas_ext._cuda import compiler, driver, geometry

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


def prepare(options: argparse.Namespace) -> None:
    """Compile, on all cores, the kernels that are not made for a pair of types."""
    bx.show_config()
    _conformance.open_space(options.device)
    if options.device == "cuda":
        compile_one = partial(compiler.cached_kernel, target=driver.device(0).target)
        variants = [each for each in geometry.VARIANTS if each.body in ("combine", "norm")]
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            print(f"Compiled {len(list(pool.map(compile_one, variants)))} kernels")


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
        capture_and_replay(library, partial(bx.omatcopy, a, trans="T", out=out))
        if not np.array_equal(library.space.download(out), values.T):
            sys.exit(f"{library.name}: a graph that holds a kernel's first use is wrong")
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
    def check(case: _conformance.Case) -> None:
        if error := _conformance.failure(case, space):
            sys.exit(f"{error}\n{_conformance.reproducer(case, space)}")

    passed = run_while_compiling(check, [c for c in cases if not space.cannot_run(c)], deadline)
    report = f"{space.memory}: ran {passed} of {len(cases)} cases, and all passed"
    print(report)
    return report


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
    functions = prepare, glance, timings, capture, conformance, sweep, sample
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
