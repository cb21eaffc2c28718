"""The advice in an error message, followed to the letter, gives the right result."""

import re

import h5py
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import xarray as xr
import zarr
from support.data import assert_same_bits, refused, sample
from support.processes import run_alone

import blas_ext as bx
from blas_ext import column_major, row_major

A = sample((3, 3))


def advice(call, error=TypeError):
    """The pieces of code that the message gives in backticks."""
    with pytest.raises(error) as caught:
        call()
    return re.findall("`(.*?)`", str(caught.value))


@pytest.fixture(params=["h5py", "pandas", "xarray", "zarr"])
def container(request, tmp_path):
    with h5py.File(tmp_path / "file", "w") as file:
        yield {
            "h5py": lambda values: file.create_dataset("values", data=values),
            "pandas": pd.DataFrame,
            "xarray": xr.DataArray,
            "zarr": zarr.array,
        }[request.param]


def test_a_container_as_an_input(container):
    a = container(A)
    [plain] = advice(lambda: bx.transpose(a))
    assert_same_bits(bx.transpose(eval(plain, {"a": a})), A.T)


@pytest.mark.parametrize(
    ("make", "values"),
    [
        (pl.DataFrame, A),
        (pl.Series, A[0]),
        (lambda row: pa.chunked_array([row[:1], row[1:]]), A[0]),
        (lambda row: pa.array(row, from_pandas=True), np.array([1, np.nan])),
        (lambda rows: pa.table(list(rows.T), list("xyz")), A),
    ],
)
def test_a_table_or_a_column(make, values):
    a = make(values)
    [plain] = advice(lambda: bx.transpose(a))
    assert_same_bits(bx.transpose(eval(plain, {"a": a, "np": np})), values.T)
    [copy] = advice(lambda: bx.omatcopy(values, out=a))  # they can't be assigned to
    assert_same_bits(bx.omatcopy(2 * values, out=eval(copy, {"out": a, "np": np})), 2 * values)


def test_a_missing_device_of_a_kind_that_is_there(queue):
    name = queue.sycl_device.filter_string
    with refused(bx.DeviceError, name) as caught:
        bx.omatcopy(A, queue=f"{name.rpartition(':')[0]}:77")
    assert "install" not in str(caught.value) and "driver" not in str(caught.value)


def test_a_wrapper_of_dpctls_memory_is_told_of_its_flag(queue):
    from types import SimpleNamespace

    from dpctl.memory import MemoryUSMShared

    memory = MemoryUSMShared(4, queue=queue)
    out = SimpleNamespace(__sycl_usm_array_interface__=memory.__sycl_usm_array_interface__)
    with refused(ValueError, "read-only", "dpctl.memory", "other way round"):
        bx.imatcopy(out)


@pytest.mark.parametrize(
    ("name", "call"),
    [
        ("out", lambda out: bx.omatadd(A, A, transa="T", transb="T", out=out)),
        ("a", lambda a: bx.imatcopy(a, trans="T", alpha=2)),
    ],
)
def test_a_container_as_an_output(container, name, call):
    scope = {"np": np, name: container(A.copy())}
    before, after = advice(lambda: call(scope[name]))
    exec(before, scope)
    call(scope["copy"])
    exec(after, scope)
    assert_same_bits(np.array(scope[name]), 2 * A.T)


def test_a_masked_output_is_not_told_to_make_a_copy():
    masked = np.ma.masked_greater(A, 30)
    assert advice(lambda: bx.omatcopy(A, out=masked)) == []
    [plain] = advice(lambda: bx.transpose(masked))
    result = bx.transpose(eval(plain, {"a": masked, "value": 0}))
    assert_same_bits(result, np.where(A > 30, 0, A).T)


def test_a_detached_tensor_is_read_and_written():
    import torch

    a, out = torch.ones(2, 2, requires_grad=True), torch.zeros(2, 2, requires_grad=True)
    a_advice = advice(lambda: bx.omatcopy(a))[0]
    out_advice = advice(lambda: bx.omatcopy(a.detach(), out=out))[0]
    bx.omatcopy(eval(a_advice), out=eval(out_advice))
    assert torch.equal(out, a)


def test_it_is_never_the_output_that_is_to_be_copied(usm):
    for a, out in (A, usm.array(A)), (usm.array(A), A.copy()):
        with refused(TypeError, "copy a"):
            bx.omatcopy(a, out=out)
        with refused(TypeError, "copy a"):
            row_major.omatcopy(None, "N", 3, 3, 1, a, 3, out, 3)


@pytest.mark.parametrize(("order", "layout"), [("C", row_major), ("F", column_major)])
def test_an_array_that_cannot_be_reshaped_is_told_its_own_layout(usm, order, layout):
    from types import SimpleNamespace

    a = usm.array(np.asarray(sample((2, 3)), order=order))
    bare = SimpleNamespace(__sycl_usm_array_interface__=a.__sycl_usm_array_interface__)
    with refused(TypeError, f"{layout.__name__.removeprefix('blas_ext.')}.imatcopy"):
        bx.imatcopy(bare, trans="T")


@pytest.mark.parametrize("count", [(), (1,)])
def test_group_arguments_point_to_the_group_form(count):
    a, b = [sample(4)], [sample(4)]
    with refused(TypeError, "omatcopy_batch_group"):
        row_major.omatcopy_batch(None, ["N"], [2], [2], [1], a, [2], b, [2], *count, [1])
    with refused(TypeError, "imatcopy_batch_group"):
        row_major.imatcopy_batch(None, ["N"], [2], [2], [1], a, [2], [2], *count, [1])


def test_inside_jax_jit():
    def traced():
        import jax
        import pytest

        with pytest.raises(TypeError, match="eager"):
            jax.jit(bx.omatcopy)(np.ones((2, 2)))

    run_alone(traced, env={"JAX_PLATFORMS": "cpu"})
