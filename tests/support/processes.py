"""Fresh interpreters, for what depends on a process's start, end, limits or memory."""

import inspect
import os
import re
import subprocess
import sys
import textwrap
from pathlib import Path

_TESTS = str(Path(__file__).parents[1])
_SECONDS_BEFORE_IT_IS_A_HANG = 300


def python(*arguments, env=None, first_on_path=""):
    """Run Python. In `env`, None removes a variable."""
    path = os.pathsep.join(filter(None, [str(first_on_path), _TESTS, os.environ.get("PYTHONPATH")]))
    merged = {**os.environ, "PYTHONPATH": path, **(env or {})}
    return subprocess.run(
        [sys.executable, "-P", "-X", "faulthandler", *map(str, arguments)],
        env={name: value for name, value in merged.items() if value is not None},
        capture_output=True,
        text=True,
        timeout=_SECONDS_BEFORE_IT_IS_A_HANG,
    )


def run_alone(function, *arguments, **options):
    """Call a function in a new process, with only `sys`, `np` and `bx`. Returns its output."""
    source = textwrap.dedent(inspect.getsource(function))
    script = f"import sys, numpy as np, blas_ext as bx\n{source}{function.__name__}(*{arguments})"
    result = python("-c", script, **options)
    assert result.returncode == 0, f"exit {result.returncode}\n{result.stdout}\n{result.stderr}"
    return result.stdout


def memory(field):
    """Bytes: "VmRSS" is resident now, "VmHWM" its peak, and "VmSize" the address space."""
    return 1024 * int(re.search(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[1])
