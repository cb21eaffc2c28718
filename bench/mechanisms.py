"""Turn off each of the cpu family's optional mechanisms in turn, and time the calls that use it.

The calls are the benchmark's and the scan's. Every result is checked. A figure is the time without
the mechanism over the time with it. BLAS_EXT_ISA chooses the instruction set.
"""

import argparse
import statistics
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import partial
from random import Random
from typing import Any

import numpy as np

import blas_ext as bx
from bench.cases import GROUPS
from bench.contenders import Call, Entry
from bench.contenders.ours import numpy_call
from bench.measure import Pace, race
from bench.problem import Answer, Problem
from bench.report import table
from bench.scan.kinds import KINDS
from blas_ext._settings import MECHANISMS, override

Work = tuple[str, Problem | Answer, Callable[[Any], Call]]  # a kind, and a call for a module


class _Explainer:
    """Stands in for blas_ext, and returns a call's plan."""

    def __getattr__(self, routine: str) -> Any:
        return partial(bx.explain, routine)


def _work(every: int, toy: bool) -> Iterator[Work]:
    for group in GROUPS:
        if group.name in ("sweep", "scaling"):
            continue
        for case in group.cases[:: every if len(group.cases) > 40 or toy else 1]:
            problem = Problem(case.at_toy_size() if toy else case)
            problem.expected = problem.solve()
            yield group.name, problem, partial(numpy_call, problem, None)
    for kind, draw_call in KINDS.items():
        for number in range(0, 40, every if toy else 1):
            draw = Random(f"{kind} {number}")
            call = draw_call(draw, 2e3 * (10 if toy else 1e4) ** draw.random())
            answer = Answer(call.name, call.numpy[0](np, *call.operands))
            yield f"everyday {kind}", answer, partial(_bound, call.ours, call.operands)


def _bound(function: Callable[..., Any], operands: list[Any], module: Any) -> Call:
    return partial(function, module, *operands)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.mechanisms", description=__doc__)
    parser.add_argument("--only", nargs="+", choices=MECHANISMS, default=MECHANISMS)
    parser.add_argument("--every", type=int, default=1, metavar="N", help="of the longest groups")
    parser.add_argument("--toy", action="store_true", help="shrink every case, to see that it runs")
    options = parser.parse_args()
    ratios: dict[str, list[tuple[float, str, str]]] = defaultdict(list)
    for kind, problem, call_for in _work(options.every, options.toy):
        plan, call = call_for(_Explainer()), call_for(bx)
        entries, usual = {"": [Entry("all", call, problem)]}, plan()
        for name in options.only:
            without = partial(override, disabled=(name,))
            with without():
                if plan() != usual:
                    entries[name] = [Entry(f"no {name}", call, problem, without)]
        timings = race(entries, 1 if options.toy else 5, Pace(0.001))
        for name in entries.keys() - {""}:
            ratios[name].append((timings[name].median / timings[""].median, kind, problem.name))
    header = ["Mechanism", "Calls", "Mean", "Best kind", "Its mean", "Best call", "Its figure"]
    print(table(header, [[name, *_cells(ratios[name])] for name in options.only if ratios[name]]))


def _cells(ratios: list[tuple[float, str, str]]) -> list[str]:
    def mean(kinds: set[str]) -> float:
        return statistics.geometric_mean(ratio for ratio, kind, _ in ratios if kind in kinds)

    kinds = {kind for _, kind, _ in ratios}
    best_mean, best_kind = max((mean({kind}), kind) for kind in kinds)
    best, _, call = max(ratios)
    return [
        str(len(ratios)),
        f"{mean(kinds):.2f}",
        best_kind,
        f"{best_mean:.2f}",
        call,
        f"{best:.2f}",
    ]


if __name__ == "__main__":
    main()
