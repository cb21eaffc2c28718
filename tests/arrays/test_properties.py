"""Generated calls. Every back end must match the oracle, and so each other, bit for bit."""

import math
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from support.data import assert_same_bits

from blas_ext._conformance import Case, Scalar, View
from blas_ext._conformance.blocks import grid_of
from blas_ext._conformance.case import cells
from blas_ext._conformance.checking import Call
from blas_ext._conformance.suites.draw import ALL_DTYPES, FLAGS, KERNEL_DTYPES, strided, turned
from blas_ext._conformance.suites.onemkl import LAYOUTS
from blas_ext._conformance.values import FLOAT8, FLOATS, make_buffers
from blas_ext._settings import MECHANISMS

quick = settings(
    max_examples=200,
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=[HealthCheck.too_slow],
)

flags = st.sampled_from(FLAGS)
floats = st.sampled_from(FLOATS)
sides = st.integers(0, 9) | st.integers(10, 70) | st.sampled_from([16, 32, 64])
batches = st.lists(st.integers(1, 3), max_size=2).map(tuple)
# Two names for up to three operands, so that they often overlap.
buffer_names = st.sampled_from(["x", "y"])
forced_paths = st.fixed_dictionaries(
    {
        "prefers_cached_stores": st.booleans(),
        "disabled": st.lists(st.sampled_from(MECHANISMS)).map(tuple),
    },
    optional={name: st.just(1) for name in ("streaming_bytes", "thread_bytes", "in_place_bytes")},
)


@st.composite
def scalars(draw, dtype):
    if dtype not in FLOATS:
        return 1
    parts = st.sampled_from([0.0, 1.0, -1.0, 0.3, math.inf, math.nan]) | st.floats(-6e4, 6e4)
    value = complex(draw(parts), draw(parts)) if "complex" in dtype else draw(parts)
    return draw(st.sampled_from([value, value, 1, Scalar(value)]))


@st.composite
def outputs(draw, shape):
    axes = range(len(shape))
    return strided(
        draw(buffer_names),
        shape,
        draw(st.permutations(axes)),
        offset=draw(st.integers(0, 40)),
        step=draw(st.sampled_from([1, 1, 1, 2])),
        padding=draw(st.integers(0, 3)),
        flipped=draw(st.sets(st.sampled_from(axes), max_size=1)),
    )


@st.composite
def arbitrary_views(draw, shape):
    strides = tuple(draw(st.integers(-12, 12)) for _ in shape)
    below = sum(max(0, n - 1) * max(0, -stride) for n, stride in zip(shape, strides, strict=True))
    return View(draw(buffer_names), shape, strides, below + draw(st.integers(0, 40)))


def inputs(shape):
    return outputs(shape) | arbitrary_views(shape)


def check_everywhere(backends, data, routine, dtype, values="special", /, **arguments):
    case = Case(routine, dtype, arguments, values, data.draw(forced_paths))
    for backend in backends:
        backend.check_all([case])


def assert_refused_everywhere(backends, routine, **arguments):
    case = Case(routine, "float32", arguments)
    for backend in backends:
        if backend.space.cannot_run(case):
            continue
        call = Call(case, backend.space, make_buffers(case))
        with pytest.raises(ValueError):
            call.run()
        for name, before in make_buffers(case).items():
            assert_same_bits(call.contents()[name], before)


def repeats_a_cell(offset, shape, strides):
    return np.unique(cells(offset, shape, strides)).size < math.prod(shape)


@quick
@given(st.data(), st.sampled_from(ALL_DTYPES), batches, sides, sides, flags)
def test_omatcopy(backends, data, dtype, batch, m, n, trans):
    shape = (*batch, m, n)
    a, out = data.draw(inputs(shape)), data.draw(outputs(turned(shape, trans)))
    alpha = data.draw(scalars(dtype))
    check_everywhere(backends, data, "omatcopy", dtype, a=a, trans=trans, alpha=alpha, out=out)


@quick
@given(st.data(), floats, batches, sides, flags, flags)
def test_omatadd(backends, data, dtype, batch, m, transa, transb):
    shape = (*batch, m, data.draw(st.just(m) | sides))
    out = data.draw(outputs(shape))
    arguments = {"transa": transa, "transb": transb, "out": out}
    for name, scalar, trans in ("a", "alpha", transa), ("b", "beta", transb):
        stored = turned(shape, trans)
        arguments[name] = data.draw(
            inputs(stored) | (st.just(out) if stored == shape else st.nothing())
        )
        arguments[scalar] = data.draw(scalars(dtype))
    check_everywhere(backends, data, "omatadd", dtype, **arguments)


@quick
@given(st.data(), st.sampled_from(ALL_DTYPES), batches, sides, sides, flags)
def test_imatcopy(backends, data, dtype, batch, m, n, trans):
    a = strided("a", (*batch, m, n), offset=data.draw(st.integers(0, 40)))
    alpha = data.draw(scalars(dtype))
    check_everywhere(backends, data, "imatcopy", dtype, a=a, trans=trans, alpha=alpha)


@quick
@given(st.data(), st.sampled_from(ALL_DTYPES), st.lists(st.integers(1, 5), min_size=1, max_size=7))
def test_transpose(backends, data, dtype, shape):
    axes = tuple(data.draw(st.permutations(range(len(shape)))))
    a, out = data.draw(inputs(tuple(shape))), data.draw(outputs(tuple(shape[i] for i in axes)))
    check_everywhere(backends, data, "transpose", dtype, a=a, axes=axes, out=out)


@settings(quick, max_examples=40)
@given(
    st.data(), st.sampled_from(KERNEL_DTYPES), st.lists(st.integers(2, 15), min_size=2, max_size=4)
)
def test_transpose_with_one_long_axis(backends, data, dtype, shape):
    """Large enough for fused sides and byte shuffles."""
    shape.insert(data.draw(st.integers(0, len(shape))), 1 + 12_000 // math.prod(shape))
    axes = tuple(data.draw(st.permutations(range(len(shape)))))
    a, out = data.draw(inputs(tuple(shape))), strided("out", tuple(shape[i] for i in axes))
    check_everywhere(backends, data, "transpose", dtype, a=a, axes=axes, out=out)


@settings(quick, max_examples=60)
@given(st.data(), st.sampled_from(KERNEL_DTYPES), st.lists(st.integers(0, 7), max_size=6))
def test_itranspose(backends, data, dtype, shape):
    axes = tuple(data.draw(st.permutations(range(len(shape)))))
    a = strided("a", tuple(shape), offset=data.draw(st.integers(0, 40)))
    check_everywhere(backends, data, "itranspose", dtype, a=a, axes=axes)


@settings(quick, max_examples=60)
@given(
    st.data(), st.sampled_from(KERNEL_DTYPES), sides, sides, st.integers(1, 5), st.integers(0, 2)
)
def test_stack(backends, data, dtype, m, n, count, axis):
    shape = (*(m, n)[:axis], count, *(m, n)[axis:])
    arrays = [data.draw(inputs((m, n))) for _ in range(count)]
    out = data.draw(outputs(shape) | st.just(strided("out", shape)))
    check_everywhere(backends, data, "stack", dtype, arrays=arrays, axis=axis, out=out)


@settings(quick, max_examples=60)
@given(st.data(), floats, sides, st.floats(-6e4, 6e4) | st.integers(-300, 300))
def test_a_vector_and_a_number(backends, data, dtype, length, b):
    a, out, alpha = (
        data.draw(inputs((length,))),
        data.draw(outputs((length,))),
        data.draw(scalars(dtype)),
    )
    check_everywhere(backends, data, "omatcopy", dtype, a=a, alpha=alpha, out=out)
    check_everywhere(backends, data, "omatadd", dtype, a=a, b=b, alpha=alpha, out=out)
    check_everywhere(
        backends, data, "norm", dtype, a=a, ord=data.draw(st.sampled_from([1, math.inf]))
    )


@settings(quick, max_examples=100)
@given(
    st.data(),
    st.sampled_from(["float16", "bfloat16", "float32"]),
    st.sampled_from([*FLOAT8, "int8"]),
    st.tuples(batches, sides, sides).map(lambda each: (*each[0], *each[1:])),
    st.tuples(*[st.none() | st.integers(1, 40)] * 2),
    flags,
)
def test_block_scales(backends, data, wide, narrow, shape, block, trans):
    values = data.draw(st.sampled_from(["finite", "special", "subnormal", "sparse"]))
    a, options = data.draw(inputs(shape)), {"block": block, "trans": trans}
    forward = {"a": replace(a, dtype=wide), "power_of_two": data.draw(st.booleans())}
    check_everywhere(backends, data, "quantize", narrow, values, **forward, **options, dtype=narrow)
    scales = replace(data.draw(inputs(grid_of(shape, block))), buffer="scales", dtype="float32")
    backward = {"values": replace(a, dtype=narrow), "scales": scales}
    check_everywhere(backends, data, "dequantize", wide, values, **backward, **options, dtype=wide)


@quick
@given(st.data(), floats, batches, sides, sides, flags)
def test_norm(backends, data, dtype, batch, m, n, transb):
    check_everywhere(
        backends,
        data,
        "norm",
        dtype,
        data.draw(st.sampled_from(["finite", "huge", "tiny", "special"])),
        a=data.draw(inputs((*batch, m, n))),
        ord=data.draw(st.sampled_from(["fro", "max", 1, math.inf])),
        b=data.draw(inputs(turned((m, n), transb))),
        transb=transb,
        beta=data.draw(scalars(dtype)),
    )


@quick
@given(st.data(), st.lists(st.integers(1, 4), min_size=2, max_size=4).map(tuple))
def test_an_output_is_refused_exactly_if_it_repeats_a_cell(backends, data, shape):
    operands = {"a": strided("a", shape), "out": data.draw(arbitrary_views(shape))}
    if repeats_a_cell(0, shape, operands["out"].strides):
        assert_refused_everywhere(backends, "omatcopy", **operands)
    else:
        check_everywhere(backends, data, "omatcopy", "float32", **operands)


@settings(quick, max_examples=400)
@given(st.data(), st.sampled_from(LAYOUTS), flags)
def test_a_strided_batch_is_refused_exactly_if_it_breaks_a_bound(backends, data, layout, trans):
    def near(least):
        return least + data.draw(st.sampled_from([0, 0, 0, 0, 1, 1, 2, 5, 9, -1]))

    m, n, count = (near(data.draw(st.integers(0, 3))) for _ in range(3))
    arguments = {"trans": trans, "m": m, "n": n, "alpha": 2}
    valid = min(m, n, count) >= 0
    for name, shape in ("a", (m, n)), ("b", turned((m, n), trans)):
        inner, outer = shape if layout == "column_major" else shape[::-1]
        ld = near(max(1, inner))
        stride = near(data.draw(st.sampled_from([ld * outer, ld * outer, inner, 0])))
        grid = (count, outer, inner), (stride, ld, 1)
        needed = View(name, *grid).end if valid else 0
        length = max(0, near(needed))
        valid = valid and ld >= max(1, inner) and stride >= 0 and length >= needed
        arguments |= {name: View(name, (length,), (1,)), f"ld{name}": ld, f"stride_{name}": stride}
    arguments["batch_size"] = count
    if valid and not repeats_a_cell(0, *grid):
        check_everywhere(backends, data, f"{layout}.omatcopy_batch", "float32", **arguments)
    else:
        assert_refused_everywhere(backends, f"{layout}.omatcopy_batch", **arguments)
