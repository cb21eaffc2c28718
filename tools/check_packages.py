"""Install the package as users do, each time into a new environment, and use it from elsewhere.

`oldest` takes the wheel of `make wheel`. All others hold the last commit, through an sdist or a git
URL, so they do not check changes that are not committed.
"""

import argparse
import os
import re
import shutil
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from functools import cached_property
from pathlib import Path

import resolution
import toolchain
import wheel_contents
from commands import ROOT, last_line, run

PORTING = ROOT / "docs" / "porting.md"
FIRST_CALLS = """
import numpy as np
import blas_ext as bx

a, b = np.arange(12.0).reshape(3, 4), np.arange(12.0).reshape(4, 3)
assert np.array_equal(bx.omatadd(a, b, transb="T"), a + b.T)
assert np.array_equal(bx.omatadd(a, b, transb="T", queue="cpu"), a + b.T)
"""
LIGHT_IMPORT = """
import sys
import blas_ext

assert not {"dpctl", "torch", "dask"} & sys.modules.keys()
"""
IMPORT_SECONDS = """
import time
import numpy

start = time.perf_counter()
import blas_ext
print(time.perf_counter() - start)
"""
VERSIONS = """
from importlib.metadata import version

print("dpctl", version("dpctl"), "and dpnp", version("dpnp"))
"""
TENSORS = """
import torch
import blas_ext as bx

a = torch.arange(12.0).reshape(3, 4)
values, scales = bx.quantize(a * 16, torch.float8_e4m3fn, block=(1, 1), power_of_two=True)
assert torch.equal(bx.dequantize(values, scales, "float32", block=(1, 1), trans="T"), 16 * a.T)
assert torch.equal(bx.omatadd(a.bfloat16(), a.T, transb="T", dtype="float32"), 2 * a)
assert torch.equal(bx.imatcopy(a.clone(), trans="T"), a.T)
"""
LEAST_TORCH, LEAST_TORCH_FOR_OPERATORS = "2.4", "2.9"
NEWEST_LIBRARIES = ("dpnp>=0.20",)
OLDEST_LIBRARIES = ("dpctl==0.21.*", "dpnp==0.19.*")


class Environment:
    """A new venv, on a machine with no SYCL compiler, no cache and none of the project's tools."""

    def __init__(self, folder: Path) -> None:
        run(sys.executable, "-m", "venv", folder / "venv")
        self.folder = folder
        path = [
            entry
            for entry in os.get_exec_path()
            if Path(entry) != Path(sys.executable).parent and not Path(entry, "icpx").exists()
        ]
        hints = ("BLAS_EXT_", "LD_LIBRARY_PATH", "OCL_", "PYTHON")
        self.variables = {
            key: text for key, text in os.environ.items() if not key.startswith(hints)
        }
        self.variables["PATH"] = os.pathsep.join(path)
        self.variables.setdefault("PIP_CACHE_DIR", str(toolchain.CACHE.parent / "pip"))
        self.variables["XDG_CACHE_HOME"] = str(folder / "cache")
        self.downloads = folder / "cache" / "blas_ext"

    def python(self, *arguments: str | Path, fails_with: str | None = None) -> str:
        python = self.folder / "venv" / "bin" / "python"
        return run(python, *arguments, cwd=self.folder, env=self.variables, fails_with=fails_with)

    def pip(self, *arguments: str | Path) -> None:
        self.python("-m", "pip", *arguments)

    def conformance(self, *devices: str) -> None:
        for device in devices:
            report = self.python("-m", "blas_ext", "conformance", "--device", device)
            print(f"  {last_line(report)}", flush=True)

    def use_fully(self) -> None:
        if self.downloads.exists():
            sys.exit("The installation downloaded a compiler.")
        self.python("-c", FIRST_CALLS)
        self.python("-c", re.findall(r"```python\n(.*?)```", PORTING.read_text(), re.DOTALL)[0])
        for command in ["compile"], ["benchmark", "--device=cpu"]:
            self.python("-m", "blas_ext", *command)
        self.conformance("host")
        self.use_sycl_with(*NEWEST_LIBRARIES)
        self.use_sycl_with(*OLDEST_LIBRARIES)

    def use_sycl_with(self, *packages: str | Path) -> None:
        self.pip("install", *packages, "pytest", "ml_dtypes")
        self.pip("check")
        print(f"  with {last_line(self.python('-c', VERSIONS))}:", flush=True)
        self.conformance("cpu")
        tests = ["-q", "-pno:cacheprovider", "--device=cpu", f"{ROOT}/tests/sycl/test_dpnp.py"]
        print(f"  dpnp tests: {last_line(self.python('-m', 'pytest', *tests))}", flush=True)


def inspect(wheel: Path, source: Path, with_sycl: bool) -> None:
    if problems := list(wheel_contents.problems(wheel, source, with_sycl)):
        sys.exit("\n  ".join([f"In {wheel.name}:", *problems]))
    print(f"  {wheel.name}: {wheel.stat().st_size / 1e6:.1f} MB", flush=True)


class Packages:
    """The checks. What several of them need is made once, in `folder`."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def oldest(self) -> None:
        (wheel,) = ROOT.glob("build/wheel/*.whl")
        inspect(wheel, ROOT, with_sycl=True)
        Environment(self._folder / "oldest").use_sycl_with(wheel, *OLDEST_LIBRARIES)

    def wheel(self) -> None:
        user = self._with_wheel
        user.use_fully()
        # Stand-ins, since the import of a missing library would not show.
        for name in "torch", "dask":
            (user.folder / f"{name}.py").touch()
        user.python("-c", LIGHT_IMPORT)

    def no_sycl(self) -> None:
        user = Environment(self._folder / "no-sycl")
        user.pip("install", "--no-deps", self._build_wheel(user, sycl="disabled"), "numpy")
        user.conformance("host")
        user.python("-c", FIRST_CALLS, fails_with="DeviceError: this blas_ext was built without")

    def sdist(self) -> None:
        user = Environment(self._folder / "sdist")
        user.pip("install", self._sdist)
        user.use_fully()

    def git(self) -> None:
        user = Environment(self._folder / "git")
        user.pip("install", f"git+{ROOT.as_uri()}")
        shutil.rmtree(user.downloads)
        user.use_fully()

    def least_torch(self) -> None:
        user = Environment(self._folder / "least-torch")
        user.pip("install", "--no-deps", self._build_wheel(user, sycl="disabled"))
        user.pip("install", f"torch=={LEAST_TORCH}.*", "numpy", "pytest", "ml_dtypes")
        user.python("-c", TENSORS)
        refusal = f"ImportError: blas_ext.torch needs PyTorch {LEAST_TORCH_FOR_OPERATORS}"
        user.python("-c", "import blas_ext.torch", fails_with=refusal)
        user.pip("install", f"torch=={LEAST_TORCH_FOR_OPERATORS}.*")
        user.python("-c", TENSORS)
        tests = [
            "-q",
            "-pno:cacheprovider",
            "--device=host",
            f"{ROOT}/tests/torch_operators/test_torch_operators.py",
        ]
        print(f"  operators: {last_line(user.python('-m', 'pytest', *tests))}", flush=True)

    def import_time(self) -> None:
        samples = [float(self._with_wheel.python("-c", IMPORT_SECONDS)) for _ in range(21)]
        print(f"  the import adds {1000 * statistics.median(samples):.1f} ms to NumPy's (median)")

    @cached_property
    def _sdist(self) -> Path:
        hook = "import sys, mesonpy; mesonpy.build_sdist(sys.argv[1])"
        run(sys.executable, "-c", hook, self._folder)
        (sdist,) = self._folder.glob("*.tar.gz")
        return sdist

    @cached_property
    def _source(self) -> Path:
        """The unpacked sdist, with such litter as a working tree has."""
        run("tar", "-xf", self._sdist, cwd=self._folder)
        source = self._folder / self._sdist.name.removesuffix(".tar.gz")
        for name in "stale.so", "_conformance/suites/__pycache__/stale.pyc":
            (source / "blas_ext" / name).parent.mkdir(exist_ok=True)
            (source / "blas_ext" / name).touch()
        return source

    @cached_property
    def _with_wheel(self) -> Environment:
        user = Environment(self._folder / "wheel")
        user.pip("install", self._build_wheel(user, sycl="auto"))
        return user

    def _build_wheel(self, user: Environment, sycl: str) -> Path:
        # The wheels share a build folder, and so the host's kernels.
        settings = [f"setup-args=-Dsycl={sycl}", "build-dir=build"]
        options = [f"--config-settings={setting}" for setting in settings]
        user.pip("wheel", "--no-deps", *options, self._source)
        (wheel,) = user.folder.glob("*.whl")
        inspect(wheel, self._source, with_sycl=sycl != "disabled")
        return wheel


CHECKS: dict[str, Callable[[Packages], None]] = {
    "oldest": Packages.oldest,
    "wheel": Packages.wheel,
    "no-sycl": Packages.no_sycl,
    "sdist": Packages.sdist,
    "git": Packages.git,
    "least-torch": Packages.least_torch,
    "import-time": Packages.import_time,
    "resolve": lambda _: resolution.check(),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checks", nargs="+", choices=CHECKS)
    names = parser.parse_args().checks
    with tempfile.TemporaryDirectory() as folder:
        packages = Packages(Path(folder))
        for name in names:
            print(f"{name}:", flush=True)
            start = time.monotonic()
            CHECKS[name](packages)
            print(f"  done in {time.monotonic() - start:.0f} s", flush=True)


if __name__ == "__main__":
    main()
