"""A run as text: a progress line a case, and Markdown tables."""

from collections.abc import Iterable, Sequence

from bench import targets
from bench.cases import GROUPS, HOST_PEERS
from bench.contenders import CONTENDERS
from bench.results import Result, Run

# Too many or too alike for a row each: the targets and the plot cover them.
_SUMMARISED_GROUPS = ("tiny", "sweep", "scaling")


def progress_line(result: Result) -> str:
    figures = [f"{name} {_figure(result, name)}" for name in result.timings]
    for rivals, wording in (["ceiling"], "of copy"), (HOST_PEERS, "x peer"):
        if (ratio := result.speedup("host", rivals)) is not None:
            figures.append(f"[{ratio:.2f} {wording}]")
    return "  ".join(figures)


def markdown(run: Run) -> str:
    versions = ", ".join(f"{name} {version}" for name, version in run.versions.items())
    sections = [
        f"{run.hardware}. {versions}.",
        "GB/s, read plus written: the median, with half the interquartile range.",
        _rates_table(run),
        _tiny_table(run),
        targets_table(run),
    ]
    return "\n\n".join(filter(None, sections)) + "\n"


def targets_table(run: Run) -> str:
    """The targets that the run has cases for."""
    rows = [
        [
            verdict.subject,
            f"{verdict.relation} {verdict.bound:g}",
            f"{verdict.measured:.2f}",
            "yes" if verdict.met else "NO",
            str(verdict.cases),
            verdict.worst_case,
        ]
        for verdict in targets.verdicts(run)
        if verdict.measured is not None
    ]
    return _table(["Quantity", "Target", "Measured", "Met", "Cases", "Worst"], rows)


def _rates_table(run: Run) -> str:
    header = ["Case", "Copy", "Host", "Of copy", "Best host peer", "Speed-up"]
    header += ["Queue", "oneMKL SYCL", "dpnp"]
    rows = []
    for group in GROUPS:
        if group.name not in _SUMMARISED_GROUPS and (results := run.group(group.name)):
            rows.append([f"**{group.title}**", *[""] * (len(header) - 1)])
            rows += map(_rates_row, results)
    return _table(header, rows)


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
    return _table(["Time a call", *(CONTENDERS[name].label for name in names)], rows)


def _figure(result: Result, contender: str) -> str:
    if contender not in result.timings:
        return ""
    timing = result.timings[contender]
    if result.group == "tiny":
        return f"{timing.median * 1e6:.2f} µs ±{timing.spread:.0%}"
    rate = result.rate(contender)
    return f"{rate:.{1 if rate >= 1 else 2}f} ±{timing.spread:.0%}"


def _table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    if not rows:
        return ""
    widths = [max(map(len, column)) for column in zip(header, *rows, strict=True)]

    def line(cells: Iterable[str]) -> str:
        return "| " + " | ".join(map(str.ljust, cells, widths)) + " |"

    return "\n".join(map(line, [header, ["-" * width for width in widths], *rows]))
