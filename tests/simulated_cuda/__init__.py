"""CUDA without a GPU: a stand-in driver, a simulator behind it, and a stand-in CuPy.

The package's back end, NVRTC and NVIDIA's bindings are the real ones. NVRTC's machine code is not
what runs, so this checks everything about a launch but the device's own compiler and hardware.
"""

import functools
import os
import subprocess
import tempfile
from pathlib import Path

import pytest
from support.processes import run_alone

_FOLDER = Path(__file__).parent


def run(function, *arguments, **env):
    """`run_alone`, in a process that can import `cupy` and `stand_in` from this folder."""
    pytest.importorskip("cuda.bindings")
    return run_alone(function, *arguments, env=environment() | env, first_on_path=_FOLDER)


def environment():
    """The variables that give a process the stand-in driver, and a cache of its own."""
    built = _build().name
    path = os.pathsep.join(filter(None, [built, os.environ.get("LD_LIBRARY_PATH")]))
    return {"LD_LIBRARY_PATH": path, "XDG_CACHE_HOME": built}


@functools.cache
def _build():
    folder = tempfile.TemporaryDirectory()
    # _FORTIFY_SOURCE refuses the jumps between stacks that fibers make.
    flags = ["-std=c++20", "-O1", "-U_FORTIFY_SOURCE", "-ffp-contract=off", "-shared", "-fPIC"]
    sources = [f"-I{_FOLDER.parents[1] / 'kernels'}", *_FOLDER.glob("*.cpp")]
    compiler = os.environ.get("CXX", "c++")
    subprocess.run([compiler, *flags, *sources, "-o", f"{folder.name}/libcuda.so.1"], check=True)
    return folder
