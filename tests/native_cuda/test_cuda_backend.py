"""The CUDA back end against a stand-in driver: streams, contexts, memory and compiling.

A command is "device command stream". Stream 1 is the default stream.
"""

import numpy as np
import pytest
from simulated_cuda import run

import blas_ext as bx


def test_a_kernel_is_compiled_once_and_a_damaged_copy_is_replaced(tmp_path):
    def transpose(compilations):
        import sys
        from unittest import mock

        import cupy

        from blas_ext._cuda import compiler

        a = np.arange(12, dtype=np.float32).reshape(3, 4)
        with mock.patch.object(compiler, "compile_kernel", wraps=compiler.compile_kernel) as spy:
            for _ in range(2):
                result = bx.omatcopy(cupy.asarray(a), trans="T")
                assert type(result) is cupy.ndarray
                assert np.array_equal(result.get(), a.T)
        assert spy.call_count == compilations
        assert "dpctl" not in sys.modules

    run(transpose, 1, XDG_CACHE_HOME=str(tmp_path))
    run(transpose, 0, XDG_CACHE_HOME=str(tmp_path))
    (cached,) = (tmp_path / "blas_ext" / "kernels").iterdir()
    cached.write_bytes(cached.read_bytes()[:1000])
    run(transpose, 1, XDG_CACHE_HOME=str(tmp_path))
    run(transpose, 1, XDG_CACHE_HOME=str(cached))  # not a folder


def test_a_gpu_newer_than_nvrtc_is_given_ptx():
    def compile_for_it():
        from blas_ext._cuda import compiler, geometry

        variant = geometry.VARIANTS[0]
        ptx = compiler.cached_kernel(variant, compiler.target_for(990))
        assert f".entry {compiler.kernel_name(variant)}(".encode() in ptx

    run(compile_for_it)


def test_work_goes_to_the_arrays_device_and_its_current_stream():
    def work():
        import cupy
        import pytest
        import stand_in

        stand_in.skip_compiling()
        here = cupy.asarray(np.ones((300, 300)))
        with cupy.cuda.Device(1):
            there = cupy.asarray(np.ones((300, 300)))
        cupy.current_streams[1] = 77

        bx.omatcopy(here, trans="T")
        assert stand_in.take_commands() == ["0 launch 1"]
        assert bx.omatcopy(there, trans="T").device.id == 1
        assert stand_in.take_commands() == ["1 launch 77"]
        assert bx.norm(there).get() == 300
        assert stand_in.take_commands() == ["1 clear 77", "1 launch 77"]
        assert stand_in.library.stand_in_context_depth() == 0

        with pytest.raises(ValueError, match=r"b is on CUDA device 1 and a is on device 0"):
            bx.omatadd(here, there)
        with pytest.raises(ValueError, match="queue"):
            bx.omatcopy(here, queue="cpu")
        assert bx.explain(bx.omatcopy, there).device.startswith("cuda:1")
        assert stand_in.take_commands() == []

    run(work)


def test_pytorch_tensors_use_pytorchs_stream_and_allocator():
    """CPU tensors play the part, so this sees only that PyTorch is asked the right questions."""

    def work():
        from types import SimpleNamespace
        from unittest import mock

        import stand_in
        import torch

        class OnCuda(torch.Tensor):
            is_cpu, is_cuda = False, True

        stand_in.skip_compiling()
        ask = torch.cuda.current_stream = mock.create_autospec(torch.cuda.current_stream)
        ask.return_value = SimpleNamespace(cuda_stream=55)

        a = torch.ones(300, 300, dtype=torch.bfloat16).as_subclass(OnCuda)
        assert bx.norm(a).item() == 300
        ask.assert_called_with(a.device)
        assert stand_in.take_commands() == ["0 clear 55", "0 launch 55"]

    pytest.importorskip("torch")
    run(work)


def test_events_order_streams_without_blocking():
    def work():
        import cupy
        import stand_in

        stand_in.skip_compiling()
        a, b = cupy.asarray(np.ones(4)), cupy.asarray(np.zeros(4))
        first = bx.row_major.omatcopy(None, "T", 2, 2, 1, a, 2, b, 2)
        cupy.current_streams[0] = 77
        second = bx.row_major.omatcopy(None, "T", 2, 2, 1, b, 2, a, 2, [first])
        assert second.sycl_event is None
        expected = ["0 launch 1", "0 mark 1", "0 hold 77 1", "0 launch 77", "0 mark 77"]
        assert stand_in.take_commands() == expected
        second.wait()
        assert stand_in.take_commands() == ["0 wait 77"]

        bx.row_major.omatcopy_batch_group(
            None, ["T"], [2], [2], [1], [a, a], [2], [b, cupy.empty(4, float)], [2], [2]
        )
        assert stand_in.take_commands() == ["0 upload 77", "0 launch 77", "0 mark 77", "0 wait 77"]

    run(work)


def test_arrays_of_other_libraries():
    def work():
        from types import SimpleNamespace

        import pytest
        import stand_in

        def foreign(array, stream):
            interface = array.__array_interface__ | {"stream": stream}
            return SimpleNamespace(__cuda_array_interface__=interface)

        stand_in.skip_compiling()
        a, out = np.arange(6.0).reshape(2, 3), np.zeros((3, 2))
        with pytest.raises(TypeError, match="pass out"):
            bx.omatcopy(foreign(a, None))
        bx.omatcopy(foreign(a, 77), trans="T", out=foreign(out, 88))
        assert np.array_equal(out, a.T)
        joined = ["1 mark 88", "1 hold 77 88", "1 launch 77", "1 mark 77", "1 hold 88 77"]
        assert stand_in.take_commands() == [*joined, "1 wait 77"]

        bx.omatcopy(foreign(a, None), trans="T", out=foreign(a.reshape(3, 2), None))
        assert a.ravel().tolist() == [0, 3, 1, 4, 2, 5]
        assert stand_in.take_commands() == ["1 launch 1", "1 launch 1", "1 mark 1", "1 wait 1"]
        assert stand_in.variable("blocks").value == 0

    run(work)


def test_an_array_that_names_no_stream_is_given_ours_through_dlpack():
    def work():
        import stand_in

        class Exporter:
            def __init__(self, values):
                self.values, self.streams = values, []

            def __dlpack_device__(self):
                return 2, 1

            def __dlpack__(self, stream, max_version):
                self.streams.append(stream)
                return self.values.__dlpack__(max_version=max_version)

        stand_in.skip_compiling()
        a, out = Exporter(np.arange(6.0).reshape(2, 3)), Exporter(np.zeros((3, 2)))
        a.__cuda_array_interface__ = a.values.__array_interface__
        bx.omatcopy(a, trans="T", out=out)
        assert np.array_equal(out.values, a.values.T)
        assert a.streams == out.streams == [1]
        assert stand_in.take_commands() == ["1 launch 1", "1 mark 1", "1 wait 1"]

    run(work)


def test_a_failed_launch_is_a_device_error():
    def work():
        import cupy
        import pytest
        import stand_in

        from blas_ext._cuda import geometry

        def starved(*fields, launch=geometry.Launch):
            return launch(*fields)._replace(local_bytes=16)

        stand_in.skip_compiling()
        geometry.Launch = starved
        with pytest.raises(bx.DeviceError, match=r"cuLaunchKernel failed with .*LAUNCH_FAILED"):
            bx.omatcopy(cupy.empty((64, 64), np.float32), trans="T")
        assert stand_in.library.stand_in_context_depth() == 0

    run(work)


def test_a_dtype_that_the_interface_spells_as_a_float_of_one_byte():
    def convert():
        import cupy
        import ml_dtypes
        import stand_in

        stand_in.skip_compiling()
        a = np.arange(6).reshape(2, 3).astype(ml_dtypes.float8_e5m2)
        assert cupy.asarray(a).__cuda_array_interface__["typestr"] == "<f1"
        assert bx.transpose(cupy.asarray(a), dtype="f4").get().tolist() == a.T.tolist()

    run(convert)


def test_float8_results_for_cupy():
    def quantize():
        import cupy
        import stand_in

        stand_in.skip_compiling()
        a = np.array([[448, 1], [2, -3]], "f4")
        values, _ = bx.quantize(cupy.asarray(a), "float8_e4m3fn", order="F")
        assert np.array_equal(values.get("A").astype("f4"), a) and values.get("A").flags.fortran

    run(quantize)
