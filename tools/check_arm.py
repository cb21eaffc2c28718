"""Cross-compile for 64-bit Arm, and run the host's conformance cases under emulation.

Emulation shows neither speed nor Arm's weaker ordering of memory. Arguments go to meson.
"""

import shlex
import sys
from pathlib import Path

import debian
from commands import ROOT, last_line, run
from scratch_build import Fault, ScratchBuild, machine_file

FOLDER = ROOT / "build" / "check-arm"
PYTHON = "3.11"  # Debian 12's

# An environment holds the control register and then the status register. Bit 24 flushes to zero.
FLUSHING_CALLER = """
import ctypes
import numpy as np
import blas_ext as bx

tiny = np.full((1500, 1500), 4, np.uint32).view(np.float32)
libm, environment = ctypes.CDLL("libm.so.6"), (ctypes.c_uint * 2)(1 << 24, 0)
libm.fesetenv(environment)
for threads in 1, 2:
    bx.set_num_threads(threads)
    halved = bx.omatcopy(tiny, trans="T", alpha=0.5)
    assert (halved.view(np.uint32) == 2).all(), "subnormals were flushed"
    assert not (tiny[0] * 0.5).view(np.uint32).any(), "the caller no longer flushes"
"""
NO_GUARD = Fault(
    "a guard that sets nothing", "kernels/host/default_arithmetic.hpp", "msr fpcr, %0", "// %0"
)


def install_wheels(libraries: Path) -> None:
    platforms = [f"--platform=manylinux{tag}_aarch64" for tag in ("_2_28", "_2_27", "2014")]
    target = [f"--target={libraries}", f"--python-version={PYTHON}", "--only-binary=:all:"]
    run(sys.executable, "-m", "pip", "install", *target, *platforms, "numpy", "ml_dtypes")


def emulated_python(tools: Path, arm: Path) -> str:
    """A script, since meson takes no command with arguments for Python."""
    arguments = ["-L", str(arm), "-E", f"PYTHONHOME={arm}/usr", f"{arm}/usr/bin/python{PYTHON}"]
    command = shlex.join(debian.program(tools, "qemu-aarch64", *arguments))
    FOLDER.mkdir(parents=True, exist_ok=True)
    script = FOLDER / "python"
    script.write_text(f'#!/bin/sh\nexec {command} "$@"\n')
    script.chmod(0o755)
    return str(script)


def main() -> None:
    tools = debian.unpacked("arm-tools", "bookworm", "g++-aarch64-linux-gnu", "qemu-user")
    packages = f"python{PYTHON}", f"libpython{PYTHON}-dev", "libgomp1", "libstdc++6"
    arm = debian.unpacked("arm-python", "bookworm", *packages, architecture="arm64")
    libraries = arm / "usr/lib/python3/dist-packages"
    if not (libraries / "numpy").exists():
        install_wheels(libraries)

    python = emulated_python(tools, arm)
    headers = arm / "usr/include"
    paths = [f"--sysroot={tools}", f"-I{headers}/python{PYTHON}", f"-idirafter{headers}"]
    cross = machine_file(
        FOLDER / "cross.ini",
        binaries={
            "c": debian.program(tools, "aarch64-linux-gnu-gcc", *paths),
            "cpp": debian.program(tools, "aarch64-linux-gnu-g++", *paths),
            "ar": debian.program(tools, "aarch64-linux-gnu-ar"),
            "cython": "cython",
            "python": python,
        },
        host_machine={"system": "linux", "cpu_family": "aarch64", "cpu": "v8", "endian": "little"},
    )
    build = ScratchBuild(FOLDER.name, f"--cross-file={cross}", *sys.argv[1:])
    build.use_python(python, libraries)
    build.install(NO_GUARD)
    build.python("-c", FLUSHING_CALLER, fails_with="AssertionError: subnormals were flushed")
    print(f"Planted, and caught: {NO_GUARD.name}", flush=True)
    build.install()
    build.python("-c", FLUSHING_CALLER)
    print("Subnormals survive a caller that flushes them to zero.", flush=True)
    print(f"Arm, {last_line(build.python('-m', 'blas_ext', 'conformance'))}")


if __name__ == "__main__":
    main()
