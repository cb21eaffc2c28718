"""Strided views of memory on any device. Every routine is a few of these."""

cimport cython
cimport numpy as np
from cpython.mem cimport PyMem_Free, PyMem_Malloc
from cpython.ref cimport Py_INCREF, PyObject
from libc.stdint cimport INT64_MAX
from libc.stdlib cimport llabs

from blas_ext._flags cimport C_ORDER, label
from blas_ext._planner cimport kMaxRank

np.import_array()

cdef extern from *:
    bint multiply_overflows "__builtin_mul_overflow"(i64 a, i64 b, i64* product)
    object PyArray_NewFromDescr(
        type, np.dtype stolen, int rank, np.npy_intp*, np.npy_intp*, void* data, int, PyObject*
    )


cdef i64 times(i64 a, i64 b) noexcept:
    """Saturates, since a broadcast shape may be larger than any memory."""
    cdef i64 product = 0
    return INT64_MAX if multiply_overflows(a, b, &product) else product


cdef new_array(dtype, View view, u64 address):
    """A NumPy array with the view's axes. With no address it has new memory, and must be dense."""
    Py_INCREF(dtype)
    extents, strides = <np.npy_intp*>view.extent, <np.npy_intp*>view.stride
    cdef int flags = np.NPY_ARRAY_WRITEABLE if address else 0
    return PyArray_NewFromDescr(
        np.ndarray, dtype, view.rank, extents, strides, <void*>address, flags, NULL
    )


@cython.no_gc
@cython.freelist(8)
cdef class View:
    """A view is not changed once it is in use: each method that returns one makes a new one."""

    def __init__(self, u64 address, shape, strides, DType dtype not None):
        self.address, self.dtype = address, dtype
        self.set_axes(shape, strides, 1)

    def __dealloc__(self):
        if self.extent != self.inline_axes:
            PyMem_Free(self.extent)

    @property
    def shape(self):
        return tuple([self.extent[i] for i in range(self.rank)])

    @property
    def strides(self):
        return tuple([self.stride[i] for i in range(self.rank)])

    cdef int set_rank(self, Py_ssize_t rank) except -1:
        """Makes room for the axes, once."""
        if rank > kMaxRank:
            raise ValueError(f"{rank} axes are more than the {kMaxRank} supported")
        self.extent = self.inline_axes
        if rank > INLINE_AXES:
            self.extent = <i64*>PyMem_Malloc(2 * rank * sizeof(i64))
            if self.extent == NULL:
                raise MemoryError
        self.rank, self.stride = rank, self.extent + rank
        return 0

    cdef int set_axes(self, shape, strides, i64 unit) except -1:
        """`strides` count `unit` bytes, and are None for C order. One never taken may be huge."""
        self.set_rank(len(shape))
        for i in range(self.rank):
            self.extent[i] = shape[i]
            if strides is not None:
                self.stride[i] = times(strides[i], unit)
        if strides is None:
            self.make_dense(C_ORDER)
        return 0

    cdef void make_dense(self, Order order) noexcept:
        cdef i64 stride = self.dtype.size
        for i in range(self.rank):
            axis = self.rank - 1 - i if order == C_ORDER else i
            self.stride[axis] = stride
            stride = times(stride, max(self.extent[axis], 1))

    cdef View with_rank(self, int rank):
        """The same memory, with axes for the caller to fill in."""
        cdef View view = View.__new__(View)
        view.address, view.dtype, view.swapped = self.address, self.dtype, self.swapped
        view.members = self.members
        view.set_rank(rank)
        return view

    cdef View copy(self):
        cdef View view = self.with_rank(self.rank)
        for i in range(self.rank):
            view.extent[i], view.stride[i] = self.extent[i], self.stride[i]
        return view

    cdef View transposed(self):
        """With the last two axes exchanged."""
        cdef View view = self.copy()
        cdef int rows = self.rank - 2, cols = self.rank - 1
        view.extent[rows], view.extent[cols] = self.extent[cols], self.extent[rows]
        view.stride[rows], view.stride[cols] = self.stride[cols], self.stride[rows]
        return view

    cdef View grouped(self, list members):
        """This layout at each of `members`."""
        cdef View view = self.copy()
        view.address, view.swapped, view.members = 0, (<View>members[0]).swapped, members
        return view if len(members) > 1 else view.member(0)

    cpdef View member(self, Py_ssize_t index):
        if self.members is None:
            return self
        cdef View view = self.copy(), member = self.members[index]
        view.address, view.swapped, view.members = member.address, member.swapped, None
        return view

    cpdef Py_ssize_t count(self) noexcept:
        return 1 if self.members is None else len(self.members)

    cdef u64 address_of(self, Py_ssize_t index) noexcept:
        return self.address if self.members is None else (<View>self.members[index]).address

    cdef i64 size(self) noexcept:
        """In elements, of one member."""
        cdef i64 size = 1
        for i in range(self.rank):
            size = times(size, self.extent[i])
        return size

    cdef i64 nbytes(self) noexcept:
        return times(self.size(), self.dtype.size)

    cdef Span span(self, Py_ssize_t index=0) noexcept:
        """The first address that a member touches, and the one after the last."""
        cdef Span span = Span(self.address_of(index), self.address_of(index) + self.dtype.size)
        for i in range(self.rank):
            if self.extent[i] == 0:
                return Span(0, 0)
            if self.stride[i] < 0:
                span.begin += <u64>(self.extent[i] - 1) * self.stride[i]
            else:
                span.end += <u64>(self.extent[i] - 1) * self.stride[i]
        return span

    cdef bint is_regular(self) noexcept:
        """Whether it is aligned, and in one byte order, as kernels need."""
        cdef u64 bits = self.address
        for i in range(self.rank):
            if self.extent[i] > 1:
                bits |= self.stride[i]
        if self.members is not None:
            for member in self.members:
                bits |= (<View>member).address
                if (<View>member).swapped != self.swapped:
                    return False
        return bits & (self.dtype.alignment - 1) == 0

    cdef bint is_contiguous(self, Order order) noexcept:
        cdef i64 stride = self.dtype.size
        for i in range(self.rank):
            axis = self.rank - 1 - i if order == C_ORDER else i
            if self.extent[axis] != 1 and self.stride[axis] != stride:
                return self.size() == 0
            stride = times(stride, self.extent[axis])
        return True

    cdef bint has_shape_of(self, View other) noexcept:
        if self.rank != other.rank:
            return False
        for i in range(self.rank):
            if self.extent[i] != other.extent[i]:
                return False
        return True

    cdef bint has_layout_of(self, View other) noexcept:
        if not self.has_shape_of(other):
            return False
        for i in range(self.rank):
            if self.extent[i] > 1 and self.stride[i] != other.stride[i]:
                return False
        return True

    cpdef View without_repeats(self):
        """With each broadcast axis cut to one element."""
        cdef View view = self.copy()
        for i in range(self.rank):
            if self.stride[i] == 0:
                view.extent[i] = 1
        return view

    cpdef i64 packed_bytes(self) except -1:
        return times(self.without_repeats().nbytes(), self.count())

    cpdef View packed_at(self, u64 address):
        """A native layout without gaps for the distinct elements, in the order that they have."""
        cdef View view = self.copy(), member
        cdef i64 mine, other
        view.address, view.swapped, view.members = address, False, None
        for i in range(self.rank):
            mine = llabs(self.stride[i])
            view.stride[i] = self.dtype.size if mine else 0
            for j in range(self.rank):
                other = llabs(self.stride[j])
                if other and (other < mine or (other == mine and j < i)):
                    view.stride[i] = times(view.stride[i], self.extent[j])
        if self.members is None:
            return view
        members = [view.with_rank(0) for _ in self.members]
        pitch = self.without_repeats().nbytes()
        for member in members:
            member.address = address
            address += pitch
        return view.grouped(members)

    cpdef as_numpy(self):
        """The same memory, in a dtype whose copies keep every bit. It keeps nothing alive."""
        dtype = self.dtype.numpy
        if not self.dtype.is_opaque:
            is_pair = self.dtype.is_complex and self.dtype.is_floating
            dtype = np.dtype(f"{'c' if is_pair else 'u'}{self.dtype.size}")
        elif dtype.kind == "V":  # NumPy would skip a structure's padding
            dtype = np.dtype(f"V{self.dtype.size}")
        return new_array(dtype.newbyteorder() if self.swapped else dtype, self, self.address)


@cython.final
@cython.no_gc
cdef class Array(View):
    """The view of an argument, as the caller gave it."""

    @property
    def name(self):
        return label(self.argument, self.index)

    @property
    def memory(self):
        return ("host memory", "SYCL memory", "CUDA memory")[<int>self.space]

    @property
    def is_empty(self):
        return self.size() == 0
