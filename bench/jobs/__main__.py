"""Time whole jobs, as users write them and with no `out`.

Every result is checked. The contenders take turns, and each is represented by its median. A ratio
is blas_ext's time over that of the contender before it, so less is better.
"""

import argparse
import sys
from collections.abc import Iterable, Iterator
from types import ModuleType

from bench import earlier
from bench.contenders import Entry
from bench.jobs import block_scales, first_calls, formats, loops, rearranging, triangles
from bench.jobs.loops import Loop
from bench.measure import Pace, WrongResultError, race
from bench.report import table

# Long enough for thread pools and allocators to settle into what they do in a long loop.
_STEADY = Pace(seconds=0.1, least_calls=3)
LOOPS = {
    "new-results": loops.new_results,
    "products": loops.products,
    "checkpoint": loops.checkpoint,
    "heads": loops.heads,
    "block-scales": block_scales.block_scales,
    "formats": formats.formats,
    "in-place": rearranging.in_place,
    "stacks": rearranging.stacks,
    "columns": rearranging.columns,
    "flips": rearranging.flips,
    "triangles": triangles.triangles,
}
_JOBS = [*LOOPS, "queue"]


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.jobs", description=__doc__)
    parser.add_argument("--jobs", nargs="+", choices=_JOBS, default=_JOBS)
    parser.add_argument("--repeats", type=int, default=7, help="samples a contender (default: 7)")
    parser.add_argument("--toy", action="store_true", help="shrink every job, to see that it runs")
    earlier.add_option(parser)
    options = parser.parse_args()
    builds = earlier.builds(options.beside)
    try:
        for job in options.jobs:
            if job in LOOPS:
                text = _report(job, LOOPS[job](builds[0], options.toy), builds, options)
            else:
                text = first_calls.report([*(bx.__name__ for bx in builds), "dpnp"], options.toy)
            print(f"\n{text}", flush=True)
    except WrongResultError as error:
        sys.exit(f"Wrong result: {error}")


def _report(
    job: str, each_loop: Iterable[Loop], builds: list[ModuleType], options: argparse.Namespace
) -> str:
    repeats, pace = (1, Pace()) if options.toy else (options.repeats, _STEADY)
    rows = {}
    for loop in each_loop:
        if isinstance(loop.ours, Entry):
            entries = {"blas_ext": [loop.ours]} | loop.rivals
        else:
            entries = {"blas_ext": [loop.ours(builds[0])]} | loop.rivals
            if options.beside:
                entries[options.beside] = [loop.ours(builds[1])]
        timings = race(entries, repeats, pace)
        rows[loop.name] = {who: timing.median for who, timing in timings.items()}
    rivals = list({who: None for row in rows.values() for who in row})[1:]

    def cells(seconds: dict[str, float]) -> Iterator[str]:
        yield f"{1e3 * seconds['blas_ext']:.3f}"
        for who in rivals:
            time = seconds.get(who)
            yield from (
                (f"{1e3 * time:.3f}", f"{seconds['blas_ext'] / time:.2f}") if time else ("", "")
            )

    header = [f"{job}, ms", "blas_ext", *(cell for who in rivals for cell in (who, "ratio"))]
    return table(header, [[name, *cells(seconds)] for name, seconds in rows.items()])


if __name__ == "__main__":
    main()
