"""The calls, and NumPy's way to each result. None needs float64, which a GPU may lack."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

import blas_ext as bx

Layout = tuple[tuple[int, ...], str]  # a shape and a dtype

_BLOCK = 128


class Call(NamedTuple):
    """Both functions take the inputs, and then the output, which they fill or return."""

    name: str
    layouts: Callable[[int], list[Layout]]  # of those, from the side of a large matrix
    ours: Callable[..., Any]
    numpys: Callable[..., Any]
    is_small: bool = False


def _matrices(*dtypes: str, side: int = 0) -> Callable[[int], list[Layout]]:
    return lambda large: [((side or large,) * 2, dtype) for dtype in dtypes]


def _images(side: int, channels: int, dtype: str, result: str) -> Callable[[int], list[Layout]]:
    def layouts(large: int) -> list[Layout]:
        count = max(large**2 // (side**2 * channels), 1)
        return [((count, side, side, channels), dtype), ((count, channels, side, side), result)]

    return layouts


def _rows_of_blocks(large: int, dtype: str) -> Layout:
    return (large, -(-large // _BLOCK) * _BLOCK), dtype


def _quantize(a: Any, values: Any) -> Any:
    blocks = a.astype(np.float32).reshape(-1, _BLOCK)
    scales = np.abs(blocks).max(1, keepdims=True) / np.float32(127)
    values[...] = np.rint(blocks / scales).reshape(a.shape)
    return values, scales.reshape(len(a), -1)


def _dequantize(values: Any, scales: Any, out: Any) -> None:
    out[...] = values * scales.repeat(_BLOCK, 1)


def _transposed(name: str, dtype: str, side: int = 0) -> Call:
    return Call(
        name,
        _matrices(dtype, dtype, side=side),
        lambda a, out: bx.omatcopy(a, trans="T", out=out),
        lambda a, out: np.copyto(out, a.T),
        is_small=0 < side < 100,
    )


CALLS = [
    Call(
        "omatcopy    2 * a.T",
        _matrices("float32", "float32"),
        lambda a, out: bx.omatcopy(a, trans="T", alpha=2, out=out),
        lambda a, out: np.multiply(a.T, 2, out=out),
    ),
    Call(
        "omatcopy2   a[:, ::2].T",
        lambda n: [((n, 2 * n), "float32"), ((n, n), "float32")],
        lambda a, out: bx.omatcopy2(a, trans="T", stridea=2, out=out),
        lambda a, out: np.copyto(out, a[:, ::2].T),
    ),
    Call(
        "omatadd     a + b.T",
        _matrices("float32", "float32", "float32"),
        lambda a, b, out: bx.omatadd(a, b, transb="T", out=out),
        lambda a, b, out: np.add(a, b.T, out=out),
    ),
    _transposed("omatcopy    a.T", "float16"),
    _transposed("omatcopy    a.T", "complex64"),
    Call(
        "transpose   NHWC to NCHW",
        _images(56, 64, "float32", "float32"),
        lambda a, out: bx.transpose(a, (0, 3, 1, 2), out=out),
        lambda a, out: np.copyto(out, a.transpose(0, 3, 1, 2)),
    ),
    Call(
        "transpose   pixels to planes",
        _images(224, 3, "uint8", "float32"),
        lambda a, out: bx.transpose(a, (0, 3, 1, 2), alpha=1 / 255, dtype="float32", out=out),
        lambda a, out: np.multiply(a.transpose(0, 3, 1, 2), np.float32(1 / 255), out=out),
    ),
    Call(
        "omatcopy    a, converted",
        _matrices("float32", "float16"),
        lambda a, out: bx.omatcopy(a, dtype="float16", out=out),
        lambda a, out: np.copyto(out, a),
    ),
    Call(
        f"quantize    (1, {_BLOCK})",
        lambda n: [_rows_of_blocks(n, "float16"), _rows_of_blocks(n, "int8")],
        lambda a, _: bx.quantize(a, "int8", block=(1, _BLOCK)),
        _quantize,
    ),
    Call(
        f"dequantize  (1, {_BLOCK})",
        lambda n: [
            _rows_of_blocks(n, "int8"),
            ((n, -(-n // _BLOCK)), "float32"),
            _rows_of_blocks(n, "float16"),
        ],
        lambda a, scales, out: bx.dequantize(a, scales, "float16", block=(1, _BLOCK), out=out),
        _dequantize,
    ),
    _transposed("omatcopy    a.T", "float32", side=500),
    _transposed("omatcopy    a.T", "float32", side=16),
]
