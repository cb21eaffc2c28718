"""The element types. There is one object for each, so they compare by identity."""

cimport cython

import sys

import numpy as np


@cython.final
cdef class DType:
    cdef DType real(self):
        """The type that arithmetic is done in, and that a norm has."""
        return DTYPES["float64" if self.alignment == 8 else "float32"]

    cdef as_numpy(self):
        if self.numpy is None:
            if self.name == "bfloat16" and "ml_dtypes" not in sys.modules:
                raise TypeError(
                    "a NumPy result of dtype bfloat16 needs ml_dtypes: import it, or pass out"
                )
            self.numpy = np.dtype(self.name)
        return self.numpy


cdef int define(str name, int size, Type code=Type.bits) except -1:
    cdef DType dtype = DType()
    dtype.name, dtype.size, dtype.code = name, size, code
    dtype.is_floating = code != Type.bits
    dtype.is_complex = name.startswith("complex")
    dtype.alignment = size // 2 if dtype.is_complex else size
    DTYPES[name] = dtype
    return 0


DTYPES = {}
define("float16", 2, Type.f16)
define("bfloat16", 2, Type.bf16)
define("float32", 4, Type.f32)
define("float64", 8, Type.f64)
define("complex64", 8, Type.c64)
define("complex128", 16, Type.c128)
define("bool", 1)
for kind in "int", "uint":
    for size in 1, 2, 4, 8:
        define(f"{kind}{8 * size}", size)


cpdef DType dtype_named(str dtype_name, str name):
    if dtype_name not in DTYPES:
        raise TypeError(f"{name} has dtype {dtype_name}; supported are {', '.join(DTYPES)}")
    return DTYPES[dtype_name]
