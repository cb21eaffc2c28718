"""Where a call runs, and the errors when it cannot."""

import numpy as np
import pytest
from support.data import assert_same_bits, refused, sample

import blas_ext as bx

A = sample((3, 5))
MISPLACED = (TypeError, ValueError, bx.DeviceError)


def test_a_device_error_is_a_runtime_error():
    assert issubclass(bx.DeviceError, RuntimeError)


def test_every_listed_device_works_or_says_why_not():
    devices = {device.name: device for device in bx.devices()}
    assert devices["host"].available
    assert "cuda" in devices
    for name, device in devices.items():
        assert device.description
        if device.available and name != "cuda":
            assert_same_bits(bx.omatcopy(A, trans="T", queue=name), A.T)


def test_numpy_arrays_run_on_the_host_unless_told_otherwise():
    assert "host" in bx.explain(bx.omatcopy, A).device
    assert "host" in bx.explain(bx.omatcopy, A, queue="host").device


def test_a_queue_a_device_and_a_filter_string_name_the_same_place(usm, sycl_device):
    places = {bx.explain(bx.omatcopy, usm.array(A)).device}
    for named in usm.queue, usm.queue.sycl_device, sycl_device:
        places.add(bx.explain(bx.omatcopy, A, queue=named).device)
        result = bx.omatcopy(A, trans="T", queue=named)
        assert type(result) is np.ndarray
        assert_same_bits(result, A.T)
    assert len(places) == 1
    assert places != {bx.explain(bx.omatcopy, A).device}


@pytest.mark.parametrize("name", ["opencl:gpu:99", "level_zero:cpu", "no such device"])
def test_a_missing_device_lists_those_that_are_there(queue, name):
    out = np.zeros_like(A)
    with refused(bx.DeviceError, name, "host", str(queue.sycl_device.backend.name)):
        bx.omatcopy(A, out=out, queue=name)
    assert not out.any()


def test_a_queue_of_the_wrong_type():
    with refused(TypeError, "queue"):
        bx.omatcopy(A, queue=0)


def test_operands_in_different_kinds_of_memory_are_refused(usm):
    on_device = usm.array(A)
    for queue in None, usm.queue:
        with refused(MISPLACED, "b"):
            bx.omatadd(on_device, A, queue=queue)
        with refused(MISPLACED, "out"):
            bx.omatcopy(A, out=on_device, queue=queue)
    with refused(MISPLACED, "alpha"):
        bx.omatcopy(A, alpha=usm.array([2], "float32"))
    with refused(MISPLACED, "host"):
        bx.omatcopy(on_device, queue="host")


def test_a_queue_must_share_the_arrays_context(usm):
    import dpctl

    device = usm.queue.sycl_device
    sharing = dpctl.SyclQueue(usm.queue.sycl_context, device)
    assert_same_bits(usm.numpy(bx.omatcopy(usm.array(A), queue=sharing)), A)
    foreign = dpctl.SyclQueue(dpctl.SyclContext([device]), device)
    with refused(MISPLACED, "context"):
        bx.omatcopy(usm.array(A), queue=foreign)
    elsewhere = type(usm.space)("", "usm", foreign)
    with refused(MISPLACED, "context"):
        bx.omatcopy(
            usm.array(A), out=elsewhere.view(elsewhere.upload(sample(15)), 0, (3, 5), (5, 1))
        )


def test_an_array_whose_library_cannot_allocate_needs_out(usm):
    class Bare:
        def __init__(self, array):
            self.array = array
            self.__sycl_usm_array_interface__ = array.__sycl_usm_array_interface__

    a, out = Bare(usm.array(A)), Bare(usm.array(0 * A.T))
    with refused((TypeError, ValueError), "out"):
        bx.omatcopy(a, trans="T")
    assert bx.omatcopy(a, trans="T", out=out) is out
    assert_same_bits(usm.numpy(out.array), A.T)
