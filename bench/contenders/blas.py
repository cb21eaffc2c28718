"""A problem in the terms of a C BLAS: pointers, leading dimensions and typed scalars."""

import ctypes
from collections.abc import Iterator
from typing import Any

import numpy as np

from bench.cases import Case
from bench.problem import Array, Problem

PREFIXES = {"float32": "s", "float64": "d", "complex64": "c", "complex128": "z"}
# With more matrices than this, a loop in Python would time Python.
_LONGEST_LOOP = 1000


class _Complex64(ctypes.Structure):
    _fields_ = (("real", ctypes.c_float), ("imag", ctypes.c_float))


class _Complex128(ctypes.Structure):
    _fields_ = (("real", ctypes.c_double), ("imag", ctypes.c_double))


def can_express(case: Case) -> bool:
    return case.dtype in PREFIXES and case.out != "new" and not case.b_axes


def scalar(value: float, dtype: str) -> Any:
    kinds = {"s": ctypes.c_float, "d": ctypes.c_double, "c": _Complex64, "z": _Complex128}
    return kinds[PREFIXES[dtype]](value)


def pointer(array: Array) -> ctypes.c_void_p:
    return array.ctypes.data_as(ctypes.c_void_p)


def step(array: Array, axis: int) -> int:
    """The stride of an axis, in elements."""
    return array.strides[axis] // array.itemsize


def matrix_pairs(problem: Problem) -> Iterator[tuple[Array, Array]]:
    """The input and output matrices of a copy, if they are few enough to loop over."""
    a, out = problem.a, problem.out
    if axes := problem.case.axes:
        # The matrices span the input's fastest axis and the output's.
        last = a.ndim - 1
        if axes[-1] == last:
            return
        a = np.moveaxis(a, (axes[-1], last), (-2, -1))
        out = np.moveaxis(out.transpose(np.argsort(axes)), (last, axes[-1]), (-2, -1))
    if np.prod(a.shape[:-2]) <= _LONGEST_LOOP:
        for index in np.ndindex(a.shape[:-2]):
            yield a[index], out[index]
