"""Importing and calling the package leave the process as it was."""

import sys
from pathlib import Path

import numpy as np
import pytest
from support.processes import python, run_alone

import blas_ext as bx

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="reads /proc/self")
NO_OTHER_THREADS = {"OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": None, "MKL_NUM_THREADS": None}


@pytest.mark.parametrize("binding", [{"OMP_PROC_BIND": "true"}, {"OMP_PLACES": "threads"}], ids=str)
@pytest.mark.parametrize(
    ("before", "after"), [("pass", "pass"), ("import torch", "pass"), ("pass", "import torch")]
)
def test_openmps_binding_pins_neither_the_caller_nor_the_workers(binding, before, after):
    script = f"""if True:
        import os
        cores = os.sched_getaffinity(0)
        {before}
        own = os.sched_getaffinity(0)
        import numpy as np, blas_ext as bx
        assert os.sched_getaffinity(0) == own
        {after}
        os.sched_setaffinity(0, {{min(cores)}})  # as a parallel region would
        assert bx.get_num_threads() > (len(cores) > 1)
        others = set(os.listdir("/proc/self/task"))
        result = bx.omatcopy(np.ones((2000, 2000)), trans="T")
        workers = set(os.listdir("/proc/self/task")) - others
        assert len(workers) == bx.get_num_threads() - 1
        assert all(os.sched_getaffinity(int(worker)) == cores for worker in workers)
        assert os.sched_getaffinity(0) == {{min(cores)}}
    """
    result = python("-c", script, env=NO_OTHER_THREADS | binding)
    assert result.returncode == 0, result.stderr


def test_a_narrow_affinity_is_kept():
    script = "import os; os.sched_setaffinity(0, {min(os.sched_getaffinity(0))}); "
    script += "import blas_ext; print(blas_ext.get_num_threads())"
    assert python("-c", script, env=NO_OTHER_THREADS | {"OMP_PROC_BIND": "true"}).stdout == "1\n"


V1 = {"cpu/cpu.cfs_period_us": "100000", "cpu/job/cpu.cfs_period_us": "50000"}


@pytest.mark.parametrize(
    ("groups", "files", "cores"),
    [
        ("0::/", {"cpu.max": "200000 100000"}, 2),
        ("0::/pod/app", {"pod/cpu.max": "250000 100000", "pod/app/cpu.max": "max 100000"}, 3),
        ("0::/not/mounted", {"cpu.max": "1000 100000"}, 1),
        ("0::/", {"cpu.max": "max 100000"}, None),
        ("2:cpuset:/\n1:cpu,cpuacct:/job", V1 | {"cpu/job/cpu.cfs_quota_us": "200000"}, 4),
        ("1:cpu:/job", V1 | {"cpu/cpu.cfs_quota_us": "-1"}, None),
    ],
)
def test_a_control_groups_quota(tmp_path, groups, files, cores):
    from blas_ext import _cpu_quota

    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text + "\n")
    assert _cpu_quota.in_groups(groups + "\n", str(tmp_path)) == cores


@pytest.mark.parametrize(("variable", "expected"), [(None, "1 3"), ("2", "2 3")])
def test_the_quota_is_only_a_default(variable, expected):
    script = """if True:
        import builtins, io

        def with_a_quota(path, *rest, real=open, **options):
            is_quota = str(path).endswith("/cpu.max")
            return io.StringIO("50000 100000\\n") if is_quota else real(path, *rest, **options)

        builtins.open = with_a_quota
        import blas_ext as bx
        default = bx.get_num_threads()
        bx.set_num_threads(3)
        print(default, bx.get_num_threads())
    """
    if "0::" not in Path("/proc/self/cgroup").read_text():
        pytest.skip("needs control groups of version 2")
    assert python("-c", script, env={"OMP_NUM_THREADS": variable}).stdout.strip() == expected


def test_no_thread_of_ours_takes_a_signal(numpy_queue):
    def wait_for_one(queue):
        import os
        import signal

        bx.set_num_threads(4)
        bx.omatcopy(np.ones((2000, 2000)), trans="T", queue=queue)
        assert signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGTERM]) == set()
        os.kill(os.getpid(), signal.SIGTERM)
        print(int(signal.sigwait([signal.SIGTERM])))

    assert run_alone(wait_for_one, numpy_queue, env=NO_OTHER_THREADS) == "15\n"


@pytest.mark.parametrize("first", ["devices", "call"])
def test_handlers_survive_the_sycl_runtime(sycl_device, first):
    def signal_itself(device, first):
        import re
        import signal
        from pathlib import Path

        def caught():
            return re.search(r"SigCgt:.*", Path("/proc/self/status").read_text())[0][-8:]

        seen, numbers = [], [signal.SIGUSR1, signal.SIGINT, signal.SIGHUP]
        for number in numbers:
            signal.signal(number, lambda number, _: seen.append(number))
        before = caught()
        bx.devices() if first == "devices" else bx.omatcopy([[1.0]], queue=device)
        assert int(caught(), 16) % 2**31 == int(before, 16) % 2**31  # the C library has the rest
        for number in numbers:
            signal.raise_signal(number)
        assert seen == numbers

    run_alone(signal_itself, sycl_device, first)


@pytest.mark.parametrize("limit", ["RLIMIT_AS", "RLIMIT_DATA"])
@pytest.mark.parametrize("spare", [200 << 20, 40 << 20])
def test_workers_leave_room_under_a_limit(limit, spare):
    def allocate_after_them(limit, spare):
        import resource

        from support.processes import memory

        a, out = np.ones((2, 2048, 2048), "f4")
        bx.set_num_threads(64)
        used = memory("VmSize" if limit == "RLIMIT_AS" else "VmData")
        resource.setrlimit(getattr(resource, limit), (used + spare, resource.RLIM_INFINITY))
        for _ in range(5):
            bx.omatcopy(a, trans="T", out=out)
            bx.concatenate(np.split(a, range(1, 2048, 3)), out=out)
        assert bx.omatcopy(a, trans="T").all()
        np.empty(spare * 2 // 3, "u1")

    run_alone(allocate_after_them, limit, spare, env=NO_OTHER_THREADS)
