"""The script for GPU machines, over the simulated driver so that it does not rot."""

import json
import os
import re
from pathlib import Path

import pytest
import simulated_cuda
from support.processes import python

import blas_ext as bx

ROOT = Path(__file__).parents[2]


def test_every_stage_after_the_build_runs(tmp_path):
    pytest.importorskip("cuda.bindings")
    sanitizer = tmp_path / "compute-sanitizer"
    sanitizer.write_text('#!/bin/sh\nshift 6\nexec "$@"\n')
    sanitizer.chmod(0o755)
    (tmp_path / "torch.py").write_text("class cuda:\n    is_available = bool\n")  # imports faster
    env = simulated_cuda.environment() | {"STAND_IN_SKIPS_COMPILING": "1"}
    env["OMP_NUM_THREADS"] = str(bx.get_num_threads())  # a Dask cluster may have set it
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
    assert stages[:3] == ["prepare", "glance", "benchmark"]
    report = json.loads((tmp_path / "benchmark.json").read_text())
    assert "NVRTC" in report["setup"]["driver"] and len(report["results"]) == 12
    by_threads = json.loads((tmp_path / "threads.json").read_text())
    counts = [str(count) for count in (1, 2, 4, 8, 16) if count <= bx.get_num_threads()]
    assert [list(row["threads"]) for row in by_threads] == [counts] * 12
    timings = json.loads((tmp_path / "timings.json").read_text())
    assert all(row["GB/s"].keys() >= {"copy", "blas_ext", "cupy"} for row in timings)
    assert all(row["microseconds"]["blas_ext"].keys() == {"kernel", "call"} for row in timings)
    assert sum("geam" in row["GB/s"] for row in timings) >= 10
    assert len(json.loads((tmp_path / "sweep.json").read_text())) == 10


def test_a_failing_case_or_peer_ends_no_stage(tmp_path):
    def plant_failures(root, out):
        import sys

        import cupy
        import pytest
        import stand_in

        sys.path.append(root)
        from bench.cuda import stages

        def broken(*arguments, **options):
            raise RuntimeError("planted")

        stand_in.skip_compiling()
        sys.modules["torch"] = None
        stages._TIMED[:] = [each for each in stages._TIMED if each[1].dtype == "float32"][:3]
        cupy.multiply = cupy.add = sys.modules["cupy.cublas"].geam = bx.omatadd = broken
        for stage in "timings", "glance":
            sys.argv[1:] = [stage, "--device=cuda", f"--out={out}", "--toy"]
            with pytest.raises(SystemExit, match="failed"):
                stages.main()

    simulated_cuda.run(plant_failures, str(ROOT), str(tmp_path))
    timings = json.loads((tmp_path / "timings.json").read_text())
    assert len(timings) == 3 and all("blas_ext" in row["GB/s"] for row in timings)
    assert "geam on" in (tmp_path / "timings-failures.txt").read_text()
    assert re.search(r"ran \d\d+ of .* and [1-9]\d* failed", (tmp_path / "glance.txt").read_text())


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
