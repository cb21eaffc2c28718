"""The oneMKL level's signatures and bounds."""

import inspect
from dataclasses import replace
from itertools import product

import numpy as np
import pytest
from support.data import assert_same_bits, refused, sample

import blas_ext as bx
from blas_ext import column_major
from blas_ext._conformance import View
from blas_ext._conformance.suites.onemkl import LAYOUTS, PARAMETERS, onemkl_arguments

GROUP_PARAMETERS = {
    f"{name}_batch_group": f"{PARAMETERS[name]} group_size"
    for name in ("omatcopy", "imatcopy", "omatadd")
}
BUFFERS = ("a", "b", "c", "ab")


class Call:
    """A valid call with every bound met exactly. The group forms get two groups."""

    def __init__(self, layout, name, trans="T"):
        self.routine = getattr(getattr(bx, layout), name)
        given = {"m": 3, "n": 5, "trans": trans, "transa": trans, "transb": "N"}
        given |= {"alpha": 2, "beta": 3} | ({"batch_size": 2} if name.endswith("_batch") else {})
        given |= {"stridea": 2, "strideb": 3} if name == "omatcopy2" else {}
        self.is_group = name in GROUP_PARAMETERS
        self.valid = onemkl_arguments(layout, name.removesuffix("_batch_group"), given)
        self.buffers = []

    def __call__(self, **changes):
        """For a group form, the changes go to the last group."""
        self.buffers = []
        arguments = self._place(self.valid | changes)
        if self.is_group:
            first = self._place(self.valid)
            arguments = {key: [first[key], value] for key, value in arguments.items()}
            arguments["group_size"] = [1, 1]
        self.routine(None, **arguments).wait()

    def assert_refused(self, error, words, **changes):
        with refused(error, *words):
            self(**changes)
        for buffer in self.buffers:
            assert_same_bits(buffer, sample(buffer.size))

    def _place(self, arguments):
        made = {key: sample(x.shape) for key, x in arguments.items() if isinstance(x, View)}
        self.buffers += made.values()
        return arguments | made


@pytest.fixture(params=list(product(LAYOUTS, PARAMETERS | GROUP_PARAMETERS)), ids=".".join)
def routine(request):
    return request.param


def test_signature(routine):
    layout, name = routine
    parameters = inspect.signature(getattr(getattr(bx, layout), name)).parameters
    expected = (PARAMETERS | GROUP_PARAMETERS)[name].split()
    assert list(parameters) == ["queue", *expected, "dependencies"]
    assert parameters["dependencies"].default == ()


@pytest.mark.parametrize("trans", "NT")
def test_the_least_bounds_pass_and_one_less_is_blamed(routine, trans):
    call = Call(*routine, trans)
    call()
    for name, value in call.valid.items():
        if name.startswith("ld"):
            call.assert_refused(ValueError, [name, value - 1, value], **{name: value - 1})
        if name in BUFFERS:
            (length,) = value.shape
            short = replace(value, shape=(length - 1,))
            call.assert_refused(ValueError, [name, length - 1, length], **{name: short})


def test_negative_and_overflowing_integers_are_refused(routine):
    call = Call(*routine)
    integers = [name for name in call.valid if name.startswith(("m", "n", "ld", "stride", "batch"))]
    for name in integers:
        for value in -1, -(2**63), -(2**70):
            call.assert_refused(ValueError, [name, value], **{name: value})
        for value in 2**61, 2**62, 2**63 - 1, 2**63, 2**64 + call.valid[name], 10**30:
            call.assert_refused(ValueError, [], **{name: value})
        call.assert_refused(TypeError, [name], **{name: call.valid[name] + 0.5})
        call(**{name: np.int32(call.valid[name])})


def test_bad_flags_scalars_and_dtypes(routine):
    call = Call(*routine)
    for name, value in call.valid.items():
        if name.startswith("trans"):
            call.assert_refused(ValueError, [name, "X"], **{name: "X"})
        if name in ("alpha", "beta"):
            call.assert_refused(TypeError, [name], **{name: 1j})
        if name in BUFFERS:
            call.assert_refused((TypeError, ValueError), [name], **{name: None})
            stepped = sample(2 * value.shape[0])[::2]
            call.assert_refused(ValueError, [name, "contiguous"], **{name: stepped})
        if name in ("a", "b", "c"):
            call.assert_refused(TypeError, ["float64"], **{name: sample(value.shape, "float64")})
    output = [name for name in call.valid if name in BUFFERS][-1]
    frozen = np.frombuffer(bytes(1000), "float32")
    call.assert_refused(ValueError, [output, "read-only"], **{output: frozen})


@pytest.mark.parametrize(
    ("m", "n", "lda", "ldb"), [(2**32, 2**32, 2**32, 2**32), (1, 2**62 + 1, 4, 4), (1, 5, 2**62, 1)]
)
def test_products_that_wrap_to_a_small_number_are_refused(backend, m, n, lda, ldb):
    a, b = backend.array(sample(8)), backend.array(sample(8))
    with pytest.raises(ValueError):
        column_major.omatcopy(backend.queue, "N", m, n, 1, a, lda, b, ldb)


def test_a_leading_dimension_is_at_least_one_even_for_an_empty_matrix():
    with refused(ValueError, "lda", 0, 1):
        column_major.omatcopy(None, "N", 0, 3, 1, sample(1), 0, sample(1), 1)


def test_an_unused_leading_dimension_may_be_as_large_as_64_bits_allow(backend):
    a, b = sample(4), backend.array(np.zeros(4, "float32"))
    column_major.omatcopy(backend.queue, "N", 4, 1, 1, backend.array(a), 2**62, b, 2**62).wait()
    assert_same_bits(backend.numpy(b), a)


@pytest.mark.parametrize("name", ["stridea", "strideb"])
def test_an_element_stride_is_at_least_one(name):
    Call("column_major", "omatcopy2").assert_refused(ValueError, [name, 0], **{name: 0})


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize(
    ("name", "stride"),
    [("omatcopy_batch", "stride_b"), ("imatcopy_batch", "stride"), ("omatadd_batch", "stride_c")],
)
def test_the_outputs_of_a_batch_must_not_overlap(layout, name, stride):
    call = Call(layout, name)
    for value in 0, 1, 14:
        call.assert_refused(ValueError, [stride, value], **{stride: value})
    call(**{stride: 0, "batch_size": 1})


@pytest.mark.parametrize("order", "CF")
def test_a_buffer_of_any_shape_is_flat_memory(order):
    a, b = np.array(sample((4, 6)), order=order), np.zeros((2, 12), "float32", order=order)
    column_major.omatcopy(None, "T", 3, 8, 1, a, 3, b, 8).wait()
    assert_same_bits(b.ravel("K"), a.ravel("K").reshape(8, 3).T.ravel())


def test_lists_of_a_group_must_have_the_right_lengths():
    b = [np.zeros(4, "float32") for _ in range(3)]
    valid = {"trans": ["N", "T"], "alpha": [1, 1], "a": [sample(4)] * 3, "b": b}
    valid |= dict.fromkeys(["m", "n", "lda", "ldb"], (2, 2))
    for name, entries in valid.items():
        for wrong in entries[1:], [*entries, entries[0]]:
            with refused(ValueError, name, len(wrong), len(entries)):
                column_major.omatcopy_batch_group(None, **valid | {name: wrong}, group_size=[1, 2])
    with refused(ValueError, "group_size", -1):
        column_major.omatcopy_batch_group(None, **valid, group_size=[4, -1])
    assert not np.any(b)


def test_no_groups_is_no_work():
    event = column_major.imatcopy_batch_group(None, [], [], [], [], [], [], [], [])
    event.wait()
    assert isinstance(event, bx.Event)


def test_the_outputs_of_a_group_must_not_overlap():
    b = np.zeros(7, "float32")
    with refused(ValueError, "b"):
        column_major.omatcopy_batch_group(
            None, ["N"], [2], [2], [1], [sample(4)] * 2, [2], [b[:4], b[3:]], [2], [2]
        )
    assert not b.any()


def test_a_scalar_in_device_memory_needs_floats_and_an_operand(usm):
    zero, b = usm.array([0], "float32"), usm.array(sample(4))
    with refused((TypeError, ValueError), "a", "None"):
        column_major.omatcopy(usm.queue, "N", 2, 2, zero, None, 2, b, 2)
    one, integers = usm.array([1], "int32"), usm.array(sample(4, "int32"))
    with refused(TypeError, "int32"):
        column_major.imatcopy(usm.queue, "T", 2, 2, one, integers, 2, 2)


def test_absurd_counts_are_refused_at_once():
    a, b = np.ones(4), np.zeros(4)
    with pytest.raises(ValueError, match="stride_b=0"):
        bx.row_major.omatcopy_batch(None, "N", 2, 2, 1, a, 2, 0, b, 2, 0, 2**62)
    with pytest.raises(TypeError, match="b=None"):
        bx.row_major.omatcopy_batch_group(None, ["N"], [2], [2], [0], None, [2], None, [2], [2**60])
