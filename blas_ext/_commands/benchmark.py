"""``python -m blas_ext benchmark``: a table of rates on one device, and a JSON report."""

import json
import platform
import re
import sys
from pathlib import Path

import blas_ext as bx
from blas_ext import _core
from blas_ext._benchmark import CALLS, Bench, Result
from blas_ext._commands.progress import Progress
from blas_ext._conformance import Space, open_space


def run(device: str = "host", json_path: str | None = None, side: int | None = None) -> int:
    """Returns 0 if every result is right, and otherwise 1."""
    space = open_space(device)
    if json_path:
        Path(json_path).write_text("")
    setup = _setup_of(space)
    print(*(f"{label:<9} {text}" for label, text in setup.items()), "", sep="\n", flush=True)
    bench, results, errors = Bench(space, side), [], {}
    first_use = "" if device == "host" else " (compiling it, unless that was done before)"
    with Progress(len(CALLS), len(CALLS)) as progress:
        for number, call in enumerate(CALLS, 1):
            name = " ".join(call.name.split())
            progress.begin_step(name + first_use)
            try:
                results.append(bench.measure(call))
            except (bx.DeviceError, MemoryError) as error:
                errors[f"call {number}, {name}"] = f"{type(error).__name__}: {error}"
            progress.advance(1)
    print(f"\n{'':29}{'':32}{'microseconds':>13}{'GB/s':>9}{'of a copy':>11}")
    print(*map(_row, results), *(f"{name} FAILED: {why}" for name, why in errors.items()), sep="\n")
    print("\nGB/s counts each operand once. The copy is the device's own, with the same traffic.")
    if json_path:
        report = {"setup": setup, "results": list(map(_entry, results)), "errors": errors}
        Path(json_path).write_text(json.dumps(report, indent=2) + "\n")
    return int(bool(errors) or not all(result.is_right for result in results))


def _row(result: Result) -> str:
    figures = (
        f"{1e6 * result.seconds:13.1f}{result.gigabytes_a_second:9.1f}"
        f"{result.fraction_of_copy:11.2f}"
    )
    return f"{result.call:29}{result.data:32}{figures if result.is_right else ' WRONG RESULT'}"


def _entry(result: Result) -> dict[str, object]:
    return {
        "call": " ".join(result.call.split()),
        "data": result.data,
        "is_right": result.is_right,
        "bytes": result.bytes,
        "seconds": result.seconds,
        "GB/s": result.gigabytes_a_second,
        "fraction_of_copy": result.fraction_of_copy,
    }


def _setup_of(space: Space) -> dict[str, str]:
    libraries = ["numpy"]
    if space.queue is not None:
        its = space.queue.sycl_device
        kernels = bx.explain(bx.omatcopy, bx.USMArray(1, "uint8", queue=space.queue)).device
        device = f"{its.name.strip()}, {its.max_compute_units} compute units, {kernels}"
        driver = f"{its.sycl_platform.name} {its.driver_version}"
        libraries.append("dpctl")
    elif space.device == "cuda":
        from blas_ext._cuda import compiler
        from blas_ext._cuda import driver as cuda

        device = cuda.device_name(0)
        driver = "CUDA {}.{}, NVRTC {}.{}".format(
            *cuda.cuda_release(), *compiler.nvrtc_release()[0]
        )
        libraries.append(space.memory)
    else:
        device = f"{processor_name()}, {_core.active_isa()}, {bx.get_num_threads()} threads"
        driver = f"none; {platform.system()} {platform.release()}, built with {_core.compiler}"
    versions = [f"blas_ext {bx.__version__}", f"Python {platform.python_version()}"]
    versions += [f"{name} {sys.modules[name].__version__}" for name in libraries]
    return {"device": device, "driver": driver, "versions": ", ".join(versions)}


def processor_name() -> str:
    listing = Path("/proc/cpuinfo")
    text = listing.read_text() if listing.exists() else ""
    fields = dict(re.findall(r"^(.+?)\s*: (.*)$", text, re.MULTILINE))
    if "cpu family" not in fields:
        return platform.machine()
    # A virtual machine's name alone often hides the generation.
    return f"{fields['model name']} (family {fields['cpu family']}, model {fields['model']})"
