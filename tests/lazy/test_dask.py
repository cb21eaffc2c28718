"""Dask arrays, in this process and on a cluster of two."""

import os

import dask.array as da
import distributed
import numpy as np
import pytest
from support.data import assert_same_bits, refused, sample

import blas_ext as bx

A, B = sample((37, 53), "complex64"), sample((53, 37), "complex64", seed=1)
UNEVEN = ((5, 20, 12), (1, 30, 22))


@pytest.fixture(scope="module")
def client():
    with (
        distributed.LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address="127.0.0.1:0",
            worker_dashboard_address="127.0.0.1:0",
            scheduler_kwargs={"dashboard": False},
        ) as cluster,
        distributed.Client(cluster, set_as_default=False) as connected,
    ):
        yield connected


def assert_lazy_result(result, expected):
    assert isinstance(result, da.Array)
    assert (result.shape, result.dtype) == (expected.shape, expected.dtype)
    assert_same_bits(result.compute(), expected)


@pytest.mark.parametrize("trans", "NTCR")
def test_omatcopy_on_uneven_chunks(trans):
    result = bx.omatcopy(da.from_array(A, UNEVEN), trans=trans, alpha=0.3j)
    assert result.chunks == (UNEVEN[::-1] if trans in "TC" else UNEVEN)
    assert_lazy_result(result, bx.omatcopy(A, trans=trans, alpha=0.3j))


@pytest.mark.parametrize(("transa", "transb"), ["NC", "TN", "TT", "RN"])
def test_omatadd_on_mismatched_chunks(transa, transb):
    b = B if (transa in "TC") != (transb in "TC") else B.T
    options = {"transa": transa, "transb": transb, "alpha": 0.3, "beta": 1 - 2j}
    result = bx.omatadd(da.from_array(A, UNEVEN), da.from_array(b, (16, 9)), **options)
    assert_lazy_result(result, bx.omatadd(A, b, **options))


def test_an_array_plus_its_own_transpose():
    a = da.from_array(A[:, :37], ((5, 32), (20, 17)))
    assert_lazy_result(bx.omatadd(a, a, transb="T"), A[:, :37] + A[:, :37].T)


def test_batches_broadcast():
    a, b = sample((4, 1, 6, 7)), sample((5, 7, 6), seed=1)
    result = bx.omatadd(da.from_array(a, (3, 1, 4, 4)), da.from_array(b, (2, 3, 6)), transb="T")
    assert_lazy_result(result, a + b.swapaxes(-2, -1))


def test_an_empty_chunk_beside_a_single_row():
    k = da.from_array(np.array([[6.0, 7.0]]), ((0, 1), (2,)))
    assert_lazy_result(bx.omatadd(k, k.T, transb="T"), np.array([[12.0, 14.0]]))
    assert_lazy_result(bx.omatadd(k, da.ones((3, 2), chunks=2)), np.array([[7.0, 8.0]] * 3))
    assert_lazy_result(bx.omatcopy(k, alpha=np.array([2.0, 3.0])), np.array([[12.0, 21.0]]))


def test_unknown_lengths():
    a, values = da.from_array(A.real, (10, 53)), A.real[A.real[:, 0] > 20]
    k = a[a[:, 0] > 20]
    assert_same_bits(bx.omatadd(k, 2 * k).compute(), 3 * values)
    assert_same_bits(bx.omatadd(k, a[0], alpha=A.real[1]).compute(), values * A[1].real + A[0].real)
    with refused(ValueError, "compute_chunk_sizes"):
        bx.omatadd(k, a)
    rows = da.arange(37, chunks=10)
    with refused(ValueError, "compute_chunk_sizes"):  # each chunk of the first has one row
        bx.omatadd(a[rows % 10 == 0], a[rows % 10 < 2]).compute()


@pytest.mark.parametrize("axes", [None, (1, 2, 0), (-1, 0, 1)])
def test_transpose(axes):
    a = sample((6, 7, 8), "int16")
    assert_lazy_result(bx.transpose(da.from_array(a, (4, 3, 5)), axes), a.transpose(axes))


@pytest.mark.parametrize("is_lazy", [False, True])
def test_images_are_normalised(is_lazy):
    images = sample((4, 9, 8, 3), "uint8").transpose(0, 3, 1, 2)
    scale, shift = np.float32([[0.3, 0.5, 0.7], [1, 2, 3]]).reshape(2, 3, 1, 1)
    result = bx.omatadd(
        da.from_array(images, (3, 2, 4, 8)),
        da.from_array(shift),
        alpha=da.from_array(scale, 1) if is_lazy else scale,
        dtype="bfloat16",
    )
    assert_lazy_result(result, bx.omatadd(images, shift, alpha=scale, dtype="bfloat16"))


def test_conversions_and_vectors():
    a = da.from_array(A.real, UNEVEN)
    assert_lazy_result(bx.omatcopy(a, trans="T", dtype="u1"), A.real.T.astype("u1"))
    assert_lazy_result(bx.omatadd(a, a[0]), A.real + A.real[0])
    assert_lazy_result(bx.omatadd(a[1], a[0]), A.real[1] + A.real[0])
    assert_lazy_result(bx.omatadd(a, a[:1, :37], transb="T"), A.real + A.real[:1, :37].T)


def test_a_zero_in_a_scale_is_a_factor_even_in_a_chunk_of_its_own():
    result = bx.transpose(da.full((2, 3), -1.0, chunks=1), alpha=np.array([0.0, 2.0]))
    assert_lazy_result(result, np.array([[-0.0, -2.0]] * 3))


def test_chunks_go_through_our_kernels():
    """NumPy would give NaN for the first, and a view for the second."""
    nans = da.full((4, 4), np.nan, chunks=2)
    assert not bx.omatcopy(nans, alpha=0).compute().any()
    turned = bx.transpose(da.from_array(A, UNEVEN))
    assert turned.to_delayed()[1, 1].compute().flags.c_contiguous


def test_nothing_is_computed_until_asked():
    def explode(block):
        raise ZeroDivisionError

    a = da.ones((4, 4), chunks=2).map_blocks(explode, meta=np.empty((0, 0)))
    result = bx.transpose(bx.omatadd(bx.omatcopy(a), a, transb="T"))
    with pytest.raises(ZeroDivisionError):
        result.compute()


def test_different_calls_have_different_keys():
    a = da.from_array(A[:, :37], 20)
    results = [bx.omatcopy(a, trans=trans, alpha=alpha) for trans in "TC" for alpha in (1, 2)]
    assert len({result.name for result in results}) == 4


def test_bad_arguments_are_refused_before_any_computing():
    a = da.from_array(A, UNEVEN)
    with refused(ValueError, "trans", "X"):
        bx.omatcopy(a, trans="X")
    with refused(ValueError, "b"):
        bx.omatadd(a, a, transb="T")
    with refused(TypeError, "complex128"):
        bx.omatadd(a, a.astype("complex128"))
    with refused(TypeError, "alpha"):
        bx.omatcopy(a.real, alpha=1j)
    with refused(TypeError, "complex64"):
        bx.transpose(a, dtype="f4")
    with refused(ValueError, "alpha", "(37,)"):
        bx.omatcopy(a, alpha=np.ones(37))
    with refused((TypeError, ValueError), "out"):
        bx.omatcopy(a, out=np.empty_like(A))
    with refused(ValueError, "arrays[1]", "(53, 37)"):
        bx.concatenate([a, a.T])
    with refused(TypeError, "arrays[1]", "float32"):
        bx.stack([a, a.real])
    with refused(ValueError, "op(b)", "(1, 53)"):
        bx.norm(a, b=a[:1])
    with refused(TypeError, "complex64"):
        bx.quantize(a, "int8")
    with refused(ValueError, "scales", "(5, 7)"):
        bx.dequantize(a.real.astype("i1"), np.ones((4, 7)), "f4", block=(8, 8))
    for call in lambda: bx.omatadd(a, A.tolist()), lambda: bx.imatcopy(a), lambda: bx.itranspose(a):
        with refused((TypeError, ValueError), "Dask"):
            call()


def test_a_queue_must_be_a_string(queue):
    with refused((TypeError, ValueError), "queue"):
        bx.omatcopy(da.from_array(A, UNEVEN), queue=queue)


def test_on_a_cluster_of_two_processes(client, numpy_queue):
    assert len(set(client.run(os.getpid).values()) - {os.getpid()}) == 2
    a, b = da.from_array(A, UNEVEN), da.from_array(B, (16, 9))
    total = bx.omatadd(a, b, transb="C", alpha=2, queue=numpy_queue)
    result = bx.transpose(bx.omatcopy(total, trans="R", queue=numpy_queue), queue=numpy_queue)
    assert_same_bits(client.compute(result).result(), (2 * A + B.conj().T).conj().T)


# Uneven, with empty chunks, and with an unknown number of rows.
ROWS = np.arange(37) % 3 > 0
LAYOUTS = {
    "uneven": lambda x: (da.from_array(x, UNEVEN), x),
    "empty": lambda x: (da.from_array(x, ((0, 30, 0, 7), (53, 0))), x),
    "unknown": lambda x: (da.from_array(x, UNEVEN)[da.from_array(ROWS, UNEVEN[:1])], x[ROWS]),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_joins_on_a_cluster(client, layout):
    lazy, x = LAYOUTS[layout](A.real)
    results = [bx.concatenate([lazy, A.imag[:3], lazy]), bx.omatadd(lazy, 0.5, dtype="f2")]
    expected = [np.concatenate([x, A.imag[:3], x]), (x + 0.5).astype("f2")]
    if layout == "unknown":
        with refused(ValueError, "compute_chunk_sizes"):
            bx.stack([lazy, lazy])
    else:
        results += [
            bx.stack([x.astype("u1"), lazy], -1, dtype="f8"),
            bx.concatenate([lazy, x], None),
        ]
        expected += [np.stack([x, x], -1).astype("f8"), np.concatenate([x, x], None)]
        results += [bx.omatadd(B.real, lazy, transa="T"), bx.omatcopy(lazy[0], alpha=2)]
        expected += [B.real.T + x, 2 * x[0]]
    for result, right in zip(client.gather(client.compute(results)), expected, strict=True):
        assert_same_bits(result, right)


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("order", ["fro", "max", 1, np.inf])
def test_norms_on_a_cluster(client, layout, order):
    lazy, x = LAYOUTS[layout](A)
    calls = [
        lambda a: bx.norm(a, order),
        lambda a: bx.norm(a.T, order, b=2 * a, transb="C", beta=-1j),
        lambda a: bx.norm(a[:, 3].real.astype("f2"), order, alpha=3e3),
        lambda a: bx.norm(a[None].real, order, transa="T"),
    ]
    results = client.gather(client.compute([call(lazy) for call in calls]))
    for result, call in zip(results, calls, strict=True):
        np.testing.assert_allclose(result, call(x), rtol=1e-5, strict=True)


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("block", [(8, 16), (1, 5), (1, None), None], ids=str)
@pytest.mark.parametrize("trans", "NT")
def test_block_scales_on_a_cluster(client, layout, block, trans):
    lazy, x = LAYOUTS[layout](A.real)
    options = {"block": block, "trans": trans}
    if layout == "unknown" and (block or (0, 0))[trans == "T"] != 1:
        with refused(ValueError, "compute_chunk_sizes"):
            bx.quantize(lazy, "int8", **options)
        return
    pair, expected = bx.quantize(lazy, "int8", **options), [*bx.quantize(x, "int8", **options)]
    results = [*pair, bx.dequantize(*pair, "f2", **options)]
    expected.append(bx.dequantize(*expected, "f2", **options))
    if layout != "unknown":
        assert [each.shape for each in results] == [each.shape for each in expected]
        results.append(bx.dequantize(pair[0].rechunk(7), expected[1], "f2", **options))
    for result, right in zip(
        client.gather(client.compute(results)), [*expected, expected[2]], strict=False
    ):
        assert_same_bits(result, right)


def test_a_worker_resolves_the_device(client):
    result = bx.omatcopy(da.from_array(A, -1), queue="opencl:gpu:99")
    with pytest.raises(bx.DeviceError):
        client.compute(result).result()


def test_empty_chunks_and_empty_axes():
    a, x = da.from_array(A.real, ((0, 30, 0, 7), (53, 0))), A.real
    assert_lazy_result(bx.concatenate([a, a[:0], a], None), np.concatenate([x, x], None))
    two, three = (da.from_array(x[:0], ((0,) * count, (53,))) for count in (2, 3))
    assert_lazy_result(bx.omatadd(two, three), x[:0])
    assert_lazy_result(bx.stack([two, three]), np.stack([x[:0]] * 2))
    assert bx.norm(two, b=three).compute() == 0
    with refused(ValueError, "compute_chunk_sizes"):
        bx.concatenate([a[a[:, 0] > 9], a], None)
    with refused(ValueError, "(53,)"):
        bx.quantize(a[0], "int8")
    with refused(TypeError, "stack"):
        bx.omatcopy([a, a])


@pytest.mark.parametrize("axis", [0, 1, -1])
def test_a_join_has_one_task_for_each_chunk(axis):
    x = sample((6, 8))
    pieces = [da.from_array(x + i, chunks=(3, 4)) for i in range(5)]
    for ours, theirs in (bx.stack, np.stack), (bx.concatenate, np.concatenate):
        result = ours(pieces, axis)
        assert len(result.dask) == 2 * 5 * 4
        assert_lazy_result(result, theirs([x + i for i in range(5)], axis))
        uneven = [pieces[0], da.from_array(x.astype("i8"), chunks=(2, 5))]
        assert_lazy_result(ours(uneven, axis, dtype="f8"), theirs([x, x.astype("i8")], axis))
