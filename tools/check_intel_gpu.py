"""Compile every GPU kernel for four Intel GPUs, and check the machine code. Needs no GPU.

Intel's compiler, ocloc, comes from Debian unstable, and runs with that release's own C library.
Last, faults are planted, to show that each rule can fail.
"""

import argparse
import functools
import os
import re
import shutil
import struct
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

import debian
import spirv
from machine_code import output_of

from blas_ext._cuda.compiler import kernel_name
from blas_ext._cuda.geometry import VARIANTS, Variant

ROOT = Path(__file__).resolve().parents[1]
KERNELS = ROOT / "build" / "editable" / "blas_ext" / "_sycl" / "gpu_family.kernels"
SUB_GROUP = 16
# Read from the launcher, so that this checks what a driver is asked for.
(BUILD_OPTIONS,) = re.findall(
    r'kBuildOptions = "(.*)"', (ROOT / "kernels" / "sycl" / "device_code.cpp").read_text()
)

_SUB_GROUP_MODE = 35  # of SPIR-V's OpExecutionMode


class Gpu(NamedTuple):
    name: str
    title: str
    has_float64: bool
    most_spilled_bytes: int = 0  # but for norms


ARC_A = Gpu("dg2", "Arc A", False)
GPUS = [
    Gpu("pvc", "Data Center Max", True),
    ARC_A,
    Gpu("bmg", "Arc B", True),
    Gpu("tgllp", "Integrated Xe", False, 4096),
]


class Outcome(NamedTuple):
    error: str = ""
    lanes: int = 0
    spilled_bytes: int = 0  # for each sub-group; private arrays count too
    listing: str = ""


def unpacked_ocloc() -> list[str]:
    root = debian.unpacked("ocloc", "unstable", "intel-ocloc", "intel-opencl-icd")
    libraries = root / debian.LIBRARIES
    loader = [libraries / "ld-linux-x86-64.so.2", "--library-path", libraries]
    return [*map(str, loader), str(min(root.glob("usr/bin/ocloc*")))]


def compile_for(ocloc: list[str], module: bytes, gpu: Gpu, options: str = BUILD_OPTIONS) -> Outcome:
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "kernel.spv").write_bytes(module)
        source = ["-spirv_input", "-file", "kernel.spv", "-options", options]
        command = [*ocloc, "compile", *source, "-device", gpu.name]
        result = subprocess.run(command, cwd=folder, capture_output=True, text=True)
        binary = next(Path(folder).glob("*.bin"), None)
        if result.returncode != 0 or binary is None:
            output = result.stdout[-500:] + result.stderr
            return Outcome(f"exit status {result.returncode}: {output}")
        image = binary.read_bytes()
        output_of(*ocloc, "disasm", "-file", binary, "-device", gpu.name, "-dump", folder)
        listing = "".join(path.read_text() for path in Path(folder).glob(".text*.asm"))
    # The image describes itself in YAML. The compiler does not warn of every spill.
    entry = re.search(rb"- name: +\w*gpu_variant.*?simd_size: +(\d+)", image, re.DOTALL)
    sizes = re.findall(rb"(?:spill|private)_size: +(\d+)", image)
    return Outcome("", int(entry[1]) if entry else 0, sum(map(int, sizes)), listing)


def rounds_quotients(listing: str) -> bool:
    """Whether it divides by IEEE's macro, or by estimates that a multiply-add corrects at once.

    Estimates in one lane are left out: they divide the integers that a sub-group shares.
    """
    blocks = re.split(r"\n\w+:|\b(?:goto|jmpi)\b", listing)
    sequels = [part for block in blocks for part in re.split(r"math\.inv \((?!1\|)", block)[1:]]
    divides = bool(sequels) or "math.invm" in listing
    return divides and all(" mad " in sequel for sequel in sequels)


def violations(variant: Variant, gpu: Gpu, outcome: Outcome) -> Iterator[str]:
    if outcome.error:
        yield f"does not compile, with {outcome.error}"
        return
    if outcome.lanes != SUB_GROUP:
        yield f"sub-groups of {outcome.lanes}, not {SUB_GROUP}"
    if outcome.spilled_bytes > gpu.most_spilled_bytes and variant.body != "norm":
        yield f"spills {outcome.spilled_bytes} bytes"
    if variant.body == "quantize" and not rounds_quotients(outcome.listing):
        yield "divides by a bare estimate of the reciprocal"


def check_planted_faults(ocloc: list[str], modules: dict[Variant, bytes]) -> Iterator[str]:
    add, quantize = Variant("combine", "c64", 8), Variant("quantize", "f32", 4)
    float64 = Variant("combine", "f64", 8)
    sound, wider = (struct.pack("<II", _SUB_GROUP_MODE, lanes) for lanes in (SUB_GROUP, 32))
    # The fault in a division is that it is built without our options.
    for rules, variant, gpu, module in [
        (["sub-groups", "spills"], add, ARC_A, modules[add].replace(sound, wider, 1)),
        (["does not compile"], float64, ARC_A, modules[float64]),
        *((["divides"], quantize, gpu, modules[quantize]) for gpu in GPUS),
    ]:
        problems = list(violations(variant, gpu, compile_for(ocloc, module, gpu, options="")))
        for rule in rules:
            if any(problem.startswith(rule) for problem in problems):
                print(f"planted for {gpu.title}, and caught: {rule}")
            else:
                yield f"a fault planted for {gpu.title} was not caught: {rule}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--ocloc", help="a compiler to use in place of Debian's")
    given = parser.parse_args().ocloc
    start = time.monotonic()
    if given and not (given := shutil.which(given)):
        sys.exit("Could not get Intel's GPU compiler: --ocloc names no program.")
    ocloc = [os.path.abspath(given)] if given else unpacked_ocloc()
    print(f"ocloc {output_of(*ocloc, '--version').strip()}", flush=True)
    modules = {
        VARIANTS[int(found[1])]: module
        for symbol, module in spirv.modules(KERNELS).items()
        if (found := re.search(r"gpu_variantILi(\d+)E", symbol))
    }

    problems = []
    with ThreadPoolExecutor(2) as pool:
        for gpu in GPUS:
            variants = [
                variant
                for variant in VARIANTS
                if gpu.has_float64 or variant.type not in ("f64", "c128")
            ]
            compile_one = functools.partial(compile_for, ocloc, gpu=gpu)
            outcomes = list(pool.map(compile_one, [modules[variant] for variant in variants]))
            spilling = sum(outcome.spilled_bytes > 0 for outcome in outcomes)
            print(f"{gpu.title}: {len(variants)} kernels, of which {spilling} spill", flush=True)
            for variant, outcome in zip(variants, outcomes, strict=True):
                name = kernel_name(variant)
                faults = violations(variant, gpu, outcome)
                problems += [f"{gpu.title}, {name}: {each}" for each in faults]
                if outcome.spilled_bytes:
                    print(f"  {name}: {outcome.spilled_bytes} bytes a sub-group")
    problems += check_planted_faults(ocloc, modules)
    print(*problems, f"{len(problems)} problems, in {time.monotonic() - start:.0f} s", sep="\n")
    sys.exit(bool(problems))


if __name__ == "__main__":
    main()
