# The element types. There is one object for each in the table, and any other is opaque.

# By NumPy's type number, once met; other libraries' start at 256. DTYPES keeps them alive.
cdef void* by_number[512]


@cython.final
cdef class DType:
    cdef readonly str name  # NumPy's and PyTorch's
    cdef readonly int size, alignment
    cdef int word  # the bytes of each number in an element, which the other byte order reverses
    cdef readonly bint is_floating  # it has arithmetic of its own, which float8 has not
    cdef readonly bint is_complex
    cdef readonly bint is_opaque  # it is not in the table: a date, a string, a structure
    cdef bint has_foreign_gaps  # it is one output's, whose padding may be other fields
    cdef Type code  # `bits` if it can't be converted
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


cdef DType define(str name, int size, Type code=Type.bits):
    cdef DType dtype = DType()
    dtype.name, dtype.size, dtype.code = name, size, code
    dtype.is_floating = <int>Type.f16 <= <int>code <= <int>Type.c128
    dtype.is_complex = name.startswith("complex")
    dtype.alignment = dtype.word = size // 2 if dtype.is_complex else size
    DTYPES[name] = dtype
    return dtype


DTYPES = {}
define("float16", 2, Type.f16)
define("bfloat16", 2, Type.bf16)
cdef DType FLOAT32 = define("float32", 4, Type.f32)
cdef DType FLOAT64 = define("float64", 8, Type.f64)
cdef DType COMPLEX64 = define("complex64", 8, Type.c64)
cdef DType COMPLEX128 = define("complex128", 16, Type.c128)
define("float8_e4m3fn", 1, Type.e4m3)
define("float8_e5m2", 1, Type.e5m2)
define("uint8", 1, Type.u8)
define("int8", 1, Type.i8)
define("uint16", 2, Type.u16)
define("int16", 2, Type.i16)
define("int32", 4, Type.i32)
define("uint32", 4, Type.u32)
define("bool", 1, Type.boolean)
define("float8_e8m0fnu", 1, Type.e8m0)
# These are only moved. They are here because PyTorch and DLPack have them too.
define("int64", 8)
define("uint64", 8)
define("complex32", 4)
for float8 in "e3m4", "e4m3", "e4m3b11fnuz", "e4m3fnuz", "e5m2fnuz":
    define(f"float8_{float8}", 1)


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
        return opaque(described)
    if number >= 0:
        by_number[number] = <void*>dtype
    return dtype


cdef DType opaque(described):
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
    if real_bytes(a.code) == 8 or real_bytes(b.code) == 8:
        return COMPLEX128 if a.is_complex or b.is_complex else FLOAT64
    return COMPLEX64 if a.is_complex or b.is_complex else FLOAT32
