"""A short script on the CPU queue, which prints the seconds of each step as JSON.

Usage: ``python -m bench.jobs.queue_script MODULE [STEPS]``, with dpnp or a build of blas_ext.
"""

import importlib
import json
import sys
import time
from collections.abc import Callable
from typing import Any

import numpy as np

Way = Callable[[Any, Any], Any]  # takes its library's module, and a square matrix

# The dtype, our call, and that of dpnp and NumPy. Each of ours needs another kernel.
_STEPS: dict[str, tuple[str, Way, Way]] = {
    "transpose": ("float32", lambda bx, a: bx.transpose(a), lambda xp, a: a.T.copy(order="C")),
    "add the transpose": (
        "float64",
        lambda bx, a: bx.omatadd(a, a, transb="T"),
        lambda xp, a: a + a.T,
    ),
    "scale the adjoint": (
        "complex64",
        lambda bx, a: bx.omatcopy(a, trans="C", alpha=2),
        lambda xp, a: 2 * xp.conjugate(a.T),
    ),
    "pixels to planes": (
        "uint8",
        lambda bx, a: bx.transpose(a.reshape(len(a), -1, 3), (2, 0, 1)),
        lambda xp, a: a.reshape(len(a), -1, 3).transpose(2, 0, 1).copy(order="C"),
    ),
    "convert to float16": (
        "float32",
        lambda bx, a: bx.transpose(a, dtype="float16"),
        lambda xp, a: a.T.astype("float16", order="C"),
    ),
    "join": (
        "int16",
        lambda bx, a: bx.concatenate([a, a], 1),
        lambda xp, a: xp.concatenate([a, a], axis=1),
    ),
    "largest magnitude": ("float32", lambda bx, a: bx.norm(a, "max"), lambda xp, a: abs(a).max()),
}


def main(module: str, steps: int = len(_STEPS)) -> None:
    start = time.perf_counter()
    library, dpnp = map(importlib.import_module, [module, "dpnp"])
    queue = dpnp.empty(1, device="cpu").sycl_queue
    seconds = {"import, and open the queue": time.perf_counter() - start}
    for name, (dtype, ours, theirs) in list(_STEPS.items())[:steps]:
        values = np.random.default_rng(0).integers(1, 100, (600, 600)).astype(dtype)
        a = dpnp.asarray(values, sycl_queue=queue)
        start = time.perf_counter()
        result = (theirs if library is dpnp else ours)(library, a)
        queue.wait()
        seconds[f"{name}, {dtype}"] = time.perf_counter() - start
        if not np.array_equal(result.asnumpy(), theirs(np, values)):
            sys.exit(f"Wrong result: {module} on {name}")
    print(json.dumps(seconds))


if __name__ == "__main__":
    main(sys.argv[1], *map(int, sys.argv[2:]))
