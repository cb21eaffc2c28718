"""The SYCL back end. This file loads neither dpctl nor the SYCL runtime."""

import importlib.util
import os
import sys

_CPU_RUNTIME = "libintelocl.so"

# The runtime's threads don't survive a fork, and a child that used it would wait for them.
runtime_lost_in_fork = False


def prepare_process() -> None:
    _announce_cpu_device()
    os.register_at_fork(after_in_child=_note_fork)


def _announce_cpu_device() -> None:
    """Tell OpenCL where pip put Intel's CPU runtime. It asks once, at the first device query."""
    listed = [path for path in os.environ.get("OCL_ICD_FILENAMES", "").split(os.pathsep) if path]
    if any(_CPU_RUNTIME in path for path in listed):
        return
    dpctl = importlib.util.find_spec("dpctl")
    if dpctl is None or dpctl.origin is None:
        return
    # From lib/python3.x/site-packages/dpctl/__init__.py to lib, where dpctl's own libraries are.
    library = os.path.normpath(os.path.join(dpctl.origin, "../../../..", _CPU_RUNTIME))
    if os.path.exists(library):
        os.environ["OCL_ICD_FILENAMES"] = os.pathsep.join([*listed, library])


def _note_fork() -> None:
    global runtime_lost_in_fork
    runtime_lost_in_fork = "dpctl" in sys.modules
