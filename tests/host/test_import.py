"""What importing loads and sets, and what happens when dpctl is absent or early."""

import numpy as np
from support.processes import python, run_alone

import blas_ext as bx

# This process has it from its own import of the package.
UNSET = {"OCL_ICD_FILENAMES": None}


def test_the_host_path_loads_no_optional_library():
    def use_the_host():
        import sys
        from pathlib import Path

        bx.omatadd(np.ones((3, 3)), [[1, 2, 3]] * 3, transb="T")
        bx.column_major.imatcopy(None, "T", 2, 3, 1, np.ones(6), 2, 3).wait()
        optional = {"dpctl", "dpnp", "torch", "dask", "cupy", "cuda.bindings", "ml_dtypes"}
        assert not optional & sys.modules.keys()
        assert "blas_ext._conformance" not in sys.modules
        if sys.platform == "linux":
            assert "libsycl" not in Path("/proc/self/maps").read_text()

    run_alone(use_the_host)


def test_importing_leaves_subnormals_alone():
    def halve():
        assert np.float32(2.0**-126) / np.float32(2) > 0

    run_alone(halve)


def test_the_cpu_device_is_found_with_no_variable_set(sycl_device):
    def find():
        assert bx.omatcopy([[1.0, 2.0]], trans="T", queue="cpu").tolist() == [[1], [2]]

    run_alone(find, env=UNSET)


def test_a_first_call_on_a_queue_warns_of_nothing(sycl_device):
    script = f"import blas_ext; blas_ext.omatcopy([[1]], queue={sycl_device!r})"
    result = python("-W", "error", "-c", script)
    assert (result.returncode, result.stderr) == (0, "")


def test_the_users_opencl_drivers_are_kept(sycl_device, tmp_path):
    def show():
        import os

        print(os.environ["OCL_ICD_FILENAMES"])

    driver = str(tmp_path / "libdriver.so")
    assert driver in run_alone(show, env={"OCL_ICD_FILENAMES": driver}).strip().split(":")


def test_a_device_query_before_the_import_works_or_is_explained(sycl_device):
    script = "import dpctl; dpctl.get_devices(); import blas_ext as bx; "
    result = python("-c", script + "bx.omatcopy([[1.0]], queue='cpu')", env=UNSET)
    if result.returncode:
        assert "DeviceError" in result.stderr
        assert "import blas_ext before" in result.stderr.lower()


def expect_no_sycl(*words):
    import pytest

    with pytest.raises(bx.DeviceError) as caught:
        bx.omatcopy([[1.0]], queue="cpu")
    assert all(word in str(caught.value) for word in words), caught.value
    assert bx.omatcopy([[1.0]]).tolist() == [[1]]
    assert any("dpctl" in device.description for device in bx.devices() if not device.available)


def with_stand_in_dpctl(folder, source):
    (folder / "dpctl").mkdir()
    (folder / "dpctl" / "__init__.py").write_text(source)
    return folder


def test_a_dpctl_that_cannot_be_imported_is_a_device_error(sycl_device, tmp_path):
    stand_in = with_stand_in_dpctl(tmp_path, "raise ModuleNotFoundError(name='dpctl')")
    run_alone(expect_no_sycl, "dpctl", first_on_path=stand_in)
