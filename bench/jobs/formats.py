"""A weight matrix to each stored format and back, beside float8 and `torch.compile`."""

from collections.abc import Iterator
from functools import partial
from types import ModuleType
from typing import Any

import ml_dtypes
import numpy as np
import torch

from bench.contenders import Entry
from bench.jobs.loops import Loop
from bench.problem import Answer
from blas_ext._conformance import blocks

_E2M1 = torch.tensor([0, 0.5, 1, 1.5, 2, 3, 4, 6, -0.0, -0.5, -1, -1.5, -2, -3, -4, -6])
_PERIOD = 256  # of the matrix, so that the oracle has little to do


def _scaled(x: Any) -> tuple[Any, Any]:
    groups = x.float().unflatten(1, (-1, 32))
    exponents = ((groups.abs().amax(2, keepdim=True).view(torch.int32) >> 23) - 2).clamp(min=0)
    factors = ((254 - exponents) << 23).view(torch.float32)
    return (groups * factors).flatten(1), exponents[..., 0].to(torch.uint8)


def _packed(quotients: Any, sizes: Any, scales: Any) -> list[Any]:
    codes = (sizes | (quotients.view(torch.int32) >> 28 & 8)).to(torch.uint8)
    return [(codes[:, ::2] | codes[:, 1::2] << 4).contiguous(), scales.contiguous()]


def _to_mxfp4_by_comparing(x: Any) -> list[Any]:
    quotients, scales = _scaled(x)
    size = quotients.abs()
    steps = [size > tie for tie in (0.25, 1.25, 2.5, 5)] + [
        size >= tie for tie in (0.75, 1.75, 3.5)
    ]
    return _packed(quotients, sum(step.int() for step in steps), scales)


def _to_mxfp4_by_rounding(x: Any) -> list[Any]:
    quotients, scales = _scaled(x)
    size = quotients.abs()
    low = torch.minimum((2 * size).round(), size.round() + 2)
    return _packed(quotients, torch.minimum(low, (size / 2).round() + 4).clamp(max=7).int(), scales)


def _restored(numbers: Any, scales: Any) -> Any:
    factors = (scales.int() << 23).view(torch.float32)[..., None]
    return (numbers.unflatten(1, (-1, 32)) * factors).flatten(1).bfloat16()


def _from_mxfp4_by_table(values: Any, scales: Any) -> Any:
    return _restored(_E2M1[torch.stack([values & 15, values >> 4], 2).flatten(1).int()], scales)


def _from_mxfp4_by_bits(values: Any, scales: Any) -> Any:
    def widened(codes: Any) -> Any:
        normal = (((codes & 7) << 22) + (126 << 23)).view(torch.float32)
        size = torch.minimum(normal, 2 * normal - 1)
        return torch.where(codes >= 8, -size, size)

    halves = [widened(values.int() & 15), widened(values.int() >> 4)]
    return _restored(torch.stack(halves, 2).flatten(1), scales)


def _as_tensor(array: Any) -> Any:
    if array.dtype != ml_dtypes.bfloat16:
        return torch.from_numpy(array)
    return torch.from_numpy(array.view("i2")).view(torch.bfloat16)


def _as_arrays(results: Any) -> Any:
    if isinstance(results, list | tuple):
        return [_as_arrays(each) for each in results]
    if not isinstance(results, torch.Tensor):
        return results
    is_half = results.dtype == torch.bfloat16
    return results.view(torch.int16).numpy().view("bfloat16") if is_half else results.numpy()


def _entry(
    who: str, answer: Answer | None, function: Any, *arguments: Any, **options: Any
) -> Entry:
    return Entry(who, lambda: _as_arrays(function(*arguments, **options)), answer)


def _compiled(function: Any, answer: Answer, arrays: list[Any], toy: bool) -> Entry:
    compiled = torch.compile(function, backend="eager" if toy else "inductor", dynamic=False)
    return _entry(function.__name__, answer, compiled, *map(_as_tensor, arrays))


def formats(bx: ModuleType, toy: bool) -> Iterator[Loop]:
    repeats = (1, 1) if toy else (4096 // _PERIOD, 7168 // _PERIOD)
    period = np.random.default_rng(0).standard_normal((_PERIOD, _PERIOD)).astype("bfloat16")
    a = np.tile(period, repeats)
    for trans in "NT":
        turn = np.transpose if trans == "T" else np.asarray
        plain: dict[str, Any] = {"block": (1, 32), "trans": trans}
        float8 = bx.quantize(a, "float8_e4m3fn", **plain)
        for name, stored in blocks.STORED_FORMATS.items():
            options: dict[str, Any] = {"tensor_scale": 0.002} if name == "nvfp4" else {}
            small = blocks.quantize(turn(period).copy(), stored, **options)
            pair = [np.tile(each, repeats[::-1] if trans == "T" else repeats) for each in small]
            restored = turn(blocks.dequantize(*small, a.dtype, stored, **options)).copy()
            back = np.tile(restored, repeats)
            options["trans"] = trans
            jobs: list[Any] = [
                (
                    "quantize",
                    [a],
                    pair,
                    {"dtype": name},
                    partial(bx.quantize, a, "float8_e4m3fn"),
                    [_to_mxfp4_by_comparing, _to_mxfp4_by_rounding],
                ),
                (
                    "dequantize",
                    pair,
                    back,
                    {"dtype": "bfloat16", "format": name},
                    partial(bx.dequantize, *float8, "bfloat16"),
                    [_from_mxfp4_by_table, _from_mxfp4_by_bits],
                ),
            ]
            for routine, arrays, expected, arguments, in_float8, peers in jobs:
                answer = Answer(f"{routine} {name} {trans}", expected)
                ours = partial(getattr(bx, routine), *arrays, **arguments, **options)
                rivals = {"our float8": [_entry("float8", None, in_float8, **plain)]}
                if bx._core.has_sycl and not toy:
                    rivals["the queue"] = [_entry("queue", answer, ours, queue="cpu")]
                if (name, trans) == ("mxfp4", "N"):
                    rivals["torch.compile"] = [_compiled(f, answer, arrays, toy) for f in peers]
                yield Loop(answer.name, _entry(routine, answer, ours), rivals)
