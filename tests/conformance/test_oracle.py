"""The oracle against answers worked out by other means, and the checker against planted faults."""

import math
from fractions import Fraction

import numpy as np
import pytest
from support.data import assert_same_bits

import blas_ext as bx
from blas_ext._conformance import Case, Mismatch, View, cases_for, check, open_space
from blas_ext._conformance.arithmetic import Term, combine, compute_dtype, norm, rounded
from blas_ext._conformance.oracle import expect
from blas_ext._conformance.suites.onemkl import PARAMETERS
from blas_ext._conformance.values import FLOATS, INTEGERS, bits, make_buffers, numpy_dtype

HOST = open_space("host")
PRECISION = {"float16": 11, "bfloat16": 8, "float32": 24, "complex64": 24}


def nearest(value, precision):
    """Round a fraction to this many bits, ties to even."""
    unit = Fraction(2) ** (math.frexp(value)[1] - precision)
    return round(value / unit) * unit


def parts(number):
    return Fraction(complex(number).real), Fraction(complex(number).imag)


@pytest.mark.parametrize("name", FLOATS)
def test_each_product_is_rounded_and_then_each_sum(name):
    dtype = numpy_dtype(name)
    stored = PRECISION.get(name, 53)
    working = max(stored, 24)
    real, imag = np.random.default_rng(0).uniform(1, 9, (2, 2, 200))
    x, y = (real + 1j * imag if dtype.kind == "c" else real).astype(dtype)
    real_type = compute_dtype(dtype)
    alpha = rounded(0.3 - 1.7j if dtype.kind == "c" else 0.3, real_type)
    beta = rounded(3.1, real_type)

    def product(scalar, element):
        (p, q), (u, v) = parts(scalar), parts(element)
        pu, qv, pv, qu = (nearest(t, working) for t in (p * u, q * v, p * v, q * u))
        return nearest(pu - qv, working), nearest(pv + qu, working)

    result = combine([Term(alpha, x, False), Term(beta, y, True)], x.shape, dtype, real_type)
    for got, first, second in zip(result, x, y, strict=True):
        sums = map(sum, zip(product(alpha, first), product(beta, np.conj(second)), strict=True))
        assert parts(got) == tuple(nearest(nearest(s, working), stored) for s in sums)


def test_special_scalars():
    x = np.array([complex(math.inf, 1), complex(-0.0, math.nan)])

    def one_term(scalar, conjugate=False):
        terms = [Term(np.array(scalar + 0j), x, conjugate)] if scalar else []
        return combine(terms, x.shape, x.dtype, x.real.dtype)

    assert_same_bits(one_term(1), x)
    assert_same_bits(one_term(0), np.zeros_like(x))
    assert one_term(1, conjugate=True)[0] == complex(math.inf, -1)
    assert one_term(2)[0] == complex(math.inf, 2)


@pytest.mark.parametrize(("order", "answer"), [("fro", 13), ("max", 12), (1, 16), (math.inf, 12)])
def test_norms(order, answer):
    x = np.array([[3j, -4], [0, 12]])
    terms = [Term(np.array(1 + 0j), x, False)]
    assert norm(terms, x.shape, x.dtype, order) == pytest.approx(answer, rel=1e-15)


@pytest.mark.parametrize(
    ("layout", "answer"),
    [
        ("column_major", [0, 3, 6, -1, 1, 4, 7, -1, -1, -1]),
        ("row_major", [0, 3, -1, -1, 1, 4, -1, -1, 2, 5]),
    ],
)
def test_leading_dimensions(layout, answer):
    a, b = View("a", (8,), (1,)), View("b", (10,), (1,))
    arguments = {"trans": "T", "m": 2, "n": 3, "alpha": 1, "a": a, "lda": 3, "b": b, "ldb": 4}
    case = Case(f"{layout}.omatcopy", "int64", arguments, guarded=False)
    assert expect(case, {"a": np.arange(8), "b": np.full(10, -1)})["b"].elements.tolist() == answer


@pytest.mark.parametrize("name", ["float16", "float32", "float64"])
def test_special_values_hold_every_kind(name):
    x = make_buffers(Case("omatcopy", name, {"a": View("a", (2000,), (1,))}))["a"]
    with np.errstate(invalid="ignore"):
        assert np.unique(bits(x[np.isnan(x)])).size >= 4
        assert {math.inf, -math.inf} <= set(x.tolist())
        assert np.signbit(x[x == 0]).any()
        assert ((x != 0) & (abs(x) < np.finfo(name).tiny)).any()


def quieten_nans(a, out):
    bits(out)[np.isnan(out).ravel()] |= 1 << 22


def lose_negative_zeros(a, out):
    out[out == 0] = 0


def overrun_by_one(a, out):
    np.lib.stride_tricks.as_strided(out, (out.size + 1,), (4,))[-1] = 12345


def write_to_the_input(a, out):
    a[0, 0] = 12345


@pytest.mark.filterwarnings("ignore:invalid value")
@pytest.mark.parametrize(
    "fault", [quieten_nans, lose_negative_zeros, overrun_by_one, write_to_the_input]
)
def test_the_checker_notices(fault, monkeypatch):
    case = Case("omatcopy", "float32", {x: View(x, (30, 30), (30, 1)) for x in ("a", "out")})
    check(case, HOST)

    def faulty(a, out, queue):
        out[...] = a
        fault(a, out)
        return out

    monkeypatch.setattr(bx, "omatcopy", faulty)
    with pytest.raises(Mismatch):
        check(case, HOST)


@pytest.mark.parametrize("factor", [1 + 2e-5, math.nan, math.inf])
def test_the_checker_notices_a_wrong_norm(factor, monkeypatch):
    real_norm = bx.norm
    monkeypatch.setattr(bx, "norm", lambda **given: real_norm(**given) * np.float32(factor))
    with pytest.raises(Mismatch):
        check(Case("norm", "float32", {"a": View("a", (9, 9), (9, 1))}, "finite"), HOST)


def test_the_cases_cover_every_conversion():
    cases = cases_for(HOST, suites=("conversion_pairs",))
    seen = {(case.arguments["a"].dtype, case.dtype) for case in cases if case.routine == "omatcopy"}
    native = {(source, result) for source, result in seen if not source.startswith(">")}
    assert len(native) == 16 * 14 + 18 * 2  # no complex source has a real result


def test_the_cases_cover_every_routine_flag_and_dtype():
    cases = cases_for(HOST)
    assert cases == cases_for(HOST)
    names = [*PARAMETERS, *(f"{name}_group" for name in PARAMETERS if name.endswith("_batch"))]
    routines = [f"{layout}.{name}" for layout in ("column_major", "row_major") for name in names]
    routines += ["omatcopy", "omatcopy2", "omatadd", "imatcopy", "transpose", "concatenate", "norm"]
    for routine in routines:
        own = [case for case in cases if case.routine == routine]
        takes_integers = routine != "norm" and "add" not in routine and "group" not in routine
        dtypes = {case.dtype for case in own}
        assert dtypes >= set(FLOATS), routine
        assert dtypes & set(INTEGERS) or not takes_integers, routine
        for flag in {"trans", "transa", "transb"} & own[0].arguments.keys():
            seen = {letter for case in own for letter in case.arguments.get(flag, "N")}
            assert seen >= set("NTCR"), (routine, flag)
