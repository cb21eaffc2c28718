"""Short axes that are reversed, reordered or cut, at every length of a run's end."""

import itertools

import numpy as np
import pytest

import blas_ext as bx
from blas_ext._conformance import View


@pytest.mark.parametrize("dtype", ["uint8", "uint16", "float32"])
@pytest.mark.parametrize(
    ("pitch", "kept"), [(1, 1), (2, 1), (3, 1), (3, 3), (4, 3), (4, 4), (5, 2)]
)
def test_flips_and_channels(backend, dtype, pitch, kept):
    for width, across, along in itertools.product([5, 16, 67, 70, 300], [1, 0, -1], [1, -1]):
        first = (across < 0) * (kept - 1) + (along < 0) * (width - 1) * pitch
        shape = (3, width, kept)
        a = View("a", shape, (width * pitch + 1, along * pitch, across), first)
        out = View("out", shape, (width * kept + 1, kept, 1), 1)
        backend.check("omatcopy", dtype, a=a, out=out)


@pytest.mark.parametrize("length", [*range(40_000, 40_003), 65_537, 131_073])
def test_a_last_block_that_is_too_short_for_a_window(backend, length):
    for result in "uint8", "float32":
        a = View("a", (length, 3), (4, -1), 2, "uint8")
        backend.check("omatcopy", result, a=a, dtype=result)


def test_pixels_go_from_load_to_store():
    if bx._core.active_isa() == "baseline":
        pytest.skip("it has no shuffle of bytes")
    image = np.empty((480, 640, 4), "u1")
    for view in image[:, ::-1], image[..., :3], image[..., 2::-1]:
        assert "copied directly; x by windows" in str(bx.explain(bx.omatcopy, view))
