"""Forks, exits and failures on the device. A hang ends in the runner's time-out."""

import os

import numpy as np
import pytest
from support.processes import run_alone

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
