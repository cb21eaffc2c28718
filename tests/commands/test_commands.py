"""`compile` and `benchmark`, and what the long commands show while they run."""

import json
import os
import pty
import re
import signal
import subprocess
import sys

import numpy as np
import pytest
import simulated_cuda
from support.processes import python, run_alone

import blas_ext as bx
from blas_ext._commands import benchmark


def compile_the_moves(device):
    """The command, on a few of the kernels."""
    from blas_ext._commands import compiling
    from blas_ext._sycl import device_code

    def moves(is_wanted, modules=device_code.modules):
        return modules(lambda family, symbol: is_wanted(family, symbol) and "moveILi1" in symbol)

    device_code.modules = moves
    assert compiling.run(device) == 0


def test_after_compile_a_first_call_compiles_nothing(sycl_device, queue, tmp_path):
    def call(device):
        from blas_ext import _kernel_cache

        _kernel_cache.write = None
        for dtype in "uint8", "complex128":
            bx.omatcopy(bx.USMArray((3, 3), dtype, queue=device), trans="T")

    if not queue.sycl_device.is_cpu:
        pytest.skip("a GPU's driver keeps its kernels")
    env = {"XDG_CACHE_HOME": str(tmp_path)}
    printed = run_alone(compile_the_moves, sycl_device, env=env)
    assert re.fullmatch(
        r"(\[\d/2\] compiling cpu_move 16?\n){2}.*: compiled 2 kernels, .*\n", printed
    )
    run_alone(call, sycl_device, env=env)
    assert "no kernel needs" in run_alone(compile_the_moves, sycl_device, env=env)


def test_compile_says_if_nothing_can_be_kept(sycl_device, tmp_path):
    (tmp_path / "file").touch()
    result = python("-m", "blas_ext", "compile", env={"XDG_CACHE_HOME": str(tmp_path / "file")})
    assert result.returncode == 2 and "can't be kept" in result.stderr


def test_compile_for_cuda_takes_the_pairs_of_types_of_its_cases():
    def compile_and_convert():
        import cupy
        import stand_in

        from blas_ext import _conformance
        from blas_ext._commands.compiling import compile_kernels
        from blas_ext._cuda import compiler

        stand_in.skip_compiling()
        wanted, kernel = [], compiler.cached_kernel
        compiler.is_cached = lambda variant, target: False
        compiler.cached_kernel = lambda *key: wanted.append(key) or kernel(*key)
        space = _conformance.open_space("cuda")
        compile_kernels(space, _conformance.cases_for(space, suites=("quantized",)))
        compiled, wanted[:] = set(wanted), []
        a = cupy.asarray(np.ones((40, 300), "f4"))
        bx.quantize(bx.omatcopy(a, trans="T"), "int8", block=(1, 32))
        assert len(wanted) == 2 and compiled.issuperset(wanted)

    simulated_cuda.run(compile_and_convert)


@pytest.mark.parametrize("command", ["compile", "conformance"])
def test_a_terminal_sees_one_line_and_ctrl_c_is_quiet(sycl_device, tmp_path, command):
    ours, theirs = pty.openpty()
    process = subprocess.Popen(
        [sys.executable, "-P", "-m", "blas_ext", command, "--device", sycl_device],
        env=os.environ | {"XDG_CACHE_HOME": str(tmp_path)},
        stdout=theirs,
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    os.close(theirs)
    shown = b""
    while b" left" not in shown:
        shown += os.read(ours, 4096)
    process.send_signal(signal.SIGINT)
    assert (process.communicate()[1], process.returncode) == (b"interrupted\n", 130)
    os.close(ours)
    assert b"compiling" in shown and b"\n" not in shown


def test_benchmark_names_the_device_and_reports_each_call(device, tmp_path, capsys):
    assert benchmark.run(device, str(tmp_path / "report.json"), side=70) == 0
    report, printed = json.loads((tmp_path / "report.json").read_text()), capsys.readouterr().out
    assert list(report["setup"]) == ["device", "driver", "versions"]
    assert all(text in printed for text in report["setup"].values()) and "\r" not in printed
    routines = {row["call"].split()[0] for row in report["results"]}
    assert routines >= {"omatcopy", "omatcopy2", "omatadd", "transpose", "quantize"}
    assert all(row["is_right"] and row["fraction_of_copy"] > 0 for row in report["results"])


def test_benchmark_gives_no_figure_for_a_wrong_result(monkeypatch, capsys):
    monkeypatch.setattr(bx, "omatadd", lambda a, b, transb, out: out)
    assert benchmark.run("host", side=70) == 1
    assert re.findall(r"^(\w+) .* WRONG RESULT$", capsys.readouterr().out, re.M) == ["omatadd"]
