# What all parts use.

cimport cython
cimport numpy as np
from cpython.ref cimport PyObject
from libcpp.vector cimport vector

from blas_ext._native.build cimport *
from blas_ext._native.call_memory cimport *
from blas_ext._native.dlpack cimport *
from blas_ext._native.gpu cimport *
from blas_ext._native.host cimport *
from blas_ext._native.integers cimport *
from blas_ext._native.plan cimport *
from blas_ext._native.python cimport *
from blas_ext._native.schedule cimport *

import functools
import importlib
import sys
from collections.abc import Iterable

import numpy

from blas_ext._errors import DeviceError

np.import_array()

cdef dict modules = sys.modules
cdef object imported = functools.cache(importlib.import_module)  # for what a first call loads
