from blas_ext._engine.dtypes cimport DType
from blas_ext._flags cimport Order
from blas_ext._planner cimport i64, u64


cdef enum:
    INLINE_AXES = 6


cdef struct Span:
    u64 begin, end


cdef class View:
    cdef readonly u64 address
    cdef readonly DType dtype
    cdef bint swapped  # its bytes are in the other order
    cdef int rank
    cdef i64* extent
    cdef i64* stride  # in bytes
    cdef i64 inline_axes[2 * INLINE_AXES]
    # None, or a group: this shape and these strides, at the address and in the byte order of each
    # of these views. `address` is then 0, and `swapped` is the first one's.
    cdef list members

    cdef int set_rank(self, Py_ssize_t rank) except -1
    cdef int set_axes(self, shape, strides, i64 unit) except -1
    cdef void make_dense(self, Order order) noexcept
    cdef View with_rank(self, int rank)
    cdef View copy(self)
    cdef View transposed(self)
    cdef View grouped(self, list members)
    cpdef View member(self, Py_ssize_t index)
    cpdef Py_ssize_t count(self) noexcept
    cdef u64 address_of(self, Py_ssize_t index) noexcept

    cdef i64 size(self) noexcept
    cdef i64 nbytes(self) noexcept
    cdef Span span(self, Py_ssize_t index=*) noexcept
    cdef bint is_regular(self) noexcept
    cdef bint is_contiguous(self, Order order) noexcept
    cdef bint has_shape_of(self, View other) noexcept
    cdef bint has_layout_of(self, View other) noexcept

    cpdef View without_repeats(self)
    cpdef i64 packed_bytes(self) except -1
    cpdef View packed_at(self, u64 address)
    cpdef as_numpy(self)


cdef enum class Space:
    host, usm, cuda


cdef class Array(View):
    cdef str argument
    cdef Py_ssize_t index
    cdef readonly object source  # the object whose library is asked for results
    cdef object owner  # keeps the memory alive
    cdef Space space
    cdef readonly bint is_tensor, is_cupy
    # USM: its queue, or else the interface's `syclobj`. CUDA: the stream that it names, or None.
    cdef readonly object place
    cdef bint is_output


cdef new_array(dtype, View view, u64 address)


cdef inline bint spans_meet(Span a, Span b) noexcept:
    return a.begin < b.end and b.begin < a.end
