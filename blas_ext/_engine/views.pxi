# Making views, and asking about them. Every routine is a few of these.

from cpython.ref cimport Py_INCREF
from libc.stdint cimport INT64_MAX
from libc.stdlib cimport llabs


cdef struct Span:
    u64 begin, end


cdef inline i64 bounded_product(i64 a, i64 b) noexcept nogil:
    """Saturates, since a broadcast shape may be larger than any memory."""
    cdef i64 product = 0
    return INT64_MAX if multiply_overflows(a, b, &product) else product


cdef tuple shape_of(const View& view):
    return tuple([view.extent[i] for i in range(view.rank)])


cdef tuple strides_of(const View& view):
    return tuple([view.stride[i] for i in range(view.rank)])


cdef inline int make_room(Call* call, View* view, Py_ssize_t rank) except -1:
    """Gives the view axes of its own, for the caller to fill in."""
    if rank > MOST_AXES:
        raise ValueError(f"{rank} axes are more than the {MOST_AXES} supported")
    view.extent = <i64*>call.memory.allocate(2 * rank * sizeof(i64))
    view.rank, view.stride = rank, view.extent + rank
    return 0


cdef inline int own_axes(Call* call, View* view) except -1:
    """Gives the view a copy of its axes, for the caller to change."""
    extent, stride = view.extent, view.stride
    make_room(call, view, view.rank)
    for i in range(view.rank):
        view.extent[i], view.stride[i] = extent[i], stride[i]
    return 0


cdef int set_axes(Call* call, View* view, shape, strides, i64 unit) except -1:
    """`strides` count `unit` bytes, and are None for C order. One never taken may be huge."""
    make_room(call, view, len(shape))
    for i in range(view.rank):
        view.extent[i] = shape[i]
        if strides is not None:
            view.stride[i] = bounded_product(strides[i], unit)
    if strides is None:
        make_dense(view, C_ORDER)
    return 0


cdef inline void make_dense(View* view, Order order) noexcept:
    cdef i64 stride = size_in(view[0])
    for i in range(view.rank):
        axis = view.rank - 1 - i if order == C_ORDER else i
        view.stride[axis] = stride
        stride = bounded_product(stride, max(view.extent[axis], 1))


cdef inline int exchange_last_axes(Call* call, View* view) except -1:
    own_axes(call, view)
    cdef int rows = view.rank - 2, cols = view.rank - 1
    view.extent[rows], view.extent[cols] = view.extent[cols], view.extent[rows]
    view.stride[rows], view.stride[cols] = view.stride[cols], view.stride[rows]
    return 0


cdef int insert_axis(Call* call, View* view, int axis) except -1:
    """Of one element."""
    cdef View old = view[0]
    make_room(call, view, old.rank + 1)
    view.extent[axis], view.stride[axis] = 1, 0
    for i in range(old.rank):
        view.extent[i + (i >= axis)], view.stride[i + (i >= axis)] = old.extent[i], old.stride[i]
    return 0


cdef inline i64 extent_from_end(const View& view, int axis) noexcept:
    """Of axis 1 (the last), 2 and so on. Axes that it lacks have one element."""
    return view.extent[view.rank - axis] if axis <= view.rank else 1


cdef bint broadcasts_to(const View& view, const View& shape, int fixed) noexcept:
    """The last `fixed` axes do not broadcast."""
    for axis in range(1, view.rank + 1):
        extent = extent_from_end(view, axis)
        if extent != extent_from_end(shape, axis) and (axis <= fixed or extent != 1):
            return False
    return view.rank <= shape.rank


cdef int broadcast_view(Call* call, View* view, const View& shape) except -1:
    if have_one_shape(view[0], shape):
        return 0
    cdef View own = view[0]
    make_room(call, view, shape.rank)
    for axis in range(1, shape.rank + 1):
        is_repeated = extent_from_end(own, axis) == 1
        view.extent[shape.rank - axis] = extent_from_end(shape, axis)
        view.stride[shape.rank - axis] = 0 if is_repeated else own.stride[own.rank - axis]
    return 0


cdef int make_group(Call* call, View* view, i64 count) except -1:
    """The caller fills in the members, and then the byte order."""
    view.members = <Member*>call.memory.allocate(count * sizeof(Member))
    view.address, view.count = 0, count
    return 0


cdef inline u64 address_of(const View& view, i64 index) noexcept nogil:
    return view.address if view.members == NULL else view.members[index].address


cdef View member_of(View view, i64 index) noexcept:
    if view.members != NULL:
        view.address, view.swapped = view.members[index].address, view.members[index].swapped
        view.members = NULL
        view.count = 1
    return view


cdef inline i64 elements_in(const View& view) noexcept:
    """Of one member."""
    cdef i64 size = 1
    for i in range(view.rank):
        size = bounded_product(size, view.extent[i])
    return size


cdef inline i64 bytes_in(const View& view) noexcept:
    return bounded_product(elements_in(view), size_in(view))


cdef Span span_of(const View& view) noexcept nogil:
    """The first address that it touches, and the one after the last. A group's start from 0."""
    cdef Span span = Span(view.address, view.address + size_in(view))
    for i in range(view.rank):
        if view.extent[i] == 0:
            return Span(0, 0)
        if view.stride[i] < 0:
            span.begin += <u64>(view.extent[i] - 1) * view.stride[i]
        else:
            span.end += <u64>(view.extent[i] - 1) * view.stride[i]
    return span


cdef inline bint spans_meet(Span a, Span b) noexcept nogil:
    return a.begin < b.end and b.begin < a.end


cdef inline bint is_regular(const View& view) noexcept:
    """Whether kernels can use it: it is aligned, in one byte order, and owns its elements."""
    cdef u64 bits = view.address
    for i in range(view.rank):
        if view.extent[i] > 1:
            bits |= view.stride[i]
    for index in range(0 if view.members == NULL else view.count):
        bits |= view.members[index].address
        if view.members[index].swapped != view.swapped:
            return False
    is_aligned = bits & ((<DType>view.dtype).alignment - 1) == 0
    return is_aligned and not (<DType>view.dtype).has_foreign_gaps


cdef bint is_contiguous(const View& view, Order order) noexcept:
    cdef i64 stride = size_in(view)
    for i in range(view.rank):
        axis = view.rank - 1 - i if order == C_ORDER else i
        if view.extent[axis] != 1 and view.stride[axis] != stride:
            return elements_in(view) == 0
        stride = bounded_product(stride, view.extent[axis])
    return True


cdef inline bint have_one_shape(const View& a, const View& b) noexcept:
    if a.rank != b.rank:
        return False
    for i in range(a.rank):
        if a.extent[i] != b.extent[i]:
            return False
    return True


cdef bint have_one_layout(const View& a, const View& b) noexcept:
    if not have_one_shape(a, b):
        return False
    for i in range(a.rank):
        if a.extent[i] > 1 and a.stride[i] != b.stride[i]:
            return False
    return True


cdef View without_repeats(Call* call, View view) except *:
    """With each broadcast axis cut to one element."""
    own_axes(call, &view)
    for i in range(view.rank):
        if view.stride[i] == 0:
            view.extent[i] = 1
    return view


cdef i64 packed_bytes(Call* call, const View& view) except -1:
    return bounded_product(bytes_in(without_repeats(call, view)), view.count)


cdef View packed_at(Call* call, const View& original, u64 address) except *:
    """A native layout without gaps for the distinct elements, in the order that they have."""
    cdef View view = original
    cdef i64 mine, other
    own_axes(call, &view)
    view.address, view.swapped, view.is_aliased = address, False, False
    for i in range(view.rank):
        mine = llabs(original.stride[i])
        view.stride[i] = size_in(view) if mine else 0
        for j in range(view.rank):
            other = llabs(original.stride[j])
            if other and (other < mine or (other == mine and j < i)):
                view.stride[i] = bounded_product(view.stride[i], view.extent[j])
    if view.members != NULL:
        pitch = bytes_in(without_repeats(call, original))
        make_group(call, &view, view.count)
        for index in range(view.count):
            view.members[index] = Member(address + index * pitch, False)
    return view


cdef new_array(dtype, const View& view, u64 address):
    """A NumPy array with the view's axes. With no address it has new memory, and must be dense."""
    Py_INCREF(dtype)
    extents, strides = <np.npy_intp*>view.extent, <np.npy_intp*>view.stride
    cdef int flags = np.NPY_ARRAY_WRITEABLE if address else 0
    return PyArray_NewFromDescr(
        np.ndarray, dtype, view.rank, extents, strides, <void*>address, flags, NULL
    )


cdef as_numpy_bits(const View& view):
    """The same memory, in a dtype whose copies keep every bit. It keeps nothing alive."""
    cdef DType own = dtype_in(view)
    dtype = own.numpy
    if not own.is_opaque:
        is_pair = own.is_complex and own.is_floating
        dtype = numpy.dtype(f"{'c' if is_pair else 'u'}{own.size}")
    elif dtype.kind == "V" and not own.has_foreign_gaps:  # NumPy would skip a structure's padding
        dtype = numpy.dtype(f"V{own.size}")
    return new_array(dtype.newbyteorder() if view.swapped else dtype, view, view.address)
