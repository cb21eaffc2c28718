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
    return _library(name, os.environ.get("CXX", "c++"), "-fopenmp")


def sycl_library(name: str, *flags: str) -> ctypes.CDLL:
    find = [sys.executable, str(_ROOT / "tools" / "toolchain.py"), "icpx"]
    icpx = subprocess.check_output(find, text=True).strip()
    return _library(name, icpx, "-fsycl", "-static-intel", f"-Wl,-rpath,{INTEL_LIB}", *flags)


def _library(name: str, compiler: str, *flags: str) -> ctypes.CDLL:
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
