"""Runs the script on a queue in new processes, with an empty kernel cache and then a filled one."""

import json
import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from bench.report import table

_LATER_PROCESSES = 3


def report(modules: list[str], toy: bool) -> str:
    runs: dict[str, list[dict[str, float]]] = {module: [] for module in modules}
    with tempfile.TemporaryDirectory() as caches:
        for _ in range(2 if toy else 1 + _LATER_PROCESSES):
            for module in modules:
                runs[module].append(_run(module, Path(caches, module), toy))
    columns = {}
    for module, (first, *later) in runs.items():
        columns[f"{module}, first process"] = first
        columns[f"{module}, later"] = {
            step: statistics.median(run[step] for run in later) for step in first
        }
    rows = [[step, *(f"{each[step]:.3f}" for each in columns.values())] for step in first]
    totals = ["all", *(f"{sum(each.values()):.3f}" for each in columns.values())]
    return table(["Seconds of a first call", *columns], [*rows, totals])


def _run(module: str, cache: Path, toy: bool) -> dict[str, float]:
    command = [sys.executable, "-m", "bench.jobs.queue_script", module, *(["1"] if toy else [])]
    # The path holds an earlier commit's build. SYCL's own cache is off unless the user turns it on.
    variables = {"PYTHONPATH": os.pathsep.join(sys.path)}
    variables |= dict.fromkeys(["XDG_CACHE_HOME", "SYCL_CACHE_DIR"], str(cache))
    finished = subprocess.run(command, env=os.environ | variables, stdout=subprocess.PIPE)
    if finished.returncode != 0:
        sys.exit(f"The script failed with {module}.")
    seconds: dict[str, float] = json.loads(finished.stdout)
    return seconds
