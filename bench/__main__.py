"""Time blas_ext beside its peers and a plain copy.

Every result is checked first. Each peer may use as many threads as blas_ext (OMP_NUM_THREADS),
and is represented by the fastest of its formulations. Rates are GB/s, read plus written.
"""

import argparse
import os
import re
import sys
from pathlib import Path

import blas_ext as bx
from bench import contenders, earlier, machine, report
from bench.cases import GROUPS, Case, Group
from bench.contenders import BEFORE, CONTENDERS, native
from bench.measure import WrongResultError, measure
from bench.results import Result, Run


def main() -> None:
    options = _parse_options()
    if options.list:
        for group, case in _selected_cases(options):
            print(group.name, case.name)
        return
    options.output.mkdir(parents=True, exist_ok=True)
    try:
        run = Run.load(options.report) if options.report else _run(options)
    except WrongResultError as error:
        sys.exit(f"Wrong result: {error}")

    run.save(options.output / "results.json")
    (options.output / "results.md").write_text(report.markdown(run))
    if options.plot:
        from bench import plot

        plot.save(run, options.output / "results.png")
    print(f"\n{report.summary(run)}\n\nThe results are in {options.output}")


def _run(options: argparse.Namespace) -> Run:
    cases = _selected_cases(options)
    if not cases:
        sys.exit("No case matches --only and has one of --contenders. See --list.")
    # Intel's CPU device ignores OMP_NUM_THREADS.
    os.environ.setdefault("DPCPP_CPU_NUM_CUS", str(bx.get_num_threads()))
    wanted = {name for group, _ in cases for name in group.contenders} & set(options.contenders)
    loaded = {name: contenders.load(name) for name in CONTENDERS if name in wanted}
    run = machine.new_run(loaded, options.beside or "")
    build = options.beside and earlier.load(options.beside)
    before = {name: contenders.load(name, build) for name in BEFORE if build and name in loaded}
    print(run.hardware, flush=True)
    width = max(len(group.name + case.name) for group, case in cases) + 1
    for group in GROUPS:
        entered = {name: loaded[name] for name in loaded if name in group.contenders}
        entered |= {BEFORE[name]: before[name] for name in before if name in entered}
        selected = [case for its_group, case in cases if its_group is group]
        for start in range(0, len(selected), group.together):
            batch = selected[start : start + group.together]
            for case, timings in zip(batch, measure(batch, entered, options.repeats), strict=True):
                run.results.append(Result(group.name, case, timings))
                count, title = f"[{len(run.results):3}/{len(cases)}]", f"{group.name} {case.name}"
                print(count, title.ljust(width), report.progress_line(run.results[-1]), flush=True)
    return run


def _selected_cases(options: argparse.Namespace) -> list[tuple[Group, Case]]:
    return [
        (group, case.at_toy_size() if options.toy else case)
        for group in GROUPS
        for case in group.cases
        if options.only.search(f"{group.name} {case.name}")
        and set(group.contenders) & set(options.contenders)
    ]


def _parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m bench", description=__doc__)
    add = parser.add_argument
    groups = ", ".join(group.name for group in GROUPS)
    add(
        "--only",
        type=re.compile,
        default="",
        metavar="REGEX",
        help=f"the cases whose group and name, as --list prints them, match (groups: {groups})",
    )
    add(
        "--contenders",
        nargs="+",
        choices=CONTENDERS,
        default=list(CONTENDERS),
        metavar="NAME",
        help=f"the only ones to load and time, of: {', '.join(CONTENDERS)}",
    )
    add("--repeats", type=int, default=11, help="samples a contender, fewer if slow (default: 11)")
    add("--output", type=Path, default=native.BUILD, metavar="DIR", help="default: build/bench")
    add("--no-plot", dest="plot", action="store_false", help="do without matplotlib")
    add("--toy", action="store_true", help="shrink every case, to see that it runs")
    add("--list", action="store_true", help="print the cases, and run nothing")
    add("--report", type=Path, metavar="JSON", help="redo the tables and plot of an earlier run")
    earlier.add_option(parser)
    return parser.parse_args()


if __name__ == "__main__":
    main()
