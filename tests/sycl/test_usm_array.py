"""`USMArray`: its memory, its views and its refusals. Conformance runs the routines on it."""

import gc
import itertools
import weakref

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import basic_indices
from support.data import assert_same_bits, refused, sample
from support.processes import run_alone

import blas_ext as bx
from blas_ext import USMArray, _core, row_major

CUBE = np.arange(4 * 6 * 5, dtype="f4").reshape(4, 6, 5)
OPAQUE = ["M8[s]", "S3", "U2", np.dtype([("a", "u1"), ("b", "f4")], align=True)]


@pytest.mark.parametrize("dtype", [*sorted(set(_core.DTYPES) - {"complex32"}), *OPAQUE], ids=str)
def test_every_dtype_goes_there_and_back(queue, dtype):
    dtype = USMArray(0, dtype, queue=queue).dtype
    raw = np.random.default_rng(0).integers(0, 256, (3, 5, dtype.itemsize), "u1")
    a = USMArray.from_numpy(raw.view(dtype)[..., 0], queue)
    result = bx.transpose(a, out=bx.transpose(a))
    assert (type(result), result.dtype) == (USMArray, dtype)
    if dtype.names:  # whose padding NumPy need not copy
        assert (result.to_numpy()["a"] == raw[..., 0].T).all()
    else:
        assert result.to_numpy().tobytes() == raw.transpose(1, 0, 2).tobytes()


@pytest.mark.parametrize("usm_type", ["device", "shared", "host"])
@pytest.mark.parametrize("order", "CF")
def test_attributes_and_results(queue, usm_type, order):
    values = np.asarray(CUBE, order=order)
    made = USMArray(CUBE.shape, "float32", queue=queue, usm_type=usm_type, order=order)
    copied = USMArray.from_numpy(values, queue, usm_type=usm_type)
    for a in made, copied, bx.omatcopy(copied, order=order):
        for name in "shape", "dtype", "strides", "ndim", "nbytes":
            assert getattr(a, name) == getattr(values, name)
        assert (a.sycl_queue, a.usm_type, a.usm_data.nbytes) == (queue, usm_type, CUBE.nbytes)
    assert copied.to_numpy().strides == values.strides
    assert bx.norm(copied[0], "max").to_numpy() == CUBE[0].max()


@pytest.mark.parametrize(
    "values",
    [
        CUBE.astype(">f4"),
        CUBE[::-2, 1],
        np.broadcast_to(CUBE[0], (2, 6, 5)),
        CUBE[0, 0, 0, ...],
        CUBE[:0],
    ],
)
def test_from_any_layout(sycl_device, values):
    assert_same_bits(USMArray.from_numpy(values, sycl_device).to_numpy(), values.astype("f4"))


@settings(deadline=None)
@given(st.data())
def test_views_are_numpys(queue, data):
    ours, numpys = USMArray.from_numpy(CUBE, queue), CUBE
    for _ in range(2):
        index = data.draw(basic_indices(numpys.shape, allow_newaxis=True))
        ours, numpys = ours[index], np.asarray(numpys[index])
        axes = data.draw(st.permutations(range(numpys.ndim)))
        ours, numpys = ours.transpose(axes).T, numpys.transpose(axes).T
    assert_same_bits(ours.to_numpy(), numpys)


@pytest.mark.parametrize("order", "CF")
def test_a_reshape_is_a_view_exactly_where_numpys_is(queue, order):
    a = USMArray.from_numpy(CUBE, queue)
    steps = [slice(None), slice(None, None, 2), slice(None, None, -1), slice(1)]
    for index, axes in itertools.product(
        itertools.product(steps, repeat=3), [(0, 1, 2), (2, 1, 0)]
    ):
        ours, numpys = a[index].transpose(*axes), CUBE[index].transpose(axes)
        m, n, k = numpys.shape
        for shape in (
            (-1,),
            (m * n, 1, k),
            (m, -1),
            (k, n, m),
            (*((2, m // 2) if m % 2 == 0 else (m,)), n, k),
        ):
            expected = numpys.reshape(shape, order=order)
            if np.shares_memory(expected, CUBE):
                assert_same_bits(ours.reshape(*shape, order=order).to_numpy(), expected)
            else:
                with refused(ValueError, "copy"):
                    ours.reshape(shape, order=order)


def test_a_view_of_a_buffer(queue):
    import dpctl

    memory = dpctl.memory.MemoryUSMShared(24, queue=queue)
    np.frombuffer(memory, "f4")[:] = range(6)
    a = USMArray((2, 2), "float32", buffer=memory)
    assert (a.usm_data, a.usm_type, a.sycl_queue) == (memory, "shared", queue)
    bx.imatcopy(a, trans="T")
    assert np.frombuffer(memory, "f4").tolist() == [0, 2, 1, 3, 4, 5]
    for shape in 7, (2, 4), (2**40, 2**40):
        with refused(ValueError, "buffer", 24):
            USMArray(shape, "float32", buffer=memory)
    for offset, step in (-1, 1), (4, 1), (1, -1):
        with refused(ValueError, "buffer"):
            a._strided(offset, (3,), (step,))
    device = queue.sycl_device
    with refused(ValueError, "context"):
        USMArray(6, "f4", buffer=memory, queue=dpctl.SyclQueue(dpctl.SyclContext([device]), device))


def test_bad_arguments(queue):
    for error, word, changes in [
        (ValueError, "queue", {"queue": None}),
        (ValueError, "host", {"queue": "host"}),
        (bx.DeviceError, "nowhere", {"queue": "nowhere"}),
        (ValueError, "shape", {"shape": (2, -1)}),
        (TypeError, "shape", {"shape": 1.5}),
        (ValueError, "axes", {"shape": (1,) * 65}),
        (MemoryError, "large", {"shape": (2**40, 2**40)}),
        (MemoryError, "memory", {"shape": 2**50}),
        *((TypeError, "dtype", {"dtype": each}) for each in (object, ">f4", None, "S", "real")),
        (ValueError, "usm_type", {"usm_type": "pinned"}),
        (ValueError, "order", {"order": "K"}),
        (TypeError, "buffer", {"buffer": bytearray(99)}),
    ]:
        with refused(error, word):
            USMArray(**{"shape": 2, "dtype": "f4", "queue": queue} | changes)
    with refused(TypeError, "masked"):
        USMArray.from_numpy(np.ma.masked_less(CUBE, 9), queue)


def test_nothing_reads_it_from_the_host(queue):
    a = USMArray.from_numpy(CUBE, queue)
    for read in np.asarray, np.array, np.sum:
        with refused(TypeError, *["to_numpy"] * (read is not np.sum)):
            read(a)
    for use in lambda: a + a, lambda: CUBE * a, lambda: memoryview(a), lambda: float(a[0, 0, 0]):
        with refused(TypeError):
            use()
    for index in [0], True, np.array([0]), 1.0, 4, (0, 0, 0, 0), "x":
        with refused(IndexError):
            a[index]
    assert "(4, 6, 5) of float32" in repr(a)
    with refused(TypeError, "initialised"):
        bx.omatcopy(USMArray.__new__(USMArray))


def test_memory_outlives_a_queued_call_and_to_numpy_waits(queue, host_tasks):
    import dpctl

    class Memory(dpctl.memory.MemoryUSMDevice):
        """This one can have a weak reference."""

    values = sample((40, 40))
    a = USMArray((40, 40), "f4", buffer=Memory(values.nbytes, queue=queue))
    out = bx.omatcopy(bx.omatcopy(USMArray.from_numpy(values, queue), out=a), trans="T", alpha=0)
    other, held = dpctl.SyclQueue(queue.sycl_context, queue.sycl_device), weakref.ref(a.usm_data)
    row_major.omatcopy(
        other, "T", 40, 40, 1, a, 40, out, 40, [host_tasks.delay(other, seconds=0.5)]
    )
    del a
    gc.collect()
    assert held() is not None
    assert_same_bits(out.to_numpy(), values.T)
    assert held() is None


def test_dpctl_alone_is_enough(sycl_device):
    def without_dpnp(device):
        import sys

        sys.modules["dpnp"] = None
        a = bx.USMArray.from_numpy(np.array([[448, 2]], "f4"), device)
        values, scales = bx.quantize(bx.omatcopy(a, dtype="bfloat16"), "float8_e4m3fn")
        back = bx.dequantize(values, scales, "float32", block=None)
        print(bx.stack([a, back]).to_numpy().ravel().tolist())

    assert run_alone(without_dpnp, sycl_device) == "[448.0, 2.0, 448.0, 2.0]\n"
