"""Compile the benchmark's C++ files, on first use."""

import ctypes
import hashlib
import os
import subprocess
import sys
from pathlib import Path

_ROOT = Path(__file__).parents[2]
BUILD = _ROOT / "build" / "bench"
# Intel's wheels put their libraries and headers at the top of the environment.
INTEL_LIB = Path(sys.prefix, "lib")
INTEL_INCLUDE = Path(sys.prefix, "include")


def openmp_library(name: str) -> ctypes.CDLL:
    return _library(name, "-fopenmp")


def sycl_library(name: str, *flags: str) -> ctypes.CDLL:
    """Host code only, built against the SYCL runtime that dpctl has brought."""
    runtime = ["-w", f"-I{INTEL_INCLUDE}", f"-Wl,-rpath,{INTEL_LIB}"]
    return _library(name, *runtime, *flags, str(intel_library("sycl")))


def intel_library(name: str) -> Path:
    """Its file's name ends in a number, which changes from release to release."""
    return max(INTEL_LIB.glob(f"lib{name}.so.[0-9]"))


def _library(name: str, *flags: str) -> ctypes.CDLL:
    compiler = os.environ.get("CXX", "c++")
    source = Path(__file__).with_name(f"{name}.cpp")
    command = [compiler, "-std=c++20", "-O2", "-fPIC", "-shared", str(source), *flags]
    digest = hashlib.sha256(source.read_bytes() + repr(command).encode()).hexdigest()
    library = BUILD / f"{name}-{digest[:8]}.so"
    if not library.exists():
        print(f"Compiling {source.name}", file=sys.stderr)
        BUILD.mkdir(parents=True, exist_ok=True)
        unfinished = library.with_suffix(f".{os.getpid()}")
        subprocess.run([*command, "-o", str(unfinished)], check=True)
        unfinished.replace(library)
    return ctypes.CDLL(str(library))
