"""``python -m blas_ext conformance``: progress, failures, a table and a JSON report."""

import json
import os
import textwrap
import time
from collections import Counter
from dataclasses import dataclass, field, replace
from pathlib import Path

from blas_ext._commands.compiling import compile_kernels
from blas_ext._commands.progress import Progress
from blas_ext._conformance import SUITES, Case, Space, cases_for, failure, open_spaces, reproducer
from blas_ext._conformance.values import FLOATS

_COLUMNS = (*FLOATS, "float8", "integers")
_VARIABLES = {"isa": "BLAS_EXT_ISA", "sycl_kernels": "BLAS_EXT_SYCL_KERNELS"}


@dataclass
class _Tally:
    outcomes: Counter[tuple[str, str, str]] = field(default_factory=Counter)
    reasons: Counter[str] = field(default_factory=Counter)
    failures: list[dict[str, str]] = field(default_factory=list)

    def add(self, case: Case, outcome: str) -> None:
        kind = case.dtype.partition("_")[0]
        self.outcomes[case.routine, kind if kind in _COLUMNS else "integers", outcome] += 1

    def total(self, outcome: str) -> int:
        return sum(count for key, count in self.outcomes.items() if key[2] == outcome)


def run(device: str = "host", full: bool = False, json_path: str | None = None) -> int:
    """Check a device. Returns 0 if every case that ran passed, and otherwise 1."""
    spaces = open_spaces(device)
    if json_path:
        Path(json_path).write_text("")
    start = time.monotonic()
    tally = _Tally()
    steps = [(name, space, cases_for(space, full, (name,))) for name in SUITES for space in spaces]
    compile_kernels(
        spaces[0], (c for _, space, cases in steps if space is spaces[0] for c in cases)
    )
    with Progress(len(steps), sum(len(cases) for _, _, cases in steps)) as progress:
        for name, space, cases in steps:
            progress.begin_step(f"{name}, {space.memory}: {len(cases)} cases")
            for case in cases:
                _check(case, space, tally, progress)
                progress.advance(1)
    seconds = time.monotonic() - start
    _print_table(tally)
    totals = {outcome: tally.total(outcome) for outcome in ("passed", "failed", "not_run")}
    summary = ", ".join(f"{count} {name.replace('_', ' ')}" for name, count in totals.items())
    print(f"{device}: {summary}, in {seconds:.0f} s")
    if json_path:
        rows = [
            {"routine": routine, "dtype": dtype, "outcome": outcome, "cases": count}
            for (routine, dtype, outcome), count in sorted(tally.outcomes.items())
        ]
        report = {"device": device, "full": full, "seconds": seconds, **totals, "table": rows}
        report |= {"reasons_not_run": tally.reasons, "failures": tally.failures}
        Path(json_path).write_text(json.dumps(report, indent=2) + "\n")
    return 1 if tally.failures else 0


def _check(case: Case, space: Space, tally: _Tally, progress: Progress) -> None:
    reason = space.cannot_run(case)
    if tally.failures and not case.guarded:
        reason = "after a failure, a buffer without guard cells could corrupt the process"
    if reason:
        tally.reasons[reason] += 1
        tally.add(case, "not_run")
        return
    error = failure(case, space)
    tally.add(case, "failed" if error else "passed")
    if error:
        # The script must fail in another shell too.
        chosen = {key: os.environ[name] for key, name in _VARIABLES.items() if os.environ.get(name)}
        script = reproducer(replace(case, settings=chosen | case.settings), space)
        tally.failures.append(
            {"routine": case.routine, "dtype": case.dtype, "error": error, "reproducer": script}
        )
        progress.clear()
        print(f"\nFAILED {case.routine}, {case.dtype}\n{textwrap.indent(error, '# ')}\n{script}")


def _print_table(tally: _Tally) -> None:
    def cell(routine: str, column: str) -> str:
        if failed := tally.outcomes[routine, column, "failed"]:
            return f"{failed} FAILED"
        if passed := tally.outcomes[routine, column, "passed"]:
            return str(passed)
        return "not run" if tally.outcomes[routine, column, "not_run"] else "-"

    routines = sorted({key[0] for key in tally.outcomes}, key=lambda name: ("." in name, name))
    rows = [["Cases passed", *_COLUMNS]]
    rows += [[routine, *(cell(routine, column) for column in _COLUMNS)] for routine in routines]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    print()
    for name, *cells in rows:
        print(name.ljust(widths[0]), *map(str.rjust, cells, widths[1:]), sep="  ")
    print()
    for reason, count in tally.reasons.items():
        print(f"{count} not run: {reason}")
