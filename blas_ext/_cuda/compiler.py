"""Compiles one kernel with NVRTC, which needs no GPU, and keeps it on disk."""

import contextlib
import functools
import hashlib
import importlib.resources
import os
import tempfile
from pathlib import Path
from typing import Any

from blas_ext._cuda.geometry import Variant
from blas_ext._errors import DeviceError

INSTALL = "pip install 'blas_ext[cuda]'"


def kernel_name(variant: Variant) -> str:
    width = "wide" if variant.wide else "single"
    return f"blas_ext_{variant.body}_{variant.type}_{variant.size}_{width}"


def source_folder() -> Path:
    """Found from a file, since an editable installation maps only files to their real places."""
    entry = importlib.resources.files("blas_ext._cuda") / "kernels" / "cuda" / "entry.cu"
    return Path(str(entry)).parents[1]


@functools.cache
def nvrtc_release() -> tuple[tuple[int, ...], tuple[int, ...]]:
    """NVRTC's version, and the architectures that it knows, such as 80."""
    try:
        from cuda.bindings import nvrtc
        from cuda.core import Program  # noqa: F401

        return tuple(nvrtc.nvrtcVersion()[1:]), tuple(nvrtc.nvrtcGetSupportedArchs()[1])
    except (ImportError, RuntimeError) as error:  # the second if NVRTC's library is not found
        raise DeviceError(f"CUDA arrays need cuda-core and NVRTC ({error}): {INSTALL}") from error


def target_for(architecture: int) -> str:
    """Machine code if NVRTC knows the GPU, or else PTX, which a newer GPU's driver compiles."""
    version, known = nvrtc_release()
    if architecture in known:
        return f"sm_{architecture}"
    if architecture < min(known):
        raise DeviceError(f"NVRTC {version[0]}.{version[1]} has no support for sm_{architecture}")
    return f"compute_{max(older for older in known if older < architecture)}"


def make_program(variant: Variant, target: str, folder: Path) -> Any:
    """A `cuda.core.Program` for one kernel, from the sources in `folder`."""
    from cuda.core import Program, ProgramOptions

    options = ProgramOptions(include_path=str(folder), **_options(variant, target))
    return Program((folder / "cuda" / "entry.cu").read_text(), "c++", options)


def compile_kernel(variant: Variant, target: str) -> bytes:
    program = make_program(variant, target, source_folder())
    return bytes(program.compile("cubin" if target.startswith("sm_") else "ptx").code)


def cached_kernel(variant: Variant, target: str) -> bytes:
    inputs = repr((_source_digest(), nvrtc_release(), _options(variant, target)))
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "blas_ext" / "nvrtc"
    path = cache / hashlib.sha256(inputs.encode()).hexdigest()
    # The driver trusts an image's own lengths, so a damaged file must never reach it.
    with contextlib.suppress(OSError):
        stored = path.read_bytes()
        if _sealed(stored[: -hashlib.sha256().digest_size]) == stored:
            return stored[: -hashlib.sha256().digest_size]
    image = compile_kernel(variant, target)
    with contextlib.suppress(OSError):  # a read-only home costs only time
        cache.mkdir(parents=True, exist_ok=True)
        with tempfile.NamedTemporaryFile(dir=cache, delete=False) as file:
            file.write(_sealed(image))
        os.replace(file.name, path)
    return image


def _options(variant: Variant, target: str) -> dict[str, Any]:
    macros = {
        "BX_NAME": kernel_name(variant),
        "BX_BODY": variant.body,
        "BX_TYPE": variant.type,
        "BX_SIZE": str(variant.size),
        "BX_WIDE": str(variant.wide).lower(),
    }
    return {
        "arch": target,
        "std": "c++20",
        "fma": False,
        "ftz": False,
        "device_as_default_execution_space": True,
        "define_macro": list(macros.items()),
    }


@functools.cache
def _source_digest() -> str:
    paths = sorted(path for path in source_folder().glob("*/*") if path.suffix in (".hpp", ".cu"))
    return hashlib.sha256(b"".join(path.read_bytes() for path in paths)).hexdigest()


def _sealed(image: bytes) -> bytes:
    return image + hashlib.sha256(image).digest()
