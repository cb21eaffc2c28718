"""Compile every GPU kernel for CUDA by both routes, and check the machine code. Needs no GPU.

NVRTC compiles the installed package's sources with the back end's own options, and DPC++ the
checkout's, through the real build. Faults are planted, to show that each rule can fail. Last come
the estimates of estimates.py.
"""

import argparse
import importlib
import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from machine_code import Kernel, output_of, read_kernels, violations

from blas_ext._cuda import compiler
from blas_ext._cuda.geometry import VARIANTS, Variant

ROOT = Path(__file__).resolve().parents[1]
# The estimates are for an H100. DPC++ takes longer, and builds only the oldest.
OLDEST, ESTIMATED = 80, 90

_WIDE_STORE = "st.global.v4.b32 [%0], {%1, %2, %3, %4};"
_SUM = "total.part[p] += addend.part[p]"
# The rule that must object, and the edit to a file that should make it.
PLANTED_FAULTS = [
    ("spills", "cuda/entry.cu", "__launch_bounds__(kMaxGroupSize, kResident)", "__maxnreg__(24)"),
    (
        "128-bit stores",
        "cuda/entry.cu",
        _WIDE_STORE,
        "st.global.v2.b32 [%0], {%1, %2}; st.volatile.global.v2.b32 [%0+8], {%3, %4};",
    ),
    (
        "128-bit loads",
        "cuda/entry.cu",
        "ld.global.v4.b32 {%0, %1, %2, %3}, [%4];",
        "ld.volatile.global.v2.b32 {%0, %1}, [%4]; ld.global.v2.b32 {%2, %3}, [%4+8];",
    ),
    ("fused", "gpu/arithmetic.hpp", _SUM, "total.part[p] = fmaf(total.part[p], 3, addend.part[p])"),
    (
        "flush",
        "gpu/arithmetic.hpp",
        _SUM,
        'asm("add.ftz.f32 %0, %0, %1;" : "+f"(total.part[p]) : "f"(addend.part[p]))',
    ),
    ("float64", "gpu/arithmetic.hpp", _SUM, f"{_SUM} * 0.1"),
    ("division", "cuda/entry.cu", "__fdiv_rn(a, b)", "__fdividef(a, b)"),
    ("argument block", "gpu/params.hpp", "  Stage out;", "  Stage out;\n  i64 extra;"),
]
# Where a fault is planted, if not in "combine". A norm's arithmetic is judged from other evidence.
_BODIES = {"fused": ("combine", "norm"), "flush": ("combine", "norm"), "division": ("quantize",)}


def toolchain(name: str) -> Path:
    return Path(output_of(sys.executable, ROOT / "tools" / "toolchain.py", name).strip())


def by_nvrtc(variant: Variant, sources: Path, tools: Path, architecture: int = OLDEST) -> Kernel:
    compiled = compiler.compile_from(sources, variant, f"sm_{architecture}")
    with tempfile.NamedTemporaryFile(suffix=".cubin") as cubin:
        Path(cubin.name).write_bytes(compiled.cubin)
        kernel = read_kernels(Path(cubin.name), tools)[compiler.kernel_name(variant)]
    return kernel._replace(ptx=compiled.ptx.decode())


def by_sycl(tools: Path) -> dict[Variant, Kernel]:
    build = ROOT / "build" / "check-cuda"
    library = "blas_ext/_sycl/libblas_ext_linked.so"
    targets = f"-Dsycl_targets=nvidia_gpu_sm_{OLDEST}"
    output_of("meson", "setup", "--reconfigure", targets, build, ROOT)
    output_of("ninja", "-C", build, library)
    extract = toolchain("icpx").parent / "compiler" / "clang-offload-extract"
    kernels = {}
    with tempfile.TemporaryDirectory() as folder:
        listing = output_of(extract, f"--stem={folder}/image", build / library)
        for image in re.findall(r"nvptx64.*File '(.*)'", listing):
            for name, kernel in read_kernels(Path(image), tools).items():
                if found := re.search(r"gpu_variantILi(\d+)E", name):
                    kernels[VARIANTS[int(found[1])]] = kernel
    return kernels


def edited(folder: Path, file: str, old: str, new: str) -> Path:
    """A copy of the kernels' sources, with one change."""
    copy = Path(tempfile.mkdtemp(dir=folder))
    for name in "cuda", "gpu", "plan":
        shutil.copytree(compiler.source_folder() / name, copy / name)
    text = (copy / file).read_text()
    if old not in text:
        sys.exit(f"{file} no longer holds {old!r}")
    (copy / file).write_text(text.replace(old, new, 1))
    return copy


def check_layout(folder: Path, tools: Path) -> int:
    """Have both device compilers assert each field's offset, as the host compiler lays it out."""
    sources = compiler.source_folder()
    params = (sources / "gpu" / "params.hpp").read_text()
    text = (sources / "plan" / "args.hpp").read_text() + params
    facts = []
    for struct in "Scalar", *re.findall(r"^struct (\w+) {", params, re.MULTILINE):
        body = text.partition(f"struct {struct} {{")[2].partition("\n};")[0]
        fields = re.findall(r"^ {2,4}(?!return)\w+ (\w+)(?:\[\w+\])?;", body, re.MULTILINE)
        facts += [f"sizeof({struct})", *(f"offsetof({struct}, {field})" for field in fields)]

    prelude = '#include "gpu/params.hpp"\nusing namespace bx;\nusing namespace bx::gpu;\n'
    prints = "".join(f'std::printf("%zu ", {fact});' for fact in facts)
    probe = folder / "probe.cpp"
    probe.write_text(f"#include <cstddef>\n#include <cstdio>\n{prelude}int main() {{{prints}}}")
    output_of("c++", "-std=c++20", "-I", sources, probe, "-o", folder / "probe")
    values = zip(facts, output_of(folder / "probe").split(), strict=True)
    claims = prelude + "".join(f"static_assert({fact} == {value});\n" for fact, value in values)

    probe.write_text(f"#include <cstddef>\n{claims}")
    device = [f"-fsycl-targets=nvidia_gpu_sm_{OLDEST}", f"--cuda-path={tools.parent}"]
    flags = ["-fsycl", "-fsycl-device-only", "-fsyntax-only", "-std=c++20", *device]
    output_of(toolchain("icpx"), *flags, "-I", sources, probe)
    offsetof = "#define offsetof(type, field) (u64)__INTADDR__(&((type*)0)->field)\n"
    with_claims = edited(folder, "cuda/entry.cu", "#include", f"{offsetof}{claims}#include")
    by_nvrtc(VARIANTS[0], with_claims, tools)
    return len(facts)


def check_route(route: str, kernels: dict[Variant, Kernel], verbose: bool) -> Iterator[str]:
    for variant in VARIANTS:
        name = f"{route} {compiler.kernel_name(variant)}"
        if variant not in kernels:
            yield f"{name}: missing"
            continue
        yield from (f"{name}: {problem}" for problem in violations(variant, kernels[variant]))
        if verbose:
            print(f"{name}: {kernels[variant].registers} registers")
    registers = [kernel.registers for kernel in kernels.values()] or [0]
    print(f"{route}: {len(kernels)} kernels, {min(registers)} to {max(registers)} registers")


def check_planted_faults(folder: Path, tools: Path) -> Iterator[str]:
    for rule, *edit in PLANTED_FAULTS:
        for body in _BODIES.get(rule, ("combine",)):
            variant = Variant(body, "f32", 4)
            kernel = by_nvrtc(variant, edited(folder, *edit), tools)
            if caught := [problem for problem in violations(variant, kernel) if rule in problem]:
                print(f"planted in {body}, and caught: {caught[0]}")
            else:
                yield f"a fault planted in {body} was not caught: {rule}"


def check_estimates(folder: Path, kernels: dict[Variant, Kernel]) -> Iterator[str]:
    for variant, kernel in kernels.items():
        (folder / compiler.kernel_name(variant)).write_text(kernel.listing)
    path = [ROOT / "tools", ROOT / "tests" / "simulated_cuda", ROOT / "tests"]
    sys.path.append(str(ROOT / "tests"))
    env = os.environ | importlib.import_module("simulated_cuda").environment()
    env["PYTHONPATH"] = os.pathsep.join(map(str, filter(None, [*path, env.get("PYTHONPATH")])))
    command = [sys.executable, "-m", "estimates", str(folder)]
    result = subprocess.run(command, cwd=ROOT, env=env, stderr=subprocess.PIPE, text=True)
    if result.returncode != 0:
        yield from result.stderr.splitlines() or [f"estimates.py exited with {result.returncode}"]


def check_nvrtc(
    architecture: int, tools: Path, pool: ThreadPoolExecutor, verbose: bool
) -> tuple[dict[Variant, Kernel], list[str]]:
    sources = compiler.source_folder()
    build = partial(by_nvrtc, sources=sources, tools=tools, architecture=architecture)
    kernels = dict(zip(VARIANTS, pool.map(build, VARIANTS), strict=True))
    return kernels, list(check_route(f"NVRTC sm_{architecture}", kernels, verbose))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--verbose", action="store_true", help="list each kernel's registers")
    parser.add_argument("--quick", action="store_true", help="check only NVRTC's sm_90 code")
    options = parser.parse_args()
    start = time.monotonic()
    tools = toolchain("cuda") / "bin"
    print(f"Compiling {len(VARIANTS)} kernels", flush=True)
    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor(2) as pool:
        estimated, problems = check_nvrtc(ESTIMATED, tools, pool, options.verbose)
        if not options.quick:
            sycl = pool.submit(by_sycl, tools)
            problems += check_nvrtc(OLDEST, tools, pool, options.verbose)[1]
            print(f"argument block: {check_layout(Path(folder), tools)} sizes and offsets agree")
            problems += check_planted_faults(Path(folder), tools)
            problems += check_route(f"SYCL sm_{OLDEST}", sycl.result(), options.verbose)
            sys.stdout.flush()
            problems += check_estimates(Path(folder), estimated)
    print(*problems, f"{len(problems)} problems, in {time.monotonic() - start:.0f} s", sep="\n")
    sys.exit(bool(problems))


if __name__ == "__main__":
    try:
        main()
    except subprocess.CalledProcessError as error:
        sys.exit(f"{error}\n{error.stdout}{error.stderr}")
