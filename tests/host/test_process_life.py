"""Forks, exits and failures on the device. A hang ends in the runner's time-out."""

import os
import sys
from pathlib import Path

import numpy as np
import pytest
from support.processes import python, run_alone

import blas_ext as bx


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_forked_child_works_on_the_host_and_never_hangs_on_a_queue(numpy_queue):
    def fork_after_use(queue):
        import contextlib
        import os
        import signal

        bx.set_num_threads(2)
        a = np.arange(1500 * 1500, dtype="float32").reshape(1500, 1500)

        def use(where):
            assert np.array_equal(bx.omatcopy(a, trans="T", queue=where), a.T)
            b = np.zeros_like(a)
            bx.row_major.omatcopy(where, "T", 1500, 1500, 1, a, 1500, b, 1500).wait()
            assert np.array_equal(b, a.T)

        for _ in range(2):
            use("host")
            use(queue)
            bx.row_major.omatcopy(queue, "T", 1500, 1500, 1, a, 1500, np.zeros_like(a), 1500)
            child = os.fork()
            if child == 0:
                signal.alarm(120)
                use("host")
                with contextlib.suppress(bx.DeviceError):
                    use(queue)
                os._exit(0)
            assert os.waitpid(child, 0)[1] == 0

    run_alone(fork_after_use, numpy_queue)


def test_work_pending_at_exit_is_finished(sycl_device, host_task_path, tmp_path):
    def leave_early(device, library, path):
        import dpctl
        from support.host_tasks import HostTasks

        queue = dpctl.SyclQueue(device)
        a, out = np.full(2**22, 3, "float32"), np.memmap(path, "float32", "w+", shape=2**22)
        arguments = (queue, "T", 2048, 2048, 2, a, 2048, out, 2048)
        bx.row_major.omatcopy(*arguments).wait()
        a += 1
        bx.row_major.omatcopy(*arguments, [HostTasks(library).delay(queue, seconds=0.5)])

    run_alone(leave_early, sycl_device, host_task_path, str(tmp_path / "out"))
    assert (np.fromfile(tmp_path / "out", "float32") == 8).all()


def test_exit_while_daemon_threads_are_calling(numpy_queue):
    def leave_busy(queue):
        import threading

        running = threading.Barrier(4)

        def work():
            a, b = np.ones((600, 600), "float32"), np.ones((600, 600), "float32")
            bx.omatcopy(a, trans="T", out=b, queue=queue)
            running.wait()
            while True:
                bx.row_major.omatcopy(queue, "T", 600, 600, 1, a, 600, b, 600)
                bx.omatcopy(a, trans="T", out=b, queue=queue)

        for _ in range(3):
            threading.Thread(target=work, daemon=True).start()
        running.wait()
        print("leaving")

    assert run_alone(leave_busy, numpy_queue) == "leaving\n"


def test_exit_leaves_dpctls_records_to_its_own_handler(sycl_device):
    """That handler reads them without the GIL, so a change to them beside it may crash."""
    script = f"""if True:
        import atexit, threading, time
        import numpy as np, blas_ext as bx, dpctl.utils

        kind, uses = type(dpctl.utils.SequentialOrderManager), []

        def in_its_place(find=kind.__getitem__):
            kind.__getitem__ = lambda self, queue: uses.append(queue) or find(self, queue)
            time.sleep(0.3)
            print(len(uses))

        def work(a=np.ones(4, "f4"), b=np.ones(4, "f4")):
            while True:
                bx.row_major.omatcopy({sycl_device!r}, "T", 2, 2, 1, a, 2, b, 2).wait()
                running.set()

        atexit.register(in_its_place)
        running = threading.Event()
        threading.Thread(target=work, daemon=True).start()
        running.wait()
    """
    result = python("-c", script)
    assert (result.returncode, result.stdout) == (0, "0\n"), result.stderr


def test_an_asynchronous_error_is_a_device_error(sycl_device, host_task_path):
    def fail_on_the_queue(device, library):
        import dpctl
        import pytest
        from support.host_tasks import HostTasks

        tasks = HostTasks(library)
        queue = tasks.reporting_queue(dpctl.SyclQueue(device))
        a, b = np.ones((2, 2), "float32"), np.zeros((2, 2), "float32")
        with pytest.raises(bx.DeviceError, match="injected failure"):
            bx.row_major.omatcopy(queue, "T", 2, 2, 1, a, 2, b, 2, [tasks.failure(queue)]).wait()
        tasks.failure(queue).wait()
        with pytest.raises(bx.DeviceError, match="injected failure"):
            bx.omatcopy(a, queue=queue)
        assert (bx.omatcopy(a, alpha=2, queue=queue) == 2).all()

    run_alone(fail_on_the_queue, sycl_device, host_task_path)


@pytest.mark.parametrize("is_first_use", [False, True])
def test_a_call_that_a_late_exit_handler_leaves_queued(sycl_device, tmp_path, is_first_use):
    script = f"""if True:
        import atexit

        def queue_a_call(path):
            import numpy as np, blas_ext as bx
            a, out = np.ones(2**24, "float32"), np.memmap(path, "float32", "w+", shape=2**24)
            bx.row_major.omatcopy({sycl_device!r}, "T", 4096, 4096, 1, a, 4096, out, 4096)

        atexit.register(queue_a_call, {str(tmp_path / "out")!r})
        if not {is_first_use}:
            queue_a_call({str(tmp_path / "earlier")!r})
    """
    result = python("-c", script)
    assert (result.returncode, result.stderr) == (0, "")
    assert np.fromfile(tmp_path / "out", "float32").all()


def test_exit_while_a_daemon_thread_compiles_a_kernel(sycl_device, tmp_path):
    def leave_early(device):
        import threading
        import time

        def call_for_the_first_time():
            for dtype in "complex64", "float32", "float16":
                bx.omatcopy(np.ones((9, 9), dtype), alpha=2, queue=device)

        bx.explain(bx.omatcopy, [[1.0]], queue=device)
        threading.Thread(target=call_for_the_first_time, daemon=True).start()
        time.sleep(0.1)

    run_alone(leave_early, sycl_device, env={"XDG_CACHE_HOME": str(tmp_path)})


def test_a_fork_beside_intels_openmp():
    mkl = next(Path(sys.prefix, "lib").glob("libmkl_rt.so*"), None)
    if mkl is None:
        pytest.skip("needs MKL")
    script = f"""if True:
        import ctypes, os, signal
        import numpy as np

        def dgemm(n=600, mkl=ctypes.CDLL({str(mkl)!r}), one=ctypes.c_double(1)):
            a, c = (np.ones((n, n)).ctypes for _ in range(2))
            mkl.cblas_dgemm(101, 111, 111, n, n, n, one, a, n, a, n, one, c, n)

        dgemm()
        import blas_ext as bx

        signal.alarm(60)
        a = np.ones((1500, 1500), "float32")
        for _ in range(3):
            dgemm()
            if (child := os.fork()) == 0:
                signal.alarm(60)
                os._exit(int(not bx.omatcopy(a, trans="T").all()))
            assert os.waitpid(child, 0)[1] == 0
            assert bx.omatcopy(a, trans="T").all()
    """
    result = python("-c", script, env={"OMP_NUM_THREADS": "2", "MKL_DYNAMIC": "false"})
    assert result.returncode == 0, result.stderr
