"""norm's numerics, beyond the conformance cases."""

import math
from itertools import product

import numpy as np
import pytest
from support.data import assert_same_bits, sample
from support.processes import run_alone

import blas_ext as bx
from blas_ext import _core
from blas_ext._conformance.values import FLOATS, numpy_dtype
from blas_ext._settings import override

ORDERS = ["fro", "max", 1, math.inf]
RESULT = dict.fromkeys(FLOATS, "float32") | dict.fromkeys(["float64", "complex128"], "float64")


def norms(backend, values, **options):
    a = backend.array(values)
    return [backend.numpy(bx.norm(a, order, **options)) for order in ORDERS]


def assert_close(actual, expected, dtype):
    np.testing.assert_allclose(np.array(actual, "float64"), expected, rtol=64 * np.finfo(dtype).eps)


def test_one_numpy_matrix_gives_a_numpy_scalar_and_a_batch_an_array(numpy_queue):
    a = sample((2, 3, 4, 5), "complex64")
    assert type(bx.norm(a[0, 0], queue=numpy_queue)) is np.float32
    batch = bx.norm(a, queue=numpy_queue)
    assert (type(batch), batch.shape, batch.dtype) == (np.ndarray, (2, 3), "float32")


@pytest.mark.parametrize("order", ["fro", 1, np.inf])
def test_the_orders_mean_what_numpys_do(order):
    a, b = sample((30, 50), "complex128"), sample((50, 30), "complex128", seed=1)
    result = bx.norm(a, order, b=b, transb="C", alpha=2j, beta=-3)
    assert_close(result, np.linalg.norm(2j * a - 3 * b.conj().T, order), "float64")


@pytest.mark.parametrize(
    ("dtype", "size"),
    [
        *product(["float64", "complex128"], [1e200, 1e-200, 1e305, 1e-307]),
        *product(["float32", "complex64", "bfloat16"], [1e30, 1e-30, 1e35, 1e-37]),
        ("float16", 60_000),
    ],
)
def test_no_spurious_overflow_or_underflow(backend, dtype, size):
    values = np.full((100, 144), size * (0.6 + 0.8j if "complex" in dtype else 1))
    values = values.astype(numpy_dtype(dtype))
    element = abs(complex(values[0, 0]))
    assert_close(norms(backend, values), element * np.array([120, 1, 100, 144]), RESULT[dtype])


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_sizes_across_the_whole_range_in_one_matrix(backend, dtype):
    limits = np.finfo(dtype)
    exponents = np.arange(limits.minexp, limits.maxexp - 1, limits.maxexp // 64)
    # Matrix k holds the powers of two up to the k-th.
    values = np.tril(np.ldexp(np.ones((exponents.size, 1)), exponents))[:, None, :]
    expected = [math.hypot(*matrix[0]) for matrix in values]
    assert_close(backend.numpy(bx.norm(backend.array(values, dtype))), expected, dtype)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_subnormals_are_not_flushed(backend, dtype):
    least = np.finfo(dtype).smallest_subnormal
    values = np.array([[3, 0], [4, 0]], dtype) * least
    assert [result / least for result in norms(backend, values)] == [5, 4, 7, 4]


@pytest.mark.parametrize("dtype", FLOATS)
def test_a_nan_anywhere_reaches_every_norm_of_its_matrix_alone(backend, dtype):
    for place, trans in product([(0, 0), (69, 130), (35, 64), (69, 0)], "NT"):
        values = sample((3, 70, 131), dtype)
        values[1:, 1, 1] = math.inf
        values[1, *place] = complex(math.inf, math.nan) if "complex" in dtype else math.nan
        for finite, nan, infinite in norms(backend, values, transa=trans):
            assert (np.isfinite(finite), np.isnan(nan), infinite) == (True, True, math.inf)


@pytest.mark.parametrize("dtype", FLOATS)
def test_an_empty_matrix_gives_zero_in_the_result_type(backend, dtype):
    for shape in (0, 0), (0, 4), (4, 0), (3, 0, 4):
        for result in norms(backend, sample(shape, dtype)):
            assert_same_bits(result, np.zeros(shape[:-2], RESULT[dtype]))


@pytest.mark.parametrize("dtype", ["float16", "bfloat16"])
def test_sixteen_bit_elements_are_not_rounded_to_sixteen_bits(backend, dtype):
    ones = np.ones((1, 1), numpy_dtype(dtype))
    assert_close(norms(backend, ones, alpha=1 + 2**-12), [1 + 2**-12] * 4, "float32")


@pytest.mark.parametrize(("order", "shape"), [("fro", (10**4, 10**4)), (1, (10**7, 10))])
def test_float32_stays_accurate_over_100_million_elements(backend, order, shape):
    """Equal addends are the worst case: a running sum's errors all have one sign."""
    element = np.float32(0.1)
    buffer = backend.space.upload(np.full(sum(shape), element))
    a = backend.space.view(buffer, 0, shape, (1, 1))
    expected = float(element) * shape[0]
    assert_close(backend.numpy(bx.norm(a, order)), expected, "float32")


def test_long_rows_and_columns_stay_accurate(backend):
    values = np.full((3, 1_000_000), 0.1, "float32")
    element = float(values[0, 0])
    expected = element * np.array([math.sqrt(values.size), 1, 3, values.shape[1]])
    assert_close(norms(backend, values), expected, "float32")
    assert_close(norms(backend, values.T.copy(), transa="T"), expected, "float32")


@pytest.mark.parametrize("length", [5, 30, 700])
def test_the_largest_of_many_lines_is_found_wherever_it_lies(backend, length):
    """Each matrix has it in another place, and a task sums several blocks of lines in turn."""
    lines = 400_000 // length
    places = np.linspace(0, lines - 1, 7).astype(int)
    values = np.ones((len(places), lines, length), "float32")
    for matrix, place in enumerate(places):
        values[matrix, place] = 9 - matrix
    expected = [length * (9 - matrix) for matrix in range(len(places))]
    for a in backend.array(values), backend.array(values.swapaxes(1, 2).copy()):
        is_tall = a.shape[1] == lines
        for trans, order in ("N", math.inf if is_tall else 1), ("T", 1 if is_tall else math.inf):
            assert backend.numpy(bx.norm(a, order, transa=trans)).tolist() == expected


def test_the_same_call_gives_the_same_bits(backend):
    values = np.random.default_rng(0).standard_normal((900, 900), "float32")
    a = backend.array(values)
    for order in ORDERS:
        results = [backend.numpy(bx.norm(a, order, b=a, transb="T", beta=-1)) for _ in range(8)]
        assert len({result.tobytes() for result in results}) == 1


def test_a_symmetric_matrix_is_at_distance_zero_from_its_transpose(backend):
    values = np.random.default_rng(0).standard_normal((150, 150))
    a = backend.array(values + values.T)
    for order in ORDERS:
        assert backend.numpy(bx.norm(a, order, b=a, transb="T", alpha=0.3, beta=-0.3)) == 0


@pytest.mark.parametrize("order", ORDERS)
def test_the_grid_finishes_one_reduction_in_one_launch(backend, order):
    plan = bx.explain(bx.norm, backend.array(sample((500, 700))), order)
    one_reduction = order in ("fro", "max")
    assert plan.grid_reduction is one_reduction
    if backend.device != "host":
        assert plan.launches == (1 if one_reduction else 2)


def test_one_long_chain_of_additions_does_not_drift():
    """With this many columns, a single task sums each of them whole."""
    a = np.broadcast_to(np.full(1025, 0.1, "float32"), (10**6, 1025))
    assert_close(bx.norm(a, 1), 10**6 * float(a[0, 0]), "float32")


def test_a_long_matrix_with_nothing_to_read_takes_no_time(numpy_queue):
    def norms(queue):
        import signal

        bx.norm(np.ones((2, 2), "f4"), queue=queue)
        signal.alarm(60)
        for ord in 1, np.inf, "fro", "max":
            for shape in (2**59, 0), (0, 2**59):
                assert bx.norm(np.empty(shape, "f4"), ord, queue=queue) == 0
            ones = np.broadcast_to(np.float32(1), (2**29, 2**29))
            assert bx.norm(ones, ord, alpha=0, queue=queue) == 0

    run_alone(norms, numpy_queue)


@pytest.mark.parametrize("isa", _core.supported_isas())
def test_a_row_whose_every_addition_ties_stays_accurate(isa):
    row = np.zeros((1, 1024))
    row[0, [1, 2, 4]] = row[0, 8::8] = 2.0**-53
    row[0, 0] = 1
    with override(isa=isa):
        assert abs(bx.norm(row, np.inf) - math.fsum(row[0])) <= 64 * np.finfo("f8").eps
