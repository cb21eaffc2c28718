"""A run as text: a progress line a case, and Markdown tables."""

import statistics
from collections.abc import Iterable, Sequence

from bench.cases import GROUPS, HOST_PEERS
from bench.contenders import BEFORE, CONTENDERS
from bench.results import Result, Run

# Too many or too alike for a row each: the summary and the plot cover them.
_SUMMARISED_GROUPS = ("tiny", "scan", "sweep")
_CLEARLY_SLOWER = 1.1


def progress_line(result: Result) -> str:
    figures = [f"{name} {_figure(result, name)}" for name in result.timings]
    yardsticks = {"of copy": ["ceiling"], "x peer": HOST_PEERS, "x before": [BEFORE["host"]]}
    for wording, rivals in yardsticks.items():
        if (ratio := result.speedup("host", rivals)) is not None:
            figures.append(f"[{ratio:.2f} {wording}]")
    return "  ".join(figures)


def markdown(run: Run) -> str:
    versions = ", ".join(f"{name} {version}" for name, version in run.versions.items())
    sections = [
        f"{run.hardware}. {versions}.",
        summary(run),
        "GB/s, read plus written: the median, with half the interquartile range.",
        _rates_table(run),
        _tiny_table(run),
    ]
    return "\n\n".join(filter(None, sections)) + "\n"


def summary(run: Run) -> str:
    """A row for each kind of work, and then every case that a host peer wins."""
    header = ["Geometric mean (worst)", "Cases", "Host, of the copy", "Queue, of the copy"]
    header += ["Host, times the best peer", "Most extra MB"]
    rows = [
        [
            group.title,
            str(len(results)),
            *(_mean(r.speedup(name, ["ceiling"]) for r in results) for name in ("host", "queue")),
            _mean(result.speedup("host", HOST_PEERS) for result in results),
            f"{max(result.timings['host'].extra_bytes for result in results) / 1e6:.1f}",
        ]
        for group in GROUPS
        if (results := [each for each in run.group(group.name) if "host" in each.timings])
    ]
    losses = [
        [f"{result.group} {result.case.name}", CONTENDERS[peer].label, f"{1 / speedup:.2f}"]
        for result in run.results
        if (speedup := result.speedup("host", HOST_PEERS)) and speedup < 1
        if (peer := result.fastest(HOST_PEERS))
    ]
    tables = table(header, rows), table(["Lost", "To", "Times its time"], losses)
    return "\n\n".join(filter(None, [*tables, _beside_onemkl(run), *_beside_earlier_build(run)]))


def _beside_onemkl(run: Run) -> str:
    """For data beyond the cache. oneMKL's SYCL library has no omatcopy2, so that is its C one."""
    rows = []
    for routine, peer in ("omatcopy", "onemkl"), ("omatcopy2", "mkl"), ("omatadd", "onemkl"):
        results = [
            result
            for result in run.results
            if result.group in ("first", "large", "other") and result.case.routine == routine
            if "queue" in result.timings and peer in result.timings
        ]
        rates = [_mean(result.rate(who) for result in results) for who in ("queue", peer)]
        speedups = _mean(result.speedup("queue", [peer]) for result in results)
        rows += [[routine, str(len(results)), *rates, speedups]] if results else []
    return table(["On the queue (worst)", "Cases", "GB/s", "oneMKL's", "Times its speed"], rows)


def _beside_earlier_build(run: Run) -> list[str]:
    """A row for each kind of work, and then every case that has become clearly slower."""
    if not run.beside:
        return []
    rows = [
        [
            group.title,
            *(_mean(r.speedup(name, [BEFORE[name]]) for r in results) for name in BEFORE),
        ]
        for group in GROUPS
        if (results := run.group(group.name))
    ]
    slower = [
        [f"{result.group} {result.case.name}", name, f"{1 / speedup:.2f}"]
        for result in run.results
        for name in BEFORE
        if (speedup := result.speedup(name, [BEFORE[name]])) and 1 / speedup > _CLEARLY_SLOWER
    ]
    return [
        table([f"Times the speed of {run.beside} (worst)", *map(str.title, BEFORE)], rows),
        table([f"Slower than {run.beside}", "On", "Times its time"], slower),
    ]


def _mean(ratios: Iterable[float | None]) -> str:
    known = [ratio for ratio in ratios if ratio is not None]
    return f"{statistics.geometric_mean(known):.2f} ({min(known):.2f})" if known else ""


def _rates_table(run: Run) -> str:
    header = ["Case", "Copy", "Host", "Of copy", "Best host peer", "Speed-up"]
    header += ["Queue", "oneMKL SYCL", "dpnp"]
    rows = []
    for group in GROUPS:
        if group.name not in _SUMMARISED_GROUPS and (results := run.group(group.name)):
            rows.append([f"**{group.title}**", *[""] * (len(header) - 1)])
            rows += map(_rates_row, results)
    return table(header, rows)


def _rates_row(result: Result) -> list[str]:
    peer = result.fastest(HOST_PEERS)
    of_copy, speedup = result.speedup("host", ["ceiling"]), result.speedup("host", HOST_PEERS)
    return [
        result.case.name,
        *(_figure(result, name) for name in ("ceiling", "host")),
        f"{of_copy:.2f}" if of_copy else "",
        f"{CONTENDERS[peer].label} {_figure(result, peer)}" if peer else "",
        f"{speedup:.1f}" if speedup else "",
        *(_figure(result, name) for name in ("queue", "onemkl", "dpnp")),
    ]


def _tiny_table(run: Run) -> str:
    results = run.group("tiny")
    names = [name for name in CONTENDERS if any(name in result.timings for result in results)]
    rows = [[result.case.name, *(_figure(result, name) for name in names)] for result in results]
    return table(["Time a call", *(CONTENDERS[name].label for name in names)], rows)


def _figure(result: Result, contender: str) -> str:
    if contender not in result.timings:
        return ""
    timing = result.timings[contender]
    if result.group == "tiny":
        return f"{timing.median * 1e6:.2f} µs ±{timing.spread:.0%}"
    rate = result.rate(contender)
    return f"{rate:.{1 if rate >= 1 else 2}f} ±{timing.spread:.0%}"


def table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    if not rows:
        return ""
    widths = [max(map(len, column)) for column in zip(header, *rows, strict=True)]

    def line(cells: Iterable[str]) -> str:
        return "| " + " | ".join(map(str.ljust, cells, widths)) + " |"

    return "\n".join(map(line, [header, ["-" * width for width in widths], *rows]))
