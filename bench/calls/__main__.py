"""Time small calls of both levels beside the matching NumPy or PyTorch call, or an empty kernel.

Results are checked first. The two statements take turns, and each is represented by its median.
"""

import argparse
import math
import statistics
import sys
import timeit
from typing import Any

import numpy as np

from bench.calls.cases import SUITES, Names, Pair

_SAMPLE_SECONDS = 0.002


def _result_of(statement: str, names: Names) -> Any:
    """From fresh copies of whatever a statement may write."""
    scope = dict(names)
    for name in "r", "r3", "wide":
        scope[name] = scope[name] * 1
    scope["outs"] = [each * 1 for each in scope["outs"]]
    exec(statement, scope)
    return scope["r"].asnumpy() if hasattr(scope["r"], "asnumpy") else np.asarray(scope["r"])


def _microseconds(pair: Pair, names: Names, repeats: int) -> list[float]:
    timers = [timeit.Timer(each, "r = globals()['r']", globals=names) for each in pair[:2] if each]
    timers[0].timeit(1)  # compiles its kernel
    counts = [math.ceil(_SAMPLE_SECONDS * 4 / timer.timeit(4)) for timer in timers]
    rounds = [
        [1e6 * timer.timeit(count) / count for timer, count in zip(timers, counts, strict=True)]
        for _ in range(repeats)
    ]
    return list(map(statistics.median, zip(*rounds, strict=True)))


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.calls", description=__doc__)
    parser.add_argument("--suites", nargs="+", choices=SUITES, default=list(SUITES))
    parser.add_argument("--repeats", type=int, default=21)
    options = parser.parse_args()
    for suite in options.suites:
        names, pairs = SUITES[suite]()
        print(f"\n| {suite} | µs | peer's µs | ratio |\n|---|---|---|---|")
        for pair in pairs:
            if pair.peer:
                expected = _result_of(pair.check or pair.peer, names)
                if not np.allclose(_result_of(pair.ours, names), expected):
                    sys.exit(f"Wrong result: {pair.ours}")
            ours, *peer = _microseconds(pair, names, options.repeats)
            beside = f"{peer[0]:.2f} | {ours / peer[0]:.2f}" if peer else "|"
            print(f"| `{pair.ours}` | {ours:.2f} | {beside} |", flush=True)


if __name__ == "__main__":
    main()
