"""Estimate how near the large benchmark cases can come to a copy's speed on an H100.

check_cuda.py runs this over the simulated driver, with a folder of sm_90 listings. Each case is a
real call, of which the driver runs nothing and keeps the launch. The emulator then steps a few of
its work-groups through the machine code. These are counts, not measurements.
"""

import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple
from unittest import mock

import check_cuda
import cupy
import emulator
import machine_code
import numpy as np
import stand_in  # type: ignore[import-not-found]

import blas_ext as bx
from bench import problem
from bench.cases import GROUPS, Case
from bench.contenders import ours
from blas_ext._cuda import compiler, driver, geometry

H100 = geometry.Limits(132, 1024, 49152)
# Half of what an H100 can issue in the time that it copies a byte.
MOST_INSTRUCTIONS = 11
LEAST_SECTOR_SHARE = 0.8
MOST_PASSES = 2.5  # for each request to local memory
LARGE_BYTES = 200_000_000  # read and written

# Shapes that the benchmark lacks, and that tiles of two or three axes serve badly.
_AWKWARD = [
    Case("omatcopy", "float32", (8000, 65, 65)),
    Case("transpose", "float32", (4,) * 13, axes=tuple(reversed(range(13)))),
]

# Its byte lines are too short for packs to pay, and local memory has no room for longer ones.
_OVER = {"transpose 30421 uint8 61x67x13x45x51": 14}


class Launch(NamedTuple):
    program: emulator.Program
    groups: int
    group_size: int
    local_bytes: int
    params: bytes


class Estimate(NamedTuple):
    instructions: float  # for each byte written
    read_share: float
    written_share: float
    passes: float
    traffic: float  # bytes read and written, for each one written


def launch_of(call: Callable[[], object], listings: Path) -> Launch:
    call()
    last = stand_in.take_launches()[-1]
    listing = listings / f"blas_ext_{last.kernel}"
    if not listing.exists():  # a conversion, which is compiled for its types
        body, kind, size, choices = last.kernel.split("_")
        variant = geometry.Variant(body, kind, int(size), int(choices, 16))
        tools = check_cuda.toolchain("cuda") / "bin"
        kernel = check_cuda.by_nvrtc(variant, compiler.source_folder(), tools, check_cuda.ESTIMATED)
        if problems := list(machine_code.violations(variant, kernel)):
            sys.exit(f"{listing.name}: {', '.join(problems)}")
        listing.write_text(kernel.listing)
    program = emulator.parse(listing.read_text())
    return Launch(program, last.groups, last.group_size, last.local_bytes, stand_in.last_params())


def estimate(case: Case, listings: Path) -> Estimate:
    blocks = []

    def untouched(size: int, dtype: np.dtype[Any]) -> Any:
        blocks.append(np.empty(size * dtype.itemsize + 256, np.uint8))
        return blocks[-1][-blocks[-1].ctypes.data % 256 :][: size * dtype.itemsize].view(dtype)

    def on_device(array: Any) -> Any:
        """The stand-in's memory is the host's, so this copies nothing."""
        block = next(block for block in blocks if np.may_share_memory(block, array))
        pointer = cupy.MemoryPointer(block, array.ctypes.data - block.ctypes.data, 0)
        return cupy.ndarray(array.shape, array.dtype, pointer, array.strides)

    with mock.patch.object(problem, "_fill", lambda memory, seed: memory):
        operands = ours.operands(problem.Problem(case, untouched))
    launch = launch_of(ours.array_call(case, *map(on_device, operands)), listings)
    counts = emulator.Counts()
    emulator.Group(launch, launch.groups * 2 // 3, np.zeros(4096, np.uint8), counts).run()
    read, written = (
        useful / (sectors * emulator.SECTOR_BYTES)
        for useful, sectors in zip(counts.distinct_bytes, counts.sectors, strict=True)
    )
    passes = counts.local_passes / counts.local_requests
    traffic = round(sum(counts.distinct_bytes) / counts.bytes_written, 1)
    return Estimate(counts.instructions / counts.bytes_written, read, written, passes, traffic)


def violations(case: Case, found: Estimate) -> Iterator[str]:
    # An add, or a conversion to a narrower type, moves more than a copy for each byte written.
    most = _OVER.get(case.name, MOST_INSTRUCTIONS) * max(1, found.traffic / 2)
    if case.stride == 1 and found.instructions > most:
        yield f"instructions: {found.instructions:.1f} a byte, not at most {most:g}"
    share = min(found.read_share, found.written_share)
    if case.stride == 1 and share < LEAST_SECTOR_SHARE:
        yield f"sectors: {share:.2f} useful, not at least {LEAST_SECTOR_SHARE}"
    if found.passes > MOST_PASSES:
        yield f"bank conflicts: {found.passes:.1f} passes a request, not at most {MOST_PASSES}"


def check_emulator(listings: Path) -> Iterator[str]:
    """Counts mean nothing unless the machine code, as emulated, moves the right bits."""
    memory = cupy.cuda.alloc(1 << 17)
    data = memory.memory[memory.offset :][: 1 << 17]
    data[:] = np.random.default_rng(0).integers(0, 256, data.size)
    for dtype, shape in ("u1", (131, 77)), ("u1", (132, 76)), ("u2", (70, 66)), ("c16", (37, 35)):
        a, out = (
            cupy.ndarray(each, dtype, memory + at)
            for each, at in [(shape, 16), (shape[::-1], 65536)]
        )
        launch = launch_of(lambda: bx.omatcopy(a, trans="T", out=out), listings)  # noqa: B023
        wrapped = np.roll(data, memory.ptr % data.size)
        for group in range(launch.groups):
            emulator.Group(launch, group, wrapped, emulator.Counts()).run()
        data[:] = np.roll(wrapped, -(memory.ptr % data.size))
        if out.get().tobytes() != a.get().T.tobytes():
            yield f"the emulated machine code transposes {dtype} {shape} wrongly"


def check_planted_faults(listings: Path) -> Iterator[str]:
    """Tiles that are too small, and a kernel whose lanes all read one bank."""
    case = Case("omatcopy", "uint8", (4001, 4003))
    with mock.patch.object(geometry, "tuning", geometry.TUNING._replace(block_bytes=1024)):
        small = estimate(case, listings)
    code = ["S2R R0, SR_TID.X", "SHF.L.U32 R0, R0, 0x7, RZ", "LDS R1, [R0]", "EXIT"]
    program = emulator.parse("".join(f"/*0000*/ {line} ;\n" for line in code))
    counts = emulator.Counts()
    emulator.Group(Launch(program, 1, 32, 4096, b""), 0, np.zeros(1, np.uint8), counts).run()
    found = small._replace(passes=counts.local_passes / counts.local_requests)
    for rule in "instructions", "sectors", "bank conflicts":
        if caught := [each for each in violations(case, found) if each.startswith(rule)]:
            print(f"planted, and caught: {caught[0]}")
        else:
            yield f"a planted fault was not caught: {rule}"


def main() -> None:
    listings = Path(sys.argv[1])
    stand_in.skip_compiling()
    stand_in.variable("most_groups").value = 0
    driver.device(0).limits = H100
    problems = [*check_emulator(listings), *check_planted_faults(listings)]

    cases = {
        case.name: case
        for case in [*(case for group in GROUPS for case in group.cases), *_AWKWARD]
        if case.routine != "norm" and case.out != "new" and case.bytes_moved >= LARGE_BYTES
        if not case.dtype.startswith(">")  # only NumPy arrays can be byte-swapped
    }
    # These repeat others' shapes.
    for group in GROUPS:
        for case in group.cases if group.name in ("sweep", "hptt-add") else ():
            cases.pop(case.name, None)
    print(f"\n{'Estimates for sm_90':58} instructions  useful in sectors  local passes")
    print(f"{'':58} a byte out    read    written    a request")
    for name, case in cases.items():
        found = estimate(case, listings)
        print("{:58.58} {:10.1f} {:7.2f} {:10.2f} {:12.2f}".format(name, *found), flush=True)
        problems += [f"{name}: {problem}" for problem in violations(case, found)]
    sys.exit("\n".join(problems) or 0)


if __name__ == "__main__":
    main()
