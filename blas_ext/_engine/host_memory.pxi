# New NumPy arrays, for results and for scratch. Large ones have an allocator of their own (see
# kernels/host/large_buffers.hpp), and are otherwise as any: they own their data and can be resized.

from cpython.pycapsule cimport PyCapsule_New


cdef tuple HANDLERS = (
    PyCapsule_New(without_huge_pages, "mem_handler", NULL),
    PyCapsule_New(with_huge_pages, "mem_handler", NULL),
)
cdef object wants_huge_pages = numpy._core.multiarray._get_madvise_hugepage  # NumPy's own switch


cdef inline empty_array(dtype, const View& view, i64 nbytes):
    """With the axes of a dense view."""
    if <size_t>nbytes < kLargeBytes:
        return new_array(dtype, view, 0)
    previous = PyDataMem_GetHandler()
    if <PyObject*>previous == PyDataMem_DefaultHandler:  # and not the user's own
        PyDataMem_SetHandler(HANDLERS[wants_huge_pages()])
    try:
        return new_array(dtype, view, 0)
    finally:
        PyDataMem_SetHandler(previous)


@cython.final
@cython.no_gc
cdef class Memory:
    cdef u64 address
    cdef object owner


cdef Memory memory_at(u64 address, owner):
    cdef Memory memory = Memory.__new__(Memory)
    memory.address, memory.owner = address, owner
    return memory


cdef Memory allocate_on_host(i64 nbytes):
    cdef DType byte = DTYPES["uint8"]
    cdef i64 stride = 1
    cdef View view = View(0, <PyObject*>byte, False, 1, &nbytes, &stride, NULL, 1, False)
    cdef np.ndarray array = empty_array(byte.as_numpy(), view, nbytes)
    return memory_at(<u64>np.PyArray_DATA(array), array)
