"""dpnp's and dpctl's arrays, and the order of our work among theirs."""

import importlib
import time
from types import SimpleNamespace

import numpy as np
import pytest
from support.data import assert_same_bits, sample
from support.host_tasks import is_complete

import blas_ext as bx
from blas_ext import row_major

VALUES = sample((40, 40))


@pytest.fixture
def dpnp(sycl_device):
    return importlib.import_module("dpnp")


@pytest.fixture(params=["dpnp", "dpctl.tensor"])
def library(request, sycl_device):
    has_moved = importlib.util.find_spec(request.param) is None  # in dpctl 0.22
    return importlib.import_module("dpnp.tensor" if has_moved else request.param)


@pytest.fixture
def arrays(dpnp, queue):
    """An input and a zeroed output, with every kernel compiled, so that only a delay is slow."""
    a = dpnp.asarray(VALUES, sycl_queue=queue)
    out = bx.imatcopy(bx.omatcopy(a, trans="T"), alpha=0)
    out += out
    queue.wait()
    return a, out


def hold_up_dpnp(queue, event):
    from dpctl.utils import SequentialOrderManager

    SequentialOrderManager[queue].add_event_pair(event, event)


@pytest.mark.parametrize("usm_type", ["device", "shared", "host"])
def test_the_same_kind_of_array_comes_back(library, queue, usm_type):
    values = sample((3, 5), "complex64")
    a = library.asarray(values, sycl_queue=queue, usm_type=usm_type)
    for result, expected in [
        (bx.omatcopy(a, trans="C"), values.conj().T),
        (bx.omatcopy2(a, stridea=2), values[:, ::2]),
        (bx.omatadd(a[::-1, 1:], a[:, :0:-1]), values[::-1, 1:] + values[:, :0:-1]),
        (bx.transpose(a, order="F"), values.T),
        (bx.concatenate([a, a], 1), np.hstack([values, values])),
        (bx.norm(library.real(a), "max"), np.array(values.real.max())),
        (bx.imatcopy(a, trans="T"), values.T),
    ]:
        assert (type(result), result.sycl_queue, result.usm_type) == (type(a), queue, usm_type)
        assert_same_bits(library.asnumpy(result), expected)


@pytest.mark.parametrize("order", "CF")
def test_order_is_kept_and_imatcopy_returns_a_view(library, queue, order):
    a = bx.omatcopy(library.asarray(sample((3, 5)), sycl_queue=queue), order=order)
    result = bx.imatcopy(a, trans="T")
    assert a.flags[order]
    assert result.flags[order]
    assert_same_bits(library.asnumpy(result), sample((3, 5)).T)
    result[...] = 0
    assert not library.asnumpy(a).any()


def test_a_result_is_on_the_arrays_own_queue(dpnp, queue):
    import dpctl

    own = dpctl.SyclQueue(queue.sycl_device, property="in_order")
    a = dpnp.asarray(VALUES, sycl_queue=own)
    for named in None, queue.sycl_device, queue.sycl_device.filter_string:
        result = bx.omatcopy(a, trans="T", queue=named)
        assert result.sycl_queue == own
        assert_same_bits((result + a).asnumpy(), VALUES + VALUES.T)


def test_a_misaligned_array_is_refused_by_every_routine(library, queue):
    from dpctl.memory import MemoryUSMShared, as_usm_memory

    whole = MemoryUSMShared(32, queue=queue)
    interface = whole.__sycl_usm_array_interface__ | {"offset": 1, "shape": (16,)}
    shifted = as_usm_memory(SimpleNamespace(__sycl_usm_array_interface__=interface, owner=whole))
    a = type(library.ones(1, sycl_queue=queue))((2, 2), "float32", buffer=shifted)
    out = library.zeros((2, 2), dtype="float32", sycl_queue=queue)
    for routine in bx.omatcopy, bx.transpose:
        with pytest.raises(ValueError, match="a is in SYCL memory, so it must be aligned"):
            routine(a, out=out)


def test_a_slice_is_found_without_waiting_for_its_queue(library, queue, host_tasks):
    a, out = (library.asarray(VALUES.ravel(), sycl_queue=queue) for _ in range(2))
    gate = host_tasks.gate(queue)
    event = row_major.omatcopy(None, "T", 20, 40, 1, a[800:], 40, out[:800], 20, [gate])
    assert not is_complete(gate)
    host_tasks.open_gates()
    event.wait()
    assert_same_bits(library.asnumpy(out)[:800], VALUES[20:].T.ravel())


def test_a_read_only_array_is_not_written(library, queue):
    a, out = (library.asarray(VALUES, sycl_queue=queue) for _ in range(2))
    out.flags.writable = False
    with pytest.raises(ValueError, match="read-only"):
        bx.omatcopy(a, out=out)


@pytest.mark.parametrize("level", ["arrays", "onemkl"])
def test_we_read_what_dpnp_is_still_writing(arrays, queue, host_tasks, level):
    a, out = arrays
    delay = host_tasks.delay(queue)
    hold_up_dpnp(queue, delay)
    a += a
    if level == "arrays":
        bx.omatcopy(a, trans="T", out=out)
    else:
        row_major.omatcopy(None, "T", 40, 40, 1, a, 40, out, 40).wait()
    assert is_complete(delay)
    assert_same_bits(out.asnumpy(), 2 * VALUES.T)


def test_we_do_not_overwrite_what_dpnp_is_still_reading(arrays, queue, host_tasks):
    a, out = arrays
    hold_up_dpnp(queue, host_tasks.delay(queue))
    out += a
    bx.imatcopy(a, alpha=0)
    assert_same_bits(out.asnumpy(), VALUES)


def test_a_scalar_that_dpnp_is_still_computing(dpnp, arrays, queue, host_tasks):
    a, out = arrays
    alpha = dpnp.ones(1, dtype="float32", sycl_queue=queue)
    bx.omatcopy(a, trans="T", alpha=alpha)  # compiles the kernel
    gate = host_tasks.gate(queue)
    hold_up_dpnp(queue, gate)
    alpha += alpha
    event = row_major.omatcopy(None, "T", 40, 40, alpha, a, 40, out, 40)
    time.sleep(0.2)  # for a kernel that is wrongly free to run to read the old value
    assert not is_complete(gate)
    host_tasks.open_gates()
    event.wait()
    assert_same_bits(out.asnumpy(), 2 * VALUES.T)


def test_dpnp_reads_what_we_are_still_writing(arrays, queue, host_tasks):
    a, out = arrays
    row_major.omatcopy(None, "T", 40, 40, 1, a, 40, out, 40, [host_tasks.delay(queue)])
    out += out
    assert_same_bits(out.asnumpy(), 2 * VALUES.T)


def test_a_blocking_call_follows_an_asynchronous_one(arrays, queue, host_tasks):
    a, out = arrays
    row_major.omatcopy(None, "T", 40, 40, 1, a, 40, out, 40, [host_tasks.delay(queue)])
    assert_same_bits(bx.omatcopy(out, trans="T").asnumpy(), VALUES)


def test_another_queue_is_ordered_with_the_arrays_own(arrays, queue, host_tasks):
    import dpctl

    a, out = arrays
    other = dpctl.SyclQueue(queue.sycl_context, queue.sycl_device)
    hold_up_dpnp(queue, host_tasks.delay(queue))
    a += a
    bx.omatcopy(a, trans="T", out=out, queue=other)
    assert_same_bits(out.asnumpy(), 2 * VALUES.T)


@pytest.mark.parametrize("route", ["host", "another queue", "a list"])
def test_a_numpy_view_of_shared_memory_waits_for_dpnp(dpnp, queue, host_tasks, route):
    import dpctl

    x = dpnp.asarray(VALUES, sycl_queue=queue, usm_type="shared")
    view = np.frombuffer(x.get_array().usm_data, "float32").reshape(VALUES.shape)[1:]
    on = dpctl.SyclQueue(queue.sycl_device) if route == "another queue" else None
    x += x
    bx.omatcopy(VALUES[1:], queue=on)
    queue.wait()
    hold_up_dpnp(queue, host_tasks.delay(queue))
    x += x
    result = bx.omatcopy(list(view) if route == "a list" else view, queue=on)
    assert_same_bits(result, 4 * VALUES[1:])


@pytest.mark.parametrize("dtype", ["bfloat16", "float8_e4m3fn"])
def test_a_dtype_that_the_library_lacks(library, queue, dtype):
    with pytest.raises(TypeError, match=f"dp.* has no {dtype}.*NumPy"):
        bx.omatcopy(library.asarray(VALUES, sycl_queue=queue), dtype=dtype)


@pytest.mark.parametrize("index", [..., (slice(1, None, 2), slice(3, 9)), 5, (2, 3), slice(0)])
def test_dpnp_takes_our_own_arrays(dpnp, queue, host_tasks, index):
    a, out = (bx.USMArray.from_numpy(each, queue) for each in (VALUES, 0 * VALUES))
    row_major.omatcopy(None, "T", 40, 40, 1, a, 40, out, 40, [host_tasks.delay(queue, seconds=0.1)])
    assert_same_bits(dpnp.asarray(out[index]).asnumpy(), np.array(VALUES.T[index]))
