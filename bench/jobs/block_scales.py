"""A weight matrix to block-scaled float8 and back, beside fused peers and an equal copy."""

from collections.abc import Callable, Iterator
from functools import partial
from types import ModuleType
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import torch

from bench.contenders import Entry
from bench.jobs.loops import Loop
from bench.problem import Answer, filled

_FLOAT8 = torch.float8_e4m3fn
_LARGEST = 448


def _quantize(x: Any, rows: int, cols: int, transposes: bool) -> list[Any]:
    """For tensors and for JAX's arrays."""
    x = x.T if transposes else x
    blocks = x.reshape(x.shape[0] // rows, rows, -1, cols)
    if isinstance(x, torch.Tensor):
        scales = blocks.float().abs().amax((1, 3), keepdim=True) / _LARGEST
        values = (blocks / scales).to(_FLOAT8).reshape(x.shape).contiguous()
        return [values, scales[:, 0, :, 0].contiguous()]
    scales = abs(blocks.astype("float32")).max((1, 3), keepdims=True) / _LARGEST
    return [(blocks / scales).astype(jnp.float8_e4m3fn).reshape(x.shape), scales[:, 0, :, 0]]


def _dequantize(values: Any, scales: Any, dtype: Any, transposes: bool) -> Any:
    is_tensor = isinstance(values, torch.Tensor)
    convert = torch.Tensor.to if is_tensor else jnp.astype
    blocks = values.reshape(
        scales.shape[0], -1, scales.shape[1], values.shape[1] // scales.shape[1]
    )
    products = convert(blocks, scales.dtype) * scales[:, None, :, None]
    result = convert(products, dtype).reshape(values.shape)
    result = result.T if transposes else result
    return result.contiguous() if is_tensor else result


def _as_array(tensor: Any) -> Any:
    name = str(tensor.dtype).removeprefix("torch.")
    return tensor.view(torch.uint8).numpy().view(name)


def block_scales(bx: ModuleType, toy: bool) -> Iterator[Loop]:
    shape = (128, 256) if toy else (4096, 7168)
    # Each block has 448 in it, so that peers whose quotients are not exact give these bits too.
    weights = torch.from_numpy(filled(shape, "float32")) - 128
    weights[::32], weights[:, ::32] = _LARGEST, _LARGEST
    for dtype in ["bfloat16"] if toy else ["bfloat16", "float32"]:
        x = weights.to(getattr(torch, dtype))
        for block in (128, 128), (1, 32), (1, None):
            for trans in "NT":
                yield from _both_ways(bx, x, dtype, block, trans, toy)


def _both_ways(
    bx: ModuleType, x: Any, dtype: str, block: tuple[int, int | None], trans: str, toy: bool
) -> Iterator[Loop]:
    transposes = trans == "T"
    quantize = partial(
        _quantize, rows=block[0], cols=block[1] or x.shape[not transposes], transposes=transposes
    )
    pair = quantize(x)
    source, target = np.ones((2, (x.nbytes + x.numel()) // 2), "uint8")
    copy = Entry("omatcopy", partial(bx.omatcopy, source, out=target), None)
    jobs = [
        ("quantize", [x], "float8_e4m3fn", quantize, quantize),
        (
            "dequantize",
            pair,
            dtype,
            partial(_dequantize, dtype=x.dtype, transposes=transposes),
            partial(_dequantize, dtype=dtype, transposes=transposes),
        ),
    ]
    for routine, tensors, result, in_pytorch, in_jax in jobs:
        name = f"{routine} {dtype} {block} {trans}"
        expected = _map(_as_array, in_pytorch(*tensors))
        arguments = [*map(_as_array, tensors), result]
        ours = partial(_call, routine, arguments, block=block, trans=trans)
        torch.compiler.reset()
        compiled = torch.compile(in_pytorch, backend="eager" if toy else "inductor", dynamic=False)
        arrays = [jnp.asarray(_as_array(each)) for each in tensors]
        calls = {
            "torch.compile": partial(_then, _as_array, compiled, *tensors),
            "JAX": partial(_then, np.asarray, jax.jit(in_jax), *arrays),
        }
        if bx._core.has_sycl and not toy:
            calls["the queue"] = partial(_then, np.asarray, partial(ours, bx, queue="cpu"))
        answer = Answer(name, expected)
        rivals = {who: [Entry(who, call, answer)] for who, call in calls.items()}
        yield Loop(name, partial(_of_build, ours, answer), {"a copy": [copy], **rivals})


def _call(routine: str, arguments: list[Any], bx: ModuleType, **options: Any) -> Any:
    return getattr(bx, routine)(*arguments, **options)


def _of_build(call: Callable[[ModuleType], Any], answer: Answer, bx: ModuleType) -> Entry:
    return Entry("blas_ext", partial(_then, np.asarray, call, bx), answer)


def _map(function: Callable[[Any], Any], results: Any) -> Any:
    return [*map(function, results)] if isinstance(results, list | tuple) else function(results)


def _then(convert: Callable[[Any], Any], function: Callable[..., Any], *arguments: Any) -> Any:
    return _map(convert, function(*arguments))
