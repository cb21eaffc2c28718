"""Extra memory, measured as the growth of a fresh process; leaks; and running out."""

import sys

import numpy as np
import pytest
from support.processes import run_alone

import blas_ext as bx

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="reads /proc/self/status")


def peak_growth(call, shape, dtype):
    """Prints the bytes by which `call`, an expression in `a` and `out`, raises the peak."""
    from support.processes import memory

    bx.set_num_threads(2)
    a, out = np.empty(shape, dtype), np.full(shape[::-1], 1, dtype)
    for row in range(shape[0]):
        a[row] = np.arange(row, row + shape[1]) % 251
    bx.omatcopy(a[:700, :700], trans="T", out=out[:700, :700])
    before = memory("VmHWM")
    result = eval(call)
    print(memory("VmHWM") - before)
    if call.startswith("bx.imatcopy"):
        for row in range(shape[1]):
            assert np.array_equal(result[row], np.arange(row, row + shape[0]) % 251)


def extra_bytes(call, shape, dtype):
    return int(run_alone(peak_growth, call, shape, dtype))


def test_the_measurement_sees_a_temporary():
    assert extra_bytes("a.copy().sum()", (3000, 3000), "float32") > 0.9 * 4 * 3000**2


@pytest.mark.parametrize(
    ("shape", "dtype"),
    [
        ((3000, 7001), "float64"),
        ((5003, 3989), "float32"),
        ((4096, 16384), "uint8"),
        ((101, 100_003), "complex64"),
    ],
)
def test_a_large_transpose_in_place_takes_at_most_an_eighth(shape, dtype):
    a = np.empty(shape, dtype)
    assert bx.explain(bx.imatcopy, a, trans="T").scratch_bytes <= a.nbytes / 8
    assert extra_bytes("bx.imatcopy(a, trans='T')", shape, dtype) <= a.nbytes / 8


@pytest.mark.parametrize(
    "call",
    [
        "bx.imatcopy(a, trans='T')",
        "bx.omatadd(a, a, transb='T', out=a)",
        "bx.omatadd(a, out, transb='T', out=a)",
        "bx.omatcopy(a, trans='T', out=out)",
        "bx.norm(a, b=a, transb='T', beta=-1)",
        "bx.norm(a, 1, b=a, transb='T', beta=-1)",
    ],
)
def test_no_temporary(call):
    assert extra_bytes(call, (4001, 4001), "float64") < 0.01 * 8 * 4001**2


def test_100000_calls_do_not_grow_the_process(numpy_queue):
    def repeat(queue):
        import contextlib
        import sys

        from support.processes import memory

        a, b, wide = np.ones((8, 8), "f4"), np.ones((8, 8), "f4"), np.ones((4, 16), "f4")

        def ten_calls():
            bx.omatcopy(a, trans="T", queue=queue)
            bx.omatadd(a, a, transb="T", alpha=0.5, beta=0.5, out=a, queue=queue)
            bx.imatcopy(wide, trans="T", queue=queue)
            bx.norm(a, 1, queue=queue)
            with contextlib.suppress(ValueError):
                bx.omatcopy(a, out=wide, queue=queue)
            for _ in range(4):
                bx.row_major.omatcopy(queue, "T", 8, 8, 1, a, 8, b, 8)
            bx.row_major.imatcopy(queue, "T", 8, 8, 1, b, 8, 8).wait()

        for _ in range(500):
            ten_calls()
        resident, references = memory("VmRSS"), sys.getrefcount(a)
        for _ in range(10_000):
            ten_calls()
        assert sys.getrefcount(a) == references
        print(memory("VmRSS") - resident)

    # The smallest heap block, lost once a call, would make 3.2 MB.
    assert int(run_alone(repeat, numpy_queue)) < 1_000_000


def test_running_out_of_memory_leaves_the_data_intact(numpy_queue):
    def under_a_cap(queue):
        import resource

        import pytest
        from support.processes import memory

        from blas_ext._settings import override

        def calls(a):
            rows, columns = a.shape
            yield lambda: bx.omatcopy(a, trans="T", queue=queue)
            yield lambda: bx.omatcopy(a[::-1], out=a, queue=queue)
            yield lambda: bx.omatadd(a[::-1], a[:, ::-1], out=a, queue=queue)
            yield lambda: bx.concatenate([a[9:], a[:9]], out=a, queue=queue)
            yield lambda: bx.row_major.imatcopy(
                queue, "T", rows - 1, columns - 1, 2, a, columns, rows
            ).wait()
            if queue != "host":
                with override(force_staging=True):
                    yield lambda: bx.imatcopy(a, alpha=2, queue=queue)

        for call in calls(np.ones((1000, 1100), "float32")):
            call()
        a = np.arange(5000 * 6000, dtype="int32").view("float32").reshape(5000, 6000)
        original = a.tobytes()
        unlimited = resource.getrlimit(resource.RLIMIT_AS)
        for call in calls(a):
            resource.setrlimit(resource.RLIMIT_AS, (memory("VmSize") + 2**23, unlimited[1]))
            with pytest.raises(MemoryError):
                call()
            resource.setrlimit(resource.RLIMIT_AS, unlimited)
            assert a.tobytes() == original
        assert bx.omatcopy([[1.0, 2.0]], trans="T", queue=queue).tolist() == [[1], [2]]

    run_alone(under_a_cap, numpy_queue)
