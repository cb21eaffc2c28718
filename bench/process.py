"""What Linux tells about this process: its running threads and its peak memory."""

import ctypes
import os
import re
import threading
import time
from contextlib import suppress
from pathlib import Path

_LONGEST_SPIN_SECONDS = 20  # of CPU time, so that a busy machine is not blamed on a pool


def wait_until_idle() -> None:
    """Wait for the thread pools, which spin for a while after a call, to fall asleep."""
    deadline = time.process_time() + _LONGEST_SPIN_SECONDS
    while _another_thread_runs():
        if time.process_time() > deadline:
            raise RuntimeError("A thread pool keeps spinning. Is OMP_WAIT_POLICY=active set?")
        os.sched_yield()


def _another_thread_runs() -> bool:
    for thread in set(os.listdir("/proc/self/task")) - {str(threading.get_native_id())}:
        with suppress(FileNotFoundError, ProcessLookupError):  # it has just ended
            stat = Path(f"/proc/self/task/{thread}/stat").read_text()
            if stat.rpartition(") ")[2].startswith("R"):
                return True
    return False


def reset_peak_memory() -> None:
    """Make the peak equal to what is in use now."""
    # Freed pages that malloc keeps would otherwise hide a temporary that reuses them.
    ctypes.CDLL(None).malloc_trim(0)
    Path("/proc/self/clear_refs").write_text("5")


def peak_memory() -> int:
    """The most bytes that have been resident since `reset_peak_memory`."""
    [kibibytes] = re.findall(r"VmHWM:\s+(\d+)", Path("/proc/self/status").read_text())
    return 1024 * int(kibibytes)
