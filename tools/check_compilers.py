"""Build with the oldest compilers that we support, and run the host's conformance cases.

Clang without OpenMP is as near to macOS as Linux can come. Arguments go to meson.
"""

import sys
import tempfile
from pathlib import Path

import debian
from commands import ROOT, last_line, run
from scratch_build import ScratchBuild, machine_file

# Their C and C++ compilers, and meson's options.
COMPILERS = {
    "gcc": ("gcc-11", "g++-11", "-Dopenmp=enabled"),
    "clang": ("clang-14", "clang++-14", "-Dopenmp=disabled"),
}
_LIST_ISAS = "from blas_ext import _core; print(*_core.supported_isas())"


def check_refusals(root: Path) -> None:
    """GCC 11 poses as an older release, and cross files as other machines."""
    supported = {"system": "linux", "cpu_family": "x86_64", "cpu": "x86_64", "endian": "little"}
    for sentence, flags, machine in [
        ("blas_ext needs GCC 11 or Clang 14, or later, not gcc 9.", ["-D__GNUC__=9", "-w"], {}),
        ("blas_ext builds on Linux and macOS, not on freebsd.", [], {"system": "freebsd"}),
        ("blas_ext needs a 64-bit, little-endian processor.", [], {"endian": "big"}),
    ]:
        binaries = {
            "c": debian.program(root, "gcc-11"),
            "cpp": debian.program(root, "g++-11", *flags),
            "cython": ["cython"],
        }
        with tempfile.TemporaryDirectory() as folder:
            cross = Path(folder, "cross.ini")
            machine_file(cross, binaries=binaries, host_machine=supported | machine)
            run("meson", "setup", f"--cross-file={cross}", folder, fails_with=sentence)
        print(f"Refused: {sentence}", flush=True)


def main() -> None:
    root = debian.unpacked("compilers", "bookworm", "g++-11", "clang-14")
    check_refusals(root)
    for name, (c, cpp, openmp) in COMPILERS.items():
        binaries = {"c": debian.program(root, c), "cpp": debian.program(root, cpp)}
        native = machine_file(ROOT / "build" / f"check-{name}" / "native.ini", binaries=binaries)
        options = [f"--native-file={native}", "-Dsycl=disabled", openmp, *sys.argv[1:]]
        build = ScratchBuild(f"check-{name}", *options)
        build.install()
        for isa in build.python("-c", _LIST_ISAS).split():
            report = build.python("-m", "blas_ext", "conformance", env={"BLAS_EXT_ISA": isa})
            print(f"{cpp}, {isa}, {last_line(report)}", flush=True)


if __name__ == "__main__":
    main()
