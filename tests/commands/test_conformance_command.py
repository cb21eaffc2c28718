"""What `python -m blas_ext conformance` reports, when all is well and when it is not."""

import json
import re

import pytest
from support.processes import python, run_alone

import blas_ext as bx
from blas_ext._commands import conformance as command
from blas_ext._commands.conformance import run
from blas_ext._conformance import Mismatch


@pytest.fixture
def few_suites(monkeypatch):
    monkeypatch.setattr(command, "SUITES", ("copies", "unguarded"))


def test_the_whole_command_passes(tmp_path):
    result = python("-m", "blas_ext", "conformance", "--json", tmp_path / "report.json")
    assert result.returncode == 0, result.stdout[-3000:] + result.stderr
    report = json.loads((tmp_path / "report.json").read_text())
    assert report["passed"] == sum(row["cases"] for row in report["table"]) > 5000
    assert (report["device"], report["failures"], report["not_run"]) == ("host", [], 0)
    assert result.stdout.startswith("[1/")
    assert re.search(r"^row_major\.omatadd_batch_group( +\d+){6}( +-){2}$", result.stdout, re.M)
    assert f"{report['passed']} passed, 0 failed" in result.stdout.splitlines()[-1]


def test_a_sycl_device_is_checked_on_three_kinds_of_memory(sycl_device, few_suites, capsys):
    assert run(sycl_device, False, None) == 0
    memories = re.findall(r"copies, (\w+): [1-9]", capsys.readouterr().out)
    assert memories == ["usm", "numpy", "staged"]


def test_a_lost_conjugation_is_reported_with_a_reproducer(
    few_suites, monkeypatch, tmp_path, capsys
):
    omatcopy = bx.omatcopy
    with monkeypatch.context() as planted:
        planted.setattr(
            bx, "omatcopy", lambda trans, **rest: omatcopy(trans=trans.replace("C", "T"), **rest)
        )
        assert run("host", False, str(tmp_path / "report.json")) == 1
        printed = capsys.readouterr().out
        failures = json.loads((tmp_path / "report.json").read_text())["failures"]
        assert {failure["dtype"] for failure in failures} == {"complex64", "complex128"}
        for failure in failures:
            assert failure["reproducer"] in printed
            with pytest.raises(Mismatch) as caught:
                exec(failure["reproducer"], {})
            assert str(caught.value) in failure["error"]
    assert re.search(r"^omatcopy( +\d+){4}( +\d+ FAILED){2}( +(\d+|-|not run)){2}$", printed, re.M)
    assert "without guard cells" in printed
    mended = python("-c", failures[0]["reproducer"])
    assert mended.returncode == 0, mended.stderr


def test_an_exception_from_the_product_is_a_failure(few_suites, monkeypatch, capsys):
    def broken(**arguments):
        raise bx.DeviceError("the device was lost")

    monkeypatch.setattr(bx, "omatcopy", broken)
    assert run("host", False, None) == 1
    assert "# DeviceError: the device was lost" in capsys.readouterr().out


def test_a_missing_device_is_one_line():
    result = python("-m", "blas_ext", "conformance", "--device", "opencl:gpu:99")
    assert result.returncode == 2
    assert result.stdout == ""
    assert len(result.stderr.splitlines()) == 1
    assert result.stderr.startswith("error: ")


def test_a_report_that_cannot_be_written_stops_the_run_at_once(tmp_path):
    result = python("-m", "blas_ext", "conformance", "--json", tmp_path / "absent" / "report.json")
    assert (result.returncode, result.stdout) == (2, "")
    assert "report.json" in result.stderr


def test_a_device_without_float64_says_what_was_not_run(few_suites, monkeypatch, capsys):
    (host,) = command.open_spaces("host")
    single = type(host)("host", "numpy", float64=False)
    monkeypatch.setattr(command, "open_spaces", lambda device: [single])
    assert run("host", False, None) == 0
    printed = capsys.readouterr().out
    assert re.search(r"^omatcopy( +\d+){3} +not run +\d+ +not run", printed, re.M)
    assert "no float64" in printed


def test_numpy_alone_is_enough():
    def without_other_packages():
        import sys

        sys.modules.update(dict.fromkeys(["ml_dtypes", "dpctl", "torch", "pytest"]))
        from blas_ext._commands import conformance as command

        command.SUITES = ("copies", "unguarded")
        assert command.run("host", False, None) == 0

    printed = run_alone(without_other_packages)
    assert re.search(r"^omatcopy +\d+ +not run +\d+", printed, re.M)
    assert "bfloat16 needs the package ml_dtypes" in printed
