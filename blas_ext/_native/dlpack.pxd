# DLPack's structs, as its version 1 lays them down.

from libc.stdint cimport int32_t, int64_t, uint8_t, uint16_t, uint32_t, uint64_t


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
