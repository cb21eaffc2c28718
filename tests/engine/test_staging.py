"""NumPy arrays on a SYCL queue: read where they lie, or staged to the device and back."""

import numpy as np
import pytest
from support.backends import backends_on, space_of
from support.data import assert_same_bits, sample
from support.host_tasks import is_complete

import blas_ext as bx
from blas_ext import _settings, row_major
from blas_ext._conformance import cases_for


@pytest.fixture
def staging():
    with _settings.override(force_staging=True):
        yield


@pytest.mark.parametrize("memory", ["numpy", "staged"])
@pytest.mark.parametrize("family", [0, 1], ids=["cpu-kernels", "gpu-kernels"])
def test_conformance(sycl_device, memory, family):
    space = space_of(sycl_device, memory)
    backends_on(sycl_device)[family].check_all(cases_for(space), space)


def test_a_cpu_device_uses_the_arrays_where_they_lie(queue, host_tasks):
    if not queue.sycl_device.is_cpu:
        pytest.skip("this device may need staging")
    a, b = np.zeros(4, "float32"), np.zeros(4, "float32")
    gate = host_tasks.gate(queue)
    event = row_major.omatcopy(queue, "T", 2, 2, 1, a, 2, b, 2, [gate])
    assert not is_complete(gate)
    a[:] = [1, 2, 3, 4]
    host_tasks.open_gates()
    event.wait()
    assert b.tolist() == [1, 3, 2, 4]


def test_a_staged_call_copies_in_after_its_dependencies_and_out_before_it_returns(
    queue, host_tasks
):
    a, b, c = sample(4), np.zeros(4, "float32"), np.zeros(4, "float32")
    first = row_major.omatcopy(queue, "N", 2, 2, 2, a, 2, b, 2, [host_tasks.delay(queue)])
    with _settings.override(force_staging=True):
        row_major.omatcopy(queue, "N", 2, 2, 3, b, 2, c, 2, [first])
    assert_same_bits(c, 6 * a)


def test_explain_counts_the_staged_bytes_as_scratch(queue, staging):
    a = sample((100, 200))
    plan = bx.explain(bx.omatcopy, a, trans="T", out=a.T.copy(), queue=queue)
    assert plan.scratch_bytes >= 2 * a.nbytes


def test_an_input_is_not_copied_back(queue, staging, tmp_path):
    values = sample((30, 50))
    values.tofile(tmp_path / "a")
    unwritable = np.memmap(tmp_path / "a", "float32", "r", shape=values.shape)
    assert_same_bits(np.asarray(bx.omatcopy(unwritable, trans="T", queue=queue)), values.T)
