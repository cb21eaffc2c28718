"""The SYCL kernels' SPIR-V and its launcher, for what no device here can show."""

import os
import re
import subprocess
from pathlib import Path

import numpy as np
import pytest
import spirv
from support.processes import run_alone

import blas_ext as bx
from blas_ext._cuda.geometry import VARIANTS
from blas_ext._sycl import device_code, runtime


@pytest.fixture
def folder(sycl_device):
    return Path(runtime.load().launcher.__file__).parent


def element_type(symbol):
    if found := re.search(r"gpu_variantILi(\d+)E", symbol):
        return VARIANTS[int(found[1])].type
    found = re.search(r"cpu_(?:evaluate|lines|reduce|fold)ILi([01])E", symbol)
    return ("f32", "f64")[int(found[1])] if found else "f32" if "quantize" in symbol else "bits"


@pytest.mark.parametrize("family", spirv.FAMILIES)
def test_double_in_a_float_kernel(folder, family):
    """A device without float64 refuses a whole module that declares it."""
    with_float64, without = set(), set()
    for symbol, module in spirv.modules(folder / f"{family}.kernels").items():
        (with_float64 if device_code.needs_float64(module) else without).add(element_type(symbol))
    assert {"f64"} <= with_float64 <= {"f64", "c128"}
    assert not with_float64 & without
    assert {"bits", "f32"} <= without


def test_the_launchers_constants_are_dpctls(sycl_device):
    claims = """
        #include "sycl/dpctl.hpp"
        #include "syclinterface/dpctl_sycl_enum_types.h"
        static_assert(bx::dpctl::kCudaBackend == DPCTL_CUDA);
        static_assert(bx::dpctl::kRawArgument == DPCTL_RAW_KERNEL_ARG);
        static_assert(bx::dpctl::kWorkGroupMemoryArgument == DPCTL_WORK_GROUP_MEMORY);
    """
    includes = [f"-I{spirv.ROOT}/kernels", f"-I{runtime.load().dpctl.get_include()}"]
    command = [os.environ.get("CXX", "c++"), "-std=c++20", "-fsyntax-only", *includes, "-xc++", "-"]
    subprocess.run(command, input=claims, text=True, check=True)


def test_a_small_stack_is_enough(sycl_device):
    """A CPU device may run a work-item on the stack of the thread that submits it."""

    def call_from_a_thread(queue):
        import threading
        from concurrent.futures import ThreadPoolExecutor

        def call(side):
            a = np.arange(side * side, dtype="float32").reshape(side, side)
            assert np.array_equal(bx.omatadd(a, a, transb="T", queue=queue), a + a.T)
            assert bx.norm(a, "max", b=a, transb="T", queue=queue) == 2 * a.max()

        threading.stack_size(192 << 10)
        with ThreadPoolExecutor(12) as threads:  # more than there is memory to lend, on two cores
            list(threads.map(call, [5, 100, 700] * 40))

    run_alone(call_from_a_thread, sycl_device)


def test_kernels_follow_their_context(usm):
    import dpctl

    device = usm.queue.sycl_device
    for queue in usm.queue, dpctl.SyclQueue(dpctl.SyclContext([device]), device), usm.queue:
        assert bx.omatcopy([[1.0, 2.0]], trans="T", queue=queue).tolist() == [[1], [2]]
