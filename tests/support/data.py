"""Inputs, and assertions on results."""

import contextlib
import mmap
import re
import sys

import numpy as np
import pytest

from blas_ext._conformance.values import bits, numpy_dtype

# What never follows the English article.
_AFTER_THE_ARGUMENT_A = r"(?= (is|has|must|holds|requires|and|to)\b|['\[)=.,]|$)"


def sample(shape, dtype="float32", seed=0):
    """Small whole numbers, on which every sum and product here is exact."""
    real, imag = np.random.default_rng(seed).integers(1, 60, (2, *np.atleast_1d(shape)))
    dtype = numpy_dtype(dtype)
    return (real + 1j * imag if dtype.kind == "c" else real).astype(dtype)


def assert_same_bits(actual, expected):
    assert (actual.shape, actual.dtype) == (expected.shape, expected.dtype)
    np.testing.assert_array_equal(bits(actual), bits(expected))


@contextlib.contextmanager
def refused(error, *words):
    """Expect an error whose message has each of these as a whole word or number."""
    with pytest.raises(error) as caught:
        yield caught
    for word in words:
        end = _AFTER_THE_ARGUMENT_A if word == "a" else r"(?!\w)"
        assert re.search(rf"(?<!\w){re.escape(str(word))}{end}", str(caught.value)), (
            f"{word!r} is not in the message: {caught.value}"
        )


def sparse_bytes(count):
    """Zeros, of which only the pages that are touched take memory."""
    no_reserve = 0x4000  # Linux's MAP_NORESERVE
    flags = mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS | (no_reserve if sys.platform == "linux" else 0)
    return np.frombuffer(mmap.mmap(-1, int(count), flags), np.uint8)
