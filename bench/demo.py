"""Run the three oneMKL routines on the host and on a dpctl CPU queue, beside NumPy.

Usage: ``python -m bench.demo [--side N]``. On the queue the data is in `USMArray`s.
"""

import argparse
import sys

import blas_ext as bx
from blas_ext import _core
from blas_ext._benchmark import CALLS, Bench
from blas_ext._conformance import open_space


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--side", type=int, default=4000, help="of the matrices (default: 4000)")
    side = parser.parse_args().side
    devices = {"host": "host", "dpctl queue": "cpu"} if _core.has_sycl else {"host": "host"}
    host, *others = (Bench(open_space(device), side) for device in devices.values())

    print(f"float32 {side} x {side}, {bx.get_num_threads()} threads, GB/s of all operands\n")
    print(f"{'':26}" + "".join(f"{name:>13}" for name in ["NumPy", *devices]))
    for call in CALLS[:3]:
        results = []
        for bench in host, *others:
            results.append(bench.measure(call, with_numpy=bench is host))
            if not results[-1].is_right:
                sys.exit("Wrong result: it differs from NumPy's.")
        assert results[0].numpy_seconds is not None
        rates = [results[0].bytes / results[0].numpy_seconds / 1e9]
        rates += [result.gigabytes_a_second for result in results]
        print(f"{call.name:26}" + "".join(f"{rate:13.1f}" for rate in rates))
    print("\nEvery result equals NumPy's, exactly.")


if __name__ == "__main__":
    main()
