"""Runs the programs that the checks drive. Their output is shown only if it is a surprise."""

import shlex
import subprocess
import sys
from collections.abc import Mapping
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]


def run(
    *command: str | Path,
    cwd: Path = ROOT,
    env: Mapping[str, str] | None = None,
    fails_with: str | None = None,
) -> str:
    """The command's output. It must succeed, or else fail and print `fails_with`."""
    result = subprocess.run(
        command, cwd=cwd, env=env, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    )
    failed = result.returncode != 0
    if failed if fails_with is None else not (failed and fails_with in result.stdout):
        wanted = "succeed" if fails_with is None else f"fail with {fails_with!r}"
        shown = shlex.join(map(str, command))
        sys.exit(
            f"{result.stdout}\nExit status {result.returncode}, but it should {wanted}: {shown}"
        )
    return result.stdout


def last_line(output: str) -> str:
    return output.strip().rpartition("\n")[2]
