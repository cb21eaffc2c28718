"""Build the SYCL kernels as SPIR-V.

A device compiles a module whole, and refuses it if any kernel needs what the device lacks, such as
float64. So a family is compiled once, and split into a module for each kernel. Its `.kernels` file
holds, for each, a line with the kernel's symbol and the module's size, and then the module.
"""

import argparse
import hashlib
import os
import subprocess
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
FAMILIES = ("cpu_family", "gpu_family")

FLAGS = (
    "-fsycl",
    "-std=c++20",
    "-O3",
    "-DNDEBUG",
    # The default reassociates sums and flushes subnormals, and "precise" still fuses.
    "-fp-model=precise",
    "-ffp-contract=off",
    "-Wno-overriding-option",
    "-Wno-psabi",
    # The launcher sets every argument.
    "-fno-sycl-dead-args-optimization",
    "-Xclang",
    "-fsycl-allow-func-ptr",
)
# Those of the compiler's default set that integer and vector code can come to need.
EXTENSIONS = (
    "SPV_INTEL_arbitrary_precision_integers",
    "SPV_INTEL_function_pointers",
    "SPV_INTEL_masked_gather_scatter",
    "SPV_INTEL_memory_access_aliasing",
    "SPV_INTEL_subgroups",
    "SPV_INTEL_unstructured_loop_controls",
    "SPV_KHR_bit_instructions",
    "SPV_KHR_expect_assume",
    "SPV_KHR_linkonce_odr",
    "SPV_KHR_no_integer_wrap_decoration",
)
# The compiler's device code for C's functions, such as sqrtf. Each calls into those after it.
LIBRARIES = (
    "crt",
    "cmath",
    "cmath-fp64",
    "fallback-cstring",
    "fallback-cmath",
    "fallback-cmath-fp64",
)


def modules(path: Path) -> dict[str, bytes]:
    """The SPIR-V in a `.kernels` file, by the symbol of its kernel."""
    found = {}
    with path.open("rb") as file:
        while heading := file.readline():
            symbol, size = heading.split()
            found[symbol.decode()] = file.read(int(size))
    return found


def build(icpx: str, output: Path, *flags: str, root: Path = ROOT) -> None:
    """The compiler's own steps towards a library, up to where it would link the SYCL runtime."""
    linker = subprocess.check_output([icpx, "-print-prog-name=llvm-link"], text=True)
    tools = Path(linker.strip()).parent
    libraries = [tools.parents[1] / "lib" / f"libsycl-{name}.bc" for name in LIBRARIES]
    source = root / "kernels" / "sycl" / f"{output.stem}.cpp"
    flags += ("-fsycl-device-only", "-fsycl-device-obj=llvmir", "-fno-sycl-instrument-device-code")
    split = ["-O3", "-split=kernel", "-emit-only-kernels-as-entry-points", "-symbols"]
    version = ["-spirv-max-version=1.5", "-spirv-ext=-all,+" + ",+".join(EXTENSIONS)]

    def run(*command: str | Path) -> None:
        subprocess.run(command, check=True)

    parts = []
    with tempfile.TemporaryDirectory() as folder:
        compiled, linked, table, module = (
            Path(folder, name) for name in ("compiled.bc", "linked.bc", "kernel.table", "one.spv")
        )
        run(icpx, *FLAGS, *flags, "-I", root / "kernels", source, "-o", compiled)
        run(
            tools / "llvm-link",
            "-only-needed",
            "--suppress-warnings",
            compiled,
            *libraries,
            "-o",
            linked,
        )
        run(tools / "sycl-post-link", *split, linked, "-o", table)
        for row in table.read_text().splitlines()[1:]:
            code, symbols = map(Path, row.split("|"))
            run(tools / "llvm-spirv", *version, code, "-o", module)
            (symbol,) = symbols.read_bytes().split()
            parts.append(b"%s %d\n%s" % (symbol, module.stat().st_size, module.read_bytes()))
    output.write_bytes(b"".join(sorted(parts)))


def carried(root: Path) -> Path:
    """Where an sdist has its SPIR-V. The name follows the sources, so a patched one is rebuilt."""
    sources = [*sorted(root.glob("kernels/*/*.[ch]pp")), root / "tools" / "spirv.py"]
    digest = hashlib.sha256(b"".join(path.read_bytes() for path in sources))
    return root / "spirv" / digest.hexdigest()[:16]


def add_to_sdist(icpx: str) -> None:
    root = Path(os.environ["MESON_DIST_ROOT"])
    carried(root).mkdir(parents=True)
    outputs = [carried(root) / f"{family}.kernels" for family in FAMILIES]
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda output: build(icpx, output, root=root), outputs))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    commands = parser.add_subparsers(dest="command", required=True)
    commands.add_parser("flags", help="print the compiler's flags, one a line")
    commands.add_parser("carried", help="print where an sdist of these sources has its SPIR-V")
    commands.add_parser("sdist", help="build it there, as meson's dist script").add_argument("icpx")
    one = commands.add_parser("build", help="build FAMILY.kernels")
    one.add_argument("icpx")
    one.add_argument("output", type=Path)
    one.add_argument("depfile")
    args = parser.parse_args()
    match args.command:
        case "flags":
            print(*FLAGS, sep="\n")
        case "carried":
            print(carried(ROOT))
        case "sdist":
            add_to_sdist(args.icpx)
        case "build":
            build(args.icpx, args.output, "-MD", "-MF", args.depfile, "-MT", str(args.output))


if __name__ == "__main__":
    main()
