"""What a CUDA request says on a machine that lacks something."""

import ctypes.util
from types import SimpleNamespace

import pytest
import simulated_cuda
from support.processes import python, run_alone

import blas_ext as bx
from blas_ext import _core
from blas_ext._cuda import compiler, geometry

without_driver = pytest.mark.skipif(bool(ctypes.util.find_library("cuda")), reason="has a driver")


def expect_refusal(blocked_module, *words):
    import sys
    from types import SimpleNamespace

    import pytest

    if blocked_module:
        sys.modules[blocked_module] = None
    interface = {"version": 3, "shape": (2, 2), "typestr": "<f4", "data": (4096, False)}
    array = SimpleNamespace(__cuda_array_interface__=interface)
    with pytest.raises(bx.DeviceError) as caught:
        bx.omatcopy(array, trans="T", out=array)
    (listed,) = (device for device in bx.devices() if device.name == "cuda")
    assert not listed.available
    assert all(word in str(caught.value) and word in listed.description for word in words)


@pytest.mark.parametrize("module", ["cuda", "cuda.bindings"])
def test_without_the_extra(module):
    run_alone(expect_refusal, module, "cuda-bindings", "blas_ext[cuda]")


@without_driver
def test_without_a_driver():
    pytest.importorskip("cuda.bindings")
    run_alone(expect_refusal, None, "no NVIDIA driver")


def test_with_a_driver_and_no_gpu():
    simulated_cuda.run(expect_refusal, None, "NO_DEVICE", STAND_IN_HAS_NO_GPU="1")


def test_with_a_driver_that_is_older_than_nvrtc():
    def list_devices():
        import stand_in

        from blas_ext._cuda import compiler

        compiler.nvrtc_release = lambda: ((13, 0), (80,))
        stand_in.variable("cuda_version").value = 12090
        refused = bx.devices()[-1]
        assert not refused.available
        assert "blas_ext[cuda12]" in refused.description
        stand_in.variable("cuda_version").value = 13000
        assert bx.devices()[-1].available

    simulated_cuda.run(list_devices)


@without_driver
def test_the_conformance_command_says_what_is_missing():
    result = python("-m", "blas_ext", "conformance", "--device", "cuda")
    assert result.returncode == 2
    assert "NVIDIA driver" in result.stderr or "blas_ext[cuda]" in result.stderr


def test_a_cuda_queue_needs_a_build_with_nvidia_code_and_its_runtime(monkeypatch):
    from blas_ext._sycl.runtime import why_unsupported

    backend = SimpleNamespace(name="cuda")
    device = SimpleNamespace(name="A100", backend=backend, has_aspect_usm_device_allocations=True)
    monkeypatch.setattr(_core, "sycl_targets", ("spir64",))
    assert "-Dsycl_targets=nvidia_gpu_sm_80" in why_unsupported(device)
    monkeypatch.setattr(_core, "sycl_targets", ("spir64", "nvidia_gpu_sm_80"))
    monkeypatch.setattr(_core, "libsycl", "libsycl.so.0")
    assert f"install dpctl {_core.dpctl_release}" in why_unsupported(device)
    monkeypatch.setattr(_core, "libsycl", _core.__file__)  # any library that is loaded
    assert why_unsupported(device) is None


def test_gpus_that_nvrtc_does_not_know():
    pytest.importorskip("cuda.bindings")
    assert compiler.target_for(80) == "sm_80"
    assert compiler.target_for(990) == f"compute_{max(compiler.nvrtc_release()[1])}"
    with pytest.raises(bx.DeviceError, match="sm_35"):
        compiler.target_for(35)


def test_a_kernel_that_does_not_compile_shows_the_compilers_log(tmp_path):
    pytest.importorskip("cuda.bindings")
    (tmp_path / "cuda").mkdir()
    (tmp_path / "cuda" / "entry.cu").write_text("#error a damaged installation")
    with pytest.raises(bx.DeviceError, match="a damaged installation"):
        compiler.compile_from(tmp_path, geometry.VARIANTS[0], "sm_80")
