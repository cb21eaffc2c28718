"""The project's speed and memory targets, judged on a run."""

import operator
import statistics
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from bench.cases import HOST_PEERS
from bench.results import Result, Run

Relation = Literal["at least", "at most", "under"]
# A value for each case that has one, with the case's name.
Values = list[tuple[float, str]]

_HOLDS: dict[Relation, Callable[[float, float], bool]] = {
    "at least": operator.ge,
    "at most": operator.le,
    "under": operator.lt,
}
_CEILING = ["ceiling"]
_ALL_PEERS = (*HOST_PEERS, "onemkl", "dpnp")


@dataclass(frozen=True)
class Verdict:
    subject: str
    relation: Relation
    bound: float
    measured: float | None  # None if the run left out what the target needs
    cases: int
    worst_case: str = ""

    @property
    def met(self) -> bool:
        return self.measured is not None and _HOLDS[self.relation](self.measured, self.bound)


def verdicts(run: Run) -> list[Verdict]:
    sections = (_common_sizes, _large, _small, _steadiness, _in_place, _norm)
    return [verdict for section in sections for verdict in section(run)]


def _common_sizes(run: Run) -> Iterator[Verdict]:
    results = run.group("first")
    host, queue = "Common sizes, host", "Common sizes, queue"
    yield _mean(f"{host}: of the copy", 0.4, _speedups(results, "host", _CEILING))
    yield _mean(f"{host}: times the best peer", 1.5, _speedups(results, "host", HOST_PEERS))
    yield _never_loses(host, results, "host", _ALL_PEERS)
    yield _mean(f"{queue}: of the copy", 0.3, _speedups(results, "queue", _CEILING))
    yield _never_loses(queue, results, "queue", _ALL_PEERS)


def _large(run: Run) -> Iterator[Verdict]:
    results = run.group("large")
    transposing = [result for result in results if result.case.transposes]
    of_copy = _speedups(results, "host", _CEILING)
    yield _mean("Large, host: of the copy", 0.7, of_copy)
    yield _worst("Large, host: of the copy", "at least", 0.45, of_copy)
    over_peers = _speedups(transposing, "host", HOST_PEERS)
    yield _mean("Large, host, transposing: times the best peer", 3.5, over_peers)
    yield _never_loses("Large, host", results, "host", _ALL_PEERS)
    avx2 = "host" if run.isa == "avx2" else "avx2"
    yield _never_loses("Large, AVX2 alone", results, avx2, _ALL_PEERS)

    yield _mean("Large, queue: of the copy", 0.55, _speedups(results, "queue", _CEILING))
    over_peers = _speedups(transposing, "queue", HOST_PEERS)
    yield _mean("Large, queue, transposing: times the best host peer", 2.5, over_peers)
    over_onemkl = _speedups(transposing, "queue", ["onemkl"])
    yield _mean("Large, queue, transposing: times oneMKL's SYCL routines", 5, over_onemkl)


def _small(run: Run) -> Iterator[Verdict]:
    results = run.group("cache")
    yield _mean("In cache, host: times the best peer", 1.5, _speedups(results, "host", HOST_PEERS))
    yield _never_loses("In cache, host", results, "host", _ALL_PEERS)

    tiny = run.group("tiny")
    costs = _speedups(tiny, "multiply", ["host"])
    yield _worst("Tiny, host: cost in calls of np.multiply", "at most", 1, costs)
    for ours, arrays in ("queue", "NumPy"), ("queue-usm", "USM"):
        costs = _speedups(tiny, "empty-kernel", [ours])
        yield _worst(f"Tiny, queue, {arrays} arrays: cost in empty kernels", "at most", 3, costs)


def _steadiness(run: Run) -> Iterator[Verdict]:
    sweep = _on_host(run.group("sweep"))
    rates = [result.rate("host") for result in sweep]
    of_median = [(r.rate("host") / statistics.median(rates), r.case.name) for r in sweep]
    yield _worst("Sweep: of the median side's rate", "at least", 0.7, of_median)

    scaling = _on_host(run.group("scaling"))
    # From the rates, since the sizes of a pair are only nearly ten to one.
    growth = [
        (10 * small.rate("host") / large.rate("host"), large.case.name)
        for small in scaling
        for large in scaling
        if small.case.routine == large.case.routine
        and small.case.bytes_moved < large.case.bytes_moved
    ]
    yield _worst("Ten times the elements: times as long", "at most", 12, growth)

    megabytes = [
        (result.timings["host"].extra_bytes / 1e6 / run.threads, result.case.name)
        for result in _on_host(run.results)
        if result.case.out == "separate"
    ]
    yield _worst("Host, separate output: extra MB a thread", "under", 4, megabytes)


def _in_place(run: Run) -> Iterator[Verdict]:
    results = run.group("inplace")
    squares = [result for result in results if result.case.is_square]
    others = [result for result in results if not result.case.is_square]
    subject = "In place, not square"
    yield _worst(f"{subject}: times MKL", "at least", 20, _speedups(others, "host", ["mkl"]))
    yield _worst(f"{subject}: extra memory, % of the matrix", "at most", 12.5, _memory(others))
    yield _worst("In place, square: times MKL", "at least", 1, _speedups(squares, "host", ["mkl"]))


def _norm(run: Run) -> Iterator[Verdict]:
    results = run.group("norm")
    speedups = _speedups(results, "host", ["numpy", "torch"])
    yield _worst("norm: times the better of NumPy and PyTorch", "at least", 4, speedups)
    yield _worst("norm: extra memory, % of the matrix", "under", 1, _memory(results))


def _on_host(results: Iterable[Result]) -> list[Result]:
    return [result for result in results if "host" in result.timings]


def _speedups(results: Iterable[Result], contender: str, rivals: Sequence[str]) -> Values:
    return [
        (speedup, result.case.name)
        for result in results
        if (speedup := result.speedup(contender, rivals)) is not None
    ]


def _memory(results: Iterable[Result]) -> Values:
    return [
        (100 * result.timings["host"].extra_bytes / result.case.operand_bytes, result.case.name)
        for result in _on_host(results)
    ]


def _mean(subject: str, bound: float, values: Values) -> Verdict:
    mean = statistics.geometric_mean(value for value, _ in values) if values else None
    return Verdict(f"{subject}, geometric mean", "at least", bound, mean, len(values))


def _worst(subject: str, relation: Relation, bound: float, values: Values) -> Verdict:
    worst = min if relation == "at least" else max
    measured, name = worst(values) if values else (None, "")
    return Verdict(f"{subject}, worst case", relation, bound, measured, len(values), name)


def _never_loses(subject: str, results: list[Result], ours: str, peers: Sequence[str]) -> Verdict:
    """Where nothing is transposed, overlapping interquartile ranges count as a tie."""
    values = []
    for result in results:
        peer = result.fastest(peers)
        if peer is not None and ours in result.timings:
            overlap = result.timings[ours].quartiles[0] <= result.timings[peer].quartiles[1]
            floor = 1 if overlap and not result.case.transposes else 0
            values.append((max(floor, result.rate(ours) / result.rate(peer)), result.case.name))
    return _worst(f"{subject}: times the best peer", "at least", 1, values)
