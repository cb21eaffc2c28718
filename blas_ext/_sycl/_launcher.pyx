"""Bindings for the SYCL library. Import dpctl first: the library calls its C API."""

from cpython.pycapsule cimport PyCapsule_New
from cpython.pylifecycle cimport Py_AtExit
from libcpp.atomic cimport atomic
from libcpp.memory cimport unique_ptr
from libcpp.string cimport string
from libcpp.vector cimport vector
from posix.unistd cimport getpid, pause, usleep

from blas_ext._native.sycl cimport *

import atexit

from dpctl import SyclEvent

from blas_ext._core import RuntimeScope
from blas_ext._errors import DeviceError
from blas_ext._sycl import device_code


def bind_symbols(dict addresses):
    use_symbols(addresses)


cdef atomic[int] is_exiting, python_has_ended
cdef atomic[int] in_runtime  # threads that are submitting or waiting
cdef int own_process = getpid()  # a forked child inherits the count, but not the threads


cdef void leave_runtime() noexcept nogil:
    in_runtime.fetch_sub(1)
    while python_has_ended.load():
        pause()  # Python would end this thread, whose clean-up would then race with the runtime's


cdef void outlast_other_threads() noexcept nogil:
    """A daemon thread may still be compiling or running a kernel, and exit would tear that down."""
    python_has_ended.store(True)
    for _ in range(60_000):  # not for ever: a thread that fails now is stopped before it says so
        if in_runtime.load() == 0 or getpid() != own_process:
            return
        usleep(1000)


atexit.register(lambda: is_exiting.store(True))
Py_AtExit(outlast_other_threads)


cdef void* reference(object wrapper) except? NULL:
    return <void*><size_t>wrapper.addressof_ref()


cdef wrapped(void* event):
    try:
        return SyclEvent(PyCapsule_New(event, "SyclEventRef", NULL))  # dpctl copies it
    finally:
        sycl_release(event)


cdef refusal(error):
    """For a call into the runtime that threw."""
    leave_runtime()
    if isinstance(error, RuntimeError):
        return DeviceError(f"the SYCL device refused the kernel: {error}")
    return error


cdef class Launches:
    cdef unique_ptr[Sequence] sequence


cdef class Launcher:
    """Submits plans to one queue."""

    cdef object queue
    cdef void* queue_reference

    def __init__(self, queue):
        self.queue, self.queue_reference = queue, reference(queue)

    def prepare(self, size_t plan, size_t bindings):
        """Loads the kernels, and binds their arguments. It takes the addresses of both structs."""
        cdef Launches launches = Launches.__new__(Launches)
        in_runtime.fetch_add(1)
        try:
            with nogil:
                launches.sequence = sycl_prepare(
                    self.queue_reference, (<DevicePlan*>plan)[0], (<Bindings*>bindings)[0]
                )
                leave_runtime()
        except BaseException as error:
            raise refusal(error) from None
        if launches.sequence.get().missing_kernel.empty():
            return launches
        name = launches.sequence.get().missing_kernel.decode()
        with RuntimeScope():
            device_code.load(self, self.queue.sycl_device, name)
        return self.prepare(plan, bindings)

    def submit(self, Launches launches not None, list after not None, list launched):
        """Returns the last launch's event. The first's and it join `launched`, if given."""
        cdef vector[void*] events
        cdef void* event
        cdef void* first = NULL
        cdef Sequence* sequence = launches.sequence.get()
        cdef void** wanted = NULL
        if launched is not None:
            wanted = &first
        for each in after:
            events.push_back(reference(each))
        in_runtime.fetch_add(1)
        try:
            with nogil:
                event = sycl_submit(sequence[0], events.data(), events.size(), wanted)
                if is_exiting.load():  # this thread may never run Python again, to wait there
                    sycl_wait(self.queue_reference, event)
                leave_runtime()
        except BaseException as error:
            raise refusal(error) from None
        last = wrapped(event)
        if launched is not None:
            launched += [last] if first == NULL else [wrapped(first), last]
        return last

    def load_kernel(self, str name, bytes symbol, bytes spirv, bytes binary, bint wants_binary):
        """From `binary` if the driver takes it. Else this compiles, and may return a new one."""
        cdef KernelCode code
        cdef string compiled
        code.name, code.symbol, code.spirv, code.binary = name.encode(), symbol, spirv, binary
        code.wants_binary = wants_binary
        in_runtime.fetch_add(1)
        try:
            with nogil:
                compiled = sycl_load_kernel(self.queue_reference, code)
                leave_runtime()
        except BaseException as error:
            raise refusal(error) from None
        return <bytes>compiled

    def wait(self, event):
        cdef void* event_reference = reference(event)
        in_runtime.fetch_add(1)
        try:
            with nogil:
                sycl_wait(self.queue_reference, event_reference)
                leave_runtime()
        except Exception as error:
            leave_runtime()
            raise DeviceError(f"work on the SYCL device failed: {error}") from None
