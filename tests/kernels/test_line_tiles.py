"""Transposes in the cache: every loop, at each alignment and edge, with `out` as a term too."""

import itertools

import numpy as np
import pytest
from support.data import assert_same_bits, sample

import blas_ext as bx
from blas_ext import _settings
from blas_ext._conformance import View

# With rows that alias cache sets, that begin alike, and that don't.
SHAPES = [(64, 2048), (512, 70), (144, 208), (131, 67), (67, 333)]
LOOPS = [
    *((dtype, dtype, 1) for dtype in ("uint8", "float16", "float32", "complex64", "complex128")),
    *((dtype, dtype, 0.3) for dtype in ("float16", "bfloat16", "float32", "float64")),
    *((dtype, dtype, 0.3 - 2j) for dtype in ("complex64", "complex128")),
    *(("float32", dtype, 1) for dtype in ("float16", "bfloat16", "float64")),
    *((dtype, "float32", 0.3) for dtype in ("float16", "bfloat16", "float64", "uint8")),
]


@pytest.fixture
def threaded(backend):
    with _settings.override(thread_bytes=4096):
        yield backend


@pytest.mark.parametrize(("source", "result", "alpha"), LOOPS)
def test_each_loop_of_one_term(threaded, source, result, alpha):
    a = threaded.array(sample(SHAPES[0], source))
    plan = bx.explain(bx.omatcopy, a, trans="T", alpha=alpha, dtype=result, queue=threaded.queue)
    is_gpu_family = threaded.device == "cuda" or threaded.settings.get("sycl_kernels") == "gpu"
    assert ("whole lines" in str(plan)) != is_gpu_family
    for (m, n), (first, second, trans) in itertools.product(SHAPES, [(0, 0, "T"), (3, 13, "C")]):
        a, out = View("a", (m, n), (n, 1), first, source), View("out", (n, m), (m, 1), second)
        threaded.check("omatcopy", result, a=a, trans=trans, alpha=alpha, out=out, dtype=result)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("other", ["before", "after", "turned", "out"])
def test_sums(threaded, dtype, other):
    for (m, n), offset in itertools.product(SHAPES, [0, 5]):
        turned = View("a", (2, n, m), (m * n, 1, n), 1)
        out = View("out", (2, n, m), (m * n, m, 1), offset)
        strides = turned.strides if other == "turned" else out.strides
        second = out if other == "out" else View("b", out.shape, strides, 2)
        a, b = (second, turned) if other == "before" else (turned, second)
        threaded.check("omatadd", dtype, a=a, b=b, alpha=0.3, beta=-1.7, out=out)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize(("side", "offset"), [(16, 1), (37, 0), (128, 3), (160, 7), (177, 2)])
def test_squares_in_place(threaded, dtype, side, offset):
    a = View("a", (side, side), (side, 1), offset)
    threaded.check("imatcopy", dtype, a=a, trans="T", alpha=0.3)
    threaded.check("omatadd", dtype, a=a, b=a, transb="T", alpha=0.3, beta=2, out=a)


def test_a_permute_with_a_reversed_batch(threaded):
    values = sample((3, 40, 5, 48))
    result = bx.transpose(threaded.array(values)[::-1], (2, 3, 0, 1), alpha=2, queue=threaded.queue)
    expected = np.ascontiguousarray(2 * values[::-1].transpose(2, 3, 0, 1))
    assert_same_bits(threaded.numpy(result), expected)
