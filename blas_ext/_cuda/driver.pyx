# cython: freethreading_compatible=True
"""The CUDA driver: all of the back end that needs a GPU. Streams and addresses are integers.

Its C interface is called directly. NVIDIA's Python bindings take a microsecond a call, and several
of their releases say that every pointer is on device 0.
"""

cimport cython
from posix.dlfcn cimport RTLD_NOW, dlopen, dlsym

import functools
import threading

from blas_ext._cuda import compiler
from blas_ext._cuda.geometry import Limits
from blas_ext._errors import DeviceError

cdef enum:
    API_VERSION = 12000
    OUT_OF_MEMORY = 2
    EVENT_DISABLE_TIMING = 2
    POINTER_DEVICE_ORDINAL = 9

cdef enum Attribute:
    MAX_THREADS_PER_BLOCK = 1
    MAX_SHARED_MEMORY_PER_BLOCK = 8
    MULTIPROCESSOR_COUNT = 16
    COMPUTE_CAPABILITY_MAJOR = 75
    COMPUTE_CAPABILITY_MINOR = 76

# CU_STREAM_LEGACY, which the libraries mean by 0.
DEFAULT_STREAM = 1

ctypedef unsigned long long u64
ctypedef u64 Handle

cdef struct Api:
    int (*cuInit)(int) noexcept nogil
    int (*cuDriverGetVersion)(int*) noexcept nogil
    int (*cuDeviceGetCount)(int*) noexcept nogil
    int (*cuDeviceGet)(int*, int) noexcept nogil
    int (*cuDeviceGetName)(char*, int, int) noexcept nogil
    int (*cuDeviceGetAttribute)(int*, int, int) noexcept nogil
    int (*cuDevicePrimaryCtxRetain)(Handle*, int) noexcept nogil
    int (*cuCtxPushCurrent)(Handle) noexcept nogil
    int (*cuCtxPopCurrent)(Handle*) noexcept nogil
    int (*cuPointerGetAttribute)(int*, int, u64) noexcept nogil
    int (*cuModuleLoadData)(Handle*, const char*) noexcept nogil
    int (*cuModuleGetFunction)(Handle*, Handle, const char*) noexcept nogil
    int (*cuLaunchKernel)(
        Handle, int, int, int, int, int, int, int, Handle, const char**, void**
    ) noexcept nogil
    int (*cuMemAlloc)(u64*, size_t) noexcept nogil
    int (*cuMemFree)(u64) noexcept nogil
    int (*cuMemsetD8Async)(u64, unsigned char, size_t, Handle) noexcept nogil
    int (*cuMemcpyHtoDAsync)(u64, u64, size_t, Handle) noexcept nogil
    int (*cuEventCreate)(Handle*, int) noexcept nogil
    int (*cuEventDestroy)(Handle) noexcept nogil
    int (*cuEventRecord)(Handle, Handle) noexcept nogil
    int (*cuEventSynchronize)(Handle) noexcept nogil
    int (*cuStreamWaitEvent)(Handle, Handle, int) noexcept nogil
    int (*cuStreamIsCapturing)(Handle, int*) noexcept nogil

ctypedef int (*GetProcAddress)(const char*, void*, int, u64, void*) noexcept nogil

cdef Api api


@functools.cache
def device_count():
    """Loads the driver, and so comes before anything else here."""
    compiler.nvrtc_release()
    cdef void* library = dlopen("libcuda.so.1", RTLD_NOW)
    if library == NULL:
        raise DeviceError("there is no NVIDIA driver: libcuda.so.1 was not found")
    cdef GetProcAddress get = <GetProcAddress>dlsym(library, "cuGetProcAddress_v2")
    if get == NULL:
        raise DeviceError("the NVIDIA driver is too old: it must support CUDA 12")
    find(get, "cuInit", &api.cuInit)
    find(get, "cuDriverGetVersion", &api.cuDriverGetVersion)
    find(get, "cuDeviceGetCount", &api.cuDeviceGetCount)
    find(get, "cuDeviceGet", &api.cuDeviceGet)
    find(get, "cuDeviceGetName", &api.cuDeviceGetName)
    find(get, "cuDeviceGetAttribute", &api.cuDeviceGetAttribute)
    find(get, "cuDevicePrimaryCtxRetain", &api.cuDevicePrimaryCtxRetain)
    find(get, "cuCtxPushCurrent", &api.cuCtxPushCurrent)
    find(get, "cuCtxPopCurrent", &api.cuCtxPopCurrent)
    find(get, "cuPointerGetAttribute", &api.cuPointerGetAttribute)
    find(get, "cuModuleLoadData", &api.cuModuleLoadData)
    find(get, "cuModuleGetFunction", &api.cuModuleGetFunction)
    find(get, "cuLaunchKernel", &api.cuLaunchKernel)
    find(get, "cuMemAlloc", &api.cuMemAlloc)
    find(get, "cuMemFree", &api.cuMemFree)
    find(get, "cuMemsetD8Async", &api.cuMemsetD8Async)
    find(get, "cuMemcpyHtoDAsync", &api.cuMemcpyHtoDAsync)
    find(get, "cuEventCreate", &api.cuEventCreate)
    find(get, "cuEventDestroy", &api.cuEventDestroy)
    find(get, "cuEventRecord", &api.cuEventRecord)
    find(get, "cuEventSynchronize", &api.cuEventSynchronize)
    find(get, "cuStreamWaitEvent", &api.cuStreamWaitEvent)
    find(get, "cuStreamIsCapturing", &api.cuStreamIsCapturing)
    if status := api.cuInit(0):
        raise DeviceError(f"the NVIDIA driver offers no usable GPU: {name_of(status)}")
    cdef int count = 0
    compiler.check_driver(cuda_release()[0])
    check("cuDeviceGetCount", api.cuDeviceGetCount(&count))
    return count


def cuda_release():
    """The newest that the driver supports."""
    cdef int version = 0
    if api.cuDriverGetVersion == NULL:
        device_count()
    check("cuDriverGetVersion", api.cuDriverGetVersion(&version))
    return version // 1000, version % 1000 // 10


cdef int find(GetProcAddress get, const char* name, void* place) except -1:
    return check("cuGetProcAddress", get(name, place, API_VERSION, 0, NULL))


cdef str name_of(int status):
    from cuda.bindings.driver import CUresult

    return CUresult(status).name


cdef int check(str function, int status) except -1:
    if status != 0:
        kind = MemoryError if status == OUT_OF_MEMORY else DeviceError
        raise kind(f"{function} failed with {name_of(status)}")
    return 0


cdef int handle_of(int ordinal) except? -1:
    cdef int handle = 0
    device_count()
    check("cuDeviceGet", api.cuDeviceGet(&handle, ordinal))
    return handle


cdef int attribute(int handle, Attribute which) except? -1:
    cdef int value = 0
    check("cuDeviceGetAttribute", api.cuDeviceGetAttribute(&value, which, handle))
    return value


def device_of(u64 address):
    cdef int ordinal = 0
    device_count()
    status = api.cuPointerGetAttribute(&ordinal, POINTER_DEVICE_ORDINAL, address)
    check("cuPointerGetAttribute", status)
    return ordinal


def device_name(int ordinal):
    cdef char[256] name
    cdef int handle = handle_of(ordinal)
    check("cuDeviceGetName", api.cuDeviceGetName(name, sizeof(name), handle))
    return name.decode()


@cython.final
cdef class Marker:
    """A CUDA event: a point in a stream's work."""

    cdef Handle handle

    def __dealloc__(self):
        if self.handle:
            api.cuEventDestroy(self.handle)  # allowed while it is pending, and does not block


@cython.final
cdef class Device:
    """A GPU's primary context, which CuPy and PyTorch use too."""

    cdef readonly str name, target
    cdef public object limits
    cdef Handle context
    cdef dict functions
    cdef object loading

    def __cinit__(self, int ordinal):
        handle = handle_of(ordinal)
        self.name = f"cuda:{ordinal} ({device_name(ordinal)})"
        self.limits = Limits(
            attribute(handle, MULTIPROCESSOR_COUNT),
            attribute(handle, MAX_THREADS_PER_BLOCK),
            attribute(handle, MAX_SHARED_MEMORY_PER_BLOCK),
        )
        major = attribute(handle, COMPUTE_CAPABILITY_MAJOR)
        self.target = compiler.target_for(10 * major + attribute(handle, COMPUTE_CAPABILITY_MINOR))
        check("cuDevicePrimaryCtxRetain", api.cuDevicePrimaryCtxRetain(&self.context, handle))
        self.functions, self.loading = {}, threading.Lock()

    cdef int enter(self) except -1:
        return check("cuCtxPushCurrent", api.cuCtxPushCurrent(self.context))

    cdef int leave(self, str function, int status) except -1:
        """The thread's own context decides its libraries' current device, so it is put back."""
        cdef Handle popped
        popping = api.cuCtxPopCurrent(&popped)
        return check(function, status) | check("cuCtxPopCurrent", popping)

    def launch(self, launch, Handle stream):
        cdef Handle function = self.functions[launch.variant]
        cdef int groups = launch.groups, size = launch.group_size, local_bytes = launch.local_bytes
        cdef bytes params = launch.params
        cdef const char* argument = params  # the driver copies it before it returns
        self.enter()
        with nogil:
            status = api.cuLaunchKernel(
                function, groups, 1, 1, size, 1, 1, local_bytes, stream, &argument, NULL
            )
        self.leave("cuLaunchKernel", status)

    def clear(self, u64 address, size_t nbytes, Handle stream):
        self.enter()
        with nogil:
            status = api.cuMemsetD8Async(address, 0, nbytes, stream)
        self.leave("cuMemsetD8Async", status)

    def upload(self, u64 address, u64 source, size_t nbytes, Handle stream):
        self.enter()
        with nogil:
            status = api.cuMemcpyHtoDAsync(address, source, nbytes, stream)
        self.leave("cuMemcpyHtoDAsync", status)

    def is_capturing(self, Handle stream):
        cdef int capture = 0
        if stream != DEFAULT_STREAM:  # which can't be, and is an error to ask while another is
            self.enter()
            self.leave("cuStreamIsCapturing", api.cuStreamIsCapturing(stream, &capture))
        return capture != 0

    def mark(self, Handle stream):
        cdef Marker marker = Marker.__new__(Marker)
        self.enter()
        self.leave("cuEventCreate", api.cuEventCreate(&marker.handle, EVENT_DISABLE_TIMING))
        self.enter()
        with nogil:
            status = api.cuEventRecord(marker.handle, stream)
        self.leave("cuEventRecord", status)
        return marker

    def hold(self, Handle stream, Marker until not None):
        self.enter()
        with nogil:
            status = api.cuStreamWaitEvent(stream, until.handle, 0)
        self.leave("cuStreamWaitEvent", status)

    def wait(self, Marker marker not None):
        self.enter()
        with nogil:
            status = api.cuEventSynchronize(marker.handle)
        self.leave("cuEventSynchronize", status)

    def load(self, variant):
        """Before a kernel's launch. The first time, this may compile it."""
        cdef Handle module = 0, function = 0
        cdef const char* code
        with self.loading:
            if variant not in self.functions:
                image = compiler.cached_kernel(variant, self.target)
                code, name = image, compiler.kernel_name(variant).encode()
                self.enter()
                with nogil:
                    status = api.cuModuleLoadData(&module, code)
                self.leave("cuModuleLoadData", status)
                self.enter()
                self.leave("cuModuleGetFunction", api.cuModuleGetFunction(&function, module, name))
                self.functions[variant] = function


@cython.final
@cython.no_gc
cdef class Buffer:
    """Device memory, for scratch beside the arrays of a library that can't be asked for any."""

    cdef readonly u64 address
    cdef Device device

    def __cinit__(self, Device device not None, size_t nbytes):
        self.device = device
        device.enter()
        device.leave("cuMemAlloc", api.cuMemAlloc(&self.address, nbytes))

    def __dealloc__(self):
        if self.address:
            self.device.enter()
            with nogil:  # it waits for the device
                status = api.cuMemFree(self.address)
            self.device.leave("cuMemFree", status)


device = functools.cache(Device)
