"""The script for GPU machines, over the simulated driver so that it does not rot."""

import json
import os
from pathlib import Path

import pytest
import simulated_cuda
from support.processes import python

ROOT = Path(__file__).parents[1]


def test_every_stage_after_the_build_runs(tmp_path):
    pytest.importorskip("cuda.bindings")
    sanitizer = tmp_path / "compute-sanitizer"
    sanitizer.write_text('#!/bin/sh\nshift 6\nexec "$@"\n')
    sanitizer.chmod(0o755)
    (tmp_path / "torch.py").write_text("class cuda:\n    is_available = bool\n")  # imports faster
    env = simulated_cuda.environment() | {"STAND_IN_SKIPS_COMPILING": "1"}
    env["PATH"] = os.pathsep.join([str(tmp_path), os.environ["PATH"]])
    result = python(
        ROOT / "bench" / "cuda",
        *("--no-build", "--toy", f"--out={tmp_path}"),
        env=env,
        first_on_path=os.pathsep.join([str(tmp_path), str(ROOT / "tests" / "simulated_cuda")]),
    )
    assert result.returncode == 0, result.stdout + result.stderr
    assert "cupy-stream: ran" in result.stdout
    timings = json.loads((tmp_path / "timings.json").read_text())
    assert all(row["GB/s"].keys() >= {"copy", "blas_ext", "cupy"} for row in timings)
    assert all(row["microseconds"]["blas_ext"].keys() == {"kernel", "call"} for row in timings)
    assert sum("geam" in row["GB/s"] for row in timings) >= 10
    assert len(json.loads((tmp_path / "sweep.json").read_text())) == 10


def test_conformance_also_runs_on_a_stream_other_than_the_default():
    def conform():
        import stand_in

        from blas_ext import _conformance

        stand_in.skip_compiling()
        streams = {}
        for space in _conformance.open_spaces("cuda"):
            _conformance.check(_conformance.cases_for(space, suites=("aligned_tiles",))[0], space)
            streams[space.memory] = {command.split()[2] for command in stand_in.take_commands()}
        assert streams == {"cupy": {"1"}, "cupy-stream": {"99"}}

    simulated_cuda.run(conform)
