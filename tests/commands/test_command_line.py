"""`python -m blas_ext`, show_config and the environment variables."""

import numpy as np
import pytest
from support.processes import python, run_alone

import blas_ext as bx
from blas_ext import _core


def test_devices_prints_each_device_with_its_description():
    result = python("-m", "blas_ext", "devices")
    assert result.returncode == 0, result.stderr
    printed = " ".join(result.stdout.split())
    for device in bx.devices():
        assert device.name in printed
        assert device.name == "host" or " ".join(device.description.split()) in printed


def test_help_names_the_commands_and_options():
    commands = {"devices", "compile", "conformance", "benchmark"}
    assert commands <= set(python("-m", "blas_ext", "--help").stdout.split())
    printed = python("-m", "blas_ext", "conformance", "--help").stdout.split()
    assert {"--device", "--full", "--json"} <= set(printed)


@pytest.mark.parametrize("arguments", [[], ["measure"], ["conformance", "--fast"]])
def test_misuse_prints_the_usage(arguments):
    result = python("-m", "blas_ext", *arguments)
    assert result.returncode == 2
    assert result.stderr.startswith("usage:")


def test_show_config(capsys):
    bx.show_config()
    printed = capsys.readouterr().out
    assert bx.__version__ in printed
    assert "SYCL" in printed


def print_the_device(queue):
    a = np.arange(6, dtype="float32").reshape(2, 3)
    assert np.array_equal(bx.omatcopy(a, trans="T", queue=queue), a.T)
    print(bx.explain(bx.omatcopy, a, trans="T", queue=queue).device)


@pytest.mark.parametrize("cap", ["baseline", "avx2", "avx512"])
def test_the_instruction_set_is_capped(cap):
    ladder = ["baseline", "avx2", "avx512"]
    allowed = [isa for isa in ladder[: ladder.index(cap) + 1] if isa in _core.supported_isas()]
    assert allowed[-1] in run_alone(print_the_device, "host", env={"BLAS_EXT_ISA": cap})


@pytest.mark.parametrize("family", ["cpu", "gpu"])
def test_a_kernel_family_is_forced(sycl_device, family):
    printed = run_alone(print_the_device, sycl_device, env={"BLAS_EXT_SYCL_KERNELS": family})
    assert f"{family} kernels" in printed


@pytest.mark.parametrize("variable", ["BLAS_EXT_ISA", "BLAS_EXT_SYCL_KERNELS"])
def test_an_unknown_value_is_an_error_that_names_it(variable):
    script = "import blas_ext; blas_ext.omatcopy([[1.0]]); blas_ext.omatcopy([[1.0]], queue='cpu')"
    result = python("-c", script, env={variable: "fastest"})
    assert result.returncode == 1
    assert variable in result.stderr.splitlines()[-1]
    assert "fastest" in result.stderr.splitlines()[-1]
