"""A run as a picture."""

from collections.abc import Iterable
from pathlib import Path

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from bench.cases import GROUPS, HOST_PEERS
from bench.results import Result, Run

_HOST = "#0b5fa5"
_SERIES = [
    ("blas_ext, host", ("host",), _HOST),
    ("blas_ext, dpctl CPU queue", ("queue",), "#7fb9e6"),
    ("best host peer", HOST_PEERS, "#d9730d"),
    ("best of oneMKL SYCL and dpnp", ("onemkl", "dpnp"), "#5c5c5c"),
]
_ROW_INCHES = 0.48
_SWEEP_ROWS = 3


def save(run: Run, path: Path) -> None:
    """Draw the cases with a ceiling, and the sweep. With no such case, there is no picture."""
    kinds = {
        group.title: results
        for group in GROUPS
        if (results := [each for each in run.group(group.name) if "ceiling" in each.timings])
    }
    if not kinds:
        path.unlink(missing_ok=True)
        return
    sweep = run.group("sweep")
    rows = [len(kinds), _SWEEP_ROWS] if sweep else [len(kinds)]
    figure = Figure((10, _ROW_INCHES * sum(rows) + 2), layout="constrained")
    panels = figure.subplots(len(rows), squeeze=False, height_ratios=rows)[:, 0]
    _draw_kinds(panels[0], kinds)
    if sweep:
        _draw_sweep(panels[1], sweep)
    for axes in panels:
        axes.spines[["top", "right"]].set_visible(False)
        axes.tick_params(labelsize=9)
    figure.legend(loc="outside lower center", ncols=5, frameon=False, fontsize=9)
    figure.suptitle(f"blas_ext beside a plain copy and its peers\n{run.hardware}", fontsize=11)
    figure.savefig(path, dpi=110)


def _draw_kinds(axes: Axes, kinds: dict[str, list[Result]]) -> None:
    """A band for each kind of work, with a line for each series and a dot for each case."""
    for line, (label, names, colour) in enumerate(_SERIES):
        dots = [
            (fraction, row + 0.2 * line - 0.3)
            for row, results in enumerate(kinds.values())
            for fraction in _fractions_of_copy(results, names)
        ]
        if dots:
            fractions, heights = zip(*dots, strict=True)
            axes.scatter(fractions, heights, 18, colour, linewidths=0, alpha=0.8, label=label)
    for row in range(0, len(kinds), 2):
        axes.axhspan(row - 0.5, row + 0.5, color="#f2f2f2", zorder=0)
    axes.axvline(1, color="black", linewidth=0.8, linestyle="--", label="copy")
    axes.set_yticks(range(len(kinds)), list(kinds))
    axes.set_ylim(len(kinds) - 0.5, -0.5)
    axes.set_xlim(left=0)
    axes.set_xlabel("each case's speed, as a fraction of a copy of as many bytes", fontsize=9)


def _fractions_of_copy(results: list[Result], names: Iterable[str]) -> list[float]:
    """Of the fastest of `names`, in each case that one of them ran."""
    return [
        result.rate(name) / result.rate("ceiling")
        for result in results
        if (name := result.fastest(names))
    ]


def _draw_sweep(axes: Axes, results: list[Result]) -> None:
    sides = [result.case.shape[0] for result in results]
    host = [result.rate("host") for result in results]
    axes.plot(sides, host, "o-", color=_HOST, markersize=3)
    axes.set_ylim(0, 1.1 * max(host))
    axes.set_xlabel(f"side of a square {results[0].case.dtype} transpose", fontsize=9)
    axes.set_ylabel("GB/s", fontsize=9)
