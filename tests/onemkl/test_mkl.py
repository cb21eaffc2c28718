"""The oneMKL level against Intel MKL's own routines, whole buffers compared."""

import ctypes
import importlib.metadata
import platform
import sys
from itertools import product

import numpy as np
import pytest
from support.data import sample

import blas_ext as bx
from blas_ext._conformance import View
from blas_ext._conformance.suites.draw import FLAGS, Draw
from blas_ext._conformance.suites.onemkl import LAYOUTS, PARAMETERS, onemkl_arguments

pytestmark = pytest.mark.skipif(
    (sys.platform, platform.machine()) != ("linux", "x86_64"), reason="MKL is for x86-64 Linux"
)

LETTERS = {"float32": "S", "float64": "D", "complex64": "C", "complex128": "Z"}
SEQUENTIAL = 1


@pytest.fixture(scope="module")
def mkl():
    (path,) = (file for file in importlib.metadata.files("mkl") if "libmkl_rt.so" in file.name)
    library = ctypes.CDLL(str(path.locate()))
    library.MKL_Set_Threading_Layer(SEQUENTIAL)
    return library


def c_argument(name, value, dtype):
    if isinstance(value, str):
        return ctypes.c_char(value.encode())
    if isinstance(value, np.ndarray):
        return ctypes.c_void_p(value.ctypes.data)
    if name not in ("alpha", "beta"):
        return ctypes.c_size_t(value)
    part = ctypes.c_float if dtype in ("float32", "complex64") else ctypes.c_double
    if dtype.startswith("float"):
        return part(value)
    pair = type("Complex", (ctypes.Structure,), {"_fields_": [("real", part), ("imag", part)]})
    return pair(value.real, value.imag)


def drawn_calls(layout, name, dtype):
    draw = Draw(f"{layout} {name} {dtype}")

    def widen(operand, least):
        return least + draw.pick(0, 0, 3, least)

    # Never zero: there MKL multiplies, where we do not read.
    scalars = [1, 2, -0.5] + [1.5 - 2j] * dtype.startswith("complex")
    for first, second in product(FLAGS, FLAGS if "add" in name else "NN"):
        m, n = draw.matrix(70)
        given = {"trans": first, "transa": first, "transb": second, "m": m, "n": draw.pick(m, n, n)}
        given |= {"alpha": draw.choice(scalars), "beta": draw.choice(scalars)}
        given |= {"batch_size": 3} if "batch" in name else {}
        given |= {"stridea": draw.pick(1, 3), "strideb": draw.pick(1, 2)} if "2" in name else {}
        if name == "imatcopy_batch":
            # MKL demands the larger leading dimension times the longer side.
            given["stride"] = (2 * max(m, n) + 3) * max(m, n)
        yield onemkl_arguments(layout, name, given, widen, widen)


@pytest.mark.parametrize("name", PARAMETERS)
def test_equal_to_mkl(mkl, backend, name):
    for layout, dtype in product(LAYOUTS, LETTERS):
        theirs = getattr(mkl, f"MKL_{LETTERS[dtype]}{name.replace('_batch', '_batch_strided')}")
        ours = getattr(getattr(bx, layout), name)
        for arguments in drawn_calls(layout, name, dtype):
            views = {key: view for key, view in arguments.items() if isinstance(view, View)}
            expected = {key: sample(v.end + 200, dtype, ord(key[0])) for key, v in views.items()}
            actual = {key: backend.array(buffer) for key, buffer in expected.items()}
            ours(backend.queue, *(arguments | actual).values()).wait()
            theirs(
                ctypes.c_char(layout[0].upper().encode()),
                *(c_argument(*pair, dtype) for pair in (arguments | expected).items()),
            )
            for key, buffer in expected.items():
                assert np.array_equal(backend.numpy(actual[key]), buffer), (
                    layout,
                    dtype,
                    arguments,
                )
