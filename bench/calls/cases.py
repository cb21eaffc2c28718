"""Pairs of statements, ours and a peer's, and the names that they use beside `bx` and `rm`."""

import ctypes
import itertools
import os
import random
import subprocess
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from types import ModuleType, SimpleNamespace
from typing import Any, NamedTuple

import numpy as np

from bench.contenders import native

Names = dict[str, Any]


class Pair(NamedTuple):
    """Each leaves its result in `r`."""

    ours: str
    peer: str
    check: str | None = None  # what gives the right result, if the peer does not
    second_peer: str = ""
    over: str = ""  # names a list: each statement then runs once for each `x` in it


def _sample(shape: Sequence[int], dtype: str = "float32") -> Any:
    return np.random.default_rng(shape).integers(1, 99, shape).astype(dtype)


def _arrays(make: Callable[[Any], Any]) -> Names:
    """`r` starts as an output that fits `a` transposed."""

    def sample(*shape: int) -> Any:
        return make(_sample(shape))

    return {
        "np": np,
        "two": np.float32(2),
        "a": sample(16, 16),
        "b": sample(16, 16),
        "r": sample(16, 16),
        "wide": sample(16, 32),
        "cube": sample(4, 8, 8),
        "r3": sample(4, 8, 8),
        "pieces": [sample(4, 16) for _ in range(1000)],
        "ragged": [sample(1 + i % 7, 16) for i in range(1000)],
        "ins": [sample(16, 16) for _ in range(1000)],
        "outs": [sample(16, 16) for _ in range(1000)],
    }


_COPY = 'rm.omatcopy(None, "T", 16, 16, 1, a, 16, r, 16)'
_ADD = 'rm.omatadd(None, "N", "T", 16, 16, 1, a, 16, 1, b, 16, r, 16)'
_BATCH = 'r = r3; rm.omatcopy_batch(None, "T", 8, 8, 1, cube, 8, 64, r, 8, 64, 4)'
_GROUP = 'rm.omatcopy_batch_group(None, "T", [16], [16], [1], ins, [16], outs, [16], [1000])'


def numpy_cases() -> tuple[Names, list[Pair]]:
    return _arrays(np.asarray), [
        Pair('bx.omatcopy(a, trans="T", out=r)', "np.copyto(r, a.T)"),
        Pair('r = bx.omatcopy(a, trans="T")', "r = a.T.copy()"),
        Pair('bx.omatcopy(a, trans="T", alpha=two, out=r)', "np.multiply(a.T, two, out=r)"),
        Pair('r = bx.omatcopy(a, order="F")', 'r = a.copy(order="F")'),
        Pair('r = bx.omatcopy(cube, trans="T")', "r = cube.mT.copy()"),
        Pair("bx.omatcopy2(wide, stridea=2, out=r)", "np.copyto(r, wide[:, ::2])"),
        Pair('bx.omatadd(a, b, transb="T", out=r)', "np.add(a, b.T, out=r)"),
        Pair('bx.imatcopy(r, trans="T")', "np.copyto(r, r.T)"),
        Pair('r = bx.imatcopy(r, trans="T", alpha=-1)', "r = np.negative(r.T, out=r)"),
        Pair("r = bx.transpose(cube, (2, 0, 1))", "r = cube.transpose(2, 0, 1).copy()"),
        Pair("r = bx.concatenate([a, b], 1)", "r = np.concatenate([a, b], 1)"),
        Pair("r = bx.norm(a)", "r = np.linalg.norm(a)"),
        Pair(_COPY, "np.copyto(r, a.T)"),
        Pair(
            'rm.omatcopy2(None, "N", 16, 16, 1, wide, 32, 2, r, 16, 1)',
            "np.copyto(r, wide[:, ::2])",
        ),
        Pair('rm.imatcopy(None, "T", 16, 16, 1, r, 16, 16)', "np.copyto(r, r.T)"),
        Pair(
            'r = wide; rm.imatcopy(None, "T", 16, 32, 1, r, 32, 16)',
            "r = wide; np.copyto(r.reshape(32, 16), r.T)",
        ),
        Pair(_ADD, "np.add(a, b.T, out=r)"),
        Pair(_BATCH, "r = r3; np.copyto(r, cube.mT)"),
        Pair("r = bx.concatenate(pieces)", "r = np.concatenate(pieces)"),
        Pair("r = bx.concatenate(ragged)", "r = np.concatenate(ragged)"),
        Pair(
            f"r = outs; {_GROUP}",
            "r = outs\nfor x, y in zip(ins, outs): np.copyto(y, x.T)",
        ),
    ]


def torch_cases() -> tuple[Names, list[Pair]]:
    import torch

    return _arrays(torch.from_numpy) | {"torch": torch}, [
        Pair('bx.omatcopy(a, trans="T", out=r)', "r.copy_(a.T)"),
        Pair('r = bx.omatcopy(a, trans="T")', "r = a.T.contiguous()"),
        Pair('bx.omatadd(a, b, transb="T", out=r)', "torch.add(a, b.T, out=r)"),
        Pair('bx.imatcopy(r, trans="T")', "r.copy_(r.T.clone())"),
        Pair("r = bx.transpose(cube, (2, 0, 1))", "r = cube.permute(2, 0, 1).contiguous()"),
        Pair("r = bx.concatenate([a, b], 1)", "r = torch.cat([a, b], 1)"),
        Pair("r = bx.norm(a)", "r = torch.linalg.norm(a)"),
        Pair(_COPY, "r.copy_(a.T)"),
        Pair(_ADD, "torch.add(a, b.T, out=r)"),
    ]


def operator_cases() -> tuple[Names, list[Pair]]:
    """`blas_ext.torch`, on tensors that require gradients: forward alone, and then backward too."""
    import torch

    names = _arrays(torch.from_numpy) | {"torch": torch, "grad": torch.autograd.grad}
    names |= {"p": names["a"].clone().requires_grad_(), "q": names["b"].clone().requires_grad_()}
    names["many"] = torch.from_numpy(_sample((2000, 8, 8)))
    copies = 'bx.torch.omatcopy(p, trans="T", alpha=2)', "(2 * p.T).contiguous()"
    sums = 'bx.torch.omatadd(p, q, transb="T")', "p + q.T"
    return names, [
        Pair(form.format(ours), form.format(peer))
        for form, (ours, peer) in [
            *itertools.product(["r = {}", "r, = grad({}, p, b)"], [copies, sums]),
            ("r = torch.vmap(lambda p: {})(many)", copies),
        ]
    ]


def matrix_cases() -> tuple[Names, list[Pair]]:
    import cv2

    squares = itertools.product(["float32", "float64", "uint8"], [16, 32, 64, 128, 256])
    kinds = [(dtype, side, side) for dtype, side in squares]
    kinds += [("float64", 10, 32), ("complex128", 28, 29)]
    matrices = {f"{dtype}_{m}x{n}": _sample((m, n), dtype) for dtype, m, n in kinds}
    return _arrays(np.asarray) | matrices | {"cv2": cv2}, [
        Pair(
            f'r = bx.omatcopy({name}, trans="T")',
            f"r = {name}.T.copy()",
            second_peer="" if np.iscomplexobj(matrix) else f"r = cv2.transpose({name})",
        )
        for name, matrix in matrices.items()
    ]


def new_shape_cases() -> tuple[Names, list[Pair]]:
    """Each list is longer than a cache of plans, so that every call is its shape's first."""
    draw = random.Random(0)
    shapes = draw.sample(list(itertools.product(range(2, 66), repeat=2)), 4000)
    values = _sample((65 * 65,))  # shared, so that the data stay in the cache
    names = {
        "qubits": _sample((2,) * 8, "complex128"),
        "orders": draw.sample(list(itertools.permutations(range(8))), 4000),
        "matrices": [values[: m * n].reshape(m, n) for m, n in shapes],
    }
    return _arrays(np.asarray) | names, [
        Pair("r = bx.transpose(qubits, x)", "r = qubits.transpose(x).copy()", over="orders"),
        Pair('r = bx.omatcopy(x, trans="T")', "r = x.T.copy()", over="matrices"),
        Pair("r = bx.omatadd(x, x)", "r = x + x", over="matrices"),
    ]


def joining_cases() -> tuple[Names, list[Pair]]:
    import torch

    draw = random.Random(0)
    lists = {
        "alike": [_sample((4, 16)) + i for i in range(10_000)],
        "unlike": [_sample((draw.randint(1, 7), 16)) + i for i in range(10_000)],
        "vector": [_sample((draw.randint(1, 200),)) + i for i in range(3000)],
    }
    names, pairs = _arrays(np.asarray) | {"torch": torch}, []
    for kind, pieces in lists.items():
        arrays, tensors = f"{len(pieces)}_arrays", f"{len(pieces)}_tensors"
        names[f"{kind}_{arrays}"] = pieces
        names[f"{kind}_{tensors}"] = [torch.tensor(piece) for piece in pieces]
        for peer, name in ("np.concatenate", arrays), ("torch.cat", tensors):
            pairs.append(Pair(f"r = bx.concatenate({kind}_{name})", f"r = {peer}({kind}_{name})"))
    return names, pairs


def queue_cases() -> tuple[Names, list[Pair]]:
    import dpnp

    import blas_ext as bx
    from bench.contenders.cpu_queue import QUEUE
    from bench.contenders.empty_kernel import submit_and_wait

    names = _arrays(np.asarray) | {"q": QUEUE, "empty_kernel": submit_and_wait}
    names |= {f"usm_{name}": dpnp.asarray(names[name], sycl_queue=QUEUE) for name in "ar"}
    names |= {
        f"own_{name}": bx.USMArray.from_numpy(np.asarray(names[name]), QUEUE) for name in "ar"
    }
    return names, [
        Pair(ours, "empty_kernel()", "r = a.T")
        for ours in [
            'bx.omatcopy(a, trans="T", out=r, queue=q)',
            'rm.omatcopy(q, "T", 16, 16, 1, a, 16, r, 16).wait()',
            'r = usm_r; bx.omatcopy(usm_a, trans="T", out=r)',
            'r = usm_r; rm.omatcopy(q, "T", 16, 16, 1, usm_a, 16, r, 16).wait()',
            'r = bx.omatcopy(usm_a, trans="T")',
            'r = own_r; bx.omatcopy(own_a, trans="T", out=r)',
            'r = own_r; rm.omatcopy(q, "T", 16, 16, 1, own_a, 16, r, 16).wait()',
            'r = bx.omatcopy(own_a, trans="T")',
        ]
    ]


def cuda_cases() -> tuple[Names, list[Pair]]:
    """Over a driver and a CuPy that do nothing, so there is no result to check and no peer."""
    library = native.BUILD / "libcuda.so.1"
    library.parent.mkdir(parents=True, exist_ok=True)
    source = Path(__file__).with_name("null_driver.cpp")
    flags = ["-O2", "-shared", "-fPIC", f"-Wl,-soname,{library.name}"]
    subprocess.run([os.environ.get("CXX", "c++"), *flags, source, "-o", library], check=True)
    ctypes.CDLL(str(library))

    class Array:
        device = SimpleNamespace(id=0)

        def __init__(self, values: Any) -> None:
            self.values, self.__cuda_array_interface__ = values, values.__array_interface__

    cupy = sys.modules["cupy"] = ModuleType("cupy")
    streams = [SimpleNamespace(ptr=7)]
    vars(cupy).update(ndarray=Array, cuda=SimpleNamespace(get_current_stream=streams.__getitem__))
    statements = ['bx.omatcopy(a, trans="T", out=r)', "bx.omatadd(a, b, out=r)", _COPY]
    return _arrays(Array), [Pair(ours, "") for ours in statements]


SUITES = {
    "numpy": numpy_cases,
    "torch": torch_cases,
    "operators": operator_cases,
    "matrices": matrix_cases,
    "new-shapes": new_shape_cases,
    "joins": joining_cases,
    "queue": queue_cases,
    "cuda": cuda_cases,
}
