"""A call holds its memory from its arguments to its end, and does all of its work or none."""

import sys

import numpy as np
import pytest
from support.processes import run_alone

import blas_ext as bx

on_linux = pytest.mark.skipif(sys.platform != "linux", reason="reads /proc/self/status")


def test_a_loop_of_calls_survives_interrupts_at_random_moments(numpy_queue):
    def interrupt(queue):
        import random
        import signal

        side, moments = 512, random.Random(0)

        def on_temporaries():
            a, b = (np.ones(side * side, "f4") for _ in range(2))  # freeing them unmaps them
            bx.row_major.omatcopy(queue, "T", side, side, 1, a, side, b, side)

        signal.signal(signal.SIGALRM, signal.default_int_handler)
        on_temporaries()
        sys.unraisablehook = lambda _: None  # for an interrupt that lands in a finaliser
        for _ in range(1500):
            try:
                signal.setitimer(signal.ITIMER_REAL, moments.uniform(1e-5, 1e-3))
                for _ in range(8):
                    on_temporaries()
                signal.setitimer(signal.ITIMER_REAL, 0)
            except KeyboardInterrupt:
                bx.row_major.imatcopy(queue, "N", 0, 0, 1, np.ones(1), 1, 1).wait()

    run_alone(interrupt, numpy_queue, env={"MALLOC_MMAP_THRESHOLD_": "65536"})


def test_an_interrupt_at_any_step_leaves_all_done_or_nothing(numpy_queue):
    def interrupt_everywhere(queue):
        import itertools

        from blas_ext._settings import override

        def unaligned(count):
            return np.zeros(4 * count + 1, "u1")[1:].view("f4")

        def call(outs):
            arguments = "TN", [2, 2], [3, 3], [1, 2], [a, a], [3, 3], outs, [2, 3], [1, 1]
            bx.row_major.omatcopy_batch_group(queue, *arguments)

        def interrupt_at(step):
            steps = itertools.count()

            def trace(frame, event, argument):
                if next(steps) == step:
                    raise KeyboardInterrupt
                return trace

            sys.settrace(trace)

        a = np.arange(1, 7, dtype="f4")
        for staged, empty in itertools.product([False, True], [unaligned, lambda n: 0 * a]):
            with override(force_staging=staged):
                call([empty(6), empty(6)])
                for step in itertools.count():
                    outs, ended = [empty(6), empty(6)], False
                    try:
                        interrupt_at(step)
                        call(outs)
                        ended = True
                    except KeyboardInterrupt:
                        pass
                    finally:
                        sys.settrace(None)
                    written = bx.concatenate(outs).tolist()
                    assert written in ([0] * 12, [1, 4, 2, 5, 3, 6, *(2 * a)]), (step, written)
                    if ended:
                        break

    run_alone(interrupt_everywhere, numpy_queue)


def test_a_queued_call_holds_a_tensors_storage(sycl_device, host_task_path):
    def replace_storage(device, library):
        import dpctl
        import torch
        from support.host_tasks import HostTasks

        queue, tasks, n = dpctl.SyclQueue(device), HostTasks(library), 4096
        a, b = torch.ones(n, n), torch.zeros(n, n)
        event = bx.row_major.omatcopy(queue, "T", n, n, 1, a, n, b, n, [tasks.gate(queue)])
        a.data = torch.empty(0)
        tasks.open_gates()
        event.wait()
        assert b.all()

    run_alone(replace_storage, sycl_device, host_task_path)


def test_an_argument_that_frees_an_operand():
    def free_in_passing():
        import contextlib

        import torch

        n = 4096

        class Frees:
            def __init__(self, value):
                self.value = value

            def __index__(self):
                free(a)
                return self.value

            def __float__(self):
                return float(self.__index__())

            @property
            def __array_interface__(self):
                free(a)
                return self.value.__array_interface__

        b = np.ones((n, n), "f4")
        calls = [
            lambda: bx.transpose(a, (Frees(1), 0)),
            lambda: bx.concatenate([a], Frees(0)),
            lambda: bx.omatadd(a, Frees(b), beta=0),
            lambda: bx.omatcopy(Frees(b), out=a),
            lambda: bx.row_major.omatcopy(None, "T", n, n, 1, a, n, b, Frees(n)) and b,
        ]
        for way in torch.Tensor.set_, lambda tensor: tensor.untyped_storage().resize_(0):
            free = way
            for call in calls:
                a = torch.ones(n, n)
                with contextlib.suppress(TypeError, ValueError):
                    assert call().all()

    run_alone(free_in_passing)


@on_linux
def test_a_group_that_runs_out_of_memory_has_written_nothing():
    def under_a_cap():
        import resource

        import pytest
        from support.processes import memory

        bx.set_num_threads(1)
        small, large = np.arange(6, dtype="f4"), np.arange(768 * 1024, dtype="f4")
        bx.imatcopy(np.ones((2, 3)), trans="T")
        arguments = "TT", [2, 768], [3, 1024], [1, 1], [small, large], [3, 1024], [2, 768], [1, 1]
        unlimited, hoard = resource.getrlimit(resource.RLIMIT_AS), []
        resource.setrlimit(resource.RLIMIT_AS, (memory("VmSize") + 2**20, unlimited[1]))
        with pytest.raises(MemoryError):
            while True:  # until the heap has no free block that large either
                hoard.append(np.empty_like(large))
        with pytest.raises(MemoryError):
            bx.row_major.imatcopy_batch_group(None, *arguments)
        resource.setrlimit(resource.RLIMIT_AS, unlimited)
        assert all(np.array_equal(each, np.arange(each.size)) for each in (small, large))

    run_alone(under_a_cap, env={"MALLOC_MMAP_THRESHOLD_": "65536"})


def test_a_child_forked_beside_queued_calls_does_not_wait_for_them(sycl_device):
    def fork_while_queueing(device):
        import os
        import signal
        import threading

        a, b = np.ones((600, 600), "f4"), np.ones((600, 600), "f4")
        stop = threading.Event()

        def queue_calls():
            while not stop.is_set():
                for _ in range(4):
                    event = bx.row_major.omatcopy(device, "T", 600, 600, 1, a, 600, b, 600)
                event.wait()

        bx.omatcopy(a, trans="T", queue=device)
        thread = threading.Thread(target=queue_calls, daemon=True)
        thread.start()
        for _ in range(30):
            if (child := os.fork()) == 0:
                signal.alarm(20)
                os._exit(int(not bx.omatcopy(b).all()))
            assert os.waitpid(child, 0)[1] == 0
        stop.set()
        thread.join()

    run_alone(fork_while_queueing, sycl_device)


@on_linux
def test_new_queues_are_not_kept(sycl_device):
    def use_new_queues(device):
        import dpctl
        from support.processes import memory

        a, device = np.ones((2, 2), "f4"), dpctl.SyclDevice(device)

        def use(count):
            for _ in range(count):
                bx.omatcopy(a, queue=dpctl.SyclQueue(device))
                bx.row_major.omatcopy(dpctl.SyclQueue(device), "N", 2, 2, 1, a, 2, a + 1, 2).wait()
            return memory("VmRSS")

        print(-use(500) + use(2000))

    assert int(run_alone(use_new_queues, sycl_device)) < 2_000_000
