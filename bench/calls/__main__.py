"""Time small calls of both levels beside the matching call of NumPy, PyTorch or OpenCV.

On a queue the peer is an empty kernel. Results are checked first. The statements take turns, and
each is represented by its median. Of two peers, the faster counts.
"""

import argparse
import importlib
import math
import statistics
import sys
import timeit
from collections.abc import Iterator
from typing import Any

import numpy as np

from bench import earlier, process
from bench.calls.cases import SUITES, Names, Pair

_SAMPLE_SECONDS = 0.002


def _results_of(statement: str, names: Names, over: str) -> Iterator[Any]:
    """From fresh copies of whatever a statement may write."""
    scope = dict(names)
    for name in "r", "r3", "wide":
        scope[name] = scope[name] * 1
    scope["outs"] = [each * 1 for each in scope["outs"]]
    code = compile(statement, statement, "exec")
    for scope["x"] in names[over] if over else [None]:
        exec(code, scope)
        result = scope["r"].detach() if hasattr(scope["r"], "detach") else scope["r"]
        result = result.to_numpy() if hasattr(result, "to_numpy") else result
        yield result.asnumpy() if hasattr(result, "asnumpy") else np.asarray(result)


def _check(pair: Pair, entrants: list[tuple[str, Names]]) -> None:
    expected = list(_results_of(pair.check or pair.peer, entrants[0][1], pair.over))
    for statement, names in entrants:
        results = zip(_results_of(statement, names, pair.over), expected, strict=True)
        if not all(got.shape == right.shape and np.allclose(got, right) for got, right in results):
            sys.exit(f"Wrong result: {statement}")


def _sample(timer: timeit.Timer, count: int) -> float:
    process.wait_until_idle()  # the last entrant's threads would keep this one's off the cores
    timer.timeit(1)
    return timer.timeit(count) / count


def _microseconds(entrants: list[tuple[str, Names]], over: str, repeats: int) -> list[float]:
    loop, calls = (f"for x in {over}: ", len(entrants[0][1][over])) if over else ("", 1)
    timers = [
        timeit.Timer(loop + statement, "r = globals()['r']", globals=names)
        for statement, names in entrants
    ]
    for timer in timers:
        timer.timeit(1)  # may compile a kernel
    counts = [math.ceil(_SAMPLE_SECONDS * 4 / timer.timeit(4)) for timer in timers]
    rounds = [list(map(_sample, timers, counts)) for _ in range(repeats)]
    return [1e6 * statistics.median(seconds) / calls for seconds in zip(*rounds, strict=True)]


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.calls", description=__doc__)
    parser.add_argument("--suites", nargs="+", choices=SUITES, default=list(SUITES))
    parser.add_argument("--repeats", type=int, default=21)
    parser.add_argument("--toy", action="store_true", help="one round, to see that it runs")
    earlier.add_option(parser)
    options = parser.parse_args()
    builds = earlier.builds(options.beside)
    rivals = ["peer", options.beside] if options.beside else ["peer"]
    for suite in options.suites:
        names, pairs = SUITES[suite]()
        if suite == "operators":
            for bx in builds:
                importlib.import_module(f"{bx.__name__}.torch")
        scopes = [names | {"bx": bx, "rm": bx.row_major} for bx in builds]
        header = [suite, "µs", *(f"{rival}'s µs | ratio" for rival in rivals)]
        print(f"\n| {' | '.join(header)} |\n{'|---' * (2 + 2 * len(rivals))}|")
        for pair in pairs:
            # An earlier build takes its own class of arrays only.
            entrants = [(pair.ours, scopes[0])]
            entrants += [(pair.ours.replace("own_", "usm_"), scope) for scope in scopes[1:]]
            entrants += [(peer, names) for peer in (pair.peer, pair.second_peer) if peer]
            if pair.peer:
                _check(pair, entrants[: len(builds)] if pair.check else entrants)
            times = _microseconds(entrants, pair.over, 1 if options.toy else options.repeats)
            ours, others = times[0], [min(times[len(builds) :], default=0), *times[1 : len(builds)]]
            cells = [f"{other:.2f} | {ours / other:.2f}" if other else "|" for other in others]
            title = f"`{pair.ours}`" + (f" for x in `{pair.over}`" if pair.over else "")
            print(f"| {title} | {ours:.2f} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
