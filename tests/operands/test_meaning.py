"""What an operand means beyond its numbers is never dropped in silence."""

import fractions
from types import SimpleNamespace

import ml_dtypes
import numpy as np
import pytest
from support.data import assert_same_bits, refused, sample
from support.processes import run_alone

import blas_ext as bx
from blas_ext import column_major

A = sample((2, 2))


def refuse(self, *args, **kwargs):
    return NotImplemented


def subclass(method):
    kind = type("Special", (np.ndarray,), {method: refuse})
    return lambda values: values.view(kind)


def wrapper(method, protocols=("__array_interface__",)):
    forwarded = {
        name: property(lambda self, name=name: getattr(self.values, name)) for name in protocols
    }
    kind = type("Special", (), {method: refuse, **forwarded})

    def wrap(values):
        wrapped = kind()
        wrapped.values = values
        return wrapped

    return wrap


@pytest.mark.parametrize(
    "special",
    [
        *map(subclass, ["__array_ufunc__", "__array_function__", "__add__"]),
        *map(wrapper, ["__array_ufunc__", "__torch_function__", "__add__"]),
        wrapper("__array_function__", ["__dlpack__", "__dlpack_device__"]),
    ],
)
def test_a_class_with_operations_of_its_own_is_refused_in_every_role(special):
    out = np.zeros_like(A)
    for name, call in {
        "b": lambda: bx.omatadd(A, special(A), out=out),
        "out": lambda: bx.omatcopy(A, out=special(out)),
        "alpha": lambda: bx.omatcopy(A, alpha=special(A[0, :1]), out=out),
        "arrays": lambda: bx.concatenate([A[:1], [special(A[0])]], out=out),
        "a": lambda: column_major.omatcopy(None, "T", 2, 2, 1, special(A), 2, out, 2),
    }.items():
        with refused(TypeError, name, "Special"):
            call()
    assert not out.any()


def test_a_number_or_a_list_with_operations_of_its_own():
    with refused(TypeError, "alpha", "Special"):
        bx.omatcopy(A, alpha=type("Special", (float,), {"__array_ufunc__": refuse})(2))
    with refused(TypeError, "a", "Special"):
        bx.omatcopy(type("Special", (list,), {"__array_ufunc__": refuse})([[1.0]]))
    assert_same_bits(bx.omatcopy(A, alpha=fractions.Fraction(1, 2)), A / 2)


def test_a_kilometre_and_a_metre_are_not_two():
    import pint

    units, one = pint.UnitRegistry(), np.ones((1, 1))
    for km, m in (one * units.km, one * units.m), ([[1 * units.km]], [[1 * units.m]]):
        with refused(TypeError, "a", "Quantity") as caught:
            bx.omatadd(km, m)
        assert "asarray" not in str(caught.value)  # which would give 2 again


@pytest.mark.parametrize("hook", ["__torch_dispatch__", "__torch_function__"])
def test_a_tensor_with_operations_of_its_own(hook):
    import torch

    ones = torch.ones(2, 2)
    special = ones.as_subclass(type("TenTimes", (torch.Tensor,), {hook: classmethod(refuse)}))
    with refused(TypeError, "a", "TenTimes"):
        bx.omatadd(special, ones)
    plain = ones.as_subclass(type("Plain", (torch.Tensor,), {}))
    assert torch.equal(bx.omatadd(plain, torch.nn.Parameter(ones, False)), 2 * ones)


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_tracing_is_refused_and_the_advice_works():
    import torch
    from torch.fx.experimental.proxy_tensor import make_fx

    import blas_ext.torch as bxt

    x = torch.arange(6.0).reshape(2, 3)
    for trace in [
        lambda function: make_fx(function)(x),
        lambda function: make_fx(function, tracing_mode="fake")(x),
        lambda function: torch.jit.trace(function, x),
    ]:
        with refused(TypeError, "a", "blas_ext.torch"):
            trace(lambda a: bx.omatcopy(a, trans="T"))
        assert torch.equal(trace(lambda a: bxt.omatcopy(a, trans="T"))(x + 100), (x + 100).T)
    with torch.device("meta"):  # a mode that traces nothing
        assert torch.equal(bx.omatcopy(x), x)


def test_a_mode_that_gives_results_no_memory():
    def under_the_mode():
        import pytest
        import torch
        from torch._subclasses import FakeTensorMode

        x = torch.ones(3, 3)
        with FakeTensorMode(allow_non_fake_inputs=True), pytest.raises(TypeError, match="memory"):
            bx.omatcopy(x)

    run_alone(under_the_mode)


@pytest.mark.filterwarnings("ignore::PendingDeprecationWarning")
def test_a_plain_subclass_is_an_array():
    for kind in np.matrix, type("Plain", (np.ndarray,), {}):
        assert_same_bits(bx.omatcopy(A.view(kind), trans="T"), A.T)


@pytest.mark.parametrize(
    "dtype", [ml_dtypes.bcomplex32, ml_dtypes.complex32, [("z", "c8")], [("z", "c8", 2)]]
)
def test_conjugation_is_never_skipped(dtype):
    a = np.zeros((1, 1), dtype)
    for trans in "CR":
        with refused(TypeError, "conjugated"):
            bx.omatcopy(a, trans=trans)


@pytest.mark.parametrize("dtype", [ml_dtypes.int4, "M8[s]", "S3", "V5", "f4,i2", "g"])
def test_the_conjugate_of_anything_real_is_itself(dtype):
    assert bx.omatcopy(np.zeros((2, 3), dtype), trans="C").shape == (3, 2)


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_a_forward_mode_tangent_is_refused():
    import torch
    from torch.autograd import forward_ad

    x = torch.ones(2, 2)
    with forward_ad.dual_level():
        dual = forward_ad.make_dual(x, x)
        with refused(TypeError, "a", "tangent"):
            bx.omatcopy(dual, alpha=2)
        assert torch.equal(bx.omatcopy(dual.detach(), alpha=2), 2 * x)


def test_untyped_memory_is_refused_and_the_advice_works(queue):
    from dpctl.memory import MemoryUSMShared

    a, b = (MemoryUSMShared(16, queue=queue) for _ in range(2))
    np.frombuffer(a, "float32")[:] = 1, 2, 3, 4
    with refused(TypeError, "b", "bx.USMArray(shape, dtype, buffer=b)"):
        column_major.omatcopy(None, "T", 2, 2, 1, a, 2, b, 2)
    with refused(TypeError, "a", "dtype"):
        bx.transpose(a)
    typed = [bx.USMArray(4, "float32", buffer=memory) for memory in (a, b)]
    column_major.omatcopy(None, "T", 2, 2, 1, typed[0], 2, typed[1], 2).wait()
    assert np.frombuffer(b, "float32").tolist() == [1, 3, 2, 4]


def test_a_usm_interface_that_says_read_only(usm):
    a = usm.array(A)
    interface = a.__sycl_usm_array_interface__
    interface["data"] = interface["data"][0], True
    frozen = SimpleNamespace(__sycl_usm_array_interface__=interface)
    with refused(ValueError, "out", "read-only"):
        bx.omatcopy(usm.array(0 * A), out=frozen)
    assert_same_bits(usm.numpy(bx.omatcopy(frozen, out=usm.array(0 * A))), A)
