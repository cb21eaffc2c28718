"""Time whole jobs, as users write them and with no `out`.

Every result is checked. The contenders take turns, and each is represented by its median. A ratio
is blas_ext's time over that of the contender before it, so less is better.
"""

import argparse
import sys
from collections.abc import Iterable
from types import ModuleType

from bench import earlier
from bench.jobs import first_calls
from bench.jobs.loops import LOOPS, Loop
from bench.measure import Pace, WrongResultError, race
from bench.report import table

# Long enough for thread pools and allocators to settle into what they do in a long loop.
_STEADY = Pace(seconds=0.1, least_calls=3)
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
    job: str, loops: Iterable[Loop], builds: list[ModuleType], options: argparse.Namespace
) -> str:
    repeats, pace = (1, Pace()) if options.toy else (options.repeats, _STEADY)
    rows = []
    for loop in loops:
        entries = {"blas_ext": [loop.ours(builds[0])]} | loop.rivals
        if options.beside:
            entries[options.beside] = [loop.ours(builds[1])]
        ours, *others = (timing.median for timing in race(entries, repeats, pace).values())
        cells = [cell for other in others for cell in (f"{1e3 * other:.3f}", f"{ours / other:.2f}")]
        rows.append([loop.name, f"{1e3 * ours:.3f}", *cells])
    rivals = [cell for name in list(entries)[1:] for cell in (name, "ratio")]
    return table([f"{job}, ms", "blas_ext", *rivals], rows)


if __name__ == "__main__":
    main()
