"""Our threads, and the caller's."""

import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from support.data import refused
from support.processes import run_alone

import blas_ext as bx

on_linux = pytest.mark.skipif(sys.platform != "linux", reason="counts /proc/self/task")


def threads_used(limit):
    """Prints the count that the package reports, and the count that a large call uses."""
    import os

    import threadpoolctl

    a = np.ones((3000, 3000), "float32")
    before = len(os.listdir("/proc/self/task"))
    if limit == "threadpoolctl":
        threadpoolctl.threadpool_limits(1)
    elif limit:
        bx.set_num_threads(limit)
    result = bx.omatcopy(a, trans="T")  # kept, since freeing it starts a timer's thread
    assert (result == 1).all()
    print(bx.get_num_threads(), len(os.listdir("/proc/self/task")) - before + 1)


@on_linux
@pytest.mark.parametrize(
    ("variable", "limit", "expected"),
    [("3", None, 3), ("1", None, 1), ("3", "threadpoolctl", 1), ("3", 1, 1), ("1", 3, 3)],
)
def test_limits(variable, limit, expected):
    printed = run_alone(threads_used, limit, env={"OMP_NUM_THREADS": variable})
    assert printed.split() == [str(expected)] * 2


def test_threadpoolctl_gives_the_threads_back():
    import threadpoolctl

    before = bx.get_num_threads()
    with threadpoolctl.threadpool_limits(1):
        assert bx.get_num_threads() == 1
    assert bx.get_num_threads() == before


def test_a_limit_in_a_new_thread_outranks_an_earlier_request():
    def limit_in_a_thread():
        from concurrent.futures import ThreadPoolExecutor

        import threadpoolctl

        def counts():
            with threadpoolctl.threadpool_limits(1):
                limited = bx.get_num_threads()
            return limited, bx.get_num_threads()

        bx.set_num_threads(2)
        with ThreadPoolExecutor(1) as pool:
            assert pool.submit(counts).result() == (1, 2)
            bx.set_num_threads(5)
            assert pool.submit(counts).result() == (1, 5)

    run_alone(limit_in_a_thread, env={"OMP_NUM_THREADS": "3"})


@on_linux
def test_more_threads_in_the_middle_of_a_call_with_no_memory_left():
    def raise_the_count():
        import resource
        import threading

        from support.processes import memory

        from blas_ext._settings import override

        def when_it_has_begun():
            while flat[-2] == original[-1, -2] and flat[1] == original[0, 1]:
                pass
            bx.set_num_threads(4096)

        bx.set_num_threads(1)
        original = np.arange(3000 * 7001, dtype="int32").reshape(3000, 7001)
        a = original.copy()
        flat = a.ravel()
        threading.Thread(target=when_it_has_begun, daemon=True).start()
        unlimited = resource.getrlimit(resource.RLIMIT_AS)
        with override(thread_bytes=1):
            resource.setrlimit(resource.RLIMIT_AS, (memory("VmSize") + 2**24, unlimited[1]))
            result = bx.imatcopy(a, trans="T")
            resource.setrlimit(resource.RLIMIT_AS, unlimited)
        assert np.array_equal(result, original.T)

    run_alone(raise_the_count)


@on_linux
@pytest.mark.parametrize("limit", ["RLIMIT_NPROC", "RLIMIT_AS"])
def test_threads_that_cannot_start_cost_only_speed(limit):
    def under_a_limit(limit):
        import os
        import resource

        from support.processes import memory

        a = np.arange(9_000_000, dtype="f4").reshape(3000, 3000)
        out, expected = np.empty_like(a), a.T.copy()
        bx.set_num_threads(2)
        bx.omatcopy(a, out=out)
        if os.getuid() == 0:  # whom no count of processes binds
            os.setuid(65534)
        most = 1 if limit == "RLIMIT_NPROC" else memory("VmSize") + 2**25
        resource.setrlimit(getattr(resource, limit), (most, most))
        for count in 64, 2, 64:
            bx.set_num_threads(count)
            out.fill(0)
            assert np.array_equal(bx.omatcopy(a, trans="T", out=out), expected)
        assert len(os.listdir("/proc/self/task")) < 30

    run_alone(under_a_limit, limit, env={"OPENBLAS_NUM_THREADS": "1"})


@pytest.mark.parametrize("count", [0, -1])
def test_the_count_is_positive(count):
    with refused(ValueError, count):
        bx.set_num_threads(count)


def test_any_number_of_threads_gives_the_right_answer():
    def with_many_threads():
        from dataclasses import replace

        from blas_ext._conformance import cases_for, check, open_space

        host = open_space("host")
        cases = cases_for(host)
        for count in 3, 7, 64:
            bx.set_num_threads(count)
            for case in cases[count::23]:
                check(replace(case, settings=case.settings | {"thread_bytes": 1}), host)

    run_alone(with_many_threads)


def test_other_python_threads_run_during_a_call(numpy_queue):
    def observe(queue):
        import sys
        import threading
        import time

        a, out = np.ones((3000, 3000), "float32"), np.zeros((3000, 3000), "float32")
        half_written = threading.Event()

        def watch():
            while not half_written.is_set():
                if len(set(out[::300, ::300].ravel().tolist())) > 1:
                    half_written.set()
                time.sleep(0.0002)

        # The watcher then runs only when the GIL is given up.
        sys.setswitchinterval(1000)
        threading.Thread(target=watch, daemon=True).start()
        for value in range(1, 300):
            bx.omatcopy(a, trans="T", alpha=value, out=out, queue=queue)
            if half_written.is_set():
                return
        raise AssertionError("no other thread saw a call in progress")

    run_alone(observe, numpy_queue)


def test_eight_threads_make_their_first_calls_at_once(numpy_queue):
    def stampede(queue):
        import threading
        from concurrent.futures import ThreadPoolExecutor

        start = threading.Barrier(8)

        def work(number):
            dtype = ["float32", "complex64"][number % 2]
            a = np.random.default_rng(number).integers(1, 99, (300 + number, 500)).astype(dtype)
            m, n = a.shape
            start.wait()
            for _ in range(10):
                b = np.zeros((n, m), dtype)
                bx.row_major.omatcopy(queue, "T", m, n, 2, a, n, b, m).wait()
                assert np.array_equal(bx.omatadd(a, b, transb="T", queue=queue), 3 * a)
                assert np.array_equal(bx.imatcopy(b, trans="T", queue=queue), 2 * a)
                assert bx.norm(a, "max", queue=queue) == a.real.max()

        with ThreadPoolExecutor(8) as pool:
            list(pool.map(work, range(8)))

    run_alone(stampede, numpy_queue)


def test_the_first_query_of_a_device_is_made_alone(sycl_device):
    """A second beside it deadlocks inside dpctl, though only now and then."""

    def slow_first_query(queue):
        import time
        from concurrent.futures import ThreadPoolExecutor

        import dpctl.utils

        query, steps = dpctl.utils.intel_device_info, []

        def slowly(device):
            steps.append("begins")
            time.sleep(0.2)
            steps.append("ends")
            return query(device)

        dpctl.utils.intel_device_info = slowly
        with ThreadPoolExecutor(4) as pool:
            list(pool.map(lambda a: bx.explain(bx.transpose, a, queue=queue), np.ones((4, 2, 3))))
        print(*steps[:2])

    assert run_alone(slow_first_query, sycl_device) == "begins ends\n"


def test_threads_reap_finished_work_at_once(sycl_device):
    def submit_and_wait(_):
        a, b = np.ones(4, "float32"), np.zeros(4, "float32")
        for _ in range(3000):
            bx.row_major.omatcopy(sycl_device, "N", 2, 2, 1, a, 2, b, 2).wait()
        return b.sum()

    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-6)
    try:
        with ThreadPoolExecutor(4) as pool:
            assert list(pool.map(submit_and_wait, range(4))) == [4] * 4
    finally:
        sys.setswitchinterval(interval)
