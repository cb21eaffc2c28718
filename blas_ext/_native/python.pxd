# Parts of Python's and NumPy's APIs that Cython does not declare.

cimport numpy as np
from cpython.complex cimport Py_complex
from cpython.ref cimport PyObject


cdef extern from "Python.h":
    Py_ssize_t PyUnicode_GET_LENGTH(object text)
    Py_UCS4 PyUnicode_READ_CHAR(object text, Py_ssize_t index)
    Py_complex PyComplex_AsCComplex(object number) except *
    Py_ssize_t PyNumber_AsSsize_t(object number, void* error) except? -1  # without `error`, clips


cdef extern from *:
    object PyArray_NewFromDescr(
        type, np.dtype stolen, int rank, np.npy_intp*, np.npy_intp*, void* data, int, PyObject*
    )
