"""Memory that an output shares without its address saying so: with other fields, or with a file."""

import mmap
from multiprocessing.shared_memory import SharedMemory

import numpy as np
import pytest
from support.data import assert_same_bits, sample

import blas_ext as bx
from blas_ext import row_major

FIELDS = [("x", "u1"), ("id", "u1"), ("y", "f4")]
SIDE = 300
VALUES = np.arange(SIDE * SIDE, dtype="f4").reshape(SIDE, SIDE)


def table(shape, first, align, owns_memory):
    dtype = np.dtype(FIELDS, align)
    raw = np.zeros((*shape, dtype.itemsize), "u1")
    records = np.zeros(shape, dtype) if owns_memory else raw.view(dtype)[..., 0]
    for seed, name in enumerate(dtype.names, first):
        records[name] = sample(shape, dtype[name].name, seed)
    return records


@pytest.mark.parametrize("owns_memory", [True, False])
@pytest.mark.parametrize("align", [False, True])
@pytest.mark.parametrize("names", [["x", "y"], ["x", "id"], ["y"]])
def test_other_fields_are_left_alone(numpy_queue, names, align, owns_memory):
    s, on = table((5, 5), 0, align, owns_memory), {"queue": numpy_queue}
    a = s[names]
    for write in [
        lambda out: bx.omatcopy(a, trans="T", out=out, **on),
        lambda out: bx.concatenate([a.T[:2], a.T[2:]], out=out, **on),
        lambda out: row_major.omatcopy(numpy_queue, "T", 5, 5, 1, a, 5, out, 5).wait(),
        lambda out: bx.imatcopy(bx.omatcopy(a, out=out), trans="T", **on),
    ]:
        t = table((5, 5), 10, align, owns_memory)
        before = t.copy()
        write(t[names])
        for name in t.dtype.names:
            assert np.array_equal(t[name], s[name].T if name in names else before[name])


def test_a_padded_array_of_its_own_needs_no_copy():
    a = table((40, 40), 0, True, True)
    assert bx.explain(bx.transpose, a, out=a.copy()[::-1]).scratch_bytes == 0


@pytest.fixture(params=["np.load", "mmap", "shared memory", "tensor"])
def two_maps(request, tmp_path):
    """Of the same values, of which the second may be written."""
    path = tmp_path / "values.npy"
    np.save(path, VALUES)
    if request.param == "np.load":
        (tmp_path / "link").hardlink_to(path)
        yield np.load(tmp_path / "link", "r"), np.load(path, "r+")
    elif request.param == "tensor":
        import torch

        yield [torch.from_numpy(np.load(path, "r+")) for _ in range(2)]
    elif request.param == "mmap":
        with path.open("r+b") as file:
            maps = [mmap.mmap(file.fileno(), 0) for _ in range(2)]
        yield [np.frombuffer(each, "f4")[-VALUES.size :].reshape(VALUES.shape) for each in maps]
    else:
        first = SharedMemory(create=True, size=VALUES.nbytes)
        second = SharedMemory(first.name)
        first.unlink()
        first.buf[: VALUES.nbytes] = VALUES.tobytes()
        yield [np.ndarray(VALUES.shape, "f4", each.buf) for each in (first, second)]


def test_one_file_mapped_twice(numpy_queue, two_maps):
    a, out = two_maps
    bx.omatcopy(a, trans="T", out=out, queue=numpy_queue)
    assert np.array_equal(out, VALUES.T)
    row_major.omatcopy(numpy_queue, "T", SIDE, SIDE, 1, a, SIDE, out, SIDE).wait()
    assert np.array_equal(out, VALUES)
    bx.concatenate([a[100:], a[:100]], out=out, queue=numpy_queue)
    assert np.array_equal(out, np.roll(VALUES, -100, 0))


def test_a_scale_in_the_outputs_file(two_maps):
    a, out = two_maps
    bx.omatcopy(VALUES, alpha=a[0], out=out)
    assert_same_bits(np.array(out.tolist(), "f4"), VALUES * VALUES[0])


def test_other_files_and_other_parts_of_a_file_are_not_copied(tmp_path):
    for name in "ab":
        np.save(tmp_path / name, VALUES)
    out = np.load(tmp_path / "a.npy", "r+")[:100]
    for a in np.load(tmp_path / "b.npy", "r")[:100], np.load(tmp_path / "a.npy", "r")[100:200]:
        assert bx.explain(bx.omatcopy, a, out=out).scratch_bytes == 0
