"""The script for GPU machines, run against the host so that it does not rot."""

import json
from pathlib import Path

from support.processes import python

ROOT = Path(__file__).parents[1]


def test_every_stage_runs_on_the_host(tmp_path):
    result = python(
        ROOT / "bench" / "cuda", "--device=host", "--no-build", "--toy", f"--out={tmp_path}"
    )
    assert result.returncode == 0, result.stdout + result.stderr
    timings = json.loads((tmp_path / "timings.json").read_text())
    assert all(row["GB/s"].keys() >= {"copy", "blas_ext", "numpy"} for row in timings)
    assert sum("geam" in row["GB/s"] for row in timings) >= 10
    assert len(json.loads((tmp_path / "sweep.json").read_text())) == 10
