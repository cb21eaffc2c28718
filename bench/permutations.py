"""Published and random permutations, as NumPy's shapes and axes."""

import math
import random
from collections.abc import Iterator

import numpy as np

Permutation = tuple[tuple[int, ...], tuple[int, ...]]

# The 57 float32 cases of Springer, Su and Bientinesi, "HPTT: A High-Performance Tensor
# Transposition C++ Library" (2017). As there, the first axis is the fastest.
_HPTT = {
    "10": "7264x7264 43408x1216 1216x43408",
    "021": "368x384x384 2144x64x384 368x64x2307",
    "102": "384x384x355 2320x384x59 384x2320x59",
    "210": "384x355x384 2320x59x384 384x59x2320",
    "0321": "80x96x75x96 464x16x75x96 80x16x75x582",
    "2130": "96x75x96x75 608x12x96x75 96x12x608x75",
    "2031": "96x75x96x75 608x12x96x75 96x12x608x75",
    "1032": "96x96x75x75 608x96x12x75 96x608x12x75",
    "3210": "96x75x75x96 608x12x75x96 96x12x75x608",
    "04213": "32x48x28x28x48 176x8x28x28x48 32x8x28x28x298",
    "32140": "48x28x28x48x28 352x4x28x48x28 48x4x28x352x28",
    "20413": "48x28x48x28x28 352x4x48x28x28 48x4x352x28x28",
    "13042": "48x48x28x28x28 352x48x4x28x28 48x352x4x28x28",
    "43210": "48x28x28x28x48 352x4x28x28x48 48x4x28x28x352",
    "032541": "16x32x15x32x15x15 48x10x15x32x15x15 16x10x15x103x15x15",
    "320514": "32x15x15x32x15x15 112x5x15x32x15x15 32x5x15x112x15x15",
    "204153": "32x15x32x15x15x15 112x5x32x15x15x15 32x5x112x15x15x15",
    "325104": "32x15x15x32x15x15 112x5x15x32x15x15 32x5x15x112x15x15",
    "543210": "32x15x15x15x15x32 112x5x15x15x15x32 32x5x15x15x15x112",
}

_SCAN_DTYPES = ("uint8", "float16", "float32", "float64", "complex128")
_SCAN_BYTES = (0.2e6, 30e6)


def hptt() -> Iterator[Permutation]:
    for order, shapes in _HPTT.items():
        axes = tuple(len(order) - 1 - int(axis) for axis in reversed(order))
        for shape in shapes.split():
            yield tuple(map(int, reversed(shape.split("x")))), axes


def random_shape(draw: random.Random, elements: float, rank: int) -> tuple[int, ...]:
    """Of about so many elements."""
    shares = [draw.expovariate(1) for _ in range(rank)]
    return tuple(max(2, round(elements ** (share / sum(shares)))) for share in shares)


def scan(count: int, seed: int) -> Iterator[tuple[str, Permutation]]:
    """Two to six axes, with sizes spread evenly over the logarithm, and often a very short side."""
    draw = random.Random(seed)
    least, most = _SCAN_BYTES
    while count:
        dtype, rank = draw.choice(_SCAN_DTYPES), draw.randint(2, 6)
        size = np.dtype(dtype).itemsize
        elements = least * (most / least) ** draw.random() / size
        shape = random_shape(draw, elements, rank)
        axes = tuple(draw.sample(range(rank), rank))
        if least <= math.prod(shape) * size <= most and list(axes) != sorted(axes):
            count -= 1
            yield dtype, (shape, axes)
