"""All that is taken from dpctl and the SYCL runtime beyond their public interfaces."""

import ctypes
import os
import sys
from typing import Any

from blas_ext._errors import DeviceError

# The fields of RuntimeSymbols, in kernels/sycl/dpctl.hpp, which has their signatures.
SYMBOLS = {
    # dpctl's own waits swallow errors.
    "wait": "_ZN4sycl3_V15event4waitEv",
    "throw_asynchronous": "_ZN4sycl3_V15queue18throw_asynchronousEv",
    # These serve only the cache of kernels, which does without them.
    "native_context": "_ZNK4sycl3_V17context9getNativeEv",
    "native_device": "_ZNK4sycl3_V16device9getNativeEv",
    "native_kernel": "_ZNK4sycl3_V16kernel9getNativeEv",
    "make_bundle": "_ZN4sycl3_V16detail18make_kernel_bundleEmRKNS0_7contextEbNS0_12bundle_stateENS0"
    "_7backendE",
}
_REQUIRED = ("wait", "throw_asynchronous")
_MOST_IDLE_QUEUES = 64


def find_symbols() -> dict[str, int]:
    """Their addresses, or 0, in the runtime that dpctl has loaded."""
    try:
        library = ctypes.CDLL("libDPCTLSyclInterface.so", mode=os.RTLD_NOLOAD)
    except OSError:
        library = None
    found = {
        name: ctypes.cast(getattr(library, symbol, 0), ctypes.c_void_p).value or 0
        for name, symbol in SYMBOLS.items()
    }
    for name in _REQUIRED:
        if not found[name]:
            raise DeviceError(
                f"this dpctl's SYCL runtime lacks {SYMBOLS[name]}; dpctl 0.21 and 0.22 work"
            )
    return found


def forget_idle_queues(order_managers: Any) -> None:
    """dpctl keeps each queue that it is asked to order work on, and has no call to drop one.

    Up to 0.22 all threads share one map of them. After that each has its own.
    """
    if hasattr(order_managers, "_map"):
        managers = order_managers._map.get()
    elif hasattr(order_managers, "_get_map"):
        managers = order_managers._get_map()
    else:
        return
    for queue in list(managers) if len(managers) > _MOST_IDLE_QUEUES else ():
        manager = managers.get(queue)
        # Any reference beyond the map's, this frame's and the argument is about to add an event.
        if manager is not None and _is_idle(manager) and sys.getrefcount(manager) <= 3:
            del managers[queue]


def _is_idle(manager: Any) -> bool:
    """With `add_event`, dpctl has no host tasks, and warns if it is asked for them."""
    host_tasks = () if hasattr(manager, "add_event") else manager.host_task_events
    events = (*manager.submitted_events, *host_tasks)
    return all(event.execution_status.name == "complete" for event in events)
