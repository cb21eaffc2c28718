"""Run the three routines on the host and on a dpctl CPU queue, beside NumPy.

Usage: ``python -m bench.demo [--side N]``.
"""

import argparse
import statistics
import sys
import time
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

import blas_ext as bx
from blas_ext import _core

_REPEATS = 5


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--side", type=int, default=4000, help="of the matrices (default: 4000)")
    side = parser.parse_args().side
    random = np.random.default_rng(0)
    a, b = random.random((2, side, side), np.float32)
    wide = random.random((side, 2 * side), np.float32)
    out = np.empty_like(a)

    # The call's name, our call, NumPy's, and how many matrices it reads and writes.
    demos: list[tuple[str, Callable[..., object], Callable[[], object], int]] = [
        (
            "omatcopy   out = 2 * a.T",
            partial(bx.omatcopy, a, trans="T", alpha=2, out=out),
            partial(np.multiply, a.T, 2, out=out),
            2,
        ),
        (
            "omatcopy2  out = a[:, ::2].T",
            partial(bx.omatcopy2, wide, trans="T", stridea=2, out=out),
            partial(np.copyto, out, wide[:, ::2].T),
            2,
        ),
        (
            "omatadd    out = a + b.T",
            partial(bx.omatadd, a, b, transb="T", out=out),
            partial(np.add, a, b.T, out=out),
            3,
        ),
    ]
    queues = {"host": "host", "dpctl queue": "cpu"} if _core.has_sycl else {"host": "host"}

    print(f"float32 {side} x {side}, {bx.get_num_threads()} threads, GB/s read plus written\n")
    print(f"{'':30}" + "".join(f"{name:>13}" for name in ["NumPy", *queues]))
    for name, ours, numpys, matrices in demos:
        numpys()
        expected = out.copy()
        calls: list[Callable[[], object]] = [numpys]
        calls += [partial(ours, queue=queue) for queue in queues.values()]
        rates = [matrices * out.nbytes / _seconds(call, out, expected) / 1e9 for call in calls]
        print(f"{name:30}" + "".join(f"{rate:13.1f}" for rate in rates))
    print("\nEvery result equals NumPy's, exactly.")


def _seconds(call: Callable[[], object], out: NDArray[Any], expected: NDArray[Any]) -> float:
    """The median time of a call, once it has been checked."""
    out.fill(np.nan)
    call()
    if not np.array_equal(out, expected):
        sys.exit("Wrong result: it differs from NumPy's.")
    samples = []
    for _ in range(_REPEATS):
        start = time.perf_counter()
        call()
        samples.append(time.perf_counter() - start)
    return statistics.median(samples)


if __name__ == "__main__":
    main()
