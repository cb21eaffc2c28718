"""The disk cache of compiled kernels, alone and under the SYCL CPU device."""

import os
import pwd
import shutil
import stat
from concurrent.futures import ThreadPoolExecutor
from unittest import mock

import numpy as np
import pytest
from support.processes import run_alone

import blas_ext as bx
from blas_ext import _kernel_cache as cache
from blas_ext._sycl import device_code


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """For this process and those that it starts."""
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    return tmp_path / "blas_ext" / "kernels"


def test_an_entry_serves_only_its_key_and_its_user(folder):
    cache.write(("code", 1), b"image")
    assert (cache.read(("code", 1)), cache.read(("code", 2))) == (b"image", None)
    modes = [stat.S_IMODE(path.stat().st_mode) for path in (folder, *folder.iterdir())]
    assert modes == [0o700, 0o600]


@pytest.mark.parametrize(
    "damage",
    [lambda stored: b"", lambda stored: stored[:-1], lambda stored: b"X" + stored[1:]],
    ids=["emptied", "cut short", "changed"],
)
def test_a_damaged_entry_is_not_read(folder, damage):
    cache.write("key", b"image")
    (entry,) = folder.iterdir()
    entry.write_bytes(damage(entry.read_bytes()))
    assert cache.read("key") is None


def test_an_entry_under_another_name_is_not_read(folder):
    cache.write("one", b"1")
    (first,) = folder.iterdir()
    cache.write("two", b"2")
    (second,) = set(folder.iterdir()) - {first}
    second.replace(first)
    assert cache.read("one") is None


@pytest.mark.parametrize(("mode", "other_owner"), [(0o720, 0), (0o702, 0), (0o700, 1)])
def test_a_folder_that_another_user_can_write_is_ignored(folder, monkeypatch, mode, other_owner):
    cache.write("old", b"image")
    folder.chmod(mode)
    monkeypatch.setattr(os, "geteuid", lambda: folder.stat().st_uid + other_owner)
    cache.write("new", b"image")
    assert cache.read("old") is None
    assert len(list(folder.iterdir())) == 1


def test_a_full_disk_leaves_no_file(folder):
    def write_too_much():
        import resource

        from blas_ext import _kernel_cache

        resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))
        _kernel_cache.write("key", bytes(100_000))

    run_alone(write_too_much)
    assert list(folder.iterdir()) == []


def test_a_read_only_folder_serves_what_it_holds(folder, monkeypatch):
    """The calls are refused here, since no mode would stop root."""
    cache.write("old", b"image")
    for call in "utime", "replace":
        monkeypatch.setattr(os, call, mock.Mock(side_effect=PermissionError))
    cache.write("new", b"image")
    assert (cache.read("old"), cache.read("new")) == (b"image", None)
    assert len(list(folder.iterdir())) == 1


def test_nothing_is_kept_without_a_home(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in "HOME", "XDG_CACHE_HOME":
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setattr(pwd, "getpwuid", mock.Mock(side_effect=KeyError))
    cache.write("key", b"image")
    assert cache.read("key") is None
    assert list(tmp_path.iterdir()) == []


def test_the_longest_unused_entries_make_room(folder, monkeypatch):
    monkeypatch.setattr(cache, "MOST_BYTES", 3500)
    for key in "abc":
        cache.write(key, bytes(1000))
        for path in folder.iterdir():
            os.utime(path, (0, path.stat().st_mtime - 10))
    (folder / "not ours").write_bytes(bytes(5000))
    cache.read("a")
    cache.write("d", bytes(1000))
    assert [key for key in "abcd" if cache.read(key)] == ["a", "c", "d"]
    assert (folder / "not ours").exists()


def test_writers_readers_and_deletions_at_once(folder):
    images = [bytes([n]) * 100_000 for n in range(4)]

    def use(turn):
        cache.write("key", images[turn % 4])
        if turn % 10 == 0:
            shutil.rmtree(folder, ignore_errors=True)
        return cache.read("key")

    with ThreadPoolExecutor(4) as threads:
        assert set(threads.map(use, range(200))) - {None} == set(images)
    assert len(list(folder.glob("*"))) <= 1


@pytest.fixture
def cpu_queue(queue):
    if not queue.sycl_device.is_cpu:
        pytest.skip("a GPU's driver keeps its own kernels")
    return queue


def transpose(queue="cpu"):
    """With one of the gpu family's kernels, which compile soonest."""
    from blas_ext import _settings

    a = np.arange(40 * 50, dtype="float32").reshape(40, 50)
    with _settings.override(sycl_kernels="gpu"):
        assert np.array_equal(bx.omatcopy(a, trans="T", queue=queue), a.T)


def writes_in_a_new_context(queue):
    """A context has kernels of its own, as a process has."""
    import dpctl

    with mock.patch.object(cache, "write", wraps=cache.write) as write:
        transpose(dpctl.SyclQueue(dpctl.SyclContext([queue.sycl_device]), queue.sycl_device))
    return write.call_args_list


def test_a_kernel_that_two_processes_compile_at_once_serves_a_third(cpu_queue, folder):
    with ThreadPoolExecutor() as threads:
        list(threads.map(run_alone, [transpose] * 2))
    assert len(list(folder.iterdir())) == 1
    assert writes_in_a_new_context(cpu_queue) == []


def test_a_binary_that_the_driver_refuses_is_replaced(cpu_queue, folder):
    with mock.patch.object(cache, "read", return_value=b"no binary of this driver"):
        assert len(writes_in_a_new_context(cpu_queue)) == 1
    assert writes_in_a_new_context(cpu_queue) == []


def test_the_key_covers_the_code_device_driver_and_processor(cpu_queue, folder, monkeypatch):
    def is_new(kernel="clear_bytes", **changes):
        device = mock.Mock(is_cpu=True, backend=cpu_queue.sycl_device.backend)
        fields = {"name": "a", "driver_version": "1", "sycl_platform.name": "b"}
        device.configure_mock(**fields | changes)
        launcher = mock.Mock(**{"load_kernel.return_value": b"binary"})
        device_code.load(launcher, device, kernel)
        return b"binary" not in launcher.load_kernel.call_args.args

    def is_new_on(model, flags, megahertz):
        text = f"model\t: {model}\ncpu MHz\t: {megahertz}\nflags\t: {flags}\n"
        with mock.patch.object(device_code, "open", mock.mock_open(read_data=text), create=True):
            return is_new()

    assert is_new() and not is_new()
    assert is_new("cpu_move") and is_new(name="c") and is_new(driver_version="2")
    assert is_new_on(1, "avx2", 3000) and not is_new_on(1, "avx2", 2000)
    assert is_new_on(2, "avx2", 3000) and is_new_on(1, "avx2 avx512f", 3000)
    monkeypatch.setenv("CL_CONFIG_CPU_TARGET_ARCH", "corei7")
    assert is_new()
