"""Events and dependencies at the oneMKL level. Gates hold the queue, so nothing here is timed."""

import gc
import time
import weakref
from itertools import product

import numpy as np
import pytest
from support.backends import space_of
from support.data import assert_same_bits, refused, sample
from support.host_tasks import is_complete

import blas_ext as bx
from blas_ext import _settings, column_major, row_major
from blas_ext._conformance import Case
from blas_ext._conformance.checking import Call, compare
from blas_ext._conformance.oracle import expect
from blas_ext._conformance.suites.onemkl import PARAMETERS, group_arguments, onemkl_arguments
from blas_ext._conformance.values import make_buffers

NAMES = [*PARAMETERS, "omatcopy_batch_group", "imatcopy_batch_group", "omatadd_batch_group"]
SIDE = 40
VALUES = sample(SIDE * SIDE)
TRANSPOSED = VALUES.reshape(SIDE, SIDE).T.ravel()


def transpose(queue, a, b, alpha=1, after=()):
    return row_major.omatcopy(queue, "T", SIDE, SIDE, alpha, a, SIDE, b, SIDE, after)


def let_the_queue_run():
    """Time for work that is wrongly free to run to do so. Too little cannot fail a test."""
    time.sleep(0.02)


def case_of(name, m):
    single = name.removesuffix("_batch_group")
    given = {"trans": "T", "transa": "N", "transb": "T", "m": m, "n": 20, "alpha": 2, "beta": 3}
    arguments = onemkl_arguments(
        "row_major", single, given | {"batch_size": 2, "stridea": 2, "strideb": 3}
    )
    if single != name:
        arguments = group_arguments(single, [arguments, arguments], [2, 1])
    return Case(f"row_major.{name}", "float32", arguments, "finite")


def test_the_host_is_done_on_return_and_has_no_sycl_event():
    b, c = np.zeros_like(VALUES), np.zeros_like(VALUES)
    event = transpose("host", VALUES, b)
    assert_same_bits(b, TRANSPOSED)
    assert isinstance(event, bx.Event)
    assert event.sycl_event is None
    transpose(None, b, c, after=[event]).wait()
    assert_same_bits(c, VALUES)


def test_a_queue_gives_a_dpctl_event(usm):
    import dpctl

    b = usm.array(np.zeros_like(VALUES))
    event = transpose(None, usm.array(VALUES), b)
    assert isinstance(event, bx.Event)
    assert isinstance(event.sycl_event, dpctl.SyclEvent)
    event.sycl_event.wait()
    assert_same_bits(usm.numpy(b), TRANSPOSED)
    event.wait()
    event.wait()


@pytest.mark.parametrize(("name", "m"), list(product(NAMES, [33, 0])))
def test_a_call_does_not_block_and_waits_for_its_dependency(name, m, sycl_device, host_tasks):
    case, space = case_of(name, m), space_of(sycl_device)
    before = make_buffers(case)
    call = Call(case, space, before)
    gate = host_tasks.gate(space.queue)
    event = call.routine(*call.args, dependencies=[gate])
    let_the_queue_run()
    assert not is_complete(gate)
    assert not is_complete(event.sycl_event)
    for buffer, contents in call.contents().items():
        assert_same_bits(contents, before[buffer])
    host_tasks.open_gates()
    event.wait()
    expected = expect(case, before)
    for buffer, contents in call.contents().items():
        compare(buffer, contents, expected[buffer])


def test_a_call_with_nothing_to_change_still_waits(usm, host_tasks):
    delay = host_tasks.delay(usm.queue)
    row_major.imatcopy(usm.queue, "N", 2, 2, 1, usm.array(VALUES), 2, 2, [delay]).wait()
    assert is_complete(delay)


def test_events_chain_across_queues(usm, host_tasks):
    import dpctl

    other = dpctl.SyclQueue(usm.queue.sycl_context, usm.queue.sycl_device)
    a, b, c = usm.array(VALUES), usm.array(0 * VALUES), usm.array(0 * VALUES)
    first = transpose(usm.queue, a, b, 2, after=[host_tasks.gate(usm.queue)])
    second = transpose(other, b, c, 3, after=(transpose(None, VALUES, 0 * VALUES), first))
    let_the_queue_run()
    host_tasks.open_gates()
    second.wait()
    assert_same_bits(usm.numpy(c), 6 * VALUES)


@pytest.mark.parametrize("as_sycl_event", [False, True])
def test_the_host_waits_for_a_dependency_on_a_queue(queue, host_tasks, as_sycl_event):
    b, c = np.zeros_like(VALUES), np.zeros_like(VALUES)
    first = transpose(queue, VALUES, b, after=[host_tasks.delay(queue)])
    transpose("host", b, c, after=[first.sycl_event if as_sycl_event else first])
    assert_same_bits(c, VALUES)


@pytest.mark.parametrize("use", ["read its output", "as a scalar", "overwrite its input"])
def test_the_host_waits_for_a_queued_call_on_the_same_memory(queue, host_tasks, use):
    a, b = VALUES.copy(), np.zeros_like(VALUES)
    transpose(queue, a, a.copy()).wait()  # compiles the kernel
    event = transpose(queue, a, b, after=[host_tasks.delay(queue)])
    if use == "read its output":
        assert_same_bits(bx.transpose(b), TRANSPOSED)
    elif use == "as a scalar":
        assert_same_bits(bx.transpose(VALUES, alpha=b[:1]), VALUES[0] * VALUES)
    else:
        bx.transpose(VALUES, alpha=0, out=a)
    event.wait()
    assert_same_bits(b, TRANSPOSED)


@pytest.mark.parametrize("route", ["another queue", "staged", "a list", "a lazy conjugate"])
def test_every_route_waits_for_a_queued_call(queue, host_tasks, route):
    import dpctl
    import torch

    other = dpctl.SyclQueue(queue.sycl_context, queue.sycl_device)
    read = {
        "another queue": lambda: bx.omatcopy(b, queue=other),
        "staged": lambda: bx.omatcopy(b, queue=other),
        "a list": lambda: bx.omatcopy(list(b)),
        "a lazy conjugate": lambda: bx.omatcopy(torch.from_numpy(b.view("c8")).conj(), trans="R"),
    }[route]
    b = np.zeros((SIDE, SIDE), "f4")
    read()  # compiles the kernel
    transpose(queue, VALUES, b, after=[host_tasks.delay(queue)])
    with _settings.override(force_staging=route == "staged"):
        assert np.asarray(read()).tobytes() == TRANSPOSED.tobytes()


def test_another_queue_follows_without_blocking(queue, host_tasks):
    import dpctl

    if not queue.sycl_device.is_cpu:
        pytest.skip("this device may need staging")
    b, c, gate = 0 * VALUES, 0 * VALUES, host_tasks.gate(queue)
    transpose(queue, VALUES, b, after=[gate])
    event = transpose(dpctl.SyclQueue(queue.sycl_context, queue.sycl_device), b, c)
    let_the_queue_run()
    assert not is_complete(gate)
    host_tasks.open_gates()
    event.wait()
    assert_same_bits(c, VALUES)


def test_the_host_does_not_wait_to_read_what_a_queued_call_only_reads(queue, host_tasks):
    if not queue.sycl_device.is_cpu:
        pytest.skip("this device may need staging")
    gate = host_tasks.gate(queue)
    transpose(queue, VALUES, np.zeros_like(VALUES), after=[gate])
    assert_same_bits(bx.transpose(VALUES), VALUES)
    assert not is_complete(gate)


@pytest.mark.parametrize("value", [0, 1, 3])
def test_a_scalar_on_the_device_is_read_after_the_dependencies(usm, host_tasks, value):
    alpha, b = usm.array([7], "float32"), usm.array(0 * VALUES)
    event = transpose(usm.queue, usm.array(VALUES), b, alpha, [host_tasks.gate(usm.queue)])
    alpha.usm_data.copy_from_host(np.array([value], "float32").view("uint8"))
    host_tasks.open_gates()
    event.wait()
    assert_same_bits(usm.numpy(b), value * TRANSPOSED)


def test_operands_live_until_the_work_is_done_and_no_longer(usm, host_tasks):
    a, alpha, b = usm.array(VALUES), usm.array([2], "float32"), usm.array(0 * VALUES)
    dropped = [weakref.ref(a), weakref.ref(alpha)]
    transpose(usm.queue, a, b, alpha, [host_tasks.gate(usm.queue)])
    del a, alpha
    gc.collect()
    squatters = [usm.array(-VALUES) for _ in range(8)]
    host_tasks.open_gates()
    usm.queue.wait()
    assert_same_bits(usm.numpy(b), 2 * TRANSPOSED)
    transpose(usm.queue, *squatters[:2]).wait()
    assert [reference() for reference in dropped] == [None, None]


def test_numpy_operands_live_until_the_work_is_done(queue, host_tasks):
    """Large enough that freeing the input would unmap it."""
    a, b = np.full(2**24, 5, "float32"), np.zeros_like(VALUES)
    dropped = weakref.ref(a)
    event = transpose(queue, a, b, after=[host_tasks.delay(queue)])
    del a
    event.wait()
    assert (b == 5).all()
    del event
    assert dropped() is None


@pytest.mark.parametrize("dependencies", [[None], ["event"], 3])
def test_a_dependency_must_be_an_event(numpy_queue, dependencies):
    b = np.zeros_like(VALUES)
    with refused(TypeError, "dependencies"):
        column_major.omatcopy(numpy_queue, "N", 2, 2, 1, VALUES, 2, b, 2, dependencies)
    assert not b.any()


@pytest.mark.parametrize("needs", ["scratch", "a table"])
def test_a_call_that_allocates_does_not_block(queue, host_tasks, needs):
    def transpose(ab, after):
        if needs == "scratch":
            return bx.row_major.imatcopy(queue, "T", 2, 3, 1, ab, 3, 2, after)
        group = bx.row_major.imatcopy_batch_group
        return group(queue, ["T"], [2], [3], [1], [ab], [3], [2], [1], after)

    ab, gate = np.arange(6, dtype="float32"), host_tasks.gate(queue)
    event = transpose(ab, [gate])
    assert not is_complete(gate)
    host_tasks.open_gates()
    event.wait()
    assert ab.tolist() == [0, 3, 1, 4, 2, 5]


@pytest.mark.parametrize("family", ["cpu", "gpu"])
def test_elapsed_spans_every_launch(sycl_device, family):
    import dpctl

    queue = dpctl.SyclQueue(sycl_device, property="enable_profiling")
    large, small = (bx.USMArray.from_numpy(sample(n * n), queue) for n in (1500, 2))
    sides = [1500, 2]
    with _settings.override(sycl_kernels=family if queue.sycl_device.is_cpu else None):
        arguments = "TT", sides, sides, [2, 2], [large, small], sides, sides, [1, 1]
        start = time.perf_counter()
        event = row_major.imatcopy_batch_group(queue, *arguments)
        elapsed = event.elapsed()
    assert is_complete(event.sycl_event) and elapsed <= time.perf_counter() - start
    last = event.sycl_event
    assert elapsed > (last.profiling_info_end - last.profiling_info_start) * 1e-9
    assert row_major.imatcopy(queue, "T", 0, 0, 1, small, 1, 1).elapsed() == 0


def test_elapsed_needs_a_queue_that_profiles(numpy_queue):
    with refused(ValueError, "enable_profiling"):
        transpose(numpy_queue, VALUES, VALUES.copy()).elapsed()
