"""Chooses devices. A test asks for `backend` to run on each, or for `queue` to run on SYCL."""

import os
import platform
import sys
from pathlib import Path

import pytest

# Before anything imports dpctl, or dpctl finds no CPU device.
import blas_ext as bx

pytest.register_assert_rewrite("support")

from support import host_tasks as host_task_library  # noqa: E402
from support.backends import backends_on, space_of  # noqa: E402

# dpnp's kernels are then compiled once, and not again in every process that a test starts.
os.environ.setdefault("SYCL_CACHE_PERSISTENT", "1")
os.environ.setdefault("SYCL_CACHE_DIR", str(Path(__file__).parents[1] / ".sycl_cache"))

SYCL_IS_REQUIRED = (
    os.environ.get("CI") == "true" and sys.platform == "linux" and platform.machine() == "x86_64"
)


def pytest_addoption(parser):
    parser.addoption(
        "--device",
        action="append",
        help="host, cuda or a SYCL filter string; may be repeated (default: host and cpu)",
    )


def chosen_devices(config):
    return config.getoption("--device") or ["host", "cpu"]


def chosen_backends(config):
    return [backend for device in chosen_devices(config) for backend in backends_on(device)]


def pytest_generate_tests(metafunc):
    if "backend" in metafunc.fixturenames:
        backends = chosen_backends(metafunc.config)
        metafunc.parametrize("backend", backends, ids=lambda b: b.name, indirect=True)
    if "device" in metafunc.fixturenames:
        metafunc.parametrize("device", chosen_devices(metafunc.config), indirect=True)


def pytest_collection_modifyitems(config, items):
    if not any(backend.is_sycl for backend in chosen_backends(config)):
        config.hook.pytest_deselected(items=[i for i in items if "sycl_device" in i.fixturenames])
        items[:] = [item for item in items if "sycl_device" not in item.fixturenames]


def require(device, config):
    """Skip without the device, unless it was asked for by name or this is CI."""
    try:
        space_of(device)
    except bx.DeviceError as error:
        if SYCL_IS_REQUIRED or config.getoption("--device"):
            raise
        pytest.skip(str(error))
    return device


@pytest.fixture
def backend(request):
    """Each instruction set and kernel family of each device, selected for the test's length."""
    require(request.param.device, request.config)
    with request.param.selected():
        yield request.param


@pytest.fixture(scope="session")
def backends(pytestconfig):
    """All the back ends at once, to compare them."""
    for device in chosen_devices(pytestconfig):
        require(device, pytestconfig)
    return chosen_backends(pytestconfig)


@pytest.fixture
def device(request):
    """Each device's name."""
    return require(request.param, request.config)


@pytest.fixture
def numpy_queue(device):
    """Each `queue` argument that takes NumPy arrays."""
    if device == "cuda":
        pytest.skip("native CUDA takes no NumPy arrays")
    return device


@pytest.fixture(scope="session")
def sycl_device(pytestconfig):
    """The SYCL device's filter string."""
    first = next(backend for backend in chosen_backends(pytestconfig) if backend.is_sycl)
    return require(first.device, pytestconfig)


@pytest.fixture(scope="session")
def queue(sycl_device):
    """The queue that dpctl and dpnp use for that device."""
    return space_of(sycl_device).queue


@pytest.fixture(scope="session")
def usm(sycl_device):
    """A back end for making and reading USM arrays on `queue`."""
    return backends_on(sycl_device)[0]


@pytest.fixture(scope="session")
def host_task_path(sycl_device, tmp_path_factory):
    return str(host_task_library.build(tmp_path_factory.mktemp("host_tasks")))


@pytest.fixture
def host_tasks(host_task_path, queue):
    tasks = host_task_library.HostTasks(host_task_path)
    yield tasks
    tasks.open_gates()
    queue.wait()
