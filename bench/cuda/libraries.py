"""The array libraries that hold a problem's operands."""

import importlib
import importlib.util
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from bench.contenders import Call
from blas_ext._conformance import Space, open_space


class Library(NamedTuple):
    name: str
    module: Any
    space: Space
    copy: Callable[[Any, Any], object]  # destination first
    conjugate: Callable[..., object]
    geam: Callable[..., object] | None


def open_libraries(device: str) -> list[Library]:
    """Those that are installed. The first holds our operands."""
    found = []
    for name in "cupy" if device == "cuda" else "numpy", "torch":
        if importlib.util.find_spec(name) is None:
            continue
        module = importlib.import_module(name)
        if name != "torch":
            geam = importlib.import_module("cupy.cublas").geam if name == "cupy" else numpy_geam
            space = open_space(device, name)
            found.append(Library(name, module, space, module.copyto, module.conjugate, geam))
        elif device == "host" or module.cuda.is_available():
            space = open_space(device, name)
            found.append(
                Library(name, module, space, module.Tensor.copy_, module.conj_physical, None)
            )
    return found


def numpy_geam(
    transa: str, transb: str, alpha: float, a: Any, beta: float, b: Any, out: Any
) -> None:
    """What `cupy.cublas.geam` means, so that the arguments meant for it are checked on the host."""
    x, y = ({"N": m, "T": m.T, "H": m.T.conj()}[trans] for m, trans in [(a, transa), (b, transb)])
    np.copyto(out, alpha * x + beta * y if beta else alpha * x)


def capture_and_replay(library: Library, call: Call) -> None:
    """Runs the call by way of a CUDA graph, and waits for it."""
    cuda = library.module.cuda
    if library.name == "torch":
        graph = cuda.CUDAGraph()
        with cuda.graph(graph):
            call()
        graph.replay()
        cuda.synchronize()
        return
    cuda.Device().synchronize()
    stream = cuda.Stream(non_blocking=True)
    with stream:
        stream.begin_capture()
        call()
        graph = stream.end_capture()
        graph.launch()
    cuda.Device().synchronize()
