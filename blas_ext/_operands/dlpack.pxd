from libc.stdint cimport int32_t, int64_t, uint8_t, uint16_t, uint32_t, uint64_t

from blas_ext._engine.view cimport Array


# As DLPack 1 lays them down.
cdef struct Tensor:
    void* data
    int32_t device_type, device_id, rank
    uint8_t code, bits
    uint16_t lanes
    int64_t* shape
    int64_t* strides  # in elements, or null for C order
    uint64_t byte_offset


cdef struct VersionedTensor:
    uint32_t major, minor
    void* context
    void* deleter
    uint64_t flags
    Tensor tensor


cdef struct Exchange:  # a library's C functions
    uint32_t major, minor
    void* others[4]
    int (*describe)(object, Tensor*) except -1


cdef enum:
    COMPLEX = 5
    BOOL = 6

cdef enum:
    CUDA_DEFAULT_STREAM = 1  # where work on an array runs, if its library has no stream for it


cdef bint read_dlpack(Array array) except -1
cdef int read_description(Array array, const Tensor* tensor) except -1
cdef export(source, stream)
