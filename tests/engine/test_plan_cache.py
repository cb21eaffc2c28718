"""A plan that serves again must be the one that the call would have made."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st

import blas_ext as bx
from blas_ext._conformance import Case, Scalar
from blas_ext._conformance.checking import Call
from blas_ext._conformance.suites.draw import strided
from blas_ext._conformance.values import make_buffers

# All that may differ between two calls of equal shapes and strides.
offsets = st.sampled_from([0, 0, 1, 2, 4, 7, 16])
scalars = st.sampled_from([0, 1, 1, 0.3, 2 - 1j, Scalar(0), Scalar(1), Scalar(0.3)])
DETAILS = {
    "a": st.tuples(st.sampled_from(["a", "out"]), offsets),
    "b": st.tuples(st.sampled_from(["b", "a", "out"]), offsets),
    "out": st.tuples(st.just("out"), offsets),
    "alpha": scalars,
    "beta": scalars,
    "conjugates": st.booleans(),
    "threads": st.integers(1, 3),
    "streaming_bytes": st.sampled_from([0, 1 << 30]),
    "thread_bytes": st.sampled_from([1, 1 << 30]),
    "disabled": st.sampled_from([(), ("direct", "line", "wide")]),
}


def case_of(side, details):
    views = {
        name: strided(details[name][0], (side, side), offset=details[name][1])
        for name in ("a", "b", "out")
    }
    sum_of = {name: details[name] for name in ("alpha", "beta")}
    forced = {name: details[name] for name in ("streaming_bytes", "thread_bytes", "disabled")}
    transa = "C" if details["conjugates"] else "T"
    return Case("omatadd", "complex64", {**views, **sum_of, "transa": transa}, "special", forced)


def plan_of(backend, case, threads):
    bx.set_num_threads(threads)
    case = replace(case, settings=backend.settings | case.settings)
    return repr(Call(case, backend.space, make_buffers(case)).explain())


@settings(
    max_examples=12,
    derandomize=True,
    database=None,
    deadline=None,
    phases=[Phase.generate],
    suppress_health_check=list(HealthCheck),
)
@given(st.data(), st.sampled_from([5, 40, 136]), st.fixed_dictionaries(DETAILS))
def test_calls_that_differ_in_one_detail(backends, data, side, details):
    threads = bx.get_num_threads()
    try:
        for name in data.draw(st.permutations([*DETAILS])):
            details = details | {name: data.draw(DETAILS[name])}
            case = case_of(side, details)
            for backend in backends:
                kept = plan_of(backend, case, details["threads"])
                backend.check_all([case])
                with ThreadPoolExecutor(1) as new_thread:  # whose cache is empty
                    fresh = new_thread.submit(plan_of, backend, case, details["threads"])
                assert kept == fresh.result()
    finally:
        bx.set_num_threads(threads)


def test_more_shapes_than_the_cache_holds():
    matrices = [np.arange(m * n).reshape(m, n) for m in range(1, 30) for n in range(1, 30)]
    for a in matrices * 2:
        assert np.array_equal(bx.omatcopy(a, trans="T"), a.T)


def test_a_call_with_more_plans_than_the_cache_holds(numpy_queue):
    pieces = [np.full((2, length), length, "f4") for length in range(1, 400)]
    joined = bx.concatenate(pieces, 1, queue=numpy_queue)
    assert np.array_equal(joined, np.concatenate(pieces, 1))
