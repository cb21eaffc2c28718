"""The script for GPU machines, over the simulated driver so that it does not rot."""

import json
import math
import os
import threading
from pathlib import Path

import pytest
import simulated_cuda
from support.processes import python

from blas_ext._cuda import compiler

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
    assert "cupy: ran" in (tmp_path / "glance.txt").read_text()
    assert "cupy-stream: ran" in (tmp_path / "conformance.txt").read_text()
    assert "cupy: a kernel's first use can be captured" in result.stdout
    stages = list(json.loads((tmp_path / "stages.json").read_text()))
    assert stages[:3] == ["prepare", "glance", "timings"]
    timings = json.loads((tmp_path / "timings.json").read_text())
    assert all(row["GB/s"].keys() >= {"copy", "blas_ext", "cupy"} for row in timings)
    assert all(row["microseconds"]["blas_ext"].keys() == {"kernel", "call"} for row in timings)
    assert sum("geam" in row["GB/s"] for row in timings) >= 10
    assert len(json.loads((tmp_path / "sweep.json").read_text())) == 10


def test_a_case_that_waits_for_its_kernel_lets_the_others_run(monkeypatch):
    monkeypatch.syspath_prepend(ROOT)
    from bench.cuda.compiling import run_while_compiling

    both_begun, finished = threading.Barrier(2, timeout=60), []

    def compile_kernel(variant, target):
        both_begun.wait()
        return variant

    def run(variant):
        finished.append(compiler.cached_kernel(variant, "sm_90"))

    monkeypatch.setattr(os, "cpu_count", lambda: 2)
    monkeypatch.setattr(compiler, "cached_kernel", compile_kernel)
    assert run_while_compiling(run, ["a", "a", "b"], math.inf) == 3
    assert sorted(finished) == ["a", "a", "b"]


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
