"""Large new results have an allocator of their own, and are still ordinary arrays and tensors."""

import pickle
import sys
import tracemalloc

import numpy as np
import pytest
from support.processes import run_alone

import blas_ext as bx

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="reads /proc/self")
A = np.arange(1500 * 1400, dtype="f4").reshape(1500, 1400)


def test_a_result_is_an_ordinary_array():
    tracemalloc.start()
    result = bx.omatcopy(A, trans="T")
    traced, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert traced >= A.nbytes
    assert result.ctypes.data % 64 == 0 and result.flags.owndata and result.base is None
    assert np.array_equal(pickle.loads(pickle.dumps(result)), A.T)
    for rows in 3000, 2:
        result.resize((rows, 1500), refcheck=False)
        assert np.array_equal(result[:1400], A.T[:rows]) and not result[1400:].any()
    assert np._core.multiarray.get_handler_name(np.empty_like(A)) == "default_allocator"


def test_growing_a_result_takes_no_second_copy():
    def grow():
        from support.processes import memory

        result = bx.omatcopy(np.broadcast_to(np.float32(1), (2**24,)))
        before = memory("VmHWM")
        for _ in range(20):
            result.resize(result.size + 40_000, refcheck=False)
        assert memory("VmHWM") - before < result.nbytes / 2
        assert result[: 2**24].min() == 1 and result[2**24 :].max() == 0

    run_alone(grow)


def test_a_result_is_an_ordinary_tensor():
    import torch

    result = bx.omatcopy(torch.from_numpy(A), trans="T")
    assert result.data_ptr() % 64 == 0
    assert np.array_equal(pickle.loads(pickle.dumps(result)), A.T)
    assert np.array_equal(result.resize_(3000, 1500)[:1400], A.T)


def test_freed_memory_serves_the_next_call_and_is_soon_given_back():
    def free_and_wait():
        import re
        import time
        from pathlib import Path

        from support.processes import memory

        bx.set_num_threads(1)
        a = np.ones((5000, 5000), "f4")
        address = bx.omatcopy(a, trans="T").ctypes.data
        neighbour = np.empty_like(a)  # which would have taken that place
        results = [bx.omatcopy(a, trans="T") for _ in range(12)]
        assert results[0].ctypes.data == address != neighbour.ctypes.data
        held = memory("VmSize")
        results.clear()
        assert memory("VmSize") < held - 3.5 * a.nbytes
        while not re.search(r"LazyFree: +[1-9]", Path("/proc/self/smaps_rollup").read_text()):
            assert memory("VmSize") > held - 11.5 * a.nbytes, "the system could never reclaim it"
        while memory("VmSize") > held - 11.5 * a.nbytes:  # or the test ends as a hang
            time.sleep(0.05)

    run_alone(free_and_wait)


def test_kept_memory_is_given_back_when_an_allocation_fails():
    def outgrow_a_cap():
        import resource

        from support.processes import memory

        bx.set_num_threads(1)
        a = np.ones((5000, 5000), "f4")
        bx.omatcopy(a)
        resource.setrlimit(resource.RLIMIT_AS, (memory("VmSize") + 2**24, resource.RLIM_INFINITY))
        assert bx.omatcopy(a[:2500]).all()  # too small to take the kept block

    run_alone(outgrow_a_cap)


@pytest.mark.parametrize("switch", "01")
def test_numpys_switch_for_huge_pages(switch):
    def flags_of_results():
        import re

        import torch

        a = np.ones((3000, 3000), "f4")
        array, tensor = bx.omatcopy(a), bx.omatcopy(torch.from_numpy(a))
        with open("/proc/self/smaps") as file:
            mappings = re.findall(r"^(\w+)-(\w+) .*?^VmFlags:(.*?)$", file.read(), re.M | re.S)
        for address in array.ctypes.data, tensor.data_ptr():
            for begin, end, flags in mappings:
                if int(begin, 16) <= address + a.nbytes // 2 < int(end, 16):
                    print(int("hg" in flags.split()))

    assert (
        run_alone(flags_of_results, env={"NUMPY_MADVISE_HUGEPAGE": switch}).split() == [switch] * 2
    )


def test_a_users_own_allocator_is_used():
    def with_a_handler():
        import ctypes

        python, pointer = ctypes.pythonapi, ctypes.c_void_p
        python.PyCapsule_GetPointer.restype, python.PyCapsule_New.restype = (
            pointer,
            ctypes.py_object,
        )
        table = python.PyCapsule_GetPointer(ctypes.py_object(np._core.multiarray._ARRAY_API), None)
        api = ctypes.cast(table, ctypes.POINTER(pointer))
        set_handler = ctypes.PYFUNCTYPE(ctypes.py_object, ctypes.py_object)(api[304])
        default = ctypes.py_object(ctypes.PYFUNCTYPE(ctypes.py_object)(api[305])())
        # NumPy's own, under another name, which is the struct's first field.
        mine = ctypes.create_string_buffer(168)
        ctypes.memmove(mine, python.PyCapsule_GetPointer(default, b"mem_handler"), len(mine))
        mine.value = b"mine"
        set_handler(python.PyCapsule_New(mine, b"mem_handler", None))
        print(np._core.multiarray.get_handler_name(bx.omatcopy(np.ones((3000, 3000)))))
        set_handler(default.value)

    assert run_alone(with_a_handler) == "mine\n"
