"""Memory that a call must not touch is made to fault, which shows stray reads and rewrites."""

import ctypes
import mmap
import sys
from itertools import product

import numpy as np
import pytest

import blas_ext as bx
from blas_ext._settings import override

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="needs mprotect")

LARGE = {"streaming_bytes": 0, "in_place_bytes": 1, "prefers_cached_stores": False}
ROUTES = {"small": {}, "large": LARGE, "distant": LARGE | {"prefers_cached_stores": True}}


@pytest.fixture(params=ROUTES)
def guarded_queue(request, backend):
    if backend.device == "cuda":
        pytest.skip("native CUDA takes no NumPy arrays")
    with override(**ROUTES[request.param]):
        yield backend.device


def pages(count, forbidden):
    mprotect = ctypes.CDLL(None).mprotect
    mprotect.argtypes = [ctypes.c_void_p, ctypes.c_size_t, ctypes.c_int]
    rows = np.frombuffer(mmap.mmap(-1, count * mmap.PAGESIZE), "uint8").reshape(count, -1)
    for row in rows[forbidden]:
        assert mprotect(row.ctypes.data, row.size, 0) == 0
    return rows


def test_nothing_beyond_either_end(guarded_queue):
    first, second = (pages(66, slice(None, None, 65))[1:-1].reshape(-1) for _ in range(2))
    dtypes = ["uint8", "float16", "float32", "float64", "complex128"]
    shapes = [(1, 1), (3, 333), (333, 3), (7, 50), (67, 67), (70, 131), (41, 3, 3)]
    for dtype, shape, at_end in product(dtypes, shapes, [False, True]):
        size = np.prod(shape)
        part = slice(-size, None) if at_end else slice(size)
        a, out = (x.view(dtype)[part].reshape(shape) for x in (first, second))
        turned = out.reshape(a.mT.shape)
        a[...] = np.arange(size).reshape(shape) % 251
        assert np.array_equal(bx.omatcopy(a, out=out, queue=guarded_queue), a)
        assert np.array_equal(bx.omatcopy(a, trans="T", out=turned, queue=guarded_queue), a.mT)
        assert np.array_equal(bx.imatcopy(turned, trans="T", queue=guarded_queue), a)
        if dtype != "uint8":
            assert np.array_equal(bx.omatadd(a, out, out=out, queue=guarded_queue), a + a)
            assert np.all(bx.norm(a, "max", b=out, beta=-0.5, queue=guarded_queue) == 0)


def test_nothing_beyond_pixels_and_tiny_matrices(guarded_queue):
    first, second = (pages(66, slice(None, None, 65))[1:-1].reshape(-1) for _ in range(2))
    views = [
        lambda a: a.reshape(-1, 70, 3).transpose(1, 0, 2),
        lambda a: a.reshape(-1, 3)[:, ::-1],
        lambda a: a.reshape(-1, 3, 5).mT,
        lambda a: a.reshape(-1, 35)[:, ::2],
        lambda a: a.reshape(-1, 35)[:, ::2].T,
    ]
    for dtype, view, part in product(["uint8", "float32"], views, [np.s_[:42000], np.s_[-42000:]]):
        a, out = (x.view(dtype)[part] for x in (first, second))
        a[...] = np.arange(a.size) % 251
        a = view(a)
        out = (out[-a.size :] if part.start else out[: a.size]).reshape(a.shape)
        assert np.array_equal(bx.omatcopy(a, out=out, queue=guarded_queue), a)


def test_nothing_between_rows(guarded_queue):
    for dtype, width in product(["uint8", "float32"], [3, 45]):
        a, out = (pages(2 * width, slice(1, None, 2))[::2].view(dtype) for _ in range(2))
        a, out = a[:, -width:], out[:, -width:]
        a[...] = np.arange(a.size).reshape(a.shape) % 251
        assert np.array_equal(bx.omatcopy(a, trans="T", out=out, queue=guarded_queue), a.T)
        assert np.array_equal(bx.imatcopy(out, trans="T", queue=guarded_queue), a)


def test_nothing_behind_a_zero_scalar(guarded_queue):
    unreadable = pages(4, slice(None)).view("float32").reshape(-1)[:4096].reshape(64, 64)
    ones = np.ones((64, 64), "float32")
    for trans in "NT":
        assert (bx.omatadd(ones, unreadable, transb=trans, beta=0, queue=guarded_queue) == 1).all()
        assert not bx.omatcopy(unreadable, trans=trans, alpha=0, queue=guarded_queue).any()
        assert bx.norm(ones, b=unreadable, transb=trans, beta=0, queue=guarded_queue) == 64
