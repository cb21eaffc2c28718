"""What a wheel must hold, given its sources, and what it must not."""

import re
import sys
import sysconfig
import tempfile
import zipfile
from collections.abc import Iterator
from pathlib import Path

from commands import ROOT, run
from spirv import FAMILIES


def problems(wheel: Path, source: Path, with_sycl: bool) -> Iterator[str]:
    with zipfile.ZipFile(wheel) as archive, tempfile.TemporaryDirectory() as folder:
        names = {name for name in archive.namelist() if not name.endswith("/")}
        shipped = {name for name in names if ".dist-info/" not in name}
        expected = _expected_files(source, with_sycl)
        yield from (f"{name} is missing" for name in sorted(expected - shipped))
        yield from (f"{name} is a stray" for name in sorted(shipped - expected))
        for name in sorted(names):
            yield from (f"{name} holds {path}" for path in _machine_paths(archive.read(name)))
            if name.endswith(".so"):
                library = archive.extract(name, folder)
                if re.search("libsycl|libDPCTL", run("patchelf", "--print-needed", library)):
                    yield f"{name} links to a SYCL runtime"
                rpath = run("patchelf", "--print-rpath", library).strip()
                if rpath and not all(entry.startswith("$ORIGIN") for entry in rpath.split(":")):
                    yield f"{name} searches {rpath} for libraries"


def _expected_files(source: Path, with_sycl: bool) -> set[str]:
    files = [path.relative_to(source) for path in (source / "blas_ext").rglob("*")]
    expected = {str(path) for path in files if path.suffix in (".py", ".pyi")}
    expected.add("blas_ext/py.typed")
    for path in files:
        if path.suffix == ".pyx" and (with_sycl or path.stem != "_launcher"):
            expected.add(str(path.with_suffix(sysconfig.get_config_var("EXT_SUFFIX"))))
            expected.add(str(path.with_suffix(".pyi")))
    if with_sycl:
        names = ["libblas_ext_sycl.so", *(f"{family}.kernels" for family in FAMILIES)]
        expected |= {f"blas_ext/_sycl/{name}" for name in names}
    nvrtc_sources = _with_includes(source / "kernels", "cuda/entry.cu")
    return expected | {f"blas_ext/_cuda/kernels/{name}" for name in nvrtc_sources}


def _with_includes(kernels: Path, name: str) -> set[str]:
    includes = re.findall(r'^#include "(.+)"', (kernels / name).read_text(), re.MULTILINE)
    return {name}.union(*(_with_includes(kernels, include) for include in includes))


def _machine_paths(contents: bytes) -> list[str]:
    """Device code is not compressed, so its strings are searched too."""
    folders = [ROOT, Path.home(), sys.base_prefix, tempfile.gettempdir(), "/usr/include"]
    # The compiler's cache, and a build environment, wherever they are.
    starts = [*(f"{folder}/" for folder in folders), "/blas_ext/dpcpp-", "/site-packages/numpy"]
    found = re.findall(f"(?:{'|'.join(map(re.escape, starts))})[!-~]*".encode(), contents)
    return sorted({path.decode() for path in found})
