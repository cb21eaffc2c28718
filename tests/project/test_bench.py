"""The benchmark still runs, at toy sizes, and still notices what it is there to notice."""

import importlib.util
import json
import platform
import subprocess
import sys
from pathlib import Path

import pytest

from blas_ext import _core

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the benchmark reads /proc")

# Those that need only the test dependencies, and no SYCL compiler.
CONTENDERS = {"ceiling", "host", "numpy", "multiply", "torch"}
if platform.machine() == "x86_64":
    CONTENDERS.add("mkl")
HAS_OPENCV = importlib.util.find_spec("cv2") is not None
SCAN_PEERS = [] if HAS_OPENCV else ["--no-opencv"]
ROOT = Path(__file__).parents[2]


def run_module(module, *arguments, after_omatcopy=None):
    """In a process of its own, since the peers bring their own thread pools and runtimes."""
    program = ["import runpy, blas_ext as bx, numpy as np"]
    if "--beside" in arguments:  # a real build takes minutes
        program.append("from bench import earlier; earlier.load = lambda commit: bx")
    if after_omatcopy:
        program += [
            "def omatcopy(a, *, out=None, real=bx.omatcopy, **options):",
            "    result = real(a, out=out, **options)",
            f"    {after_omatcopy}",
            "    return result",
            "bx.omatcopy = omatcopy",
        ]
    program.append(f"runpy.run_module({module!r}, run_name='__main__')")
    command = [sys.executable, "-c", "\n".join(program), *map(str, arguments)]
    return subprocess.run(command, cwd=ROOT, capture_output=True, text=True)


def run_bench(output, only, contenders, *more, **fault):
    options = ["--toy", "--no-plot", "--repeats", 1, "--output", output, "--only", only]
    return run_module("bench", *options, *more, "--contenders", *contenders, **fault)


def rows(output):
    return rows_in((output / "results.md").read_text())


def rows_in(text):
    """The cells of every row of the tables, by its first."""
    lines = [line.split("|") for line in text.splitlines()]
    return {row[1].strip(): [cell.strip() for cell in row[2:-1]] for row in lines if len(row) > 2}


def test_every_case_runs(tmp_path):
    finished = run_bench(tmp_path, "", CONTENDERS)
    assert finished.returncode == 0, finished.stderr

    results = json.loads((tmp_path / "results.json").read_text())["results"]
    assert len(results) == len(run_module("bench", "--list").stdout.splitlines())
    assert all("host" in result["timings"] for result in results)
    assert {name for result in results for name in result["timings"]} == CONTENDERS
    assert rows(tmp_path)["The HPTT paper's 57 permutes"][0] == "57"


@pytest.mark.skipif(not _core.has_sycl, reason="needs the CPU device")
def test_the_contenders_on_a_queue_run(tmp_path):
    """On few cases, since each new kind of kernel takes the device a while to compile."""
    contenders = {"queue", "queue-usm", "dpnp"}
    finished = run_bench(tmp_path, "^tiny|first omatcopy T float64 5001x3999", contenders)
    assert finished.returncode == 0, finished.stderr
    results = json.loads((tmp_path / "results.json").read_text())["results"]
    assert {name for result in results for name in result["timings"]} == contenders


@pytest.mark.parametrize(
    ("case", "fault"),
    [
        ("large omatcopy T float32 7001x5003", "result[-1, -1] += 1"),
        ("large omatcopy C complex64", "np.conjugate(result, out=result)"),
        (r"large omatcopy T float64 .* ld\+8", "out.base[-1] = 1"),
        ("other omatcopy .* no out", "result = a.T"),
    ],
    ids=["last element", "conjugation", "padding", "a view instead of the data"],
)
def test_a_wrong_result_stops_the_run(tmp_path, case, fault):
    finished = run_bench(tmp_path, case, ["host"], after_omatcopy=fault)
    assert finished.returncode == 1
    assert "Wrong result: host" in finished.stderr
    assert not (tmp_path / "results.json").exists()


def test_a_temporary_shows_as_extra_memory(tmp_path):
    temporary = "np.ones(8_000_000 * bx.get_num_threads(), np.uint8)"
    run_bench(tmp_path, "cache omatcopy T float32 64x64", ["host"], after_omatcopy=temporary)
    assert float(rows(tmp_path)["In cache"][-1]) > 6


def test_the_summary_follows_from_the_timings_and_lists_each_loss(tmp_path):
    def result(trans, **seconds):
        case = {"routine": "omatcopy", "dtype": "float32", "shape": [9, 9], "trans": trans}
        timings = {
            name: {"formulation": "", "seconds": samples, "extra_bytes": 0}
            for name, samples in seconds.items()
        }
        return {"group": "large", "case": case, "timings": timings}

    results = [
        result("T", ceiling=[1], host=[2.5], numpy=[50], mkl=[10]),
        result("N", ceiling=[9], host=[9, 10, 11], numpy=[8, 9, 12]),
    ]
    earlier = tmp_path / "earlier.json"
    run = {"cpu": "", "threads": 1, "isa": "avx2", "versions": {}, "results": results}
    earlier.write_text(json.dumps(run))
    run_module("bench", "--report", earlier, "--no-plot", "--output", tmp_path)

    table = rows(tmp_path)
    assert table["Large: 128 MB an operand or more"] == [
        "2",
        "0.60 (0.40)",
        "",
        "1.90 (0.90)",
        "0.0",
    ]
    assert table["large omatcopy N float32 9x9"] == ["NumPy", "1.11"]
    assert "large omatcopy T float32 9x9" not in table


def test_an_earlier_build_is_one_more_contender(tmp_path):
    finished = run_bench(tmp_path, "^tiny", ["host"], "--beside", "old")
    assert finished.returncode == 0, finished.stderr
    results = json.loads((tmp_path / "results.json").read_text())["results"]
    assert [set(result["timings"]) for result in results] == [{"host", "host-before"}] * 2
    assert "Times the speed of old (worst)" in rows(tmp_path)


def test_an_earlier_commit_is_built_once_under_another_name(tmp_path):
    pytest.importorskip("mesonbuild")
    files = {
        "meson.build": "project('blas_ext')\n"
        "py = import('python').find_installation(pure: false)\n"
        "install_subdir('blas_ext', install_dir: py.get_install_dir())",
        "blas_ext/__init__.py": "from blas_ext.part import state",
        "blas_ext/part.py": "state = 'committed'",
    }
    (tmp_path / "blas_ext").mkdir()
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    git = ["git", "-C", tmp_path, "-c", "user.name=test", "-c", "user.email=test@example.org"]
    for command in ["init"], ["add", "."], ["commit", "-m", "First"]:
        subprocess.run([*git, *command], check=True, capture_output=True)
    (tmp_path / "blas_ext" / "part.py").write_text("state = 'edited'")
    script = f"from bench import earlier; earlier._ROOT = earlier.Path({str(tmp_path)!r}); "
    command = [sys.executable, "-c", script + "print(earlier.load('HEAD').state)"]
    for is_first in True, False:
        finished = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
        assert finished.stdout == "committed\n", finished.stderr
        assert ("Building" in finished.stderr) == is_first


def test_the_small_calls_run():
    suites = ["numpy", "new-shapes", "joins", *(["matrices"] if HAS_OPENCV else [])]
    finished = run_module("bench.calls", "--toy", "--beside", "old", "--suites", *suites)
    assert finished.returncode == 0, finished.stderr
    table = rows_in(finished.stdout)
    assert set(suites) < table.keys()
    assert all(len(cells) == 5 and all(cells) for cells in table.values())


def test_calls_are_timed_over_the_null_driver():
    pytest.importorskip("cuda.bindings")
    finished = run_module("bench.calls", "--toy", "--suites", "cuda")
    assert finished.returncode == 0, finished.stderr
    assert "`bx.omatadd(a, b, out=r)`" in rows_in(finished.stdout)


def test_the_operators_are_timed():
    calls = run_module("bench.calls", "--toy", "--suites", "operators")
    jobs = run_module("bench.jobs", "--toy", "--jobs", "heads")
    assert (calls.returncode, jobs.returncode) == (0, 0), calls.stderr + jobs.stderr
    assert "grad(bx.torch.omatadd" in calls.stdout and "2 x 4 x 768" in rows_in(jobs.stdout)


def test_the_new_layouts_and_block_scales_are_timed():
    finished = run_module("bench.jobs", "--toy", "--jobs", "block-scales", "in-place", "stacks")
    assert finished.returncode == 0, finished.stderr
    assert {"dequantize bfloat16 (1, 32) T", "in-place, ms", "stacks, ms"} < rows_in(
        finished.stdout
    ).keys()


@pytest.mark.parametrize(
    ("job", "peer", "row"),
    [("formats", "torch", "dequantize nvfp4 T"), ("triangles", "pyscf", "mirror 20 x 20")],
)
def test_formats_and_triangles_are_timed(job, peer, row):
    pytest.importorskip(peer)
    finished = run_module("bench.jobs", "--toy", "--jobs", job)
    assert finished.returncode == 0, finished.stderr
    assert row in rows_in(finished.stdout)


def test_the_mechanisms_are_timed():
    finished = run_module("bench.mechanisms", "--toy", "--every", 40, "--only", "direct")
    assert finished.returncode == 0, finished.stderr
    assert len(rows_in(finished.stdout)["direct"]) == 6


def test_the_scan_runs():
    finished = run_module("bench.scan", "--toy", "--beside", "old", *SCAN_PEERS)
    assert finished.returncode == 0, finished.stderr
    table = rows_in(finished.stdout)
    assert (table["joins"][0], table["all"][0], len(table["all"])) == ("8", "48", 4)


def test_the_jobs_in_a_loop_run():
    jobs = ["new-results", "products", "checkpoint"]
    finished = run_module("bench.jobs", "--toy", "--beside", "old", "--jobs", *jobs)
    assert finished.returncode == 0, finished.stderr
    table = rows_in(finished.stdout)
    assert [table[f"{job}, ms"][-2] for job in jobs] == ["old"] * 3


@pytest.mark.skipif(not _core.has_sycl, reason="needs the CPU device")
def test_the_script_on_a_queue_runs(monkeypatch):
    monkeypatch.setenv("BLAS_EXT_SYCL_KERNELS", "gpu")  # which compile sooner
    finished = run_module("bench.jobs", "--toy", "--jobs", "queue")
    assert finished.returncode == 0, finished.stderr
    assert len(rows_in(finished.stdout)["transpose, float32"]) == 4


@pytest.mark.parametrize(
    ("command", "fault"),
    [
        (["bench.scan", *SCAN_PEERS], "result = a.T"),
        (["bench.jobs", "--jobs", "new-results"], "result[-1, -1] += 1"),
        (["bench.calls", "--suites", "new-shapes"], "result[-1, -1] += a.shape == (7, 9)"),
    ],
    ids=["scan", "jobs", "calls"],
)
def test_a_wrong_result_stops_the_other_benchmarks(command, fault):
    finished = run_module(*command, "--toy", after_omatcopy=fault)
    assert finished.returncode == 1
    assert "Wrong result" in finished.stderr


def test_the_demo_runs():
    finished = run_module("bench.demo", "--side", 50)
    assert finished.returncode == 0, finished.stderr
    assert "omatadd" in finished.stdout
    assert ("dpctl queue" in finished.stdout) == _core.has_sycl


def test_the_demo_notices_a_wrong_result():
    finished = run_module("bench.demo", "--side", 50, after_omatcopy="result[-1, -1] += 1")
    assert finished.returncode == 1
    assert "Wrong result" in finished.stderr
