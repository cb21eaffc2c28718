"""A run as a picture."""

from pathlib import Path

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from bench.cases import GROUPS, HOST_PEERS
from bench.contenders import CONTENDERS
from bench.results import Result, Run

_BAR_GROUPS = ("large", "tensors", "pixels", "cache")
_HOST, _QUEUE, _PEER, _QUEUE_PEER = "#0b5fa5", "#7fb9e6", "#d9730d", "#5c5c5c"
_ROW_INCHES = 0.23
_SWEEP_ROWS = 8


def save(run: Run, path: Path) -> None:
    """Draw the sweep, and the cases with a ceiling. With neither, there is no picture."""
    titles = {group.name: group.title for group in GROUPS}
    drawable = {
        name: [r for r in run.group(name) if "ceiling" in r.timings] for name in _BAR_GROUPS
    }
    drawable["sweep"] = run.group("sweep")
    groups = {name: results for name, results in drawable.items() if results}
    if not groups:
        path.unlink(missing_ok=True)
        return
    rows = [_SWEEP_ROWS if name == "sweep" else len(groups[name]) + 1 for name in groups]
    figure = Figure((10, _ROW_INCHES * sum(rows) + 0.7 * len(rows) + 0.8), layout="constrained")
    panels = figure.subplots(len(rows), squeeze=False, height_ratios=rows)[:, 0]
    for axes, (name, results) in zip(panels, groups.items(), strict=True):
        (_draw_sweep if name == "sweep" else _draw_bars)(axes, results)
        axes.set_title(titles[name], loc="left", fontsize=11, fontweight="bold")
        axes.spines[["top", "right"]].set_visible(False)
        axes.tick_params(labelsize=8.5)
    handles, labels = panels[0].get_legend_handles_labels()
    figure.legend(handles, labels, loc="outside lower center", ncols=5, frameon=False, fontsize=9)
    figure.suptitle(f"blas_ext beside a plain copy and its peers\n{run.hardware}", fontsize=11)
    figure.savefig(path, dpi=110)


def _draw_bars(axes: Axes, results: list[Result]) -> None:
    series = [
        ("blas_ext, host", ["host"], _HOST, -0.19),
        ("blas_ext, dpctl CPU queue", ["queue"], _QUEUE, 0.19),
    ]
    for label, names, colour, shift in series:
        rows, fractions, _ = _of_copy(results, names)
        axes.barh([row + shift for row in rows], fractions, 0.38, color=colour, label=label)

    rows, fractions, peers = _of_copy(results, list(HOST_PEERS))
    axes.scatter(fractions, rows, 42, _PEER, marker="D", edgecolors="white", label="best host peer")
    names_axis = axes.secondary_yaxis("right")
    names_axis.set_ticks(rows, [CONTENDERS[peer].label for peer in peers], color=_PEER, size=8.5)
    names_axis.tick_params(length=0)
    names_axis.spines["right"].set_visible(False)
    rows, fractions, _ = _of_copy(results, ["onemkl", "dpnp"])
    label = "best of oneMKL SYCL and dpnp"
    axes.scatter(fractions, rows, 26, _QUEUE_PEER, edgecolors="white", label=label)

    axes.axvline(1, color="black", linewidth=0.8, linestyle="--", label="copy")
    axes.set_yticks(range(len(results)), [result.case.name for result in results])
    axes.set_ylim(len(results) - 0.4, -0.6)
    axes.set_xlim(left=0)
    axes.set_xlabel("speed, as a fraction of a copy that moves as many bytes", fontsize=9)


def _of_copy(results: list[Result], names: list[str]) -> tuple[list[int], list[float], list[str]]:
    """For each case that one of `names` ran: its row, their best fraction, and whose that is."""
    best = {row: name for row, result in enumerate(results) if (name := result.fastest(names))}
    fractions = [results[row].rate(best[row]) / results[row].rate("ceiling") for row in best]
    return list(best), fractions, list(best.values())


def _draw_sweep(axes: Axes, results: list[Result]) -> None:
    sides = [result.case.shape[0] for result in results]
    host = [result.rate("host") for result in results]
    axes.plot(sides, host, "o-", color=_HOST, markersize=3, label="blas_ext, host")
    axes.set_ylim(0, 1.1 * max(host))
    axes.set_xlabel(f"side of a square {results[0].case.dtype} transpose", fontsize=9)
    axes.set_ylabel("GB/s", fontsize=9)
