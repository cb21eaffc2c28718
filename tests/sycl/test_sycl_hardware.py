"""GPUs that no test machine has, described as their drivers describe them."""

from types import SimpleNamespace

import pytest

import blas_ext as bx
from blas_ext._sycl import hardware, runtime


def arc_a770(driver_version="1.6.32567+19"):
    return SimpleNamespace(
        name="Arc A770",
        vendor="Intel(R) Corporation",
        backend=SimpleNamespace(name="level_zero"),
        is_cpu=False,
        is_gpu=True,
        max_compute_units=512,
        driver_version=driver_version,
        has_aspect_usm_device_allocations=True,
    )


def test_the_cpu_family_is_refused_on_a_gpu():
    assert hardware.family_for(arc_a770(), None) == "gpu"
    with pytest.raises(bx.DeviceError, match=r"BLAS_EXT_SYCL_KERNELS=cpu.*Arc A770"):
        hardware.family_for(arc_a770(), "cpu")


def test_an_intel_gpus_compute_units_are_its_xe_cores(sycl_device, monkeypatch):
    details = {"gpu_eu_count_per_subslice": 16}
    monkeypatch.setattr("dpctl.utils.intel_device_info", lambda device: details)
    assert hardware.compute_units(arc_a770()) == 32
    details.clear()
    assert hardware.compute_units(arc_a770()) == 512


@pytest.mark.parametrize("version", ["22.43.24595", "1.3.24595", "21.16.19610"])
def test_a_driver_whose_compiler_crashes_is_refused(version):
    assert "newer than Intel's release 22.43" in runtime.why_unsupported(arc_a770(version))


@pytest.mark.parametrize("version", ["26.09.37435.1", "1.6.32567+19", "unknown"])
def test_other_drivers_are_accepted(version):
    assert runtime.why_unsupported(arc_a770(version)) is None
