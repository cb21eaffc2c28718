"""Arrays that offer only DLPack, on the host and in USM."""

import importlib.util

import numpy as np
import pytest
from support.data import assert_same_bits, refused, sample
from support.processes import run_alone

import blas_ext as bx


class Exporter:
    def __init__(self, values):
        self.values, self.streams = values, []
        self.__dlpack_device__ = values.__dlpack_device__

    def __dlpack__(self, **options):
        self.streams.append(options.get("stream"))
        return self.values.__dlpack__(**options)


class OldExporter(Exporter):
    def __dlpack__(self, stream=None):
        return self.values.__dlpack__()


def test_an_export_that_is_read_only_or_cannot_say_is_only_read():
    a, frozen = sample((3, 5)), sample((3, 5), seed=1)
    frozen.flags.writeable = False
    assert_same_bits(bx.omatadd(OldExporter(a), Exporter(frozen)), a + frozen)
    for out in OldExporter(a), Exporter(frozen):
        with refused(ValueError, "out", "read-only"):
            bx.omatcopy(a, out=out)


def test_a_result_in_place_keeps_the_memory_alive():
    result = bx.imatcopy(Exporter(np.arange(2.0**22).reshape(2, -1)), trans="T")
    assert result[-1].tolist() == [2**21 - 1, 2**22 - 1]


def test_a_usm_array_is_given_the_queue_that_the_call_runs_on(queue):
    import dpnp

    values = sample((4, 5))
    a = Exporter(dpnp.asarray(values, sycl_queue=queue)[1:])
    out = Exporter(dpnp.zeros((5, 3), dtype="float32", sycl_queue=queue))
    assert bx.omatcopy(a, trans="T", out=out) is out
    assert a.streams == out.streams == [queue]
    assert_same_bits(out.values.asnumpy(), values[1:].T)


def test_jax_arrays_come_back_and_are_never_written():
    def with_jax():
        import jax.numpy as jnp
        import pytest

        for dtype in jnp.float32, jnp.bfloat16:
            a = jnp.arange(6, dtype=dtype).reshape(2, 3)
            result = bx.omatcopy(a, trans="T", alpha=jnp.array(2, dtype))
            assert (type(result), result.dtype) == (type(a), a.dtype)
            assert result.tolist() == [[0, 6], [2, 8], [4, 10]]
            with pytest.raises(ValueError, match="read-only"):
                bx.imatcopy(a, alpha=2)

    if importlib.util.find_spec("jax") is None:
        pytest.skip("needs JAX")
    run_alone(with_jax, env={"JAX_PLATFORMS": "cpu"})


def test_a_jax_result_is_on_its_operands_device():
    def on_the_second_device():
        import jax

        second = jax.devices()[1]
        for dtype in "float32", "bfloat16":
            a = jax.device_put(jax.numpy.ones((2, 3), dtype), second)
            assert bx.transpose(a).device == bx.norm(a).device == second

    run_alone(on_the_second_device, env={"JAX_PLATFORMS": "cpu", "JAX_NUM_CPU_DEVICES": "2"})


def test_pinned_memory_is_on_the_host():
    a, out = Exporter(sample((3, 5))), Exporter(np.zeros((5, 3), "float32"))
    a.__dlpack_device__ = out.__dlpack_device__ = lambda: (3, 0)  # kDLCUDAHost
    bx.transpose(a, out=out)
    assert_same_bits(out.values, a.values.T)
