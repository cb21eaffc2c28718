"""Delays and failures to inject into a dpctl queue. Broken ordering seldom shows without them."""

import ctypes
import os
import subprocess
import sys
from pathlib import Path


def build(folder):
    """Host tasks need no device compiler: the headers come with dpctl's runtime."""
    library, prefix = folder / "host_tasks.so", Path(sys.prefix)
    command = [os.environ.get("CXX", "c++"), "-std=c++17", "-shared", "-fPIC", "-w"]
    command += [f"-I{prefix}/include", Path(__file__).with_suffix(".cpp"), "-o", library]
    command += [f"-L{prefix}/lib", "-lsycl", f"-Wl,-rpath,{prefix}/lib"]
    subprocess.run(command, check=True)
    return library


class HostTasks:
    def __init__(self, path):
        self.path = str(path)
        self._library = ctypes.CDLL(self.path)

    def gate(self, queue):
        """An event that stays pending until `open_gates`. If a call blocks on it, it gives up."""
        return self.delay(queue, seconds=30)

    def delay(self, queue, seconds=0.2):
        return self._submit(self._library.submit_gate, queue, int(1000 * seconds))

    def open_gates(self):
        self._library.open_gates()

    def failure(self, queue):
        return self._submit(self._library.submit_failure, queue)

    def reporting_queue(self, like):
        """A queue that reports asynchronous errors to whoever waits."""
        import dpctl

        pointer = ctypes.c_void_p
        new_queue = ctypes.CFUNCTYPE(pointer, pointer)(("new_reporting_queue", self._library))
        capsule = ctypes.PYFUNCTYPE(ctypes.py_object, pointer, ctypes.c_char_p, pointer)(
            ("PyCapsule_New", ctypes.pythonapi)
        )
        return dpctl.SyclQueue(capsule(new_queue(like.addressof_ref()), b"SyclQueueRef", None))

    def _submit(self, function, queue, *rest):
        import dpctl

        event = dpctl.SyclEvent()
        function(*(ctypes.c_void_p(x.addressof_ref()) for x in (queue, event)), *rest)
        return event


def is_complete(event):
    return event.execution_status.name == "complete"
