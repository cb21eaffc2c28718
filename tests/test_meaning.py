"""What an operand means beyond its numbers is never dropped in silence."""

import warnings

import numpy as np
import pytest
from support.data import assert_same_bits, refused, sample

import blas_ext as bx
from blas_ext import column_major

A = sample((2, 2))


class WithUnits(np.ndarray):
    def __array_ufunc__(self, *args, **kwargs):
        return NotImplemented


class WithFunctions(np.ndarray):
    def __array_function__(self, *args, **kwargs):
        return NotImplemented


@pytest.mark.parametrize("kind", [WithUnits, WithFunctions])
def test_a_class_with_operations_of_its_own_is_refused_in_every_role(kind):
    special, out = A.view(kind), np.zeros_like(A)
    for name, call in {
        "b": lambda: bx.omatadd(A, special, out=out),
        "out": lambda: bx.omatcopy(A, out=out.view(kind)),
        "alpha": lambda: bx.omatcopy(A, alpha=special[0, :1], out=out),
        "arrays": lambda: bx.concatenate([A[:1], [special[0]]], out=out),
        "a": lambda: column_major.omatcopy(None, "T", 2, 2, 1, special, 2, out, 2),
    }.items():
        with refused(TypeError, name, kind.__name__, "np.asarray"):
            call()
    assert not out.any()


@pytest.mark.filterwarnings("ignore::PendingDeprecationWarning")
def test_a_plain_subclass_is_an_array():
    for kind in np.matrix, type("Plain", (np.ndarray,), {}):
        assert_same_bits(bx.omatcopy(A.view(kind), trans="T"), A.T)


@pytest.mark.parametrize(
    ("module", "hint"),
    [("xarray.core.dataarray", "a.data"), ("pandas", "a.to_numpy()"), ("h5py._hl", "a[...]")],
)
def test_a_wrapper_is_told_how_to_get_its_array(module, hint):
    wrapper = type("Wrapper", (), {"__module__": module, "__array__": lambda self: A})
    with refused(TypeError, hint):
        bx.omatcopy(wrapper())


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


def test_untyped_memory_is_bytes_with_a_warning(queue):
    import dpnp
    from dpctl.memory import MemoryUSMShared

    a, b = (MemoryUSMShared(16, queue=queue) for _ in range(2))
    np.frombuffer(a, "float32")[:] = 1, 2, 3, 4
    with pytest.warns(UserWarning, match="bytes.*dtype") as caught:
        column_major.omatcopy(None, "T", 2, 2, 1, a, 2, b, 2).wait()
        column_major.imatcopy_batch_group(None, "N", [2], [2], [1], [b], [2], [2], [1]).wait()
    assert [each.filename for each in caught] == [__file__] * 3
    assert list(memoryview(b)[:4]) == [memoryview(a)[i] for i in (0, 2, 1, 3)]

    typed = [dpnp.ndarray(4, "float32", buffer=memory) for memory in (a, b)]
    with warnings.catch_warnings(action="error"):
        column_major.omatcopy(None, "T", 2, 2, 1, typed[0], 2, typed[1], 2).wait()
    assert np.frombuffer(b, "float32").tolist() == [1, 3, 2, 4]
