# The element types. There is one object for each in kernels/plan/dtypes.hpp; any other is opaque.

# By NumPy's type number, once met; other libraries' start at 256. DTYPES keeps them alive.
cdef void* by_number[512]


@cython.final
cdef class DType:
    cdef readonly str name  # NumPy's and PyTorch's
    cdef readonly int size, alignment
    cdef int word  # the bytes of each number in an element, which the other byte order reverses
    cdef readonly bint is_floating  # it has arithmetic of its own, which float8 has not
    cdef readonly bint is_complex
    cdef readonly bint is_wide  # it is converted by way of float64
    cdef readonly bint is_long  # an integer that float64 can't hold
    cdef readonly bint is_opaque  # it is not in the table: a date, a string, a structure
    cdef bint is_packed  # an element is two values, and no array has it
    cdef bint has_foreign_gaps  # it is one output's, whose padding may be other fields
    cdef Type code  # `bits` if it can't be converted
    cdef Kind kind
    cdef unsigned roles
    cdef int dlpack_code
    cdef object numpy  # once it has been asked for

    cdef DType real(self):
        """The type that arithmetic is done in, and that a norm has."""
        return FLOAT64 if self.alignment == 8 else FLOAT32

    cpdef as_numpy(self):
        if self.numpy is None:
            try:
                is_foreign = not hasattr(numpy, self.name)
                library = importlib.import_module("ml_dtypes") if is_foreign else numpy
                found = numpy.dtype(getattr(library, self.name))
            except (ImportError, AttributeError):
                raise TypeError(
                    f"a NumPy array of dtype {self.name} needs ml_dtypes: install it, or pass out"
                ) from None
            with cython.critical_section(self):  # another thread may be using its own already
                if self.numpy is None:
                    self.numpy = found
        return self.numpy


cdef DType dtype_in_row(int number):
    cdef const TypeRow* row = &kTypeRows[number]
    cdef DType dtype = DType()
    dtype.name, dtype.size, dtype.roles = row.name.decode(), (row.bits + 7) // 8, row.roles
    dtype.is_packed = row.bits == 4
    dtype.code = <Type>number if row.roles else Type.bits
    dtype.kind, dtype.dlpack_code = row.kind, row.dlpack_code
    dtype.is_floating, dtype.is_complex = row.roles & kComputes != 0, row.kind == Kind.complex
    dtype.is_wide = real_bytes(dtype.code) == 8
    dtype.is_long = is_among(kLongIntegers, dtype.code)
    dtype.alignment = dtype.word = dtype.size // 2 if dtype.is_complex else dtype.size
    return dtype


cdef tuple names_with_role(Role role):
    return tuple([name for name in DTYPES if (<DType>DTYPES[name]).roles & role])


cdef list DTYPE_ROWS = [dtype_in_row(i) for i in range(kTypeCount)]
cdef dict BY_KERNEL_ID = {kTypeRows[i].id.decode(): DTYPE_ROWS[i] for i in range(kTypeCount)}
DTYPES = {each.name: each for each in DTYPE_ROWS if each.name}
cdef DType FLOAT32 = DTYPES["float32"], FLOAT64 = DTYPES["float64"]
cdef DType UINT8 = DTYPES["uint8"]


class UnknownDType(TypeError):
    """A routine that takes fewer dtypes than the table has words its own refusal."""

    dtype_name = None


cpdef DType dtype_named(str dtype_name, str name):
    if dtype_name not in DTYPES:
        error = UnknownDType(f"{name} has dtype {dtype_name}; supported are {', '.join(DTYPES)}")
        error.dtype_name = dtype_name
        raise error
    return DTYPES[dtype_name]


cdef inline DType dtype_of(np.dtype described):
    """Of a NumPy dtype, whichever its byte order. None if it holds Python objects."""
    cdef int number = described.type_num  # its name would take microseconds
    cdef bint is_listed = 0 <= number < 512
    if is_listed and by_number[number] != NULL:
        return <DType>by_number[number]
    return look_up_dtype(described, number if is_listed else -1)


cdef DType look_up_dtype(np.dtype described, int number):
    if (<object>described).hasobject:
        return None
    cdef DType dtype = DTYPES.get((<object>described).name)
    if dtype is None:
        return opaque_dtype(described)
    if number >= 0:
        by_number[number] = <void*>dtype
    return dtype


cdef DType opaque_dtype(described):
    """The planner cuts it into pieces that suit its addresses, so it needs no alignment."""
    cdef DType dtype = DType()
    is_native = np.PyArray_ISNBO((<np.dtype>described).byteorder)  # a structure counts as native
    dtype.numpy = described if is_native else described.newbyteorder()
    dtype.name, dtype.size, dtype.code = str(dtype.numpy), described.itemsize, Type.bits
    dtype.is_opaque, dtype.is_complex, dtype.alignment = True, described.kind == "c", 1
    dtype.word = 4 if described.kind == "U" else dtype.size // (2 if dtype.is_complex else 1)
    return dtype


cdef inline bint are_equal(DType a, DType b) except -1:
    return a is b or (a.is_opaque and b.is_opaque and a.numpy == b.numpy)


cdef DType compute_dtype(DType a, DType b):
    """The least that holds every value of both."""
    return DTYPE_ROWS[<int>compute_type(a.code, b.code)]


cdef dict torch_dtypes = {}


cdef DType read_result_dtype(dtype, bint* swapped):
    if isinstance(dtype, str) and dtype in DTYPES:
        return DTYPES[dtype]
    if is_instance(dtype, "torch", "dtype"):
        if dtype not in torch_dtypes:
            torch_dtypes[dtype] = dtype_named(str(dtype).removeprefix("torch."), "the result")
        return torch_dtypes[dtype]
    cdef np.dtype described
    try:
        described = numpy.dtype(dtype)
    except (TypeError, ValueError, SyntaxError):
        raise TypeError(
            f"dtype={dtype!r} must be a NumPy, ml_dtypes or PyTorch dtype, or its name"
        ) from None
    cdef DType result = dtype_of(described)
    if result is None:
        raise TypeError(f"dtype={dtype!r} must not hold Python objects")
    swapped[0] = result.word > 1 and not np.PyArray_ISNBO(described.byteorder)
    return result


def tensor_dtype_name(dtype):
    cdef bint swapped = False
    cdef DType result = read_result_dtype(dtype, &swapped)
    if swapped or result.is_opaque:
        raise TypeError(f"dtype={dtype!r} must be one that a tensor can have")
    return result.name
