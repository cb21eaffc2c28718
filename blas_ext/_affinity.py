"""Loads the extension module, whose OpenMP runtime would pin the thread that loads it.

With `OMP_PROC_BIND` or the like, GNU's runtime takes that thread's cores for the process's, and
then leaves it only the first. Another library's copy may have done so already.
"""

import contextlib
import importlib
import os
import sys

_BINDING_VARIABLES = ("OMP_PROC_BIND", "OMP_PLACES", "GOMP_CPU_AFFINITY", "KMP_AFFINITY")


def _load_unpinned() -> None:
    own = os.sched_getaffinity(0)
    cores = own | _cores_of_threads() | _cores_of_openmp_places()
    try:
        os.sched_setaffinity(0, cores)
        importlib.import_module("blas_ext._core").use_cores(cores)
    finally:
        os.sched_setaffinity(0, own)


def _cores_of_threads() -> set[int]:
    """Intel's and LLVM's runtimes pin the caller when they start their own threads."""
    cores: set[int] = set()
    with contextlib.suppress(OSError):
        for thread in os.listdir("/proc/self/task"):
            with contextlib.suppress(ProcessLookupError):
                cores |= os.sched_getaffinity(int(thread))
    return cores


def _cores_of_openmp_places() -> set[int]:
    import ctypes

    cores: set[int] = set()
    with contextlib.suppress(OSError), open("/proc/self/maps", errors="surrogateescape") as maps:
        for path in {line[line.index("/") : -1] for line in maps if "/libgomp" in line}:
            runtime = ctypes.CDLL(path, os.RTLD_NOLOAD)
            for place in range(runtime.omp_get_num_places()):
                numbers = (ctypes.c_int * runtime.omp_get_place_num_procs(place))()
                runtime.omp_get_place_proc_ids(place, numbers)
                cores.update(numbers)
    return cores


def _binds(variable: str) -> bool:
    return os.environ.get(variable, "").strip().lower() not in ("", "false", "none", "disabled")


if sys.platform == "linux" and any(map(_binds, _BINDING_VARIABLES)):
    _load_unpinned()
