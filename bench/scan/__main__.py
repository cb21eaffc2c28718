"""Time random everyday calls, with no `out`, beside the best of NumPy, PyTorch and OpenCV.

A call's operands and its result are arrays, or else tensors. A peer of the other kind is timed with
the views that it needs. Every result is checked. Call number N of a seed is always the same one.
"""

import argparse
import importlib
import statistics
import sys
from collections.abc import Iterator
from functools import partial
from random import Random
from types import ModuleType
from typing import NamedTuple

import numpy as np
import torch

import blas_ext as bx
from bench import earlier
from bench.contenders import Call, Entry
from bench.measure import Pace, WrongResultError, race
from bench.problem import Answer
from bench.report import table
from bench.scan.kinds import KINDS, Everyday, Way

_MODULES = {"numpy": "numpy", "torch": "torch", "opencv": "cv2"}
_CLEAR_LOSS = 1.15
# These are always looped: one delayed call would else have them timed singly, with cold caches.
_SHORT_CALL_BYTES = 4e6


class Outcome(NamedTuple):
    kind: str
    name: str
    nbytes: int
    ours: float  # seconds
    peer: str
    peers: float
    before: float | None
    pytorch: float | None  # its own time, for a call on tensors


def main() -> None:
    options = _parse_options()
    builds = dict(zip(["ours", "before"], earlier.builds(options.beside), strict=False))
    peers = {name: importlib.import_module(_MODULES[name]) for name in options.peers}
    torch.set_num_threads(bx.get_num_threads())
    if "opencv" in peers:
        peers["opencv"].setNumThreads(bx.get_num_threads())
    try:
        outcomes = list(_scan(options, builds, peers))
    except WrongResultError as error:
        sys.exit(f"Wrong result: {error}")
    tables = (
        _losses(outcomes),
        _slower(outcomes, options.beside),
        _summary(outcomes, options.beside),
    )
    print("\n\n".join(filter(None, tables)))


def _scan(
    options: argparse.Namespace, builds: dict[str, ModuleType], peers: dict[str, ModuleType]
) -> Iterator[Outcome]:
    least, most = options.bytes
    for number in range(options.count):
        draw = Random(f"{options.seed} {number}")
        kind = options.kinds[number % len(options.kinds)]
        call = KINDS[kind](draw, least * (most / least) ** draw.random())
        on_tensors = number // len(options.kinds) % 2 == 1
        name = f"{call.name}, {'tensors' if on_tensors else 'arrays'}"
        entries = _entries(name, call, on_tensors, builds, peers)
        nbytes = sum(operand.nbytes for operand in call.operands)
        pace = Pace(least_calls=2 if nbytes < _SHORT_CALL_BYTES else 1)
        timings = race(entries, options.repeats, pace)
        seconds = {contender: timing.median for contender, timing in timings.items()}
        peer = min(seconds.keys() & peers, key=seconds.__getitem__)
        ours, before = seconds["ours"], seconds.get("before")
        if options.verbose:
            print(name, *(f" {who} {1e6 * time:.1f} µs" for who, time in seconds.items()))
        pytorch = seconds["torch"] if on_tensors else None
        yield Outcome(kind, name, nbytes, ours, peer, seconds[peer], before, pytorch)


def _entries(
    name: str,
    call: Everyday,
    on_tensors: bool,
    builds: dict[str, ModuleType],
    peers: dict[str, ModuleType],
) -> dict[str, list[Entry]]:
    operands = list(map(torch.from_numpy, call.operands)) if on_tensors else call.operands
    own_way, own_library = (call.torch[0], torch) if on_tensors else (call.numpy[0], np)
    answer = Answer(name, own_way(own_library, *operands))
    conversions = torch.Tensor.numpy, torch.from_numpy
    there, back = conversions if on_tensors else conversions[::-1]

    def through_views(way: Way, module: ModuleType) -> Call:
        return lambda: back(way(module, *map(there, operands)))

    calls: dict[str, list[Call]] = {
        build: [partial(call.ours, module, *operands)] for build, module in builds.items()
    }
    for peer, module in peers.items():
        if (module is torch) == on_tensors:
            calls[peer] = [partial(way, module, *operands) for way in getattr(call, peer)]
        elif call.result_is_shared:
            calls[peer] = [through_views(way, module) for way in getattr(call, peer)]
    return {
        who: [Entry(f"way {i + 1}", each, answer) for i, each in enumerate(calls[who])]
        for who in calls
    }


def _losses(outcomes: list[Outcome]) -> str:
    rows = [
        [*_cells(each), each.peer, f"{each.ours / each.peers:.2f}"]
        for each in sorted(outcomes, key=lambda each: each.peers / each.ours)
        if each.ours > each.peers
    ]
    return table(["Lost", "KB", "µs", "To", "Times its time"], rows)


def _slower(outcomes: list[Outcome], commit: str | None) -> str:
    rows = [
        [*_cells(each), f"{each.ours / each.before:.2f}"]
        for each in outcomes
        if each.before and each.ours > _CLEAR_LOSS * each.before
    ]
    return table([f"Slower than {commit}", "KB", "µs", "Times its time"], rows)


def _cells(outcome: Outcome) -> list[str]:
    return [outcome.name, f"{outcome.nbytes / 1e3:,.0f}", f"{outcome.ours * 1e6:,.1f}"]


def _summary(outcomes: list[Outcome], commit: str | None) -> str:
    groups = {kind: [each for each in outcomes if each.kind == kind] for kind in KINDS}
    header = ["Kind", "Calls", f"Over {_CLEAR_LOSS} times the best peer's time", "Mean gain"]
    rows = []
    # Below these sizes, a call is mostly the making of its result.
    groups["arrays from 64 KB"] = [e for e in outcomes if not e.pytorch and e.nbytes >= 64e3]
    groups["tensors from 256 KB, beside PyTorch"] = [
        each._replace(peers=each.pytorch)
        for each in outcomes
        if each.pytorch and each.nbytes >= 256e3
    ]
    for kind, group in (groups | {"all": outcomes}).items():
        if group:
            share = statistics.fmean(each.ours > _CLEAR_LOSS * each.peers for each in group)
            gains = [[each.peers / each.ours for each in group]]
            gains += [[each.before / each.ours for each in group if each.before]]
            means = [f"{statistics.geometric_mean(each):.2f}" for each in gains if each]
            rows.append([kind, str(len(group)), f"{share:.1%}", *means])
    return table(header + ([f"Times as fast as {commit}"] if commit else []), rows)


def _parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m bench.scan", description=__doc__)
    add = parser.add_argument
    add("--seed", type=int, default=0)
    add("--count", type=int, default=240, help="of calls (default: 240)")
    add(
        "--bytes",
        nargs=2,
        type=float,
        default=[2e3, 80e6],
        metavar=("LEAST", "MOST"),
        help="of a call's inputs, spread evenly over the logarithm (default: 2e3 80e6)",
    )
    add("--kinds", nargs="+", choices=KINDS, default=list(KINDS))
    add("--no-opencv", action="store_true", help="do without that peer")
    add("--repeats", type=int, default=5, help="samples a contender, fewer if slow (default: 5)")
    add("--verbose", action="store_true", help="print every contender's time for every call")
    add("--toy", action="store_true", help="a few small calls, to see that it runs")
    earlier.add_option(parser)
    options = parser.parse_args()
    options.peers = ["numpy", "torch"] if options.no_opencv else list(_MODULES)
    if options.toy:
        options.count, options.bytes, options.repeats = 48, [2e3, 2e4], 1
    return options


if __name__ == "__main__":
    main()
