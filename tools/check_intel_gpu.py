"""Compile every GPU kernel for three Intel GPUs, and fail on an error or a spill. Needs no GPU.

Intel's compiler, ocloc, comes from Debian unstable through this machine's own mirror. It is
unpacked into the per-user cache with its own C library, and nothing is installed. Last, faults are
planted, to show that each rule can fail.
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

import spirv
from machine_code import output_of

from blas_ext._cuda.compiler import kernel_name
from blas_ext._cuda.geometry import VARIANTS, Variant

ROOT = Path(__file__).resolve().parents[1]
KERNELS = ROOT / "build" / "editable" / "blas_ext" / "_sycl" / "gpu_family.kernels"
GPUS = {"pvc": "Data Center Max", "dg2": "Arc A", "bmg": "Arc B"}
WITHOUT_FLOAT64 = {"dg2"}
SUB_GROUP = 16

_PACKAGES = ("intel-ocloc", "intel-opencl-icd")
_KEYRING = "/usr/share/keyrings/debian-archive-keyring.gpg"
_SUB_GROUP_MODE = 35  # of SPIR-V's OpExecutionMode


class Outcome(NamedTuple):
    error: str = ""
    lanes: int = 0
    spilled_bytes: int = 0  # for each sub-group; private arrays count too


def download(root: Path) -> None:
    sources = output_of("apt-get", "indextargets", "--no-release-info", "--format", "$(REPO_URI)")
    mirrors = [uri for uri in sources.split() if uri.endswith("/debian/")]
    if not mirrors:
        raise OSError("apt's sources name no Debian mirror")
    root.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=root.parent) as folder:
        state = Path(folder)
        (state / "status").touch()
        (state / "sources.list").write_text(
            f"deb [signed-by={_KEYRING}] {mirrors[0]} unstable main"
        )
        for name in "lists", "archives":
            (state / name / "partial").mkdir(parents=True)
        (state / "apt.conf").write_text(
            f'Dir::State "{state}"; Dir::State::status "{state}/status"; Dir::Cache "{state}";\n'
            f'Dir::Etc::SourceList "{state}/sources.list"; Dir::Etc::SourceParts "{state}/none";\n'
            'Acquire::Languages "none"; APT::Update::Error-Mode "any";\n'
            + "".join(
                f"#clear APT::Update::{hook};\n"  # the system's hooks tend the system's folders
                for hook in ("Pre-Invoke", "Post-Invoke", "Post-Invoke-Success")
            )
        )
        apt = ["apt-get", "-c", str(state / "apt.conf"), "--yes", "--no-install-recommends"]
        output_of(*apt, "update")
        output_of(*apt, "install", "--download-only", *_PACKAGES)
        for package in state.glob("archives/*.deb"):
            output_of("dpkg-deb", "--extract", package, state / "root")
        (state / "root").rename(root)


def unpacked_ocloc() -> list[str]:
    root = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "blas_ext" / "ocloc"
    if not root.exists():
        print(f"Downloading {' and '.join(_PACKAGES)} to {root}; delete it to get newer ones")
        try:
            download(root)
        except (OSError, subprocess.CalledProcessError) as error:
            reason = getattr(error, "stderr", None) or error
            sys.exit(
                f"Could not get Intel's GPU compiler, so nothing was checked: {reason}\n"
                "That needs Debian's apt on x86-64. Elsewhere, name a recent one with --ocloc."
            )
    libraries = root / "usr" / "lib" / "x86_64-linux-gnu"
    loader = [libraries / "ld-linux-x86-64.so.2", "--library-path", libraries]
    return [*map(str, loader), str(min(root.glob("usr/bin/ocloc*")))]


def compile_for(ocloc: list[str], module: bytes, gpu: str) -> Outcome:
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "kernel.spv").write_bytes(module)
        command = [*ocloc, "compile", "-spirv_input", "-file", "kernel.spv", "-device", gpu]
        result = subprocess.run(command, cwd=folder, capture_output=True, text=True)
        images = [path.read_bytes() for path in Path(folder).glob("*.bin")]
    if result.returncode != 0 or not images:
        return Outcome(f"exit status {result.returncode}: {result.stdout[-500:]}{result.stderr}")
    # The image describes itself in YAML. The compiler does not warn of every spill.
    entry = re.search(rb"- name: +\w*gpu_variant.*?simd_size: +(\d+)", images[0], re.DOTALL)
    sizes = re.findall(rb"(?:spill|private)_size: +(\d+)", images[0])
    return Outcome("", int(entry[1]) if entry else 0, sum(map(int, sizes)))


def violations(variant: Variant, outcome: Outcome) -> Iterator[str]:
    if outcome.error:
        yield f"does not compile, with {outcome.error}"
    elif outcome.lanes != SUB_GROUP:
        yield f"sub-groups of {outcome.lanes}, not {SUB_GROUP}"
    if outcome.spilled_bytes and variant.body != "norm":
        yield f"spills {outcome.spilled_bytes} bytes"


def check_planted_faults(ocloc: list[str], modules: dict[Variant, bytes]) -> Iterator[str]:
    variant = Variant("combine", "c64", 8)
    sound, wider = (struct.pack("<II", _SUB_GROUP_MODE, lanes) for lanes in (SUB_GROUP, 32))
    module = modules[variant]
    for rules, faulty in [
        (["sub-groups", "spills"], module.replace(sound, wider, 1)),
        (["does not compile"], modules[Variant("combine", "f64", 8)]),
    ]:
        problems = list(violations(variant, compile_for(ocloc, faulty, "dg2")))
        for rule in rules:
            if any(problem.startswith(rule) for problem in problems):
                print(f"planted, and caught: {rule}")
            else:
                yield f"a planted fault was not caught: {rule}"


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
        for gpu, title in GPUS.items():
            variants = [
                variant
                for variant in VARIANTS
                if gpu not in WITHOUT_FLOAT64 or variant.type not in ("f64", "c128")
            ]
            compile_one = functools.partial(compile_for, ocloc, gpu=gpu)
            outcomes = list(pool.map(compile_one, [modules[variant] for variant in variants]))
            spilling = sum(outcome.spilled_bytes > 0 for outcome in outcomes)
            print(f"{title}: {len(variants)} kernels, of which {spilling} spill", flush=True)
            for variant, outcome in zip(variants, outcomes, strict=True):
                name = kernel_name(variant)
                problems += [f"{title}, {name}: {each}" for each in violations(variant, outcome)]
                if outcome.spilled_bytes:
                    print(f"  {name}: {outcome.spilled_bytes} bytes a sub-group")
    problems += check_planted_faults(ocloc, modules)
    print(*problems, f"{len(problems)} problems, in {time.monotonic() - start:.0f} s", sep="\n")
    sys.exit(bool(problems))


if __name__ == "__main__":
    main()
