"""Releases of dpctl and the SYCL runtime other than the installed ones, by what differs in them."""

import os
import subprocess

import numpy as np
import pytest
import spirv
from support.processes import run_alone

import blas_ext as bx


def with_a_renamed_symbol(device, name):
    from blas_ext._sycl import private_interfaces

    private_interfaces.SYMBOLS[name] += "_renamed"
    try:
        print(bx.omatcopy([[1.0, 2.0]], trans="T", queue=device).tolist())
    except bx.DeviceError as error:
        print(error)


@pytest.mark.parametrize("name", ["native_kernel", "make_bundle"])
def test_without_a_symbol_of_the_cache_kernels_are_compiled(sycl_device, tmp_path, name):
    env = {"XDG_CACHE_HOME": str(tmp_path)}
    assert run_alone(with_a_renamed_symbol, sycl_device, name, env=env) == "[[1.0], [2.0]]\n"
    assert not any(path.is_file() for path in tmp_path.rglob("*"))


def test_without_a_needed_symbol_the_releases_that_work_are_named(sycl_device):
    assert "0.21 and 0.22" in run_alone(with_a_renamed_symbol, sycl_device, "wait")


def test_no_specialization_constants_are_passed():
    program = """
        #include "sycl/device_code.hpp"
        using bx::dpctl::Ref;
        Ref create(Ref, Ref, const void*, std::size_t, const char*, std::size_t, const void*);
        decltype(bx::dpctl::Api::KernelBundle_CreateFromSpirv) as_we_call_it = create;
    """
    compiler = os.environ.get("CXX", "c++")
    command = [compiler, "-std=c++20", "-fsyntax-only", f"-I{spirv.ROOT}/kernels", "-xc++", "-"]
    subprocess.run(command, input=program, text=True, check=True)


def test_order_managers_of_each_thread(sycl_device):
    def use_new_queues(device):
        import threading
        from collections import defaultdict
        from concurrent.futures import ThreadPoolExecutor

        import dpctl.utils

        released = type(dpctl.utils.SequentialOrderManager[dpctl.SyclQueue(device)])

        class Manager:
            host_task_events = add_event_pair = None  # which warn there

            def __init__(self):
                self.inner = released()

            def add_event(self, event):
                self.inner.add_event_pair(event, event)

            submitted_events = property(lambda self: self.inner.submitted_events)

        class Managers(threading.local):
            def _get_map(self):
                return vars(self).setdefault("map", defaultdict(Manager))

            def __getitem__(self, queue):
                return self._get_map()[queue]

        managers = dpctl.utils.SequentialOrderManager = Managers()

        def use(count):
            a, b = np.ones((2, 4), "f4")
            for _ in range(count):
                queue = dpctl.SyclQueue(device)
                bx.row_major.omatcopy(queue, "T", 2, 2, 1, a, 2, b, 2).wait()
            return len(managers._get_map())

        with ThreadPoolExecutor(2) as pool:
            assert max(pool.map(use, [200, 200])) < 100

    run_alone(use_new_queues, sycl_device)
