# Memory that operands share although their addresses differ, as two maps of one file do. Only
# memory that NumPy, PyTorch or Python itself has allocated is known to have one address.


cdef root_of(source):
    """The object at the end of a NumPy array's bases, which has its memory."""
    while True:
        if np.PyArray_Check(source) and np.PyArray_BASE(<np.ndarray>source) != NULL:
            source = <object>np.PyArray_BASE(<np.ndarray>source)
        elif type(source) is memoryview and source.obj is not None:
            source = source.obj
        else:
            return source


@cython.final
cdef class Borrowed:
    """An array's memory that may have other addresses too."""

    cdef object holder  # while it lives, the memory stays mapped as it is; or None
    cdef Span span

    cdef tuple region(self):
        return self.holder, self.span.begin, self.span.end


cdef Borrowed borrowed_by(const Array* array):
    """None if its memory has one address."""
    if array.space != Space.host:
        return None
    source = owner = <object>array.owner
    cdef bint is_storage = array.is_tensor
    if not is_storage:
        owner = root_of(source)
        if np.PyArray_Check(owner):
            if np.PyArray_FLAGS(<np.ndarray>owner) & np.NPY_ARRAY_OWNDATA:
                return None
        elif type(owner) is bytes or type(owner) is bytearray:
            return None
        elif is_tensor(owner):
            owner, is_storage = owner.untyped_storage(), True
    cdef Span span = span_of(array.view)
    if (is_storage and owner.resizable()) or span.end == 0:
        return None
    cdef Borrowed borrowed = Borrowed.__new__(Borrowed)
    borrowed.span = span
    if is_storage or is_instance(owner, "mmap", "mmap"):
        borrowed.holder = owner
    elif np.PyArray_Check(source):  # its views have it as their base
        base = np.PyArray_BASE(<np.ndarray>source)
        is_view = base != NULL and np.PyArray_Check(<object>base)
        borrowed.holder = <object>base if is_view else source
    mappings = imported("blas_ext._engine.mappings")
    is_anonymous = mappings.is_known_to_be_anonymous(borrowed.holder, span.begin, span.end)
    return None if is_anonymous else borrowed


cdef list aliased_among(list used, list written):
    """Which have bytes that are written at other addresses. None if that can't be found out."""
    if not (used and written):
        return []
    return imported("blas_ext._engine.mappings").aliased(
        [(<Borrowed>each).region() for each in used],
        [(<Borrowed>each).region() for each in written],
    )


cdef inline int find_aliases(Call* call) except -1:
    """Marks the inputs that must be copied before any output is written."""
    cdef list written = None
    for i in range(call.arrays.size if call.arrays.size + call.scalar_arrays.size > 1 else 0):
        if call.arrays[i].is_output and (borrowed := borrowed_by(call.arrays[i])) is not None:
            if written is None:
                written = []
            written.append(borrowed)
    return 0 if written is None else mark_aliases(call, written)


cdef int mark_aliases(Call* call, list written) except -1:
    if len(written) > 1 and aliased_among(written, written):
        raise ValueError(
            f"the matrices in {<str>call.arrays[0].argument} overlap each other in a mapped file,"
            " but outputs must be distinct"
        )
    cdef vector[ArrayPointer] inputs
    cdef Array* array
    cdef Borrowed borrowed, first = written[0]
    cdef list read = []
    for i in range(call.arrays.size + call.scalar_arrays.size):
        array = call.arrays[i] if i < call.arrays.size else call.scalar_arrays[i - call.arrays.size]
        if array.is_output or (borrowed := borrowed_by(array)) is None:
            continue
        if len(written) == 1 and share_a_mapping(borrowed, first):
            continue
        inputs.push_back(array)
        read.append(borrowed)
    found = aliased_among(read, written)
    for index in range(len(read)) if found is None else found:
        inputs[index].view.is_aliased = True
    return 0


cdef inline bint share_a_mapping(Borrowed a, Borrowed b) noexcept:
    """If so, their addresses tell all."""
    return spans_meet(a.span, b.span) or (a.holder is b.holder and a.holder is not None)
