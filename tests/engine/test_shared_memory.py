"""Memory that an output shares without its address saying so: with other fields, or with a file."""

import ctypes
import mmap
import sys
from multiprocessing.shared_memory import SharedMemory
from types import SimpleNamespace

import numpy as np
import pytest
from numpy.lib.stride_tricks import as_strided
from support.data import assert_same_bits, refused, sample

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


def through_dlpack(a):
    return SimpleNamespace(__dlpack__=a.__dlpack__, __dlpack_device__=a.__dlpack_device__)


def through_ctypes(a):
    memory = (ctypes.c_char * a.nbytes).from_address(a.ctypes.data)
    return np.ndarray(a.shape, a.dtype, memory)


HIDDEN_OWNERS = {
    "as_strided": as_strided,
    "from_dlpack": np.from_dlpack,
    "dlpack": through_dlpack,
    "interface": lambda a: SimpleNamespace(__array_interface__=a.__array_interface__),
    "ctypes": through_ctypes,
}


@pytest.fixture(params=["this Linux", "an older Linux", "no /proc"])
def system(request, monkeypatch):
    def fail(*arguments):
        raise OSError

    if request.param != "this Linux":
        name = "_query" if request.param == "an older Linux" else "open"
        monkeypatch.setattr(f"blas_ext._engine.mappings.{name}", fail, raising=False)


@pytest.mark.parametrize("hidden", ["a", "out", "both"])
@pytest.mark.parametrize("owner", HIDDEN_OWNERS)
def test_a_file_behind_any_owner(numpy_queue, system, tmp_path, owner, hidden):
    side = 400
    values = np.arange(side * side, dtype="f4").reshape(side, side)
    np.save(tmp_path / "values", values)
    read, written = (np.load(tmp_path / "values.npy", "r+") for _ in range(2))
    a = read if hidden == "out" else HIDDEN_OWNERS[owner](read)
    out = written if hidden == "a" else HIDDEN_OWNERS[owner](written)
    bx.omatcopy(a, trans="T", out=out, queue=numpy_queue)
    assert np.array_equal(written, values.T)
    row_major.omatcopy(numpy_queue, "T", side, side, 1, a, side, out, side).wait()
    assert np.array_equal(written, values)


def test_a_queued_call_is_awaited_behind_any_owner(queue, host_tasks, tmp_path):
    np.save(tmp_path / "values", 0 * VALUES)
    read, written = (as_strided(np.load(tmp_path / "values.npy", "r+")) for _ in range(2))
    bx.omatcopy(VALUES, trans="T", queue=queue)
    delay = [host_tasks.delay(queue, seconds=0.3)]
    row_major.omatcopy(queue, "T", SIDE, SIDE, 1, VALUES, SIDE, written, SIDE, delay)
    assert np.array_equal(bx.omatcopy(read), VALUES.T)


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere the maps can't be read")
def test_other_arrays_with_hidden_owners_are_not_copied():
    a, out = (as_strided(np.zeros((700, 700), "f4")) for _ in range(2))
    assert bx.explain(bx.omatcopy, a, trans="T", out=out).scratch_bytes == 0


@pytest.mark.parametrize("axis", [0, 1])
def test_many_mapped_pieces_read_the_maps_once(tmp_path, monkeypatch, axis):
    values = VALUES[:50, :50]
    np.save(tmp_path / "values", values)
    pieces = [np.load(tmp_path / "values.npy", "r")[-1 - row] for row in range(50)]
    out, opened, real_open = np.load(tmp_path / "values.npy", "r+"), [], open
    monkeypatch.setattr("builtins.open", lambda *a: opened.append(a[0]) or real_open(*a))
    bx.stack(pieces, axis, out=out)
    assert np.array_equal(out, np.stack(values[::-1], axis))
    assert opened.count("/proc/self/maps") <= 1


def test_outputs_of_a_group_in_one_part_of_a_file_are_refused(tmp_path):
    np.save(tmp_path / "values", np.zeros(4, "f4"))
    outs = [np.load(tmp_path / "values.npy", "r+") for _ in range(2)]
    with refused(ValueError, "b", "overlap"):
        row_major.omatcopy_batch_group(
            None, "N", [2], [2], [1], [sample(4)] * 2, [2], outs, [2], [2]
        )
    assert not outs[0].any()
