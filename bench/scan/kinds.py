"""The kinds of everyday call. Each draws one call whose inputs have about so many bytes."""

import math
from collections.abc import Callable
from random import Random
from typing import Any, NamedTuple

import ml_dtypes  # noqa: F401 (NumPy then knows bfloat16 by name)
import numpy as np
import torch

from bench.permutations import random_shape
from bench.problem import Array, filled

Way = Callable[..., Any]  # takes its library's module, and then the operands


class Everyday(NamedTuple):
    name: str
    operands: list[Array]
    ours: Way
    numpy: list[Way]
    torch: list[Way]
    opencv: list[Way]
    result_is_shared: bool = True  # whether NumPy and PyTorch can view each other's


def matrices(draw: Random, nbytes: float) -> Everyday:
    dtype = draw.choice(["uint8", "float16", "float32", "float64", "complex64", "complex128"])
    a = filled(_matrix_shape(draw, nbytes / np.dtype(dtype).itemsize), dtype)
    part = a.real.dtype

    def as_two_channels(cv2: Any, a: Array) -> Any:
        return cv2.transpose(a[..., None].view(part)).view(dtype)[..., 0]

    return Everyday(
        f"transpose {_describe(a)}",
        [a],
        lambda bx, a: bx.omatcopy(a, trans="T"),
        [lambda np, a: a.T.copy()],
        [lambda torch, a: a.T.contiguous()],
        [as_two_channels if np.iscomplexobj(a) else lambda cv2, a: cv2.transpose(a)],
    )


def permutes(draw: Random, nbytes: float) -> Everyday:
    dtype = draw.choice(["uint8", "float16", "float32", "float64", "complex128"])
    elements = nbytes / np.dtype(dtype).itemsize
    *others, _ = sorted(random_shape(draw, elements, draw.randint(3, 6)))
    sides = [*others, max(2, round(elements / math.prod(others)))]  # makes up for their rounding
    a = filled(tuple(draw.sample(sides, len(sides))), dtype)
    axes = unchanged = tuple(range(a.ndim))
    while axes == unchanged:
        axes = tuple(draw.sample(unchanged, a.ndim))

    def opencv(cv2: Any, a: Array) -> Any:
        return cv2.transposeND(cv2.Mat(a, wrap_channels=False), axes)

    return Everyday(
        f"permute {''.join(map(str, axes))} {_describe(a)}",
        [a],
        lambda bx, a: bx.transpose(a, axes),
        [lambda np, a: a.transpose(axes).copy()],
        [lambda torch, a: a.permute(axes).contiguous()],
        [] if np.iscomplexobj(a) else [opencv],
    )


def adds(draw: Random, nbytes: float) -> Everyday:
    dtype = draw.choice(["float32", "float64"])
    formula = draw.choice(["a + b", "a + b.T", "a + 3*b.T"])
    shape = _matrix_shape(draw, nbytes / 2 / np.dtype(dtype).itemsize)
    a, b = filled(shape, dtype), filled(shape if formula == "a + b" else shape[::-1], dtype, 1)
    ways: dict[str, tuple[Way, Way, Way, Way]] = {
        "a + b": (
            lambda bx, a, b: bx.omatadd(a, b),
            lambda np, a, b: a + b,
            lambda torch, a, b: a + b,
            lambda cv2, a, b: cv2.add(a, b),
        ),
        "a + b.T": (
            lambda bx, a, b: bx.omatadd(a, b, transb="T"),
            lambda np, a, b: np.add(a, b.T, order="C"),
            lambda torch, a, b: a + b.T,
            lambda cv2, a, b: cv2.add(a, cv2.transpose(b)),
        ),
        "a + 3*b.T": (
            lambda bx, a, b: bx.omatadd(a, b, transb="T", beta=3),
            lambda np, a, b: np.add(a, 3 * b.T, order="C"),
            lambda torch, a, b: torch.add(a, b.T, alpha=3),
            lambda cv2, a, b: cv2.scaleAdd(cv2.transpose(b), 3, a),
        ),
    }
    ours, numpy, torch, opencv = ways[formula]
    return Everyday(f"{formula} {_describe(a)}", [a, b], ours, [numpy], [torch], [opencv])


def conversions(draw: Random, nbytes: float) -> Everyday:
    narrowings = [("float32", "float16"), ("float32", "bfloat16"), ("float64", "float32")]
    widenings = [(source, "float32") for source in ("uint8", "int16", "float16")]
    source, result = draw.choice(narrowings + widenings)
    a = filled(_matrix_shape(draw, nbytes / np.dtype(source).itemsize), source)
    dtype, torch_dtype, in_order = np.dtype(result), getattr(torch, result), torch.contiguous_format
    if draw.random() < 0.5:
        return Everyday(
            f"convert {_describe(a)} to {result}",
            [a],
            lambda bx, a: bx.omatcopy(a, dtype=dtype),
            [lambda np, a: a.astype(dtype)],
            [lambda torch, a: a.to(torch_dtype)],
            [],
            result != "bfloat16",
        )
    return Everyday(
        f"convert and transpose {_describe(a)} to {result}",
        [a],
        lambda bx, a: bx.omatcopy(a, trans="T", dtype=dtype),
        [lambda np, a: a.T.astype(dtype, order="C")],
        [
            lambda torch, a: a.T.to(torch_dtype, memory_format=in_order),
            lambda torch, a: a.to(torch_dtype).T.contiguous(),
        ],
        [lambda cv2, a: cv2.transpose(a).astype(dtype)],
        result != "bfloat16",
    )


def pixels(draw: Random, nbytes: float) -> Everyday:
    dtype, channels = draw.choice(["uint8", "uint8", "float32"]), draw.choice([3, 3, 4])
    height, width = _matrix_shape(draw, nbytes / channels / np.dtype(dtype).itemsize, 2)
    a, scale = filled((height, width, channels), dtype), np.float32(1 / 256)

    def split(cv2: Any, a: Array) -> Any:
        planes = np.empty((channels, height, width), a.dtype)
        cv2.split(a, list(planes))
        return planes

    if dtype != "uint8" or draw.random() < 0.5:
        return Everyday(
            f"pixels to planes {_describe(a)}",
            [a],
            lambda bx, a: bx.transpose(a, (2, 0, 1)),
            [lambda np, a: a.transpose(2, 0, 1).copy()],
            [lambda torch, a: a.permute(2, 0, 1).contiguous()],
            [split],
        )
    return Everyday(
        f"pixels to scaled float32 planes {_describe(a)}",
        [a],
        lambda bx, a: bx.transpose(a, (2, 0, 1), alpha=1 / 256, dtype=np.float32),
        [lambda np, a: np.multiply(a.transpose(2, 0, 1), scale, order="C")],
        [lambda torch, a: a.permute(2, 0, 1).contiguous() / 256],
        [lambda cv2, a: split(cv2, a) * scale],
    )


def joins(draw: Random, nbytes: float) -> Everyday:
    """Along axis 2, planes become pixels."""
    dtype, axis = draw.choice(["uint8", "float32", "float64"]), draw.randrange(3)
    count = draw.choice([3, 4] if axis == 2 else [2, 3, 8, 32])
    shape = _matrix_shape(draw, nbytes / count / np.dtype(dtype).itemsize)
    pieces = [filled((*shape, 1) if axis == 2 else shape, dtype) + i for i in range(count)]
    opencv = ["vconcat", "hconcat", "merge"][axis]
    return Everyday(
        f"join {count} of {_describe(pieces[0])} on axis {axis}",
        pieces,
        lambda bx, *pieces: bx.concatenate(pieces, axis),
        [lambda np, *pieces: np.concatenate(pieces, axis)],
        [lambda torch, *pieces: torch.cat(pieces, axis)],
        [lambda cv2, *pieces: getattr(cv2, opencv)(pieces)],
    )


KINDS = {kind.__name__: kind for kind in (matrices, permutes, adds, conversions, pixels, joins)}


def _matrix_shape(draw: Random, elements: float, most_oblong: float = 64) -> tuple[int, int]:
    rows = max(2, round(math.sqrt(elements * most_oblong ** draw.uniform(-1, 1))))
    return rows, max(2, round(elements / rows))


def _describe(a: Array) -> str:
    return f"{a.dtype} {'x'.join(map(str, a.shape))}"
