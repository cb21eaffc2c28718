"""The GPU bodies in the simulator, which sees what a CPU device would forgive or hide."""

import numpy as np
import pytest
from simulated_cuda import run
from support.data import sparse_bytes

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
        from blas_ext._cuda import driver, geometry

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
            used = {tuple(launch.kernel.split("_")[:3]) for launch in launches}
            every = {(body, kind, str(size)) for body, kind, size, _ in geometry.VARIANTS}
            unused = {kernel for kernel in every - used if kernel[0] != "convert"}
            assert not unused, unused

    run(conform, limits, max_groups, step)


def test_tunings_that_a_sweep_may_try():
    def conform():
        import stand_in

        from blas_ext import _conformance
        from blas_ext._cuda import geometry

        stand_in.skip_compiling()
        space = _conformance.open_space("cuda", "cupy")
        cases = _conformance.cases_for(space, suites=("aligned_tiles", "square_in_place"))
        for first, row in enumerate([(128, 8192, 8), (256, 20480, 1), (64, 16384, 128)]):
            geometry.tuning = geometry.Tuning(*row)
            for case in cases[first::3]:
                _conformance.check(case, space)
            assert max(launch.group_size for launch in stand_in.take_launches()) <= row[0]

    run(conform)


def test_access_widths_and_full_tiles():
    def measure():
        import cupy
        import stand_in

        def transpose(dtype, shape, offset=0):
            size = np.dtype(dtype).itemsize
            a = cupy.ndarray(shape, dtype, cupy.cuda.alloc(size * (np.prod(shape) + 1)) + offset)
            bx.omatcopy(a, trans="T")
            (launch,) = stand_in.take_launches()
            return launch, launch.other_bytes / (2 * size * np.prod(shape))

        stand_in.skip_compiling()
        for dtype in "uint8", "float16", "float32", "float64", "complex128":
            assert transpose(dtype, (256, 256))[1] == 0
            # Only the ends of lines, which are 16 bytes in 128 at worst.
            assert transpose(dtype, (255, 253), np.dtype(dtype).itemsize)[1] <= 1 / 8

        # Narrow and small matrices fill their tiles, where a square one would be nearly empty.
        for shape in (3, 16384), (16384, 3), (2, 16384), (4096, 8), (2048, 5, 5):
            for dtype in "uint8", "float32":
                launch, unpacked = transpose(dtype, shape)
                assert np.prod(shape) / (launch.groups * launch.group_size) >= 12, launch
                assert unpacked < 0.01, launch

    run(measure)


def test_small_matrices_share_a_work_group():
    def count():
        import cupy
        import stand_in

        from blas_ext._cuda import driver, geometry

        stand_in.skip_compiling()
        driver.device(0).limits = geometry.Limits(1000, 1024, 49152)
        host = np.random.default_rng(0).standard_normal((300, 4, 4), np.float32)
        for ord in "fro", 1, np.inf:
            norms = bx.norm(cupy.asarray(host), ord).get()
            assert np.allclose(norms, np.linalg.norm(host, ord, axis=(1, 2)), rtol=1e-6, atol=0)
        a, b = ([cupy.asarray(matrix.ravel()) for matrix in host] for _ in range(2))
        bx.row_major.omatcopy_batch_group(None, ["T"], [4], [4], [1], a, [4], b, [4], [300])
        assert np.array_equal([matrix.get().reshape(4, 4).T for matrix in b], host)
        assert [launch.groups for launch in stand_in.take_launches()] == [5] * 4

    run(count)


@pytest.mark.parametrize("dtype", ["uint8", "float32"])
def test_offsets_beyond_32_bits_within_and_between_tiles(backend, dtype):
    """Of 13 GB, only the pages that hold elements are ever resident."""
    if backend.device == "cuda":
        pytest.skip("native CUDA takes no NumPy arrays")
    memory = sparse_bytes(3 << 32)
    for shape, strides in ((3, 200), (2**32 + 4, 4)), ((300, 2, 70), (2**25 + 36, 2**31 + 8, 4)):
        sparse = np.ndarray(shape, dtype, memory, strides=strides)[::-1]
        values = np.random.default_rng(0).integers(1, 200, shape).astype(dtype)
        bx.transpose(values.T.copy(), out=sparse, queue=backend.queue)
        assert np.array_equal(sparse, values)
        assert np.array_equal(bx.transpose(sparse, queue=backend.queue), values.T)
        if dtype == "float32":
            sums = bx.norm(sparse, 1, queue=backend.queue)
            assert np.array_equal(sums, values.sum(-2).max(-1))


def test_the_last_tiles_of_more_than_2_to_the_32_elements():
    def transpose():
        import cupy
        import stand_in
        from support.data import sparse_bytes

        from blas_ext._cuda import driver, geometry

        stand_in.skip_compiling()
        # With so many compute units each tile has a group, and only the last few are run.
        driver.device(0).limits = geometry.Limits(2**22, 1024, 49152)
        stand_in.variable("backwards").value = 1
        stand_in.variable("most_groups").value = 4
        for shape in (70_001, 70_003), (2**31 + 7, 3), (1, 2**32 + 77):
            a, out = (
                cupy.ndarray(each, "u1", cupy.MemoryPointer(sparse_bytes(np.prod(shape)), 0, 0))
                for each in (shape, shape[::-1])
            )
            corner = a._host[-5:, -5:]
            corner[...] = np.arange(1, corner.size + 1).reshape(corner.shape)
            bx.omatcopy(a, trans="T", out=out)
            assert np.array_equal(out._host[-5:, -5:], corner.T), shape

    run(transpose)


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
    def plan():
        import itertools
        import math
        import re

        import cupy

        from blas_ext._cuda import driver, geometry

        def imaginary(address, shape, dtype):
            array = cupy.empty(1, dtype)
            array.shape, array.data.ptr = shape, address
            return array

        driver.device(0).limits = geometry.Limits(132, 1024, 49152)
        shapes = [
            (6000, 6000),
            (3, 2**33),
            (2**33, 3),
            (2**30, 4, 4),
            (100, 3000, 70),
            (2**20,) * 2,
        ]
        for shape, dtype in itertools.product(shapes, ["float16", "complex128"]):
            a = imaginary(2**50, shape, dtype)
            norms = [bx.explain(bx.norm, a, ord) for ord in ("fro", "max", 1, np.inf)]
            for plan in bx.explain(bx.transpose, a), *norms:
                assert 132 <= int(re.search(r"(\d+) groups", str(plan))[1]) < 2**16
                assert plan.scratch_bytes < math.prod(shape) * a.itemsize / 200

    run(plan)
