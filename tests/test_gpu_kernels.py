"""The GPU bodies in the simulator, which sees what a CPU device would forgive or hide."""

import math

import numpy as np
import pytest
from simulated_cuda import run

import blas_ext as bx


@pytest.mark.parametrize(
    ("limits", "max_groups", "step"),
    [((2, 1024, 49152), 0, 1), ((132, 1024, 49152), 3, 5), ((1, 64, 4096), 1, 5)],
    ids=["ordinary", "capped grid", "small device"],
)
def test_the_conformance_cases_within_a_devices_limits(limits, max_groups, step):
    def conform(limits, max_groups, step):
        import stand_in

        from blas_ext import _conformance, _settings
        from blas_ext._cuda import compiler, driver, geometry

        stand_in.skip_compiling()
        driver.device(0).limits = limits = geometry.Limits(*limits)
        space = _conformance.open_space("cuda", "cupy")
        # Aligned squares in place, of several tiles, whose rows end inside a 16-byte access.
        square = {"a": _conformance.View("a", (291, 291), (304, 1)), "trans": "T"}
        dtypes = "uint8", "int16", "float32", "complex64"
        swaps = [_conformance.Case("imatcopy", dtype, square) for dtype in dtypes]
        with _settings.override(max_groups=max_groups):
            for case in swaps + _conformance.cases_for(space)[::step]:
                if not space.cannot_run(case) and (error := _conformance.failure(case, space)):
                    raise AssertionError(f"{error}\n{_conformance.reproducer(case, space)}")
        launches = stand_in.take_launches()
        assert max(launch.group_size for launch in launches) <= limits.max_group_size
        assert max(launch.local_bytes for launch in launches) <= limits.local_memory_bytes
        if step == 1:
            kernels = {f"blas_ext_{launch.kernel}" for launch in launches}
            unused = set(map(compiler.kernel_name, geometry.VARIANTS)) - kernels
            assert not unused, unused

    run(conform, limits, max_groups, step)


def test_tables_that_a_sweep_may_try():
    def conform():
        import stand_in

        from blas_ext import _conformance
        from blas_ext._cuda import CudaBackend, geometry

        stand_in.skip_compiling()
        space = _conformance.open_space("cuda", "cupy")
        cases = _conformance.cases_for(space, suites=("aligned_tiles", "square_in_place"))
        for first, row in enumerate([(128, 32, 256, 8), (256, 128, 32, 1), (64, 32, 32, 128)]):
            CudaBackend.tuning = geometry.Tuning(*row)
            for case in cases[first::3]:
                _conformance.check(case, space)
            assert max(launch.group_size for launch in stand_in.take_launches()) == row[0]

    run(conform)


def test_access_widths_and_bank_conflicts():
    def measure():
        import cupy
        import stand_in

        def transpose(dtype, shape, offset=0):
            size = np.dtype(dtype).itemsize
            a = cupy.ndarray(shape, dtype, cupy.cuda.alloc(size * (np.prod(shape) + 1)) + offset)
            bx.omatcopy(a, trans="T")
            (launch,) = stand_in.take_launches()
            assert launch.wide_bytes + launch.other_bytes == 2 * size * np.prod(shape)
            return launch

        stand_in.skip_compiling()
        stand_in.variable("counts_conflicts").value = 1
        for dtype in "uint8", "float16", "float32", "float64", "complex128":
            aligned = transpose(dtype, (256, 256))
            assert (aligned.other_bytes, aligned.worst_bank_conflict) == (0, 1), aligned
            shifted = transpose(dtype, (256, 256), min(8, np.dtype(dtype).itemsize))
            assert (shifted.wide_bytes, shifted.worst_bank_conflict) == (0, 1), shifted

        # Narrow and small matrices fill their tiles, where a square one would be nearly empty.
        for shape in (3, 4096), (4096, 3), (2, 4096), (4096, 8), (512, 5, 5):
            launch = transpose("float32", shape)
            assert np.prod(shape) / (launch.groups * launch.group_size) >= 12, launch
            assert launch.worst_bank_conflict <= 2, launch

    run(measure)


def test_a_norm_does_not_depend_on_the_order_or_number_of_groups():
    def compare():
        import cupy
        import stand_in

        from blas_ext import _settings

        stand_in.skip_compiling()
        for shape in (700, 600), (3, 70001), (70001, 3), (2, 3000, 130):
            host = np.random.default_rng(0).standard_normal(shape, np.float32)
            a = cupy.asarray(host)
            for ord in "fro", 1, np.inf:
                results = set()
                for backwards, max_groups in (0, 0), (1, 0), (1, 3):
                    stand_in.variable("backwards").value = backwards
                    with _settings.override(max_groups=max_groups):
                        result = bx.norm(a, ord).get()
                    results.add(result.tobytes())
                    assert len(stand_in.take_launches()) == (1 if ord == "fro" else 2)
                assert len(results) == 1
                exact = np.linalg.norm(host.astype(float), ord, axis=(-2, -1))
                assert np.allclose(result, exact, rtol=1e-6, atol=0)

    run(compare)


def test_huge_shapes_take_a_small_grid_and_little_workspace():
    from support.plans import Reduction, plan_of

    from blas_ext._cuda import geometry
    from blas_ext._engine.dtypes import DTYPES
    from blas_ext._engine.job import Term
    from blas_ext._engine.view import View

    limits = geometry.Limits(132, 1024, 49152)
    shapes = [(6000, 6000), (3, 2**33), (2**33, 3), (2**30, 4, 4), (100, 3000, 70), (2**20, 2**20)]
    for dtype in DTYPES["float16"], DTYPES["complex128"]:
        for shape in shapes:
            a = View(2**50, shape, None, dtype)
            for reduction in Reduction:
                strides = (*[8] * (len(shape) - 2), 0, 0)
                if not reduction:
                    strides = View(0, shape[::-1], None, dtype).strides[::-1]
                plan = plan_of(View(2**51, shape, strides, dtype), [Term(a)], reduction)
                schedule = geometry.schedule(plan, limits)
                assert 132 <= schedule.launches[0].groups < 2**16
                assert schedule.workspace_bytes < math.prod(shape) * dtype.size / 200
